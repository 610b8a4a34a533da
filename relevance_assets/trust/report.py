"""One rubric's calibration report, and its row in the table `calibration_reports`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self

from relevance_assets.domain.proofs import Proof
from relevance_assets.stats.agreement import Figure


@dataclass(frozen=True)
class Disagreement:
    case_id: str
    passage_id: str | None
    label_low: int
    label_high: int
    score: int | None  # None: the judge abstained
    rationale: str
    query: str
    text: str  # the answer, passage or sentence


@dataclass(frozen=True)
class Trust:
    """How far one rubric's judge can be trusted. docs/reference/tables.md describes each field."""

    calibrated: bool
    verdict: str
    n: int = 0
    labelled_by: Literal["people", "model"] | None = None  # whose labels the statistics rest on
    alpha: float | None = None
    confusion: list[list[int]] | None = None  # [label - 1][grade - 1]
    agreement: float | None = None
    statistics: Mapping[str, Figure] = field(default_factory=dict)
    cases: int = 0
    ranges: int = 0
    ungraded: int = 0
    abstained: int = 0
    abstained_failing: int = 0
    best_threshold: int | None = None
    best_threshold_kappa: float | None = None
    random_cases: int = 0
    random_conversations: int = 0
    corrected_mean: float | None = None
    corrected_low: float | None = None  # None too where every case has the same label
    corrected_high: float | None = None
    flagged_n: int = 0
    flagged_alpha: float | None = None
    model_n: int = 0
    model_alpha: float | None = None
    people_n: int = 0
    people_agreement: float | None = None
    people_alpha: float | None = None
    labels_needed: int | None = None  # None in a report that the first release stored
    fit_gain: float | None = None
    advice: str | None = None
    disagreements: Sequence[Disagreement] = ()
    disagrees: bool = False
    proof: Proof | None = None  # from the table `planted_faults`

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        given = {one.name: row[one.name] for one in fields(cls) if row.get(one.name) is not None}
        given["disagreements"] = [Disagreement(**one) for one in row["disagreements"] or ()]
        given["statistics"] = {
            name: Figure(value, row[f"{name}_low"], row[f"{name}_high"])
            for name, value in row.items()
            if f"{name}_low" in row
        }
        return cls(**given)

    def row(self) -> dict[str, Any]:
        row = asdict(self)
        for name, figure in self.statistics.items():
            row |= {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
        return row

    @property
    def by_people(self) -> int:
        """How many of people's labels count."""
        return self.n if self.labelled_by == "people" else 0
