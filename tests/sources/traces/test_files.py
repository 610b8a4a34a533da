"""Each tool's export of the same traffic, damaged files, and the limits."""

import gzip
import json
import os

import pandas as pd
import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.sources import traces
from relevance_assets.sources.files import json_files, protobuf, sizes
from tests.support.traced import App

FERRY = 'The café ferry leaves at 6:40.\nIt is "early".'
RIGHT = [("When?", "At 6:40.", [FERRY], "s"), ("Why?", None, [FERRY], "s")]


@pytest.fixture
def app():
    app = App()
    app.ask("When?", "At 6:40.", [FERRY], dropped=["Dogs need a lead."], session="s")
    app.ask("Why?", None, [FERRY], session="s")
    return app


def told(reading):
    return [
        (c.query, c.answer, [p.text for p in c.passages], c.conversation_id) for c in reading.cases
    ]


def test_every_encoding_of_otlp_gives_the_same_cases(app, read):
    batches = [json.loads(line)["resourceSpans"][0] for line in app.json_lines().splitlines()]
    framed = len(app.protobuf()).to_bytes(4) + app.protobuf()
    files = {
        "lines.json": app.json_lines(),
        "indented.json": json.dumps({"resourceSpans": batches}, indent=2),
        "lines.jsonl.gz": gzip.compress(app.json_lines().encode()),
        "request.pb": app.protobuf(),
        "collector.binpb": framed * 2,
        "console.json": "".join(span.to_json() + "\n" for span in app.spans),
    }
    first, *others = (read(name, content) for name, content in files.items())
    assert told(first) == RIGHT
    assert [other.cases for other in others] == [first.cases] * len(others)


def steps():
    """Name, kind, parent, input, output and whether it failed, for each trace."""
    documents = [{"page_content": FERRY, "metadata": {}, "id": "f"}]
    for trace, (query, answer, _, _) in enumerate(RIGHT):
        prompt = [{"role": "system", "content": FERRY}, {"role": "user", "content": query}]
        yield trace, "ask", "CHAIN", None, {"question": query}, answer
        yield trace, "find", "RETRIEVER", "ask", "rewritten", documents
        yield trace, "chat", "LLM", "ask", {"messages": prompt}, answer


def phoenix_rows():
    for second, (trace, name, kind, parent, taken, result) in enumerate(steps()):
        found = [{"document.content": FERRY, "document.id": "f"}] if name == "find" else None
        yield {
            "name": name,
            "span_kind": kind,
            "parent_id": parent and f"{parent}{trace}",
            "start_time": pd.Timestamp(second, unit="s", tz="UTC"),
            "status_code": "OK" if result else "ERROR",
            "context.span_id": f"{name}{trace}",
            "context.trace_id": f"t{trace}",
            "attributes.input.value": json.dumps(taken),
            "attributes.output.value": None if found else result,
            "attributes.retrieval.documents": found,
            "attributes.session.id": "s",
            "attributes.llm.token_count.total": 12,
        }


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl", "a.json"])
def test_a_table_of_phoenix_spans_is_a_case_for_each_request(read, tmp_path, name):
    frame = pd.DataFrame(phoenix_rows())[::-1].set_index("context.span_id", drop=False)
    {
        "a.csv": frame.to_csv,
        "a.parquet": frame.to_parquet,
        "a.jsonl": lambda to: frame.to_json(to, orient="records", lines=True, date_format="iso"),
        "a.json": lambda to: frame.to_json(to, date_format="iso"),
    }[name](tmp_path / name)
    found = read(name)
    assert told(found) == RIGHT
    assert [case.signals for case in found.cases] == [{}, {}]


def test_a_mapped_query_column_reads_a_table_of_spans_by_its_rows(read, tmp_path):
    pd.DataFrame(phoenix_rows()).drop(columns="attributes.retrieval.documents").to_csv(
        tmp_path / "a.csv", index=False
    )
    columns = {"id": "context.span_id", "query": "name"}
    assert len(read("a.csv", columns=columns).cases) == 6


def test_mlflows_table_keeps_its_own_trace_ids(read, tmp_path):
    spans = [[], []]
    for second, (trace, name, kind, parent, taken, result) in enumerate(steps()):
        given = {"spanType": kind, "spanInputs": taken, "spanOutputs": result}
        spans[trace].append(
            {"name": name, "span_id": name, "parent_span_id": parent}
            | {"start_time_unix_nano": second}
            | {"status": {"code": "STATUS_CODE_OK" if result else "STATUS_CODE_ERROR"}}
            | {"attributes": {f"mlflow.{k}": json.dumps(v) for k, v in given.items() if v}}
        )
    session = {"mlflow.trace.session": "s"}
    rows = {"trace_id": ["tr-0", "tr-1"], "request": "", "trace_metadata": [session] * 2}
    pd.DataFrame(rows | {"spans": spans}).to_csv(tmp_path / "a.csv")
    found = read("a.csv")
    assert (told(found), found.cases[0].trace_id) == (RIGHT, "tr-0")


