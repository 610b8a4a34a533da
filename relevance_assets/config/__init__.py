"""`relevance.toml`, read and checked. Each section has a module of its own."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BaseModel, StringConstraints, ValidationError, field_validator
from pydantic_core import ErrorDetails

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.config.judge import BudgetConfig, JudgeConfig
from relevance_assets.config.policy import AlertsConfig, AnswersConfig, GateConfig
from relevance_assets.config.review import CalibrationConfig
from relevance_assets.config.rubrics import (
    DEFAULT_RUBRICS,
    JUDGE_KEYS,
    RubricConfig,
    RubricName,
    RubricSettings,
)
from relevance_assets.config.section import Section
from relevance_assets.config.workers import WorkersConfig
from relevance_assets.domain.errors import RelevanceError

FILE_NAME = "relevance.toml"
DATASET_NAME = r"^[A-Za-z0-9_-]{1,100}$"
DatasetName = Annotated[str, StringConstraints(pattern=DATASET_NAME)]


class Config(Section):
    judge: JudgeConfig = JudgeConfig()
    """Who grades, and how it is reached."""
    budget: BudgetConfig = BudgetConfig()
    """What one run may cost."""
    rubrics: dict[RubricName, RubricConfig] = {}
    """A criterion of your own, or settings for a built-in one. A dataset's `rubrics` chooses
    among them."""
    datasets: dict[DatasetName, DatasetConfig] = {}
    """Where a dataset's cases come from, and when they are judged. NAME is up to 100 letters,
    digits, `_` and `-`."""
    answers: AnswersConfig = AnswersConfig()
    """Which answers pass, and what is done about the rest."""
    calibration: CalibrationConfig = CalibrationConfig()
    """When a judge counts as trusted, and how many cases people audit."""
    gate: GateConfig = GateConfig()
    """What `relevance gate` asks of an evaluation."""
    alerts: AlertsConfig = AlertsConfig()
    """How drift is tested, and where alerts are sent."""
    workers: WorkersConfig | None = None
    """With this section, even empty, Celery workers do the judging and the ledger is in
    Postgres."""

    @field_validator("datasets")
    @classmethod
    def _distinct(cls, datasets: dict[str, DatasetConfig]) -> dict[str, DatasetConfig]:
        if len({name.replace("-", "_") for name in datasets}) < len(datasets):
            raise ValueError("two names differ only in - and _, which Dagster can't tell apart.")
        return datasets

    def rubric(self, name: str) -> RubricSettings:
        """Read a rubric's settings here: `rubrics` and `judge` hold them as the file has them."""
        under_judge = {
            setting: getattr(self.judge, key) for setting, key in JUDGE_KEYS.get(name, {}).items()
        }
        own = self.rubrics.get(name, RubricConfig()).model_dump(exclude_none=True)
        return RubricSettings(**under_judge | own)

    def rubrics_of(self, dataset: str) -> dict[str, RubricSettings]:
        source = self.datasets.get(dataset)
        names = source.rubrics if source and source.rubrics else DEFAULT_RUBRICS
        return {name: self.rubric(name) for name in names}

    def key_of(self, rubric: str, setting: str) -> tuple[str, ...]:
        """Where in the file to change a rubric's setting, such as ("judge", "answer_model")."""
        under_judge = JUDGE_KEYS.get(rubric, {}).get(setting)
        if under_judge and not getattr(self.rubrics.get(rubric), setting, None):
            return "judge", under_judge
        return "rubrics", rubric, setting

    def with_judge(self, model: str | None, prompts: Mapping[str, str | None]) -> "Config":
        """With this model for every rubric, and these prompts by rubric. None changes nothing."""
        judge: dict[str, object] = {
            JUDGE_KEYS[rubric]["prompt"]: Path(path) for rubric, path in prompts.items() if path
        }
        rubrics = self.rubrics
        if model:
            judge |= {"model": model} | {keys["model"]: None for keys in JUDGE_KEYS.values()}
            rubrics = {
                name: own.model_copy(update={"model": None}) for name, own in rubrics.items()
            }
        changed = self.judge.model_copy(update=judge)
        return self.model_copy(update={"judge": changed, "rubrics": rubrics})

    def gate_for(self, dataset: str) -> GateConfig:
        """`[gate]`, with what `[datasets.NAME.gate]` overrides."""
        gate, source = self.gate, self.datasets.get(dataset)
        if source and source.start_date:  # each day has other questions than the baseline
            gate = gate.overridden_by(GateConfig(metrics=(), require_baseline=False))
        return gate.overridden_by(source.gate) if source and source.gate else gate


def load(root: Path) -> Config:
    """The config of the project in `root`. With no file, the defaults."""
    path = root / FILE_NAME
    try:
        return Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return Config()
    except (OSError, UnicodeError, RecursionError, tomllib.TOMLDecodeError) as error:
        raise RelevanceError(f"{path} can't be read as TOML in UTF-8: {error}") from None
    except ValidationError as error:
        problems = (f"{path}, {_explain(problem)}" for problem in error.errors())
        raise RelevanceError("\n".join(problems)) from None


def _explain(problem: ErrorDetails) -> str:
    """The value is never echoed: it might be a key, pasted in the wrong place."""
    where = [str(part) for part in problem["loc"] if part != "[key]"]
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        known = _keys_under(Config, where[:-1])
        close = difflib.get_close_matches(where[-1].lower(), known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The keys here: {', '.join(known)}."
        message = f"unknown key. {hint}"
    elif problem["type"] == "string_pattern_mismatch" and problem["loc"][-1] == "[key]":
        message = "a name holds only letters, digits, _ and -."
    elif problem["type"] == "string_pattern_mismatch" and where[-1].endswith("_env"):
        message = "give the name of an environment variable, not its value."
    return f"{'.'.join(where)}: {message}"


def _keys_under(kind: Any, path: list[str]) -> list[str]:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        fields = kind.model_fields
        return _keys_under(fields[path[0]].annotation, path[1:]) if path else list(fields)
    inner = [part for part in get_args(kind) if part is not type(None)]
    # A table of sections spends one step of the path on the section's name; an optional one none.
    return _keys_under(inner[-1], path[len(inner) - 1 :]) if inner else []
