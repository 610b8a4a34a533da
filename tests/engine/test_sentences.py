"""The rubrics that go sentence by sentence, through the runner and the scripted endpoint."""

import asyncio
import json

import pytest

from relevance_assets.domain.cases import Case, Passage, Turn
from relevance_assets.engine import splitting
from relevance_assets.engine.rows import score_rows

PASSAGES = (Passage("d1", "The pool has six lanes."), Passage("d2", "Swim daily From 7 am."))


@pytest.fixture
def rows(bench):
    def rows(case, *rubrics):
        runner = bench.runner(rubrics=rubrics)
        return list(score_rows(asyncio.run(runner.grade([case])), runner.version))

    return rows


def messages(bench):
    return [json.loads(call["request"])["messages"][-1]["content"] for call in bench.calls]


@pytest.mark.parametrize("rubric", ["answer", "passage", "faithfulness", "correctness", "recall"])
def test_what_a_provider_can_cache_comes_before_any_of_a_cases_text(rows, bench, rubric):
    for name in "ab":
        texts = {field: f"{name} Own {field}." for field in ("query", "gold_answer", "answer")}
        rows(Case(name, **texts, passages=(Passage("d", f"{name} Own passage."),)), rubric)
    first, second = (call["request"] for call in bench.calls)
    alike = first[: first.index("a Own")]
    assert second.startswith(alike)
    assert json.loads(alike + '"}]}')["messages"][-1]["content"] == 'Query: "'


def test_one_request_grades_every_sentence_and_code_finds_the_evidence(rows, bench):
    answer = (
        "Hello [[faithfulness no_claim]]. It opens at 7 [[quote from 7 am]]. "
        "It is free [[faithfulness unsupported]] [[quote entry costs nothing]]."
    )
    found = rows(Case("a", "When?", answer=answer, passages=PASSAGES), "faithfulness")
    assert bench.sent == 1
    assert [(row["item_id"], row["status"], row["value"]) for row in found] == [
        ("s1", "abstained", None),
        ("s2", "scored", 1),
        ("s3", "scored", 0),
    ]
    assert answer[found[1]["start_char"] : found[1]["end_char"]].startswith("It opens")
    assert (found[1]["evidence_passage_id"], found[1]["evidence_quote"]) == ("d2", "From 7 am")
    assert (found[2].get("evidence_quote"), found[2]["unfound_quote"]) == (
        None,
        "entry costs nothing",
    )


def test_a_blank_answer_misses_every_fact_and_takes_no_request(rows, bench):
    case = Case("a", "When?", "At 7. Daily.", answer=" ", passages=PASSAGES)
    found = rows(case, "faithfulness", "correctness")
    assert [(row["rubric"], row["level"]) for row in found] == [("correctness", "missing")] * 2
    assert bench.sent == 0


def test_many_sentences_are_split_over_requests_with_their_neighbours_in_view(rows, bench):
    answer = " ".join(f"Lane {n} is open." for n in range(45))
    found = rows(Case("a", "Which?", answer=answer, passages=PASSAGES), "faithfulness")
    assert (len(found), bench.sent) == (45, 2)
    later = next(text for text in messages(bench) if '"s1", "text": "Lane 30' in text)
    assert '{"not_graded": "Lane 0 is open.' in later


def test_long_evidence_is_split_and_support_in_any_part_counts(rows, bench, monkeypatch):
    monkeypatch.setattr(splitting, "MOST_EVIDENCE", 3000)
    text = " ".join(f"Fact number {n} is here." for n in range(400))
    original = bench.endpoint.endpoint.levels

    def levels(request, schema, message):
        level = "found" if "number 333 " in message.partition("Sentences:")[0] else "missing"
        return {"s1": original(request, schema, message)["s1"] | {"grade": level}}

    monkeypatch.setattr(bench.endpoint.endpoint, "levels", levels)
    (row,) = rows(Case("a", "Which?", "The 333rd.", passages=(Passage("d", text),)), "recall")
    assert (row["level"], bench.sent > 3) == ("found", True)
    assert all(f"Fact number {n} is here." in "".join(messages(bench)) for n in range(400))


def test_a_turn_is_judged_with_what_came_before(rows, bench):
    history = (Turn("user", "Is there a pool?"), Turn("assistant", "Yes."))
    rows(Case("a", "When does it open?", answer="At 7.", history=history), "answer")
    rows(Case("a", "When does it open?", answer="At 7."), "answer")
    assert ["Is there a pool?" in text for text in messages(bench)] == [True, False]
