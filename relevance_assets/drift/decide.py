"""Decides an evaluation's findings. The gate, the alerts and the headline all rest on them.

The gate passes only once it has accounted for every case of the baseline.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.changes import MetricChange
from relevance_assets.domain.findings import Finding, Why
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift import limits
from relevance_assets.drift.accounting import too_few
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.facts import Facts
from relevance_assets.drift.losses import losses
from relevance_assets.drift.regressions import regression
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
        *_of_the_setup(facts, demands, comparison.tested if comparison else ()),
        *_of_the_judge(facts, _gated_rubrics(facts, comparison, demands)),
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


def _of_the_setup(facts: Facts, demands: Sequence[Finding], tested: Sequence[str]) -> list[Finding]:
    """Whether the gate has what it needs to pass anything."""
    earlier = facts.with_earlier
    needs_baseline = facts.settings.gate.require_baseline or (tested and not demands)
    if needs_baseline and earlier is None:
        return [Finding("baseline", "", "inconclusive", "not_measured")]
    if needs_baseline and earlier and not facts.is_approved:
        return [Finding("baseline", earlier.baseline.evaluation_id, "inconclusive", "not_approved")]
    return [] if demands or tested else [Finding("nothing_to_test", "", "inconclusive")]


def _gated_rubrics(
    facts: Facts, comparison: Comparison | None, demands: Sequence[Finding]
) -> set[RubricName | None]:
    """Those whose grades the gate's outcome rests on."""
    gate, current = facts.settings.gate, facts.current
    known = {name: current.about[name] for name in current.by_metric}
    tested = comparison.tested if comparison else ()
    if comparison is None and gate.require_baseline:  # those that a baseline would bring in
        by_default = tuple(name for name, about in known.items() if about.gated)
        tested = by_default if gate.metrics is None else gate.metrics
    rubrics = {current.about[name].rubric for name in (*tested, *gate.min, *gate.max)}
    if any(one.kind == "must_pass" for one in demands):
        rubrics |= {
            about.rubric
            for about in known.values()
            if about.pass_mark is not None and not about.guard
        }
    return rubrics


def _of_the_judge(facts: Facts, rubrics: set[RubricName | None]) -> Iterator[Finding]:
    """Whether the grades of these rubrics are enough, and can be believed."""
    evaluation, current = facts.evaluation, facts.current
    enough = evaluation.coverage >= MIN_COVERAGE
    yield Finding(
        "coverage",
        "",
        "pass" if enough else "inconclusive",
        alert=not enough,
        after=evaluation.coverage,
        counted=evaluation.scored,
        out_of=evaluation.items,
    )
    # Answers are few beside passages, so their failures can hide in the whole.
    for name, rows in current.by_metric.items():
        about = current.about[name]
        if enough and about.mean_grade and about.rubric and about.rubric in rubrics:
            scored, total = int(rows["scored"].sum()), int(rows["total"].sum())
            if too_few(scored, total):
                yield Finding(
                    "coverage", about.rubric, "inconclusive", counted=scored, out_of=total
                )
    for model in facts.unchecked_models:
        yield Finding("canary", model, "inconclusive", alert=True)
    if facts.settings.gate.require_calibration:
        graded = set(current.grades["rubric"].unique())
        for name in evaluation.version:
            if name in rubrics & graded:
                is_calibrated = name in facts.calibrated
                yield Finding("calibration", name, "pass" if is_calibrated else "inconclusive")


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
