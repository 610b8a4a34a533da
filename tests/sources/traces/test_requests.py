"""Which question, answer and passages a trace gives."""

import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from relevance_assets.domain.cases import Turn
from tests.support.traced import App, flat

FERRY, BIKES, DOGS = "The ferry leaves at 6:40.", "Bicycles ride for free.", "Dogs need a lead."


@pytest.fixture
def app():
    return App()


@pytest.fixture
def reading(app, read):
    return lambda spans=None: read("traces.jsonl", app.json_lines(spans))


def told(reading):
    return [
        (case.query, case.answer, case.passages and [passage.text for passage in case.passages])
        for case in reading.cases
    ]


def test_a_case_has_the_users_question_and_only_what_the_model_was_given(app, reading):
    trace = app.ask("when's it go?", "At 6:40.", [FERRY, BIKES], dropped=[DOGS])
    found = reading()
    assert told(found) == [("when's it go?", "At 6:40.", [FERRY, BIKES])]
    assert (found.cases[0].id, found.cases[0].trace_id, found.warnings) == (trace, trace, [])


def test_spans_may_come_in_any_order_and_twice(app, reading):
    for number in range(5):
        app.ask(f"Question {number}?", f"Answer {number}.", [FERRY], session="s")
    shuffled = random.Random(0).sample(app.spans * 2, 2 * len(app.spans))
    assert reading(shuffled).cases == reading().cases
    assert [case.query for case in reading().cases] == [f"Question {n}?" for n in range(5)]


def test_a_failed_request_is_a_missing_answer_and_its_error_is_not_repeated(app, reading):
    app.ask("When?", None, [FERRY])
    found = reading()
    assert told(found) == [("When?", None, [FERRY])]
    assert found.cases[0].missing
    assert "made-up-key" not in repr(found)


def test_a_failure_that_the_application_recovered_from_is_none(app, reading):
    with app.step("ask", "CHAIN", "When?", "At 6:40."):
        app.retrieve("When?", [FERRY])
        with suppress(RuntimeError):
            app.model(FERRY, "When?", None)
        app.model(FERRY, "When?", "At 6:40.")
    assert [(case.answer, case.missing) for case in reading().cases] == [("At 6:40.", None)]


def test_a_session_is_a_conversation_whose_turns_have_what_came_before(app, reading):
    app.ask("When?", "At 6:40.", [FERRY], session="one")
    app.ask("Dogs?", "On a lead.", [DOGS], session="two")
    app.ask("Bicycles?", None, [BIKES], session="one")
    app.ask("And bicycles?", "Free.", [BIKES], session="one")
    cases = reading().cases
    assert [case.conversation_id for case in cases] == ["one", "two", "one", "one"]
    assert cases[1].history == ()
    assert cases[3].history == (Turn("user", "When?"), Turn("assistant", "At 6:40."))


def test_history_that_the_application_was_given_is_kept_without_a_session(app, reading):
    said = [["human", "When?"], ["ai", "At 6:40."]]
    with app.step("ask", "CHAIN", json.dumps({"input": "Why?", "chat_history": said}), "Tides."):
        pass
    [case] = reading().cases
    assert (case.query, [turn.content for turn in case.history]) == ("Why?", ["When?", "At 6:40."])


def test_a_reranker_decides_where_no_prompt_was_recorded(app, reading):
    with app.step("ask", "CHAIN", "When?", "At 6:40."):
        app.retrieve("When?", [DOGS, BIKES])
        app.retrieve("When?", [BIKES, FERRY])
        app.rerank("When?", [FERRY, BIKES])
    assert told(reading()) == [("When?", "At 6:40.", [FERRY, BIKES])]


def test_models_that_grade_passages_or_check_the_answer_are_not_answering(app, reading):
    with app.step("ask", "CHAIN", "When?"):
        app.retrieve("When?", [DOGS, FERRY])
        app.model(f"Relevant? {DOGS}", "When?", "no")
        app.model(f"Relevant? {FERRY}", "When?", "yes")
        app.model(f"Say no if unsure. {FERRY}", "When?", "At 6:40.")
        with app.step("grounded", "GUARDRAIL", "At 6:40."):
            app.model(f"{DOGS} {FERRY}", "At 6:40.", "pass")
        app.model("Give this chat a title.", "When?", "Ferry times")
    assert told(reading()) == [("When?", "At 6:40.", [FERRY])]


