"""What the report shows, as plain data for any template. Every string is text, to be escaped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Literal

from relevance_assets.domain.metrics import Metric
from relevance_assets.domain.scales import Level
from relevance_assets.present.changed_cases import ChangedCase
from relevance_assets.present.fixes import Fix
from relevance_assets.present.wording import Statement
from relevance_assets.rubrics import Rubric

if TYPE_CHECKING:  # its package imports this module
    from relevance_assets.present.report.case_view import CaseView

Tone = Literal["good", "bad", "doubt", "plain"]
Range = tuple[float, float]


@dataclass(frozen=True)
class Measured:
    value: float | None
    interval: Range | None = None  # 95%


@dataclass(frozen=True)
class Status:
    """A question, its answer in a word or two, and the reason."""

    title: str
    tone: Tone
    answer: str
    reason: str


@dataclass(frozen=True)
class Move:
    """One part of a score's change since the baseline, beside whatever caused that part."""

    value: float
    cause: str
    tone: Tone  # good or bad only if it is the system's doing


@dataclass(frozen=True)
class ScoreTile:
    metric: str
    title: str
    mean: Measured
    scale: str  # its range, and which way is good
    basis: str  # what the mean rests on, or why there is none
    moves: Sequence[Move]  # they sum to the change; none without a baseline


@dataclass(frozen=True)
class Split:
    """One metric's change since the baseline."""

    title: str
    before: float
    after: float
    parts: Mapping[str, Measured]  # judge, system, mix, total
    cause: str
    said: Statement
    system: str  # what to call the system's part, which may be another cause's too
    drawn: bool
    is_shared: bool  # whether the judge or the mix of cases has a part in it


@dataclass(frozen=True)
class GradeCounts:
    title: str
    levels: Sequence[Level]  # the worst first
    counts: Sequence[int]  # for each level
    baseline: Sequence[int] | None
    regraded: bool  # whether the baseline lacked this scale, and has today's judge's grades


@dataclass(frozen=True)
class TrendPoint:
    """One evaluation on a trend."""

    place: int
    mean: Measured
    line: int  # points by one judge in a row share a line
    reliable: bool  # false with low coverage, or with a judge that may have changed


@dataclass(frozen=True)
class Trend:
    title: str
    scale: str
    bounds: Range  # what the metric can be
    points: Sequence[TrendPoint]
    marks: Mapping[int, str]  # the letter of the event at each place


@dataclass(frozen=True)
class History:
    times: Sequence[datetime]  # of each place
    names: Sequence[str | None]  # of each place's evaluation
    trends: Sequence[Trend]
    events: Sequence[tuple[str, str]]  # a letter, and what changed there
    note: str
    is_daily: bool = False  # each place is a day


@dataclass(frozen=True)
class Slice:
    value: str
    cases: int
    means: Mapping[str, Measured]  # by rubric
    changes: Mapping[str, float]
    stands_out: bool  # it lost more than the other cases, beyond chance


@dataclass(frozen=True)
class Tag:
    name: str
    columns: Mapping[str, Metric]  # by rubric, its mean grade
    slices: Sequence[Slice]
    left_out: int


@dataclass(frozen=True)
class Tuning:
    title: str
    axis: str
    advice: str
    note: str
    points: Sequence[Mapping[str, float | None]]  # value, relevant_kept, noise_let_in, hits_kept
    recommended: float | None
    whole: bool  # whether the values are whole numbers


@dataclass(frozen=True)
class Agreement:
    """One rubric's judge against the labels."""

    title: str
    tone: Tone
    is_checked: bool  # against people's labels, or planted faults
    finding: str  # of the labels
    planted: str  # what it made of planted faults
    verdict: str
    figures: Sequence[tuple[str, str]]
    labels: str  # whose they are
    confusion: Sequence[Sequence[int]] | None  # a row for each label, a column for each grade
    levels: Sequence[str] = ()  # their names, the worst first; by default 1, 2 and so on


@dataclass(frozen=True)
class Choice:
    """A filter or an order of the list of cases."""

    key: str
    title: str
    cases: int = 0


@dataclass(frozen=True)
class Cases:
    total: int
    rows: Sequence["CaseView"]
    rubrics: Sequence[Rubric]
    filters: Sequence[Choice]
    orders: Sequence[Choice]  # the default first
    text_limit: int
    passage_limit: int


@dataclass(frozen=True)
class ChangedCases:
    title: str
    filter: str  # that lists them all
    shown: Sequence[ChangedCase]
    others: int


@dataclass(frozen=True)
class Page:
    dataset: str
    evaluation_id: str
    name: str | None
    created_at: datetime
    day: date | None
    is_comparison: bool  # with an evaluation of the reader's choice, which stands as its baseline
    facts: Sequence[tuple[str, str]]
    headline: Statement
    details: str  # of the headline
    lede: str
    changed: Sequence[ChangedCases]  # those that newly fail come first, the fixed ones last
    fixes: Sequence[Fix]  # the top three
    statuses: Sequence[Status]
    scores: Sequence[ScoreTile]
    notices: Sequence[Status]  # alerts and warnings
    gate: Sequence[Status]
    gate_reasons: Sequence[Statement]  # why it does not pass
    baseline: str | None
    splits: Sequence[Split]
    spreads: Sequence[GradeCounts]
    history: History | None
    tags: Sequence[Tag]
    tags_left_out: int
    ranks: Mapping[str, Mapping[int, float | None]]  # a measure's mean at each k
    others: Sequence[tuple[str, float]]
    tunings: Sequence[Tuning]
    agreements: Sequence[Agreement]
    cases: Cases | None
