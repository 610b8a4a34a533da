"""`relevance sweep`, from a function to a recommended setting."""

import json
import shutil
from textwrap import dedent

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from relevance_assets.cli.system_options import values
from relevance_assets.domain.evaluations import now
from relevance_assets.domain.sweeps import Sweep, Trial, written
from relevance_assets.present.sweep import how_sure
from relevance_assets.web.app.access import Site
from relevance_assets.web.app.routes import application
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Workspace

CASES = 30
# Each query needs its first three passages. The rest are noise.
RAG = """
    def ask(query, k=1, style="plain", fails_on=0):
        if int(query.split()[1]) < fails_on:
            raise ValueError(query)
        return [
            f"Fact {rank} about {query} is sentence {rank}. [[passage {5 if rank < 3 else 2}]]"
            for rank in range(k)
        ]
    """


def start(workspace, known=False, cases=CASES):
    (workspace.root / "rag.py").write_text(dedent(RAG))
    golden = [{"id": f"q{n}", "query": f"Question {n}"} for n in range(cases)]
    for case in golden if known else ():
        facts = [f"Fact {n} about {case['query']} is sentence {n}." for n in range(3)]
        case["evidence_texts"] = facts
    workspace.write(golden)
    workspace.configure(support={"function": "rag:ask"})
    return workspace


def sweep(workspace, *arguments, status=0):
    return workspace.cli("sweep", *arguments, "--json", status=status)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """With no dataset in the config: a run with --system, then a bare sweep."""
    with ScriptedEndpoint() as endpoint:
        workspace = start(Workspace(tmp_path_factory.mktemp("sweep"), endpoint))
        workspace.config["datasets"] = {}
        workspace.configure()
        run = workspace.cli("run", workspace.root / "golden.jsonl", "--system", "rag:ask", "--json")
        return workspace, run, workspace.cli("sweep", "--set", "k=5,1,3,2", "--json")


def test_it_recommends_the_passages_that_are_needed_and_no_more(swept):
    *_, found = swept
    assert found["recommended"] == {"k": 3}
    outcomes = {one["settings"]["k"]: one["outcome"] for one in found["trials"]}
    assert outcomes == {1: "fail", 2: "fail", 3: "pass", 5: "pass"}
    assert [one["quality"] for one in found["trials"]] == pytest.approx([1, 1 / 3, 1, 2 / 3])
    assert [one["means"]["passage_score"] for one in found["trials"]] == pytest.approx(
        [3.8, 5, 5, 5]
    )


def test_trials_pay_once_for_what_they_share_and_move_no_baseline(swept):
    workspace, run, found = swept
    assert found["usage"]["requests"] == CASES * 4  # the run has paid for the first passage
    assert workspace.sql("SELECT count(*) FROM judge_calls") == [(CASES * 5,)]
    assert workspace.sql("SELECT evaluation_id FROM baselines") == [(run["evaluation_id"],)]
    assert workspace.sql("SELECT count(*) FROM evaluations WHERE experiment") == [(4,)]
    assert workspace.sql("FROM alerts") == []


def test_the_app_has_the_table_and_the_plot(swept):
    workspace, _, found = swept
    browser = TestClient(application(Site(workspace.project)), "http://127.0.0.1")
    address = f"/sweeps/{found['sweep_id']}"
    assert address in browser.get("/datasets/golden/sweeps").text
    page = browser.get(address).text
    assert all(one["evaluation_id"] in page for one in found["trials"])
    assert page.count('aria-current="true"') == 1
    assert ">k=3</text>" in page
    assert browser.get("/sweeps/absent").status_code == 404


def test_a_sweep_outlives_its_trials(swept, tmp_path):
    workspace = Workspace(tmp_path, swept[0].endpoint)
    shutil.copytree(swept[0].root / ".relevance", tmp_path / ".relevance", symlinks=True)
    assert workspace.cli("prune", "--keep", 1, "--yes", "--json")["evaluation_ids"]
    assert workspace.sql("SELECT settings FROM sweep_trials WHERE recommended") == [('{"k": 3}',)]
    assert workspace.sql("SELECT count(*) FROM sweep_trials") == [(4,)]


def test_known_evidence_decides_and_a_setting_that_changes_nothing_is_named(workspace):
    found = sweep(start(workspace, known=True, cases=8), "--set", "k=2,3", "--set", "style=a,b")
    assert found["recommended"]["k"] == 3
    assert found["trials"][0]["quality_metrics"] == ["known_recall"]
    assert found["trials"][0]["means"]["known_recall"] < 0.9
    assert "style" in found["notes"][0]
    workspace.cli("run", "--set", "k=5", "--name", "deep")
    board = workspace.cli("compare", "deep", "k=2 style=a", "k=3 style=a", "--json")
    assert (board["metric"], board["standings"][-1]["name"]) == ("known_recall", "k=2 style=a")


