"""The review page's routes. A reviewer's link opens all of them, so none tells a judge's grade,
but in reply to the reviewer's own label.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.review import REASONS, Reason
from relevance_assets.domain.scales import Level
from relevance_assets.rubrics import rubrics_of
from relevance_assets.trust import review
from relevance_assets.trust.invitations import MAX_NAME
from relevance_assets.trust.review import SETTLING, ItemReview, Offered, Refused, Revealed, Task
from relevance_assets.warehouse import evaluations, review_queue, reviews
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.review_queue import Asker, Queued
from relevance_assets.web.app.access import REVIEW, CurrentSite, CurrentVisitor, Site, Visitor
from relevance_assets.web.review.live_calibration import LiveCalibration
from relevance_assets.web.review.refresher import Refresher

_STATIC = Path(__file__).parent / "static"


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.live_calibration = LiveCalibration()
    yield
    await run_in_threadpool(app.state.refresher.catch_up)


def _refresher(request: Request) -> Refresher:
    refresher: Refresher = request.app.state.refresher
    return refresher


CurrentRefresher = Annotated[Refresher, Depends(_refresher)]
router = APIRouter(prefix=REVIEW.rstrip("/"), lifespan=_lifespan)


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", str_strip_whitespace=True)

    reviewer: str = Field(min_length=1, max_length=MAX_NAME)
    project: str | None = None  # the one that the page was opened on


class Wanted(_Body):
    reviewer: str = Field("", max_length=MAX_NAME)
    dataset: str | None = None
    evaluation: str | None = None
    task: Task = "label"
    rubric: str | None = None
    reason: str | None = None
    skipped: list[str] = []
    showing: str | None = None
    start: int = Field(0, ge=0)  # in a list of labels, notes or settlements


class Release(_Body):
    dataset: str
    person: str


class Change(_Body):
    item: str
    label_id: str = Field(pattern="^[0-9a-f-]{32,36}$")  # the page's own, so that it may retry


class Given(Change):
    task: Task = "label"
    grade: int | None  # None for a note alone
    note: str = Field("", max_length=10_000)


@dataclass(frozen=True)
class RubricView:
    title: str
    noun: str
    levels: tuple[Level, ...]
    prompt: str
    waiting: int
    labels: int  # people's, that count towards calibration
    hard_labels: int  # of hard items, and objections, which don't
    calibrated: bool
    verdict: str | None


@dataclass(frozen=True)
class Queue:
    project: str
    reviewer: str
    invited: bool
    sees_grades: bool
    datasets: list[str]
    dataset: str
    evaluation: str
    rubrics: dict[str, RubricView]
    reasons: list[Reason]  # to choose from: all, since those in the queue would give grades away
    task: Task
    counts: dict[Task, int]  # of the tasks that this person may do
    held: dict[str, int]  # by person, the items in their sheets, which a lead may free
    min_items: int
    items: list[Offered]


@router.get("/")
def page() -> Response:
    return FileResponse(_STATIC / "index.html")


@router.get("/static/{name}")
def static(name: Literal["review.css", "review.js", "outbox.js", "view.js"]) -> Response:
    return FileResponse(_STATIC / name)


@router.post("/api/queue")
def queue(wanted: Wanted, site: CurrentSite, visitor: CurrentVisitor, request: Request) -> Queue:
    _check_project(site, wanted)
    reviewer, is_lead = visitor.name or wanted.reviewer or review.login(), visitor.sees_grades
    project = site.project
    config = project.config.calibration
    live: LiveCalibration = request.app.state.live_calibration
    # Why an item is queued gives its grade away.
    reason = wanted.reason if is_lead else None
    task = "label" if wanted.task in SETTLING and not is_lead else wanted.task
    asker = Asker(reviewer, config.overlap, wanted.rubric, reason, wanted.skipped, wanted.showing)
    with project.warehouse.open() as db:
        evaluation = _evaluation(db, wanted)
        lists: dict[Task, list[str]] = {
            "correct": reviews.labelled_by(db, evaluation, reviewer, wanted.rubric),
            "notes": reviews.noted(db, evaluation, None if is_lead else reviewer, wanted.rubric),
        }
        if is_lead:
            lists["settle"] = reviews.disputed(db, evaluation, wanted.rubric)
            lists["resettle"] = reviews.settled(db, evaluation, wanted.rubric)
        if task == "label":
            items = review.next_items(db, evaluation, asker)
        else:
            keys = [key for key in lists[task][wanted.start :] if key not in wanted.skipped]
            if task == "settle":  # the page takes the lack of its item to mean that it was settled
                keys.sort(key=lambda key: key != wanted.showing)
            queued = [Queued(key, "flagged") for key in keys[: review.BATCH]]
            items = review.offer(db, evaluation, reviewer, task, queued, is_lead=is_lead)
        counts = review_queue.counts(db, evaluation, asker)  # a skip may just have added some
        held = review_queue.held_in_sheets(db, evaluation.dataset) if is_lead and not items else {}
        trusted = {name: live.report(db, evaluation, name, config) for name in evaluation.version}
        datasets = evaluations.datasets(db)
    rubrics = {}
    for name, rubric in rubrics_of(evaluation.version).items():
        found = trusted[name]
        rubrics[name] = RubricView(
            title=rubric.title,
            noun=rubric.item_noun,
            levels=rubric.scale.levels,
            prompt=evaluation.version[name].prompt,
            waiting=counts.by_rubric.get(name, 0),
            labels=found.by_people if found else 0,
            hard_labels=found.flagged_n if found else 0,
            calibrated=bool(found and found.calibrated),
            verdict=found.verdict if found and is_lead else None,
        )
    return Queue(
        project=site.id,
        reviewer=reviewer,
        invited=visitor.name is not None,
        sees_grades=is_lead,
        datasets=datasets,
        dataset=evaluation.dataset,
        evaluation=evaluation.evaluation_id,
        rubrics=rubrics,
        reasons=sorted(REASONS) if is_lead else [],
        task=task,
        counts={"label": counts.chosen, **{name: len(keys) for name, keys in lists.items()}},
        held=held,
        min_items=config.min_items,
        items=items,
    )


@router.post("/api/label")
def label(
    given: Given, site: CurrentSite, visitor: CurrentVisitor, refresher: CurrentRefresher
) -> Revealed | None:
    with _changing(given, site, visitor, refresher) as item:
        if given.grade is None:
            item.note(given.label_id, given.note or None)
            return None
        return item.label(given.label_id, given.task, given.grade, given.note or None)


@router.post("/api/undo")
def undo(
    change: Change, site: CurrentSite, visitor: CurrentVisitor, refresher: CurrentRefresher
) -> None:
    with _changing(change, site, visitor, refresher) as item:
        item.undo(change.label_id)


@router.post("/api/leave")
def leave(who: _Body, site: CurrentSite, visitor: CurrentVisitor) -> None:
    """What this person's page held goes to others."""
    _check_project(site, who)
    with site.project.warehouse.open() as db:
        review_queue.release_page(db, visitor.name or who.reviewer)


