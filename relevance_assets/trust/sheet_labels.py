"""Reads a filled-in review sheet. It stores every row or, if any is at fault, none."""

import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Label
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.sources import files, values
from relevance_assets.sources.reading import BadValue, Log, brief
from relevance_assets.trust import review
from relevance_assets.trust.review_items import ItemName, show
from relevance_assets.trust.review_sheets import HELD_FOR, cells
from relevance_assets.warehouse import evaluations, review_queue, reviews
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.reviews import Place, Version, Versions

UNDATED = datetime(1970, 1, 1)  # an early sheet is older than any that has a date
LONG_TAIL = 10  # more blank rows than this at the end of a sheet were not reached, not skipped
_IDS, _TEXTS = ("case_id", "rubric", "passage_id"), ("query", "text")
_LIKE_A_NUMBER = re.compile(r"(?=.*\d).{1,20}")  # or a date: a spreadsheet may write it anew
_BETWEEN = re.compile(r" to |\.\.|[-‐–—−]")


@dataclass
class Imported:
    by_reviewer: Counter[str] = field(default_factory=Counter)  # the labels that were stored
    replaced: int = 0  # of those, how many took the place of the same person's earlier grade
    unchanged: int = 0
    blank: int = 0
    notes: int = 0  # stored from rows with no label
    outdated: list[int] = field(default_factory=list)  # rows whose label was changed since
    evaluations: list[Evaluation] = field(default_factory=list)  # to calibrate again


@dataclass(frozen=True)
class _Row:
    number: int
    cells: Mapping[str, Any]
    name: ItemName | None

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        return "" if values.absent(value) else str(value).strip()

    @property
    def filled(self) -> bool:
        return bool(self.text("label") or self.text("note"))


def take_in(project: Project, path: Path, reviewer: str) -> Imported:
    table = files.table(path, DatasetConfig(path=path))
    log, by_evaluation = table.log, defaultdict[str, list[_Row]](list)
    for number, found in table.rows:
        if not {"item", "label"} <= found.keys():
            raise log.error("it lacks the column item or label. Start from review --export.")
        row = _Row(number, found, ItemName.parse(str(found["item"] or "").strip()))
        by_evaluation[row.name.evaluation_id if row.name else ""].append(row)
    result, saved_at = Imported(), _last_saved(path)
    with project.warehouse.open() as db:
        for evaluation_id, rows in by_evaluation.items():
            keys = [row.name.text_key for row in rows if row.name]
            evaluation = evaluations.stored(db, evaluation_id) or reviews.evaluation_with(db, keys)
            places = reviews.places(db, evaluation, keys) if evaluation else {}
            known = []
            for row in rows:
                if row.name and row.name.text_key in places:
                    known.append((row, row.name, places[row.name.text_key]))
                elif row.filled:
                    log.problem(row.number, _unknown(row), "item")
                else:
                    result.blank += 1
            if evaluation:
                _check_order(db, evaluation, known, log)
                new = _new(db, evaluation, known, reviewer, saved_at, log, result)
                reviews.add(db, evaluation, new)
                _hand_back(db, evaluation, [row for row, _, _ in known])
                result.evaluations.append(evaluation)
        log.check()  # inside the transaction, so that a fault undoes it
    return result


def _hand_back(db: Database, evaluation: Evaluation, rows: Sequence[_Row]) -> None:
    """A sheet that has come back holds nothing, and its blank rows are skips."""
    for exported_at in {row.name.exported_at for row in rows if row.name}:
        if exported_at:
            review_queue.release_sheet(db, evaluation.dataset, exported_at + HELD_FOR)
    end = max((place for place, row in enumerate(rows, 1) if row.text("label")), default=0)
    read = rows[:end] if len(rows) - end > LONG_TAIL else rows
    blank = [row.name.text_key for row in read if row.name and not row.text("label")]
    review_queue.skip(db, evaluation, blank)


def _last_saved(path: Path) -> datetime:
    """A workbook records this itself, so there it outlasts a copy or a download."""
    changed = datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None)
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return changed
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as book:
        return min(changed, book.properties.modified or changed)


def _unknown(row: _Row) -> str:
    return (
        f"{brief(row.text('item')) or 'A blank'} is not an item of this project's evaluations. "
        "Leave that column as it was exported; if its text was pruned, remove the row."
    )