def test_map_reduce_keeps_what_the_earlier_calls_read(app, reading):
    with app.step("ask", "CHAIN", "Rules?", "Both may come."):
        app.retrieve("Rules?", [BIKES, FERRY, DOGS])
        app.model(BIKES, "Rules?", "One may bring a bicycle.")
        app.model(DOGS, "Rules?", "One may bring a dog.")
        app.model("One may bring a bicycle. One may bring a dog.", "Rules?", "Both may come.")
    assert told(reading()) == [("Rules?", "Both may come.", [BIKES, DOGS])]


def test_a_passage_counts_when_escaped_or_cut_short_but_not_when_inside_another(app, reading):
    quoted, long = 'The café says "no dogs".\nEver.', "The timetable changes in winter. " * 9
    with app.step("ask", "CHAIN", "Dogs?", "No."):
        app.retrieve("Dogs?", ["no dogs", long, quoted])
        app.model(f"Sources: {json.dumps([quoted, long[:100]])}", "Dogs?", "No.")
    assert told(reading()) == [("Dogs?", "No.", [quoted, long])]


@pytest.mark.wording
def test_passages_that_no_prompt_holds_draw_a_warning(app, reading):
    with app.step("ask", "CHAIN", "When?", "Soon."):
        app.retrieve("When?", [FERRY])
        app.model("Answer from: {context}", "When?", "Soon.")
    assert "may not have seen them" in reading().warnings[0]


def test_an_empty_retrieval_differs_from_none(app, reading):
    app.ask("When?", "At 6:40.", [FERRY])
    app.ask("Wifi?", "I don't know.", [])
    with app.step("ask", "CHAIN", "Thanks!", "You're welcome."):
        app.model("Be kind.", "Thanks!", "You're welcome.")
    assert [case.passages for case in reading().cases[1:]] == [(), None]


def test_a_batch_in_one_trace_is_a_case_for_each_request(app, reading):
    with app.span("nightly"):
        trace = app.ask("When?", "At 6:40.", [FERRY])
        app.ask("Dogs?", "On a lead.", [DOGS])
    found = reading()
    assert told(found) == [("When?", "At 6:40.", [FERRY]), ("Dogs?", "On a lead.", [DOGS])]
    assert [(c.id, c.trace_id) for c in found.cases] == [(trace, trace), (f"{trace}-2", trace)]


def test_a_trace_cut_off_after_the_rewrite_is_no_case(app, reading):
    app.ask("When?", "At 6:40.", [FERRY])
    app.ask("Dogs?", "On a lead.", [DOGS])
    found = reading(app.spans[:5])
    assert told(found) == [("When?", "At 6:40.", [FERRY])]
    assert found.warnings


@pytest.mark.wording
def test_a_trace_that_is_cut_off_is_called_so(app, reading):
    app.ask("When?", "At 6:40.", [FERRY])
    app.ask("Dogs?", "On a lead.", [DOGS])
    assert "only some of the spans are here" in reading(app.spans[:5]).warnings[0]


def test_text_that_looks_like_json_stays_text(app, reading):
    plain = {"input.mime_type": "text/plain", "output.mime_type": "text/plain"}
    with app.step("ask", "CHAIN", '{"query": "is this valid?"}', '"Yes"', **plain):
        pass
    assert told(reading()) == [('{"query": "is this valid?"}', '"Yes"', None)]


def genai(app, documents, user="And when?"):
    def said(role, text):
        return {"role": role, "parts": [{"type": "text", "content": text}]}

    messages = [said("user", "Is there a ferry?"), said("assistant", "Yes."), said("user", user)]
    search = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": "ferry times"}
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": "c1",
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": FERRY}]),
        "gen_ai.input.messages": json.dumps(messages),
        "gen_ai.output.messages": json.dumps([said("assistant", "At 6:40.")]),
    }
    with app.span("POST /ask"):
        with app.span("retrieval", search | {"gen_ai.retrieval.documents": json.dumps(documents)}):
            pass
        with app.span("chat", chat):
            pass


def test_the_genai_conventions_need_no_span_around_the_request(app, reading):
    genai(app, [{"id": "d", "content": DOGS}, {"id": "f", "score": 0.5, "content": FERRY}])
    found = reading()
    [case] = found.cases
    assert told(found) == [("And when?", "At 6:40.", [FERRY])]
    assert (case.conversation_id, len(case.history), case.passages[0].score) == ("c1", 2, 0.5)


