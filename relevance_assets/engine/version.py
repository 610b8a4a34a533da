"""From the config to a judge version: rubrics, prompts and examples, read and checked."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from relevance_assets.config import Config
from relevance_assets.config.judge import EMBEDDED, JudgeConfig
from relevance_assets.domain import keys
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.versions import JudgeVersion, RubricVersion
from relevance_assets.engine import layout
from relevance_assets.engine.prompt import inputs_among, quote
from relevance_assets.rubrics import BUILT_IN, Rubric, placeholders
from relevance_assets.rubrics.files import load_rubric, read_text
from relevance_assets.rubrics.replies import Expected, LevelReply

TEMPERATURES = (0.0, 0.1)  # of a rubric for which the config has none


class _Example(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    query: str = Field(min_length=1)
    gold_answer: str | None = None
    passage: str = Field(min_length=1)
    score: int = Field(ge=1, le=5)
    rationale: str = Field(min_length=1)


def judge_version(
    config: Config, root: Path, rubrics: Collection[str], *, weights: bool = True
) -> JudgeVersion:
    """With `weights=False` the embedded models stay untouched: good to compare, not to judge."""
    # In one order, whatever the config's, since the version's id depends on it.
    names = [name for name in BUILT_IN if name in rubrics] + sorted(set(rubrics) - set(BUILT_IN))
    versions = {name: _rubric_version(config, root, name) for name in names}
    if weights:  # last, so that a bad file is reported before any download
        for name, version in versions.items():
            if version.embedded:
                from relevance_assets.embedded import weights_version

                read = weights_version(config.judge.embedded, root, name)
                versions[name] = version.model_copy(update={"weights": read})
    return JudgeVersion(versions)


def _rubric_version(config: Config, root: Path, name: str) -> RubricVersion:
    judge, own = config.judge, config.rubric(name)
    rubric, model = load_rubric(name, own, root), own.model or judge.model
    if model == EMBEDDED and rubric.embedded is None:
        raise RelevanceError(
            f"The embedded judge reads no prompt, so it can't grade the rubric {name}. Name a "
            f'language model for it: model = "…" under [rubrics.{name}], or under [judge].'
        )
    is_whole = rubric.reply is not None
    prompt = _whole_prompt(rubric, root, own.prompt) if is_whole else _completed(rubric)
    takes_examples = is_whole and "[EXAMPLES]" in prompt
    if own.examples and not takes_examples:
        key = ".".join(config.key_of(name, "examples"))
        raise RelevanceError(f"{own.prompt} has no [EXAMPLES]. Add it, or remove {key}.")
    heeds_risk = "[RISK_LEVEL]" in prompt or rubric.high_risk_note
    version = RubricVersion(
        rubric=name,
        model=model,
        prompt=prompt,
        examples=_examples(rubric, root, own.examples) if takes_examples else None,
        risk_level=judge.risk_level if heeds_risk else None,
        passages_per_request=judge.passages_per_request if rubric.unit.field == "passages" else 1,
        temperatures=own.temperatures or TEMPERATURES,
        max_tokens=judge.max_tokens,
        params=judge.params,
        weights=_unread_weights(judge) if model == EMBEDDED else None,
        spec=None if is_whole else rubric.spec,
        rearranged=is_whole and _needs_rearranging(rubric, prompt),
        fractions=own.scores == "0-1",
        rules=rubric.rules,
        high_risk=judge.risk_level == "high",
    )
    if own.fitted_to not in (None, version.signature):
        return version.model_copy(update={"stale_mapping": bool(own.mapping)})
    return version.model_copy(update={"mapping": _mapping(rubric, own.mapping)})


def _mapping(rubric: Rubric, named: Mapping[str, object]) -> tuple[int, ...] | None:
    """From the config's names of levels to a grade for each grade. None if it moves nothing."""
    scale, where = rubric.scale, f"relevance.toml, rubrics.{rubric.name}.mapping"

    def grade_of(name: object) -> int:
        if grade := scale.grade_of(name):
            return grade
        raise RelevanceError(f"{where}: {name} is not a level. Use: {', '.join(scale.names)}.")

    moves = {grade_of(given): grade_of(counted) for given, counted in named.items()}
    mapping = tuple(moves.get(grade, grade) for grade in scale.grades)
    for better, (below, above) in enumerate(pairwise(mapping), 2):
        if above < below:
            raise RelevanceError(
                f"{where}: {scale.level(better).name} would count for less than "
                f"{scale.level(better - 1).name}. Keep the levels in their order."
            )
    if rubric.misleads and mapping.count(1) != 1:
        raise RelevanceError(
            f"{where}: {scale.names[0]} marks a misleading passage, so no level may move to it "
            "or from it."
        )
    return None if mapping == tuple(scale.grades) else mapping


def _unread_weights(config: JudgeConfig) -> str:
    return keys.unread_weights(config.embedded.model_dump(mode="json", exclude_none=True))


def _completed(rubric: Rubric) -> str:
    """With what a rubric's file may leave out: the scale, the items, and how to reply."""
    parts, items = [rubric.prompt.strip()], rubric.unit.placeholder
    if "[SCALE]" not in rubric.prompt:
        parts.append("[SCALE]")
    if items and f"[{items}]" not in rubric.prompt:
        parts.append(f"{placeholders.INPUTS[items][0]}: [{items}]")
    return "\n\n".join([*parts, LevelReply(rubric.unit, rubric.scale).instructions])


def _whole_prompt(rubric: Rubric, root: Path, file: Path | None) -> str:
    if file is None:
        return rubric.prompt.strip()
    path, what = root / file.expanduser(), f"the {rubric.name} prompt"
    prompt = read_text(path, "judge")
    required = rubric.required_placeholders
    allowed = required + rubric.optional_placeholders
    placeholders.check(prompt, allowed, placeholders.OF_WHOLE_PROMPTS, path, what)
    if missing := [name for name in required if f"[{name}]" not in prompt]:
        raise RelevanceError(
            f"{path} lacks {placeholders.listed(missing)}. The {rubric.name} prompt needs "
            f"{placeholders.listed(required)}."
        )
    return prompt.strip()


def _needs_rearranging(rubric: Rubric, prompt: str) -> bool:
    """A prompt that works as it is written is sent so, and keeps its stored verdicts."""
    allowed = layout.schema_fields(rubric.reader.schema(Expected(uncertainty=True), counted=False))
    forbidden = layout.sample_fields(prompt, rubric.reader.field).difference(allowed)
    inputs = inputs_among(placeholders.OF_WHOLE_PROMPTS)
    return bool(forbidden) or not layout.works_as_written(prompt, inputs)


def _examples(rubric: Rubric, root: Path, file: Path | None) -> str:
    path = file and root / file.expanduser()
    adapter: TypeAdapter[list[_Example]] = TypeAdapter(
        Annotated[list[_Example], Field(min_length=2, max_length=4)]
    )
    try:
        examples = adapter.validate_json(
            read_text(path, "judge") if path else rubric.examples or ""
        )
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(
            f", example {part + 1}" if isinstance(part, int) else f", {part}"
            for part in problem["loc"]
        )
        raise RelevanceError(
            f"{path}{where}: {problem['msg']}. Give a JSON list of 2-4 objects with query, "
            "passage, score, rationale and, if you like, gold_answer."
        ) from None
    return "\n".join(quote(example.model_dump()) for example in examples)
