"""Writes an evaluation's report, and keeps the project's other reports true to it."""

from pathlib import Path

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.files import FileKind, refuse_other_file, replacing
from relevance_assets.present.page import Page
from relevance_assets.present.report import gather
from relevance_assets.project.folder import Project
from relevance_assets.project.reports import latest_report_path, report_path
from relevance_assets.warehouse import evaluations, results
from relevance_assets.web.report import render

REPORT = FileKind(
    "a report that relevance wrote",
    rb"\s*<!doctype html>.*require-trusted-types-for.*</title>\s*"
    rb'<link rel="icon" href="data:,">',
)


def write_report(project: Project, evaluation_id: str, output: Path | None = None) -> Path:
    """By default to the evaluation's own file. A reader never sees half a report."""
    if output:
        return write_page(gather(project, evaluation_id), output)
    with project.warehouse.open() as db:
        evaluation = evaluations.get(db, evaluation_id)
        latest = evaluations.latest(db, evaluation.dataset)
    html = render(gather(project, evaluation_id))
    if latest and latest.evaluation_id == evaluation_id:
        _write(html, latest_report_path(project, evaluation.dataset))
    return _write(html, report_path(project, evaluation))


def update_reports(project: Project, evaluation: Evaluation) -> None:
    """Corrects the reports on disk that this new evaluation has made untrue."""
    own = evaluation.evaluation_id
    with project.warehouse.open() as db:
        latest = evaluations.latest(db, evaluation.dataset)
        # It found that the judge had changed, which those reports blame on the system.
        doubts = results.doubts(db, evaluation.dataset)
        doubted = {one.evaluation_id for one in doubts if one.found_by == own}
        outdated = [evaluations.get(db, one) for one in doubted]
    if latest and latest.evaluation_id == own:
        latest_report_path(project, evaluation.dataset).unlink(missing_ok=True)
    elif latest and evaluation.backfilled and not evaluation.experiment:
        outdated.append(latest)  # its trends have gained a day
    for one in outdated:
        if report_path(project, one).exists():
            write_report(project, one.evaluation_id)


def write_page(page: Page, path: Path) -> Path:
    refuse_other_file(path, REPORT)
    return _write(render(page), path)


def _write(html: str, path: Path) -> Path:
    try:
        with replacing(path) as draft:
            # As bytes, since the page's policy names its script by a hash.
            draft.write_bytes(html.encode())
    except OSError as error:
        raise RelevanceError(f"The report can't be written to {path}: {error.strerror}.") from None
    return path
