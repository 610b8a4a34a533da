"""An evaluation against an earlier one: what moved, in which cases, and what was lost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from relevance_assets.domain.changes import MetricChange
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import LOSSES, Finding, Outcome, worst
from relevance_assets.domain.metrics import Metric
from relevance_assets.drift.comparison import compared_snapshot
from relevance_assets.drift.settings import Settings
from relevance_assets.present.context import Context
from relevance_assets.present.losses import Loss
from relevance_assets.stats.attribution import join_causes
from relevance_assets.warehouse import results, snapshots
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.results import Doubt

SHOWN_CASES, SHOWN_TAGS = 5, 3
_COPIES = "duplicate_share"  # copies of one good passage raise the mean grade


@dataclass(frozen=True)
class FallenCase:
    metric: str
    case_id: str
    before: float
    after: float | None  # None if the case no longer has this kind of output
    query: str = ""


@dataclass(frozen=True)
class FallenTag:
    metric: str
    tag: str
    value: str
    cases: int
    change: float


@dataclass(frozen=True)
class Drift:
    baseline: Evaluation
    cause: str
    changes: list[str]  # what differs from the baseline, in words
    same_outputs: bool
    reports: list[MetricChange]
    metrics: Mapping[str, Metric]  # those of `reports`, with the user's directions and margins
    guarded: frozenset[str]  # the metrics that must not have fallen for a release to be "better"
    losses: list[Loss]  # what no mean shows; collapsed slices first
    outcome: Outcome | None  # of all the gate's tests against the baseline; None if it has none
    regressions: list[Loss]  # those that fail the gate
    doubts: list[Doubt]
    cases: list[FallenCase]  # those that fell most
    tags: list[FallenTag]  # those that lost more than the rest, beyond chance
    moved_tags: pd.DataFrame = field(compare=False, repr=False)  # all rows of drift_tags

    @classmethod
    def of(
        cls,
        db: Database,
        settings: Settings,
        baseline: Evaluation,
        evaluation: Evaluation,
        reports: Sequence[MetricChange],
        cases: pd.DataFrame,
        tags: pd.DataFrame,
        findings: Sequence[Finding],
    ) -> "Drift":
        """`cases` and `tags` are rows of drift_cases and of drift_tags."""
        doubts = _doubts(db, baseline, evaluation)
        doubted = {doubt.rubric for doubt in doubts}
        tests = [one for one in findings if one.gates and one.kind in ("regression", *LOSSES)]
        failed = [one for one in tests if one.outcome == "fail"]
        by_depth = {one.metric: one.change for one in findings if one.kind == "depth"}
        reports = [
            replace(
                row,
                judge_in_doubt=row.about.rubric in doubted,
                stops_gate=any(one.metric == row.metric for one in failed)
                and row.gain(_under(settings, row)) < 0,
                like_for_like=by_depth.get(row.metric),
            )
            for row in reports
        ]
        metrics = {row.metric: _under(settings, row) for row in reports}
        lost = results.lost_values(db, baseline, evaluation)
        fell = [one for row in reports for one in _fallen(row, metrics[row.metric], cases, lost)]
        later = evaluation.snapshot_beside(baseline.evaluation_id)
        queries = snapshots.queries(db, later, [one.case_id for one in fell])
        gate, earlier = settings.gate, compared_snapshot(baseline, evaluation)
        named = {_COPIES, *(gate.metrics or ()), *gate.min, *gate.max}
        losses = sorted((f for f in findings if f.is_loss), key=lambda f: LOSSES.index(f.kind))
        context = Context(evaluation)
        return cls(
            baseline=baseline,
            cause=evaluation.cause or "none",
            changes=list(evaluation.changes),
            same_outputs=results.same_outputs(db, earlier, later),
            reports=reports,
            metrics=metrics,
            guarded=frozenset(
                n for n, about in metrics.items() if about.headline or about.guard or n in named
            ),
            losses=[Loss.of(one, context) for one in losses],
            outcome=worst(one.outcome for one in tests) if tests else None,
            regressions=[Loss.of(one, context) for one in failed if one.kind == "regression"],
            doubts=doubts,
            cases=[replace(one, query=queries[one.case_id]) for one in fell],
            tags=[one for row in reports for one in _fallen_tags(row, metrics[row.metric], tags)],
            moved_tags=tags,
        )

    def gain(self, row: MetricChange) -> float:
        return row.gain(self.metrics[row.metric])

    def may_be_worse(self, row: MetricChange) -> bool:
        """A guarded metric's fall that is short of sure: probable, or more than is tolerated."""
        if row.is_explained or row.metric not in self.guarded:
            return False
        loss = -self.gain(row)
        return loss > 0 and (row.is_likely or loss > self.metrics[row.metric].margin + 1e-9)

    @property
    def headlines(self) -> list[MetricChange]:
        """The headline metrics, and what they would hide: guarded losses, and other causes."""
        rows = [row for row in self.reports if self.metrics[row.metric].headline]
        fallen = {
            self.metrics[row.metric].rubric
            for row in rows
            if row.is_mean_grade and self.gain(row) < 0 and (row.by_system or row.is_likely)
        }
        rows += [
            row
            for row in self.reports
            if row.metric in self.guarded
            and row not in rows
            and self.metrics[row.metric].rubric not in fallen
            and (self.gain(row) < 0 if row.by_system else self.may_be_worse(row))
        ]
        shown = join_causes(row.cause for row in rows)
        for cause in sorted({row.cause for row in self.reports}):
            if join_causes([shown, cause]) != shown:
                rows += [row for row in self.reports if row.cause == cause][:2]
        return rows

    def other_losses(self, told: Loss | None, *, every: bool = False) -> list[Loss]:
        """Unless `every`, one stands for all that mostly fall together."""
        others = [loss for loss in self.losses if loss != told]
        if every:
            return others
        evidence = [loss for loss in self.losses if loss.found.kind == "evidence"]
        left_out = evidence if told in evidence else evidence[1:]
        fallen = {one.found.metric for one in self.regressions}
        left_out += [o for o in others if o.found.kind == "failing" and o.found.metric in fallen]
        return [loss for loss in others if loss not in left_out]

    def as_json(self) -> dict[str, Any]:
        return {
            "baseline_id": self.baseline.evaluation_id,
            "cause": self.cause,
            "changes": self.changes,
            "metrics": {row.metric: row.as_json() for row in self.reports},
            "losses": [
                {"kind": one.found.kind, "subject": one.found.subject, "text": str(one.said)}
                for one in self.losses
            ],
            "cases": [asdict(one) for one in self.cases],
            "tags": [asdict(one) for one in self.tags],
        }


