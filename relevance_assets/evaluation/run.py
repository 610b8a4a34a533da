"""What a run was asked to do. It holds no results: steps pass those through the warehouse."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.engine.runner import Delegate, Runner
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.project import locks, runners, system_log
from relevance_assets.project.folder import Project
from relevance_assets.project.observer import Observer
from relevance_assets.sources.systems import Keep
from relevance_assets.warehouse.database import Database

Workers = Callable[[Runner, Ledger], Delegate]  # has other processes send the requests


class Options(BaseModel):
    """What a run may do differently from the config. Paths are relative to the project."""

    outputs: str | None = Field(None, description="A file of answers and passages to judge.")
    trial: bool | None = Field(
        None,
        description="Makes an experiment, which moves no baseline, alert or plot. In the "
        "Launchpad, a run with `outputs` is one unless this is false.",
    )
    compare: bool = Field(
        True, description="If false, nothing is compared with the baseline. Makes an experiment."
    )
    model: str | None = Field(None, description="Another judge model. Makes an experiment.")
    answer_prompt: str | None = Field(None, description="Another prompt. Makes an experiment.")
    passage_prompt: str | None = Field(None, description="Another prompt. Makes an experiment.")
    limit: int | None = Field(
        None, ge=1, le=2**31 - 1, description="Judge a sample. Makes an experiment."
    )
    name: str | None = Field(None, description="A name for the evaluation.")
    meta: dict[str, str] = Field({}, description="Notes, such as the commit or the retriever.")
    resume: bool = Field(
        False,
        description="Take the outputs that your system gave to a run which stopped early, and ask "
        "it only for the rest. Only if your system has not changed since.",
    )
    probe: Literal["stale", "mixed", "always"] = Field(
        "stale",
        description="When the canary runs for cases that the baseline lacks: when their fresh "
        "verdicts will meet stored ones that are over an hour old (stale), or whenever no canary "
        "has covered them (mixed). With always, it runs every time.",
    )


@dataclass(frozen=True)
class Run:
    project: Project
    dataset: str
    run_id: str
    options: Options = field(default_factory=Options)
    observer: Observer = field(default_factory=Observer)
    reason: str | None = None
    unattended: bool = False  # started by a sensor or a schedule
    gated: bool = False  # started by the gate
    in_backfill: bool = False  # one of many days, whose later files may be still to come
    workers: Workers | None = None  # for the judging step

    @property
    def source(self) -> DatasetConfig:
        return self.project.source(self.dataset)

    @property
    def outputs_from(self) -> str | None:
        """The file of outputs that the options name, as an evaluation records it."""
        outputs = self.options.outputs
        return self.project.portable(self.project.root / outputs) if outputs else None

    @property
    def asks_system(self) -> bool:
        return self.source.has_system and not self.options.outputs

    def ask_system(self, cases: Sequence[Case], keep: Keep | None = None) -> sources.Loaded:
        project = self.project
        notify = self.observer.notify if keep else Observer().notify
        return sources.ask(
            cases,
            self.source,
            project.root,
            self.tell_owner,
            keep,
            notify,
            project.system.in_memory,
        )

    def tell_owner(self, text: str) -> str:
        watched = self.options.probe != "always"  # `relevance drift` is made for cron
        return system_log.tell_owner(
            self.project, self.dataset, self.observer, text, is_watched=watched
        )

    @property
    def kept_outputs(self) -> Path:
        """Where the system's outputs wait until their evaluation is complete."""
        return self.project.state / "outputs" / f"{self.dataset}.jsonl"

    def warehouse(self) -> AbstractContextManager[Database]:
        return self.project.warehouse.open()

    @contextmanager
    def exclusive(self) -> Iterator["Run"]:
        """Holds the dataset's lock, and publishes the warehouse at the end."""
        with (
            locks.lock_dataset(self.project, self.dataset, self.observer),
            runners.publishing(self.project),
        ):
            yield self

    def judge_version(self, *, weights: bool = True, as_configured: bool = False) -> JudgeVersion:
        """The config's judge, with the model and prompts that the options name, or without."""
        project = self.project if as_configured else self.with_options()
        return project.judge_version(self.dataset, weights=weights)

    def is_experiment(self) -> bool:
        """A trial, a sample, another judge than the config's, or other outputs for a day."""
        options = self.options
        if options.trial or options.limit or not options.compare:
            return True
        if options.model or options.answer_prompt or options.passage_prompt:
            configured = self.judge_version(weights=False, as_configured=True)
            if self.judge_version(weights=False).fingerprint != configured.fingerprint:
                return True
        return bool(self.project.day and options.outputs)

    def judging(
        self, evaluation: Evaluation, *, charged: bool = True
    ) -> AbstractContextManager[tuple[Runner, Ledger]]:
        """The evaluation's judge. If `charged`, it spends what that has left of the budget."""
        return runners.judging(
            self.with_options(),
            evaluation.version,
            self.observer,
            charged_to=evaluation if charged else None,
            unattended=self.unattended,
        )

    def with_options(self) -> Project:
        """The project, with the model and prompts that the options name."""
        options = self.options
        prompts = {"answer": options.answer_prompt, "passage": options.passage_prompt}
        return replace(self.project, config=self.project.config.with_judge(options.model, prompts))
