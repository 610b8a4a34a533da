"""Words an evaluation's calibration and stores it: in a run, and again as labels arrive."""

from collections.abc import Sequence

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.present.calibration import worded
from relevance_assets.project.folder import Project
from relevance_assets.trust.calibration import calibrations
from relevance_assets.trust.review_queue import store_hard_items
from relevance_assets.warehouse import audit, evaluations


def store_reports(project: Project, evaluation: Evaluation) -> None:
    """In one transaction, so that a report from fewer labels never replaces one from more."""
    with project.warehouse.open() as db:
        rows = [
            worded(one).row() | {"rubric": one.rubric.name}
            for one in calibrations(db, evaluation, project.config.calibration)
        ]
        db.replace("calibration_reports", evaluation.evaluation_id, rows)


def refresh(project: Project, reviewed: Sequence[Evaluation], *, queue: bool = False) -> None:
    """Calibrate these evaluations again, and their datasets' latest. No judge is asked.

    The audit follows what the labels still lack. With `queue`, hard items are chosen anew too.
    """
    with project.warehouse.open() as db:
        latest = [evaluations.latest(db, dataset) for dataset in {e.dataset for e in reviewed}]
    for evaluation in {e.evaluation_id: e for e in (*reviewed, *latest) if e}.values():
        store_reports(project, evaluation)
        with project.warehouse.open() as db:
            if queue:
                store_hard_items(project, evaluation)
            audit.draw(db, evaluation, project.config.calibration)
    project.warehouse.publish()
