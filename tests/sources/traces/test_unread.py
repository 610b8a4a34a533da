"""Odd traces: what is read all the same, what is said to be missing, and how to map it."""

import json

import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from tests.sources.test_formats import suggested
from tests.support.traced import App
from tests.support.wrapping import observations

Q, A = "When does the library open?", "It opens at nine."
P = ["The library opens at nine each day.", "It shuts at five on Saturdays."]
RIGHT = [(Q, A, P)]


@pytest.fixture
def app():
    return App()


def told(reading):
    return [(c.query, c.answer, c.passages and [p.text for p in c.passages]) for c in reading.cases]


def step(id_, kind, name, taken=None, result=None, parent="a", **more):
    fields = {"id": id_, "traceId": "t", "parentObservationId": parent, "type": kind, "name": name}
    start = {"startTime": f"2026-03-01T10:00:0{ord(id_) - ord('a')}Z"}
    return json.dumps(fields | start | {"input": taken, "output": result} | more) + "\n"


def root(taken=Q, result=A, **more):
    return step("a", "SPAN", "ask", taken, result, **{"parent": None} | more)


@pytest.mark.parametrize(
    "taken",
    [
        {"args": ["Ada Example", "opening hours"], "kwargs": {}},
        {"args": ["member-17"], "kwargs": {}},
        {"system": "Answer in one line.", "text_to_answer": "opening hours"},
    ],
)
def test_the_question_is_the_argument_that_was_passed_on(read, taken):
    found = read("a.jsonl", root(taken) + step("b", "RETRIEVER", "find", "opening hours", P))
    assert told(found) == [("opening hours", A, P)]


def test_an_order_number_may_be_the_question(read):
    assert told(read("a.jsonl", observations("ORD-1042", A, P))) == [("ORD-1042", A, P)]


def test_a_prompt_is_never_the_question(read, refusal):
    def asked(prompt):
        chat = step("c", "GENERATION", "chat", [{"role": "user", "content": prompt}], A)
        return root(None, None) + step("b", "RETRIEVER", "find", None, P) + chat

    assert told(read("a.jsonl", asked(f"{P[0]}\n{P[1]}\n\nQuestion: {Q}\nAnswer:"))) == RIGHT
    assert "trace t" in refusal("a.jsonl", asked(f"Given {P[0]} {P[1]}, say: {Q}"))


@pytest.mark.parametrize(
    ("name", "searched"), [("expand_search_query", "hours"), ("search_terms_for", "opening times")]
)
def test_generated_queries_are_no_passages(read, name, searched):
    written = step("b", "SPAN", name, Q, ["opening times", "library hours"])
    assert (
        told(read("a.jsonl", root() + written + step("c", "SPAN", "search", searched, P))) == RIGHT
    )


@pytest.mark.parametrize(
    ("tool", "result", "passages"),
    [
        ("search_rules", P[0], P[:1]),
        ("search_rules", {"content": [{"type": "text", "text": json.dumps(P)}]}, P),
        ("search_rules", "No results found.", ()),
        ("ask_the_archive", [{"text": text} for text in P], P),
        ("getInformation", [{"name": text, "similarity": 0.8} for text in P], P),
        ("clock", "It is 8:15.", None),
        ("clock", [{"text": "08:15 UTC"}], None),
    ],
)
def test_a_tools_result_is_passages_if_it_searched(read, tool, result, passages):
    in_a_trace = root() + step("b", "TOOL", tool, "hours", result)
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": tool}}]}
    said = {"role": "tool", "tool_call_id": "1", "content": result}
    talk = [{"role": "user", "content": Q}, call, said, {"role": "assistant", "content": A}]
    in_a_prompt = step("a", "GENERATION", "chat", talk[:-1], talk[-1], parent=None)
    for content in (in_a_trace, in_a_prompt, json.dumps({"messages": talk})):
        assert told(read("a.jsonl", content)) == [(Q, A, passages)]


def test_a_providers_own_search_gives_passages_only_where_it_was_asked_for_them(read):
    def reply(results):
        search = {"type": "file_search_call", "results": results}
        return {"output": [search, {"role": "assistant", "content": A}]}

    def both(results):
        traced = step("a", "GENERATION", "chat", Q, reply(results), parent=None)
        logged = json.dumps({"question": Q, "response": reply(results)})
        return [read("a.jsonl", content) for content in (traced, logged)]

    assert list(map(told, both([{"text": text} for text in P]))) == [RIGHT, RIGHT]
    assert [bool(reading.cases[0].missing) for reading in both(None)] == [True, True]


@pytest.mark.parametrize(
    "stand_in",
    ["<generator object ask at 0x7f>", "[object Object]", "__REDACTED__", "It op...[truncated]"],
)
def test_a_stand_in_is_never_judged(read, stand_in):
    files = {
        "a.jsonl": observations(Q, stand_in, P),
        "b.jsonl": json.dumps({"query": Q, "answer": stand_in, "passages": P}),
        "c.jsonl": observations(Q, A, [stand_in, P[0]]),
        "d.jsonl": json.dumps({"question": Q, "answer": A, "contexts": [stand_in, P[0]]}),
    }
    found = [read(*file) for file in files.items()]
    assert list(map(told, found)) == [[(Q, None, P)]] * 2 + [[(Q, A, None)]] * 2
    assert all(reading.cases[0].missing and reading.warnings for reading in found)


