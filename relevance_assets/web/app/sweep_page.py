"""A dataset's sweeps, and each one's table and plot of quality against context size."""

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from relevance_assets.present import sweep as words
from relevance_assets.warehouse import sweeps
from relevance_assets.web.app.reading import CurrentReader
from relevance_assets.web.report import charts

LISTED = 50

router = APIRouter()


@router.get("/datasets/{name}/sweeps")
def sweeps_page(reader: CurrentReader, name: str) -> Response:
    with reader.open() as db:
        reader.require_dataset(db, name)
        return reader.respond("sweeps.html", sweeps=sweeps.recent(db, name, LISTED), most=LISTED)


@router.get("/sweeps/{sweep_id}")
def sweep_page(reader: CurrentReader, sweep_id: str) -> Response:
    with reader.open() as db:
        if (sweep := sweeps.load(db, sweep_id)) is None:
            raise HTTPException(404, f"There is no sweep {sweep_id}.")
    plotted = [one for one in sweep.trials if one.context_size is not None]
    reader.dataset = sweep.dataset
    return reader.respond(
        "sweep.html",
        sweep=sweep,
        headline=words.headline(sweep),
        how_sure=list(words.how_sure(sweep)),
        table=words.table(sweep),
        plot=charts.trials(plotted) if plotted else None,
        not_chosen=words.not_chosen(sweep),
        notes=words.notes(sweep),
    )
