"""The asset checks. Each is about its asset's latest evaluation, so it can be run alone."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from relevance_assets import sources
from relevance_assets.defs.metadata import as_table
from relevance_assets.defs.resources import Dataset
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.evaluation import validation
from relevance_assets.evaluation.run import Run
from relevance_assets.evaluation.steps import Step
from relevance_assets.present.alerts import standing_now
from relevance_assets.present.gate import gate_of
from relevance_assets.quality import Check
from relevance_assets.quality.failures import describe
from relevance_assets.sources.reading import BadRows
from relevance_assets.text.plain import prose
from relevance_assets.warehouse import evaluations, findings

_SUITE = "great_expectations"
# By its asset: each check's name, and what it holds to be true.
CHECKS = {
    "golden_dataset": (
        _SUITE,
        "The cases and their passages have the expected schema, keys and labels.",
    ),
    "judge_scores": (
        _SUITE,
        "Every item sent has one row, with a valid grade and a rationale, or a failure's cause.",
    ),
    "drift_reports": (
        "no_alerts",
        "No drift, changed judge, crossed threshold, low coverage or failed run stands.",
    ),
    "report": (
        "gate",
        "The gate's verdict. Only in a gate's own run does it ask for a baseline and calibration.",
    ),
}


def specs(dataset: Dataset) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(name, asset=dataset.key(asset), description=text, blocking=name == _SUITE)
        for asset, (name, text) in CHECKS.items()
    ]


def of_step(
    run: Run, step: Step, evaluation: Evaluation, suite: Sequence[Check]
) -> dg.AssetCheckResult:
    if step.suite:
        return _of_suite(suite)
    return _of_alerts(run) if step.stage == "complete" else _of_gate(run, evaluation)


def of_refused(refused: BadRows) -> dg.AssetCheckResult:
    return _of_suite(validation.check_refused(refused), str(refused).splitlines())


def of_file(run: Run) -> dg.AssetCheckResult | None:
    """A failure, if the dataset's file has bad rows now. Those are never stored."""
    try:
        sources.read(run.source, run.project.root)
    except BadRows as refused:
        return of_refused(refused)
    return None


def _of_suite(checks: Sequence[Check], causes: Sequence[str] = ()) -> dg.AssetCheckResult:
    failed = [describe(check) for check in checks if not check.passed]
    rows = [
        {"passed": check.passed, "suite": check.suite, "expectation": check.description}
        | {"failing rows": ", ".join(check.failing_rows) or check.detail or ""}
        for check in sorted(checks, key=lambda check: check.passed)
    ]
    fine = f"All {len(checks)} expectations hold."
    return _of_problems([*failed, *causes], fine, failed=len(failed), expectations=as_table(rows))


def _of_alerts(run: Run) -> dg.AssetCheckResult:
    """Those that stand now, also in the run of an earlier day."""
    with run.warehouse() as db:
        standing = standing_now(db, run.dataset, evaluations.latest(db, run.dataset))
    return _of_problems([one.message for one in standing], "No alert stands.", alerts=len(standing))


def _of_gate(run: Run, evaluation: Evaluation) -> dg.AssetCheckResult:
    """An error where the gate fails, and a warning where it can't tell."""
    with run.warehouse() as db:
        gate = gate_of(db, evaluation, findings.load(db, evaluation.evaluation_id))
    # A first run, or one whose judge no gate has tested yet, shows nothing wrong with the system.
    excused = () if gate.was_run else ("baseline", "calibration", "nothing_to_test", "sample")
    problems = [one.reason for one in gate.deciding if one.kind not in excused]
    fine = f"The gate passes. {gate.assurance}".rstrip()
    if gate.outcome != "pass":
        fine = f"No loss was found, but the gate can't pass yet. {gate.reasons[0]}"
    day = {"day": evaluation.day.isoformat()} if evaluation.day else {}
    found = _of_problems(problems, prose(fine), outcome=gate.outcome, **day)
    is_error = gate.outcome == "fail"
    return found._replace(severity=dg.AssetCheckSeverity("ERROR" if is_error else "WARN"))


def _of_problems(problems: Sequence[str], fine: str, **more: Any) -> dg.AssetCheckResult:
    """The UI reads a check's description as Markdown, and problems quote users' ids and names."""
    return dg.AssetCheckResult(
        passed=not problems,
        description="\n\n".join(map(prose, problems)) or fine,
        metadata=more | ({"problems": "\n".join(problems)} if problems else {}),
    )
