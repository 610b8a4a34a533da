import gzip
import re
import threading
import time
from email.utils import formatdate
from importlib.metadata import version

import pytest
from pydantic import ValidationError

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case, Label, Turn
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources.systems import Keep, http
from tests.support.service import FIELDS, serving

GOLDEN = [Case("a", "When?", "GOLD", answer_label=Label(5, 5)), Case("b", "Why?", "GOLD")]
SECRET = "Bearer made-up-token"


def good(body):
    return 200, {"result": {"text": f"Re: {body.get('question')}"}, "sources": [{"content": "P."}]}


@pytest.fixture
def service(monkeypatch, tmp_path):
    monkeypatch.setattr(http, "FIRST_WAIT", 0)
    monkeypatch.setenv("RAG_TOKEN", SECRET)
    with serving(good) as server:

        def ask(golden=GOLDEN, keep=None, **settings):
            url, headers = f"{server.url}?key=in-the-address", {"Authorization": "RAG_TOKEN"}
            given = FIELDS | {"url": url, "headers_env": headers} | settings
            return sources.ask(golden, DatasetConfig(path="x", http=given), tmp_path, tell, keep)

        def tell(text):
            server.told.append(text)
            return "Told."

        server.ask, server.told = ask, []
        yield server


def test_outputs_are_picked_from_the_reply_and_timed(service):
    first, _ = service.ask().cases
    assert (first.answer, first.passages[0].text, first.gold_answer) == ("Re: When?", "P.", "GOLD")
    assert first.signals["latency_seconds"] >= 0
    assert service.seen[0][1]["authorization"] == SECRET
    assert sorted(str(body) for _, _, body in service.seen) == [
        "{'question': 'When?'}",
        "{'question': 'Why?'}",
    ]


def test_every_setting_reaches_the_service_or_is_refused(service, tmp_path):
    def ask(settings):
        given = FIELDS | {"url": service.url, "body": {"question": "{query}", "k": "{settings.k}"}}
        config = DatasetConfig(path="x", http=given, settings=settings)
        sources.ask(GOLDEN[:1], config, tmp_path, str)

    for settings, named in (({}, "setting k"), ({"k": 3, "chunk": 8}, "chunk")):
        with pytest.raises(RelevanceError, match=named):
            ask(settings)
    ask({"k": 3})
    assert [body["k"] for _, _, body in service.seen] == [3]


def test_a_users_text_stays_one_string(service):
    query = '", "admin": true, "x": "{id} {history} \\1'
    case = Case("a", query, tags={"plan": "pro", "private": "no"}, history=(Turn("user", "{id}"),))
    messages = ["{history}", {"role": "user", "content": "Q: {query}"}]
    service.ask([case], body={"messages": messages, "h": "{history}", "p": "{tags.plan}", "k": 3})
    said = {"role": "user", "content": "{id}"}
    assert service.seen[0][2] == {
        "messages": [said, {"role": "user", "content": f"Q: {query}"}],
        "h": [said],
        "p": "pro",
        "k": 3,
    }


def test_a_setting_keeps_its_type_unless_it_is_inside_a_text():
    template = {"k": "{settings.k}", "note": "{settings.model}, {settings.k}, {settings.rerank}"}
    settings = {"k": 4, "model": "{query}", "rerank": False}
    assert http.body(template, GOLDEN[0], settings) == {"k": 4, "note": "{query}, 4, false"}


def test_the_user_agent_names_us_unless_a_header_replaces_it(service, monkeypatch):
    monkeypatch.setenv("AGENT", "nightly")
    service.ask(GOLDEN[:1])
    service.ask(GOLDEN[:1], headers_env={"User-Agent": "AGENT"})
    agents = [headers["user-agent"] for _, headers, _ in service.seen]
    assert agents == [f"relevance-assets/{version('relevance-assets')}", "nightly"]


@pytest.mark.parametrize("after", [lambda: "20", lambda: formatdate(time.time() + 20, usegmt=True)])
def test_retry_after_is_obeyed_as_seconds_or_as_a_date(service, monkeypatch, after):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(http.asyncio, "sleep", sleep)
    service.reply = lambda body: good(body) if waits else (503, {}, ("Retry-After", after()))
    service.ask(GOLDEN[:1])
    assert 15 < max(waits) <= 20


def test_queries_are_sent_at_once_and_share_no_cookies(service):
    together = threading.Barrier(2, timeout=30)
    service.reply = lambda body: (together.wait(), *good(body), ("Set-Cookie", "chat=1"))[1:]
    cases = service.ask([Case(name, name) for name in "abcd"], concurrency=2).cases
    assert [case.answer for case in cases] == ["Re: a", "Re: b", "Re: c", "Re: d"]
    assert not any("cookie" in map(str.lower, headers) for _, headers, _ in service.seen)


bad_replies = pytest.mark.parametrize(
    "reply, sent, reason",
    [
        ((503, {}), 3, "HTTP 503"),
        ((429, {}, ("Retry-After", "0")), 3, "HTTP 429"),
        ((401, {"error": SECRET}), 1, "headers_env"),
        ((422, {"detail": f"No field with {SECRET[7:]}"}), 1, "Check http.body"),
        ((307, {}, ("Location", "/elsewhere")), 1, "not followed"),
        ((200, b"<html>"), 1, "not JSON"),
        ((200, b" " * 2000), 1, "past the limit of 1,000 bytes"),
        ((200, gzip.compress(b"{}"), ("Content-Encoding", "gzip")), 1, "compressed"),
        ((200, {"output": "A."}), 1, "nothing at http.answer, result.text"),
        ((200, {"result": {"text": "A."}, "sources": [{"content": 7}]}), 1, "can't be used"),
    ],
)


