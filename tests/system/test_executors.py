"""Our assets in a team's own definitions, with a process for each step."""

import dagster as dg
import pytest

from relevance_assets import build_definitions
from tests.support.project import case

pytestmark = pytest.mark.system


def teams_job(root):
    names = ("golden_dataset", "judge_version", "judge_canary", "judge_scores")
    job = dg.define_asset_job("judge", [dg.AssetKey(["support", name]) for name in names])
    own = dg.Definitions(jobs=[job], executor=dg.multiprocess_executor)
    return dg.Definitions.merge(own, build_definitions(root)).resolve_job_def("judge")


def test_steps_in_separate_processes_share_one_evaluation_and_one_budget(workspace):
    workspace.up_to("drift_reports", [case("a", 5), case("b", 5)])
    workspace.write([case(name, 4) for name in "abc"])
    workspace.configure(budget={"requests": 4})  # the canary takes two, and judging needs three
    workspace.endpoint.script()
    job = dg.build_reconstructable_job(__name__, "teams_job", (str(workspace.root),))
    config = {"resources": {"relevance_support": {"config": {"probe": "always"}}}}
    forked = {"forkserver": {"preload_modules": [__name__]}}  # so that it is imported once
    config["execution"] = {"config": {"start_method": forked}}
    with dg.instance_for_test() as instance, dg.execute_job(job, instance, config) as result:
        (failure,) = result.get_step_failure_events()
        made = [event.materialization for event in result.get_asset_materialization_events()]
    assert failure.step_key == "support__judge_scores"
    assert "4" in failure.step_failure_data.user_failure_data.description
    assert workspace.endpoint.stats["requests"] == 4
    assert (len(made), len({one.metadata["evaluation_id"].value for one in made})) == (3, 1)
