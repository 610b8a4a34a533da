"""What a run's options do, as the Launchpad gives them."""

import dagster as dg
import pytest

from relevance_assets.defs.build import standalone
from relevance_assets.defs.resources import EXPERIMENT, MODEL, NAME, _options
from relevance_assets.domain.errors import RelevanceError
from tests.support.project import case, without_suites


def launch(workspace, job="support_evaluate", **options):
    config = {"resources": {"relevance_support": {"config": options}}}
    with dg.DagsterInstance.ephemeral() as instance, without_suites():
        standalone(workspace.root).resolve_job_def(job).execute_in_process(config, instance)
        return instance.get_runs()[0]


def test_outputs_make_a_trial_and_the_drift_job_probes_whatever_its_config(workspace):
    workspace.configure(gate={"min": {"answer_score": 4}})
    workspace.up_to("drift_reports", [case("a", 2)])
    workspace.write([case("a", 5)], "better.jsonl")
    tags = launch(workspace, "support_drift", outputs="better.jsonl", name="v2").tags
    assert [tags[name] for name in (NAME, MODEL, EXPERIMENT)] == ["v2", "judge-a", "true"]
    assert workspace.sql("SELECT state FROM alerts") == [("raised",)]
    assert workspace.sql("SELECT requests FROM judge_canary") == [(1,)]


def test_a_bad_option_or_a_typo_in_the_config_fails_a_step_in_plain_words(workspace):
    workspace.write([case("a", 5)])
    with pytest.raises(dg.Failure, match=r"limit.*0"):
        launch(workspace, limit=0)
    workspace.configure(judge={"modle": "judge-b"})
    with pytest.raises(dg.Failure, match=r"judge\.modle"):
        launch(workspace)


@pytest.mark.wording
def test_a_bad_option_says_what_it_should_be():
    with pytest.raises(RelevanceError, match="0, but it should be greater than or equal to 1"):
        _options({"limit": 0})
