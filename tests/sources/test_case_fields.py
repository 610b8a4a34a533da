"""Labels by rubric, history, conversations' and traces' ids, and known evidence."""

import json
from dataclasses import replace

import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import NamedLabel, Turn

RECORD = {
    "id": "t2",
    "query": "And its eyes?",
    "answer": "Green.",
    "passages": [{"id": "d1", "text": "They are green.", "labels": {"fresh": "yes"}}],
    "labels": {"polite": "pass", "faithfulness": [{"start": 0, "end": 6, "label": "supported"}]},
    "history": [{"role": "user", "content": "A cat?"}, {"role": "assistant", "content": "Yes."}],
    "conversation_id": "c1",
    "trace_id": "abc",
    "evidence_ids": ["d1", "d9"],
}
LABELS = (NamedLabel("polite", "pass"), NamedLabel("faithfulness", "supported", 0, 6))


def test_they_are_read_without_a_word_and_written_back(read):
    reading = read("a.jsonl", json.dumps(RECORD))
    [case] = reading.cases
    assert case.labels == LABELS
    assert case.history == (Turn("user", "A cat?"), Turn("assistant", "Yes."))
    assert reading.notes == reading.warnings == []
    assert sources.to_record(replace(case, tags={})) == RECORD
    assert sources.from_records([sources.to_record(case)], "again").cases == [case]


def test_columns_that_were_tags_stay_tags(read):
    header = "query,history,polite_label,conversation_id,labels.polite\n"
    [case] = read("a.csv", header + "q,none yet,pass,c1,fail\n").cases
    assert list(case.tags) == ["history", "polite_label", "conversation_id", "labels.polite"]
    assert (case.history, case.conversation_id) == ((), "c1")
    assert case.labels == (NamedLabel("polite", "fail"),)


@pytest.mark.parametrize("typed", ["d1; d2", "[d1, d2]", "['d1' 'd2']", [{"id": "d1"}, "d2"]])
def test_evidence_ids_may_be_typed_in_many_ways(read, typed):
    [case] = read("a.jsonl", json.dumps({"query": "q", "relevant_ids": typed})).cases
    assert case.evidence_ids == ("d1", "d2")


def test_a_conversation_id_that_is_none_joins_no_cases(read):
    rows = [{"query": "q", "conversation_id": "N/A"}, {"query": "r", "conversation_id": [1]}]
    reading = read("a.jsonl", "\n".join(map(json.dumps, rows)))
    assert [case.conversation_id for case in reading.cases] == [None, None]
    [warning] = reading.warnings
    assert "line 2" in warning and "conversation_id" in warning


def test_other_things_under_labels_are_no_error(read):
    [case] = read("a.jsonl", '{"query": "q", "labels": {"topics": ["a", "b"]}}').cases
    assert case.labels == ()


def test_with_one_row_a_passage_a_label_is_the_cases_or_the_passages(read):
    rows = "query,passage,labels.polite,labels.odd,passage_labels.fresh\nq,x,pass,1,yes\nq,y,,2,no"
    reading = read("a.csv", rows)
    [case] = reading.cases
    assert case.labels == LABELS[:1]
    assert [passage.labels[0].level for passage in case.passages] == ["yes", "no"]
    [warning] = reading.warnings
    assert "odd" in warning


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"labels": {"f": [{"start": 5, "end": 2, "label": "x"}]}}, "labels.f"),
        ({"history": [{"role": "user", "content": "a"}, "b"]}, "history"),
    ],
)
def test_a_malformed_one_is_refused(refusal, change, field):
    assert f"line 1, field {field}" in refusal("a.jsonl", json.dumps(RECORD | change))


@pytest.mark.parametrize(("answer", "kept"), [("Green.", LABELS), ("Blue.", ())])
def test_outputs_keep_history_and_evidence_but_only_labels_of_the_same_text(
    read, tmp_path, answer, kept
):
    [golden] = read("a.jsonl", json.dumps(RECORD)).cases
    output = {"id": "t2", "answer": answer, "passages": ["They are green."]}
    (tmp_path / "o.jsonl").write_text(json.dumps(output))
    config = DatasetConfig(path="a.jsonl")
    [case] = sources.with_outputs([golden], tmp_path / "o.jsonl", config, tmp_path).cases
    assert (case.history, case.evidence_ids) == (golden.history, ("d1", "d9"))
    assert (case.conversation_id, case.trace_id, case.labels) == ("c1", None, kept)
    assert case.passages[0].labels == (NamedLabel("fresh", "yes"),)


@pytest.mark.parametrize(
    ("grades", "evidence"), [({}, ("b", "c")), ({"0": 2, "1": 3, "2": 4}, ("c",))]
)
def test_the_relevant_passages_of_qrels_are_evidence_retrieved_or_not(
    read, tmp_path, grades, evidence
):
    parts = {"queries": "1\tq\n", "corpus": "a\tx\n", "qrels": "1 0 a 0\n1 0 b 1\n1 0 c 2\n"}
    for name, content in parts.items():
        (tmp_path / name).write_text(content)
    [case] = read("run", "1 Q0 a 1 0.5 r\n", grades=grades, **{name: name for name in parts}).cases
    assert case.evidence_ids == evidence
