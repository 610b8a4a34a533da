"""Which evaluations may be a baseline, and pinning one."""

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.present import wording
from relevance_assets.project.folder import Project
from relevance_assets.warehouse import evaluations


def pin(project: Project, evaluation: Evaluation, reason: str) -> None:
    if evaluation.sample_size:
        raise RelevanceError(f"{evaluation.title} judged only a sample. Pin a run without --limit.")
    if evaluation.coverage < MIN_COVERAGE:
        raise RelevanceError(
            f"{evaluation.title} can't be a baseline. {wording.coverage(evaluation)}"
        )
    with project.warehouse.open() as db:
        evaluations.pin(db, evaluation, reason)
    project.warehouse.publish()