def _check_order(
    db: Database, evaluation: Evaluation, known: Sequence[tuple[_Row, ItemName, Place]], log: Log
) -> None:
    """A row must show the text that its `item` names.

    A spreadsheet may rewrite cells, such as 007 to 7, so a difference alone proves nothing. A row
    is at fault if it shows another row's item, or else other ids and other words too.
    """
    if not known:
        return
    shown = show(db, evaluation, [place for _, _, place in known])
    ids, texts = ([name for name in names if name in known[0][0].cells] for names in (_IDS, _TEXTS))

    def gist(found: Mapping[str, Any]) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(_letters(found[name]) for name in names) for names in (ids, texts))

    expected = {key: gist(cells(one)) for key, one in shown.items()}
    of_any_item = set(expected.values())
    for row, name, _ in known:
        seen, own = gist({name: row.text(name) for name in ids + texts}), expected[name.text_key]
        other_words = any(
            found != wanted and not _LIKE_A_NUMBER.fullmatch(wanted)
            for found, wanted in zip(seen[1], own[1], strict=True)
        )
        all_differ = seen[0] != own[0] and other_words
        if row.filled and seen != own and (seen in of_any_item or all_differ):
            log.problem(
                row.number,
                "it names another row's text, as after a sort that left some columns behind. "
                "Undo the sort, or copy the labels into a new export.",
                "item",
            )


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text[:2000]).casefold()[:500]


def _new(
    db: Database,
    evaluation: Evaluation,
    known: Sequence[tuple[_Row, ItemName, Place]],
    default_reviewer: str,
    saved_at: datetime,
    log: Log,
    result: Imported,
) -> Iterator[tuple[Place, Version]]:
    rubrics = rubrics_of(evaluation.version)
    said = reviews.said(db, evaluation.dataset, [name.text_key for _, name, _ in known])
    names = {row.text("reviewer") or default_reviewer for row, _, _ in known}
    persons = {name: reviews.person(db, name) for name in names}
    met = dict[tuple[str, str], tuple[int, Label]]()
    for row, name, place in known:
        try:
            label = _label(rubrics[place.rubric], row)
        except BadValue as fault:
            log.problem(row.number, str(fault), "label")
            continue
        reviewer, note = row.text("reviewer") or default_reviewer, row.text("note") or None
        versions = said[name.text_key].by_person[persons[reviewer]]
        standing = versions.label
        exported_at = name.exported_at or UNDATED
        has_new_note = note and all(version.note != note for version in versions.all)
        if label:
            first, other = met.setdefault((name.text_key, persons[reviewer]), (row.number, label))
            if other != label:
                log.problem(row.number, f"row {first} labels this item otherwise. Keep one.")
                continue
        if label is None:
            result.blank += 1
            result.notes += bool(has_new_note)
        elif label != standing and _is_outdated(label, exported_at, saved_at, versions):
            result.outdated.append(row.number)
            label = None
        elif label != standing or has_new_note:
            result.by_reviewer[reviewer] += 1
            result.replaced += standing not in (None, label)
        else:
            result.unchanged += 1
        changes_grade = label is not None and label != standing
        if changes_grade or has_new_note:
            low, high = label or standing or (None, None)
            if versions.standing and not changes_grade:
                # A new note doesn't make the grade this sheet's.
                exported_at = _given_at(versions.standing)
            version = Version(
                label_id=str(uuid.uuid4()),
                low=low,
                high=high,
                note=note or versions.note,
                reviewer=reviewer,
                source=review.new_source(name, versions),
                sheet_exported_at=exported_at,
                sheet_saved_at=saved_at,
            )
            versions.add(version, stands=low is not None)  # for the rows below
            yield place, version


def _is_outdated(
    label: Label, exported_at: datetime, saved_at: datetime, versions: Versions
) -> bool:
    """Whether the person's label is from after this sheet's export, or a later copy of it."""
    if versions.standing is None:
        return False
    if (given_at := _given_at(versions.standing)) != exported_at:
        return given_at > exported_at
    own = [version for version in versions.all if version.sheet_exported_at == exported_at]
    if exported_at == UNDATED and versions.standing.sheet_saved_at is None:
        # An undated label may be from the page, so no sheet brings back one that it replaced.
        return any(version.label == label for version in own)
    # A cell that was changed back reads as it does in an old copy. Only the time tells them apart.
    return any((one.sheet_saved_at or one.created_at or UNDATED) > saved_at for one in own)


def _given_at(version: Version) -> datetime:
    return version.sheet_exported_at or version.created_at or UNDATED


def _label(rubric: Rubric, row: _Row) -> Label | None:
    """A level's name, or a range of two."""
    if rubric.field_label:  # these rubrics take whatever a dataset's column of labels does
        return values.label(row.cells["label"])
    scale, text = rubric.scale, row.text("label").removeprefix("'")
    if grade := scale.grade_of(text):
        return Label(grade, grade)
    if text.casefold() in values.NOTHING:
        return None
    for mark in _BETWEEN.finditer(text):
        low, high = scale.grade_of(text[: mark.start()]), scale.grade_of(text[mark.end() :])
        if low and high:
            return Label(min(low, high), max(low, high))
    levels = ", ".join(reversed(scale.names))
    raise BadValue(f"{brief(text)} is not a level of {rubric.name}. Use one of: {levels}.")
