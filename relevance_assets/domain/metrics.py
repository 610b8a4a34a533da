"""The metrics that a case can have. Drift and the gate know a metric only by its `Metric`."""

from dataclasses import dataclass
from math import inf

from relevance_assets.domain.cases import RubricName

SIGNAL = "signal:"  # the prefix of a metric that comes from a case's `signals`
LATENCY = f"{SIGNAL}latency_seconds"  # of a function or a service
RANK_CUTOFFS = (1, 3, 5, 10)
HITS = "hit_rate_at_10"  # what a retriever can lose while its mean grade rises
KNOWN_RECALL = "known_recall"
MISLEADING = "distractor_count"


@dataclass(frozen=True)
class Metric:
    title: str
    rubric: RubricName | None  # whose grades it rests on; None if no judge has a say
    higher_is_better: bool = True
    headline: bool = False  # in every summary, and tested for drift alerts
    margin: float = 0.05  # the loss that the gate tolerates by default
    collapse: float = 1.0  # the loss of one case that goes badly wrong
    bounds: tuple[float, float] = (0, 1)  # of its values
    mean_grade: bool = False  # its rubric's grades, averaged: it has a row for each judged case
    gated: bool = False  # by default, the gate passes only once a loss is ruled out
    guard: bool = False  # of evidence: by default, the gate stops if a loss is seen
    optional: bool = False  # a case with outputs may have no value, as when the judge abstains
    undecided: float | None = None  # in a comparison, stands for a judged case without a value
    pass_mark: float | None = None  # the value that a case needs if it must pass
    reads_ids: bool = False  # so it can change while every text stays the same
    pooled: bool = False  # measured against the baseline's passages, so not in `case_metrics`
    by_depth: bool = False  # a mean over passages, which the gate compares at equal depth
    depth: int | None = None  # the K of an nDCG
    # For a timing: a change in its mean under this much, or this share, is the machine's own.
    jitter: tuple[float, float] | None = None

    @property
    def worst(self) -> float:
        return self.bounds[0] if self.higher_is_better else self.bounds[1]

    @property
    def best(self) -> float:
        return self.bounds[1] if self.higher_is_better else self.bounds[0]

    @property
    def sign(self) -> int:
        """A change times this is a gain."""
        return 1 if self.higher_is_better else -1

    def is_jitter(self, change: float, mean: float) -> bool:
        return bool(self.jitter and abs(change) <= max(self.jitter[0], self.jitter[1] * mean))

    def within(self, interval: tuple[float, float] | None) -> tuple[float, float] | None:
        """With few cases, a mean's t interval can reach past what the scale has."""
        return interval and (max(interval[0], self.bounds[0]), min(interval[1], self.bounds[1]))


# The metrics that belong to no rubric.
WITHOUT_JUDGE = {
    KNOWN_RECALL: Metric(
        "Recall of known evidence", None, optional=True, reads_ids=True, guard=True
    ),
    "labelled_recall": Metric("Recall of labelled passages", None, optional=True, pooled=True),
}
LATENCY_METRIC = Metric(
    "Latency in seconds",
    None,
    higher_is_better=False,
    headline=True,
    margin=0.25,
    bounds=(0, inf),
    optional=True,
    jitter=(0.25, 0.5),
)
