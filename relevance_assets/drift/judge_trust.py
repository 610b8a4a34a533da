"""Whether the grades that the gate rests on are enough, and can be believed."""

from collections.abc import Iterator, Mapping, Sequence

from relevance_assets.config.policy import GateConfig
from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding, Why
from relevance_assets.domain.marks import is_marked
from relevance_assets.domain.metrics import Metric
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.drift.accounting import too_few
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.facts import Facts
from relevance_assets.rubrics import rubric_of, rubrics_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.warehouse import snapshots
from relevance_assets.warehouse.database import Database


def of_the_judge(
    facts: Facts, comparison: Comparison | None, demands: Sequence[Finding]
) -> Iterator[Finding]:
    """`demands`: the findings of the thresholds, and of the cases that must pass."""
    evaluation, current, gate = facts.evaluation, facts.current, facts.settings.gate
    known = {name: current.about[name] for name in current.by_metric}
    tested = comparison.tested if comparison else ()
    if comparison is None and gate.require_baseline:  # those that a baseline would bring in
        tested = _to_test(gate, known)
    has_marks = any(one.kind == "must_pass" for one in demands)
    rubrics = _grounds(gate, evaluation.version, tested, known if has_marks else {})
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
    if gate.require_calibration:
        graded = set(current.grades["rubric"].unique())
        for name, why in rubrics.items():
            if name in graded:
                if why == "plantable" and comparison and _is_kinder(comparison, name):
                    why = "judge_shifted"
                # The view `findings` has the last word, since labels and proofs come later.
                is_calibrated = name in facts.calibrated
                yield Finding("calibration", name, "pass" if is_calibrated else "inconclusive", why)


def _is_kinder(comparison: Comparison, rubric: RubricName) -> bool:
    """Whether the canary saw the model forgive what it had marked down, and started no epoch.

    It may have gone blind since its proof, and a blind judge finds any two sides equal.
    """
    about = comparison.about(rubric_of(comparison.evaluation.version[rubric]).mean_metric)
    return comparison.shifts.get(rubric, 0) > about.margin


def grounds_for_dry_run(
    db: Database, gate: GateConfig, evaluation: Evaluation
) -> dict[RubricName, Why]:
    """The `why` of each finding of calibration that an evaluation will get, before it is graded."""
    if not gate.require_calibration:
        return {}
    metrics = Metrics.of(evaluation.version)
    known = {name: metrics[name] for name in metrics if metrics[name].rubric in evaluation.version}
    tags = snapshots.entries(db, evaluation.snapshot_id, "tags")[["key", "value"]].drop_duplicates()
    has_marks = gate.must_pass or any(is_marked({key: value}) for key, value in tags.to_numpy())
    return _grounds(gate, evaluation.version, _to_test(gate, known), known if has_marks else {})


def _to_test(gate: GateConfig, known: Mapping[str, Metric]) -> tuple[str, ...]:
    by_default = tuple(name for name, about in known.items() if about.gated)
    return by_default if gate.metrics is None else gate.metrics


def _grounds(
    gate: GateConfig, version: JudgeVersion, tested: Sequence[str], marks: Mapping[str, Metric]
) -> dict[RubricName, Why]:
    """The rubrics that the gate rests on, each with why it needs labels, or that it does not.

    A regression test needs only a judge that sees damage. A mark on its scale needs one that agrees
    with people. `marks`: the dataset's metrics, if it has cases that must pass.
    """
    metrics = Metrics.of(version)
    passes = [about for about in marks.values() if about.pass_mark is not None]
    grounds: dict[RubricName | None, Why] = {metrics[name].rubric: "plantable" for name in tested}
    # A guard's mark counts where there is no other, as when only the retriever is judged.
    for about in [about for about in passes if not about.guard] or passes:
        grounds[about.rubric] = "must_pass"
    for name in (*gate.min, *gate.max):
        grounds[metrics[name].rubric] = "threshold"
    for name, rubric in rubrics_of(version).items():
        if name in grounds and (version.high_risk or not rubric.damages):
            grounds[name] = "high_risk" if version.high_risk else "not_plantable"
    return {name: grounds[name] for name in version if name in grounds}