@pytest.mark.parametrize(
    "answer",
    [
        "Well...",
        "<details>",
        "<Response><Say>Hello</Say></Response>",
        "**The field is hidden.**",
        "Logs show [REDACTED] for it (long ones are truncated).",
        "data: is how each event begins.",
        '{"open": 9} is all that you send.',
        '"Nine," it says.',
    ],
)
def test_an_answer_that_only_resembles_one_is_judged(read, answer):
    logged = json.dumps({"question": Q, "response": answer, "contexts": P})
    for content in (observations(Q, answer, P), logged):
        assert told(read("a.jsonl", content)) == [(Q, answer, P)]


def test_the_models_answer_stands_in_for_a_stream_and_loses_its_reasoning(read):
    chat = step("c", "GENERATION", "chat", f"{P} {Q}", f"<think>Nine, I think.</think>{A}")
    content = root(result="<generator>") + step("b", "RETRIEVER", "find", Q, P) + chat
    assert told(read("a.jsonl", content)) == RIGHT


def test_a_length_limit_is_known_by_the_values_that_break_off_at_it(app, read):
    long = "The library opens at nine, and the reading room a little later than that. " * 3
    for answer in (long[:128], A):
        with app.step("ask", "CHAIN", Q, answer):
            app.retrieve(Q, P)
            app.model(f"{long[:80]} {P[0]} {P[1]}"[:128], Q, answer)
    assert told(read("a.jsonl", app.json_lines())) == [(Q, None, P), (Q, A, P)]


def test_passages_of_one_length_show_no_limit(app, read):
    chunks = [(text * 9)[:200] for text in P]
    with app.step("ask", "CHAIN", Q, A):
        app.retrieve(Q, chunks)
    assert told(read("a.jsonl", app.json_lines())) == [(Q, A, chunks)]


ODD = {
    "passages": observations(
        Q, A, {"found": [{"blurb": text, "aside": "Staff may know more."} for text in P]}
    ),
    "answer": observations(Q, {"took": "2 s", "markdown": A, "documents": P}, P),
    "query": observations({"frage": Q[:-1], "land": "far away"}, A, P),
}


@pytest.mark.parametrize("role", ODD)
def test_what_was_not_read_comes_with_the_mapping_that_reads_it(read, refusal, role):
    if role == "query":
        said = refusal("a.jsonl", ODD[role])
    else:
        reading = read("a.jsonl", ODD[role])
        said = "\n".join(reading.warnings)
        assert reading.cases[0].missing
    columns = suggested(said)
    assert list(columns) == [role]
    mapped = read("a.jsonl", columns=columns)
    assert (told(mapped), mapped.warnings) == ([(Q[:-1] if role == "query" else Q, A, P)], [])


def test_any_attribute_can_be_mapped(app, read, refusal):
    own = {"app.question": Q, "app.answer": A, "app.notes": P, "app.desk": "east", "app.stars": 4}
    with app.span("POST /ask", own | {"app.ticket": "T-1", "app.key": "secret"}):
        pass
    columns = suggested(refusal("a.jsonl", app.json_lines()))
    assert columns == {"query": "POST /ask:app.question", "answer": "POST /ask:app.answer"}
    columns |= {"passages": "POST *:app.notes", "id": "app.ticket"}
    reading = read("a.jsonl", columns=columns | {"tags": ["app.desk"], "signals": ["app.stars"]})
    [case] = reading.cases
    assert told(reading) == RIGHT
    assert (case.id, case.tags, case.signals) == ("T-1", {"app.desk": "east"}, {"app.stars": 4})
    assert "app.nots" in read("a.jsonl", columns=columns | {"passages": "app.nots"}).warnings[0]


