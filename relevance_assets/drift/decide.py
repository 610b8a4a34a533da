"""Decides an evaluation's findings. The gate, the alerts and the headline all rest on them.

The gate passes only once it has accounted for every case of the baseline.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from relevance_assets.domain.changes import MetricChange
from relevance_assets.domain.findings import GAPS, NEW_FAULTS, Finding, Kind, Why
from relevance_assets.drift import limits
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.facts import Facts
from relevance_assets.drift.judge_trust import of_the_judge
from relevance_assets.drift.release import of_the_release
from relevance_assets.drift.setup import of_the_setup

# What names a cause comes first.
_ORDER: tuple[Kind, ...] = (
    *("slice", "sample", *GAPS, "must_pass", "minimum", "maximum"),
    *("regression", *NEW_FAULTS, "evidence", "depth"),
)


def decide(facts: Facts) -> list[Finding]:
    """In the order to show them."""
    gate, current, comparison = facts.settings.gate, facts.current, facts.with_earlier
    found = of_the_release(comparison) if comparison else []
    if comparison and not comparison.tested and not gate.require_baseline:
        # Thresholds alone decide, as for samples of traffic.
        comparison, found = None, [replace(one, gates=False) for one in found]
        if facts.evaluation.day:  # another day's questions were never expected
            found = [one for one in found if one.kind != "cases"]
    demands = [
        *limits.must_pass(
            comparison.current if comparison else current, comparison, gate.must_pass
        ),
        *(
            limits.threshold(current, comparison and comparison.of_own_cases, *limit)
            for limit in gate.thresholds()
        ),
    ]
    if comparison:
        gaps = _missing(comparison, [one for one in found if one.kind in GAPS])
        found = [*gaps, *(one for one in found if one.kind not in GAPS)]
    drifted = list(_drifted(facts.with_earlier, found))
    # One alert is enough for a rubric whose mean fell, or whose evidence was lost.
    told = {current.about[one.subject].rubric for one in (*drifted, *found) if _alerts_metric(one)}
    found = [
        replace(one, alert=False) if one.kind == "failing" and one.subject in told else one
        for one in found
    ]
    return [
        *sorted([*found, *demands], key=lambda one: _ORDER.index(one.kind)),
        *of_the_setup(facts, demands, comparison.tested if comparison else ()),
        *of_the_judge(facts, comparison, demands),
        *drifted,
        *_changed_judges(facts),
    ]


def _alerts_metric(found: Finding) -> bool:
    return found.alert and found.kind in ("drift", "evidence")


def _missing(comparison: Comparison, missing: Sequence[Finding]) -> list[Finding]:
    gate, judged, total = comparison.gate, len(comparison.stored.cases), comparison.baseline.cases
    if judged < total:
        sample = Finding("sample", "", "inconclusive", counted=judged, out_of=total)
        return [sample, *(replace(one, gates=False) for one in missing)]
    # Outputs may leave out a whole rubric that nothing gates, as when only the retriever runs.
    names = (*comparison.tested, *gate.min, *gate.max, *comparison.current.by_metric)
    in_use = {comparison.about(name).rubric for name in names}
    return [replace(one, gates=one.kind == "cases" or one.subject in in_use) for one in missing]


def _drifted(comparison: Comparison | None, found: Sequence[Finding]) -> Iterator[Finding]:
    """For alerts alone: the gate tests each metric in its own way."""
    by_depth = {one.subject for one in found if one.kind == "depth"}
    if comparison is None:
        return
    for row in comparison.reports:
        change = MetricChange.of(row, about := comparison.about(row["metric"]))
        has_fallen = change.by_system and change.gain(about) < 0
        if about.headline and has_fallen and change.metric not in by_depth:
            yield Finding(
                "drift",
                change.metric,
                "fail",
                gates=False,
                alert=True,
                metric=change.metric,
                before=change.baseline_mean,
                after=change.current_mean,
                change=change.system_effect,
                p_value=change.system_p_value,
                paired=change.paired,
                counted=change.shared_cases,
            )


def _changed_judges(facts: Facts) -> Iterator[Finding]:
    for model in facts.changed_models:
        is_lost = model in (facts.evaluation.lost_models or ())
        why: Why = "ledger_lost" if is_lost else "measured"
        yield Finding("judge", model, "inconclusive", why, gates=False, alert=True)
