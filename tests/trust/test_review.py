import shutil
from datetime import datetime
from itertools import pairwise
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.writer.excel import ExcelWriter

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.present.recalibration import store_reports
from relevance_assets.trust.review_queue import store_queue
from relevance_assets.trust.review_sheets import export
from relevance_assets.trust.sheet_labels import take_in
from relevance_assets.warehouse.review_queue import Asker
from tests.support.labelled import answers, stored
from tests.support.project import case
from tests.support.reviewing import (
    exported,
    filled_in,
    imported,
    latest,
    reviewing,
    sheet,
    taken_in,
)

REPORT = "SELECT n, flagged_n, bias FROM calibration_reports"
GRADES = "SELECT label_low FROM labels ORDER BY created_at"
ONE, TWO = [case("q", 5)], [case("pool", 1), case("gym", 5)]


def calibration(workspace, columns):
    store_reports(workspace.project, latest(workspace))
    (found,) = stored(workspace, f"SELECT {columns} FROM internal.calibration_reports")
    return found


def test_a_label_calibrates_for_free_and_its_item_stays_away_until_its_text_changes(workspace):
    workspace.start_with(ONE)
    workspace.endpoint.script()
    with reviewing(workspace, "ann") as (ann,):
        (item,) = ann.items()
        assert "Scripted." not in str(ann.queue())
        assert ann.label(item, 3, note="Wordy.")["grade"] == 5
    assert workspace.sql(REPORT) == [(1, 0, 2)]
    assert workspace.sql("SELECT reviewer, note FROM labels") == [("ann", "Wordy.")]
    assert not workspace.endpoint.stats
    assert workspace.sql("FROM review_queue") == []
    workspace.up_to("review_queue", [case("q", 5, version="b"), ONE[0] | {"id": "same"}])
    assert [row["case_id"] for row in sheet(workspace)] == ["q"]


def test_undo_puts_back_what_was_there_and_every_version_is_kept(workspace):
    workspace.configure(calibration={"audit_cases": 0})
    workspace.up_to("drift_reports", answers([5], [2]))
    with reviewing(workspace, "ann", "bob") as (ann, bob):
        (item,) = ann.items()
        ann.label(item, 4, note="Good.")
        assert calibration(workspace, "n, flagged_n, bias") == (1, 0, 1)  # it corrects the file's
        bob.undo(item, ann.last_id, status=409)
        ann.undo(item, ann.last_id)
        ann.undo(item, ann.last_id)  # as after an answer that was lost
        assert ann.items() == [item | {"note": "Good."}]
    versions = workspace.sql("SELECT label_low, source, current FROM labels ORDER BY created_at")
    assert versions == [(2, "dataset", True), (4, "flagged", False), (None, "flagged", False)]


def test_the_audit_corrects_the_mean_and_takes_in_the_flagged_items_that_it_reaches(workspace):
    workspace.configure(answers={"action": "review"}, calibration={"audit_cases": 30})
    evaluation = workspace.up_to("review_queue", answers([3, 5] * 30, [None] * 60))

    def label(rows):
        """The judge is a grade too kind."""
        return taken_in(workspace, [row | {"label": int(row["text"][-3]) - 1} for row in rows])

    audit = sheet(workspace, reason="audit")
    label(audit[:29])
    assert calibration(workspace, "n, corrected_mean") == (29, None)
    again = label(audit)
    assert (again.by_reviewer.total(), again.unchanged, again.blank) == (1, 29, 0)
    mean, low, high = calibration(workspace, "corrected_mean, corrected_low, corrected_high")
    assert low < 3 < high
    assert mean == pytest.approx(3, abs=0.1)

    label(sheet(workspace, reason="below_threshold"))
    # One of these 15 is the audit's next case, and so continues the random sample.
    assert calibration(workspace, "n, flagged_n") == (31, 14)
    workspace.configure(calibration={"audit_cases": 60})
    store_queue(workspace.project, evaluation)
    label(sheet(workspace))
    assert calibration(workspace, "n, flagged_n, corrected_mean") == (60, 0, 3)


def test_no_cell_can_become_a_formula(workspace):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a;=1", "a\n=1", "#N/A", "a\x07b"]
    cases = [{"id": f"={n}", "query": text, "answer": text} for n, text in enumerate(texts)]
    evaluation = workspace.up_to("review_queue", cases)
    for row in sheet(workspace):
        cells = ";".join(row.values()).replace("\n", ";").replace("\t", ";").split(";")
        assert not [cell for cell in cells if cell.strip().startswith(("=", "+", "-", "@"))]
    path = workspace.root / "queue.xlsx"
    export(workspace.project, evaluation, Asker(""), path)
    book = openpyxl.load_workbook(path)
    assert {cell.data_type for row in book.active for cell in row if cell.value} == {"s"}
    assert "=1+1" in [cell.value for cell in book.active["G"]]
    book.active["H2"], book.active["H3"] = "4-5", 2
    book.save(path)
    take_in(workspace.project, path, "reviewer-b")
    found = stored(workspace, "SELECT label_low, label_high, reviewer FROM labels ORDER BY ALL")
    assert found == [(2, 2, "reviewer-b"), (4, 5, "reviewer-b")]


