import csv
import json
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

from relevance_assets.project import watching
from relevance_assets.project.folder import Project
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Workspace, case, without_suites


def answers(grade, version=""):
    return [case(f"q{n}", grade, version=version) for n in range(20)]


def test_files_need_no_config_and_a_second_one_shows_a_regression(workspace):
    workspace.config = {"judge": workspace.config["judge"]}
    workspace.configure()
    golden, worse = (
        workspace.write(answers(5), "my cases.jsonl"),
        workspace.write(answers(3), "new.jsonl"),
    )
    first = workspace.cli("run", golden, "--name", "v1", "--meta", "commit=a=b", "--json")
    assert (first["dataset"], first["meta"]) == ("my_cases", {"commit": "a=b"})
    assert "--dataset my_cases" in workspace.cli("run", worse).stdout
    second = workspace.cli("run", worse, "--dataset", "my_cases", "--name", "v2", "--json")
    assert (second["cause"], second["metrics"]["answer_score"]["mean"]) == ("system", 3)
    assert workspace.cli("compare", "v1", "v2", "--json")["cause"] == "system"


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """What the commands printed on the way from a first gate to a worse release, and a half one."""
    with ScriptedEndpoint() as endpoint:
        workspace = Workspace(tmp_path_factory.mktemp("releases"), endpoint)
        cli, seen = workspace.cli, SimpleNamespace(junit=workspace.root / "out" / "gate.xml")
        workspace.configure(gate={"require_calibration": False})
        workspace.write(answers(5))
        seen.first = cli("gate", "--name", "whole", "--json", status=3)
        seen.unapproved = cli("gate", status=3).stdout
        cli("baseline", "pin")
        seen.passing = cli("gate").stdout
        workspace.write(answers(3))
        cli("gate", "--junit", seen.junit, status=1)
        seen.drifted = cli("drift", "--json", status=1)
        cli("baseline", "pin")
        seen.accepted = cli("drift", "--json")
        seen.history = cli("baseline", "history", "--json")
        seen.trace = cli("trace", "q0").stdout
        half = workspace.write(answers(5)[:10], "half.jsonl")
        seen.half = cli("run", half, "--dataset", "support", "--name", "half", status=3).stdout
        seen.compared = cli("compare", "whole", "half").stdout
    return seen


def test_the_gate_and_drift_tell_their_result_by_exit_status(releases):
    assert releases.first["outcome"] == "inconclusive"
    assert "<failure" in releases.junit.read_text()
    assert releases.drifted["alerts"][0]["kind"] == "drift"
    assert releases.accepted["cause"] == "none"
    assert len(releases.history["baselines"]) == 3


@pytest.mark.wording
def test_the_commands_say_their_results(releases):
    assert "nobody has approved it" in " ".join(releases.unapproved.split())
    assert releases.passing.splitlines()[2] == "The gate passes."
    assert "=== answer: 3. Scripted." in releases.trace
    assert "Coverage is 50%" in releases.half
    assert "half: Coverage is 50%" in releases.compared


def test_low_coverage_and_a_spent_budget_exit_with_3(workspace):
    workspace.write([case("a", 5), case("b", 5) | {"answer": "x" * 9000}])
    workspace.endpoint.script(max_prompt_chars=6000)
    assert workspace.cli("run", "--json", status=3)["coverage"] == 0.5
    workspace.configure(budget={"requests": 0})
    assert "budget" in workspace.cli("run", "--json", status=3)["error"]


def test_a_dry_run_counts_what_is_still_to_pay_and_sends_nothing(workspace):
    workspace.up_to("judge_scores", [case("a", 5, 4)])
    workspace.write([case("a", 5, 4, 3)])
    workspace.endpoint.script()
    found = workspace.cli("run", "--dry-run", "--json")
    assert [found[key] for key in ("items", "cached", "requests", "cost")] == [3, 1, 2, None]
    assert not workspace.endpoint.stats


def test_a_dry_run_gives_each_rubric_its_own_cost_over_all_datasets(workspace):
    workspace.write([case("a", 5, 4, 3)])
    workspace.write([case("b", 5)], "other.jsonl")
    workspace.configure(
        judge={"prices": {"judge-a": {"input": 1e6, "output": 0}}},  # a dollar a token
        rubrics={"recall": {"model": "unpriced"}},
        support={"rubrics": ["answer", "passage", "recall"]},
        datasets={"other": {"path": "other.jsonl"}},
    )
    found = workspace.cli("run", "--dry-run", "--json")
    each = found["rubrics"]
    assert [each[name]["requests"] for name in ("answer", "passage", "recall")] == [2, 2, 1]
    assert each["passage"]["cost"] == each["passage"]["input_tokens"] > 0
    assert (each["recall"]["cost"], found["cost"], found["requests"]) == (None, None, 5)
    shown = " ".join(workspace.cli("run", "--dry-run").stdout.split())
    assert "recall 1 0 1" in shown
    assert f"${each['answer']['cost']:,.2f}" in shown


