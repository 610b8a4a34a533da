"""Other tools' exports, and the advice that a doubtful file draws."""

import json
import re
import tomllib

import pandas as pd
import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError

Q, A, G = "When is it open?", "From nine to five.", "Nine to five daily."
P = ["The shop opens at nine each day.", "It shuts at five each day."]
WHOLE, GOLDEN, PLAIN = (Q, A, G, P), (Q, None, G, None), (Q, A, None, None)
RETRIEVED = (Q, A, None, P)
SPAN = {"context.span_id": "s", "input": Q}
PROMPTFOO = {"id": "new-each-time", "success": True, "testIdx": 0, "promptIdx": 0}
NODE = (
    "NodeWithScore(node=TextNode(id_='n{}', relationships={{<NodeRelationship.SOURCE: '1'>: "
    "RelatedNodeInfo(node_id='d')}}, text='{}'), score=0.8)"
)


def content(name, rows):
    if name.endswith(".csv"):
        return pd.DataFrame(rows).to_csv(index=False)
    return json.dumps(rows) if name.endswith(".json") else "\n".join(map(json.dumps, rows))


def texts(case):
    passages = case.passages and [passage.text for passage in case.passages]
    return case.query, case.answer, case.gold_answer, passages


def printed(template):
    return f"[{', '.join(template.format(*numbered) for numbered in enumerate(P))}]"


BEDROCK = {
    "prompt": {"content": [{"text": Q}]},
    "referenceResponses": [{"content": [{"text": G}]}],
    "output": {
        "text": A,
        "retrievedPassages": {"retrievalResults": [{"content": {"text": p}} for p in P]},
    },
}
RESULT = PROMPTFOO | {
    "vars": {"ask": Q, "context": P, "wanted": G},
    "response": {"output": A},
    "testCase": {"assert": [{"type": "factuality", "value": "{{wanted}}"}]},
}
AZURE = {"inputs.query": Q, "inputs.response": "old", "outputs.response": A, "line_number": 0}
MLFLOW = {"request": Q, "response": A, "expected_response": G}
EXAMPLE = {"input": {"question": Q}, "reference_output": {"answer": G}, "repetition_number": 1}
# The tool that is named, the file, its rows, and the query, answer, gold answer and passages.
EXPORTS = [
    ("Bedrock", "a.jsonl", [{"conversationTurns": [BEDROCK]}], WHOLE),
    ("Bedrock", "a.jsonl", [{"prompt": Q, "modelResponses": [{"response": A}]}], PLAIN),
    (
        "promptfoo",
        "a.json",
        {"results": {"results": [RESULT | {"vars": {"query": Q, "context": P, "wanted": G}}]}}
        | {"config": {"providers": [{"id": "p"}], "tests": [{"vars": {"query": Q}}]}},
        WHOLE,
    ),
    ("promptfoo", "a.csv", [{"query": Q, "[p] {{query}}": f"[PASS] {A}"}], PLAIN),
    ("promptfoo", "a.csv", [{"query": Q, "[p] x": A, "Status": "FAIL"}], PLAIN),
    (
        "promptfoo",
        "a.csv",
        [{"query": Q, "[p] x": f"[FAIL] (0.00, a: 0.10)\n\nToo long\n---\n{A}\n\nFail Reason: x"}],
        PLAIN,
    ),
    (
        "promptfoo",
        "a.csv",
        [{"query": Q, "context": "file://a.md", "__expected2": f"equals: {G}"}],
        GOLDEN,
    ),
    (
        "Phoenix",
        "a.csv",
        [SPAN | {"document_position": n, "reference": p} for n, p in enumerate(P)][::-1],
        (Q, None, None, P),
    ),
    ("Phoenix", "a.csv", [SPAN | {"output": A, "reference": "\n\n".join(P)}], RETRIEVED),
    ("Phoenix", "a.csv", [EXAMPLE | {"example_id": "e", "output": A}], (Q, A, G, None)),
    ("Phoenix", "a.csv", [{"example_id": "e", "input": {"q": Q}, "output": {"a": G}}], GOLDEN),
    (
        "LangSmith",
        "a.jsonl",
        [{"inputs": {"question": Q}, "outputs": {"answer": G, "contexts": P}, "dataset_id": "d"}],
        GOLDEN,
    ),
    (
        "LangSmith",
        "a.csv",
        [
            {
                "inputs": json.dumps({"question": Q}),
                "reference_outputs": json.dumps({"answer": G}),
                "outputs": json.dumps({"answer": A, "documents": P}),
            }
        ],
        WHOLE,
    ),
    ("Azure", "a.json", {"rows": [AZURE], "metrics": {}}, PLAIN),
    ("MLflow", "a.jsonl", [MLFLOW | {"retrieved_context": [{"content": p} for p in P]}], WHOLE),
    (
        "MLflow",
        "a.jsonl",
        [{"inputs": {"query": Q}, "expectations": {"expected_facts": [G]}}],
        GOLDEN,
    ),
    ("MLflow", "a.csv", [{"inputs": Q, "outputs": A, "targets": G}], (Q, A, G, None)),
    (
        "Haystack",
        "a.json",
        {"questions": [Q], "contexts": [P], "true_answers": [G], "predicted_answers": [A]},
        WHOLE,
    ),
    (
        "Haystack",
        "a.csv",
        [
            {
                "query": Q,
                "replies": [A],
                "documents": printed("Document(id=a{}, content: '{}', score: 1)"),
            }
        ],
        RETRIEVED,
    ),
    (
        "LlamaIndex",
        "a.csv",
        [{"query": Q, "response": A, "source_nodes": printed(NODE)}],
        RETRIEVED,
    ),
    (
        "LlamaIndex",
        "a.json",
        {"examples": [{"query": Q, "reference_contexts": P, "reference_answer": G}]},
        GOLDEN,
    ),
    ("ragas", "a.csv", [{"question": Q, "answer": A, "contexts": P, "ground_truth": [G]}], WHOLE),
    ("ragas", "a.csv", [{"question": Q, "answer": A, "user_input": Q, "response": A}], PLAIN),
    ("DeepEval", "a.json", {"testCases": [{"input": Q, "actualOutput": A}]}, PLAIN),
    (None, "a.csv", [{"input": json.dumps(Q), "output": json.dumps(A)}], PLAIN),
    (None, "a.csv", [{"input": json.dumps({"args": [Q], "kwargs": {}}), "output": A}], PLAIN),
    (None, "a.csv", [{"User Query": Q, "Bot Reply": A, "Correct Answer": G, "Top Docs": P}], WHOLE),
    (
        None,
        "a.jsonl",
        [{"query": Q, "result": A, "source_documents": [[{"text": p}, 1] for p in P]}],
        RETRIEVED,
    ),
]

