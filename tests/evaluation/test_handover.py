"""A selection of steps makes a true evaluation, or fails and names the steps to add."""

import pytest

from relevance_assets.evaluation.handover import Refusal
from tests.support.project import case

INPUTS = ("golden_dataset", "judge_version")
JUDGING = ("judge_canary", "judge_scores")
AFTER_JUDGING = ("validated_scores", "case_metrics", "calibration_reports", "drift_reports")
PASS_RATES = """SELECT value FROM case_metrics JOIN evaluations USING (evaluation_id)
    WHERE metric = 'answer_pass_rate' ORDER BY created_at"""


@pytest.fixture
def first(workspace):
    return workspace.start_with([case("a", 4, 4)]).evaluation.evaluation_id


def lacking(workspace, *selection, **options):
    with pytest.raises(Refusal) as raised:
        workspace.steps(*selection, **options)
    return raised.value.steps


@pytest.mark.usefixtures("no_charts")
def test_no_selection_changes_or_republishes_a_complete_evaluation(workspace, first):
    workspace.configure(answers={"threshold": 5})
    assert lacking(workspace, "case_metrics") == (*INPUTS, *JUDGING, "validated_scores")

    workspace.write([case("a", 1, 1)])
    assert lacking(workspace, "judge_scores") == (*INPUTS, "judge_canary")
    assert lacking(workspace, *INPUTS, "labels", *AFTER_JUDGING) == (*INPUTS, *JUDGING)

    assert workspace.sql(PASS_RATES) == [(1,)]
    assert workspace.endpoint.stats["requests"] == 2
    assert workspace.steps("calibration_reports", "review_queue", "report").evaluation_id == first


def test_a_new_judge_grades_the_stored_cases_only_while_the_file_is_the_same(workspace, first):
    workspace.configure(judge={"model": "judge-b"})
    assert lacking(workspace, *JUDGING, *AFTER_JUDGING) == ("judge_version",)
    second = workspace.steps("judge_version", *JUDGING, *AFTER_JUDGING).evaluation_id
    models = "SELECT DISTINCT evaluation_id, model FROM judge_version ORDER BY model"
    assert workspace.sql(models) == [(first, "judge-a"), (second, "judge-b")]

    workspace.write([case("a", 1, 1)])
    assert lacking(workspace, "judge_version", *JUDGING) == ("golden_dataset",)
    assert lacking(workspace, "labels") == ("golden_dataset",)


def test_an_evaluation_can_be_made_a_few_steps_at_a_time(workspace):
    made = workspace.up_to("golden_dataset", [case("a", 4, 4)]).evaluation_id
    workspace.steps("judge_version")
    assert workspace.steps(*JUDGING, "validated_scores", "case_metrics").evaluation_id == made
    assert workspace.sql("FROM evaluations") == workspace.sql("FROM validated_scores") == []

    workspace.configure(answers={"threshold": 5})
    assert lacking(workspace, "drift_reports") == ("case_metrics",)
    assert lacking(workspace, "case_metrics", limit=1)[0] == "golden_dataset"
    assert workspace.steps("case_metrics", "drift_reports").evaluation_id == made
    assert workspace.sql(PASS_RATES) == [(0,)]


@pytest.mark.wording
def test_a_refusal_says_what_to_select():
    said = "It is stale. Run again with golden_dataset and judge_version in the selection."
    assert str(Refusal("It is stale.", *INPUTS)) == said