@pytest.mark.parametrize(
    ("config", "arguments", "names"),
    [
        ({"judge": {"modle": "x"}}, [], ["judge.modle", "model"]),
        ({"support": {"pth": "x"}}, [], ["datasets.support.pth", "path"]),
        ({"gate": {"min": {"speed": 1}}}, [], ["speed"]),
        ({"datasets": {"a b": {"path": "x"}}}, [], ["a b"]),
        ({"judge": {"answer_prompt": "absent.md"}}, [], ["absent.md"]),
        ({"support": {"path": "absent.jsonl"}}, [], ["absent.jsonl"]),
        ({}, ["--dataset", "suport"], ["suport", "support"]),
        ({}, ["support.jsonl"], ["--dataset support"]),
    ],
)
def test_bad_input_is_named_and_costs_nothing(workspace, config, arguments, names):
    workspace.write([case("a", 5)])
    workspace.configure(**config)
    said = workspace.cli("run", *arguments, status=2).stderr
    assert [name for name in names if name not in said] == []
    assert not workspace.endpoint.stats


@pytest.mark.wording
@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        ({"judge": {"modle": "x"}}, [], "judge.modle: unknown key. Did you mean model?"),
        ({"gate": {"min": {"speed": 1}}}, [], "speed is not a metric"),
        ({"datasets": {"a b": {"path": "x"}}}, [], "only letters, digits"),
        ({"judge": {"answer_prompt": "absent.md"}}, [], "absent.md can't be read"),
        ({}, ["--dataset", "suport"], "no dataset suport. Its datasets: support."),
    ],
)
def test_bad_input_is_explained(workspace, config, arguments, message):
    workspace.write([case("a", 5)])
    workspace.configure(**config)
    assert message in workspace.cli("run", *arguments, status=2).stderr


@pytest.mark.parametrize("fault", ["bad_key", "no_quota"])
def test_a_refused_key_stops_the_run_and_is_kept_nowhere(workspace, monkeypatch, fault):
    workspace.whole = fault == "bad_key"  # Dagster keeps logs of its own
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-very-secret-0123456789")
    workspace.write(answers(5) + [case(f"more{n}", 5) for n in range(40)])
    workspace.endpoint.script(faults={fault: 1})
    with without_suites():
        assert key not in workspace.cli("drift", status=2).output
    assert workspace.endpoint.stats["requests"] <= 16
    assert not [
        p for p in workspace.root.rglob("*") if p.is_file() and key.encode() in p.read_bytes()
    ]
    assert workspace.sql("SELECT kind, state FROM alerts") == [("run", "raised")]


@pytest.fixture
def judged(workspace):
    """One case, whose id looks like a formula and whose query has markup and an escape."""
    workspace.start_with([case("=a", 4, 5, 3, 1, query="[red]\x1b[2J?")])


def test_a_score_is_traced_to_its_request_and_reply(workspace, judged):
    workspace.evaluate()
    (score,) = workspace.cli("trace", "=a", "d2", "--json")["scores"]
    (call,) = score["calls"]
    assert "a-1 [[passage 3]]" in json.loads(call["request"])["messages"][-1]["content"]
    assert json.loads(call["raw_reply"])["model"] == "judge-a"
    assert "Scripted." in workspace.cli("trace", "=a").stdout
    workspace.cli("trace", "absent", status=2)


def test_sql_reads_and_cannot_write(workspace, judged):
    query = "SELECT case_id, score, 'nan'::DOUBLE FROM validated_scores WHERE rubric = 'answer'"
    assert workspace.cli("sql", query, "--json")["rows"] == [["=a", 4, None]]
    assert "[red]\ufffd[2J?" in workspace.cli("sql", "SELECT query FROM golden_dataset").stdout
    assert "read-only" in workspace.cli("sql", "DELETE FROM internal.scores", status=2).stderr


