"""Cases that newly fail, where the means hold."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.releases import ABSENT, Release, compare, findings, gate_outcome
from benchmarks.simulate_gate import SCENARIOS, trial
from relevance_assets.domain.cases import Case
from relevance_assets.drift.close_calls import close_calls
from relevance_assets.drift.pairs import Pair
from relevance_assets.drift.release import of_the_release
from relevance_assets.text.refusals import gives_no_answer
from tests.support.findings import only, stops

REFUSAL = "I'm sorry, I don't have that information."
TOPICS = {"topic": (np.arange(60) // 4).astype(str)}


def changed(release, **more):
    return replace(release, wording=release.wording + 1, **more)


def test_gains_do_not_pay_for_answers_that_now_fail():
    old = Release.of(np.full((60, 1), 4.0))
    new = changed(old, grades=np.repeat([[1.0], [5]], [12, 48], axis=0))
    found = findings(old, new)
    assert stops(found) == {"answer failing": "fail"}
    assert only(found, "failing").case_ids == tuple(f"q{n}" for n in range(12))
    assert gate_outcome(findings(old, new, newly_failing=0.2)) == "pass"


@pytest.mark.parametrize(("cases", "outcome"), [(3, "pass"), (4, "fail")])
def test_an_invented_sentence_counts_even_in_an_answer_that_had_one(cases, outcome):
    grades = np.tile([2.0, 3, 3, 3, 3, ABSENT], (60, 1))
    old = Release.of(np.full((60, 1), 5.0), sentences={"faithfulness": grades.copy()})
    grades[:cases, -1] = 2
    found = findings(old, changed(old, sentences={"faithfulness": grades}))
    assert stops(found).get("faithfulness failing", "pass") == gate_outcome(found) == outcome


@pytest.mark.parametrize(
    ("refusing", "grades", "gold", "outcome"),
    [
        (60, [5, 3], None, "fail"),  # the baseline answered well
        (60, [2, 5], None, "fail"),  # a passage has the answer
        (60, [2, 3], None, "pass"),  # better than a poor answer from nothing
        (60, [5, 5], REFUSAL, "pass"),
        (1, [5, 5], None, "pass"),
    ],
)
def test_refusals_that_the_judge_likes_fail_where_there_is_an_answer(
    refusing, grades, gold, outcome
):
    old = Release.of(np.tile(grades, (60, 1)))
    new = changed(old, grades=np.tile([5.0, grades[1]], (60, 1)))
    before, after = (Case("", "", gold, answer) for answer in ("It costs 2 euros.", REFUSAL))
    pairs = [Pair(f"{n}/{n}", before, after) for n in range(refusing)]
    found = findings(old, new, changed=pairs)
    assert (only(found, "refusals").outcome, gate_outcome(found)) == (outcome, outcome)
    assert refusing > 1 or only(found, "refusals").case_ids == ("q0",)


def test_citations_of_nothing_fail_though_no_text_changed():
    old = Release.of(np.full((60, 2), 5.0))
    cited = pd.DataFrame({"case_id": old.graded.cases["case_id"], "passage_id": None})
    comparison = replace(compare(old, replace(old)), current=replace(old.graded, citations=cited))
    assert stops(of_the_release(comparison)) == {"citations": "fail"}


def test_a_misleading_passage_in_every_case_fails_however_deep():
    old = Release.of(np.full((60, 11), 5.0))
    new = changed(old, grades=np.hstack([old.grades, np.ones((60, 1))]))
    assert stops(findings(old, new)) == {"distractor_count misleading": "fail"}


def test_a_smaller_top_k_cannot_take_one_topics_evidence():
    grades = np.tile([ABSENT, 5.0, 5, 4, 3, 3, 2, 2, 2, 2, 2], (60, 1))
    grades[:4, 1:], grades[:4, 7], grades[40:, 1:] = 2, 5, 3
    old = Release.of(grades, tags=TOPICS)
    first = findings(old, replace(old, grades=grades[:, :6]))[0]
    assert (first.subject, first.outcome) == ("topic=0", "fail")


def test_a_tag_on_nearly_every_case_is_not_blamed_for_a_loss_across_the_board():
    old = Release.of(np.full((60, 1), 5.0), tags={"lang": np.repeat(["en", "de"], [58, 2])})
    new = changed(old, grades=np.repeat([[2.0], [5]], [58, 2], axis=0))
    assert set(stops(findings(old, new))) == {"answer_score regression", "answer failing"}


@pytest.mark.parametrize(
    ("cases", "fallen", "grade", "looked_at"),
    [
        (60, 7, 4, 7),
        (60, 1, 1, 0),  # it passes
        (60, 30, 1, 0),  # it clearly fails
        (10, 1, 4, 0),  # no grade could make it pass
    ],
)
def test_only_close_calls_get_a_second_look(cases, fallen, grade, looked_at):
    old = Release.of(np.full((cases, 2), 5.0))
    grades = old.grades.copy()
    grades[:fallen, 0] = grade
    expected = {"answer": [f"{n}/{n}" for n in range(looked_at)]} if looked_at else {}
    assert close_calls(compare(old, changed(old, grades=grades))) == expected


def test_cases_that_flip_both_ways_get_a_second_look_though_they_cancel():
    old = Release.of(np.repeat([[4.0], [3], [5]], [5, 5, 50], axis=0))
    new = changed(old, grades=np.repeat([[3.0], [4], [5]], [5, 5, 50], axis=0))
    assert gate_outcome(findings(old, new)) == "pass"
    assert close_calls(compare(old, new)) == {"answer": [f"{n}/{n}" for n in range(10)]}


def test_misleading_passages_get_a_second_look_however_many():
    old = Release.of(np.full((60, 11), 5.0))
    new = changed(old, grades=np.hstack([old.grades, np.ones((60, 1))]))
    assert len(close_calls(compare(old, new))["passage"]) == 60


def test_cases_without_outputs_get_no_second_look_and_collapse_no_slice():
    sentences = np.full((60, 1), 3.0)
    old = Release.of(np.full((60, 2), 5.0), tags=TOPICS, sentences={"faithfulness": sentences})
    kept = (np.arange(60) >= 30)[:, None]
    new = changed(old, grades=old.grades * kept, sentences={"faithfulness": sentences * kept})
    assert close_calls(compare(old, new)) == {}
    assert "slice" not in {one.kind for one in findings(old, new)}


@pytest.mark.parametrize("name", list(SCENARIOS)[:7])
def test_a_noisy_judge_neither_stops_a_rewording_nor_passes_a_loss(name):
    random = np.random.default_rng(0)
    passed = [trial(random, *SCENARIOS[name]) == "pass" for _ in range(2)]
    assert passed == [name.startswith("reworded")] * 2


@pytest.mark.parametrize(
    ("answer", "declines"),
    [
        ("I can't answer that. Please contact support.", True),
        ("Sorry, I cannot help with that request. Try the official website for details.", True),
        ("The context doesn't mention the price explicitly. However, a pass costs 5 euros.", False),
        ("A day pass costs 5 euros.", False),
    ],
)
def test_a_refusal_may_add_advice_but_no_answer(answer, declines):
    sources = ["A day pass costs 5 euros. For refunds, contact us."]
    assert gives_no_answer(answer, "How much is it?", sources) == declines


def test_a_rubric_whose_texts_did_not_change_is_in_no_doubt():
    old = Release.of(np.full((10, 2), 5.0))
    pairs = [
        Pair(f"{n}/{n}", Case("", "", answer="a"), Case("", "", answer="b")) for n in range(10)
    ]
    assert stops(findings(old, changed(old), changed=pairs)) == {
        "answer_score regression": "inconclusive"
    }
