"""Conversations in files: each turn is a case, with what came before it."""

import json

import pandas as pd
import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig

TEXTS = ["A cat?", "Yes.", "Its eyes?", "Green."]
BEFORE = (("user", "A cat?"), ("assistant", "Yes."))


def talk(texts=TEXTS, role="role", text="content", speakers=("user", "assistant")):
    return [{role: speakers[number % 2], text: said} for number, said in enumerate(texts)]


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "parquet"])
@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"role": "system", "content": "Be brief."}, *talk()]},
        {"messages": talk([[{"type": "text", "text": text}] for text in TEXTS])},
        {"user_input": talk(role="type", speakers=("human", "ai"))},
        {"turns": talk(), "scenario": "cats"},
        {"conversations": talk(role="from", text="value", speakers=("human", "gpt"))},
        {"conversation": {"messages": talk()}},
    ],
    ids=["openai", "parts", "ragas", "deepeval", "sharegpt", "azure"],
)
def test_each_turn_is_a_case(read, tmp_path, record, suffix):
    frame, path = pd.DataFrame([record]), tmp_path / f"a.{suffix}"
    if suffix.startswith("json"):
        path.write_text(json.dumps(record))
    else:
        getattr(frame, f"to_{suffix}")(path)
    reading = read(path.name)
    first, second = reading.cases
    assert (first.query, first.answer, first.history) == ("A cat?", "Yes.", ())
    assert (second.query, second.answer, second.history) == ("Its eyes?", "Green.", BEFORE)
    assert first.conversation_id == second.conversation_id is not None
    assert not reading.warnings


def test_a_rows_gold_answer_and_label_are_its_last_turns_and_its_split_is_every_turns(read):
    row = {"id": "c", "user_input": talk(), "reference": "Green", "answer_label": 5}
    cases = read("a.jsonl", lines(row | {"split": "holdout"})).cases
    assert [(c.id, c.gold_answer, c.answer_label, c.split, c.conversation_id) for c in cases] == [
        ("c-turn-1", None, None, "holdout", "c"),
        ("c-turn-2", "Green", (5, 5), "holdout", "c"),
    ]


def test_a_turns_passages_are_its_own(read):
    turns = talk()
    turns[1]["retrieval_context"] = ["Cats purr."]
    first, second = read("a.jsonl", lines({"turns": turns})).cases
    assert ([p.text for p in first.passages], second.passages) == (["Cats purr."], None)


def test_a_request_that_repeats_earlier_messages_is_one_case(read):
    reply = {"choices": [{"message": {"role": "assistant", "content": "Green."}}]}
    row = {"request": {"messages": talk(TEXTS[:3])}, "response": reply}
    [case] = read("a.jsonl", lines(row)).cases
    assert (case.query, case.answer, case.history) == ("Its eyes?", "Green.", BEFORE)


def test_what_is_said_before_a_tool_is_called_is_not_the_answer(read):
    call = [
        {"role": "user", "content": "A cat?"},
        {"role": "assistant", "content": "Let me look.", "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "Cats purr."},
    ]
    answered = [*call, {"role": "assistant", "content": "Yes."}]
    reading = read("a.jsonl", lines({"id": 1, "messages": answered}, {"id": 2, "messages": call}))
    assert [case.answer for case in reading.cases] == ["Yes.", None]
    assert reading.cases[0].passages is None and reading.warnings


def test_a_follow_up_is_told_apart_by_the_questions_before_it(read, tmp_path):
    def talks(answer):
        return [{"messages": talk([pet, answer, "Why?", pet + answer])} for pet in ("Cat", "Dog")]

    golden = read("a.jsonl", lines(*talks("."))).cases
    assert {case.id for case in read("b.jsonl", lines(*talks("!")[::-1])).cases} == {
        case.id for case in golden
    }
    config = DatasetConfig(path="a.jsonl")
    joined = sources.with_outputs(golden, tmp_path / "b.jsonl", config, tmp_path)
    assert [case.answer for case in joined.cases] == ["!", "Cat!", "!", "Dog!"]
    assert [case.history for case in joined.cases] == [case.history for case in golden]
    assert not joined.warnings


@pytest.mark.parametrize(
    "history",
    [
        [["A cat?", "Yes."]],
        [{"question": "A cat?", "answer": "Yes."}],
        "[HumanMessage(content='A cat?'), AIMessage(content='Yes.')]",
    ],
)
def test_a_history_may_be_pairs_or_printed(read, history):
    [case] = read("a.jsonl", lines({"query": "Its eyes?", "chat_history": history})).cases
    assert case.history == BEFORE


def test_a_history_that_does_not_say_who_spoke_draws_a_warning(read):
    [warning] = read("a.jsonl", lines({"query": "Its eyes?", "history": TEXTS[:2]})).warnings
    assert "history" in warning


@pytest.mark.wording
@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([{"role": "assistant", "content": "Hello."}], "none of its messages is the user's"),
        (talk(speakers=("Kunde", "assistant")), "Kunde is not a known role"),
        (talk(TEXTS * 251), "1,004 messages are past the limit of 1,000"),
        (json.dumps(talk())[:-20], "cut off"),
    ],
    ids=range(4),
)
def test_a_conversation_that_cannot_be_read_is_refused(refusal, messages, cause):
    said = refusal("a.jsonl", lines({"messages": messages}))
    assert "line 1, field messages: " in said and cause in said
