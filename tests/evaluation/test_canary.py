import re
from datetime import timedelta

import pytest

from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation import canary
from relevance_assets.evaluation.compare import compare
from relevance_assets.project.observer import Observer
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import case

CASES = [case(f"q{n}", 5, answer_label=5 - n % 2, passages=None) for n in range(30)]
ONE_NEW = [case("q0", 5, version="2", passages=None), *CASES[1:]]
ALL_NEW = [case(f"q{n}", 5, version="2", passages=None) for n in range(30)]
ADDED = [*CASES, *(case(f"new{n}", 5, passages=None) for n in range(4))]
TRAFFIC = [case(f"new{n}", 5, passages=None) for n in range(30)]
EFFECTS = """SELECT judge_effect, system_effect, cause FROM drift_reports
    WHERE metric = 'answer_score' AND evaluation_id = ?"""


def replays(workspace):
    return workspace.sql("SELECT count(*) FROM judge_calls WHERE purpose = 'canary'")[0][0]


@pytest.mark.parametrize(
    ("probe", "cases", "hours", "probed"),
    [
        ("always", CASES, 1, True),
        ("mixed", CASES, 0, False),  # wholly from the ledger
        ("mixed", ALL_NEW, 0, False),  # both sides are judged together
        ("mixed", TRAFFIC, 1, True),  # they meet the baseline's verdicts
        ("mixed", ADDED[:31], 0, False),  # too few to matter
        ("mixed", [*CASES, ADDED[-1] | {"tags": {"must_pass": "true"}}], 1, True),
        ("stale", ADDED, 1, False),
        ("stale", ADDED, 0, True),
        ("stale", CASES, 0, False),
    ],
)
def test_when_the_canary_runs(workspace, monkeypatch, probe, cases, hours, probed):
    monkeypatch.setattr(canary, "FRESH", timedelta(hours=hours))
    workspace.start_with(CASES)
    workspace.endpoint.script()
    made = workspace.up_to("judge_canary", cases, probe=probe)
    assert (workspace.endpoint.stats["requests"], made.epochs["answer"]) == (30 * probed, 1)


def test_a_new_address_calls_for_a_probe(workspace):
    workspace.start_with(CASES)
    with ScriptedEndpoint() as other:
        workspace.configure(judge={"base_url": other.url})
        workspace.up_to("judge_canary", ADDED)
        assert other.stats["requests"] == 30


def test_a_model_that_changed_behind_its_name_is_the_cause_and_an_alert(workspace):
    workspace.start_with(CASES)
    workspace.endpoint.script(harsher=1)
    made = workspace.up_to("drift_reports", ONE_NEW, probe="always")
    assert workspace.sql(EFFECTS, made.evaluation_id) == [(-1, 0, "judge")]
    assert workspace.sql("SELECT kind, subject FROM alerts") == [("judge", "judge-a")]
    assert workspace.sql("SELECT shift, moved, epoch FROM judge_canary") == [(-1, True, 2)]
    bias = """SELECT bias FROM calibration_reports JOIN evaluations USING (evaluation_id)
        ORDER BY created_at"""
    assert workspace.sql(bias) == [(0.5,), (-0.5,)]


def test_a_new_served_name_reads_the_baseline_again_and_mixes_nothing(workspace):
    workspace.start_with(CASES)
    workspace.endpoint.script(harsher=1, served_model="judge-a-2")
    made = workspace.complete(ONE_NEW).evaluation_id
    assert workspace.sql(EFFECTS, made) == [(-1, 0, "judge")]
    served = "SELECT DISTINCT served_model FROM validated_scores WHERE evaluation_id = ?"
    assert workspace.sql(served, made) == [("judge-a-2",)]
    assert workspace.endpoint.stats["requests"] == 31


def test_a_new_epoch_keeps_to_the_budget(workspace):
    workspace.start_with(CASES)
    workspace.configure(budget={"requests": 40})
    workspace.endpoint.script(harsher=1)
    with pytest.raises(BudgetSpent):
        workspace.complete(probe="always")
    assert workspace.endpoint.stats["requests"] == 40
    assert workspace.complete(probe="always").cause == "judge"


