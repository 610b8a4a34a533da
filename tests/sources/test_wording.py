"""How a file's faults and doubts are explained. The other files test what is read, and where."""

import json

import pytest

pytestmark = pytest.mark.wording

USER = {"role": "user", "content": "A cat?"}
PROMPTFOO = {"success": True, "testIdx": 0, "vars": {"query": "q"}, "response": {"output": "a"}}


def write(content):
    """A file's name and text: CSV as it is, and a list of records as JSON Lines."""
    if isinstance(content, str):
        return "a.csv", content
    return "a.jsonl", "\n".join(json.dumps({"query": "q"} | record) for record in content)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ([{"answer_label": 7}], "7 is not a grade"),
        ([{"answer_label": 0}] * 50, "and 30 more problems."),
        ([{"id": "a"}, {"id": "a", "query": "r"}], "line 1 has the id a too"),
        ([{}, {"query": None, "answer": "x"}], "there is no query"),
        ([{"signals": {"up": float("inf")}}], "up: inf is not a finite number"),
        ([{"passages": [{"id": "d"}]}], "passage 1: it has no text"),
        ([{"passages": [{"id": "d", "text": text} for text in "xy"]}], "two passages have the id"),
        ([{"retrieval_context": "a.|| x | y |"}], "Markdown table"),
        ([{"history": [USER, "b"]}], "message 2 lacks a role"),
        ([{"must_pass": [True]}], "this is a list"),
        ([{"must_pass": 1, "tags": {"must_pass": 0}}], "it differs"),
        ("query,Must Pass\nq,maybe\n", "'maybe' is"),
        ("query,must_pas\nq,yes\n", "this name is close to must_pass"),
        ("question,answer,response\nq,a,b\n", "could each hold the answer"),
        ("id,query,answer,passage\n1,q,a,x\n1,q,b,y\n", "it differs from row 2"),
    ],
)
def test_a_refusal_gives_its_cause(refusal, content, said):
    assert said in refusal(*write(content))


@pytest.mark.parametrize(
    ("line", "said"),
    [("{oops", "not valid JSON"), ('{"query": "t", "query": "u"}', "the key query is given twice")],
)
def test_a_line_that_is_no_record_gives_its_cause(refusal, line, said):
    assert said in refusal("a.jsonl", '{"query": "q"}\n' + line)


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"answer": "reply"}, "which is not among"),
        ({"passage_label": "Useful"}, "doesn't apply where one row is a case"),
    ],
)
def test_a_mapping_that_does_not_fit_gives_its_cause(refusal, columns, said):
    assert said in refusal("a.csv", "query,passages,Useful\nq,x,1\n", columns=columns)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ([{}, {}], "the query repeats"),
        ([{"pasages": ["x"]}], "pasages was not read as passages"),
        ([{"answer": "a"}, {"query": "r", "answer": None}], "the answer is null"),
        ([{"conversation_id": [1]}], "conversation_id is not used"),
        ([{"history": ["A cat?", "Yes."]}], "doesn't say who spoke"),
        ([{"passages": [{"id": "d", "text": "x"}] * 2}], "a passage is there twice"),
        ("query,passage,labels.odd\nq,x,1\nq,y,2\n", "the label odd differs"),
        ("query,signals.n\nq,1\nTotal,1\n", "this looks like a row of totals"),
    ],
)
def test_a_warning_gives_its_doubt(read, content, said):
    assert said in read(*write(content)).warnings[0]


@pytest.mark.parametrize(
    ("records", "said"),
    [
        ([PROMPTFOO | {"promptIdx": n} for n in (0, 1)], "2 prompts or providers, whose scores"),
        (
            [{"messages": [USER, {"role": "tool", "content": "Cats purr."}]}],
            "the result of a tool is not read as passages",
        ),
    ],
)
def test_a_warning_about_another_tools_file_gives_its_doubt(read, records, said):
    assert said in read("a.jsonl", "\n".join(map(json.dumps, records))).warnings[0]
