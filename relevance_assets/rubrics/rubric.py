"""A rubric is data and pure functions. It never calls a model: the engine sends its requests."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from relevance_assets.domain import keys
from relevance_assets.domain.calls import Request
from relevance_assets.domain.cases import Case, Label
from relevance_assets.domain.metrics import Metric
from relevance_assets.domain.proofs import Damage
from relevance_assets.domain.scales import Scale
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.domain.versions import RubricSpec
from relevance_assets.rubrics.damage import Damager
from relevance_assets.rubrics.measures import Grades, Values
from relevance_assets.rubrics.replies import LevelReply, Reply
from relevance_assets.rubrics.units import UNITS, Item, Unit

if TYPE_CHECKING:
    from relevance_assets.embedded import EmbeddedJudge

MARGIN = 0.05  # of a scale's range: the loss that the gate tolerates by default
# Raise it with any change that can move a grade under the same prompt, such as a sentence's cut.
# The baseline is then read again, and the change shows as the judge's.
RULES = 2


@dataclass(frozen=True, kw_only=True)
class Rubric:
    name: str
    title: str
    unit: Unit
    scale: Scale
    prompt: str
    needs: frozenset[str]  # case fields; a case without one of them has no item
    shows: frozenset[str]  # the case fields that the judge sees
    noun: str = ""  # what one item is called; by default the unit's word
    # By default a rationale and a level. With a reply of its own, the prompt is whole: it gives the
    # scale and says how to reply. Any other prompt is completed, as a rubric file's is.
    reply: Reply | None = None
    # The placeholders that a user's prompt must have, and may have. With none, it takes no prompt.
    required_placeholders: tuple[str, ...] = ()
    optional_placeholders: tuple[str, ...] = ()
    examples: str | None = None  # the packaged ones for [EXAMPLES], as JSON
    high_risk_note: str | None = None  # added to the prompt at high risk
    without_gold: str | None = None  # a warning. At high risk, the gold answer is required
    # For a rubric whose label is a field of the case or passage, and not one of its `labels`.
    field_label: Callable[[Item], Label | None] | None = None
    # By default, text keys and `cut_id` are derived from the spec. With this, they never move.
    text_key: Callable[[Item], str] | None = None
    # By default one metric, named after the rubric: the mean value of a case's items.
    metrics: Mapping[str, Metric] | None = None
    measure: Callable[[Grades], dict[str, Values]] | None = None
    rule: Callable[[Item], Verdict | None] | None = None  # a verdict that needs no judge
    # What a sentence is checked against. A long one is split, and its best evidence counts.
    evidence: Literal["passages", "answer"] | None = None
    embedded: "Callable[[EmbeddedJudge, Request], list[Verdict]] | None" = None
    misleads: bool = False  # whether its worst level marks a misleading passage, which never moves
    empty_grade: int | None = None  # what an empty retrieval counts as in its mean
    threshold_key: str | None = None  # the setting that holds its lowest passing grade, if any
    # A passage that the gold answer rests on goes to review, if it is graded below this.
    gold_evidence_grade: int | None = None
    # How to plant faults in its items. The first is the gross one, which a judge must catch.
    damages: Mapping[Damage, Damager] | None = None
    rules: int = RULES

    @classmethod
    def of(cls, spec: RubricSpec, prompt: str = "") -> "Rubric":
        return cls(
            name=spec.name,
            title=spec.title,
            unit=UNITS[spec.unit],
            scale=spec.scale,
            prompt=prompt,
            needs=frozenset(spec.needs),
            shows=frozenset(spec.shows),
        )

    @cached_property
    def spec(self) -> RubricSpec:
        return RubricSpec(
            name=self.name,
            title=self.title,
            unit=self.unit.name,
            scale=self.scale,
            needs=tuple(sorted(self.needs)),
            shows=tuple(sorted(self.shows)),
        )

    @property
    def item_noun(self) -> str:
        return self.noun or self.unit.noun

    @property
    def subject(self) -> str:
        """What it grades, in words that tell it from a dataset's other rubrics."""
        plural = f"{self.item_noun}s"
        return plural if self.item_noun == self.name else f"{plural} for {self.name}"

    @property
    def takes_prompt(self) -> bool:
        """Whether the config can replace its prompt."""
        return bool(self.required_placeholders)

    @property
    def lowest_movable(self) -> int:
        """The lowest grade that a mapping may change, or lead to."""
        return 2 if self.misleads else 1

    @cached_property
    def reader(self) -> Reply:
        return self.reply or LevelReply(self.unit, self.scale)

    @cached_property
    def cut_id(self) -> str:
        if self.text_key:
            return self.name
        return keys.cut_id(self.spec, self.rules if self.unit.is_sentence else 0)

    @cached_property
    def all_metrics(self) -> Mapping[str, Metric]:
        if self.metrics:
            return self.metrics
        scale, (low, high) = self.scale, self.scale.bounds
        mean = Metric(
            self.title,
            self.name,
            higher_is_better=scale.higher_is_better,
            headline=True,
            margin=MARGIN * (high - low),
            collapse=high - low,
            bounds=(low, high),
            mean_grade=True,
            gated=True,
            by_depth=self.unit.field == "passages",
            optional=self.unit.is_sentence,
            pass_mark=None if self.unit.field == "passages" else scale.level(scale.passing).value,
        )
        return {self.name: mean}

    @property
    def mean_metric(self) -> str:
        """The name of the metric that is its mean grade."""
        return next(name for name, metric in self.all_metrics.items() if metric.mean_grade)

    def case_values(self, grades: Grades) -> dict[str, Values]:
        if self.measure:
            return self.measure(grades)
        return {self.name: grades.items.mean(grades.items.value)}

    def applies_to(self, case: Case) -> bool:
        return all(getattr(case, field) is not None for field in self.needs)

    def items(self, case: Case) -> Iterator[Item]:
        if self.applies_to(case):
            yield from self.unit.items(self.name, case)

    def text_keys(self, items: Sequence[Item]) -> list[str]:
        """For one case's items: names for the text that a grade or a label is about."""
        if self.text_key:
            return list(map(self.text_key, items))
        places = [(item.passage, item.span) for item in items]
        return keys.text_keys(self.spec, items[0].case, places) if items else []