def test_a_small_budget_is_not_all_spent_on_the_canary(workspace):
    workspace.start_with(CASES)
    workspace.configure(budget={"requests": 8})
    made = workspace.complete(ONE_NEW, probe="always")
    assert (replays(workspace), made.coverage) == (6, 1)
    assert any(re.search(r"\b6\b.*\b30\b", warning) for warning in made.warnings)
    assert workspace.sql("SELECT kind FROM alerts") == [("canary",)]


def test_the_canary_is_drawn_from_the_baseline_before_later_verdicts(workspace, monkeypatch):
    monkeypatch.setattr("relevance_assets.engine.canary.SIZE", 30)
    workspace.start_with(CASES)
    workspace.endpoint.script(harsher=1)
    workspace.up_to("judge_scores", TRAFFIC)  # within the hour, so with no probe
    assert workspace.complete(probe="always").cause == "judge"
    assert workspace.sql("SELECT shift FROM judge_canary") == [(-1,)]


def test_labelled_text_that_a_new_judge_failed_on_is_asked_for_again(workspace):
    long = case("a", 5, answer_label=5) | {"answer": "x" * 9000 + " [[answer 5]]"}
    workspace.up_to("labels", [long])
    workspace.write([case("a", 4)], "outputs.jsonl")
    workspace.endpoint.script(max_prompt_chars=6000)
    workspace.complete(outputs="outputs.jsonl")
    workspace.endpoint.script(max_prompt_chars=None)
    made = workspace.up_to("drift_reports", outputs="outputs.jsonl").evaluation_id
    assert workspace.endpoint.stats["requests"] == 1
    calibrated = "SELECT n FROM calibration_reports WHERE evaluation_id = ?"
    assert workspace.sql(calibrated, made) == [(1,)]
    workspace.up_to("judge_scores", outputs="outputs.jsonl")
    assert workspace.endpoint.stats["requests"] == 1


def test_a_canary_without_verdicts_does_not_clear_the_judge(workspace):
    workspace.start_with(CASES)
    workspace.configure(gate={"require_calibration": False})
    workspace.complete(ADDED)  # within the hour, so with no canary
    workspace.endpoint.script(faults={"prose": 1})
    workspace.complete(probe="always")
    assert workspace.sql("SELECT kind FROM alerts") == [("canary",)]
    workspace.cli("gate", status=3)


def test_a_comparison_probes_before_it_sets_fresh_verdicts_beside_old(workspace, monkeypatch):
    workspace.start_with(CASES)
    first = workspace.complete(ALL_NEW)
    workspace.configure(judge={"model": "judge-b"})
    second = workspace.complete(CASES)
    monkeypatch.setattr(canary, "FRESH", timedelta(0))
    workspace.endpoint.script(harsher=1)
    with pytest.raises(RelevanceError, match=second.evaluation_id):
        compare(workspace.project, first, second, Observer())
    assert workspace.endpoint.stats["requests"] == replays(workspace) == 30


def test_a_gate_probes_verdicts_that_no_canary_has_covered_and_then_sends_nothing(workspace):
    workspace.endpoint.script(harsher=1)
    workspace.complete([case(f"q{n}", 4, passages=None) for n in range(30)])
    workspace.endpoint.script(harsher=0)  # the model turns lenient
    worse = [case(f"other{n}", 3, passages=None) for n in range(30)]
    assert workspace.complete(worse).cause == "none"  # within the hour: no canary
    assert workspace.complete(probe="mixed").cause == "both"
    workspace.endpoint.script()
    assert workspace.complete(probe="mixed").cause == "both"
    assert not workspace.endpoint.stats


def test_a_gate_that_probed_before_it_judged_is_free_to_repeat(workspace):
    workspace.start_with(CASES)
    workspace.complete(ADDED, probe="mixed")
    workspace.up_to("judge_scores", probe="mixed")
    assert replays(workspace) == 30
