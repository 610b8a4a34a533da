"""Objections: labels that people give on a page of results, with the judge's grade in view.

They are of items that looked wrong, and not blind. So none is ever part of the random audit, which
still asks for that text, or of what a judge is calibrated or tested on.
"""

import uuid

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.rubrics import rubrics_of
from relevance_assets.trust.review import require_grade
from relevance_assets.warehouse import remarks, reviews
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.reviews import Version


def store(
    db: Database,
    evaluation: Evaluation,
    text_key: str,
    reviewer: str,
    grade: int | None,
    note: str | None,
) -> None:
    """In place of this person's last objection to that text. With no grade, it is withdrawn."""
    if not (place := reviews.places(db, evaluation, [text_key]).get(text_key)):
        raise RelevanceError(f"Evaluation {evaluation.title} has no such item.")
    if grade is not None:
        require_grade(rubrics_of(evaluation.version)[place.rubric].scale, grade)
    if grade and not note:  # a change of grade keeps the reason that was given
        said, person = remarks.of_texts(db, evaluation.dataset, [text_key]), reviewer.lower()
        own = (one for one in said[text_key] if (one.reviewer or "").lower() == person)
        note = next((one.note for one in own if one.is_objection), None)
    version = Version(
        label_id=str(uuid.uuid4()),
        low=grade,
        high=grade,
        note=note,
        reviewer=reviewer,
        source="objection",
    )
    reviews.add(db, evaluation, [(place, version)])
