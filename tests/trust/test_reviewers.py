"""Several reviewers, and rubrics with scales of their own."""

import pytest

from relevance_assets.domain.errors import RelevanceError
from tests.support.labelled import answers
from tests.support.project import case
from tests.support.reviewing import exported, imported, invited, reviewing, sheet, taken_in

ONE, TWO = [case("q", 5)], [case("pool", 1), case("gym", 5)]
TWENTY = answers([2, 2, 5, 5] * 5, [None] * 20)
CURRENT = "SELECT label_low FROM all_labels WHERE current"
STANDING = "SELECT reviewer, label_low, note FROM all_labels WHERE standing ORDER BY ALL"


def keys(items):
    return {item["text_key"] for item in items}


def test_people_at_work_together_get_different_items_on_pages_and_in_sheets(workspace):
    workspace.start_with(TWENTY)
    workspace.configure(calibration={"overlap": 0})
    rows = exported(workspace, "--reviewer", "dee", "--items", 5)
    in_sheet = {row["item"].split("/")[1] for row in rows}
    with reviewing(workspace, "ann", "bob", "cy") as people:
        first = [keys(one.items()) for one in people]
        assert [len(held) for held in first] == [12, 3, 3]  # cy gets some of ann's reserve
        held = [keys(one.items()) for one in people]
    assert held[1:] == first[1:]
    assert sum(map(len, held)) == len(set().union(*held) - in_sheet) == 15


def test_a_shared_item_goes_to_two_people_and_a_lead_settles_their_disagreement(workspace):
    workspace.start_with(ONE)
    workspace.configure(calibration={"overlap": 1})
    with reviewing(workspace, "ann", "bob", "cy", "ANN") as (ann, bob, cy, ann_again):
        (item,) = ann.items()
        ann.label(item, 1, note="Wrong.")
        assert ann_again.items() == []
        assert bob.items() == [item]  # with no trace of ann's label
        assert cy.items() == []
        bob.label(item, 5)
        (disputed,) = cy.items(task="settle")
        assert [tuple(one.values()) for one in disputed["opinions"]] == [
            ("ann", "1", "Wrong."),
            ("bob", "5", None),
        ]
        cy.label(disputed, 3, task="settle")
        assert "cy" in ann.label(disputed, 1, task="settle", status=409)["error"]
        assert ann.items(task="settle") == []
        (own,) = bob.items(task="correct")
        bob.label(own, 4, task="correct")
        (settled,) = cy.items(task="resettle")
        assert (settled["settlement"]["label"], len(settled["opinions"])) == ("3", 2)
        cy.label(settled, 2, task="resettle")
    assert workspace.sql(CURRENT) == [(2,)]
    assert workspace.sql(STANDING) == [("ann", 1, "Wrong."), ("bob", 4, None), ("cy", 2, None)]


def said(item):
    return [tuple(one.values()) for one in (*item["opinions"], item["settlement"]) if one]


def test_a_plain_reviewer_cannot_settle_and_never_sees_what_others_said(workspace):
    workspace.start_with(ONE)
    with reviewing(workspace, "lead") as (lead,):
        ann, bob = invited(lead, "ann", sees_grades=True), invited(lead, "bob")
        (item,) = ann.items()
        ann.label(item, 1)
        bob.label(item, 5, note="Bob's view.")
        for task in ("settle", "resettle"):
            bob.label(item, 5, task=task, status=409)
        ann.label(item, 2, task="settle")
        settlement, ann = ann.last_id, invited(lead, "ann")  # no longer a lead
        ann.undo(item, settlement, status=409)
        ann.label(item, 3, task="correct", note="Ann's view.")  # changes her own label alone
        for task in ("label", "correct", "notes", "settle", "resettle"):
            queue = ann.queue(task=task)
            assert queue["counts"] == {"label": 0, "correct": 1, "notes": 1}
            assert [said(one) for one in queue["items"]] in (
                [],
                [[]],
                [[("ann", "3", "Ann's view.")]],
            )
        (settled,) = lead.items(task="resettle")
        assert said(settled) == [
            ("ann", "3", "Ann's view."),
            ("bob", "5", "Bob's view."),
            ("ann", "2", None),
        ]
        lead.label(settled, 4, task="resettle")
    assert workspace.sql(CURRENT) == [(4,)]


