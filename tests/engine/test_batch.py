import asyncio
from dataclasses import replace

import pytest

from relevance_assets import api
from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.openai import batch_api
from relevance_assets.engine.transports import batch as batch_transport
from relevance_assets.engine.transports import learning
from tests.engine.bench import grades, judge, marked, scripted, stops_with
from tests.support.batch_endpoint import BatchEndpoint
from tests.support.project import case

CASES = marked(2)  # twelve items
PRICES = {"m": {"input": 2, "output": 8}}


class Killed(BaseException):
    pass


def kill(*_):
    raise Killed


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr(batch_api, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(learning, "MOST_ALONE", 0)  # test_providers.py has the direct requests
    with BatchEndpoint() as served:
        yield served


@pytest.fixture
def provider(endpoint):
    return endpoint.endpoint


def leave_a_batch(bench, cases=CASES):
    with pytest.raises(Killed):
        bench.grades(cases, batch=True, notify=kill)  # as it says that it is waiting


def test_shuffled_replies_reach_their_items_and_a_repeat_sends_nothing(bench, provider):
    said = []
    for _ in range(2):
        assert bench.grades(CASES, batch=True, notify=said.append) == scripted(CASES)
    assert (provider.sizes, provider.stats["synchronous"], bench.ledger.batches()) == ([12], 0, [])
    assert "batch_0" in said[0]


def test_batches_keep_to_one_model_and_to_the_limit_of_requests(bench, provider, monkeypatch):
    monkeypatch.setattr(batch_api, "MOST_REQUESTS", 4)
    assert bench.grades(CASES, batch=True, answer_model="other") == scripted(CASES)
    assert provider.sizes == [2, 4, 4, 2]


def test_batches_keep_to_the_limit_of_bytes(bench, provider, monkeypatch):
    monkeypatch.setattr(batch_api, "MOST_BYTES", 20_000)
    assert bench.grades(CASES, batch=True) == scripted(CASES)
    sizes = [len(provider.files[batch["input_file_id"]]) for batch in provider.batches.values()]
    assert max(sizes) <= 20_000 < sum(sizes)


def test_the_cost_and_its_estimate_are_half(bench):
    costs = []
    for batch in (False, True):
        runner = bench.runner(batch=batch, prices=PRICES, params={"seed": int(batch)})
        estimate = runner.estimate(CASES).cost
        judge(runner, CASES)
        costs.append((estimate, runner.usage.cost, sum(c["cost"] for c in bench.calls[-12:])))
    assert costs[1] == pytest.approx([cost / 2 for cost in costs[0]])


@pytest.mark.parametrize(("batch", "sent"), [(False, 0), (True, 1)])
def test_the_budget_counts_half_the_price(bench, batch, sent):
    prices = {"m": {"input": 0, "output": 1000}}  # $1.02 at worst for one request
    with pytest.raises(BudgetSpent):
        bench.grades(CASES, batch=batch, prices=prices, budget={"dollars": 0.52})
    assert bench.sent == sent


def test_what_the_budget_allows_is_collected_before_the_run_stops(bench, provider):
    with pytest.raises(BudgetSpent):
        bench.grades(CASES, batch=True, budget={"requests": 5})
    assert bench.grades(CASES, batch=True) == scripted(CASES)
    assert provider.sizes == [5, 7]


@pytest.mark.parametrize("still_on", [True, False])
def test_a_restart_collects_and_pays_nothing(bench, provider, still_on):
    leave_a_batch(bench)
    runner = bench.runner(batch=still_on, budget={"requests": 0})
    assert runner.estimate(CASES).requests == 0
    assert grades(judge(runner, CASES)) == scripted(CASES)
    assert (provider.sizes, bench.sent, runner.usage.requests) == ([12], 12, 12)


@pytest.mark.parametrize("made", [True, False])
def test_a_kill_before_the_id_is_stored_pays_once(bench, provider, monkeypatch, made):
    create = batch_api.BatchApi.create

    async def die(self, batch):
        kill(made and await create(self, batch))

    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(batch_api.BatchApi, "create", die)
        bench.grades(CASES, batch=True)
    bench.grades(marked(3)[2:], batch=True)  # a later batch puts it on the list's second page
    provider.page = 1
    monkeypatch.setattr(batch_transport, "APPEARS_WITHIN", 0)
    assert bench.grades(CASES, batch=True) == scripted(CASES)
    assert (sorted(provider.sizes), bench.sent) == ([6, 12], 18)


def test_a_batch_whose_creation_got_no_reply_is_found(bench, provider):
    provider.lose_creation_replies = 1
    assert bench.grades(CASES, batch=True) == scripted(CASES)
    assert provider.sizes == [12]


def test_a_kill_while_collecting_logs_no_call_twice(bench, provider, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(bench.ledger, "close_batch", kill)
        bench.grades(CASES, batch=True)
    monkeypatch.setattr(batch_transport, "ABANDONED_AFTER", 0)
    assert bench.grades(marked(3), batch=True) == scripted(marked(3))
    assert (provider.sizes, len(bench.calls), bench.ledger.batches()) == ([12, 6], 18, [])


def test_a_batch_of_other_cases_is_not_waited_for(bench, provider):
    leave_a_batch(bench)
    provider.held = True
    others = marked(3)[2:]
    assert bench.grades(others) == scripted(others)
    assert len(bench.ledger.batches()) == 1


def test_a_batch_that_the_endpoint_has_lost_is_sent_again_only_after_saying_so(bench, provider):
    leave_a_batch(bench)
    provider.batches.clear()
    with pytest.raises(RelevanceError, match="batch_0"):
        bench.grades(CASES, batch=True)
    assert provider.sizes == []
    assert bench.grades(CASES, batch=True) == scripted(CASES)


@pytest.mark.parametrize("status", ["expired", "completed"])
def test_only_the_unanswered_are_sent_again(bench, provider, status):
    provider.endings = [(status, 0.75)]
    assert bench.grades(CASES, batch=True) == scripted(CASES)
    assert (provider.sizes, bench.sent) == ([12, 3], 12)


def test_three_expired_batches_make_a_recorded_failure(bench, provider):
    provider.endings = [("expired", 0.75), ("expired", 0), ("expired", 0)]
    assert bench.grades(CASES, batch=True).count("timeout") == 3
    assert provider.sizes == [12, 3, 3]


@pytest.mark.parametrize(
    ("status", "message", "rest"),
    [("cancelled", "batch_0", 6), ("failed", "invalid_request", 12)],
)
def test_a_cancelled_or_failed_batch_ends_the_run(bench, provider, status, message, rest):
    provider.endings = [(status, 0.5)]
    with pytest.raises(RelevanceError, match=message):
        bench.grades(CASES, batch=True)
    assert bench.grades(CASES, batch=True) == scripted(CASES)
    assert provider.sizes == [12, rest]


def test_batches_shrink_to_fit_the_queue(bench, provider):
    provider.queue_limit = 4
    assert bench.grades(CASES, batch=True, budget={"requests": 12}) == scripted(CASES)
    assert bench.sent == 12


def test_unusable_replies_get_the_same_attempts_and_splits(bench, endpoint, provider):
    endpoint.script(faults={"prose": 1})
    assert bench.grades(CASES[:1], batch=True, passages_per_request=5) == ["invalid_reply"] * 6
    # Three attempts at the answer; two at the group, then two at each passage.
    assert provider.sizes == [2, 2, 1 + 5, 5]
    assert "Your last reply was unusable" in bench.calls[-1]["request"]


def test_a_rejected_parameter_is_done_without(bench, endpoint, provider):
    endpoint.script(rejects=("max_tokens",))
    assert bench.grades(CASES, batch=True) == scripted(CASES)
    assert (provider.sizes, provider.stats["billed"]) == ([12, 12], 12)


def test_no_quota_ends_the_run(bench, endpoint):
    endpoint.script(faults={"no_quota": 1})
    with stops_with("no_quota"):
        bench.grades(CASES, batch=True)


def test_a_new_served_name_starts_an_epoch(bench, endpoint, provider):
    bench.grades(CASES[:1], batch=True)
    endpoint.script(served_model="m-2")
    runner = bench.runner(batch=True)
    assert grades(judge(runner, CASES)) == scripted(CASES)
    assert (provider.sizes, runner.epochs["answer"]) == ([6, 6, 6], 2)


def test_a_batch_from_before_a_canary_moved_stays_in_its_epoch(bench, provider):
    bench.grades(CASES[:1], batch=True)
    leave_a_batch(bench)
    bench.ledger.new_epoch("m", "the canary moved")
    bench.grades(CASES, batch=True)
    assert [call["epoch"] for call in bench.calls] == [1] * 12 + [2] * 12


def test_the_canary_is_synchronous(bench, provider):
    runner = bench.runner(batch=True)
    judge(runner, CASES)
    assert len(asyncio.run(runner.probe("answer", CASES)).replays) == 2
    assert (provider.sizes, provider.stats["synchronous"]) == ([12], 2)


def test_any_text_survives_the_file(bench):
    odd = [replace(CASES[0], query='a\nb\r\u2028"é\ud800\0')]
    assert bench.grades(odd, batch=True) == scripted(odd)


def test_an_endpoint_with_no_batch_api_says_so(bench, endpoint):
    with pytest.raises(RelevanceError, match=r"judge\.batch"):
        bench.grades(CASES, batch=True, base_url=f"{endpoint.url}/other")


def test_a_run_uses_batches_and_a_single_call_does_not(workspace, provider):
    workspace.configure(judge={"batch": True})
    assert workspace.evaluate([case("a", 4, 5, 2)]).usage.requests == 3
    assert api.judge_answer("Why?", "So. [[answer 3]]", project=workspace.root).score == 3
    assert (provider.sizes, provider.stats["synchronous"]) == ([3], 1)


def test_both_sides_of_a_changed_case_go_in_one_batch(workspace, provider):
    workspace.configure(judge={"batch": True})
    workspace.complete([case(name, 5) for name in "abc"])
    changed = workspace.summarized([case("a", 5, version="2"), case("b", 5), case("c", 5)])
    assert (provider.sizes, changed.usage.purposes) == ([3, 2], {"judge": 1, "baseline": 1})
