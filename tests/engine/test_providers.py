"""What providers really send, in our own words, and what must come of it."""

import asyncio
import json

import pytest

from relevance_assets import api
from relevance_assets.config.judge import BudgetConfig, JudgeConfig
from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.budget import Meter
from relevance_assets.engine.openai import batch_api
from relevance_assets.engine.openai.errors import lower_limit
from relevance_assets.engine.openai.responses import Response, understand
from relevance_assets.engine.openai.truncation import fail_if_truncated
from tests.engine.bench import grades, judge, marked, scripted, stops_with
from tests.support.batch_endpoint import BatchEndpoint
from tests.support.project import case

ONE = [Case("1", "When does the ferry leave?", answer="At nine. [[answer 4]]")]
SENTENCE = "The ferry leaves the north pier at nine, unless the harbour master closes it. "


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr(batch_api, "FIRST_PAUSE", 0.001)
    with BatchEndpoint() as served:
        yield served


@pytest.fixture
def provider(endpoint):
    return endpoint.endpoint


def error(status, message, headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def completion(content="", finish="stop", **usage):
    choice = {"finish_reason": finish, **({"message": {"content": content}} if content else {})}
    return 200, {"model": "m", "choices": [choice], "usage": usage}, {}


def limit_of(request):
    return request.get("max_tokens") or request["max_completion_tokens"]


def first_reply(provider, reply):
    replies = [reply]
    provider.rule = lambda request: replies.pop() if replies else None


OUT_OF_TOKENS = error(400, "Not finished, because max_tokens or model output limit was reached.")
NO_JSON = {"message": "Failed to generate JSON.", "code": "json_validate_failed"}
WAIT = {"retry-after": "1"}
VERDICT = json.dumps({"rationale": "It does.", "score": 2})

# The reply to the first request, then the item's result, and the token limit of each request.
ONE_ITEM = {
    "cut off, as a 400": (OUT_OF_TOKENS, 4, [1024, 4096]),
    "cut off, as a failed generation": (
        error(400, **NO_JSON, failed_generation="max completion tokens reached before the end"),
        4,
        [1024, 4096],
    ),
    "cut off while thinking": (error(400, **NO_JSON, failed_generation=""), 4, [1024, 4096]),
    "cut off, under another name": (completion(VERDICT, "MAX_TOKENS"), 4, [1024, 4096]),
    "bad JSON, as a 400": (error(400, **NO_JSON, failed_generation='{"sco'), 4, [1024, 1024]),
    "bad JSON that names a parameter and a quota": (
        error(400, **NO_JSON, failed_generation="The temperature is over the spending limit"),
        4,
        [1024, 1024],
    ),
    "the same, through a gateway": (
        error(400, "Upstream: " + json.dumps({"failed_generation": "max tokens reached"})),
        4,
        [1024, 1024],
    ),
    "the limit doesn't fit": (
        error(400, "max_tokens is too large. Maximum context length is 900; 600 input tokens."),
        4,
        [1024, 300],
    ),
    "the limit is over the model's own": (
        error(400, "`max_tokens` must be less than or equal to `512`", param="max_tokens"),
        4,
        [1024, 512],
    ),
    "the same, as a 403": (
        error(403, "Input token count + max_tokens must be less than the context length."),
        4,
        [1024, 512],
    ),
    "the prompt alone doesn't fit": (
        error(400, "max_tokens is too large. Maximum context length is 900; 950 input tokens."),
        "too_long",
        [1024],
    ),
    "a long prompt, in Ollama's words": (
        error(400, "the prompt is longer than the context length available to the model"),
        "too_long",
        [1024],
    ),
    "a filter, as a finish reason": (
        completion(finish="content_filter: SAFETY"),
        "content_filter",
        [1024],
    ),
    "a guardrail": (
        error(403, "Blocked: prompt injection", metadata={"patterns": ["the spend limit"]}),
        "content_filter",
        [1024],
    ),
    "a moderation flag": (error(403, "This model needs moderation."), "content_filter", [1024]),
    "a draft in the model's reasoning": (
        completion(f'<reasoning>{{"rationale": "No.", "score": 5}}</reasoning>{VERDICT}'),
        2,
        [1024],
    ),
    "a passing 402": (error(402, "Too much is in flight.", WAIT), 4, [1024, 1024]),
}


@pytest.mark.parametrize(("reply", "result", "limits"), ONE_ITEM.values(), ids=ONE_ITEM)
def test_a_reply_about_one_item(bench, provider, reply, result, limits):
    first_reply(provider, reply)
    assert bench.grades(ONE) == [result]
    sent = [json.loads(call["request"]) for call in bench.calls]
    assert [limit_of(request) for request in sent] == limits
    assert all({"temperature", "response_format"} <= request.keys() for request in sent)


# The reply to every request, the fault, and what the message must quote.
WHOLE_RUN = {
    "a usage limit, as a 400": (
        error(400, "You have reached your API usage limits."),
        "no_quota",
        None,
    ),
    "a gateway's budget, as a 429": (error(429, "Over.", type="budget_exceeded"), "no_quota", None),
    "a gateway's budget, as a 422": (error(422, "Budget has been exceeded!"), "no_quota", None),
    "a project's limit": (error(429, "No.", code="project_spend_limit_exceeded"), "no_quota", None),
    "a spending cap": (error(429, "It has exceeded its monthly spending cap."), "no_quota", None),
    "Groq's spending limit": (error(400, "Blocked.", code="blocked_api_access"), "no_quota", None),
    "a key's limit, as a 403": (error(403, "Key limit exceeded."), "no_quota", None),
    "no credit": (error(402, "Add credits, or ask for fewer max_tokens."), "no_quota", None),
    "a firewall": (error(403, "Denied by Virtual Network rules."), "no_access", "Virtual Net"),
    "a region": (error(403, "Country, region or land unsupported"), "no_access", "or land"),
    "a key": (
        error(401, "Key sk-ab***yz, which has expired."),
        "bad_key",
        r"\[key\] which has exp",
    ),
    "a retired model": (
        error(404, "It is shut down.", code="model_not_found"),
        "unknown_model",
        None,
    ),
    "a data policy": (
        error(404, "No endpoint meets your guardrail rules."),
        "unknown_model",
        "guardrail rules",
    ),
    "a batch deployment": (
        error(400, "No.", code="OperationNotSupported"),
        "batch_only",
        "judge.batch",
    ),
}


@pytest.mark.parametrize(("reply", "code", "quoted"), WHOLE_RUN.values(), ids=WHOLE_RUN)
def test_a_reply_that_ends_the_run_at_once_with_its_reason(bench, provider, reply, code, quoted):
    provider.rule = lambda request: reply
    with stops_with(code, quoted):
        bench.grades([Case(str(n), "Why?", answer=f"{n}.") for n in range(40)])
    assert len(bench.calls) == 1


def test_an_unexplained_403_fails_one_item_and_ends_a_run_that_gets_nothing_else(bench, provider):
    page = 403, "<html>Attention required</html>", {}
    provider.rule = lambda request: page if "[[answer" in json.dumps(request) else None
    assert bench.grades(marked(1)) == ["blocked", *scripted(marked(1))[1:]]
    provider.rule = lambda request: page
    with stops_with("blocked", "Attention required"):
        bench.grades(marked(20))


@pytest.mark.parametrize(
    ("status", "body", "wait"),
    [
        (503, [{"error": {"message": "High demand.", "status": "UNAVAILABLE"}}], None),
        (503, {"error": {"message": "The model is overloaded."}}, None),
        (402, {"error": {"metadata": {"limit_source": "openrouter_in_flight_budget"}}}, None),
        (429, {"error": {"message": "See billing.", "details": [{"retryDelay": "7s"}]}}, 7),
    ],
)
def test_a_busy_endpoint_is_waited_for(status, body, wait):
    response = understand(status, json.dumps(body))
    assert (response.fault.code, response.retry_after) == ("rate_limit", wait)


@pytest.mark.parametrize(
    ("words", "lower"),
    [
        ("context length is 4096. you requested 4324 (3300 in the messages, 1024 in the", 796),
        ("context length is 4096; 1024 output tokens, and at least 3073 input tokens", 512),
        ("tokens + `max_new_tokens` must be <= 4096. given: 3500 `inputs` tokens", 596),
        ("the context is too long", None),
    ],
)
def test_the_limit_that_fits_is_read_from_the_error(words, lower):
    assert lower_limit(words, 1024) == lower


def small_context(request):
    size = len(json.dumps(request["messages"])) // 4
    if size + limit_of(request) > 6000:
        return error(400, "Too long.", code="context_length_exceeded")
    return OUT_OF_TOKENS if "Ponder" in json.dumps(request) and limit_of(request) < 2000 else None


def test_one_long_reply_does_not_make_later_items_fail(bench, provider):
    provider.rule = small_context
    long = [Case(str(n), f"{n}?", answer=SENTENCE * 150 + "[[answer 3]]") for n in range(3)]
    cases = [Case("first", "Ponder this?", answer="[[answer 5]]"), *long]
    assert bench.grades(cases, concurrency=1) == [5, 3, 3, 3]
    limits = [limit_of(json.loads(call["request"])) for call in bench.calls]
    assert limits == [1024, 4096, 4096, 1024, 1024, 1024]


def test_a_rare_long_reply_leaves_the_limit_of_other_requests_alone(bench, provider):
    provider.rule = small_context
    cases = [Case(str(n), "Ponder?" if n == 25 else "Why?", answer=f"{n}.") for n in range(28)]
    bench.grades(cases, concurrency=1)
    assert limit_of(json.loads(bench.calls[-1]["request"])) == 1024


@pytest.mark.parametrize("batch", [False, True])
def test_a_verdict_on_a_cut_prompt_is_a_paid_failure(bench, provider, batch):
    cut = completion(VERDICT, prompt_tokens=2050, completion_tokens=50)
    provider.rule = lambda request: cut if "harbour" in json.dumps(request) else None
    runner = bench.runner(batch=batch, prices={"m": {"input": 1, "output": 1}})
    assert grades(judge(runner, [*ONE, Case("2", "When?", answer=SENTENCE * 280)])) == [
        4,
        "too_long",
    ]
    assert "2,050" in bench.calls[-1]["error"]
    assert bench.calls[-1]["cost"] == pytest.approx(0.00105 if batch else 0.0021)


@pytest.mark.parametrize(
    ("text", "counted", "cut"),
    [
        (SENTENCE * 280, 4700, False),  # 17 tokens a sentence
        (SENTENCE * 280, 3000, True),
        (SENTENCE * 280, 4096, True),  # a small cut shows only at the size of a context
        (SENTENCE * 120, 2048, False),
        (SENTENCE * 280, 0, False),  # a server that doesn't count
        ("=" * 4000 + " " * 4000, 700, False),  # long runs take few tokens
        ("渡轮九点从北码头出发。" * 600, 4300, False),
        ("渡轮九点从北码头出发。" * 600, 2050, True),
    ],
    ids=lambda value: str(value)[:6],
)
def test_a_cut_prompt_is_told_from_a_whole_one(text, counted, cut):
    request = json.dumps({"messages": [{"content": text}]}, ensure_ascii=False)
    assert bool(fail_if_truncated(request, Response(200, input_tokens=counted)).fault) == cut


def cost_of(model, tier=None, details=None, **config):
    """In dollars for a million input tokens, by OpenAI's list unless the config says otherwise."""
    _, body, _ = completion("{}", prompt_tokens=1000, completion_tokens=0)
    body["service_tier"], body["usage"]["prompt_tokens_details"] = tier, details
    meter = Meter(JudgeConfig(**config), BudgetConfig(), [model], unattended=False)
    cost = meter.settle(model, 0, understand(200, json.dumps(body)))
    assert meter.usage.cost == cost
    return cost and round(cost * 1000, 6)


def test_the_cache_has_each_providers_own_price():
    written, read = {"cache_write_tokens": 1000}, {"cached_tokens": 1000}
    assert cost_of("gpt-6-sol", details=written) == 1.25 * cost_of("gpt-6-sol")
    assert cost_of("gpt-4o", details=written) == cost_of("gpt-4o")
    plain = {"input": 2, "output": 10}
    assert [cost_of("m", details=d, prices={"m": plain}) for d in (written, read)] == [None, 2]
    full = plain | {"cache_write": 4, "cache_read": 0.2}
    assert [cost_of("m", details=d, prices={"m": full}) for d in (written, read)] == [4, 0.2]


@pytest.mark.parametrize(
    ("asked", "served", "listed", "own"),
    [
        (None, None, 2, 3),
        ("auto", "default", 2, 3),
        (None, "on_demand", 2, 3),
        ("flex", "flex", 1, 3),
        ("flex", None, 1, 3),
        ("fast", "priority", 4, 7),
        (None, "priority", 4, 7),
        ("flex", "default", 2, None),
        (None, "scale", None, None),
    ],
)
def test_a_reply_costs_what_the_tier_that_served_it_does(asked, served, listed, own):
    params = {"service_tier": asked} if asked else {}
    prices = {"m": {"input": 3, "output": 0}, "m@priority": {"input": 7, "output": 0}}
    assert cost_of("gpt-6-sol", served, params=params) == listed
    assert cost_of("m", served, params=params, prices=prices) == own


def test_a_budget_in_dollars_is_refused_for_a_tier_with_no_price():
    config = JudgeConfig(params={"service_tier": "scale"})
    meter = Meter(config, BudgetConfig(dollars=5), ["gpt-6-sol"], unattended=False)
    with pytest.raises(RelevanceError, match=r"gpt-6-sol.*scale"):
        meter.worst_case("gpt-6-sol", 1, 1)


def test_a_budget_holds_when_the_account_chooses_a_dearer_tier(bench, provider):
    status, body, _ = completion(VERDICT, prompt_tokens=1000, completion_tokens=1000)
    provider.rule = lambda request: (status, body | {"service_tier": "priority"}, {})
    cases = [Case(str(n), "Why?", answer=f"{n}.") for n in range(20)]
    prices, one_by_one = {"m": {"input": 0, "output": 100}}, {"concurrency": 1}
    with pytest.raises(BudgetSpent, match="m@priority"):
        bench.grades(cases, prices=prices, budget={"dollars": 2.5}, **one_by_one)
    assert [call["cost"] for call in bench.calls] == [None]

    runner = bench.runner({"unattended_requests": 3}, unattended=True, prices=prices, **one_by_one)
    with pytest.raises(BudgetSpent, match="unattended_requests"):
        judge(runner, cases)
    assert (runner.usage.cost, len(runner.warnings)) == (None, 1)

    prices["m@priority"] = {"input": 0, "output": 1000}  # $1 a reply
    with pytest.raises(BudgetSpent, match=r"\$2.5"):
        bench.grades(cases, prices=prices, budget={"dollars": 2.5}, **one_by_one)
    assert [call["cost"] for call in bench.calls[4:]] == [1, 1]


@pytest.mark.parametrize(
    "message",
    [
        "The specified schema produces a constraint that has too many states for serving.",
        "The compiled grammar is too large, which would cause performance issues.",
        "Schema is too complex for compilation.",
        "Invalid schema for response_format 'verdict': 144 parameters exceed the limit of 100.",
        "Failed to initialize samplers: failed to parse grammar",
    ],
)
def test_a_schema_that_is_too_large_is_sent_once_and_other_rubrics_keep_theirs(
    bench, provider, message
):
    def rule(request):
        is_large = "passage_verdict" in str(request.get("response_format"))
        return error(400, message) if is_large else None

    provider.rule = rule
    cases = marked(10)
    for some, batch in ((cases[:5], False), (cases, True)):
        runner = bench.runner(passages_per_request=5, batch=batch)
        assert (grades(judge(runner, some)), wasted(bench)) == (scripted(some), 1)
        assert len(runner.warnings) == 1
    answers = [json.loads(call["request"]) for call in bench.calls if call["rubric"] == "answer"]
    assert ["response_format" in request for request in answers] == [True] * 10


@pytest.mark.parametrize("lost", ["dropped", "cut off"])
def test_a_request_that_may_have_been_billed_stays_charged(bench, endpoint, provider, lost):
    if lost == "dropped":
        endpoint.script(faults={"disconnect": 1})
    else:
        provider.rule = lambda request: OUT_OF_TOKENS
    prices = {"m": {"input": 0, "output": 1000}}  # $1.02 at worst for the first request
    with pytest.raises(BudgetSpent):
        bench.grades(ONE, prices=prices, budget={"dollars": 1.5})
    assert len(bench.calls) == 1


@pytest.fixture
def reasoning_model(endpoint, provider):
    endpoint.script(rejects=("temperature", "max_tokens"))
    provider.rule = lambda request: OUT_OF_TOKENS if limit_of(request) < 2000 else None


def wasted(bench):
    return sum(call["error"] is not None for call in bench.calls)


def test_a_reasoning_model_wastes_three_requests_once(bench, provider, reasoning_model):
    cases = marked(30)
    assert (bench.grades(cases[:10]), wasted(bench)) == (scripted(cases[:10]), 3)
    runner = bench.runner()
    assert (grades(judge(runner, cases[:20])), wasted(bench)) == (scripted(cases[:20]), 3)
    assert "temperature" in runner.warnings[0]
    assert (bench.grades(cases, batch=True), wasted(bench)) == (scripted(cases), 3)
    assert provider.sizes == [60]


def test_a_first_batch_run_learns_before_it_sends_a_batch(bench, provider, reasoning_model):
    assert bench.grades(marked(10), batch=True) == scripted(marked(10))
    assert (wasted(bench), provider.sizes) == (3, [58])  # one of each rubric went directly


def test_no_batch_is_sent_after_every_direct_request_was_rejected(bench, endpoint, provider):
    endpoint.script(rejects=("seed",))
    with pytest.raises(RelevanceError, match=r"'seed'.*judge\.params"):
        bench.grades(marked(10), batch=True, params={"seed": 1})
    assert (bench.sent, provider.sizes) == (3, [])


def test_single_calls_learn_once(workspace, reasoning_model):
    for grade in (1, 2, 3):
        found = api.judge_answer("Why?", f"[[answer {grade}]]", project=workspace.root)
        assert found.score == grade
    assert workspace.endpoint.stats["requests"] == 3 + 3


def test_what_is_learned_holds_for_one_address_and_model(bench, endpoint):
    endpoint.script(rejects=("temperature",))
    bench.grades(ONE)
    endpoint.script(rejects=())
    bench.grades(ONE, model="other")
    bench.grades(marked(1), base_url=endpoint.url.replace("127.0.0.1", "localhost"))
    assert endpoint.stats["temperature=None"] == 0


def test_a_rejection_that_no_reply_confirms_is_not_remembered(bench, endpoint, provider):
    provider.rule = lambda request: error(400, "Something about temperature.")
    with stops_with("rejected"):
        bench.grades(ONE)
    provider.rule = None
    bench.grades(ONE)
    assert "temperature" in json.loads(bench.calls[-1]["request"])


def test_batches_shrink_when_their_creation_is_refused(bench, provider):
    provider.queue_limit, provider.refuses_creation = 4, True
    assert bench.grades(marked(3), batch=True, budget={"requests": 18}) == scripted(marked(3))
    assert (sum(provider.sizes), bench.ledger.batches()) == (16, [])


def test_a_queue_with_no_room_at_all_ends_the_run(bench, provider):
    provider.queue_limit, provider.refuses_creation = 0.5, True
    with stops_with("queue_full"):
        bench.grades(marked(1), batch=True)


def test_a_batch_deployment_gets_its_canary_in_a_batch(bench, provider):
    provider.batch_only = True
    assert bench.grades(marked(2), batch=True) == scripted(marked(2))
    probe = asyncio.run(bench.runner(batch=True).probe("answer", marked(2)))
    assert (len(probe.replays), provider.sizes, provider.stats["synchronous"]) == (2, [12, 2], 1)
    assert [call["purpose"] for call in bench.calls[-2:]] == ["canary"] * 2


def test_the_move_from_a_retired_model_needs_nothing_from_it(workspace, provider):
    cases = [case("a", 4, 5), case("b", 3, 2)]
    workspace.up_to("drift_reports", cases, name="old")
    gone = error(404, "It is shut down.", code="model_not_found")
    provider.rule = lambda request: gone if request["model"] == "judge-a" else None
    workspace.configure(judge={"model": "judge-b"})
    workspace.up_to("drift_reports", [case("a", 4, 5, version="2"), cases[1]], name="new")
    workspace.cli("compare", "old", "new")
    assert provider.stats["refused"] == 0


def test_a_commands_datasets_can_share_one_budget(workspace, endpoint):
    workspace.write([case("a", 4, 5, 2)])
    workspace.write([case("b", 4, 5, 2)], "second.jsonl")
    second = {"second": {"path": "second.jsonl"}}
    workspace.configure(datasets=second, budget={"requests": 2, "per": "command"})
    # `drift` goes on to the second dataset after the first has run out.
    assert "second" in workspace.cli("drift", status=2).stderr
    assert endpoint.stats["requests"] == 2