every_export = pytest.mark.parametrize(
    ("tool", "name", "rows", "expected"), EXPORTS, ids=range(len(EXPORTS))
)


@every_export
def test_an_export_is_recognised_and_read(read, tool, name, rows, expected):
    reading = read(name, content(name, rows))
    assert list(map(texts, reading.cases)) == [expected]


@pytest.mark.wording
@every_export
def test_a_note_names_the_tool(read, tool, name, rows, expected):
    notes = read(name, content(name, rows)).notes
    named = [note for note in notes if note.startswith("Recognised")]
    assert [tool in note for note in named] == [True] if tool else not named


def test_promptfoos_ids_and_order_are_not_a_cases(read):
    first = RESULT | {"vars": {"query": Q}, "response": {"output": "one"}}
    second = first | {"id": "other", "promptIdx": 1, "response": {"output": "two"}}
    one = read("a.jsonl", content("a.jsonl", [first, second]))
    other = read("a.jsonl", content("a.jsonl", [second | {"id": "x"}, first | {"id": "y"}]))
    assert one.cases == other.cases
    assert "--filter-providers" in one.warnings[0]


@pytest.mark.parametrize(
    "rows",
    [
        [{"query": q, "[p] x": a} for q, a in [(Q, f"[PASS] {A}"), ("Why?", "[ERROR] timed out")]],
        [
            EXAMPLE | {"example_id": "e", "output": A, "error": ""},
            EXAMPLE | {"example_id": "f", "output": "", "error": "timed out"},
        ],
    ],
)
def test_a_failed_request_is_missing_and_not_an_answer(read, rows):
    good, failed = read("a.csv", content("a.csv", rows)).cases
    assert (good.answer, good.missing) == (A, None)
    assert failed.answer is None and failed.missing


def test_repetitions_of_an_example_are_cases_that_belong_together(read):
    rows = [EXAMPLE | {"example_id": "e", "output": A, "repetition_number": n} for n in (1, 2)]
    cases = read("a.json", json.dumps(rows)).cases
    assert [(case.id, case.conversation_id) for case in cases] == [("e", "e"), ("e-run-2", "e")]


