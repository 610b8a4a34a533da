"""What a person can do in a case's panel. As with any page of results, only a lead may."""

from dataclasses import replace

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.present.recalibration import store_reports
from relevance_assets.project import golden_sets
from relevance_assets.trust import objections
from relevance_assets.trust.invitations import MAX_NAME
from relevance_assets.warehouse import snapshots
from relevance_assets.web.app.access import CurrentVisitor
from relevance_assets.web.app.reading import CurrentReader

router = APIRouter(prefix="/evaluations/{evaluation_id}")


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Objection(_Form):
    model_config = ConfigDict(str_strip_whitespace=True)

    text_key: str
    reviewer: str = Field(min_length=1, max_length=MAX_NAME)
    grade: int | None = None
    note: str = Field("", max_length=10_000)


class Addition(_Form):
    case_id: str
    golden: str
    gold_answer: str = ""


@router.post("/objections")
def object_to_grade(
    reader: CurrentReader, visitor: CurrentVisitor, evaluation_id: str, given: Objection
) -> dict[str, str]:
    if visitor.name is not None and visitor.name.lower() != given.reviewer.lower():
        raise HTTPException(409, f"This browser now uses {visitor.name}'s link.")
    with reader.project.warehouse.open() as db:
        evaluation = reader.evaluation(db, evaluation_id)
        note = given.note or None
        objections.store(db, evaluation, given.text_key, given.reviewer, given.grade, note)
    try:
        store_reports(reader.project, evaluation)  # which count it apart
        reader.project.warehouse.publish()
    except (RelevanceError, OSError) as error:
        return {"message": f"It is saved, but the pages can't show it yet. {error}"}
    return {}


@router.post("/golden")
def add_to_golden_set(reader: CurrentReader, evaluation_id: str, given: Addition) -> dict[str, str]:
    project = reader.project
    with reader.open() as db:
        evaluation = reader.evaluation(db, evaluation_id)
        found = list(snapshots.load(db, evaluation.snapshot_id, [given.case_id]))
    if not found:
        raise HTTPException(404, f"Evaluation {evaluation.title} has no case {given.case_id}.")
    # A browser never names a path of its own.
    if given.golden not in golden_sets.offered(project, evaluation.dataset):
        raise RelevanceError(f"{given.golden} is not one of this project's golden sets.")
    if given.gold_answer.strip():
        found = [replace(found[0], gold_answer=given.gold_answer.strip(), gold_answers=())]
    target = golden_sets.named(project, given.golden, project.root)
    try:
        added = golden_sets.add(project, target, found)
    except OSError as error:
        raise RelevanceError(f"{given.golden} can't be written: {error.strerror}.") from None
    if not added:
        return {"message": f"{given.golden} has this question already, and is unchanged."}
    return {"message": f"Added to {given.golden}, as case {added[given.case_id].id}."}