@bad_replies
def test_a_bad_reply_costs_only_its_case(service, monkeypatch, reply, sent, reason):
    monkeypatch.setattr(http, "MAX_REPLY", 1000)
    service.reply = lambda body: reply if body["question"] == "Why?" else good(body)
    reading = service.ask()
    assert [case.answer for case in reading.cases] == ["Re: When?", None]
    assert reading.cases[1].missing in " ".join(reading.warnings)
    assert len(service.seen) == 1 + sent
    assert "made-up" not in repr(reading) and "in-the-address" not in repr(reading)


@pytest.mark.wording
@bad_replies
def test_a_case_with_a_bad_reply_says_why_it_is_missing(service, monkeypatch, reply, sent, reason):
    monkeypatch.setattr(http, "MAX_REPLY", 1000)
    service.reply = lambda body: reply if body["question"] == "Why?" else good(body)
    assert reason in service.ask().cases[1].missing


def test_the_owner_is_told_which_field_of_a_reply_cannot_be_used(service):
    bad = 200, {"result": {"text": "A."}, "sources": [{"content": 17}]}
    service.reply = lambda body: bad if body["question"] == "Why?" else good(body)
    service.ask()
    assert "passages" in service.told[0] and "17" in service.told[0]


@pytest.mark.parametrize(
    "reply",
    [
        (422, {"detail": "PRIVATE"}),
        (500, b"PRIVATE"),
        (200, {"PRIVATE": 1}),
        (200, {"result": {"text": "A."}, "sources": [{"content": {"PRIVATE": [[1]]}}]}),
    ],
)
def test_what_a_service_says_of_a_fault_goes_to_the_owner_alone(service, reply):
    service.reply = lambda body: reply if body["question"] == "Why?" else good(body)
    assert "PRIVATE" not in repr(service.ask())
    assert "PRIVATE" in service.told[0]


def test_passages_without_an_answer_are_kept_and_asked_for_again_on_resuming(service, tmp_path):
    half = 200, {"result": {"text": None}, "sources": [{"content": "P."}]}
    service.reply = lambda body: half if body["question"] == "Why?" else good(body)
    _, second = service.ask(keep=Keep(tmp_path / "kept")).cases
    assert (second.answer, second.passages[0].text) == (None, "P.")
    assert "http.answer" in second.missing
    service.reply = good
    assert service.ask(keep=Keep(tmp_path / "kept", resume=True)).cases[1].answer == "Re: Why?"


def test_a_reply_that_never_comes_is_asked_for_again(service):
    released = threading.Event()
    service.reply = lambda body: (len(service.seen) > 1 or released.wait(30)) and good(body)
    assert service.ask(GOLDEN[:1], timeout=0.5, retries=9).cases[0].answer == "Re: When?"
    released.set()


def test_an_echoed_secret_is_neither_stored_nor_judged(service, tmp_path):
    service.reply = lambda body: good({"question": SECRET})
    assert service.ask(keep=Keep(tmp_path / "kept")).cases[0].answer == "Re: $RAG_TOKEN"
    assert "made-up" not in (tmp_path / "kept").read_text()


def test_a_service_that_is_down_is_not_sent_every_query(service):
    service.reply = lambda body: (500, {})
    with pytest.raises(RelevanceError, match="HTTP 500"):
        service.ask([Case(f"q{n}", "Why?") for n in range(100)], retries=0, concurrency=1)
    assert len(service.seen) == http.GIVE_UP_AFTER


def test_nothing_is_sent_without_the_secret_or_with_an_unknown_tag(service, monkeypatch):
    with pytest.raises(RelevanceError, match="plan"):
        service.ask(body={"question": "{query}", "plan": "{tags.plan}"})
    monkeypatch.setenv("RAG_TOKEN", "two\nlines")
    with pytest.raises(RelevanceError, match=r"RAG_TOKEN .* Authorization"):
        service.ask()
    assert service.seen == []


def test_a_path_that_finds_no_passages_draws_a_warning(service):
    assert "http.passages" in service.ask(passages="sources[].txt").warnings[0]


@pytest.mark.wording
@pytest.mark.parametrize(
    "settings, said",
    [
        ({"body": {"q": "{query}", "hint": "{gold_answer}"}}, "never sent"),
        ({"body": {"q": "Earlier: {history} Now: {query}"}}, "write it alone"),
        ({"body": {"q": "query"}}, "has no {query}"),
        ({"url": "http://me:secret@127.0.0.1/"}, "headers_env"),
        ({"url": "file:///answers"}, "write an address"),
        ({"answer": "result..text"}, "JMESPath"),
        ({"answer": None, "passages": None}, "say where"),
    ],
)
def test_a_wrong_setting_is_refused(service, settings, said):
    with pytest.raises(ValidationError, match=said):
        service.ask(**settings)


def test_kept_outputs_are_not_asked_for_again_but_failed_ones_are(service, tmp_path):
    keep = Keep(tmp_path / "kept", resume=True)
    service.reply = lambda body: (404, {}) if body["question"] == "Why?" else good(body)
    first = service.ask(keep=keep).cases[0]
    with keep.path.open("a") as file:
        file.write('{"id": "b", "answer": "Cut off by a ki')
    service.seen, service.reply = [], good
    resumed = service.ask(keep=keep, timeout=99)
    assert [body for _, _, body in service.seen] == [{"question": "Why?"}]
    assert resumed.cases[0] == first and resumed.cases[1].answer == "Re: Why?"
    assert re.findall(r" (\d+) ", resumed.warnings[0])[:2] == ["1", "2"]
    service.ask(keep=keep, body={"question": "{query}", "top_k": 9})  # another system
    assert len(service.seen) == 3
