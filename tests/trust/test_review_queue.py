from dataclasses import replace

import pytest

from relevance_assets.evaluation.labels import build_queue
from relevance_assets.present.recalibration import store_reports
from relevance_assets.project.observer import Observer
from relevance_assets.trust.labels import read_labels
from relevance_assets.trust.review_queue import draws_on, store_queue
from tests.support.labelled import answers, stored, with_labels
from tests.support.project import case
from tests.support.reviewing import latest, sheet, taken_in

FIRST_DRAWN = 2  # of the cases q0 to q5, since the audit's order goes by id


def queue(workspace, **sections):
    """The latest evaluation's, under these settings."""
    workspace.configure(**{"calibration": {"audit_cases": 0}} | sections)
    store_queue(workspace.project, evaluation := latest(workspace))
    found = """SELECT case_id, passage_id, reason FROM internal.review_queue
        WHERE evaluation_id = $id ORDER BY ALL"""
    return stored(workspace, found, id=evaluation.evaluation_id)


def with_gold_evidence():
    given = case("e", None, 2, 2, 2, 3, gold_answer="See [d1] and [d4]. The pool opens at seven.")
    given["passages"][1]["text"] += " In summer the pool opens at seven."
    return given


def test_the_config_says_which_answers_are_queued_and_which_only_named(workspace):
    cases = [*answers([3, 2, 4], [None] * 3, gold_answer=None), with_gold_evidence()]
    evaluation = workspace.up_to("validated_scores", cases)
    assert queue(workspace) == []
    said = []
    with workspace.run() as run:
        build_queue(replace(run, observer=Observer(notify=said.append)), evaluation.evaluation_id)
    assert ["q1, q0" in one for one in said] == [True]
    assert queue(workspace, answers={"review_ambiguous": True}) == [("q0", None, "ambiguous")]
    found = queue(workspace, answers={"review_ambiguous": False, "action": "review"})
    assert found == [("q0", None, "below_threshold"), ("q1", None, "below_threshold")]


def test_at_high_risk_a_3_is_ambiguous_and_does_not_fail_and_the_judge_may_be_unsure(workspace):
    workspace.configure(judge={"risk_level": "high"}, answers={"action": "review"})
    workspace.up_to("validated_scores", [*answers([2, 3, 4], [None] * 3), case("u", None, 5)])
    stored(workspace, "UPDATE internal.judgments SET uncertain = true WHERE score = 5")
    assert queue(workspace) == [
        ("q0", None, "below_threshold"),
        ("q1", None, "ambiguous"),
        ("u", "d1", "uncertain"),
    ]


def test_low_passages_that_the_gold_answer_rests_on_are_queued_from_medium_risk(workspace):
    workspace.configure(judge={"risk_level": "medium"})
    workspace.up_to("validated_scores", [with_gold_evidence()])
    assert queue(workspace) == [("e", "d1", "gold_evidence"), ("e", "d2", "gold_evidence")]


@pytest.mark.parametrize(
    ("gold_answer", "passage", "expected"),
    [
        ("Paris", "The capital is Paris.", True),
        ("Paris", "A Parisian café.", False),
        ("No.", "There is no pool.", False),
        ("The pool opens at seven.", "The pool has six lanes.", False),
        ("游泳池七点开门。", "夏天游泳池七点开门", True),
    ],
)
def test_drawing_on_a_passage_takes_its_words(gold_answer, passage, expected):
    assert draws_on(gold_answer, passage) is expected


def test_a_grade_far_off_its_label_is_queued_and_the_audit_asks_for_what_people_lack(workspace):
    def audit():
        read_labels(workspace.project, "support")
        found = queue(workspace, calibration={"audit_cases": 1})
        return [passage for _, passage, reason in found if reason == "audit"]

    given = with_labels(case("q", 5, 3, 2, 4, 5, answer_label=3), "4-5", "4-5", 5, None)
    workspace.up_to("validated_scores", [given])
    assert queue(workspace) == [("q", "d2", "off_label"), ("q", None, "off_label")]
    assert audit() == ["d4"]
    workspace.write([with_labels(given, "4-5", "4-5", 5, 5)])  # since the evaluation
    assert audit() == []
    workspace.configure(support={"labelled_by": "model"})
    workspace.up_to("validated_scores")
    assert audit() == ["d1", "d2", "d3", "d4", None]


def test_the_audit_draws_the_same_whole_cases_and_conversations_whatever_their_grades(workspace):
    def drawn(grade):
        cases = [case(f"c{n // 2}-{n}", grade, grade) for n in range(10)]
        talks = [one | {"conversation_id": one["id"][:2]} for one in cases]
        workspace.up_to("validated_scores", talks)
        return queue(workspace, calibration={"audit_cases": 2})

    found = drawn(5)
    assert found == drawn(1)
    assert (len({name[:2] for name, _, _ in found}), len(found)) == (2, 2 * 2 * 2)


def test_an_item_with_no_verdict_is_queued_and_the_audit_draws_another_case(workspace):
    cases = answers([5] * 6, [None] * 6)
    cases[FIRST_DRAWN]["answer"] = "word " * 2000
    workspace.endpoint.script(max_prompt_chars=5000)
    evaluation = workspace.up_to("validated_scores", cases)
    failing = cases[FIRST_DRAWN]["id"]
    assert queue(workspace) == [(failing, None, "failed")]
    assert (failing, None, "audit") in queue(workspace, calibration={"audit_cases": 3})
    assert taken_in(workspace, [row | {"label": 4} for row in sheet(workspace)]).by_reviewer == {
        "ann": 4
    }
    store_reports(workspace.project, evaluation)
    found = stored(workspace, "SELECT n, ungraded, random_cases FROM internal.calibration_reports")
    assert found == [(3, 1, 4)]
