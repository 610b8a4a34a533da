"""The asset checks: for a file that is refused, alone, and after a trial."""

import dagster as dg
import pytest

from relevance_assets import build_definitions
from tests.support.dagster_runs import failure, key, launch, materialized
from tests.support.project import case

pytestmark = pytest.mark.usefixtures("no_charts")


def failing_rows(result):
    (check,) = result.get_asset_check_evaluations()
    rows = [record.data for record in check.metadata["expectations"].records]
    return {row["expectation"]: row["failing rows"] for row in rows if not row["passed"]}


def alone(workspace, instance, *assets):
    ours = build_definitions(workspace.root)
    job = dg.define_asset_job("checks", dg.AssetSelection.checks_for_assets(*map(key, assets)))
    job = dg.Definitions.merge(ours, dg.Definitions(jobs=[job])).resolve_job_def("checks")
    return job.execute_in_process(instance=instance, raise_on_error=False)


def test_bad_rows_fail_their_expectations_and_nothing_is_stored(workspace, instance):
    blank, label = case("b", 5, query=" "), case("c", 5, answer_label=9)
    workspace.write([case("a", 5), blank, case("a", 4), label, case("d", 5), {"answer": "No."}])
    result = launch(build_definitions(workspace.root), instance)
    assert failing_rows(result) == {
        "No two cases share an id": "line 1 (a), line 3 (a)",
        "Every case has a query that is not blank": "line 2 (b), line 6",
        "Every row can be read": "line 2, line 3, line 4, line 6",
    }
    assert "golden.jsonl, line 4, field answer_label" in failure(result)
    assert (materialized(result), workspace.endpoint.stats["requests"]) == (set(), 0)
    assert "No two cases share an id" in failing_rows(alone(workspace, instance, "golden_dataset"))


def test_checks_run_alone_on_the_stored_rows_and_send_nothing(workspace, instance):
    workspace.configure(gate={"min": {"answer_score": 4}})
    workspace.write([case("a", 2, 4)])
    assert "judge_scores" in failure(alone(workspace, instance, "judge_scores"))
    launch(build_definitions(workspace.root), instance)
    sent = workspace.endpoint.stats["requests"]
    result = alone(workspace, instance, "golden_dataset", "judge_scores", "drift_reports", "report")
    found = {one.asset_key.path[-1]: one.passed for one in result.get_asset_check_evaluations()}
    assert found == {
        "golden_dataset": True,
        "judge_scores": True,
        "drift_reports": False,
        "report": False,
    }
    assert (materialized(result), workspace.endpoint.stats["requests"]) == (set(), sent)
    with workspace.project.warehouse.open() as db:
        db.execute("DELETE FROM internal.scores WHERE rubric = 'passage'")
    assert list(failing_rows(alone(workspace, instance, "judge_scores")).values()) == [
        "a passage d1"
    ]


@pytest.mark.parametrize("options", [{"limit": 1}, {"model": "judge-b"}, {"outputs": "new.jsonl"}])
def test_a_trial_leaves_the_assets_and_their_checks_as_they_were(workspace, instance, options):
    @dg.asset(deps=[key("case_metrics")])
    def dashboard(): ...

    workspace.configure(gate={"min": {"answer_score": 4}})
    workspace.write([case("a", 2), case("b", 2)])
    workspace.write([case("a", 5), case("b", 5)], "new.jsonl")
    definitions = dg.Definitions.merge(
        dg.Definitions([dashboard]), build_definitions(workspace.root)
    )
    real, trial = (launch(definitions, instance, None, one) for one in (None, options))
    assert (trial.success, materialized(trial)) == (True, set())
    before, after = (
        {(one.asset_key, one.passed) for one in run.get_asset_check_evaluations()}
        for run in (real, trial)
    )
    assert (len(after), after) == (4, before)
    shown = real.asset_value(key("report"))
    assert all(shown in one.description for one in trial.get_asset_check_evaluations())
    ((own,),) = workspace.sql("SELECT evaluation_id FROM evaluations WHERE experiment")
    assert any(f"{own}.html" in log.user_message for log in instance.all_logs(trial.run_id))