def test_a_sheet_with_a_fault_stores_nothing(workspace):
    workspace.start_with(TWO)
    first, second = (row | {"label": 4} for row in sheet(workspace))
    for faulty, place in (
        (second | {"label": 7}, "row 3, column label: 7"),
        (second | {"item": "gone/abc/audit"}, "row 3, column item"),
        (first | {"label": 2}, "row 3.*row 2"),
    ):
        with pytest.raises(RelevanceError, match=place):
            taken_in(workspace, [first, faulty])
    assert "row 2" in imported(workspace, [first | {"label": 7}], status=2)["error"]
    assert stored(workspace, GRADES) == []


def test_a_sheet_comes_back_after_its_evaluation_was_pruned(workspace):
    workspace.start_with(TWO)
    workspace.up_to("drift_reports")
    rows = [row | {"label": 4} for row in sheet(workspace)]
    workspace.complete()
    workspace.cli("prune", "--keep", 1, "--yes")
    assert len(workspace.sql("FROM evaluations")) == 2
    assert imported(workspace, rows) == {"imported": 2, "unchanged": 0, "blank": 0}
    assert workspace.sql("SELECT max(n) FROM calibration_reports") == [(2,)]


def test_neither_a_sheet_nor_the_page_tells_flagged_items_from_the_audit(workspace):
    workspace.configure(answers={"action": "review"}, calibration={"audit_cases": 20, "overlap": 0})
    workspace.up_to("drift_reports", [case(f"q{n}", 2, 5, 5) for n in range(40)])
    drawn = "SELECT DISTINCT case_id FROM review_queue WHERE reason = 'audit'"
    audit, rows = {name for (name,) in workspace.sql(drawn)}, sheet(workspace)
    with reviewing(workspace, "ann") as (ann,):
        queue = ann.queue()
    assert len(queue["reasons"]) == 7  # not only those that occur
    assert [item["text_key"] for item in queue["items"]] == [
        row["item"].split("/")[1] for row in rows[:12]
    ]
    for names in ([row["item"] for row in rows], [item["item"] for item in queue["items"]]):
        # Each part of a name is the same for all items, or differs for all.
        parts = zip(*(name.split("/") for name in names), strict=True)
        assert {len(set(part)) for part in parts} == {1, len(names)}
    flagged = [row["case_id"] not in audit for row in rows]
    assert (len(rows), sum(flagged)) == (80, 20)
    assert 6 <= sum(flagged[:40]) <= 14
    assert not any(a["case_id"] == b["case_id"] for a, b in pairwise(rows[5:-5]))

    workspace.configure(calibration={"audit_cases": 40})  # a source is that of the day of export
    assert len(exported(workspace, "--reason", "audit")) == 120
    taken_in(workspace, [row | {"label": 4} for row in rows])
    sources = stored(workspace, "SELECT DISTINCT case_id, source FROM labels")
    assert dict(sources) == {f"q{n}": "audit" if f"q{n}" in audit else "flagged" for n in range(40)}


@pytest.mark.parametrize("stamp", ["", "/20260101T120000.000000"])
def test_a_sheet_that_spells_out_its_sources_keeps_them(workspace, stamp):
    workspace.start_with(TWO)
    rows, sources = sheet(workspace), ("audit", "flagged")
    for row, source in zip(rows, sources, strict=True):
        row |= {"item": f"{row['item'].rsplit('/', 2)[0]}/{source}{stamp}"}
    for grade in (2, 1, 2):
        taken_in(workspace, [row | {"label": grade} for row in rows])
    found = stored(
        workspace, "SELECT case_id, source, label_low FROM labels WHERE current ORDER BY 2"
    )
    assert found == [(row["case_id"], source, 2) for row, source in zip(rows, sources, strict=True)]


def test_a_label_that_is_changed_back_stands_and_no_old_copy_undoes_it(workspace):
    workspace.start_with(ONE)
    (row,) = sheet(workspace, "ann")
    for number, grade in enumerate((2, 1, 2)):
        copy = filled_in(workspace, [row | {"label": grade}], f"{number}.csv")
        assert take_in(workspace.project, copy, "").by_reviewer == {"ann": 1}
    assert workspace.cli("review", "--import", copy.with_stem("1"), "--json")["outdated"] == [2]
    assert stored(workspace, GRADES) == [(2,), (1,), (2,)]


def test_a_workbook_says_when_it_was_saved_however_it_is_copied(workspace):
    workspace.start_with(ONE)
    export(workspace.project, latest(workspace), Asker(""), workspace.root / "queue.xlsx")
    book = openpyxl.load_workbook(workspace.root / "queue.xlsx")
    for day, grade in enumerate((2, 1, 2), 1):
        book.active["H2"], book.properties.modified = grade, datetime(2020, 1, day)
        ExcelWriter(book, ZipFile(workspace.root / f"{day}.xlsx", "w")).save()
    for day in (1, 2, 3):
        take_in(workspace.project, workspace.root / f"{day}.xlsx", "ann")
    download = shutil.copyfile(workspace.root / "2.xlsx", workspace.root / "download.xlsx")
    assert take_in(workspace.project, download, "ann").outdated == [2]
    assert stored(workspace, GRADES) == [(2,), (1,), (2,)]


def test_an_export_overwrites_nothing(workspace):
    workspace.start_with(ONE)
    other, link = workspace.root / "budget.csv", workspace.root / "link.csv"
    other.write_text("mine")
    link.symlink_to(other)
    for path in (other, link):
        with pytest.raises(RelevanceError, match=path.name):
            export(workspace.project, latest(workspace), Asker(""), path)
    assert other.read_text() == "mine"
