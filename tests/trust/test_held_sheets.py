"""The items that a sheet keeps from other people."""

import pytest

from relevance_assets.warehouse.review_queue import held_in_sheets, release_sheets
from tests.support.labelled import answers
from tests.support.reviewing import exported, reviewing, taken_in


@pytest.fixture(autouse=True)
def queue(workspace):
    workspace.start_with(answers([5] * 8, [None] * 8))
    workspace.configure(calibration={"overlap": 0})


def part(workspace, reviewer, items):
    return exported(workspace, "--reviewer", reviewer, "--items", items)


def ids(rows):
    return [row.get("shown", row)["case_id"] for row in rows]


def held(workspace):
    with workspace.project.warehouse.open() as db:
        return held_in_sheets(db, "support")


def test_a_sheets_reviewer_gets_its_items_on_the_page_and_nobody_else_does(workspace):
    rows = part(workspace, "Ann", 8)
    with reviewing(workspace, "ann", "bob") as (ann, bob):
        items = ann.items()
        assert ids(items) == ids(rows)
        ann.label(items[0], 4)
        ann.post("leave")
        assert bob.items() == []
    assert held(workspace) == {"ann": 7}


def test_a_second_export_starts_with_what_the_first_still_holds(workspace):
    returned, first = part(workspace, "bob", 2), part(workspace, "ann", 3)
    taken_in(workspace, returned)
    assert ids(part(workspace, "ann", 4)) == ids(first + returned[:1])
    assert held(workspace) == {"ann": 4}
    taken_in(workspace, first)  # the later sheet is still out
    assert held(workspace) == {"ann": 4}


def test_a_sheet_that_comes_back_frees_its_blank_rows_whoever_filled_it_in(workspace):
    first, *blank = (row | {"reviewer": "cy"} for row in part(workspace, "ann", 8))
    taken_in(workspace, [first | {"label": 4}, *blank])
    assert held(workspace) == {}
    assert ids(part(workspace, "bob", 8)) == ids(blank)


def test_release_frees_one_persons_sheets_and_loses_none_of_their_labels(workspace):
    rows, _ = part(workspace, "Ann Lee", 3), part(workspace, "bob", 2)
    assert workspace.cli("review", "--release", "ANN LEE", "--json") == {"released": 3}
    assert "bob 2" in workspace.cli("review", "--release", "nobody").stdout
    assert ids(part(workspace, "cy", 3)) == ids(rows)
    assert taken_in(workspace, [rows[0] | {"label": 4}]).by_reviewer == {"Ann Lee": 1}
    with workspace.project.warehouse.open() as db:
        assert release_sheets(db, "support", "Bob") == 2
    assert list(held(workspace)) == ["cy"]


def test_an_export_says_how_to_free_its_items(workspace):
    options = "--export", workspace.root / "ann.csv", "--reviewer", "Ann Lee", "--items", 2
    said = " ".join(workspace.cli("review", *options).stdout.split())
    assert "relevance review --release 'Ann Lee'" in said


def test_one_persons_page_and_sheet_leave_room_for_a_second_opinion(workspace):
    workspace.configure(calibration={"overlap": 1})
    part(workspace, "ann", 8)
    with reviewing(workspace, "ann", "bob") as (ann, bob):
        assert ids(ann.items()) == ids(bob.items())