def test_a_piece_of_the_best_chunk_does_not_pass_for_all_of_it(workspace):
    source = """
        def ask(query, cut):
            facts = [f"Fact {n} about {query} is in sentence {n}. [[passage 5]]" for n in range(3)]
            more = ["A rare fact that stands apart. [[passage 5]]"] * (query == "Question 0")
            junk = "Nothing of use here. " * 50 + "[[passage 2]]"
            cuts = {"one": facts[:1], "all": facts, "big": [" ".join(facts), *more], "junk": [junk]}
            return cuts[cut]
        """
    (start(workspace).root / "rag.py").write_text(dedent(source))
    found = sweep(workspace, "--set", "cut=one,all,big,junk")
    assert found["best"] == {"cut": "big"}
    assert [one["outcome"] for one in found["trials"]] == ["fail", "pass", "pass", "fail"]
    assert found["recommended"] != {"cut": "one"}


def test_failing_on_cases_never_wins_and_costs_one_trial_alone(workspace):
    workspace = start(workspace, cases=8)
    workspace.configure(support={"settings": {"k": 3}})
    found = sweep(workspace, "--set", "fails_on=8,4,0")
    none, half, whole = found["trials"]
    assert found["recommended"] == {"fails_on": 0}
    assert (none["evaluation_id"], none["outcome"]) == (None, None)
    assert (half["quality"], whole["quality"]) == (0.5, 1)
    assert half["outcome"] != "pass"


def test_a_setting_that_breaks_a_threshold_is_not_recommended(workspace):
    workspace = start(workspace, cases=4)
    workspace.configure(gate={"max": {"noise_ratio": 0.1}})
    found = sweep(workspace, "--set", "k=4,5", status=3)
    assert (found["recommended"], found["best"]) == (None, None)


def test_nothing_is_recommended_where_no_setting_finds_anything(workspace):
    source = "def ask(query, k): return ['Noise. [[passage 2]]'] * k"
    (start(workspace, cases=4).root / "rag.py").write_text(source)
    found = sweep(workspace, "--set", "k=0,1", status=3)
    assert found["recommended"] is None
    assert [one["outcome"] for one in found["trials"]] == ["inconclusive"] * 2


def test_the_budget_is_for_the_whole_sweep(workspace):
    workspace = start(workspace, cases=4)
    workspace.configure(budget={"requests": 6})
    sweep(workspace, "--set", "k=1,2", status=3)
    assert workspace.sql("SELECT count(*) FROM judge_calls") == [(6,)]


def test_a_large_grid_is_refused_with_its_cost_before_anything_is_asked(workspace):
    workspace = start(workspace, cases=4)
    (workspace.root / "rag.py").write_text("raise SystemExit")
    hundred = ",".join(map(str, range(100)))
    grid = [part for name in "abcde" for part in ("--set", f"{name}={hundred}")]
    error = sweep(workspace, *grid, status=2)["error"]
    assert "10,000,000,000" in error  # trials
    assert "240,000,000,000" in error  # requests, for an answer and five passages a case
    assert sweep(workspace, "--set", "k=1,2", "--dry-run")["of_a_trial"]["requests"] > 0
    assert not workspace.endpoint.endpoint.stats


@pytest.mark.wording
def test_only_the_largest_context_is_said_to_be_the_largest():
    def said(*others):
        best = Trial(
            settings={"k": 3}, evaluation_id="e", context_size=3, best=True, recommended=True
        )
        return " ".join(how_sure(Sweep("s", "support", now(), [best, *others])))

    half_failed = Trial(settings={"k": 1}, evaluation_id="a", context_size=1, coverage=0.5)
    larger = Trial(settings={"k": 5}, evaluation_id="b", context_size=5, coverage=1)
    assert "most context" in said(half_failed)
    assert "most context" not in said(half_failed, larger)


def test_a_sweep_needs_a_system(workspace):
    workspace.write([{"query": "Why?", "answer": "So."}])
    assert "--system" in sweep(workspace, "--set", "k=1,2", status=2)["error"]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("3,5", [3, 5]),
        ("0.5, true ,null", [0.5, True, None]),
        ("bm25,3-gram,NaN", ["bm25", "3-gram", "NaN"]),
        ('"a,b","3"', ["a,b", "3"]),
        ('[1,2],{"a":1,"b":2}', [[1, 2], {"a": 1, "b": 2}]),
    ],
)
def test_values_are_json_or_else_text(typed, read):
    assert json.dumps(list(values(typed))) == json.dumps(read)


@given(st.lists(st.text() | st.integers() | st.booleans() | st.lists(st.text()), min_size=1))
def test_a_setting_is_shown_as_it_can_be_typed(given):
    assert [next(values(written(one))) for one in given] == given
