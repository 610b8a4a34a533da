"""A case's evidence texts, as people type them and as other tools export them."""

import json
from dataclasses import replace

import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig

Q, A, B, GOT = "How long?", "It lasts a day, or so.", "Bikes are free.", "Helmets are optional."


def one(read, row, name="a.jsonl", **config):
    [case] = read(name, json.dumps(row), **config).cases
    return case.evidence_texts, case.passages and [passage.text for passage in case.passages]


@pytest.mark.parametrize(
    ("typed", "texts"),
    [
        ([A, B, A, "", None], (A, B)),
        (A, (A,)),
        (str([A, B]), (A, B)),
        ([{"id": "d1", "text": A}, {"page_content": B}], (A, B)),
        ({"id": "d1", "text": A}, (A,)),
        ({"d1": A, "d2": B}, (A, B)),
        (1911, ("1911",)),
        ("N/A", ()),
        (None, ()),
    ],
)
def test_they_may_be_typed_in_many_ways(read, typed, texts):
    reading = read("a.jsonl", json.dumps({"query": Q, "evidence_texts": typed}))
    [case] = reading.cases
    assert (case.evidence_texts, case.passages, case.tags) == (texts, None, {})
    assert reading.notes == reading.warnings == []
    assert sources.from_records([sources.to_record(case)], "again").cases == [case]


def test_the_rows_of_a_case_each_add_theirs(read):
    rows = f'query,passage,Evidence Text\nq,x,"{A}"\nq,y,{B}\nq,z,\n'
    assert read("a.csv", rows).cases[0].evidence_texts == (A, B)


@pytest.mark.parametrize(
    ("row", "passages"),
    [
        ({"user_input": Q, "reference_contexts": [f"<1-hop>\n\n{A}", f"<2-hop>\n\n{B}"]}, None),
        ({"question": Q, "ground_truth_context": [A, B], "contexts": [GOT]}, [GOT]),
        ({"question": Q, "contexts": [A, B], "ground_truth": "g", "evolution_type": "x"}, None),
        ({"input": Q, "context": [A, B], "retrieval_context": [GOT]}, [GOT]),
        ({"input": Q, "context": [A, B], "actualOutput": "a"}, None),
        ({"input": Q, "context": [A, B], "expected_output": "g"}, None),
        ({"query": Q, "expected_texts": [A, B], "retrieved_texts": [GOT]}, [GOT]),
        ({"queries": {"q": Q}, "relevant_docs": {"q": [1, 2]}, "corpus": {1: A, 2: B}}, None),
        ({"request": Q, "expected_retrieved_context": [{"content": A}, {"content": B}]}, None),
    ],
)
def test_other_tools_ideal_contexts_are_evidence(read, row, passages):
    assert one(read, row if "queries" in row else [row], "a.json") == ((A, B), passages)


def test_deepeval_joins_them_with_pipes_in_csv(read):
    [case] = read("a.csv", f'input,retrieval_context,context\nq,{GOT},"{A}|{B}"\n').cases
    assert case.evidence_texts == (A, B)


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"query": Q, "answer": "a", "context": [GOT]}, {}),
        ({"input": Q, "output": "a", "expected_output": "g", "context": [GOT]}, {}),
        ({"input": Q, "actual_output": "a", "context": [GOT]}, {"passages": "context"}),
        ({"query": Q, "passages": [GOT], "reference_contexts": [A]}, {"evidence_texts": ""}),
    ],
)
def test_any_other_context_stays_passages(read, row, columns):
    assert one(read, row, columns=columns) == ((), [GOT])


def test_ids_flags_and_broken_lists_are_no_evidence_and_no_error(read):
    ids = read("a.csv", "query,gold_context\nq,doc-1\n")
    assert (ids.cases[0].evidence_texts, ids.cases[0].tags) == ((), {"gold_context": "doc-1"})
    assert "evidence_ids" in ids.warnings[0]
    assert read("a.csv", "query,gold_context\nq,yes\n").cases[0].tags == {"gold_context": "yes"}
    broken = read("a.jsonl", json.dumps({"query": Q, "reference_contexts": "['cut off"}))
    assert broken.cases[0].evidence_texts == () and "reference_contexts" in broken.warnings[0]


def test_they_are_the_datasets_whatever_the_outputs_say(read, tmp_path):
    [golden] = read("a.jsonl", json.dumps({"id": "q", "query": Q, "evidence_texts": A})).cases
    output = {"id": "q", "passages": [GOT], "evidence_texts": [GOT]}
    (tmp_path / "o.jsonl").write_text(json.dumps(output))
    config = DatasetConfig(path="a.jsonl")
    [case] = sources.with_outputs([golden], tmp_path / "o.jsonl", config, tmp_path).cases
    assert replace(case, passages=None) == golden
