"""An evaluation's page but for its cases. The app keeps it in a file once it has shown it.

Working it out reads every case, which takes seconds for a large dataset.
"""

from functools import cache
from importlib.metadata import version

from pydantic import BaseModel, ValidationError

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.files import replacing
from relevance_assets.domain.keys import digest
from relevance_assets.present.page import Page, Status, Tone
from relevance_assets.present.report.history import LAST
from relevance_assets.present.wording import Statement
from relevance_assets.project.folder import Project
from relevance_assets.project.reports import overview_path
from relevance_assets.warehouse import (
    calibration,
    evaluations,
    findings,
    proofs,
    report_queries,
    results,
)
from relevance_assets.web.report import overview_html, sections, source


class Overview(BaseModel):
    stamp: str
    headline: Statement
    statuses: list[Status]
    changed: dict[str, str]  # by filter, such as "4 cases newly fail"
    top_fix: tuple[str, str] | None  # its filter and its problem
    sections: dict[str, str]
    html: str

    @property
    def tone(self) -> Tone:
        """Against the baseline, unless the gate fails."""
        gate, against_baseline = self.statuses[:2]
        return "bad" if gate.tone == "bad" else against_baseline.tone

    @classmethod
    def of(cls, page: Page, stamp: str) -> "Overview":
        return cls(
            stamp=stamp,
            headline=page.headline,
            statuses=list(page.statuses),
            changed={group.filter: group.title for group in page.changed},
            top_fix=next(((fix.filter, fix.problem) for fix in page.fixes if fix.filter), None),
            sections=sections(page),
            html=overview_html(page),
        )


def stamp(project: Project, evaluation: Evaluation) -> str:
    """Stands for all that can change what is said of a complete evaluation."""
    own = evaluation.evaluation_id
    with project.warehouse.open() as db:
        live = (
            calibration.reports(db, own),
            proofs.load(db, evaluation),
            findings.recorded_gates(db, [own]),
            results.doubts(db, evaluation.dataset),
            evaluations.pins(db, evaluation.dataset),  # a pinned candidate joins the trends
            # So does a day that was backfilled, or run again.
            [one.evaluation_id for one in report_queries.evaluations_until(db, evaluation, LAST)],
        )
    return digest(own, _program(), repr(live), project.config.calibration.model_dump_json())


def stored(project: Project, evaluation: Evaluation) -> Overview | None:
    try:
        return Overview.model_validate_json(overview_path(project, evaluation).read_bytes())
    except (OSError, ValidationError):
        return None


def store(project: Project, evaluation: Evaluation, overview: Overview) -> None:
    """Failing to is no fault: the app then works it out again."""
    try:
        with replacing(overview_path(project, evaluation)) as draft:
            draft.write_text(overview.model_dump_json(), "utf-8")
    except OSError:
        return


@cache
def _program() -> str:
    return digest(version("relevance-assets"), source("overview.html", "parts.html"))
