"""How one metric's mean changed between two evaluations, and what was behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from relevance_assets.domain.metrics import Metric

Part = Literal["system", "judge", "mix"]
VISIBLE = 0.005  # a smaller change prints as 0.00
LIKELY = 0.05  # the usual level; an alert needs a much stricter one


@dataclass(frozen=True, kw_only=True)
class MetricChange:
    """A row of `drift_reports`, which describes the fields. The three effects sum to the total."""

    about: Metric
    baseline_id: str
    metric: str
    cause: str
    baseline_mean: float
    current_mean: float
    total_change: float
    total_low: float | None
    total_high: float | None
    judge_effect: float | None
    judge_low: float | None
    judge_high: float | None
    system_effect: float | None
    system_low: float | None
    system_high: float | None
    mix_effect: float | None
    mix_low: float | None
    mix_high: float | None
    system_p_value: float | None
    paired: bool
    baseline_cases: int
    current_cases: int
    shared_cases: int
    baseline_grades: list[int] | None
    current_grades: list[int] | None
    judge_in_doubt: bool = False  # known only later, so never stored: see `judge_doubts`
    # These two come from the evaluation's findings.
    stops_gate: bool = False  # the gate's own test has shown a loss in it
    like_for_like: float | None = None  # the system's part, if most of it came from passages' depth

    @classmethod
    def of(cls, row: Mapping[str, Any], about: Metric) -> "MetricChange":
        stored = {field.name: row[field.name] for field in fields(cls) if field.name in row}
        return cls(about=about, **stored)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "about"}

    def effect(self, part: Part) -> float | None:
        return {"system": self.system_effect, "judge": self.judge_effect, "mix": self.mix_effect}[
            part
        ]

    def interval(self, part: Part | Literal["total"]) -> tuple[float, float] | None:
        low, high = getattr(self, f"{part}_low"), getattr(self, f"{part}_high")
        return None if low is None else (low, high)

    @property
    def parts(self) -> dict[Part, float]:
        """The effects that are large enough to print, or are named as a cause; system first."""
        named: tuple[str, ...] = {"both": ("system", "judge")}.get(self.cause, (self.cause,))
        named += ("system",) if self.stops_gate else ()
        effects = {part: self.effect(part) or 0.0 for part in get_args(Part)}
        return {
            part: value
            for part, value in effects.items()
            if abs(value) >= VISIBLE or (value and part in named)
        }

    @property
    def is_mean_grade(self) -> bool:
        return self.baseline_grades is not None

    @property
    def by_system(self) -> bool:
        """Whether the system moved the metric, surely enough for an alert or for the gate."""
        is_shown = self.cause in ("system", "both") or self.stops_gate
        return is_shown and not self.judge_in_doubt and self.like_for_like is None

    @property
    def is_explained(self) -> bool:
        """Whether more is known of the system's part than how likely it is by chance."""
        return self.by_system or self.judge_in_doubt or self.like_for_like is not None

    @property
    def is_likely(self) -> bool:
        """Whether the system probably moved the metric, though not surely enough for an alert."""
        if self.is_explained or self.system_p_value is None:
            return False
        return self.system_p_value <= LIKELY and "system" in self.parts

    def gain(self, about: Metric) -> float:
        """The system's part of the change, signed so that a loss is negative."""
        return (self.system_effect or 0.0) * about.sign
