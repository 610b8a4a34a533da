"""The queue offers what each use of the labels needs, and stays a fair sample."""

from hashlib import sha256

import pytest

from relevance_assets.present.recalibration import refresh
from relevance_assets.rubrics.replies import NO_CLAIM
from tests.support.labelled import stored
from tests.support.project import case
from tests.support.reviewing import exported, imported, latest, reviewing, sheet, taken_in

# Cases' ids in the order in which the audit draws them.
DRAWN = sorted((f"q{n}" for n in range(120)), key=lambda q: sha256(f"audit {q}".encode()).digest())
EVERY_THIRD = range(2, 120, 3)  # 16 of the first 50


def start(workspace, holdout=(), count=120, grade=lambda place: 4 + place % 2, **calibration):
    """Answers alone. `holdout` and `grade` go by a case's place in the draw."""
    workspace.configure(support={"rubrics": ["answer"]})
    workspace.start_with(
        [
            case(name, grade(place), split="holdout" if place in holdout else None)
            for place, name in enumerate(DRAWN[:count])
        ]
    )
    workspace.configure(calibration={"overlap": 0} | calibration)


def places(rows):
    return [DRAWN.index(row["case_id"]) for row in rows]


def agreeing(rows):
    return [row | {"label": row["text"][-3]} for row in rows]


def report(workspace, columns):
    refresh(workspace.project, [latest(workspace)])
    (found,) = workspace.sql(f"SELECT {columns} FROM calibration_reports")
    return found


def offered(reviewer, **wanted):
    return places(item["shown"] for item in reviewer.items(**wanted))


def test_one_export_has_all_that_promotion_needs_and_then_the_queue_is_finished(workspace):
    start(workspace, EVERY_THIRD)
    rows = exported(workspace)
    assert places(rows) == [*range(50), 50, 53, 56, 59]
    imported(workspace, [row | {"label": int(row["label"]) - 1} for row in agreeing(rows)])
    assert exported(workspace) == []
    assert workspace.cli("promote", "--fit", "--json")["rubrics"]["answer"]["n"] == 20


def test_the_fit_gets_its_labels_where_most_cases_are_held_out(workspace):
    start(workspace, set(range(120)) - set(EVERY_THIRD))
    assert places(exported(workspace)) == [*range(50), 50, 53, 56, 59]


@pytest.mark.parametrize(("min_items", "needed"), [(10, 30), (40, 40)])
def test_a_small_audit_grows_to_a_calibration_and_a_corrected_mean(workspace, min_items, needed):
    start(workspace, audit_cases=5, min_items=min_items)
    rows = exported(workspace)
    assert places(rows) == list(range(needed))
    taken_in(workspace, agreeing(rows))
    assert report(workspace, "calibrated, corrected_mean") == (True, pytest.approx(4.5))
    assert sheet(workspace) == []


def test_cases_drawn_for_the_holdout_stay_out_of_the_corrected_mean(workspace):
    start(workspace, EVERY_THIRD)
    rows = exported(workspace)
    taken_in(workspace, agreeing(rows[:50]))
    before = report(workspace, "random_cases, corrected_mean")
    taken_in(workspace, [row | {"label": 1} for row in rows[50:]])
    assert report(workspace, "random_cases, corrected_mean") == before == (50, 4.5)


def test_hard_items_that_the_holdouts_draw_passed_over_stay_apart(workspace):
    workspace.configure(answers={"action": "review"})
    start(workspace, EVERY_THIRD, grade=lambda place: 2 if place in (53, 55, 62) else 5)
    assert places(exported(workspace, "--reason", "audit"))[50:] == [50, 53, 56, 59]
    taken_in(workspace, agreeing(sheet(workspace)))
    assert report(workspace, "n, flagged_n") == (54, 2)


def test_a_hard_item_counts_for_promotion_once_the_audit_has_reached_it(workspace):
    workspace.configure(answers={"action": "review"})
    start(workspace, EVERY_THIRD, count=60, grade=lambda place: 2 if place == 59 else 4 + place % 2)
    taken_in(workspace, agreeing(sheet(workspace, reason="below_threshold")))
    imported(workspace, agreeing(exported(workspace)))
    assert workspace.sql("SELECT case_id FROM labels WHERE source = 'flagged'") == [(DRAWN[59],)]
    assert workspace.cli("promote", "--model", "b", "--json")["rubrics"]["answer"]["n"] == 20


