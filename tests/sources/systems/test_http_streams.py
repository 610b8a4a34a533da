import json
import random
import threading
import time
from itertools import accumulate, pairwise

import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources.systems import http
from tests.support.service import serving

SSE, LINES = "text/event-stream; charset=utf-8", "application/x-ndjson"
DELTA, DONE = "choices[0].delta.content", "data: [DONE]\n\n"
PIECES = ["A day", " pass", " lasts", " 24", " hours."]
WHOLE = "".join(PIECES)
CITED = "A day pass [1] lasts 24 hours [2]."


def sse(*values, name=None):
    start = f"event: {name}\n" if name else ""
    return "".join(f"{start}data: {json.dumps(v, ensure_ascii=False)}\n\n" for v in values)


def plain(*texts, name=None):
    start = f"event: {name}\n" if name else ""
    return "".join(start + "data: " + text.replace("\n", "\ndata: ") + "\n\n" for text in texts)


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def each(key, pieces=PIECES, **fields):
    return [{key: piece, **fields} for piece in pieces]


def texts(*pieces):
    return sse(*each("text", pieces))


def openai(*pieces):
    return sse(*({"choices": [{"delta": {"content": p}, "finish_reason": None}]} for p in pieces))


OLLAMA = lines(*each("response", done=False))
OLLAMA_END = lines({"response": "", "done": True})
DIFY = "event: ping\n\n" + sse(*each("answer", event="message", task_id="t"))
DIFY_END = sse({"event": "message_end", "task_id": "t"}, {"event": "tts_message_end"})
LANGSERVE = sse({"run_id": "r"}, name="metadata") + sse(*PIECES, name="data")
ANTHROPIC = sse({"type": "message_start"}, name="message_start") + sse(
    *each("delta", [{"thinking": "Hm."}, *each("text")]), name="content_block_delta"
)
TYPED = sse({"type": "status", "text": "Searching"}, *each("text", type="token"))
NAMED = plain("Searching", name="status") + plain(*PIECES, name="token")


@pytest.fixture
def service(monkeypatch, tmp_path):
    monkeypatch.setattr(http, "FIRST_WAIT", 0)
    with serving(None) as server:

        def ask(*streams, label=SSE, **settings):
            """A case for each stream, which is a text or a function that yields chunks."""

            def reply(body):
                stream = streams[int(body["query"])]
                chunks = stream() if callable(stream) else iter([stream.encode()])
                return 200, chunks, ("Content-Type", label)

            server.reply = reply
            config = DatasetConfig(path="x", http={"url": server.url, "answer": "text"} | settings)
            golden = [Case(f"q{n}", str(n)) for n in range(len(streams))]
            return sources.ask(golden, config, tmp_path, lambda text: "Told.").cases

        server.ask = ask
        yield server


READABLE = {
    "openai": (DELTA, ": waiting\n\n" + openai(None, *PIECES) + sse({"choices": []}) + DONE),
    "no [DONE]": (DELTA, openai(*PIECES) + sse({"choices": [{"finish_reason": "stop"}]})),
    "no blank lines": (DELTA, (openai(*PIECES) + DONE).replace("\n\n", "\n")),
    "ollama": ("response", OLLAMA + OLLAMA_END),
    "dify": ("answer", DIFY + DIFY_END),
    "langserve": ("@", (LANGSERVE + "event: end\n\n").replace("\n", "\r\n")),
    "anthropic": ("delta.text", ANTHROPIC + sse({"type": "message_stop"}, name="message_stop")),
    "plain text": ("@", "\ufeff" + plain(*PIECES, "[END]")),
    "by name": ("token", NAMED),
    "by type": ("type == 'token' && text", TYPED),
    "so far": ("text", texts(*accumulate(PIECES), WHOLE)),
    "repeated": ("text", texts(*PIECES, WHOLE)),
    "repeated twice": ("text", texts(*PIECES, WHOLE, WHOLE)),
    "repeated as a delta": (DELTA, openai(*PIECES, WHOLE) + DONE),
    "repeated by name": ("text", texts(WHOLE) + sse({"text": WHOLE}, name="final")),
}


@pytest.mark.parametrize("label", [SSE, "application/json"])
@pytest.mark.parametrize("path, stream", READABLE.values(), ids=READABLE)
def test_the_answer_is_read_whatever_the_label(service, path, stream, label):
    assert service.ask(stream, answer=path, label=label)[0].answer == WHOLE


def test_any_answer_in_any_pieces_and_chunks_comes_back_whole(service):
    rng = random.Random(0)
    words = ["ha", "ha", " ", " ", "\n", "42", "null", "é", "日本", "🙂", "\u2028", "[1]", "data:"]

    def cut(whole):
        places = sorted(rng.choices(range(len(whole)), k=rng.randrange(12)))
        return [whole[a:b] for a, b in pairwise([0, *places, len(whole)])]

    for path, label, write in [
        (DELTA, SSE, lambda pieces: openai(*pieces) + DONE),
        ("@", SSE, lambda pieces: plain(*pieces).replace("\n", "\r\n")),
        ("text", LINES, lambda pieces: lines(*each("text", pieces))),
        ("text", "text/plain", lambda pieces: lines(*each("text", accumulate(pieces)))),
        ("text", SSE, lambda pieces: texts(*pieces, "".join(pieces))),
    ]:
        answers = ["".join(rng.choices(words, k=rng.randrange(1, 30))) + "." for _ in range(30)]
        streams = [cut(write(cut(answer)).encode()).__iter__ for answer in answers]
        assert [case.answer for case in service.ask(*streams, answer=path, label=label)] == answers