def test_a_golden_files_mapping_does_not_change_how_its_traces_are_read(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(observations(Q, A, P))
    columns = {"query": "Frage", "answer": "", "passage": "Text"}
    config = DatasetConfig(path="golden.csv", columns=columns)
    reading = sources.with_outputs([Case("a", Q)], path, config, tmp_path)
    assert (told(reading), reading.warnings) == (RIGHT, [])


def test_a_request_whose_caller_was_not_exported_is_whole(read):
    thanks = root("Thanks!", "Any time.", parent="gone", traceId="u")
    found = read("a.jsonl", root(parent="gone") + step("b", "RETRIEVER", "find", Q, P) + thanks)
    assert told(found) == [*RIGHT, ("Thanks!", "Any time.", None)]


ATTRIBUTES = {"input.value": Q, "output.value": A}
PAIRS = [{"key": key, "value": {"stringValue": value}} for key, value in ATTRIBUTES.items()]
SPAN = {"traceId": "t", "spanId": "s", "name": "ask", "attributes": PAIRS}
BATCHES = [{"scopeSpans": [{"spans": [SPAN | {"startTimeUnixNano": "1772359200000000000"}]}]}]
GO = [{"Key": key, "Value": {"Type": "STRING", "Value": text}} for key, text in ATTRIBUTES.items()]
JAEGER = {"traceID": "t", "spanID": "s", "operationName": "ask", "duration": 1}
JAEGER |= {"tags": [{"key": key, "value": value} for key, value in ATTRIBUTES.items()]}
ZIPKIN = {"traceId": "t", "id": "s", "name": "ask", "duration": 1, "tags": ATTRIBUTES}


@pytest.mark.parametrize(
    "document",
    [
        {"batches": BATCHES},
        {"trace": {"resourceSpans": BATCHES}},
        {"data": [{"traceID": "t", "spans": [JAEGER | {"startTime": 1772359200000000}]}]},
        [[ZIPKIN | {"timestamp": 1772359200000000}]],
        {"Name": "ask", "SpanContext": {"TraceID": "t", "SpanID": "s"}, "Attributes": GO}
        | {"StartTime": "2026-03-01T11:00:00+01:00"},
    ],
    ids=["Tempo", "Tempo 2", "Jaeger", "Zipkin", "Go"],
)
def test_other_backends_exports_are_traces(read, document):
    [case] = read("a.json", json.dumps(document, indent=1)).cases
    assert (case.id, case.query, case.answer, str(case.time)) == ("t", Q, A, "2026-03-01 10:00:00")


def test_a_console_may_hold_other_lines_and_a_text_over_several(read):
    span = (
        "{\n  traceId: 't',\n  id: 's',\n  name: 'ask',\n  timestamp: 1,\n  parentId: undefined,\n"
    )
    span += "  attributes: {\n    'input.value': `It's \"when\"?`,\n"
    span += "    'output.value': 'At nine.\\n' +\n      \"It's café time.\"\n  }\n}\n"
    found = read("app.log", f"listening on 3000\n{span}GET /ask 200\n")
    assert told(found) == [('It\'s "when"?', "At nine.\nIt's café time.", None)]


@pytest.mark.parametrize(
    ("pages", "are_all"),
    [
        ([{"meta": {"page": 2, "totalPages": 2}}], False),
        ([{"meta": {"page": page, "totalPages": 2}} for page in (1, 2)], True),
        ([{"next_cursor": "abc"}], False),
        ([{"next_cursor": "abc"}, {"next_cursor": None}], True),
    ],
)
def test_one_page_of_several_says_so(read, tmp_path, pages, are_all):
    for rows in ([json.loads(root())], [{"question": Q, "answer": A}]):
        for number, page in enumerate(pages):
            (tmp_path / f"{number}.json").write_text(json.dumps(page | {"data": rows}))
        assert bool(read("*.json", files=9).warnings) != are_all


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("compress_history", "The user asked about the reading room before."),
        ("format_search_results", "\n".join(P)),
        ("should_retrieve", "yes"),
        ("extract_search_terms", ["library hours"]),
        ("rerank", [{"index": 0, "relevance_score": 0.9}, {"index": 1, "relevance_score": 0.5}]),
    ],
)
def test_a_step_that_is_only_named_like_a_search_leaves_the_passages_alone(read, name, result):
    steps = step("b", "RETRIEVER", "find", Q, P) + step("c", "SPAN", name, Q, result)
    chat = step("d", "GENERATION", "chat", [["system", "\n".join(P)], ["user", Q]], A)
    assert told(read("a.jsonl", root() + steps + chat)) == RIGHT


@pytest.mark.parametrize(
    "result",
    [
        {"message": "success", "data": {"answer": A}},
        [{"content": {"parts": [{"text": A}]}}],
        {"role": "assistant", "tool_calls": [{"name": "final_result", "args": {"advice": A}}]},
        {"message": A, "data": {"text": "A card's title"}},
        {"grade": {"result": "relevant"}, "generate": {"generation": A}},
        {"messages": [{"type": "ai", "content": text} for text in ("A draft. ", A)]},
        [f"data: {json.dumps({'token': word})}" for word in ("It opens", " at nine.")],
    ],
)
def test_the_answer_is_found_among_a_replys_other_texts(read, result):
    assert told(read("a.jsonl", observations(Q, result, P))) == RIGHT


def test_an_error_in_place_of_the_answer_is_a_failed_request(read):
    reading = read("a.jsonl", observations(Q, {"error": {"message": "secret is no key"}}, P))
    assert told(reading) == [(Q, None, P)] and reading.cases[0].missing
    assert "secret" not in repr(reading)


def test_a_step_answers_where_no_model_was_traced_unless_it_only_joins_the_passages(read):
    found = root(None, None) + step("b", "RETRIEVER", "find", Q, P)
    joined = found + step("c", "SPAN", "join", Q, " ".join(P))
    assert told(read("a.jsonl", joined)) == [(Q, None, P)]
    assert told(read("a.jsonl", joined + step("d", "SPAN", "write", Q, {"answer": A}))) == RIGHT
