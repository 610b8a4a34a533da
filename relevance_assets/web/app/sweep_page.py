"""A sweep's page: its table, and its plot of quality against context size."""

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from relevance_assets.present import sweep as words
from relevance_assets.warehouse import sweeps
from relevance_assets.web.app.access import CurrentProject
from relevance_assets.web.app.rendering import respond
from relevance_assets.web.report import charts

router = APIRouter()


@router.get("/sweeps/{sweep_id}")
def sweep_page(project: CurrentProject, sweep_id: str) -> Response:
    with project.warehouse.open_published() as db:
        if (sweep := sweeps.load(db, sweep_id)) is None:
            raise HTTPException(404, f"There is no sweep {sweep_id}.")
    plotted = [one for one in sweep.trials if one.context_size is not None]
    return respond(
        "sweep.html",
        dataset=sweep.dataset,
        sweep=sweep,
        headline=words.headline(sweep),
        how_sure=list(words.how_sure(sweep)),
        table=words.table(sweep),
        plot=charts.trials(plotted) if plotted else None,
        not_chosen=words.not_chosen(sweep),
        notes=words.notes(sweep),
    )
