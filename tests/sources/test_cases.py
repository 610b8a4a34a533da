import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from relevance_assets import sources
from relevance_assets.domain.cases import Case, Label, Passage
from relevance_assets.domain.errors import RelevanceError


def one(**record):
    return sources.from_records([record], "cases").cases[0]


def texts(case):
    return [passage.text for passage in case.passages]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"query": "Which?", "gold_answer": ["Red", " ", "The blue one"]}'),
        ("a.jsonl", '{"question": "Which?", "ground_truths": ["Red", "The blue one"]}'),
        ("a.csv", "query,gold_answer\nWhich?,\"['Red', 'The blue one']\"\n"),
    ],
)
def test_a_list_of_gold_answers_is_a_choice(read, name, content):
    (case,) = read(name, content).cases
    assert (case.gold_answers, case.gold_answer) == (("Red", "The blue one"), "Red\nThe blue one")


def test_mlflows_expected_facts_are_all_required(read):
    (case,) = read("a.jsonl", '{"request": "Which?", "expected_facts": ["Red.", "Big."]}').cases
    assert (case.gold_answers, case.gold_answer) == ((), "Red.\nBig.")


def test_our_own_format_reads_without_a_word(read):
    reading = read(
        "a.jsonl",
        '{"id": "q1", "query": "q", "gold_answer": "g", "answer": "a", "answer_label": 4,'
        ' "passages": [{"id": "d7", "text": "t", "label": [4, 5], "score": 0.5}],'
        ' "tags": {"lang": "en"}, "signals": {"up": 1}, "split": "Holdout"}',
    )
    passages = (Passage("d7", "t", Label(4, 5), 0.5),)
    assert reading.cases == [
        Case("q1", "q", "g", "a", Label(4, 4), passages, {"lang": "en"}, {"up": 1.0}, "holdout")
    ]
    assert reading.notes == reading.warnings == []


def test_json_lines_load_no_slow_library(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"query": "q"}')
    script = (
        "import sys, pathlib; from relevance_assets import sources, config;"
        "sources.read(config.DatasetConfig(path=sys.argv[1]), pathlib.Path());"
        "print({'pandas', 'pyarrow', 'openpyxl', 'dagster'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.jsonl"])
    assert printed.strip() == b"set()"


def test_every_problem_is_reported_at_once_in_order(refusal):
    lines = [
        '{"id": "a", "query": "q", "answer_label": 7}',
        "{oops",
        '{"id": "a", "query": "r"}',
        '{"answer": "x"}',
        '{"query": "s", "signals": {"up": Infinity}, "passages": [{"id": "d"}]}',
        '{"query": "t", "query": "u"}',
        '{"query": "v", "passages": [{"id": "d", "text": "1"}, {"id": "d", "text": "2"}]}',
    ]
    expected = [
        "line 1, field answer_label",
        "line 2",
        "line 3, field id",
        "line 4, field query",
        "line 5, field signals",
        "line 5, field passages",
        "line 6",
        "line 7, field passages",
    ]
    for said, part in zip(refusal("a.jsonl", "\n".join(lines)).split("\n"), expected, strict=True):
        assert part in said


def test_a_long_list_of_problems_is_cut_and_counted(refusal):
    said = refusal("a.jsonl", '{"query": "q", "answer_label": 0}\n' * 50).splitlines()
    assert len(said) == 21 and " 30 " in said[-1]


def test_made_up_ids_ignore_outputs_and_rank():
    first, second = one(query="q", passages=["x", "y"]), one(query=" q ", passages=["y", "x", "x"])
    assert first.id == second.id
    x, y = (passage.id for passage in first.passages)
    assert [passage.id for passage in second.passages] == [y, x, f"{x}-2"]


def test_a_repeated_query_is_a_case_of_its_own_with_a_warning():
    reading = sources.from_records([{"query": "q"}] * 2, "cases")
    assert reading.cases[1].id == reading.cases[0].id + "-2"
    assert "record 2" in reading.warnings[0]


def test_unstorable_characters_are_replaced_with_a_warning(read):
    reading = read("a.jsonl", r'{"query": "a\u0000b", "passages": ["cut \ud83d"]}')
    assert (reading.cases[0].query, texts(reading.cases[0])) == ("a\ufffdb", ["cut \ufffd"])
    assert "U+FFFD" in reading.warnings[0]


