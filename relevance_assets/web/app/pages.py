"""The pages of results. They read the published copy, so they wait for no run and judge nothing."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Query, Request, Response
from starlette.exceptions import HTTPException

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.sweeps import Sweep
from relevance_assets.drift.settings import Settings
from relevance_assets.present import boards, leaderboard
from relevance_assets.present.alerts import standing_now
from relevance_assets.present.listing import listing
from relevance_assets.present.page import History
from relevance_assets.present.report import cases, compared, gather, history
from relevance_assets.present.timeline import timeline
from relevance_assets.project.folder import Project
from relevance_assets.project.reports import report_path
from relevance_assets.warehouse import alerts, evaluations, report_queries, sweeps
from relevance_assets.warehouse.case_list import Selection
from relevance_assets.warehouse.database import Database
from relevance_assets.web.app.access import CurrentProject
from relevance_assets.web.app.background import Background, NotYetError
from relevance_assets.web.app.rendering import respond
from relevance_assets.web.report import case_data, overviews
from relevance_assets.web.report.overviews import Overview

PATIENCE = 1.0  # seconds, after which a page says that it is being worked out
CASES_PATIENCE = 3.0  # longer, since these are nearly always ready by then
EVALUATIONS_A_PAGE, CASES_A_PAGE = 50, 20
SWEEPS_LISTED = 10
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]

router = APIRouter()


@dataclass(frozen=True)
class State:
    """A dataset on the front page."""

    name: str
    latest: Evaluation | None  # the end of its history; with no history, the last one made
    history: History | None
    alerts: list[alerts.Alert]
    candidate: Evaluation | None = None  # the last that a gate has tested since
    sweeps: Sequence[Sweep] = ()  # the last one
    overview: Overview | None = None  # None while it is being worked out


@router.get("/")
def front_page(request: Request, project: CurrentProject) -> Response:
    deadline, states = time.monotonic() + PATIENCE, []
    with project.warehouse.open_published() as db:
        for name in _datasets(project, db):
            state = _state(db, name)
            with suppress(NotYetError):
                if state.latest:
                    seconds = max(0.0, deadline - time.monotonic())
                    overview = _overview(request, project, state.latest, seconds)
                    state = replace(state, overview=overview)
            states.append(state)
    is_pending = any(one.latest and not one.overview for one in states)
    return respond("front.html", refresh=is_pending, project=project.root.name, states=states)


@router.get("/datasets/{name}")
def dataset_page(project: CurrentProject, name: str, page: PageNumber = 1) -> Response:
    with project.warehouse.open_published() as db:
        if name not in _datasets(project, db):
            raise HTTPException(404, f"There is no dataset {name}.")
        return respond(
            "dataset.html",
            dataset=name,
            state=_state(db, name),
            listing=listing(db, name, EVALUATIONS_A_PAGE, (page - 1) * EVALUATIONS_A_PAGE),
            every=report_queries.of_dataset(db, name),
            baseline=evaluations.baseline(db, name),
            sweeps=sweeps.recent(db, name, SWEEPS_LISTED),
            page=page,
            size=EVALUATIONS_A_PAGE,
        )


@router.get("/evaluations/{evaluation_id}")
def evaluation_page(request: Request, project: CurrentProject, evaluation_id: str) -> Response:
    with project.warehouse.open_published() as db:
        evaluation = _evaluation(db, evaluation_id)
        overview = _overview(request, project, evaluation, PATIENCE)
    return respond(
        "evaluation.html",
        dataset=evaluation.dataset,
        evaluation=evaluation,
        overview=overview,
        has_report=report_path(project, evaluation).exists(),
    )


@router.get("/compare")
def comparison_page(request: Request, project: CurrentProject, before: str, after: str) -> Response:
    with project.warehouse.open_published() as db:
        old, new = _evaluation(db, before), _evaluation(db, after)
        every = report_queries.of_dataset(db, new.dataset)
        stamp = _under_todays_config(project, old, new)

    def work() -> Overview:
        with project.warehouse.open_published():
            return Overview.of(compared(project, old, new, with_cases=False), stamp)

    overview, problem = None, None
    try:
        overview = _background(request).result(stamp, work, PATIENCE, keep=True)
    except RelevanceError as error:
        problem = str(error)
    return respond(
        "compare.html",
        dataset=new.dataset,
        before=old,
        evaluation=new,
        every=every if old in every else [*every, old],
        overview=overview,
        problem=problem,
    )


@router.get("/datasets/{name}/leaderboard")
def leaderboard_page(
    request: Request,
    project: CurrentProject,
    name: str,
    chosen: Annotated[list[str] | None, Query(alias="evaluation", max_length=boards.MOST)] = None,
    metric: str = "",
) -> Response:
    with project.warehouse.open_published() as db:
        if not (every := report_queries.of_dataset(db, name)):
            raise HTTPException(404, f"There is no evaluation of {name} yet.")
        entrants = [_evaluation(db, one) for one in dict.fromkeys(chosen or ())]
        entrants = entrants or boards.usual_entrants(every)
        key = (metric, _under_todays_config(project, *entrants))
        metrics = boards.metrics(db, entrants)

    def work() -> leaderboard.Board:
        with project.warehouse.open_published():
            return leaderboard.rank(project, entrants, metric or None)

    board, problem = None, "It takes two evaluations by one judge to make a leaderboard."
    try:
        if len(entrants) > 1:
            board = _background(request).result(key, work, PATIENCE, keep=True)
    except RelevanceError as error:
        problem = str(error)
    ids = [one.evaluation_id for one in entrants]
    return respond(
        "leaderboard.html",
        dataset=name,
        every=[*every, *(one for one in entrants if one.dataset != name)],
        chosen=ids,
        metrics=metrics,
        metric=board.metric if board else metric,
        board=board,
        problem=problem,
    )


@router.get("/evaluations/{evaluation_id}/cases")
def cases_page(
    request: Request,
    project: CurrentProject,
    evaluation_id: str,
    against: str = "",
    show: str = "all",
    order: str = "",
    tag: str = "",
    search: Annotated[str, Query(max_length=200)] = "",
    page: PageNumber = 1,
) -> Response:
    selection = Selection(show, order, cases.tag_of(tag), search)

    def work(db: Database) -> Response:
        evaluation = _evaluation(db, evaluation_id)
        other = against or evaluation.baseline_id
        before = _evaluation(db, other) if other and other != evaluation_id else None
        every = cases.case_list(db, evaluation, before)
        found = cases.one_page(every, selection, (page - 1) * CASES_A_PAGE, CASES_A_PAGE)
        address = f"/evaluations/{quote(evaluation_id)}/case?"
        rows = [{**row, "address": address + urlencode({"id": row["id"]})} for row in found.rows]
        return respond(
            "cases.html",
            dataset=evaluation.dataset,
            evaluation=evaluation,
            before=before,
            cases=found,
            case_data=case_data(found, rows),
            tags=cases.tag_choices(every, selection.tag),
            asked={"against": against, "show": show, "order": order, "tag": tag, "search": search},
            page=page,
            size=CASES_A_PAGE,
        )

    return _when_ready(request, project, work)


@router.get("/evaluations/{evaluation_id}/case")
def case_page(
    request: Request,
    project: CurrentProject,
    evaluation_id: str,
    case_id: Annotated[str, Query(alias="id")],
) -> Response:
    def work(db: Database) -> Response:
        evaluation = _evaluation(db, evaluation_id)
        if (found := timeline(db, evaluation, case_id)) is None:
            raise HTTPException(404, f"Evaluation {evaluation.title} has no case {case_id}.")
        return respond(
            "case.html",
            dataset=evaluation.dataset,
            evaluation=evaluation,
            case_id=case_id,
            timeline=found,
            case_data=case_data(found.case, found.case.rows),
        )

    return _when_ready(request, project, work)


def waiting_page(request: Request, error: Exception) -> Response:
    return respond("waiting.html", status=202, refresh=True)


def _background(request: Request) -> Background:
    background: Background = request.app.state.background
    return background


def _when_ready(
    request: Request, project: Project, work: Callable[[Database], Response]
) -> Response:
    def reading() -> Response:
        with project.warehouse.open_published() as db:
            return work(db)

    return _background(request).result(str(request.url), reading, CASES_PATIENCE, keep=False)


def _overview(
    request: Request, project: Project, evaluation: Evaluation, seconds: float
) -> Overview:
    """Never one that is out of date: its verdict on the gate or the judge may no longer hold."""
    stamp, found = overviews.stamp(project, evaluation), overviews.stored(project, evaluation)
    if found and found.stamp == stamp:
        return found

    def work() -> Overview:
        with project.warehouse.open_published():
            own = overviews.stamp(project, evaluation)  # a run may have published since
            made = Overview.of(gather(project, evaluation.evaluation_id, with_cases=False), own)
        overviews.store(project, evaluation, made)
        return made

    return _background(request).result(stamp, work, seconds, keep=True)


def _under_todays_config(project: Project, *compared: Evaluation) -> str:
    """Stands for what a comparison of the reader's choice rests on. No evaluation stores it."""
    return "".join(
        overviews.stamp(project, one) + Settings.today(project.config, one).model_dump_json()
        for one in compared
    )


def _datasets(project: Project, db: Database) -> list[str]:
    return list(dict.fromkeys([*project.config.datasets, *evaluations.datasets(db)]))


def _state(db: Database, name: str) -> State:
    every, released = report_queries.of_dataset(db, name), evaluations.history_ids(db)
    if not every:
        return State(name, None, None, alerts.raised(db, name))
    place = next((at for at, one in enumerate(every) if one.evaluation_id in released), 0)
    latest, candidate = every[place], next((one for one in every[:place] if one.gated), None)
    standing = standing_now(db, name, latest)
    past = history.history(db, latest, fewest=1)
    return State(name, latest, past, standing, candidate, sweeps.recent(db, name, 1))


def _evaluation(db: Database, evaluation_id: str) -> Evaluation:
    found = evaluations.stored(db, evaluation_id)
    if found is None or found.stage != "complete":
        raise HTTPException(
            404, f"There is no evaluation {evaluation_id}. It may be still running, or was pruned."
        )
    return found
