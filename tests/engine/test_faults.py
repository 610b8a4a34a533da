import asyncio
import json
import socket
import subprocess
import sys
import time

import pytest

from relevance_assets.domain.cases import Case, Passage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.journal import Journal
from relevance_assets.engine.openai.responses import Fault, understand
from tests.engine.bench import grades, judge, marked, scripted, stops_with
from tests.support.scripted_endpoint import HTTP_FAULTS, OTHER_FAULTS, TEXT_FAULTS

KEY = "sk-made-up-for-this-test"


def test_every_passing_fault_at_once_leaves_no_wrong_grade(bench):
    names = {*HTTP_FAULTS, *TEXT_FAULTS, *OTHER_FAULTS} - {"no_quota", "bad_key", "filtered"}
    bench.endpoint.script(faults={name: 0.1 / len(names) for name in sorted(names)})
    cases = marked(50)
    found = bench.grades(cases, timeout=2)
    failed = sum(isinstance(grade, str) for grade in found)
    assert all(a == b or isinstance(a, str) for a, b in zip(found, scripted(cases), strict=True))
    assert failed <= 4
    bench.endpoint.script(faults={})
    assert (bench.grades(cases), bench.sent) == (scripted(cases), failed)


def test_an_invalid_reply_is_retried_with_its_fault_and_never_reused(bench):
    cases = marked(1)
    bench.endpoint.script(faults={"out_of_range": 1})
    assert bench.grades(cases) == ["invalid_reply"] * 6
    sent = [json.loads(call["request"]) for call in bench.calls if call["rubric"] == "answer"]
    assert [body["temperature"] for body in sent] == [0.1, 0, 0]
    first = next(call for call in bench.calls if call["rubric"] == "answer")
    wrong = Fault.of(first["error"]).detail
    assert "7" in wrong and wrong in sent[1]["messages"][-1]["content"]
    assert [call["error"][:13] for call in bench.calls] == ["invalid_reply"] * 13
    bench.endpoint.script(faults={})
    assert bench.grades(cases) == scripted(cases)


def test_a_cut_off_reply_is_retried_with_more_room(bench):
    bench.endpoint.script(faults={"truncated": 1})
    assert bench.grades([Case("1", "Why?", answer="So.")], max_tokens=100) == ["cut_off"]
    assert [json.loads(call["request"])["max_tokens"] for call in bench.calls] == [100, 400, 1600]


def test_a_group_with_wrong_ids_is_retried_and_then_split(bench):
    bench.endpoint.script(faults={"wrong_id": 1})
    bench.grades(
        [Case("1", "Why?", passages=(Passage("a", "x"), Passage("b", "y")))], passages_per_request=2
    )
    asked = ["".join(call["passage_ids"]) for call in bench.calls]
    assert asked == ["ab", "ab", "a", "a", "b", "b"]
    assert len({call["request_key"] for call in bench.calls}) == 1


def test_an_overlong_passage_fails_alone(bench):
    passages = (Passage("a", "[[passage 4]]"), Passage("b", "long " * 2000))
    cases = [Case("1", "Why?", passages=passages)]
    bench.endpoint.script(max_prompt_chars=5000)
    assert (bench.grades(cases, passages_per_request=2), bench.sent) == ([4, "too_long"], 3)
    assert (bench.grades(cases, passages_per_request=2), bench.sent) == ([4, "too_long"], 4)


def test_a_filtered_item_is_not_retried(bench):
    bench.endpoint.script(faults={"filtered": 1})
    assert (bench.grades(marked(1)), bench.sent) == (["content_filter"] * 6, 6)


def test_concurrency_comes_down_to_what_the_endpoint_takes(bench):
    bench.endpoint.script(max_in_flight=4, latency=0.03)
    said, cases = [], marked(40)
    assert bench.grades(cases, concurrency=16, notify=said.append) == scripted(cases)
    assert bench.endpoint.stats["refused"] < 0.15 * bench.sent
    assert said


def test_a_wait_beyond_the_bound_ends_the_run(bench):
    bench.endpoint.script(faults={"rate_limit": 1}, retry_after=86400)
    with stops_with("rate_limit"):
        bench.grades(marked(10))


def test_rejected_parameters_are_adapted_once_and_filed_under_the_same_key(bench):
    bench.endpoint.script(rejects=("temperature", "response_format", "max_tokens"))
    runner, cases = bench.runner(concurrency=1), marked(2)
    assert grades(judge(runner, cases)) == scripted(cases)
    assert (bench.endpoint.stats["refused"], len(runner.warnings)) == (3, 3)
    body = json.loads(bench.calls[-1]["request"])
    assert body.keys() == {"model", "max_completion_tokens", "messages"}
    assert "JSON schema" in body["messages"][0]["content"]
    assert bench.runner().estimate(cases).requests == 0


