"""The grid of cases by evaluations, with one case's panel beside it, and a case through time."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding
from relevance_assets.drift.settings import Settings
from relevance_assets.present import case_panel, changed_cases, compare, fixes, grid
from relevance_assets.present.changed_cases import ChangedCase
from relevance_assets.present.dataset_state import last_judged
from relevance_assets.present.report import cases
from relevance_assets.present.timeline import timeline
from relevance_assets.project import golden_sets
from relevance_assets.trust.review import login
from relevance_assets.warehouse import evaluations, findings, remarks, report_queries
from relevance_assets.warehouse.case_list import CaseList, Selection
from relevance_assets.warehouse.database import Database
from relevance_assets.web.app import reading
from relevance_assets.web.app.reading import CurrentReader, PageNumber, Reader

CASES_A_PAGE = 50
QUICK_TO_COMPARE = 1_000  # cases

router = APIRouter()


class Asked(BaseModel):
    """The grid's address."""

    evaluation: str = ""  # whose cases are listed
    against: str = ""  # by default, its baseline
    beside: list[str] = Field([], max_length=200)
    show: str = "all"
    order: str = ""
    tag: str = ""
    search: str = Field("", max_length=200)
    page: PageNumber = 1
    case: str | None = None
    evidence: str | None = None  # the key of one of the case's sentences


@router.get("/datasets/{name}/grid")
def dataset_grid(reader: CurrentReader, name: str, asked: Annotated[Asked, Query()]) -> Response:
    def work(db: Database) -> Response:
        reader.require_dataset(db, name)
        own = reader.evaluation(db, asked.evaluation) if asked.evaluation else last_judged(db, name)
        return _grid(reader, db, own, asked) if own else reader.respond("not_evaluated.html")

    return reader.when_ready(work)


@router.get("/evaluations/{evaluation_id}/cases")
def evaluation_grid(
    reader: CurrentReader, evaluation_id: str, asked: Annotated[Asked, Query()]
) -> Response:
    return reader.when_ready(
        lambda db: _grid(reader, db, reader.evaluation(db, evaluation_id), asked)
    )


@router.get("/evaluations/{evaluation_id}/case")
def case_page(
    reader: CurrentReader,
    evaluation_id: str,
    case_id: Annotated[str, Query(alias="id")],
    evidence: str | None = None,
) -> Response:
    def work(db: Database) -> Response:
        evaluation = reader.evaluation(db, evaluation_id)
        if (found := timeline(db, evaluation, case_id)) is None:
            raise HTTPException(404, _no_case(evaluation, case_id))
        before = _compared_with(reader, db, evaluation, "")
        worse, fixed = changed_cases.named(findings.load(db, evaluation_id))
        every = cases.case_list(db, evaluation, before, cases.changed(worse, fixed))
        panel = _panel(reader, every, case_id, [*worse, *fixed], evidence)
        return reader.respond(
            "case.html", evaluation=evaluation, case_id=case_id, timeline=found, **panel
        )

    return reader.when_ready(work)


