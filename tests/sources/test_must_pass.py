"""A case that is meant to be marked is marked, or its file is refused."""

import json

import pandas as pd
import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.marks import is_marked
from tests.support.project import case


def marked(reading):
    return [is_marked(one.tags) for one in reading.cases]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [(yes, True) for yes in ("true", "TRUE", "Yes", " Y", "x", "X", "1", "1.0", "1,0", "✓", "✔️")]
    + [(no, False) for no in ("", "false", "No", "n", "0", "0.0", "-", "N/A")],
)
def test_a_value_is_read_and_stored_as_it_was_typed(read, typed, expected):
    reading = read("a.csv", f"query;must_pass\nWhy?;{typed}\n")
    assert marked(reading) == [expected]
    assert reading.cases[0].tags.get("must_pass", "") == typed.strip()


@pytest.mark.parametrize(
    "name",
    ["Must Pass", "MUST-PASS", "mustPass", "Must pass? (Y/N)", "is_must_pass", "tags.must_pass"],
)
def test_any_spelling_of_the_name_is_read_from_a_workbook_and_a_data_frame(read, tmp_path, name):
    frame = pd.DataFrame({"query": ["A?", "B?", "C?"], name: [1.0, None, 0.0]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    assert marked(read("a.xlsx")) == [True, False, False]
    assert marked(sources.from_records(frame.to_dict("records"), "Cases")) == [True, False, False]


@pytest.mark.parametrize(
    "fields",
    [
        {"must_pass": True},
        {"tags": {"Must Pass": "Y"}},
        {"tags": ["smoke", "must-pass"]},
        {"tags": "smoke, must_pass"},
        {"tags": "must_pass=yes"},
        {"signals": {"must_pass": 1}},
        {"review": {"gate": {"mustPass": True}}},
        {"metadata": '{"must_pass": true}'},
        {"success": True, "testIdx": 0, "vars": {"must_pass": "x"}},
    ],
)
def test_a_mark_is_found_wherever_a_record_has_it(read, fields):
    assert marked(read("a.jsonl", json.dumps({"query": "Why?"} | fields))) == [True]


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.csv", "query,Must Pass\nA?,y\nB?,maybe\n", "a.csv, row 3, column Must Pass"),
        ("a.jsonl", '{"query": "A?", "tags": {"must_pass": 2}}', "line 1, field must_pass"),
        ("a.jsonl", '{"query": "A?", "must_pass": [true]}', "field must_pass"),
        ("a.csv", "query,must_pas\nA?,yes\n", "column must_pas"),
        ("a.csv", "query,passage,must_pass\nA?,P,y\nA?,Q,n\n", "row 3, column must_pass"),
        ("a.jsonl", '{"query": "A?", "must_pass": 1, "tags": {"must_pass": 0}}', "line 1"),
    ],
)
def test_a_doubtful_mark_is_refused_with_its_place(refusal, name, content, place):
    assert place in refusal(name, content)


def test_a_note_about_marks_is_no_mark(read):
    assert marked(read("a.csv", "query,must_pass_reason\nA?,Legal asked\n")) == [False]


def test_with_a_row_for_each_passage_any_row_marks_its_case(read):
    rows = "A?,P,\nA?,Q,Yes\nA?,R,x\nB?,P,no\nB?,Q,0\n"
    assert marked(read("a.csv", "query,passage,must_pass\n" + rows)) == [True, False]


def test_a_mark_among_the_outputs_counts(tmp_path):
    (path := tmp_path / "o.csv").write_text("id,answer,Must Pass\na,Yes.,x\nb,No.,\n")
    golden, config = [Case("a", "A?"), Case("b", "B?")], DatasetConfig(path="golden.jsonl")
    assert marked(sources.with_outputs(golden, path, config, tmp_path)) == [True, False]


def test_the_gate_reads_a_mark_that_only_the_stored_baseline_has(workspace):
    workspace.evaluate([case("q7", 5, tags={"Must Pass": "Yes"}), case("q8", 5, must_pass="N")])
    workspace.write([case("q7", 1, version="2"), case("q8", 1, version="2")])
    conditions = workspace.cli("gate", "--json", status=1)["conditions"]
    reasons = [one["reason"] for one in conditions if one["outcome"] == "fail"]
    assert any("q7" in reason and "q8" not in reason for reason in reasons)
