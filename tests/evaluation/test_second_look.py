"""Close calls get two more looks on both sides, then two more, and keep the median."""

from collections import defaultdict

import pytest

from relevance_assets.warehouse import digests
from tests.evaluation.test_pairing import EFFECTS, answers, sent

GRADES = """SELECT score FROM validated_scores
    WHERE evaluation_id = ? AND case_id IN ('q0', 'q1', 'q2') ORDER BY case_id"""


@pytest.fixture
def grade_in_turn(workspace, monkeypatch):
    """Gives a case's new answer these grades, one for each look. 0 is no grade on the scale."""
    workspace.start_with(answers())
    served, turns = workspace.endpoint.endpoint, defaultdict(list)
    usual = served.score

    def score(kind, text, model):
        own = next((own for name, own in turns.items() if f"{name} 2 [[" in text), None)
        return (own.pop(0) if len(own) > 1 else own[0]) if own else usual(kind, text, model)

    monkeypatch.setattr(served, "score", score)
    workspace.write(answers(4))
    return turns.update


def test_noise_is_outvoted_once_and_for_all(workspace, grade_in_turn, monkeypatch):
    grade_in_turn(q0=[2, 5], q1=[2, 5], q2=[2, 5])
    summary = workspace.summarized()
    made = summary.evaluation
    assert summary.usage.purposes == {"judge": 4, "baseline": 4, "second_look": 3 * 2 * 2}
    assert (summary.close_calls, summary.means["answer_score"].mean) == (3, 5)
    assert workspace.sql(EFFECTS, made.evaluation_id) == [(0, 0)]
    grade_in_turn(q0=[1], q1=[1], q2=[1])
    for code in (digests.CODE, "other"):  # taken over, and worked out from the ledger
        monkeypatch.setattr(digests, "CODE", code)
        again = workspace.summarized()
        assert (again.usage.requests, again.close_calls, again.means) == (0, 3, summary.means)


def test_a_call_that_stays_close_gets_five_looks_and_no_more(workspace, grade_in_turn):
    grade_in_turn(q0=[2], q1=[2, 2, 5, 5, 5], q2=[2, 1, 3, 3, 4])
    made = workspace.complete()
    assert sent(workspace, made)["second_look"] == 3 * 2 * 4
    assert workspace.sql(GRADES, made.evaluation_id) == [(2,), (5,), (3,)]
    assert workspace.sql("SELECT looks FROM judge_pairs ORDER BY case_id") == [(5,)] * 3 + [(1,)]


def test_a_failed_look_has_no_say_then_or_later(workspace, grade_in_turn):
    grade_in_turn(q0=[2, 0], q1=[2], q2=[2])
    made = workspace.complete()
    assert (made.coverage, workspace.sql(GRADES, made.evaluation_id)) == (1, [(2,)] * 3)
    failed = "SELECT DISTINCT purpose, case_id FROM judge_calls WHERE error IS NOT NULL"
    assert workspace.sql(failed) == [("second_look", "q0")]
    grade_in_turn(q0=[5])
    again = workspace.complete()
    assert (sent(workspace, again), workspace.sql(GRADES, again.evaluation_id)) == ({}, [(2,)] * 3)


def test_a_run_goes_on_without_a_second_look_that_its_budget_lacks(workspace, grade_in_turn):
    grade_in_turn(q0=[2, 5], q1=[2, 5], q2=[2, 5])
    workspace.configure(budget={"requests": 19})
    made = workspace.complete()
    assert sent(workspace, made) == {"judge": 4, "baseline": 4}
    assert workspace.sql(GRADES, made.evaluation_id) == [(2,)] * 3
    later = workspace.complete()
    assert sent(workspace, later) == {"second_look": 12}
    assert len(set(made.warnings) - set(later.warnings)) == 1