def _grid(reader: Reader, db: Database, evaluation: Evaluation, asked: Asked) -> Response:
    before = _compared_with(reader, db, evaluation, asked.against)
    compared = [evaluation, *filter(None, [before])]
    of_dataset = report_queries.of_dataset(db, evaluation.dataset)
    beside, notices = _beside(compared, of_dataset, asked.beside)
    others = [*compared[1:], *beside]
    own, found, uncounted = findings.load(db, evaluation.evaluation_id), None, {}
    try:
        found = _findings_against(reader, evaluation, before, own, asked.show)
        uncounted = cases.CHANGES if found is None else {}
    except RelevanceError as error:
        if asked.show in cases.CHANGES:
            raise
        notices.append(f"Which cases newly fail is not known. {error}")
    worse, fixed = changed_cases.named(found or ())
    named = cases.changed(worse, fixed)
    named[cases.OBJECTED] = cases.Named(
        cases.FLAGS[cases.OBJECTED], remarks.objected_cases(db, evaluation)
    )
    if asked.show.startswith(fixes.FILTER):
        named[asked.show] = cases.Named(*fixes.selected(db, evaluation, own, asked.show))
    every = cases.case_list(db, evaluation, before, named)
    selection = Selection(asked.show, asked.order, cases.tag_of(asked.tag), asked.search)
    shown = grid.grid(every, others, named, selection, CASES_A_PAGE, asked.page, asked.case)
    panel = _panel(reader, every, asked.case, [*worse, *fixed], asked.evidence)
    if asked.case is not None and not panel["panel"]:
        notices.append(_no_case(evaluation, asked.case))
    if by_judge := grid.moved_by_judge(every):
        notices.append(
            f"On {by_judge}, the two had different judges. Fell, Rose and the arrows count what "
            "the change of judge did too."
        )
    kept = asked.model_dump(include={"against", "show", "order", "tag", "search"})
    return reader.respond(
        "grid.html",
        evaluation=evaluation,
        before=before,
        every=[*of_dataset, *(one for one in others if one.dataset != evaluation.dataset)],
        grid=shown,
        size=CASES_A_PAGE,
        is_regraded=bool(every.earlier and every.earlier.rescored),
        asked=kept | {"beside": [one.evaluation_id for one in beside]},
        uncounted=uncounted,
        notices=notices,
        **panel,
    )


def _beside(
    compared: Sequence[Evaluation], newest_first: Sequence[Evaluation], ids: Sequence[str]
) -> tuple[list[Evaluation], list[str]]:
    """The further evaluations to show, and what to say of those that are not shown."""
    wanted = set(ids) - {one.evaluation_id for one in compared}
    found = [one for one in newest_first if one.evaluation_id in wanted]
    room, notices = grid.MOST - len(compared), []
    if len(found) < len(wanted):
        notices.append("An evaluation in this address is left out. It may have been pruned.")
    if len(found) > room:
        notices.append(f"The grid holds {grid.MOST} evaluations, so the older ones are left out.")
    return found[:room], notices


def _compared_with(
    reader: Reader, db: Database, evaluation: Evaluation, against: str
) -> Evaluation | None:
    if against not in ("", evaluation.evaluation_id):
        return reader.evaluation(db, against)
    is_baseline = evaluation.baseline_id == evaluation.evaluation_id
    return None if is_baseline else evaluations.stored(db, evaluation.baseline_id)


def _findings_against(
    reader: Reader, evaluation: Evaluation, before: Evaluation | None, own: list[Finding], show: str
) -> list[Finding] | None:
    """Only those against the baseline are stored. None if others are slow, and not asked for."""
    if before is None or before.evaluation_id == evaluation.baseline_id:
        return own
    is_quick = evaluation.cases <= QUICK_TO_COMPARE
    if not is_quick and show not in cases.CHANGES:
        return None

    def work() -> list[Finding]:
        with reader.open():
            return compare.findings_between(reader.project, before, evaluation)

    settings = Settings.today(reader.project.config, evaluation).model_dump_json()
    key = before.evaluation_id, evaluation.evaluation_id, settings
    return reader.kept(key, work, reading.CASES_PATIENCE if is_quick else 0)


def _panel(
    reader: Reader,
    every: CaseList,
    case_id: str | None,
    changed: Sequence[ChangedCase],
    evidence: str | None,
) -> dict[str, Any]:
    """What panel.html needs."""
    invited = reader.request.state.visitor.name
    return {
        "panel": None if case_id is None else case_panel.panel(every, case_id, changed),
        "evidence": evidence,
        "reviewer": invited or login(),
        "is_invited": invited is not None,
        "golden_sets": golden_sets.offered(reader.project, every.evaluation.dataset),
    }


def _no_case(evaluation: Evaluation, case_id: str) -> str:
    return f"Evaluation {evaluation.title} has no case {case_id}."