def test_a_passage_retrieved_twice_keeps_both_places(read):
    found = [{"id": "d", "text": "x"}, {"id": "e", "text": "y"}, {"id": "d", "text": "x"}]
    reading = read("a.jsonl", json.dumps({"query": Q, "passages": found}))
    assert [passage.id for passage in reading.cases[0].passages] == ["d", "e", "d-2"]
    assert "line 1" in reading.warnings[0]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"query": f'"{Q}"', "answer": f'"{A}"'}, (f'"{Q}"', f'"{A}"', None, None)),
        ({"question": Q, "answer": A, "truth": "true", "model": "gpt-4o"}, PLAIN),
        ({"question": Q, "answer": A, "doc": "Opening hours", "source": "The FAQ page"}, PLAIN),
        ({"question": Q, "reference": G, "notes": "Ask the owner about this one."}, GOLDEN),
    ],
)
def test_what_only_resembles_a_role_is_left_as_it_is_without_a_word(read, row, expected):
    reading = read("a.csv", content("a.csv", [row]))
    assert (texts(reading.cases[0]), reading.warnings) == (expected, [])


def test_a_logged_request_beside_a_plain_query_gives_neither_id_nor_tags(read):
    request = {"id": "new-each-time", "query": "rewritten"}
    [nested] = read("a.jsonl", json.dumps({"question": Q, "request": request})).cases
    [cell] = read(
        "a.csv", content("a.csv", [{"question": Q, "request": json.dumps(request)}])
    ).cases
    assert nested.id == cell.id != "new-each-time"
    assert nested.tags == cell.tags == {}


def said_about(read, name, columns):
    try:
        reading = read(name, columns=columns)
    except RelevanceError as error:
        return str(error)
    return "\n".join(reading.warnings + reading.notes)


def suggested(said):
    """The settings that a message offers to be pasted."""
    text = r'"(?:[^"\\]|\\.)*"'
    settings = re.findall(rf"columns\.\w+ = (?:{text}|\[{text}(?:, {text})*\])", said)
    return tomllib.loads("\n".join(settings)).get("columns", {})


LONG = (
    '[provider] A "prompt" whose label is a good deal longer than a message would show: {{query}}'
)
DOUBTFUL = [
    ("a.csv", {"Frage": Q, "Antwort": A, "Quellen": P}, RETRIEVED),
    ("a.csv", {"question": Q, "answer": G, "response": A}, (Q, A, G, None)),
    ("a.csv", {"question": Q, "answer": G, "rag_answer": A}, (Q, A, G, None)),
    ("a.csv", {"question": Q, "answer": A, "target": G, "sources": P}, WHOLE),
    ("a.csv", {"query": json.dumps({"frage": Q, "lang": "en"}), "answer": A}, PLAIN),
    ("a.jsonl", {"query": {"frage": Q, "lang": "en"}, "answer": A}, PLAIN),
    ("a.csv", {"query": Q, "answer": json.dumps({"summary": A, "n": 1})}, PLAIN),
    ("a.csv", {"query": Q, "answer": A, "chunks": 2, "found": P}, RETRIEVED),
    ("a.csv", {"query": Q, "answer": A, "passages": 2}, PLAIN),
    ("a.jsonl", {"query": Q, "answer": A, "documents": ["a.pdf", "b.pdf"], "found": P}, RETRIEVED),
    ("a.csv", {"query": Q, LONG: f"[PASS] {A}", "[other] x": "[PASS] Never."}, PLAIN),
    ("a.jsonl", RESULT | {"vars": {"ask": Q, "lang": "en"}, "testCase": {}}, PLAIN),
    (
        "a.jsonl",
        {
            "inputs": {"question": Q},
            "outputs": {"long": G, "short": "Nine to five."},
            "dataset_id": "d",
        },
        GOLDEN,
    ),
]


