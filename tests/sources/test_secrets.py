"""What other tools record beside a case stays in their files."""

import json

import pandas as pd
import pytest

from tests.support.project import without_suites
from tests.support.secrets import leaks
from tests.support.traced import App

Q, A, SECRET = "When is it open?", "From nine to five.", "smuggle-7f3a"
ANSWERED = 50  # with fewer, one failed request would keep the run from being a baseline
ERROR = f"401: {SECRET} is no key"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(*rows):
    return pd.DataFrame(rows).to_csv(index=False)


def promptfoo_result(number, **more):
    test = {"query": f"Question {number}?", "context": "Hours. [[passage 4]]", "lang": "lang-kept"}
    http = {"http": {"headers": {"set-cookie": "smuggle-cookie"}}, "sessionId": "smuggle-session"}
    return {
        "success": True,
        "testIdx": number,
        "promptIdx": 0,
        "vars": test,
        "provider": {"id": "https://rag.test/?key=smuggle-url", "label": "v2"},
        "testCase": {
            "vars": test,
            "metadata": {"topic": "hours"},
            "options": {"provider": {"config": {"apiKey": "smuggle-key"}}},
        },
        "response": {"output": "Eh. [[answer 2]]", "metadata": http},
        "metadata": {"topic": "hours", **http},
    } | more


def use_everything(workspace):
    """Returns what the commands printed."""
    root = workspace.root
    workspace.whole = True  # Dagster keeps logs of its own
    with without_suites():
        first = workspace.cli("run")
    workspace.whole = False
    pinned = workspace.cli("baseline", "pin")
    gated = workspace.cli("gate", status=3)
    results = [
        first,
        pinned,
        gated,
        workspace.cli("report", "--output", root / "report.html"),
        workspace.cli("export", root / "scores.parquet"),
        workspace.cli("baseline", "export", root / "baseline.zip"),
        workspace.cli("add", root / "added.jsonl", "--failing"),
    ]
    return "".join(result.output for result in results)


def test_secrets_in_an_export_are_stored_and_shown_nowhere(workspace):
    error = "401: smuggle-error is no key"
    failed = promptfoo_result(ANSWERED, success=False, error=error, response={"error": error})
    export = workspace.root / "results.json"
    export.write_text(
        json.dumps({"results": {"results": [*map(promptfoo_result, range(ANSWERED)), failed]}})
    )
    workspace.configure(support={"path": export.name})
    said = workspace.cli("convert", export).output
    assert "response.metadata.http.headers.set-cookie" in said
    assert "columns.tags" in said
    assert "smuggle" not in said + use_everything(workspace)

    found = leaks(["smuggle", "lang-kept"], workspace.root, skip=[export])
    assert "smuggle" not in found
    for place in ("relevance.duckdb, table", "baseline.zip, warehouse.duckdb, table", ".html"):
        assert any(place in where for where in found["lang-kept"])


def test_secrets_in_a_trace_are_stored_nowhere_and_its_ids_are_not_added(workspace):
    app = App()
    recorded = {
        "user.id": "smuggle-user",
        "metadata": '{"email": "smuggle@example.com"}',
        "http.request.header.authorization": "Bearer smuggle-token",
        "session.id": "session-41",
    }
    for _ in range(ANSWERED):
        with app.step("ask", "CHAIN", Q, "Eh. [[answer 2]]", **recorded):
            app.retrieve(Q, ["Hours. [[passage 4]]"])
    failed = app.ask("Dogs?", None, ["Leads. [[passage 5]]"])  # its error quotes made-up-key
    (traces := workspace.root / "traces.jsonl").write_text(app.json_lines())
    secrets = ["smuggle", "made-up-key"]
    assert list(leaks(secrets, traces)) == secrets
    workspace.configure(support={"path": traces.name})
    said = use_everything(workspace)

    assert [secret for secret in secrets if secret in said] == []
    assert leaks(secrets, workspace.root, skip=[traces]) == {}
    assert list(leaks([failed, "session-41", Q], workspace.root / "added.jsonl")) == [Q]


