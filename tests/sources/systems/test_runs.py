"""Whole runs against a system: what it is told, what is asked again, and what drift says."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.cases import Case, Label, Turn
from relevance_assets.domain.metrics import LATENCY_METRIC
from tests.support.processes import free_port, start, ui, until
from tests.support.project import case
from tests.support.service import FIELDS, serving

CHECKOUT = Path(__file__).parents[3]
QUERIES = [{"id": f"q{n}", "query": f"About {n}?"} for n in range(8)]
COMMAND = """import json, sys, uuid
for line in sys.stdin:
    print(line, end="", file=open("asked", "a"))
    print(json.dumps({"id": json.loads(line)["id"], "answer": f"{uuid.uuid4()} [[answer 5]]"}))
"""


def test_a_command_gets_history_settings_and_chosen_tags_and_nothing_else(tmp_path):
    command = [sys.executable, "-c", COMMAND]
    config = DatasetConfig(path="x", command=command, command_tags=["plan"], settings={"k": 3})
    tags, history = {"plan": "pro", "private": "x"}, (Turn("user", "Hello."),)
    golden = Case("a", "Why?", "GOLD", answer_label=Label(5, 5), tags=tags, history=history)
    sources.ask([golden], config, tmp_path, str)
    assert json.loads((tmp_path / "asked").read_text()) == {
        "id": "a",
        "query": "Why?",
        "history": [{"role": "user", "content": "Hello."}],
        "tags": {"plan": "pro"},
        "settings": {"k": 3},
    }


def test_resuming_asks_nothing_again_but_after_an_edit_or_a_whole_run(workspace):
    def asked():
        return len((workspace.root / "asked").read_text().splitlines())

    (script := workspace.root / "system.py").write_text(COMMAND)
    workspace.configure(support={"command": [sys.executable, "system.py"]}, budget={"requests": 0})
    workspace.write(QUERIES)
    for edit, total in ((False, 8), (False, 8), (True, 16)):
        if edit:
            script.write_text(COMMAND + "\n")
        with pytest.raises(BudgetSpent):
            workspace.evaluate(resume=True)
        assert asked() == total
    workspace.configure(budget={"requests": 100})
    assert workspace.evaluate(resume=True).evaluation.warnings
    assert asked() == 16
    workspace.up_to("golden_dataset", resume=True)
    assert asked() == 24


def test_after_a_run_that_stopped_the_verdict_is_about_todays_release(workspace):
    def deploy(text):
        service.reply = lambda body: (200, {"result": {"text": text}, "sources": []})

    with serving(None) as service:
        workspace.configure(
            support={"http": {"url": service.url} | FIELDS, "rubrics": ["answer"]},
            gate={"require_calibration": False},
        )
        deploy("Good. [[answer 5]]")
        workspace.evaluate({"id": f"q{n}", "query": f"About {n}?"} for n in range(24))
        for command, grade in (("gate", 1), ("drift", 2)):
            deploy(f"As good, for {command}. [[answer 5]]")
            workspace.endpoint.script(faults={"no_quota": 1})
            assert "--resume" in workspace.cli(command, status=2).stderr
            workspace.endpoint.script(faults={})
            deploy(f"Bad. [[answer {grade}]]")
            found = workspace.cli(command, "--json", status=1)
            assert (found["metrics"]["answer_score"]["mean"], found["cause"]) == (grade, "system")
    assert len(service.seen) == 5 * 24


def test_a_dry_run_asks_the_system_nothing_and_says_what_it_rests_on(workspace):
    script = COMMAND.replace('"answer":', '"passages": ["One.", "Two."], "answer":')
    workspace.configure(support={"command": [sys.executable, "-c", script]})
    workspace.write(QUERIES)
    first = workspace.cli("run", "--dry-run", "--json")
    assert list(first["rests_on"]) == ["support"]
    assert first["requests"] == 8 * (1 + 5)
    assert not (workspace.root / "asked").exists()

    workspace.evaluate(name="v1")
    workspace.write([*QUERIES, {"id": "new", "query": "New?"}])
    (workspace.root / "asked").unlink()
    workspace.endpoint.script()
    second = workspace.cli("run", "--dry-run", "--json")
    assert "v1" in second["rests_on"]["support"]
    assert (second["requests"], second["if_all_new"]["requests"]) == (3, (9 + 8) * 3)
    assert not (workspace.root / "asked").exists() and not workspace.endpoint.stats


@pytest.mark.wording
def test_a_guess_and_a_resumed_run_are_called_so(workspace):
    workspace.configure(support={"command": [sys.executable, "-c", COMMAND]})
    workspace.write(QUERIES)
    assert "a guess" in workspace.cli("run", "--dry-run", "--json")["rests_on"]["support"]
    workspace.up_to("golden_dataset")
    warnings = workspace.up_to("golden_dataset", resume=True).warnings
    assert "8 of 8 outputs come from a run" in warnings[0]


def test_passages_beside_a_null_answer_are_judged_and_the_answer_is_missing(workspace):
    workspace.evaluate([case("a", 5, 5), case("b", 5, 5)])
    workspace.write([case("a", 5, 5), case("b", None, 2) | {"answer": None}], "new.jsonl")
    new = workspace.root / "new.jsonl"
    gate = workspace.cli("gate", new, "--dataset", "support", "--json", status=3)
    assert (gate["metrics"]["passage_score"]["mean"], gate["missing_cases"]) == (3.5, 1)


def test_a_kill_asks_no_finished_query_again(workspace):
    killed = threading.Event()

    def reply(body):
        if len(service.seen) > 5:
            killed.wait(300)
        return 200, {"result": {"text": "[[answer 5]]"}, "sources": []}

    with serving(reply) as service:
        workspace.configure(support={"http": {"url": service.url, "concurrency": 1} | FIELDS})
        workspace.write({"id": f"q{n}", "query": f"About {n}?"} for n in range(24))
        run = start(workspace.root, "run")
        try:
            until(lambda: len(service.seen) == 6)
        finally:
            for process in (*run.children(recursive=True), run):
                process.kill()
            run.communicate()
            killed.set()
        assert workspace.evaluate(resume=True).evaluation.coverage == 1
        asked = [body["question"] for _, _, body in service.seen]
        assert asked == [f"About {n}?" for n in (*range(6), *range(5, 24))]  # 5 was under way


def test_only_a_large_rise_in_latency_is_an_alert(workspace):
    for seconds, cause, alerts in ((2, "none", 0), (2.8, "none", 0), (3.5, "system", 1)):
        timed = ({"latency_seconds": seconds + n / 1000} for n in range(30))
        cases = [case(f"q{n}", 5, signals=one) for n, one in enumerate(timed)]
        assert workspace.up_to("drift_reports", cases).cause == cause
        assert workspace.sql("SELECT count(*) FROM alerts") == [(alerts,)]
    assert LATENCY_METRIC.is_jitter(change=0.2, mean=0.01)


@contextmanager
def example(port, *arguments):
    command = [sys.executable, CHECKOUT / "examples" / "toy_server.py", "--port", str(port)]
    with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def test_the_example_service_answers_as_the_example_command_does(tmp_path):
    golden = [Case("a", "How much is a day pass?")]
    script = [sys.executable, str(CHECKOUT / "examples" / "toy_rag.py")]
    with example(0) as url:
        systems = ({"http": {"url": url} | FIELDS}, {"command": script})
        served, piped = (
            sources.ask(golden, DatasetConfig(path="x", **system), tmp_path, str).cases[0]
            for system in systems
        )
    assert served.answer == piped.answer
    assert [p.text for p in served.passages] == [p.text for p in piped.passages] != []


@pytest.mark.system
def test_the_schedule_finds_that_the_example_service_got_worse(workspace):
    """The scripted judge reads marks, so this uses the embedded one."""
    port = free_port()
    workspace.config["judge"] = {}
    with example(port) as url:
        dataset = {"path": str(CHECKOUT / "data" / "golden.jsonl"), "labelled_by": "model"}
        http = {"url": url} | FIELDS
        workspace.configure(support=dataset | {"http": http, "schedule": "* * * * *"})
        workspace.cli("run")
    scheduled = "SELECT cause FROM evaluations WHERE reason = 'The drift schedule.' LIMIT 1"
    with example(port, "--forget", "0.8"), ui(workspace.root):
        assert until(lambda: time.sleep(1) or workspace.sql(scheduled), 900) == [("system",)]
    assert workspace.sql("SELECT 1 FROM alerts WHERE kind = 'evidence' AND state = 'raised'")
