"""Decides an evaluation's findings. The gate, the alerts and the headline all rest on them.

The gate passes only once it has accounted for every case of the baseline.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from relevance_assets.domain.changes import MetricChange
from relevance_assets.domain.findings import Finding, Why
from relevance_assets.drift import limits
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.facts import Facts
from relevance_assets.drift.judge_trust import of_the_judge
from relevance_assets.drift.losses import losses
from relevance_assets.drift.regressions import regression
from relevance_assets.drift.setup import of_the_setup
from relevance_assets.stats.regression import gate_alpha


def decide(facts: Facts) -> list[Finding]:
    """In the order to show them: what names a cause comes first."""
    gate, current, comparison = facts.settings.gate, facts.current, facts.with_earlier
    lost = losses(comparison) if comparison else []
    if comparison and not comparison.tested and not gate.require_baseline:
        # Thresholds alone decide, as for samples of traffic.
        comparison, lost = None, [replace(one, gates=False) for one in lost]
    demands = [
        *limits.must_pass(current, comparison, gate.must_pass),
        *(limits.threshold(current, comparison, *limit) for limit in gate.thresholds()),
    ]
    found = _against_baseline(comparison, lost, demands) if comparison else [*lost, *demands]
    return [
        *found,
        *of_the_setup(facts, demands, comparison.tested if comparison else ()),
        *of_the_judge(facts, comparison, demands),
        *_for_alerts_alone(facts),
    ]


def _against_baseline(
    comparison: Comparison, lost: Sequence[Finding], demands: Sequence[Finding]
) -> list[Finding]:
    tested = comparison.tested
    evidence = [one for one in lost if one.kind == "evidence"]
    if comparison.guards and not evidence:
        is_advised = comparison.retrievals.is_advised_cut
        evidence = [Finding("evidence", "", "pass", "advised_top_k" if is_advised else "measured")]
    return [
        *(one for one in lost if one.kind == "slice"),
        *_missing(comparison, [one for one in lost if one.kind in ("cases", "outputs")]),
        *demands,
        *(regression(comparison, name, gate_alpha(len(tested))) for name in tested),
        *evidence,
    ]


def _missing(comparison: Comparison, missing: Sequence[Finding]) -> list[Finding]:
    gate, judged, total = comparison.gate, len(comparison.stored.cases), comparison.baseline.cases
    if judged < total:
        sample = Finding("sample", "", "inconclusive", counted=judged, out_of=total)
        return [sample, *(replace(one, gates=False) for one in missing)]
    # Outputs may leave out a whole rubric that nothing gates, as when only the retriever runs.
    names = (*comparison.tested, *gate.min, *gate.max, *comparison.current.by_metric)
    in_use = {comparison.about(name).rubric for name in names}
    return [replace(one, gates=one.kind == "cases" or one.subject in in_use) for one in missing]


def _for_alerts_alone(facts: Facts) -> Iterator[Finding]:
    """The gate tests each metric in its own way, and under one judge."""
    if comparison := facts.with_earlier:
        for row in comparison.reports:
            change = MetricChange.of(row, about := comparison.about(row["metric"]))
            if about.headline and change.by_system and change.gain(about) < 0:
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
    for model in facts.changed_models:
        is_lost = model in (facts.evaluation.lost_models or ())
        why: Why = "ledger_lost" if is_lost else "measured"
        yield Finding("judge", model, "inconclusive", why, gates=False, alert=True)
