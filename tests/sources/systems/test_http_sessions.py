import threading
from collections import defaultdict
from dataclasses import replace

import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.config.systems import HttpConfig
from relevance_assets.domain.cases import Case, Turn
from relevance_assets.sources.systems import Keep, http
from tests.support.service import serving

BODY = {"query": "{query}", "session": "{session_id}"}


def conversation(queries, with_history=True):
    said = [turn for query in queries for turn in (Turn("user", query), Turn("assistant", "So."))]
    histories = [tuple(said[: 2 * at * with_history]) for at in range(len(queries))]
    return [
        Case(query, query, history=history, conversation_id=queries)
        for query, history in zip(queries, histories, strict=True)
    ]


@pytest.fixture
def service(monkeypatch, tmp_path):
    """It answers with all that it has heard in the session. `faults` has statuses by query."""
    monkeypatch.setattr(http, "FIRST_WAIT", 0)
    memory = defaultdict(str)

    def reply(body):
        server.on_query(body["query"])
        status = server.faults[body["query"]].pop() if server.faults.get(body["query"]) else 200
        if status != 429:
            memory[body["session"]] += body["query"]
        return status, {"text": memory[body["session"]]}

    def ask(golden, keep=None, body=BODY):
        config = DatasetConfig(path="x", http={"url": server.url, "body": body, "answer": "text"})
        reading = sources.ask(golden, config, tmp_path, lambda text: "Told.", keep)
        return [case.answer for case in reading.cases]

    with serving(reply) as server:
        server.ask, server.faults, server.on_query = ask, {}, lambda query: None
        yield server


@pytest.mark.parametrize("with_history", [True, False])
def test_each_conversation_has_its_own_session_in_each_run(service, with_history):
    golden = [*conversation("abc", with_history), Case("x", "x"), Case("y", "y")]
    assert service.ask(golden) == service.ask(golden) == ["a", "ab", "abc", "x", "y"]
    assert len(service.seen) == 10


def test_conversations_run_side_by_side_and_their_turns_in_order(service):
    together = threading.Barrier(2, timeout=30)
    service.on_query = lambda query: together.wait()
    assert service.ask([*conversation("ab")[::-1], *conversation("xy")]) == ["ab", "a", "x", "xy"]


@pytest.mark.parametrize("status, sent", [(500, "ababc"), (429, "abbc")])
def test_a_retried_turn_is_not_remembered_twice(service, status, sent):
    service.faults = {"b": [status]}
    assert service.ask(conversation("abc", with_history=False)) == ["a", "ab", "abc"]
    assert "".join(body["query"] for _, _, body in service.seen) == sent


def test_no_turn_follows_one_that_failed_until_the_run_is_resumed(service, tmp_path):
    golden, keep = [*conversation("abc"), Case("x", "x")], Keep(tmp_path / "kept", resume=True)
    service.faults = {"b": [400]}
    assert service.ask(golden, keep) == ["a", None, None, "x"]
    service.seen.clear()
    assert service.ask(golden, keep) == ["a", "ab", "abc", "x"]
    assert [body["query"] for _, _, body in service.seen] == ["a", "b", "c"]


def test_only_whole_conversations_are_resumable():
    golden = [*conversation("ab"), *conversation("cd"), Case("x", "x"), Case("y", "y")]
    kept = {case.id: case for case in golden if case.id not in "dy"}
    config = HttpConfig(url="http://127.0.0.1/", answer="text")
    assert http.resumable(golden, config, kept) == kept
    assert list(http.resumable(golden, config.model_copy(update={"body": BODY}), kept)) == [*"abx"]


def test_turns_that_only_the_history_has_are_sent_first(service):
    _, second, _, fourth = conversation("abcd")
    reworded = replace(second, id="B", query="B")
    assert service.ask([second, fourth]) == ["ab", "abcd"]
    assert service.ask([second, reworded, fourth]) == ["ab", "aB", "abcd"]
    assert service.ask([fourth], body=BODY | {"history": "{history}"}) == ["d"]
