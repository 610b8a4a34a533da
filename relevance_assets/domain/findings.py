"""What an evaluation was found to show. It is decided once and stored; `present/` words it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["pass", "fail", "inconclusive"]

# What was looked at. The comment names the finding's subject, where it has one.
Kind = Literal[
    "slice",  # TAG=VALUE: cases that collapsed together
    "failing",  # a rubric under which cases newly fail; for passages, lose all relevant ones
    "refusals",  # cases that now decline a query which can be answered
    "citations",  # cases that now cite a passage which was not retrieved
    "misleading",  # the metric that counts misleading passages
    "evidence",  # a metric of the relevant passages found; none if no such metric fell
    "cases",  # the baseline's cases that the dataset lacks
    "outputs",  # a rubric whose outputs some of the baseline's cases no longer have
    "sample",  # the baseline's cases that --limit left out
    "must_pass",  # for why="unknown_entry", that entry of the setting
    "minimum",  # a metric
    "maximum",  # a metric
    "regression",  # a metric that the gate tests against the baseline
    "baseline",  # there is none to compare with, or its id if nobody approved it
    "nothing_to_test",
    "coverage",  # a rubric; none for all items together
    "canary",  # a model that it could not check
    "calibration",  # a rubric
    "drift",  # a headline metric that the system lowered
    "depth",  # a metric of the passages that moved with their number or their cut
    "judge",  # a model that changed behind its name
]
# These name the cases that newly fail and those that were fixed, whatever their outcome.
NEW_FAULTS: tuple[Kind, ...] = ("failing", "refusals", "citations", "misleading")
GAPS: tuple[Kind, ...] = ("cases", "outputs")
# What a mean can hide, in the order in which they are told.
LOSSES: tuple[Kind, ...] = ("slice", *NEW_FAULTS, "evidence", *GAPS)

# What settled the outcome, where the kind and the figures leave that open.
Why = Literal[
    "measured",  # the figures themselves
    "not_measured",  # a side has no value
    "identical",  # the outputs are the baseline's
    "too_few_cases",
    "too_many_gaps",  # over 2% of the baseline's cases can't be compared, or are not scored
    "gaps_at_worst",  # the cases that can't be compared, counted at their worst
    "baseline_not_graded",  # today's judge failed on too much of the baseline
    "judge_shifted",  # a shift that the canary saw could be behind the change
    "failing",  # this and the next two, for a slice: how its cases newly fail, as under `Kind`
    "refusals",
    "citations",
    "range",  # the mean is known only between `low` and `high`
    "all_lost",  # no case has the rubric's outputs any more
    "unknown_entry",
    "not_approved",
    "ledger_lost",  # the epoch began because the ledger lost verdicts
    "plantable",  # planted faults may stand in for labels. The next four say why they can't
    "threshold",
    "must_pass",
    "high_risk",
    "not_plantable",
]

# Why one of the baseline's cases can't be compared.
Gap = Literal[
    "removed", "no_outputs", "no_verdict", "baseline_not_graded", "no_value", "new_gold_answer"
]


@dataclass(frozen=True)
class Finding:
    """A row of the table `findings`, which describes each figure."""

    kind: Kind
    subject: str
    outcome: Outcome
    why: Why = "measured"
    gates: bool = True  # whether it counts towards the gate's outcome
    alert: bool = False  # whether it is sure enough for an alert, which is looked for daily
    case_ids: tuple[str, ...] = ()  # the largest loss first
    fixed_ids: tuple[str, ...] = ()
    metric: str | None = None
    before: float | None = None
    after: float | None = None
    change: float | None = None
    bound: float | None = None
    p_value: float | None = None
    paired: bool | None = None
    margin: float | None = None
    threshold: float | None = None
    low: float | None = None
    high: float | None = None
    counted: int = 0
    out_of: int = 0
    ambiguous: int = 0
    gaps: Mapping[Gap, int] = field(default_factory=dict)
    change_at_worst: float | None = None
    judge_shift: float | None = None
    cases_needed: int | None = None

    @property
    def is_loss(self) -> bool:
        return self.kind in GAPS or (self.kind in LOSSES and self.outcome != "pass")

    @property
    def is_sure(self) -> bool:
        return self.outcome == "fail" or self.alert


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    found = set(outcomes)
    return "fail" if "fail" in found else "inconclusive" if "inconclusive" in found else "pass"
