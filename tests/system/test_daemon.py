"""Dagster's real webserver and daemon, as `relevance ui` starts them."""

import signal
import sys
import time
import urllib.error
import urllib.request

import psutil
import pytest

from relevance_assets.defs.reports import link
from relevance_assets.defs.server import _listening
from relevance_assets.project.address import Address, remember
from relevance_assets.warehouse import evaluations
from tests.support.processes import RELEVANCE, free_port, graphql, start, ui, until
from tests.support.project import case

pytestmark = pytest.mark.system
PROMPT = "Grade it.\n[QUERY]\n[CONTEXT]\n[ANSWER]"
TICKS = """{ repositoriesOrError { ... on RepositoryConnection { nodes {
    sensors { name sensorState { ticks(dayRange: 1) { skipReason } } } } } } }"""
LAUNCH = """mutation { launchRun(executionParams: {selector: {jobName: "support_evaluate",
    repositoryLocationName: "relevance_assets.definitions", repositoryName: "__repository__"}})
    { __typename } }"""
REPORT = """{ assetNodeOrError(assetKey: {path: ["support", "report"]}) { ... on AssetNode {
    assetMaterializations { metadataEntries { ... on UrlMetadataEntry { url } } } } } }"""


def runs(url):
    time.sleep(1)
    found = graphql(url, "{ runsOrError { ... on Runs { results { status } } } }")
    return [run["status"] for run in found["runsOrError"]["results"]]


def succeed(url, count):
    until(lambda: sum(status in ("SUCCESS", "FAILURE") for status in runs(url)) >= count)
    assert runs(url) == ["SUCCESS"] * count


def skips(url):
    time.sleep(1)
    nodes = graphql(url, TICKS)["repositoriesOrError"]["nodes"]
    sensors = [one for node in nodes for one in node["sensors"] if one["name"] == "support_changes"]
    return [tick["skipReason"] for one in sensors for tick in one["sensorState"]["ticks"]]


def test_a_prompt_edit_a_new_model_and_its_revert_are_exactly_three_runs(workspace):
    workspace.write([case("a", 5, 4, 2)])
    (workspace.root / "answer.md").write_text(PROMPT)
    workspace.configure(judge={"answer_prompt": "answer.md"})
    with ui(workspace.root) as url:
        until(lambda: any(skips(url)))
        (workspace.root / "answer.md").write_text("Strictly. " + PROMPT)
        succeed(url, 1)
        workspace.configure(judge={"model": "judge-b"})
        succeed(url, 2)
        with workspace.project.warehouse.open() as db:
            report = link(workspace.project, evaluations.latest(db, "support"))
        with urllib.request.urlopen(report) as page:
            assert b"judge-b" in page.read()
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(urllib.request.Request(report, headers={"Host": "other:80"}))
    workspace.configure(judge={"model": "judge-a"})  # while the daemon is down
    with ui(workspace.root) as url:
        succeed(url, 3)
        (workspace.root / "golden.jsonl").touch()
        quiet = skips(url).count("Nothing has changed.")
        until(lambda: skips(url).count("Nothing has changed.") >= quiet + 2)
        assert runs(url) == ["SUCCESS"] * 3
    first, _, last = workspace.sql("SELECT reason, requests FROM evaluations ORDER BY created_at")
    assert first == ("Changed: the answer prompt.", 3)
    assert "judge-b to judge-a" in last[0]
    assert last[1] == 0


def test_a_schedule_reports_drift_and_a_failed_run_raises_an_alert(workspace):
    system = workspace.root / "system.py"

    def release(grade):
        system.write_text(f"""import json, sys
for line in sys.stdin:
    name = json.loads(line)["id"]
    print(json.dumps({{"id": name, "answer": name + " [[answer {grade}]]", "passages": []}}))""")

    release(5)
    workspace.configure(support={"command": [sys.executable, "system.py"], "schedule": "* * * * *"})
    workspace.evaluate([{"id": f"q{n}", "query": f"About {n}?"} for n in range(20)])
    release(3)
    with ui(workspace.root) as url:
        until(lambda: "SUCCESS" in runs(url))
        assert workspace.sql(
            """SELECT d.system_effect, d.cause, (SELECT count(*) > 0 FROM judge_canary)
            FROM drift_reports d JOIN evaluations USING (evaluation_id)
            WHERE metric = 'answer_score' AND reason = 'The drift schedule.' LIMIT 1"""
        ) == [(-2, "system", True)]
        assert workspace.sql("SELECT 1 FROM alerts WHERE kind = 'drift' AND state = 'raised'")
        system.write_text("raise SystemExit('The index is gone.')")
        until(lambda: "FAILURE" in runs(url))
        failed = "SELECT message FROM alerts WHERE kind = 'run'"
        message = until(lambda: time.sleep(1) or workspace.sql(failed))[0][0]
    log = ".relevance/logs/support.log"
    assert log in message
    assert "The index is gone." not in message
    assert "The index is gone." in (workspace.root / log).read_text()


def test_a_reports_link_opens_under_plain_dagster_dev(workspace, tmp_path_factory, monkeypatch):
    workspace.write([case("a", 5)])
    home = tmp_path_factory.mktemp("home")
    (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    remember(workspace.project, Address(port=(port := free_port())))  # where Dagster will listen
    arguments = "dev", "-m", "relevance_assets.definitions", "--port", str(port)
    server = start(workspace.root, *arguments, command=RELEVANCE.with_name("dagster"))
    url = f"http://127.0.0.1:{port}"
    try:
        until(lambda: _listening(port))
        assert graphql(url, LAUNCH)["launchRun"]["__typename"] == "LaunchRunSuccess"
        succeed(url, 1)
        (made,) = graphql(url, REPORT)["assetNodeOrError"]["assetMaterializations"]
        (link_,) = (entry["url"] for entry in made["metadataEntries"] if entry)
        with urllib.request.urlopen(link_) as page:
            assert b"judge-a" in page.read()
    finally:
        family = server.children(recursive=True)
        server.send_signal(signal.SIGINT)
        server.communicate(timeout=60)
        assert psutil.wait_procs(family, 60)[1] == []