def test_a_prompt_around_the_question_is_not_taken_for_it(app, reading):
    genai(app, [{"id": "f", "content": FERRY}], user=f"Context: {FERRY}\nQuestion: ferry times")
    assert reading().cases[0].query == "ferry times"


def test_documents_recorded_by_id_alone_are_not_judged_as_text(app, reading):
    genai(app, [{"id": "f", "score": 0.5}])
    found = reading()
    assert found.cases[0].passages is None and found.warnings


@pytest.mark.wording
def test_a_warning_says_that_their_text_is_lacking(app, reading):
    genai(app, [{"id": "f", "score": 0.5}])
    assert "without their text" in reading().warnings[0]


@pytest.mark.wording
def test_traces_without_content_are_refused(app, refusal):
    with app.span("chat", {"gen_ai.operation.name": "chat", "gen_ai.request.model": "tiny"}):
        pass
    assert "record inputs and outputs" in refusal("traces.pb", app.protobuf())


@pytest.mark.parametrize("tracer", ["otlp", "mlflow"])
def test_llamaindex_gives_each_responses_source_nodes(read, tracer):
    """Recorded from LlamaIndex 0.14 with a scripted model, by OpenInference and by MLflow 3."""
    cases = read(Path(__file__).with_name(f"llamaindex.{tracer}.jsonl.gz")).cases
    assert [(c.query, c.answer, " ".join(p.id for p in c.passages)) for c in cases] == [
        ("When does the first ferry leave?", "At 6:40 on weekdays.", "ferry-1 ferry-2"),
        ("Can I bring a dog?", "Yes, on a lead.", "dog-1"),
        ("And a bicycle?", "Yes, for free.", "bike-1"),  # rewritten for the retriever
        ("What does a ticket cost?", None, "fare-1"),
        ("Is there wifi?", "Empty Response", ""),  # all under the cutoff
        ("When does the last ferry leave?", "At 23:10.", "ferry-1 ferry-2"),  # LLMRerank
        ("Which ferry is first?", "The one at 6:40.", "ferry-1 ferry-2"),  # refine
        ("Is a bicycle free?", "Yes, it is free.", "bike-1"),  # streamed
        ("First ferry leave time?", "6:40.", "ferry-1 bike-1 ferry-2"),  # reordered
        ("Dogs allowed?", "Yes.", "dog-1"),
        ("Cost?", "9 €.", "fare-1"),
        ("Dogs ok?", "Yes they are.", "dog-1"),
    ]


def test_an_agent_has_the_last_word_and_its_tools_are_one_request(app, reading):
    printed = "StopEvent(result=AgentOutput(response=ChatMessage(role=<MessageRole.ASSIS..."
    with app.step("Agent.run", "CHAIN", "StartEvent()", printed):
        app.model("Use your tools.", "What may I bring?", "Action: faq")
        for query, passage in (("dogs", DOGS), ("bicycles", BIKES)):
            with (
                app.step("faq", "TOOL", query),
                app.step("query", "CHAIN", query, f"So: {passage}"),
            ):
                app.retrieve(query, [passage, FERRY])
                app.model(passage, query, f"So: {passage}")
        app.model(f"So: {DOGS} So: {BIKES}", "Go on.", "Thought: done\nAnswer: Both.")
        with app.step("ReActOutputParser.parse", "CHAIN", "Thought: done\nAnswer: Both.", "Both."):
            pass
    found = reading()
    assert told(found) == [("What may I bring?", "Both.", [DOGS, BIKES])]
    assert found.cases[0].history == ()


def test_spans_with_one_start_time_are_still_put_in_order(app, read):
    app.ask("When?", "At 6:40.", [FERRY], dropped=[DOGS])
    rounded = re.sub(r'UnixNano": "\d+', 'UnixNano": "1', app.json_lines(app.spans[::-1]))
    assert told(read("traces.jsonl", rounded)) == [("When?", "At 6:40.", [FERRY])]


def test_a_graphs_question_is_its_last_message_though_only_the_first_is_listed(app, reading):
    said = [["user", "Hello."], ["ai", "Hello!"], ["user", "When?"]]
    listed = flat("llm.input_messages", [{"message.role": "user", "message.content": "Hello."}])
    with app.step("LangGraph", "CHAIN", json.dumps({"messages": said}), "Soon.", **listed):
        pass
    assert [(case.query, len(case.history)) for case in reading().cases] == [("When?", 2)]