def test_the_schema_fixes_the_ids_and_their_number_until_that_is_rejected(bench):
    judge(runner := bench.runner(passages_per_request=2, concurrency=1), marked(1))
    sent = [json.loads(call["request"]) for call in bench.calls if call["rubric"] == "passage"]
    lists = [body["response_format"]["json_schema"]["schema"]["properties"] for body in sent]
    assert [
        (one["minItems"], one["maxItems"], one["items"]["properties"]["passage_id"]["enum"])
        for one in (each["passage_scores"] for each in lists)
    ] == [(2, 2, ["p1", "p2"]), (2, 2, ["p1", "p2"]), (1, 1, ["p1"])]
    prompt, dialect, _ = runner.context.judges["passage"]
    error = {"message": "Invalid schema: 'minItems' is not permitted.", "param": "response_format"}
    dialect.adapt("passage", frozenset(), understand(400, json.dumps({"error": error})))
    head = dialect.body(prompt, "", 2, 0, 1).head
    assert ("json_schema" in head, "minItems" in head) == (True, False)


def test_a_rejected_parameter_of_the_users_ends_the_run(bench):
    bench.endpoint.script(rejects=("seed",))
    with pytest.raises(RelevanceError, match=r"'seed'.*judge\.params"):
        bench.grades(marked(20), params={"seed": 1}, concurrency=4)
    assert bench.sent < 16


@pytest.mark.parametrize("fault", ["bad_key", "no_quota"])
def test_a_fatal_fault_stops_after_one_wave_and_leaks_no_key(bench, monkeypatch, fault):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    status, body, _ = HTTP_FAULTS[fault]
    echo = {"error": {**body["error"], "message": f"No good: {KEY}"}}
    monkeypatch.setitem(HTTP_FAULTS, fault, (status, echo, {}))
    bench.endpoint.script(faults={fault: 1})
    with stops_with(fault) as raised:
        bench.grades(marked(20), concurrency=8)
    assert 0 < bench.sent <= 8
    assert KEY not in str(raised.value)
    assert KEY not in str(bench.calls)


def test_a_dead_endpoint_ends_the_run(bench):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with stops_with("unreachable"):
            bench.grades(marked(20), base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")


def test_a_failing_endpoint_ends_the_run_unless_next_to_nothing_is_missing(bench):
    cases = marked(10)
    stored = bench.grades(cases)
    bench.endpoint.script(faults={"server_error": 1})
    found = bench.grades([*cases, Case("x", "Why?", answer="So.")])
    assert found.pop(len(cases)) == "endpoint_error"  # the answers come first, then the passages
    assert found == stored
    with stops_with("endpoint_error"):
        bench.grades(marked(100))


def test_a_reply_that_was_stored_but_never_read_is_not_sent_again(bench, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(Journal, "file", lambda *_: 1 / 0)
        bench.grades(marked(1), concurrency=1)
    assert (len(bench.ledger.unread()), bench.calls) == (1, [])
    assert (bench.grades(marked(1)), bench.sent, len(bench.calls)) == (scripted(marked(1)), 6, 6)


def test_cancelling_loses_at_most_the_requests_in_flight(bench):
    cases = marked(20)

    async def interrupt():
        task = asyncio.create_task(bench.runner(concurrency=4).grade(cases))
        while bench.sent < 30:
            await asyncio.sleep(0.001)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupt())
    assert bench.grades(cases) == scripted(cases)
    assert bench.sent <= 120 + 4


CHILD = """
import sys, types
from pathlib import Path
from relevance_assets.ledger.ledger import Ledger
from tests.engine.bench import Bench, marked

url, root = sys.argv[1], Path(sys.argv[2])
with Ledger(root / "ledger.sqlite") as ledger:
    Bench(types.SimpleNamespace(url=url), ledger, root).grades(marked(20), concurrency=4)
    assert "openai" not in sys.modules
"""


def child(bench, request):
    command = [sys.executable, "-c", CHILD, bench.endpoint.url, str(bench.root)]
    return subprocess.Popen(command, cwd=request.config.rootpath, stderr=subprocess.PIPE, text=True)


def test_kills_lose_at_most_the_requests_in_flight(bench, request):
    bench.endpoint.script(latency=0.02)
    for after in (20, 60):
        with child(bench, request) as process:
            while bench.sent < after and process.poll() is None:
                time.sleep(0.002)
            process.kill()
    assert 60 <= bench.sent < 120
    assert bench.grades(marked(20)) == scripted(marked(20))
    assert bench.sent <= 120 + 2 * 4
    with child(bench, request) as repeat:  # served from the ledger, without importing openai
        assert (repeat.stderr.read(), repeat.wait()) == ("", 0)


def test_a_full_disk_stops_the_sending(bench):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, before[1]))
    try:
        with pytest.raises(RelevanceError, match=r"ledger\.sqlite"):
            bench.grades(marked(20), concurrency=4)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert 0 < bench.sent < 120
    assert bench.grades(marked(20)) == scripted(marked(20))
    assert bench.sent <= 120 + 4
