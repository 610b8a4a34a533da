"""What code decides about a case, so that it holds for a language model and the embedded judge."""

import json
from statistics import fmean

import pytest

from relevance_assets import judge_answer, judge_case
from relevance_assets.engine.prompt import NOT_RECORDED

QUERY, FACT = "How long does a locker stay booked?", "A locker stays booked for two days."


@pytest.fixture(params=["judge-a", "embedded"])
def value(workspace, request):
    """A case's value under a rubric. The scripted judge gives unmarked text its best level."""
    workspace.configure(judge={"model": request.param})

    def value(rubric, **fields):
        scores = judge_case({"query": QUERY} | fields, rubric, project=workspace.root)
        assert not any(one.failure for one in scores)
        values = [one.value for one in scores if one.value is not None]
        return fmean(values) if values else None

    return value


def last_message(workspace):
    return json.loads(workspace.endpoint.endpoint.last_request[1])["messages"][-1]["content"]


def test_one_of_several_gold_answers_is_enough(value):
    missed = "Until Friday noon [[correctness missing]] [[recall missing]]"
    golds = [missed, "two days"]
    assert value("correctness", gold_answer=golds, answer=FACT) == 1
    assert value("recall", gold_answer=golds, passages=[FACT]) == 1
    assert value("correctness", gold_answer=[missed, f"Or {missed}"], answer=FACT) == 0
    assert value("correctness", gold_answer=f"{missed}.\nTwo days.", answer=FACT) == 0.5


def test_reasoning_neither_costs_faithfulness_nor_passes_for_an_answer(value):
    thought = "<think>Perhaps 9 weeks [[faithfulness unsupported]].</think>"
    assert value("faithfulness", answer=thought + FACT, passages=[FACT]) == 1
    assert value("correctness", answer=f"<think>{FACT}</think>", gold_answer=FACT) == 0
    assert value("answer", answer=f"<think>{FACT} [[answer 5]]", passages=[FACT]) == 1


def test_a_sentence_that_states_nothing_has_no_value(value):
    invented = "Towels cost 3 euros [[faithfulness unsupported]]."
    assert value("faithfulness", answer=f"Here is what I found. {FACT}", passages=[FACT]) == 1
    assert value("faithfulness", answer=f"Here is what I found. {invented}", passages=[FACT]) == 0
    assert value("faithfulness", answer="idk", passages=[FACT]) is None


def test_without_a_recorded_context_a_refusal_is_right_only_if_the_gold_answer_is_one(value):
    refusal = "I'm sorry, I don't know."
    assert value("answer", answer=f"{FACT} [[answer 5]]", gold_answer=FACT) == 5
    assert value("answer", answer=refusal, gold_answer=FACT) == 1
    assert value("answer", answer=refusal, gold_answer="The documents do not say.") == 5


def test_a_language_model_is_never_shown_reasoning(workspace):
    case = {"query": QUERY, "answer": f"<think>HIDDEN</think>{FACT}", "gold_answer": FACT}
    for rubric in ("answer", "faithfulness", "correctness"):
        judge_case(case | {"passages": [FACT]}, rubric, project=workspace.root)
        assert "HIDDEN" not in last_message(workspace)


def test_a_language_model_can_tell_an_unrecorded_context_from_an_empty_one(workspace):
    judge_answer(QUERY, FACT, project=workspace.root)
    assert NOT_RECORDED in last_message(workspace)
    judge_answer(QUERY, FACT, [], project=workspace.root)
    assert "(none)" in last_message(workspace)


@pytest.mark.usefixtures("no_charts")
def test_a_run_stores_several_gold_answers_and_finds_no_fault_in_meeting_one(workspace):
    workspace.whole = True  # the suites must take the sentences that don't count
    workspace.configure(support={"rubrics": ["correctness", "recall"]})
    golds = ["Two days", "48 hours [[correctness missing]] [[recall missing]]"]
    case = {"id": "a", "query": QUERY, "gold_answer": golds, "answer": FACT, "passages": [FACT]}
    workspace.write([case])
    assert workspace.cli("run", "--json")["metrics"]["correctness"]["mean"] == 1
    assert workspace.sql("FROM diagnoses") == []
    converted = workspace.cli("convert", workspace.root / "golden.jsonl", "--json")
    assert converted["cases"][0]["gold_answer"] == golds