def test_undo_of_a_settlement_brings_back_the_one_before_and_spares_a_later_one(workspace):
    workspace.start_with(ONE)
    with reviewing(workspace, "ann", "bob", "cy") as (ann, bob, cy):
        (item,) = ann.items()
        ann.label(item, 1)
        bob.label(item, 3, task="settle", note="Halfway.")
        cy.label(item, 3, task="resettle", note="Agreed.")
        bob.undo(item, bob.last_id, status=409)
        cy.undo(item, cy.last_id)
        (noted,) = cy.items(task="notes")
    assert said(noted) == [("ann", "1", None), ("cy", None, "Agreed."), ("bob", "3", "Halfway.")]


def test_every_note_reaches_its_author_and_the_lead_and_no_other_reviewer(workspace):
    workspace.start_with(ONE)
    workspace.configure(calibration={"overlap": 1})
    with reviewing(workspace, "lead") as (lead,):
        ann, bob = invited(lead, "ann"), invited(lead, "bob")
        (item,) = ann.items()
        ann.label(item, None, note="Skipped.")
        for reader in (ann, lead):
            assert [said(one) for one in reader.items(task="notes")] == [
                [("ann", None, "Skipped.")]
            ]
        assert (bob.items(task="notes"), bob.items()) == ([], [item])
        ann.label(item, 1)  # with the note cleared
        bob.label(item, 5)
        assert lead.items(task="notes") == []
        lead.label(item, None, task="settle", note="Ask legal.")
        for task in ("settle", "notes"):
            (found,) = lead.items(task=task)
            assert (said(found)[-1], found["note"]) == (("lead", None, "Ask legal."), "Ask legal.")


def test_the_disagreement_on_the_screen_stays_though_many_come_before_it(workspace):
    workspace.start_with(TWENTY)
    rows = sheet(workspace)
    taken_in(workspace, [row | {"label": 1} for row in rows], "ann")
    taken_in(workspace, [row | {"label": 2 if row is rows[0] else 5} for row in rows], "bob")
    closest = rows[0]["item"].split("/")[1]
    with reviewing(workspace, "lead") as (lead,):
        assert closest not in keys(lead.items(task="settle"))
        assert closest in keys(lead.items(task="settle", showing=closest))


def test_the_count_and_the_verdict_follow_each_label_with_no_pause(workspace, monkeypatch):
    monkeypatch.setattr("relevance_assets.web.review.refresher.Refresher.changed", lambda *_: None)
    workspace.start_with(TWO)
    workspace.configure(calibration={"min_items": 2})

    def panel():
        rubric = ann.queue()["rubrics"]["answer"]
        return rubric["labels"], rubric["calibrated"]

    with reviewing(workspace, "ann") as (ann,):
        items = {item["shown"]["case_id"]: item for item in ann.items()}
        ann.label(items["pool"], 1)
        assert panel() == (1, False)
        ann.label(items["gym"], 5)
        second = ann.last_id
        assert panel() == (2, True)
        ann.label(items["gym"], 1, task="correct")
        assert panel() == (2, False)
        ann.undo(items["gym"], ann.last_id)
        ann.undo(items["gym"], second)
        assert panel() == (1, False)


def test_calibration_says_how_well_people_agree_beside_how_well_the_judge_does(workspace):
    workspace.start_with(TWENTY)
    rows = {row["case_id"]: row for row in sheet(workspace)}
    for name, grades in (("ann", [2, 2, 5, 5]), ("bob", [2, 2, 5, 1])):
        taken_in(workspace, [rows[f"q{n}"] | {"label": g} for n, g in enumerate(grades)], name)
    imported(workspace, [rows["q3"] | {"label": 5}], "--reviewer", "cy")
    found = "SELECT n, agreement, people_n, people_agreement FROM calibration_reports"
    assert workspace.sql(found) == [(4, 1, 4, pytest.approx(4 / 6))]  # bob is in two of six pairs


def test_an_item_that_undo_brought_back_stays_though_another_was_given_it(workspace):
    workspace.start_with(TWENTY)
    workspace.configure(calibration={"overlap": 0})
    with reviewing(workspace, "ann", "bob") as (ann, bob):
        item = ann.items()[0]
        ann.label(item, 4)
        ann.items()
        ann.undo(item, ann.last_id)
        assert item in bob.items()
        assert ann.items(showing=item["text_key"])[0] == item


def test_a_page_is_told_to_keep_a_label_that_cannot_be_stored_now(workspace):
    workspace.start_with(ONE)
    path = workspace.project.warehouse.path
    with reviewing(workspace, "ann") as (ann,):
        (item,), intact = ann.items(), path.read_bytes()
        ann.label(item, 4, project="other", status=503)
        path.write_bytes(b"damaged" * 1000)
        ann.label(item, 4, status=503)
        path.write_bytes(intact)
        ann.label(item, 4, label_id=ann.last_id, note="A \0 and a 🙂.")
    assert workspace.sql(STANDING) == [("ann", 4, "A \0 and a 🙂.")]


