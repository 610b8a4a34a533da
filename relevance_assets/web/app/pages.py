"""The pages of results. They read the published copy, so they wait for no run and judge nothing."""

import time
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.present import boards, leaderboard
from relevance_assets.present import judge_page as judging
from relevance_assets.present.dataset_state import last_judged, state_of
from relevance_assets.present.grid import page_within
from relevance_assets.present.listing import listing
from relevance_assets.present.report import compared, gather
from relevance_assets.warehouse import evaluations, report_queries
from relevance_assets.warehouse.database import Database
from relevance_assets.web.app import reading
from relevance_assets.web.app.background import NotYetError
from relevance_assets.web.app.reading import CurrentReader, PageNumber
from relevance_assets.web.report import render
from relevance_assets.web.report.overviews import Overview

EVALUATIONS_A_PAGE = 50

router = APIRouter()


@router.get("/")
def front_page(reader: CurrentReader) -> Response:
    deadline, found = time.monotonic() + reading.PATIENCE, {}
    with reader.open() as db:
        states = [state_of(db, name) for name in reader.datasets(db)]
        shown = [one for state in states for one in (state.latest, state.candidate) if one]
        for one in shown:
            with suppress(NotYetError):
                seconds = max(0.0, deadline - time.monotonic())
                found[one.evaluation_id] = reader.overview(one, seconds)
    tones = {own: overview.tone for own, overview in found.items()}
    states.sort(key=lambda state: state.place_by_trouble(tones))
    reader.dataset = states[0].name if states else None
    return reader.respond(
        "front.html",
        refresh=len(found) < len(shown),
        project=reader.project.root.name,
        states=states,
        overviews=found,
    )


@router.get("/datasets/{name}")
def dataset_page(reader: CurrentReader, name: str, page: PageNumber = 1) -> Response:
    with reader.open() as db:
        reader.require_dataset(db, name)
        every = report_queries.of_dataset(db, name)
        page = page_within(page, len(every), EVALUATIONS_A_PAGE)
        return reader.respond(
            "dataset.html",
            state=state_of(db, name),
            listing=listing(db, name, EVALUATIONS_A_PAGE, (page - 1) * EVALUATIONS_A_PAGE),
            every=every,
            baseline=evaluations.baseline(db, name),
            page=page,
            size=EVALUATIONS_A_PAGE,
        )


@router.get("/evaluations/{evaluation_id}")
def evaluation_page(reader: CurrentReader, evaluation_id: str) -> Response:
    with reader.open() as db:
        evaluation = reader.evaluation(db, evaluation_id)
        overview = reader.overview(evaluation)
    return reader.respond("evaluation.html", evaluation=evaluation, overview=overview)


@router.get("/{name}.html")  # where the links in earlier runs' metadata point
@router.get("/reports/{name}.html")
def latest_report(reader: CurrentReader, name: str) -> Response:
    with reader.open() as db:
        latest = evaluations.latest(db, name)
    if latest is None:
        raise HTTPException(404, "There is no such report.")
    return report(reader, latest.evaluation_id)


@router.get("/reports/{name}/{evaluation_id}.html")
def report(reader: CurrentReader, evaluation_id: str) -> Response:
    """The one-file report, drawn now. There is no waiting page, which a download would save."""
    with reader.open() as db:
        reader.evaluation(db, evaluation_id)
        page = gather(reader.project, evaluation_id)
    # A report states its own policy, which allows its inline script and nothing from outside.
    return HTMLResponse(render(page), headers={"Content-Security-Policy": "frame-ancestors 'none'"})


@router.get("/compare")
def comparison_page(reader: CurrentReader, before: str, after: str) -> Response:
    with reader.open() as db:
        new, old = reader.evaluation(db, after), reader.evaluation(db, before)
        every = report_queries.of_dataset(db, new.dataset)
        stamp = reader.under_todays_config(old, new)

    def work() -> Overview:
        with reader.open():
            return Overview.of(compared(reader.project, old, new, with_cases=False), stamp)

    overview, problem = None, None
    try:
        overview = reader.kept(stamp, work)
    except RelevanceError as error:
        problem = str(error)
    return reader.respond(
        "compare.html",
        before=old,
        evaluation=new,
        every=every if old in every else [*every, old],
        overview=overview,
        problem=problem,
    )


@router.get("/datasets/{name}/leaderboard")
def leaderboard_page(
    reader: CurrentReader,
    name: str,
    chosen: Annotated[list[str] | None, Query(alias="evaluation", max_length=boards.MOST)] = None,
    metric: str = "",
) -> Response:
    with reader.open() as db:
        reader.require_dataset(db, name)
        if not (every := report_queries.of_dataset(db, name)):
            return reader.respond("not_evaluated.html")
        entrants = [reader.evaluation(db, one) for one in dict.fromkeys(chosen or ())]
        entrants = entrants or boards.usual_entrants(every)
        key = (metric, reader.under_todays_config(*entrants))
        metrics = boards.metrics(db, entrants)

    def work() -> leaderboard.Board:
        with reader.open():
            return leaderboard.rank(reader.project, entrants, metric or None)

    board, problem = None, "It takes two evaluations by one judge to make a leaderboard."
    try:
        if len(entrants) > 1:
            board = reader.kept(key, work)
    except RelevanceError as error:
        problem = str(error)
    ids = [one.evaluation_id for one in entrants]
    return reader.respond(
        "leaderboard.html",
        every=[*every, *(one for one in entrants if one.dataset != name)],
        chosen=ids,
        metrics=metrics,
        metric=board.metric if board else metric,
        board=board,
        problem=problem,
    )


@router.get("/datasets/{name}/judge")
def judge_page(reader: CurrentReader, name: str, evaluation: str = "") -> Response:
    is_behind = reader.request.app.state.refresher.is_behind

    def work(db: Database) -> Response:
        reader.require_dataset(db, name)
        chosen = reader.evaluation(db, evaluation) if evaluation else last_judged(db, name)
        if chosen is None:
            return reader.respond("not_evaluated.html")
        found = judging.judge_page(db, chosen, reader.project.config.calibration)
        return reader.respond("judge.html", judged=chosen, found=found, is_behind=is_behind)

    return reader.when_ready(work)