def test_scores_are_exported_for_spreadsheets_dataframes_and_trec_tools(workspace, judged):
    for kind in ("csv", "parquet", "qrels"):
        workspace.cli("export", workspace.root / f"scores.{kind}")
    with (workspace.root / "scores.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["case_id"], row["rank"], row["score"]) for row in csv.DictReader(file)]
    assert rows[:2] == [("'=a", "", "4"), ("'=a", "1", "5")]
    assert pd.read_parquet(workspace.root / "scores.parquet")["score"].tolist() == [4, 5, 3, 1]
    assert (workspace.root / "scores.qrels").read_text() == "=a 0 d1 3\n=a 0 d2 1\n=a 0 d3 0\n"


def test_convert_prints_the_cases_as_read(workspace):
    (file := workspace.root / "export.csv").write_text("Question;Response\nWarum?;Darum.\n")
    record = json.loads(workspace.cli("convert", file).stdout)
    assert (record["query"], record["answer"]) == ("Warum?", "Darum.")


def test_convert_shows_the_layout_the_first_case_and_what_is_missing(workspace):
    (file := workspace.root / "a.csv").write_text("id,Question,Response\na,Wie?,So.\nb,Wo?,***\n")
    said = workspace.cli("convert", file).stderr
    assert all(text in said for text in ("Question", "Wie?", "So.", "row 3"))
    found = workspace.cli("convert", file, "--json")
    assert found["layout"]["roles"] == {"id": "id", "query": "Question", "answer": "Response"}
    assert list(found["missing"]) == ["b"]


def test_init_overwrites_nothing(workspace):
    config = (workspace.root / "relevance.toml").read_text()
    found = workspace.cli("init", "--json")
    assert found["kept"] == ["relevance.toml"]
    assert {"prompts/answer.md", "data/golden.jsonl", "data/worse.jsonl"} <= set(found["written"])
    assert (workspace.root / "relevance.toml").read_text() == config


@pytest.mark.parametrize("own", [".git", "rag.py"])
def test_init_leaves_no_sample_in_a_users_own_folder(workspace, own):
    (folder := workspace.root / "app").mkdir()
    (folder / own).touch()
    workspace.cli("init", folder)
    assert Project.load(folder).config.datasets == {}
    assert not (folder / "data").exists()
    workspace.cli("init", folder / "new")
    assert list(Project.load(folder / "new").config.datasets) == ["sample"]


def test_a_function_on_the_command_line_leaves_the_sensor_at_rest(workspace):
    workspace.write([case("a", 5)])
    (workspace.root / "rag.py").write_text("def ask(query, grade): return f'[[answer {grade}]]'")
    found = workspace.cli("run", "--system", "rag:ask", "--set", "grade=3", "--json")
    assert (found["metrics"]["answer_score"]["mean"], found["meta"]) == (3, {"grade": "3"})
    cursor = watching.Cursor()
    for _ in range(3):
        tick = watching.tick(workspace.project, "support", cursor)
        assert tick.run_key is None
        cursor = tick.cursor
    workspace.cli("run", "--set", "grade=3", status=2)


def test_drift_goes_on_to_the_next_dataset_when_one_is_broken(workspace):
    workspace.write([case("a", 5)], "other.jsonl")
    workspace.configure(datasets={"other": {"path": "other.jsonl"}})
    assert "golden.jsonl" in workspace.cli("drift", status=2).stderr
    assert workspace.sql("SELECT dataset FROM evaluations") == [("other",)]
    assert workspace.sql("SELECT dataset, kind FROM alerts") == [("support", "run")]


def test_help_imports_nothing_slow():
    script = """import sys
from relevance_assets.cli import main
main(["--help"], standalone_mode=False)
slow = {"dagster", "duckdb", "numpy", "openai", "pandas", "pydantic", "rich"}
print(slow & sys.modules.keys())"""
    shown = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "calibrate" in shown
    assert shown.endswith("set()\n")


@pytest.mark.parametrize(
    "given", [("--json", "run", "--limit", 0), ("run", "--limit", 0, "--json")]
)
def test_a_wrong_flag_is_an_error_in_json_too(workspace, given):
    assert "--limit" in workspace.cli(*given, status=2)["error"]


def test_export_replaces_a_file_only_when_told_to(workspace, judged):
    (path := workspace.root / "mine.csv").write_text("query\nWhy?\n")
    assert "--force" in workspace.cli("export", path, status=2).output
    assert path.read_text() == "query\nWhy?\n"
    assert workspace.cli("export", path, "--force", "--json")["rows"] == 4


def test_a_dataset_that_stops_hides_no_earlier_failure(workspace):
    datasets = {"support": {"path": "golden.jsonl"}, "other": {"path": "absent.jsonl"}}
    workspace.evaluate(answers(5))
    workspace.configure(datasets=datasets)
    workspace.write(answers(3))
    assert "absent.jsonl" in workspace.cli("gate", status=1).stderr
    assert "<failure" in (workspace.root / ".relevance" / "gate.xml").read_text()


def test_a_query_reads_times_as_utc_and_gives_numbers(workspace):
    found = workspace.cli("sql", "SELECT current_setting('TimeZone'), 1.5", "--json")
    assert found["rows"] == [["UTC", 1.5]]


@pytest.mark.parametrize("schedule", ["0 6 31 6 *", "0#2 6 * * *", "0 6 * * 1#1,3"])
def test_a_schedule_that_never_comes_is_bad_config(workspace, schedule):
    workspace.whole = True  # it is Dagster that finds out
    workspace.write(answers(5))
    workspace.configure(support={"schedule": schedule})
    assert "schedule" in workspace.cli("run", status=2).stderr


@pytest.mark.parametrize("typed", ["[Gold Answer]", "{{gold_answer}}", "[ RISK_LEVEL ]"])
def test_a_misspelt_placeholder_is_refused_before_anything_is_paid(workspace, typed):
    workspace.write(answers(5))
    (workspace.root / "answer.md").write_text(f"[NO ANSWER] [QUERY] [CONTEXT] [ANSWER]\n{typed}")
    workspace.configure(judge={"answer_prompt": "answer.md"})
    assert "line 2" in workspace.cli("run", "--dry-run", status=2).stderr
