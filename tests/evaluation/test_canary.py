from datetime import timedelta

import pytest

from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.drift import gate
from relevance_assets.evaluation import canary
from relevance_assets.evaluation.compare import compare
from relevance_assets.project.observer import Observer
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import case

CASES = [case(f"q{n}", 5, answer_label=5 - n % 2) for n in range(30)]
ONE_NEW = [case("q0", 5, version="2"), *CASES[1:]]
ALL_NEW = [case(f"q{n}", 5, version="2") for n in range(30)]


def replays(workspace):
    return workspace.sql("SELECT count(*) FROM judge_calls WHERE purpose = 'canary'")[0][0]


@pytest.mark.parametrize(
    ("probe", "cases", "hours", "probed"),
    [
        ("always", CASES, 1, True),
        ("mixed", CASES, 0, False),  # wholly from the ledger
        ("mixed", ONE_NEW, 1, True),
        ("mixed", ALL_NEW, 1, True),  # they meet the baseline's verdicts
        ("stale", ONE_NEW, 1, False),
        ("stale", ONE_NEW, 0, True),
        ("stale", CASES, 0, False),
    ],
)
def test_when_the_canary_runs(workspace, monkeypatch, probe, cases, hours, probed):
    monkeypatch.setattr(canary, "FRESH", timedelta(hours=hours))
    workspace.start_with(CASES)
    summary = workspace.evaluate(cases, probe=probe)
    assert replays(workspace) == 30 * probed
    assert summary.evaluation.epochs["answer"] == 1


def test_a_new_address_calls_for_a_probe(workspace):
    workspace.start_with(CASES)
    with ScriptedEndpoint() as other:
        workspace.configure(judge={"base_url": other.url})
        workspace.evaluate(ONE_NEW)
    assert replays(workspace) == 30


def test_a_model_that_changed_behind_its_name_is_the_cause_and_an_alert(workspace):
    workspace.start_with(CASES)
    workspace.endpoint.script(harsher=1)
    summary = workspace.evaluate(ONE_NEW, probe="always")
    report = summary.drift.reports[0]
    assert (report.judge_effect, report.system_effect, report.cause) == (-1, 0, "judge")
    assert [(alert.kind, alert.subject) for alert in summary.alerts] == [("judge", "judge-a")]
    assert workspace.sql("SELECT shift, moved, epoch FROM judge_canary") == [(-1, True, 2)]
    bias = """SELECT bias FROM calibration_reports JOIN evaluations USING (evaluation_id)
        ORDER BY created_at"""
    assert workspace.sql(bias) == [(0.5,), (-0.5,)]


def test_a_new_served_name_reads_the_baseline_again_and_mixes_nothing(workspace):
    workspace.start_with(CASES)
    workspace.endpoint.script(harsher=1, served_model="judge-a-2")
    summary = workspace.evaluate(ONE_NEW)
    report = summary.drift.reports[0]
    assert (report.judge_effect, report.system_effect) == (-1, 0)
    served = "SELECT DISTINCT served_model FROM validated_scores WHERE evaluation_id = ?"
    assert workspace.sql(served, summary.evaluation.evaluation_id) == [("judge-a-2",)]
    assert workspace.endpoint.stats["requests"] == 31


def test_a_new_epoch_keeps_to_the_budget(workspace):
    workspace.start_with(CASES)
    workspace.configure(budget={"requests": 40})
    workspace.endpoint.script(harsher=1)
    with pytest.raises(BudgetSpent):
        workspace.evaluate(probe="always")
    assert workspace.endpoint.stats["requests"] == 40
    assert workspace.evaluate(probe="always").evaluation.cause == "judge"


def test_a_small_budget_is_not_all_spent_on_the_canary(workspace):
    workspace.start_with(CASES)
    workspace.configure(budget={"requests": 8})
    summary = workspace.evaluate(ONE_NEW, probe="mixed")
    assert (replays(workspace), summary.evaluation.coverage) == (6, 1)
    assert any("only 6 of 30" in warning for warning in summary.evaluation.warnings)
    assert [alert.kind for alert in summary.alerts] == ["canary"]


def test_the_canary_is_drawn_from_the_baseline_before_later_verdicts(workspace, monkeypatch):
    monkeypatch.setattr("relevance_assets.engine.canary.SIZE", 30)
    workspace.start_with(CASES)
    workspace.endpoint.script(harsher=1)
    workspace.evaluate(ALL_NEW)  # within the hour, so with no probe
    assert workspace.evaluate(probe="always").evaluation.cause == "judge"
    assert workspace.sql("SELECT shift FROM judge_canary") == [(-1,)]


def test_labelled_text_that_a_new_judge_failed_on_is_asked_for_again(workspace):
    workspace.evaluate([case("a", 5, answer_label=5) | {"answer": "x" * 9000 + " [[answer 5]]"}])
    workspace.write([case("a", 4)], "outputs.jsonl")
    workspace.evaluate(outputs="outputs.jsonl")
    workspace.cli("baseline", "pin")
    workspace.configure(judge={"model": "judge-b"})
    workspace.endpoint.script(max_prompt_chars=6000)
    workspace.evaluate(outputs="outputs.jsonl")
    for requests in (1, 0):
        workspace.endpoint.script(max_prompt_chars=None)
        made = workspace.evaluate(outputs="outputs.jsonl").evaluation.evaluation_id
        assert workspace.endpoint.stats.get("requests", 0) == requests
    assert workspace.sql("SELECT n FROM calibration_reports WHERE evaluation_id = ?", made) == [
        (1,)
    ]


def test_a_canary_without_verdicts_does_not_clear_the_judge(workspace):
    workspace.configure(gate={"require_calibration": False})
    workspace.start_with(CASES)
    workspace.endpoint.script(faults={"prose": 1})
    summary = workspace.evaluate(probe="always")
    assert [alert.kind for alert in summary.alerts] == ["canary"]
    assert gate.decide(workspace.project, summary.evaluation).outcome == "inconclusive"


def test_a_comparison_probes_before_it_sets_fresh_verdicts_beside_old(workspace, monkeypatch):
    workspace.evaluate([case("a", 5)])
    first = workspace.evaluate(ALL_NEW).evaluation
    workspace.configure(judge={"model": "judge-b"})
    second = workspace.evaluate([case(f"q{n}", 5) for n in range(30)]).evaluation
    monkeypatch.setattr(canary, "FRESH", timedelta(0))
    workspace.endpoint.script(harsher=1)
    with pytest.raises(RelevanceError, match="no longer the one in use"):
        compare(workspace.project, first, second, Observer())


def test_a_gate_probes_verdicts_that_no_canary_has_covered_and_then_sends_nothing(workspace):
    workspace.endpoint.script(harsher=1)
    workspace.evaluate([case(f"q{n}", 4) for n in range(30)])
    workspace.endpoint.script(harsher=0)  # the model turns lenient
    worse = [case(f"q{n}", 3, version="2") for n in range(30)]
    assert workspace.evaluate(worse).evaluation.cause == "none"  # within the hour: no canary
    assert workspace.evaluate(probe="mixed").evaluation.cause == "both"
    sent = workspace.endpoint.stats["requests"]
    assert workspace.evaluate(probe="mixed").evaluation.cause == "both"
    assert workspace.endpoint.stats["requests"] == sent


def test_a_gate_that_probed_before_it_judged_is_free_to_repeat(workspace):
    workspace.evaluate([case("a", 5), case("b", 5)])
    for _ in range(2):
        workspace.evaluate([case("a", 5), case("b", 4)], probe="mixed")
        assert replays(workspace) == 2