@pytest.mark.parametrize(
    "typed", ["4-5", "4 – 5", "4 to 5", "[4, 5]", "4.0-5.0", [4, 5], ["4", 5.0]]
)
def test_a_range_may_be_typed_in_many_ways(typed):
    assert one(query="q", answer_label=typed).answer_label == (4, 5)


@pytest.mark.parametrize("typed", ["4,5", 4.5, True, 0, "5-4", [1, 2, 3], "good", [[4]]])
def test_nothing_is_rounded_into_a_grade(typed):
    with pytest.raises(RelevanceError, match="record 1, field answer_label"):
        one(query="q", answer_label=typed)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("['a b' 'c'\n \"it's\"]", ["a b", "c", "it's"]),
        ("array(['a', 'b'], dtype=object)", ["a", "b"]),
        ("[Document(metadata={'n': 1}, page_content='a ... b')]", ["a ... b"]),
        ([["a", "b"]], ["a", "b"]),
        (["['a', 'b']"], ["a", "b"]),
        ("[1] See [2]", ["[1] See [2]"]),
        ("[[Wiki]] link", ["[[Wiki]] link"]),
        ("a|b\n\nc", ["a|b\n\nc"]),
        ("None", ["None"]),
        (['[{"sku": 1}]'], ['[{"sku": 1}]']),
        ("[]", []),
    ],
)
def test_passages_are_read_as_tools_print_them(given, expected):
    assert texts(one(query="q", contexts=given)) == expected


@pytest.mark.wording
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("['a' 'b' ... 'z']", "numpy shortened"),
        ("['a', 'b", "cut off"),
        ([["id", "text"], ["id2", "text2"]], "lists inside a list"),
        (["x"] * 10_001, "limit of 10,000"),
        (["x" * 1_000_001], "limit of 1,000,000"),
        ("[" * 5000 + "'a'" + "]" * 5000, "20 levels"),
    ],
    ids=range(6),
)
def test_passages_that_cannot_be_trusted_are_refused(given, cause):
    with pytest.raises(RelevanceError, match=cause):
        one(query="q", contexts=given)


def test_deepeval_pipes_are_split_unless_a_table_is_near():
    assert texts(one(input="q", retrieval_context="a.|b.", context="ideal")) == ["a.", "b."]
    assert one(input="q", retrieval_context=None, context=["ideal"]).passages is None
    with pytest.raises(RelevanceError, match="field retrieval_context"):
        one(input="q", retrieval_context="a.|| x | y |")


def test_nested_exports_are_read_and_explained(read):
    run = {"vars": {"query": "q", "context": "c"}, "response": {"output": "a"}, "provider": "x"}
    reading = read("a.json", json.dumps({"results": {"results": [run]}}))
    [case] = reading.cases
    assert (case.query, case.answer, texts(case), case.tags) == ("q", "a", ["c"], {"provider": "x"})
    assert "vars.query" in reading.notes[0]


def test_two_columns_that_could_be_the_answer_need_the_mapping(read, refusal):
    content = "question,answer,response,votes\nq,gold,given,3\n"
    assert "answer, response" in refusal("a.csv", content)
    columns = {"answer": "Response", "gold_answer": "answer", "signals": ["votes"]}
    [case] = read("a.csv", columns=columns).cases
    assert (case.answer, case.gold_answer, case.signals) == ("given", "gold", {"votes": 3})
    assert "reply" in refusal("a.csv", columns={"answer": "reply"})


def test_a_misspelt_field_draws_a_warning(read):
    reading = read("a.jsonl", '{"query": "q", "pasages": ["x"]}')
    assert reading.cases[0].passages is None and "pasages" in reading.warnings[0]


def test_a_data_frames_arrays_and_gaps_are_understood():
    frame = pd.DataFrame(
        {
            "id": [1.0, 2.0],
            "question": ["q", "r"],
            "contexts": [np.array(["x", "y"]), np.nan],
            "answer": ["a", None],
            "answer_label": pd.array([4, pd.NA]),
        }
    )
    reading = sources.from_records(frame.to_dict("records"), "frame")
    first, second = reading.cases
    assert (first.id, texts(first), first.answer_label) == ("1", ["x", "y"], (4, 4))
    assert second == Case("2", "r")
    assert "record 2" in reading.warnings[0]
