"""The step that completes an evaluation: its drift report, its alerts, and a first baseline."""

from dataclasses import replace

from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift import alerts, reuse
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.differences import differences
from relevance_assets.drift.losses import losses
from relevance_assets.drift.moved import moved_cases, moved_tags
from relevance_assets.drift.reuse import Compared
from relevance_assets.evaluation import handover
from relevance_assets.evaluation.run import Run
from relevance_assets.warehouse import digests, evaluations
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.digests import Earlier


def report_drift(run: Run, evaluation_id: EvaluationId) -> Evaluation:
    project = run.project
    with run.warehouse() as db:
        evaluation = handover.to_continue(db, run, evaluation_id, "measured")
        if evaluation.threshold != project.config.answers.threshold:
            problem = "answers.threshold has changed since case_metrics was measured."
            raise handover.refusal(problem, "case_metrics")
        is_first = (
            not evaluation.experiment
            and evaluation.coverage >= MIN_COVERAGE
            and evaluations.baseline(db, run.dataset) is None
        )
        if is_first:
            evaluation = replace(evaluation, baseline_id=evaluation.evaluation_id)
        inputs = earlier = comparison = None
        if evaluation.baseline_id:
            baseline = evaluations.get(db, evaluation.baseline_id)
            inputs = reuse.inputs(db, project.config, baseline, evaluation)
            if not (earlier := digests.find(db, inputs)):
                comparison = Comparison.load(db, project.config, baseline, evaluation)
    compared, found = Compared.of(earlier) if earlier else None, {}
    if comparison:
        # Scores that are the baseline's own have lost nothing.
        lost = [] if comparison.stored is comparison.current else losses(comparison).all
        compared = Compared(comparison.cause, list(differences(comparison)), lost)
        found = {
            "drift_reports": comparison.reports,
            "drift_cases": moved_cases(comparison),
            "drift_tags": moved_tags(comparison),
        }
    if compared:
        evaluation = replace(evaluation, cause=compared.cause, changes=compared.changes)
    # Alerts are about the system that is running, which a gate's candidate is not.
    watched = not (evaluation.experiment or evaluation.gated)
    if not evaluation.outputs_from:
        run.kept_outputs.unlink(missing_ok=True)  # the next run asks the system afresh
    # One transaction: the evaluation shows in the tables whole, or not at all.
    with run.warehouse() as db:
        for table, rows in found.items():
            db.replace(table, evaluation_id, rows)
        if earlier:
            _copy_drift(db, earlier, evaluation)
        if inputs and compared:
            digests.record(db, evaluation_id, inputs, compared.note())
        evaluation = handover.advance(db, evaluation, "complete")
        if is_first:
            evaluations.pin(db, evaluation, evaluations.FIRST_BASELINE)
        if watched:
            alerts.update(db, project.config, evaluation, compared.losses if compared else [])
    alerts.deliver(project, run.observer.notify)
    return evaluation


def _copy_drift(db: Database, earlier: Earlier, evaluation: Evaluation) -> None:
    own = evaluation.evaluation_id
    digests.copy_rows(db, "drift_reports", earlier, own, baseline_id=evaluation.baseline_id)
    for table in ("drift_cases", "drift_tags"):
        digests.copy_rows(db, table, earlier, own)


def to_report(run: Run, drift: EvaluationId, calibration: EvaluationId) -> Evaluation:
    """The complete evaluation that both of a report's parents are about."""
    with run.warehouse() as db:
        evaluation = handover.to_read(db, drift, "complete")
        if calibration == drift:
            return evaluation
        calibrated = handover.to_read(db, calibration, "started")
    problem = "drift_reports and calibration_reports are about different evaluations."
    is_ahead = calibrated.created_at > evaluation.created_at
    raise handover.refusal(problem, "drift_reports" if is_ahead else "calibration_reports")
