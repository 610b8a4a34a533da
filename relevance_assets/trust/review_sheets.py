"""The review queue as a spreadsheet. `sheet_labels` reads it back."""

import csv
import re
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, now
from relevance_assets.domain.scales import Scale
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import rubrics_of
from relevance_assets.trust.review_items import ItemName, Shown, show
from relevance_assets.warehouse import review_queue, reviews
from relevance_assets.warehouse.exports import as_text
from relevance_assets.warehouse.review_queue import Asker

HELD_FOR = timedelta(days=7)  # how long a part of the queue is kept for the person who has it
WIDTHS = {
    "case_id": 14,
    "rubric": 12,
    "passage_id": 14,
    "history": 36,
    "query": 36,
    "gold_answer": 30,
    "answer": 40,
    "context": 60,
    "text": 60,
    "label": 13,
    "scale": 60,
    "note": 30,
    "reviewer": 14,
    "item": 12,
}
_ONLY_IF_USED = ("history", "answer")
_LONGEST = 32_000  # Excel's limit for a cell, with room to spare
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Cells = dict[str, str]


def export(
    project: Project, evaluation: Evaluation, asker: Asker, path: Path, limit: int | None = None
) -> int:
    """Returns how many items it wrote. With a `limit`, others are not given these for a while."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise RelevanceError(f"{path} is not a spreadsheet's name. End it in .xlsx or .csv.")
    try:
        path.touch(exist_ok=False)  # first, so that a file that can't be made holds no items back
    except FileExistsError:
        raise RelevanceError(f"{path} exists, and may hold labels. Name a new file.") from None
    try:
        return _fill(project, evaluation, asker, path, limit)
    except BaseException:
        path.unlink()
        raise


def _fill(
    project: Project, evaluation: Evaluation, asker: Asker, path: Path, limit: int | None
) -> int:
    scales = {name: rubric.scale for name, rubric in rubrics_of(evaluation.version).items()}
    exported_at = now()
    with project.warehouse.open() as db:
        if limit is None:
            queued = review_queue.waiting(db, evaluation, asker)
        else:
            queued = review_queue.claim_for_sheet(
                db, evaluation, asker, limit, exported_at + HELD_FOR
            )
        places = reviews.places(db, evaluation, [one.text_key for one in queued])
        shown = show(db, evaluation, places.values())
    rows = []
    for key, source in queued:
        name = ItemName(evaluation.evaluation_id, key, source, exported_at)
        scale = scales[shown[key].rubric].describe()
        more = {"scale": scale, "reviewer": asker.reviewer, "item": str(name)}
        rows.append({column: _cell(text) for column, text in (cells(shown[key]) | more).items()})
    columns = [
        name for name in WIDTHS if name not in _ONLY_IF_USED or any(row[name] for row in rows)
    ]
    if path.suffix.lower() == ".csv":
        _write_csv(path, columns, rows)
    else:
        _write_xlsx(path, columns, rows, scales)
    return len(rows)


def cells(shown: Shown) -> Cells:
    numbered = enumerate(shown.context or (), 1)
    found = {
        "case_id": shown.case_id,
        "rubric": shown.rubric,
        "passage_id": shown.passage_id or "",
        "history": "\n\n".join(f"{turn.role}: {turn.content}" for turn in shown.history),
        "query": shown.query or "",
        "gold_answer": shown.gold_answer or "",
        "answer": shown.answer or "",
        "context": "\n\n".join(f"[{rank}] {text}" for rank, text in numbered),
        "text": shown.text,
    }
    if shown.before or shown.after:
        found[shown.subject] = f"{shown.before}⟦{shown.text}⟧{shown.after}"
    return found


def _cell(text: str) -> str:
    cut = " [cut: read the rest with relevance review]" if len(text) > _LONGEST else ""
    return _NOT_XML.sub("\ufffd", text[:_LONGEST]) + cut


def _write_csv(path: Path, columns: Sequence[str], rows: Sequence[Cells]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([as_text(row.get(name, "")) for name in columns] for row in rows)


def _write_xlsx(
    path: Path, columns: Sequence[str], rows: Sequence[Cells], scales: dict[str, Scale]
) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    sheet = book.active
    sheet.title, sheet.freeze_panes = "review", "A2"
    sheet.append(columns)
    for cell in sheet[1]:
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = WIDTHS[cell.value]
    choices = dict[str, list[str]]()
    for number, row in enumerate(rows, 2):
        for column, name in enumerate(columns, 1):
            cell = sheet.cell(number, column, row.get(name) or None)
            # Formatted as text, it stays text when it is edited, and 4-5 doesn't become a date.
            cell.data_type, cell.number_format, cell.alignment = "s", "@", wrapped
            if name == "label":
                choices.setdefault(row["rubric"], []).append(cell.coordinate)
    for rubric, coordinates in choices.items():
        names = scales[rubric].names
        listed = ",".join(reversed(names))
        if len(listed) <= 255 and not set("".join(names)) & set(',"'):  # what such a list can hold
            # It offers the levels and refuses nothing, since a range is a label too.
            menu = DataValidation(type="list", formula1=f'"{listed}"', sqref=" ".join(coordinates))
            sheet.add_data_validation(menu)
    sheet.auto_filter.ref = sheet.dimensions  # sorting by it moves whole rows
    book.save(path)