def _under(settings: Settings, row: MetricChange) -> Metric:
    name, about = row.metric, row.about
    if name in settings.lower_is_better:
        about = replace(about, higher_is_better=False)
    return replace(about, margin=settings.gate.margins.get(name, about.margin))


def _doubts(db: Database, baseline: Evaluation, evaluation: Evaluation) -> list[Doubt]:
    """Those that bear on this pair. Under a new judge, the baseline's outputs are graded anew."""
    found = [
        one for name in {baseline.dataset, evaluation.dataset} for one in results.doubts(db, name)
    ]
    return [
        one
        for one in found
        if one.evaluation_id == evaluation.evaluation_id
        or (
            one.evaluation_id == baseline.evaluation_id
            and evaluation.same_judge(baseline, one.rubric)
        )
    ]


def _fallen(
    row: MetricChange, about: Metric, moved: pd.DataFrame, lost: pd.DataFrame
) -> Iterator[FallenCase]:
    if not row.is_mean_grade and row.cause == "none":
        return
    # A lost output counts as a fall to the bottom of the scale.
    gone = lost[lost["metric"] == row.metric]
    falls = [gone.assign(before=gone["value"], gain=about.worst - gone["value"], after=None)]
    if len(moved):
        own = moved[moved["metric"] == row.metric]
        before = own["baseline_value" if row.cause == "judge" else "rescored_value"]
        gain = (own["current_value"] - before) * about.sign
        falls.append(own.assign(before=before, after=own["current_value"], gain=gain)[gain < 0])
    most = pd.concat(falls).sort_values(["gain", "case_id"]).head(SHOWN_CASES)
    for case_id, was, now in most[["case_id", "before", "after"]].itertuples(index=False):
        yield FallenCase(row.metric, case_id, was, None if pd.isna(now) else now)


def _fallen_tags(row: MetricChange, about: Metric, tags: pd.DataFrame) -> Iterator[FallenTag]:
    if tags.empty or not row.by_system:
        return
    own = tags[(tags["metric"] == row.metric) & tags["stands_out"]]
    own = own.assign(gain=about.sign * own["contribution"].fillna(own["change"]))
    own = own[own["gain"] < 0]
    most = own.sort_values(["gain", "tag", "value"]).head(SHOWN_TAGS)
    for tag, value, cases, change in most[["tag", "value", "cases", "change"]].itertuples(False):
        yield FallenTag(row.metric, tag, value, cases, change)