@pytest.mark.parametrize(("name", "row", "expected"), DOUBTFUL, ids=range(len(DOUBTFUL)))
def test_following_the_advice_gives_the_right_case(read, tmp_path, name, row, expected):
    (tmp_path / name).write_text(content(name, [row]))
    columns = suggested(said_about(read, name, {}))
    assert columns
    columns |= suggested(said_about(read, name, columns))  # a refusal comes before any warning
    reading = read(name, columns=columns)
    assert (texts(reading.cases[0]), reading.warnings) == (expected, [])


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("a.csv", {"user_input": Q, "response": A, "faithfulness": 0.5}),
        ("a.json", {"input": Q, "actualOutput": A, "metricsData": [{"name": "F", "score": 0.5}]}),
        ("a.csv", {"input": Q, "f_execution_details": {"status": "ok"}, "f_score": {"score": 0.5}}),
        ("a.jsonl", RESULT | {"vars": {"query": Q}, "namedScores": {"f": 0.5}}),
    ],
)
def test_another_tools_scores_become_signals_as_advised(read, name, row):
    reading = read(name, content(name, [row]))
    assert reading.cases[0].signals == {}
    [case] = read(name, columns=suggested("\n".join(reading.notes))).cases
    assert list(case.signals.values()) == [0.5]


def test_outputs_are_told_to_rename_since_a_mapping_must_fit_the_datasets_own_file(tmp_path):
    (tmp_path / "o.jsonl").write_text(json.dumps({"id": "a", "answer": A, "sources": P}))
    config = DatasetConfig(path="golden.jsonl")
    reading = sources.with_outputs([Case("a", Q)], tmp_path / "o.jsonl", config, tmp_path)
    assert "sources" in reading.warnings[0] and "columns." not in reading.warnings[0]


@pytest.mark.wording
@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("a.jsonl", {"query": Q, "passages": 3}, "field passages: 3 is a number"),
        ("a.csv", {"role": "user", "content": Q}, "a whole conversation in each row"),
        (
            "a.csv",
            {"query": Q, "documents": f"[Document(id=a, content: '{'x' * 100}...')]"},
            "Haystack prints only the first 100 characters",
        ),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(refusal, name, row, cause):
    assert cause in refusal(name, content(name, [row]))


@pytest.mark.parametrize("typed", ["1,200.5", "1.200,5", "1 200,5", "1\u202f200.5", "1'200.5"])
def test_a_number_with_two_marks_has_one_reading(read, typed):
    assert read("a.csv", f"query;signals.n\nq;{typed}\n").cases[0].signals == {"n": 1200.5}


@pytest.mark.parametrize("cells", [["1,20.5"], ["1,200,5"], ["1,200"], ["1.200,5", "1.300"]])
def test_a_number_with_no_reading_or_two_is_refused(refusal, cells):
    rows = "".join(f"q{number};{typed}\n" for number, typed in enumerate(cells))
    assert "column signals.n" in refusal("a.csv", "query;signals.n\n" + rows)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize(
    "documents",
    [
        {"d1": P[0], "d2": P[1]},
        [{"d1": {"content": P[0]}}, {"d2": {"content": P[1], "title": "T"}}],
    ],
)
def test_documents_may_be_keyed_by_their_ids(read, name, documents):
    [case] = read(name, content(name, [{"question": Q, "documents": documents}])).cases
    assert [(p.id, p.text) for p in case.passages] == [("d1", P[0]), ("d2", P[1])]
    assert case.tags == {}


@pytest.mark.parametrize(
    "given",
    [
        {"retrieved_context_ids": ["d1", "d2"]},
        {"contexts": ["doc_1", "doc_2"]},
        {"retrieved": [{"chunk_id": "d1", "score": 0.5}]},
    ],
)
def test_ids_without_their_texts_are_missing_passages(read, given):
    reading = read("a.jsonl", json.dumps({"question": Q, "answer": A} | given))
    assert texts(reading.cases[0]) == PLAIN and reading.cases[0].missing and reading.warnings
    off = read("a.jsonl", columns={"passages": "", "passage_ids": ""})
    assert not off.cases[0].missing


def test_a_table_in_a_sheet_that_deepeval_did_not_write_is_one_passage(read):
    table = "| day | opens |\n|---|---|\n| Monday | nine |"
    row = {"question": Q, "answer": A, "retrieval_context": table}
    assert texts(read("a.csv", content("a.csv", [row])).cases[0]) == (Q, A, None, [table])


def test_a_cut_cell_costs_only_its_own_case(read):
    whole = json.dumps({"answer": A, "documents": P})
    rows = [{"id": size, "question": Q, "output": whole[:size]} for size in (999, 60, 15)]
    found = read("a.csv", content("a.csv", rows)).cases
    assert list(map(texts, found)) == [RETRIEVED, PLAIN, (Q, None, None, None)]
    assert [bool(case.missing) for case in found] == [False, True, True]
