"""Workers, with real Redis and Postgres."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation.steps import run_steps
from relevance_assets.project.folder import Project
from relevance_assets.workers.dispatch import through
from relevance_assets.workers.shard import work_on
from tests.support.marked_cases import synthetic
from tests.support.project import NAMES, Workspace, case
from tests.support.servers import PASSWORD, free_port, postgres, redis_url, until  # noqa: F401

pytestmark = pytest.mark.system
RELEVANCE = Path(sys.executable).with_name("relevance")
UP_TO_JUDGING = NAMES[: NAMES.index("judge_scores") + 1]
TABLE = """SELECT case_id, rubric, passage_id, status, score, rationale, failure, request_key
    FROM validated_scores ORDER BY ALL"""


@pytest.fixture
def database(postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("RELEVANCE_POSTGRES_URL", url := postgres.database())
    return url


@pytest.fixture
def sharded(workspace, database):
    workspace.configure(judge={"concurrency": 4}, workers={"shards": 4})
    workspace.write(synthetic(10))
    workspace.whole = True
    return workspace


@pytest.fixture
def start(tmp_path):
    """Starts a command in a process group of its own, with its output in NAME.log."""
    started = []

    def command(name, folder, *arguments):
        with (tmp_path / f"{name}.log").open("w") as log:
            options = {"stdout": log, "stderr": log, "start_new_session": True}
            started.append(subprocess.Popen([RELEVANCE, *arguments], cwd=folder, **options))
        return started[-1]

    yield command
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def log(tmp_path):
    return lambda name: (tmp_path / f"{name}.log").read_text()


@pytest.fixture
def workers(sharded, start, log, tmp_path, monkeypatch, redis_url):  # noqa: F811
    """Two, which share no folder with the run, or with each other."""
    import redis

    redis.Redis.from_url(redis_url).flushdb()
    monkeypatch.setenv("RELEVANCE_REDIS_URL", redis_url)
    started = {}
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        shutil.copy(sharded.root / "relevance.toml", tmp_path / name)
        started[name] = start(name, tmp_path / name, "worker")
    until(lambda: all(one.poll() or "ready." in log(name) for name, one in started.items()))
    assert not any(one.poll() for one in started.values()), log("first")
    return list(started.values())


def test_two_workers_with_one_killed_give_the_table_of_a_local_run(
    sharded, endpoint, workers, start, log, database, tmp_path, request
):
    cases = [*synthetic(40), case("long", 3, 4, answer_label=3) | {"answer": "word " * 4000}]
    cases += [one | {"id": f"twin of {one['id']}"} for one in cases[:10]]
    sharded.write(cases)
    endpoint.script(latency=1, max_prompt_chars=15_000)
    run = start("run", sharded.root, "run")
    stats = endpoint.stats  # with over four in flight, both workers are at it
    until(lambda: (stats["peak_in_flight"] > 4 and stats["billed"] > 24) or run.poll() is not None)
    os.killpg(workers[0].pid, signal.SIGKILL)
    midway = endpoint.stats["billed"]
    endpoint.endpoint.script = replace(endpoint.endpoint.script, latency=0.1)
    assert run.wait(600) == 0, log("run")
    bought, refused = endpoint.stats["billed"], endpoint.stats["refused"]

    (tmp_path / "local").mkdir()
    local = Workspace(tmp_path / "local", endpoint)
    endpoint.script(latency=0)
    local.evaluate(cases)
    assert sharded.sql(TABLE) == local.sql(TABLE)
    assert midway < endpoint.stats["billed"] == 241
    assert 241 <= bought <= 241 + 4  # the killed worker had four in flight
    assert refused in (1, 2)  # likewise

    assert not (tmp_path / "second" / ".relevance").exists()
    stored = request.getfixturevalue("postgres").dump(database)
    assert "judge_scores_shards" in stored
    assert "support_evaluate" in stored
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in [stored.encode(), *files])


def test_a_long_shard_and_a_killed_run_buy_nothing_twice(sharded, endpoint, workers, start, log):
    sharded.configure(workers={"shards": 1})
    sharded.write(synthetic(40))
    endpoint.script(latency=3)
    run = start("run", sharded.root, "run")
    # Redis has offered the shard to the idle worker too, which has put it off.
    until(lambda: "Retry in" in log("first") + log("second") or run.poll() is not None)
    os.killpg(run.pid, signal.SIGKILL)
    assert 0 < endpoint.stats["billed"] < 240
    endpoint.endpoint.script = replace(endpoint.endpoint.script, latency=0)
    assert start("again", sharded.root, "run").wait(600) == 0, log("again")
    assert sharded.sql("SELECT count(score) FROM validated_scores") == [(240,)]
    assert (endpoint.stats["requests"], endpoint.stats["peak_in_flight"]) == (240, 4)


def judge(workspace, worker=None, deliveries=1):
    """The judging step, with threads in the place of Celery."""
    project = Project.load(worker or workspace.root)

    def launch(round_id, numbers):
        for _ in range(deliveries):
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda n: work_on(project, round_id, n), numbers))

    with workspace.run() as run:
        return run_steps(replace(run, workers=through(run, launch)), UP_TO_JUDGING)


def test_a_worker_grades_by_a_rubric_whose_file_it_lacks(sharded, endpoint, tmp_path):
    (sharded.root / "brief.md").write_text(
        '+++\nscale = { fail = "Long.", pass = "Short." }\n+++\nIs it brief?\n[SCALE]\n[ANSWER]'
    )
    sharded.configure(rubrics={"brief": {"file": "brief.md"}}, support={"rubrics": ["brief"]})
    (tmp_path / "other").mkdir()
    other = Workspace(tmp_path / "other", endpoint)
    other.configure(workers={})
    assert (judge(sharded, other.root).scored, endpoint.stats["requests"]) == (10, 10)


def test_a_budget_of_requests_holds_across_shards(sharded, endpoint):
    sharded.configure(budget={"requests": 35})
    with pytest.raises(BudgetSpent):
        judge(sharded)
    assert endpoint.stats["requests"] == 35
    assert (judge(sharded).scored, endpoint.stats["requests"]) == (60, 60)


def test_a_budget_of_dollars_holds_across_shards(sharded, endpoint):
    endpoint.script(faults={"no_usage": 1})  # so each is charged its worst case, $1.024
    prices = {"judge-a": {"input": 0, "output": 1000}}
    sharded.configure(judge={"prices": prices}, budget={"dollars": 21})
    with pytest.raises(BudgetSpent):
        judge(sharded)
    assert endpoint.stats["requests"] == 20


def test_what_failed_is_not_asked_again_by_a_second_delivery_or_by_the_run(sharded, endpoint):
    endpoint.script(faults={"filtered": 0.3})
    made = judge(sharded, deliveries=2)
    assert endpoint.stats["requests"] == 60 > made.scored == endpoint.stats["billed"]


def test_a_model_that_a_worker_finds_changed_starts_an_epoch_for_the_run(sharded, endpoint):
    judge(sharded)
    sharded.write(synthetic(12))
    endpoint.script(served_model="judge-a-2")
    made = judge(sharded)
    assert (made.epochs["answer"], made.scored, endpoint.stats["requests"]) == (2, 72, 72)
    assert any("now served as judge-a-2" in warning for warning in made.warnings)


def test_workers_send_repeats_under_their_purpose(sharded, endpoint):
    sharded.complete([case(name, 5) for name in "abc"])
    sharded.write([case("a", 5, version="2"), case("b", 5), case("c", 5)])
    made = judge(sharded)
    sent = "SELECT purpose FROM judge_calls WHERE evaluation_id = ? ORDER BY ALL"
    assert sharded.sql(sent, made.evaluation_id) == [("baseline",), ("judge",)]


def test_names_that_alternate_are_pooled(sharded, endpoint):
    endpoint.script(served_in_turn=("east", "west"))
    assert judge(sharded).scored == 60


def test_a_worker_with_another_endpoint_sends_nothing(sharded, endpoint, tmp_path):
    (tmp_path / "other").mkdir()
    other = Workspace(tmp_path / "other", endpoint)
    other.configure(judge={"base_url": f"{endpoint.url}/other"}, workers={})
    with pytest.raises(RelevanceError, match="another endpoint"):
        judge(sharded, other.root)
    assert endpoint.stats["requests"] == 0


def test_the_shards_of_a_run_that_has_ended_send_nothing(sharded, endpoint):
    left = []

    def launch(round_id, numbers):
        left.append((round_id, numbers[0]))
        raise RelevanceError("Ended.")

    with pytest.raises(RelevanceError), sharded.run() as run:
        run_steps(replace(run, workers=through(run, launch)), UP_TO_JUDGING)
    work_on(sharded.project, *left[0])
    assert endpoint.stats["requests"] == 0


def test_verdicts_from_before_there_were_workers_are_kept(workspace, endpoint, database):
    workspace.evaluate(list(synthetic(2)))
    workspace.configure(workers={})
    assert (judge(workspace).scored, endpoint.stats["requests"]) == (12, 12)


def test_a_ledger_that_began_apart_is_not_taken_over(sharded, endpoint):
    judge(sharded)
    del sharded.config["workers"]
    sharded.configure()
    sharded.evaluate()
    sharded.configure(workers={})
    with pytest.raises(RelevanceError, match=r"began apart.*Or move .*ledger.sqlite away"):
        judge(sharded)


@pytest.mark.parametrize(
    ("variable", "url", "message"),
    [
        ("POSTGRES", "", "RELEVANCE_POSTGRES_URL, which is not set"),
        ("POSTGRES", "postgresql://me:a@{password}@127.0.0.1:{port}/d", "percent-encoded"),
        ("POSTGRES", "postgresql://me:{password}@127.0.0.1:{port}/d", "d in Postgres can't be"),
        ("REDIS", "redis://:{password}@127.0.0.1:{port}/0", "Redis can't be used"),
    ],
)
def test_a_server_out_of_reach_is_named_without_its_password(
    sharded, monkeypatch, variable, url, message
):
    monkeypatch.setenv(f"RELEVANCE_{variable}_URL", url.format(password=PASSWORD, port=free_port()))
    for command in ("worker", "run"):
        output = sharded.cli(command, status=2).output
        assert message in output
        assert PASSWORD not in output
