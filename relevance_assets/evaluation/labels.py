"""The steps that work with labels: storing them, calibrating the judge, queueing for review.

Labels arrive at any time, so the last two may run again on a complete evaluation.
"""

from collections.abc import Collection

from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.evaluation import handover
from relevance_assets.evaluation.run import Run
from relevance_assets.present.recalibration import store_reports
from relevance_assets.rubrics import Rubric
from relevance_assets.sources.reading import some
from relevance_assets.trust.review_queue import store_queue
from relevance_assets.warehouse import labels, review_queue
from relevance_assets.warehouse.database import Database


def store_labels(run: Run, evaluation_id: EvaluationId) -> Evaluation:
    with run.warehouse() as db:
        evaluation = handover.to_read(db, evaluation_id, "started")
        if evaluation.run_id != run.run_id:  # an older file's labels would undo newer ones
            handover.require_same_dataset(run, evaluation)
        take_labels(db, evaluation, run.project.rubrics(run.dataset))
    return evaluation


def take_labels(db: Database, evaluation: Evaluation, rubrics: Collection[Rubric]) -> None:
    assert evaluation.snapshot_id
    labels.take_from(
        db,
        evaluation.dataset,
        evaluation.snapshot_id,
        rubrics,
        evaluation.labelled_by,
        evaluation.outputs_from or (evaluation.dataset_path if evaluation.day else None),
    )


def calibrate(run: Run, evaluation_id: EvaluationId) -> Evaluation:
    with run.warehouse() as db:
        evaluation = handover.to_read(db, evaluation_id, "validated")
        store_reports(run.project, evaluation)
    return evaluation


def build_queue(run: Run, evaluation_id: EvaluationId) -> Evaluation:
    answers = run.project.config.answers
    with run.warehouse() as db:
        evaluation = handover.to_read(db, evaluation_id, "validated")
        if answers.action == "log" and (
            failing := review_queue.below(db, evaluation, answers.threshold)
        ):
            run.observer.notify(f"Answers graded below {answers.threshold}: {some(failing)}.")
        store_queue(run.project, evaluation)
    return evaluation
