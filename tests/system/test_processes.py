"""Runs that overlap, are interrupted, or are killed."""

import signal

import duckdb
import pytest

from relevance_assets.defs.instance import open_instance
from tests.support.marked_cases import synthetic
from tests.support.processes import start, until

pytestmark = pytest.mark.system


def grades(cases):
    answers = {(c["id"], None, int(c["answer"][-3])) for c in cases}
    return answers | {(c["id"], p["id"], int(p["text"][-3])) for c in cases for p in c["passages"]}


def test_runs_at_once_pay_once_while_an_analyst_holds_the_file_for_writing(workspace):
    cases = list(synthetic(41))
    workspace.evaluate(cases[:1])
    workspace.write(cases)
    twin = workspace.write(cases, "twin.jsonl")
    workspace.endpoint.script(latency=0.1)
    with duckdb.connect(workspace.project.warehouse.published) as analyst:
        analyst.execute("CREATE TABLE notes AS SELECT 1")
        runs = [start(workspace.root, "run", *more) for more in ([], [], [twin])]
        assert [run.communicate() and run.returncode for run in runs] == [0, 0, 0]
    assert workspace.endpoint.stats["billed"] == 40 * 6
    assert workspace.sql("SELECT count(*) FROM evaluations WHERE scored = 246") == [(3,)]


def test_a_killed_or_interrupted_run_costs_only_what_was_in_flight_and_blocks_nothing(workspace):
    workspace.write(cases := list(synthetic(60)))
    workspace.configure(judge={"concurrency": 8})
    workspace.endpoint.script(latency=0.2)
    stats = workspace.endpoint.stats
    for ending, status in ((signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGKILL, -9)):
        run, enough = start(workspace.root, "run"), stats["billed"] + 40
        until(lambda enough=enough: stats["billed"] >= enough)
        run.send_signal(ending)
        run.communicate()
        assert run.returncode == status
    assert workspace.cli("sql", "FROM validated_scores", "--json")["rows"] == []
    workspace.whole = True
    workspace.cli("run")
    assert set(workspace.sql("SELECT case_id, passage_id, score FROM validated_scores")) == grades(
        cases
    )
    assert 360 <= stats["requests"] <= 360 + 3 * 8
    with open_instance(workspace.project) as instance:
        assert [run.is_finished for run in instance.get_runs()] == [True] * 4
