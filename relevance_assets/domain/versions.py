"""Which judge gave a verdict. A version holds all that shapes one, so it can be used again.

`keys.py` says what its ids mean.
"""

from collections.abc import ItemsView, Iterator, ValuesView
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue, RootModel

from relevance_assets.domain import keys
from relevance_assets.domain.scales import Scale

UnitName = Literal["case", "passage", "answer_sentence", "gold_sentence"]
NEW_RULES = "how answers are read since an upgrade"  # a change that starts no run
_RUBRIC = "<rubric>"


class RubricSpec(BaseModel):
    """A rubric without its prompt: enough to read its replies and show its results.

    It is stored with evaluations and requests, which so outlive the rubric's file.
    """

    model_config = ConfigDict(frozen=True)

    name: str
    title: str
    unit: UnitName
    scale: Scale
    needs: tuple[str, ...]  # the case's fields without which it has no item
    shows: tuple[str, ...]  # the case's fields that the prompt shows


class RubricVersion(BaseModel):
    model_config = ConfigDict(frozen=True)

    rubric: str
    model: str
    prompt: str
    examples: str | None = None  # as they stand in the prompt; None where it takes none
    risk_level: str | None = None  # None where it has no bearing on the request
    passages_per_request: int = 1
    temperatures: tuple[float, ...] = (0.0,)
    max_tokens: int = 1024
    params: dict[str, JsonValue] = {}
    weights: str | None = None  # the embedded judge's weights, thresholds and rules
    spec: RubricSpec | None = None  # None for a rubric with a reply of its own shape
    rearranged: bool = False  # whether the case's texts are sent apart from the prompt
    fractions: bool = False  # whether the prompt asks for a score from 0 to 1
    high_risk: bool = False  # the project's level, which may have no bearing on the request
    # What each of the judge's grades counts as, from the worst. It has no bearing on a request.
    mapping: tuple[int, ...] | None = None
    stale_mapping: bool = False  # the config has one that was fitted to another judge
    # Of our own code, such as for cutting sentences. Most requests outlive a change of these, so
    # they are no part of the id. But grades under different rules don't compare.
    rules: int = 1

    @property
    def embedded(self) -> bool:
        return self.weights is not None

    @property
    def prompt_version(self) -> str:
        return keys.prompt_version(self)

    @property
    def model_version(self) -> str:
        return self.weights or self.model

    @property
    def parameters(self) -> tuple[object, ...]:
        return self.passages_per_request, self.temperatures, self.max_tokens, self.params

    @property
    def id(self) -> str:
        return keys.rubric_version_id(self)

    @property
    def raw_id(self) -> str:
        return keys.raw_id(self)

    @property
    def signature(self) -> str:
        """The model and prompt, as the key `fitted_to` names them."""
        return self.model if self.embedded else f"{self.model}, prompt {self.prompt_version}"

    def mapped(self, grade: int) -> int:
        return self.mapping[grade - 1] if self.mapping else grade

    def changes(self, old: "RubricVersion") -> Iterator[str]:
        """What differs from `old`, in a user's words. `_RUBRIC` stands for the rubric's name."""
        if old.model != self.model:
            yield f"the {_RUBRIC} model ({old.model} to {self.model})"
        elif old.weights != self.weights:
            yield f"the embedded {_RUBRIC} judge's weights or rules"
        if old.prompt != self.prompt or old.fractions != self.fractions:
            yield f"the {_RUBRIC} prompt"
        elif old.rearranged != self.rearranged and not self.embedded:
            yield f"how the {_RUBRIC} prompt is sent (instructions apart from the case's texts)"
        if old.spec and self.spec and old.spec.scale != self.spec.scale:
            yield f"the {_RUBRIC} scale"
        if (
            old.spec
            and self.spec
            and (old.spec.unit, old.spec.needs) != (self.spec.unit, self.spec.needs)
        ):
            yield f"what the {_RUBRIC} rubric grades"
        # Where one side is None, the prompt gained or lost a placeholder.
        if old.examples and self.examples and old.examples != self.examples:
            yield "the examples"
        if old.risk_level and self.risk_level and old.risk_level != self.risk_level:
            yield f"the risk level ({old.risk_level} to {self.risk_level})"
        if old.parameters != self.parameters and not (old.embedded or self.embedded):
            yield "the parameters"
        if old.rules != self.rules and not self.embedded:
            yield NEW_RULES
        if old.mapping != self.mapping:
            yield f"the mapping of the {_RUBRIC} grades"


class JudgeVersion(RootModel[dict[str, RubricVersion]]):
    """The version of each of a dataset's rubrics, by the rubric's name."""

    model_config = ConfigDict(frozen=True)

    def __getitem__(self, rubric: str) -> RubricVersion:
        return self.root[rubric]

    def __contains__(self, rubric: object) -> bool:
        return rubric in self.root

    def __iter__(self) -> Iterator[str]:  # type: ignore[override]
        return iter(self.root)

    def items(self) -> ItemsView[str, RubricVersion]:
        return self.root.items()

    def values(self) -> ValuesView[RubricVersion]:
        return self.root.values()

    @property
    def id(self) -> str:
        return keys.judge_version_id(self)

    @property
    def models(self) -> list[str]:
        return [version.model for version in self.values()]

    @property
    def high_risk(self) -> bool:
        return any(one.high_risk or one.risk_level == "high" for one in self.values())

    @property
    def fingerprint(self) -> str:
        return keys.fingerprint(self)

    def changes(self, before: "JudgeVersion") -> list[str]:
        """What differs from `before`, in a user's words. What rubrics share is named once."""
        rubrics: dict[str, list[str]] = {}
        for rubric, version in self.items():
            added = [f"the rubric {_RUBRIC} was added"]
            for change in version.changes(before[rubric]) if rubric in before else added:
                rubrics.setdefault(change, []).append(rubric)
        if removed := [rubric for rubric in before if rubric not in self]:
            rubrics[f"the rubric {_RUBRIC} was removed"] = removed
        kept = [rubric for rubric in self if rubric in before]
        return [_worded(change, names, kept) for change, names in rubrics.items()]


def _worded(change: str, rubrics: list[str], kept: list[str]) -> str:
    """A change of every rubric that was `kept` needs none of their names."""
    if rubrics == kept and change.startswith((f"the {_RUBRIC} model", "the embedded")):
        return change.replace(f"{_RUBRIC} ", "")
    *others, last = rubrics
    if others:
        change = change.replace(f"rubric {_RUBRIC} was", f"rubrics {_RUBRIC} were")
    return change.replace(_RUBRIC, f"{', '.join(others)} and {last}" if others else last)