def test_an_objection_does_not_stand_in_for_a_holdout_label(workspace):
    start(workspace, EVERY_THIRD)
    rows = exported(workspace)
    taken_in(workspace, agreeing(rows))
    stored(
        workspace, "UPDATE internal.labels SET source = 'objection' WHERE case_id = $q", q=DRAWN[59]
    )
    assert places(exported(workspace)) == [59]
    assert "only 19 labelled" in workspace.cli("promote", "--fit", status=2).stderr


def test_a_skip_on_the_page_draws_one_more_case_until_someone_labels_the_skipped_one(workspace):
    start(workspace)
    first, *others = sheet(workspace)
    taken_in(workspace, agreeing(others))
    with reviewing(workspace, "ann", "bob") as (ann, bob):
        (item,) = ann.items()
        assert offered(ann, skipped=[item["text_key"]]) == [50]
        assert offered(bob) == places([first])
        bob.label(item, 4)
    assert sheet(workspace) == []


def test_a_skip_that_leaves_enough_draws_nothing(workspace):
    start(workspace, min_items=40)
    assert len(exported(workspace)) == 50
    with reviewing(workspace, "ann") as (ann,):
        ann.items(skipped=[ann.items()[0]["text_key"]])
    assert len(sheet(workspace)) == 50


@pytest.mark.parametrize(("blank", "left"), [(0, [0, 50]), (49, [49, 50])])
def test_a_blank_row_is_a_skip(workspace, blank, left):
    start(workspace)
    rows = agreeing(sheet(workspace))
    rows[blank]["label"] = ""
    imported(workspace, rows)
    rows = exported(workspace)
    assert places(rows) == left
    taken_in(workspace, agreeing(rows[1:]))
    assert report(workspace, "n, calibrated, random_cases") == (50, True, 50)


def test_the_rest_of_a_half_done_sheet_is_not_skipped(workspace):
    start(workspace)
    rows = sheet(workspace)
    imported(workspace, agreeing(rows[:25]) + rows[25:])
    assert places(exported(workspace)) == list(range(25, 50))


def test_the_random_sample_ends_at_the_third_skipped_case(workspace):
    start(workspace)
    rows = agreeing(sheet(workspace))
    taken_in(workspace, [row | {"label": ""} for row in rows[1:6:2]] + rows[:6:2] + rows[6:])
    assert report(workspace, "random_cases") == (3,)
    assert places(sheet(workspace)) == [1, 3, 5, 50, 51, 52]


def test_undo_brings_back_an_item_that_was_drawn_further(workspace):
    start(workspace, EVERY_THIRD)
    taken_in(workspace, agreeing(exported(workspace)[:-1]))
    with reviewing(workspace, "ann") as (ann,):
        (item,) = ann.items()
        ann.label(item, 4)
        assert (report(workspace, "n"), ann.items()) == ((54,), [])
        ann.undo(item, ann.last_id)
        assert ann.items() == [item]


def test_a_run_with_peoples_labels_draws_further_by_itself(workspace):
    start(workspace, EVERY_THIRD)
    taken_in(workspace, agreeing(sheet(workspace)))
    workspace.evaluate()
    assert places(sheet(workspace)) == [50, 53, 56, 59]


def test_sentences_on_which_the_judge_abstained_are_made_up_for(workspace):
    def answer(place):
        level = NO_CLAIM if place in (2, 53) else "supported"
        return f"Room {place} is [[faithfulness {level}]] open."

    workspace.configure(support={"rubrics": ["faithfulness"]})
    workspace.up_to(
        "drift_reports",
        [
            case(name, None, 5, split="holdout" if place in EVERY_THIRD else None)
            | {"answer": answer(place)}
            for place, name in enumerate(DRAWN[:70])
        ],
    )
    assert places(exported(workspace)) == [0, 1, *range(3, 51), 56, 59, 62, 65]


def test_a_holdout_that_is_too_small_is_told_apart_from_one_that_lacks_labels(workspace):
    start(workspace, range(12))
    said = " ".join(workspace.cli("promote", "--fit", status=2).stderr.split())
    assert said.count("left to label") == 1  # the fit's labels can be had
    assert 'only 12, in 12 cases, left to label, so first give more cases "split"' in said
