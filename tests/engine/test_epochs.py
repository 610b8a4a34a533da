import asyncio

from relevance_assets.engine import canary
from tests.engine.bench import judge, marked


def served(bench, cases):
    runner = bench.runner()
    return {found.served_model for found in judge(runner, cases)}, runner.epochs["passage"]


def probe(runner, cases):
    return asyncio.run(runner.probe("passage", cases))


def test_a_new_served_name_starts_an_epoch_and_a_rollback_is_free(bench):
    bench.endpoint.script(served_model="a")
    assert served(bench, marked(3)) == ({"a"}, 1)
    bench.endpoint.script(served_model="b")
    assert (served(bench, marked(4)), bench.sent) == (({"b"}, 2), 24)
    bench.endpoint.script(served_model="a")
    assert (served(bench, marked(5)), bench.sent) == (({"a"}, 1), 12)


def test_a_name_that_changes_mid_run_leaves_no_mixed_result(bench):
    runner = bench.runner(concurrency=4)
    runner._progress = lambda done, _: done == 20 and bench.endpoint.script(served_model="b")
    assert {found.served_model for found in judge(runner, marked(10))} == {"b"}
    assert bench.ledger.served_names("m") == {"m": 1, "b": 2}


def test_names_that_alternate_are_pooled(bench):
    bench.endpoint.script(served_in_turn=("a", "b"))
    judge(bench.runner(concurrency=4), marked(10))
    assert bench.ledger.served_names("m") == {"a": 2, "b": 2}
    assert bench.sent <= 60 + 4
    bench.endpoint.script()
    assert (served(bench, marked(11)), bench.sent) == (({"a", "b"}, 2), 6)


def test_names_that_never_repeat_do_not_restart_the_run_for_ever(bench):
    bench.endpoint.script(served_in_turn=tuple(map(str, range(1000))))
    bench.grades(marked(5), concurrency=1)
    assert bench.sent == 30 + 3


def test_an_epoch_started_by_hand_lasts_and_belongs_to_the_model(bench):
    bench.grades(marked(1))
    assert bench.runner().new_epoch("answer", "the canary moved") == 2
    assert (served(bench, marked(1)), bench.sent) == (({"m"}, 2), 12)


def test_the_canary_shows_a_harsher_model_and_replaces_no_verdict(bench):
    cases = marked(2)
    assert probe(bench.runner(), cases) is None
    before = bench.grades(cases)
    bench.endpoint.script(harsher=1)
    runner = bench.runner()
    assert runner.last_probe("passage") is None
    found = probe(runner, cases)
    assert [replay.stored[0] - replay.fresh[0] for replay in found.replays] == [1] * 10
    assert (found.moved, found.failures, runner.usage.requests) == (False, 0, 10)
    assert runner.last_probe("passage") is not None
    assert bench.grades(cases) == before
    sent = {
        p: {c["request"] for c in bench.calls if c["purpose"] == p} for p in ("judge", "canary")
    }
    assert sent["canary"] < sent["judge"]


def test_the_canary_is_topped_up_and_then_fixed(bench, monkeypatch):
    monkeypatch.setattr(canary, "SIZE", 8)
    cases = marked(6)
    bench.grades(cases)
    sets = [
        {replay.request_key for replay in probe(bench.runner(), some).replays}
        for some in (cases[:1], cases[1:3], cases[3:])
    ]
    assert [len(keys) for keys in sets] == [5, 8, 8]
    assert sets[0] < sets[1] == sets[2]


def test_a_probe_that_meets_a_new_name_files_what_it_paid_for(bench):
    bench.grades(marked(2))
    bench.endpoint.script(served_model="b")
    runner = bench.runner(concurrency=1)
    assert probe(runner, marked(2)).moved
    assert (bench.sent, runner.estimate(marked(2)).cached) == (1, 1)


def test_a_probe_counts_against_the_budget(bench):
    bench.grades(marked(1))
    probe(runner := bench.runner(budget={"requests": 4}), marked(1))
    assert runner.usage.requests == 3


def test_a_new_address_is_noticed_until_it_is_probed(bench):
    assert not bench.runner().address_changed("passage")
    bench.grades(marked(1))
    moved = bench.runner(base_url=bench.endpoint.url + "/other")
    assert moved.address_changed("passage")
    probe(moved, marked(1))
    assert (moved.address_changed("passage"), moved.address_changed("answer")) == (False, True)
