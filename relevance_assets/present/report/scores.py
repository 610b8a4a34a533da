"""The report's numbers: the means, what moved them, their grades, and their slices by tag."""

from collections.abc import Sequence
from math import inf

import pandas as pd

from relevance_assets.domain.changes import MetricChange, Part
from relevance_assets.domain.metrics import RANK_CUTOFFS, Metric
from relevance_assets.drift.comparison import new_rubrics
from relevance_assets.present import wording
from relevance_assets.present.drift import Drift
from relevance_assets.present.page import (
    GradeCounts,
    Measured,
    Move,
    ScoreTile,
    Slice,
    Split,
    Tag,
    Tone,
)
from relevance_assets.present.summary import Summary
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.stats.paired import conversations, mean_interval
from relevance_assets.stats.tags import MOST

MAX_TAGS, MAX_SLICES = 8, 20
_MOVED = ["metric", "tag", "value", "change", "stands_out"]
_RANKED = {"precision": "Precision", "hit_rate": "Hit rate", "reciprocal_rank": "Reciprocal rank"}


def scores(summary: Summary) -> list[ScoreTile]:
    drift, found = summary.drift, []
    reports = {row.metric: row for row in drift.reports} if drift else {}
    for name, interval in summary.intervals.items():
        mean, cases = summary.means[name], summary.evaluation.cases
        basis = wording.count(cases, "case")
        if mean.cases < cases:
            basis = f"{mean.cases:,} of {basis}"
        if mean.mean is None:
            basis = "Not assessed" if mean.scored == mean.total else "Not scored"
        found.append(
            ScoreTile(
                metric=name,
                title=summary.metrics[name].title,
                mean=Measured(mean.mean, interval),
                scale=wording.scale(summary.metrics[name]),
                basis=basis,
                moves=_moves(drift, reports[name]) if drift and name in reports else [],
            )
        )
    return found


def _moves(drift: Drift, row: MetricChange) -> list[Move]:
    """Each cause beside its own part: the total may even go the other way than the system did."""
    return [
        Move(value, _cause(row, part), _tone(drift, row) if part == "system" else "doubt")
        for part, value in row.parts.items()
    ] or [Move(0.0, "no change", "plain")]


def _cause(row: MetricChange, part: Part) -> str:
    who = wording.mover(row, part)
    if part != "system" or row.is_explained:
        return who
    return f"probably {who}" if row.is_likely else "could be chance"


def _tone(drift: Drift, row: MetricChange) -> Tone:
    if row.by_system:
        return "good" if drift.gain(row) > 0 else "bad"
    return "doubt" if row.is_likely or row.judge_in_doubt or drift.may_be_worse(row) else "plain"


def splits(drift: Drift) -> list[Split]:
    moved = [row for row in drift.headlines if row.parts]
    drawn = [row for row in moved if row.is_mean_grade] or moved[:2]
    parts: tuple[Part, ...] = ("judge", "system", "mix")
    return [
        Split(
            title=row.about.title,
            before=row.baseline_mean,
            after=row.current_mean,
            parts={part: Measured(row.effect(part), row.interval(part)) for part in parts}
            | {"total": Measured(row.total_change, row.interval("total"))},
            cause="; ".join(move.cause for move in _moves(drift, row)),
            said=wording.explained(row),
            system=_system_label(row),
            drawn=row in drawn,
            is_shared=bool(row.parts.keys() - {"system"}),
        )
        for row in drift.reports
    ]


def _system_label(row: MetricChange) -> str:
    if row.judge_in_doubt:
        return "Judge or system"
    return "Your system" if row.paired else "System or questions"


def spreads(summary: Summary) -> list[GradeCounts]:
    drift = summary.drift
    before = {row.metric: row.baseline_grades for row in drift.reports} if drift else {}
    added = new_rubrics(drift.baseline, summary.evaluation) if drift else []
    return [
        GradeCounts(
            rubric.title, rubric.scale.levels, counts, before.get(rubric.mean_metric), name in added
        )
        for name, rubric in rubrics_of(summary.evaluation.version).items()
        if any(counts := summary.grades.get(name, []))
    ]