def test_langfuses_observations_are_read_from_a_page_a_table_or_a_download(read):
    rows = [
        {"id": f"{name}{trace}", "traceId": f"t{trace}", "sessionId": "s", "name": name}
        | {"parentObservationId": parent and f"{parent}{trace}", "input": taken, "output": result}
        | {"type": {"LLM": "GENERATION"}.get(kind, kind), "level": "DEFAULT" if result else "ERROR"}
        | {"startTime": f"2026-01-01 10:00:0{second}.000000"}
        for second, (trace, name, kind, parent, taken, result) in enumerate(steps())
    ]
    assert told(read("page.json", json.dumps({"data": rows, "meta": {}}))) == RIGHT
    cells = [row | {k: row[k] and json.dumps(row[k]) for k in ("input", "output")} for row in rows]
    assert told(read("table.csv", pd.DataFrame(cells).to_csv(index=False))) == RIGHT
    download = {"trace": {"id": "t0", "sessionId": "s"}, "observations": rows[:3]}
    assert told(read("trace.json", json.dumps(download, indent=1))) == RIGHT[:1]


def test_cases_that_merely_name_their_trace_are_not_traces(read):
    line = {"query": "When?", "answer": "Soon.", "trace_id": "t", "type": "faq", "request": "r"}
    assert [case.answer for case in read("cases.jsonl", json.dumps(line)).cases] == ["Soon."]


def test_a_file_that_is_still_being_written_is_read_up_to_its_last_line(app, read):
    found = read("traces.jsonl", app.json_lines() + '{"resourceSpans": [{"reso')
    assert told(found) == RIGHT
    assert "line 9" in found.warnings[0]


@pytest.mark.wording
@pytest.mark.parametrize(
    "line, said",
    [
        ('{"resourceSpans": [', "line 9: not valid JSON"),
        ('{"query": "When?"}', "line 9: this is no span or trace"),
        ('{"resourceSpans": [{"scopeSpans": [{"spans": [{}]}]}]}', "line 9: a span has no trace"),
        ('{"resourceSpans": [{"scopeSpans": [7]}]}', "line 9: it is not laid out as"),
    ],
)
def test_a_damaged_line_is_named(app, refusal, line, said):
    assert said in refusal("traces.jsonl", app.json_lines() + line + "\n")


def test_a_cut_off_binary_file_is_refused(app, refusal):
    assert "traces.pb" in refusal("traces.pb", app.protobuf()[:-9])
    assert "traces.pb.gz" in refusal("traces.pb.gz", gzip.compress(app.protobuf())[:-9])


@pytest.mark.parametrize(
    "module, limit, name",
    [
        (protobuf, "MAX_SPANS_ROW", "a.pb"),
        (protobuf, "MAX_ROW", "a.pb"),
        (json_files, "MAX_SPANS_ROW", "a.jsonl"),
        (json_files, "MAX_VALUES", "a.jsonl"),
        (sizes, "MAX_GUNZIPPED", "a.jsonl.gz"),
        (sizes, "MAX_LINES", "a.jsonl.gz"),
        (traces, "MAX_SPANS", "a.jsonl"),
        (traces, "MAX_TRACE", "a.jsonl"),
    ],
)
def test_a_limit_is_stated_when_it_is_passed(app, refusal, monkeypatch, module, limit, name):
    monkeypatch.setattr(module, limit, 3)
    content = app.protobuf() if name == "a.pb" else app.json_lines().encode()
    said = refusal(name, gzip.compress(content) if name.endswith(".gz") else content)
    assert name in said and " 3 " in said


def test_a_trace_may_lie_across_the_newest_files(app, read, tmp_path):
    parts = {
        "old": "not traces",
        "a": app.json_lines(app.spans[:2]),
        "b": app.json_lines(app.spans[2:]),
    }
    for second, (name, content) in enumerate(parts.items()):
        (tmp_path / f"{name}.jsonl").write_text(content)
        os.utime(tmp_path / f"{name}.jsonl", (second, second))
    assert told(read("*.jsonl", files=2)) == RIGHT


def test_traces_can_be_the_outputs_of_a_golden_dataset(app, tmp_path):
    (path := tmp_path / "replay.pb").write_bytes(app.protobuf())
    golden = [Case("a", "When?", "6:40"), Case("b", "Why?")]
    first, second = sources.with_outputs(golden, path, DatasetConfig(path="x"), tmp_path).cases
    assert (first.id, first.gold_answer, first.answer) == ("a", "6:40", "At 6:40.")
    assert first.trace_id and second.missing


def test_a_dataframe_of_spans_is_read_like_a_file():
    records = pd.DataFrame(phoenix_rows()).to_dict("records")
    assert told(sources.from_records(records, "spans")) == RIGHT


def test_a_file_of_nothing_but_damage_is_not_read_to_its_end(app, refusal):
    lines = refusal("a.jsonl", app.json_lines() + "{}\n" * 1000).splitlines()
    assert "line 28" in lines[19] and len(lines) == 21 and "980" not in lines[20]


@pytest.mark.wording
def test_a_file_of_traces_is_described_and_its_damage_explained(app, read, refusal):
    lines, binary = app.json_lines(), app.protobuf()
    found = read("a.pb", binary)
    assert found.notes == [
        "Recognised OpenTelemetry traces (OTLP): 2 requests, 8 spans.",
        "Read ask:input as query, ask:output as answer, retriever:output as passages.",
    ]
    assert found.cases[1].missing == "the request failed"
    assert "line 9: it is cut off" in read("a.jsonl", lines + '{"resourceSpans": [').warnings[0]
    assert "cut off" in refusal("a.pb", binary[:-9])
    assert "not a whole gzip" in refusal("a.pb.gz", gzip.compress(binary)[:-9])
    assert "the rest was not read" in refusal("a.jsonl", lines + "{}\n" * 1000)