INPUTS = {"question": Q, "lang": "en", "client": {"key": SECRET}}
EXAMPLE = {"example_id": "e", "input": INPUTS, "metadata": {"user": SECRET}}
SPAN = {"context.span_id": "s", "input": Q, "context.trace_id": SECRET}
# The rows of a file, and the tags of its case.
FILES = {
    "promptfoo": (
        table({"query": Q, "lang": "en", "[p] x": A, "Status": "FAIL", "Comment": ERROR}),
        {"lang": "en"},
    ),
    "promptfoo, failed": (
        table({"query": Q, "[p] x": f"[ERROR] {ERROR}", "Grader Reason": ERROR}),
        {},
    ),
    "LangSmith": (
        table(
            {
                "inputs.question": Q,
                "inputs.lang": "en",
                "outputs.answer": None,
                "error": ERROR,
                "example_id": "e",
                "execution_time": 1,
            }
        ),
        {"inputs.lang": "en"},
    ),
    "LangSmith's dataset": (
        lines(
            {
                "inputs": INPUTS,
                "outputs": {"answer": A},
                "dataset_id": "d",
                "metadata": {"user": SECRET},
            }
        ),
        {"inputs.lang": "en"},
    ),
    "Phoenix": (
        lines(EXAMPLE | {"repetition_number": 1, "output": None, "error": ERROR}),
        {"input.lang": "en"},
    ),
    "Phoenix's dataset": (lines(EXAMPLE | {"output": {"answer": A}}), {"input.lang": "en"}),
    "Phoenix's documents": (table(SPAN | {"document_position": 0, "reference": A}), {}),
    "Phoenix's answers": (table(SPAN | {"output": A, "reference": A}), {}),
    "Phoenix's results": (
        table(
            {"input": Q, "lang": "en", "f_execution_details": json.dumps({"exceptions": [ERROR]})}
        ),
        {"lang": "en"},
    ),
    "Azure": (
        lines({"inputs.query": Q, "inputs.lang": "en", "outputs.f.error": ERROR, "line_number": 0}),
        {"inputs.lang": "en"},
    ),
    "Bedrock": (
        lines(
            {
                "inputRecord": {"prompt": Q, "category": "hours"},
                "modelResponses": [{"response": A}],
                "job": SECRET,
            }
        ),
        {"inputRecord.category": "hours"},
    ),
    "MLflow": (
        table({"request": Q, "response": A, "expected_response": A, "model_error_message": ERROR}),
        {},
    ),
    "MLflow's table": (table({"inputs": Q, "outputs": A, "relevance/v1/justification": ERROR}), {}),
    "LlamaIndex": (
        table({"query": Q, "response": A, "passing": False, "invalid_reason": ERROR}),
        {},
    ),
    "Haystack": (lines({"query": Q, "answers": [{"data": A}], "meta": {"key": SECRET}}), {}),
    "DeepEval": (
        lines(
            {
                "input": Q,
                "actualOutput": A,
                "additionalMetadata": {"lang": "en"},
                "trace": {"key": SECRET},
            }
        ),
        {"lang": "en"},
    ),
    "DeepEval's table": (
        table({"input": Q, "actual_output": A, "tools_called": json.dumps([{"key": SECRET}])}),
        {},
    ),
    "ragas": (
        table({"user_input": Q, "response": A, "lang": "en", "llm.key": SECRET}),
        {"lang": "en"},
    ),
    "a log": (
        lines(
            {"query": Q, "lang": "en", "metadata": {"topic": "t"}, "headers": {"cookie": SECRET}}
        ),
        {"lang": "en", "topic": "t"},
    ),
    "a sheet": (
        table({"query": Q, "No. of docs": "3", "doc.kind": "faq"}),
        {"no. of docs": "3", "doc.kind": "faq"},
    ),
}


@pytest.mark.parametrize(("content", "tags"), FILES.values(), ids=FILES)
def test_only_what_describes_the_test_is_a_tag(read, content, tags):
    reading = read("a.jsonl" if content.startswith("{") else "a.csv", content)
    assert [case.tags for case in reading.cases] == [tags]
    assert SECRET not in repr((list(reading.cases), reading.notes, reading.warnings))


def test_a_field_that_is_named_is_a_tag(read, refusal):
    content = lines(promptfoo_result(0))
    [case] = read("a.jsonl", content, columns={"tags": ["provider.label"]}).cases
    assert case.tags == {"vars.lang": "lang-kept", "provider.label": "v2", "topic": "hours"}
    assert "provider.name" in refusal("a.jsonl", columns={"tags": ["provider.name"]})
    cell = table({"query": Q, "meta": json.dumps({"lang": "en", "key": SECRET})})
    assert read("a.csv", cell, columns={"tags": ["meta.lang"]}).cases[0].tags == {"meta.lang": "en"}


def test_spans_that_are_read_row_by_row_give_no_tags(read):
    span = {"context.trace_id": "t", "span_kind": "LLM", "status_message": ERROR}
    content = table(span | {"attributes.input.value": Q, "attributes.user.id": SECRET})
    [case] = read("a.csv", content, columns={"query": "attributes.input.value"}).cases
    assert (case.query, case.tags) == (Q, {})


def test_an_error_that_langfuse_records_as_the_output_is_no_answer(read):
    chain = {"id": "o", "type": "SPAN", "input": Q, "level": "ERROR", "statusMessage": ERROR}
    trace = {"id": "t", "timestamp": "2026-01-01T00:00:00Z", "input": Q, "observations": [chain]}
    retried = trace | {"id": "u", "output": A}
    failed, good = read("a.jsonl", lines(trace | {"output": f"AuthError: {ERROR}"}, retried)).cases
    assert (failed.answer, good.answer) == (None, A) and SECRET not in failed.missing