def ranks(summary: Summary) -> dict[str, dict[int, float | None]]:
    return {
        title: {k: summary.means[f"{name}_at_{k}"].mean for k in RANK_CUTOFFS}
        for name, title in _RANKED.items()
        if f"{name}_at_1" in summary.means
    }


def others(summary: Summary) -> list[tuple[str, float]]:
    return [
        (summary.metrics[name].title, found.mean)
        for name in ("duplicate_share", "citations_found", "citations_relevant")
        if (found := summary.means.get(name)) and found.mean is not None
    ]


def tags(
    rubrics: Sequence[Rubric], values: pd.DataFrame, tagged: pd.DataFrame, moved: pd.DataFrame
) -> tuple[list[Tag], int]:
    """The tags that divide the cases, fewest values first, and how many were left out.

    `values` is that of a `CaseList` with these rubrics, and `moved` has rows of drift_tags.
    """
    columns = {
        column: rubric
        for at, rubric in enumerate(rubrics)
        if values[column := f"value_{at}"].notna().any()
    }
    if tagged.empty or not columns:
        return [], 0
    sizes = (
        tagged.groupby("key")["value"]
        .agg(["nunique", "size"])
        .sort_values("nunique", kind="stable")
    )
    # A tag with a value for each case is an id, and one that most cases share divides nothing.
    is_shared = (sizes["nunique"] == 1) & (sizes["size"] > MOST * len(values))
    names = sizes.index[(sizes["nunique"] < sizes["size"]) & ~is_shared]
    found = [
        _tag(name, columns, tagged[tagged["key"] == name].merge(values), moved)
        for name in names[:MAX_TAGS]
    ]
    return found, len(names) - len(found)


def _tag(name: str, columns: dict[str, Rubric], rows: pd.DataFrame, moved: pd.DataFrame) -> Tag:
    about = {one.name: one.all_metrics[one.mean_metric] for one in columns.values()}
    rubric_of = {one.mean_metric: one.name for one in columns.values()}
    changes, lost_most = {}, set()
    for metric, tag, value, change, stands_out in moved.reindex(columns=_MOVED).itertuples(False):
        if tag == name and (rubric := rubric_of.get(metric)):
            changes[rubric, value] = change
            if stands_out and change * about[rubric].sign < 0:
                lost_most.add(value)
    gains = sorted(
        (change / (about[rubric].best - about[rubric].worst), value)
        for (rubric, value), change in changes.items()
    )
    # However few its cases, a value that fell furthest is never among those left out.
    fell = [*sorted(lost_most), *(value for gain, value in gains if gain < 0)]
    fell = list(dict.fromkeys(fell))[: MAX_SLICES // 2]
    counts = rows["value"].value_counts()
    shown = list(dict.fromkeys([*fell, *counts.index]))[:MAX_SLICES]
    slices = [
        Slice(
            value=value,
            cases=len(own),
            means={
                one.name: _mean_grade(own, column, about[one.name])
                for column, one in columns.items()
            },
            changes={
                rubric: changes[rubric, value] for rubric in about if (rubric, value) in changes
            },
            stands_out=value in lost_most,
        )
        for value, own in rows[rows["value"].isin(shown)].groupby("value")
    ]
    first = next(iter(about))
    slices.sort(
        key=lambda one: (
            inf if (mean := one.means[first].value) is None else mean * about[first].sign
        )
    )
    return Tag(name, about, slices, len(counts) - len(slices))


def _mean_grade(cases: pd.DataFrame, column: str, about: Metric) -> Measured:
    graded = cases[cases[column].notna()]
    interval = mean_interval(graded[column], conversations(graded["conversation_id"]))
    return Measured(float(graded[column].mean()) if len(graded) else None, about.within(interval))