@pytest.mark.parametrize(
    "stream",
    [
        texts(*accumulate(PIECES), CITED),
        texts(*PIECES) + sse({"text": CITED, "done": True}),
        texts(*PIECES) + sse({"text": CITED, "type": "final"}),
        texts("Withdrawn") + sse({"text": CITED, "event": "message_replace"}),
    ],
)
def test_a_revised_answer_replaces_the_first(service, stream):
    assert service.ask(stream)[0].answer == CITED


@pytest.mark.parametrize(
    "pieces", [("ha", "ha"), ("1", "10"), ("Paris.", "Paris [1]."), (WHOLE, WHOLE)]
)
def test_what_may_be_a_repeat_is_read_as_the_other_replies_are_or_not_at_all(service, pieces):
    assert service.ask(texts(*pieces), texts(*PIECES))[0].answer == "".join(pieces)
    assert service.ask(texts(*pieces), texts(*accumulate(PIECES)))[0].answer == pieces[-1]
    assert service.ask(texts(*pieces), texts(WHOLE))[0].answer is None


def test_one_stream_that_passes_for_pieces_does_not_double_the_others(service):
    revised = texts(*PIECES, CITED)
    cases = service.ask(revised, revised, texts(*PIECES))
    assert [case.answer for case in cases] == [None, None, WHOLE]


def test_a_delta_may_equal_the_one_before_it(service):
    assert service.ask(openai("ha", "ha") + DONE, answer=DELTA)[0].answer == "haha"
    ollama = lines(*each("response", ["ha", "ha"], done=False)) + OLLAMA_END
    assert service.ask(ollama, answer="response")[0].answer == "haha"


@pytest.mark.parametrize(
    "found",
    [
        sse({"docs": each("text", "PQ")}) + texts(WHOLE) + sse({"docs": each("text", "PQ")}),
        sse({"docs": []}, {"docs": [{"text": "P"}]}, {"docs": [{"text": "Q"}]}),
        sse({"docs": each("text", "QP", score=1)}, {"docs": each("text", "PQ", score=2)}),
        sse(each("text", "PQ"), name="docs"),
        sse(*each("text", "PQ"), name="docs"),
    ],
)
def test_passages_are_collected_once(service, found):
    (case,) = service.ask(found + DONE, answer=None, passages="docs")
    assert [passage.text for passage in case.passages] == ["P", "Q"]


def dropped():
    yield texts(*PIECES).encode()
    raise ConnectionError


BROKEN = {
    "dropped": ("text", dropped, 3),
    "empty": ("text", "", 3),
    "within an event": ("text", texts(*PIECES)[:-5], 3),
    "within plain text": ("@", plain(*PIECES)[:-5], 3),
    "within a line": ("text", lines(*each("text"))[:-5], 3),
    "openai": (DELTA, openai(*PIECES), 3),
    "ollama": ("response", OLLAMA, 3),
    "dify": ("answer", DIFY, 3),
    "langserve": ("@", LANGSERVE, 3),
    "anthropic": ("delta.text", ANTHROPIC, 3),
    "error field": (DELTA, openai(*PIECES) + sse({"error": {"message": "PRIVATE"}}) + DONE, 3),
    "error name": ("@", plain(*PIECES) + plain("PRIVATE", name="error"), 3),
    "error type": ("text", texts(*PIECES) + sse({"type": "error", "text": "PRIVATE"}), 3),
    "error code": ("text", texts(*PIECES) + sse({"code": 500, "text": "PRIVATE"}), 3),
    "text among JSON": ("text", texts(*PIECES) + plain("PRIVATE"), 3),
    "text among strings": ("@", sse(*PIECES) + plain("PRIVATE"), 1),
    "stray line": ("@", "data: One\nPRIVATE\n\n", 1),
    "no text": ("text", texts("It lasts ", 24, " hours."), 1),
    "progress by type": ("text", TYPED, 1),
    "progress by name": ("@", NAMED, 1),
    "more after a repeat": ("text", texts(*PIECES, WHOLE, " PRIVATE"), 1),
}


@pytest.mark.parametrize("path, stream, attempts", BROKEN.values(), ids=BROKEN)
def test_a_stream_in_doubt_is_a_failure_and_no_answer(service, path, stream, attempts):
    with pytest.raises(RelevanceError) as failed:
        service.ask(stream, answer=path)
    assert len(service.seen) == attempts
    assert "PRIVATE" not in str(failed.value)


def test_a_stream_is_timed_to_its_end_though_it_stays_open(service):
    released = threading.Event()

    def stream():
        yield texts(*PIECES).encode()
        time.sleep(0.1)
        yield from (b"data: [DO", b"NE]\n\n")
        released.wait(30)

    (case,) = service.ask(stream, timeout=10, retries=0)
    released.set()
    assert case.answer == WHOLE and case.signals["latency_seconds"] >= 0.1


@pytest.mark.parametrize("pause, limit", [(0.01, 10**7), (0, 1000)])
def test_an_endless_stream_meets_the_time_out_or_the_size_limit(service, monkeypatch, pause, limit):
    def stream():
        while True:
            time.sleep(pause)
            yield texts("on").encode()

    monkeypatch.setattr(http, "MAX_REPLY", limit)
    with pytest.raises(RelevanceError):
        service.ask(stream, timeout=0.2 if pause else 600, retries=0)
