"""The step that turns an evaluation's grades into each case's metrics and faults."""

from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.drift.graded import Graded
from relevance_assets.evaluation import handover
from relevance_assets.evaluation.run import Run
from relevance_assets.warehouse import diagnoses, means
from relevance_assets.warehouse.database import Database, release_memory


def measure(run: Run, evaluation_id: EvaluationId) -> Evaluation:
    threshold = run.project.config.answers.threshold
    with run.warehouse() as db:
        evaluation = handover.to_continue(db, run, evaluation_id, "validated")
        _store_metrics(db, evaluation, threshold)
        release_memory()
        means.store(db, evaluation)
        diagnoses.store(db, evaluation, threshold)
        diagnoses.trace_lost_evidence(db, evaluation)
        return handover.advance(db, evaluation, "measured", threshold=threshold)


def _store_metrics(db: Database, evaluation: Evaluation, threshold: int) -> None:
    graded = Graded.load(db, evaluation, evaluation.snapshot_id, threshold)
    db.replace("case_metrics", evaluation.evaluation_id, graded.metric_rows())