def test_neither_an_open_page_nor_an_old_sheet_undoes_a_later_label(workspace):
    workspace.start_with(ONE)
    (older,), (row,) = (sheet(workspace, "ann") for _ in range(2))
    with reviewing(workspace, "ann") as (ann,):
        (item,) = ann.items()
        taken_in(workspace, [row | {"label": 2}])
        assert taken_in(workspace, [row | {"label": 3}]).replaced == 1  # the sheet, corrected
        assert taken_in(workspace, [older | {"label": 1}]).outdated == [2]
        assert "3" in ann.label(item, 5, status=409)["error"]
        assert ann.items() == []
        ann.label(item, 4, task="correct")
        ann.label(item, 4, task="correct", label_id=ann.last_id)  # a retry
        assert taken_in(workspace, [row | {"label": 1}]).outdated == [2]
    assert workspace.sql("SELECT label_low FROM labels ORDER BY created_at") == [(2,), (3,), (4,)]


def test_a_sheet_keeps_notes_with_no_label_and_refuses_a_sort_that_left_item_behind(workspace):
    workspace.start_with(TWO)
    first, second = sheet(workspace, "ann")
    mixed = [first | {"item": second["item"], "label": 1}, second | {"item": first["item"]}]
    for rows in (mixed, mixed[:1]):
        with pytest.raises(RelevanceError, match="row 2, column item"):
            taken_in(workspace, rows)
    rows = [first | {"note": "Ask legal."}, second | {"label": 4, "text": "rewritten by Excel"}]
    assert imported(workspace, rows) == {"imported": 1, "unchanged": 0, "blank": 1}
    with reviewing(workspace, "ann") as (ann,):
        assert [item["note"] for item in ann.items()] == ["Ask legal."]


def test_a_reviewers_link_names_them_and_tells_no_grade_before_their_own(workspace):
    workspace.start_with(TWO)
    workspace.configure(answers={"action": "review"}, calibration={"overlap": 0})
    workspace.steps("review_queue")
    with reviewing(workspace, "ann", "bob") as (ann, bob):
        eve = invited(ann, "Eve")
        queue = eve.queue(reason="below_threshold", reviewer="ann")
        assert (queue["reviewer"], queue["reasons"], len(queue["items"])) == ("Eve", [], 2)
        assert "Scripted." not in str(queue)
        first, second = queue["items"]
        ann.label(first, 1)
        bob.label(first, 5)
        eve.label(second, 3, reviewer="ann", status=401)
        assert eve.label(second, None, note="Unsure.") is None
        assert eve.label(second, 3, label_id=eve.last_id)["rationale"] == "Scripted."
        assert [item["own"] for item in eve.items(task="correct")] == ["3"]


def test_a_sentence_is_labelled_on_its_rubrics_scale_with_what_its_judge_saw(workspace):
    workspace.configure(support={"rubrics": ["answer", "correctness"]})
    history = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]
    gold = "The pool opens at seven. It closes at nine."
    workspace.up_to("drift_reports", [case("q", 5, 4, gold_answer=gold, history=history)])
    rows = exported(workspace, "--rubric", "correctness", "--reviewer", "ann")
    second, first = sorted(rows, key=lambda row: row["text"])
    assert second["gold_answer"] == "The pool opens at seven. ⟦It closes at nine.⟧"
    assert (second["text"], second["context"]) == ("It closes at nine.", "")
    assert second["history"] == "user: Hello.\n\nassistant: Hi."
    assert "partly: the answer gives some of its facts" in second["scale"]
    with pytest.raises(RelevanceError, match="stated, partly, missing, contradicted"):
        taken_in(workspace, [first | {"label": 4}])
    taken_in(workspace, [first | {"label": "Missing to partly"}])
    with reviewing(workspace, "ann") as (ann,):
        (answer,), (sentence,) = (ann.items(rubric=name) for name in ("answer", "correctness"))
        assert answer["shown"]["gold_answer"] is None
        assert sentence["shown"]["before"] == "The pool opens at seven. "
        ann.label(sentence, 5, status=409)
        ann.label(sentence, 4)
    found = workspace.sql("SELECT item_id, level, label_low, label_high FROM all_labels ORDER BY 1")
    assert found == [("s1", None, 2, 3), ("s2", "stated", 4, 4)]