@router.post("/api/release")
def release(asked: Release, site: CurrentSite, visitor: CurrentVisitor) -> None:
    """What one person's sheets held goes to others."""
    _check_project(site, asked)
    if not visitor.sees_grades:
        raise Refused("Only a lead can free the items of a sheet.")
    with site.project.warehouse.open() as db:
        review_queue.release_sheets(db, asked.dataset, asked.person)


@contextmanager
def _changing(
    change: Change, site: Site, visitor: Visitor, refresher: Refresher
) -> Iterator[ItemReview]:
    """A page gives a change up only at 400 or 409. After any other status it tries again."""
    _check_project(site, change)
    # A page names whose label it sends, since another tab may have opened another's link.
    if visitor.name is not None and visitor.name.lower() != change.reviewer.lower():
        raise HTTPException(
            401, f"This browser now uses {visitor.name}'s link. Open your own link again."
        )
    project = site.project
    try:
        with project.warehouse.open() as db:
            item = ItemReview.of(db, change.item, change.reviewer, is_lead=visitor.sees_grades)
            yield item
    except Refused:
        raise
    except (RelevanceError, OSError) as error:
        raise HTTPException(503, f"The server can't store labels now. {error}") from None
    refresher.changed(project, item.evaluation)


def _check_project(site: Site, body: _Body) -> None:
    if body.project not in (None, site.id):
        raise HTTPException(
            503, "Another project now runs at this address. Start yours here again, or reload."
        )


def _evaluation(db: Database, wanted: Wanted) -> Evaluation:
    """The one asked for, unless it was pruned. Otherwise the dataset's latest."""
    if wanted.evaluation and evaluations.stored(db, wanted.evaluation):
        return evaluations.find(db, wanted.evaluation)
    last = evaluations.find(db, None, wanted.dataset)
    return evaluations.latest(db, last.dataset) or last
