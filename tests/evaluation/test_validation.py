"""The real suites, on stored rows."""

import pytest

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation import judging
from relevance_assets.evaluation.handover import Refusal
from relevance_assets.evaluation.steps import run_steps
from relevance_assets.warehouse import to_validate
from tests.support.project import case


def test_invalid_scores_are_named_and_never_validated_even_if_that_step_runs_alone(
    workspace, monkeypatch
):
    rows = judging.score_rows

    def broken(*given):
        for row in rows(*given):
            yield row | {"score": 0.8} if (row["case_id"], row["rank"]) == ("q2", 1) else row

    monkeypatch.setattr(judging, "score_rows", broken)
    made = workspace.up_to("judge_canary", [case("q1", 5, 4), case("q2", 5, 4)])
    workspace.whole = True
    for steps in (("judge_scores", "validated_scores"), ("validated_scores",)):
        with pytest.raises(RelevanceError, match="q2 passage d1"):
            workspace.steps(*steps)
    with workspace.run() as run, pytest.raises(Refusal) as raised:
        run_steps(run, ["case_metrics"], {"validated_scores": made.evaluation_id})
    assert raised.value.steps == ("validated_scores",)
    assert workspace.sql("FROM internal.scores") == workspace.sql("FROM evaluations") == []
    assert workspace.sql("SELECT case_id FROM judge_scores WHERE score = 0.8") == [("q2",)]


def test_cases_are_checked_in_batches_and_a_later_run_is_stopped_too(workspace, monkeypatch):
    monkeypatch.setattr(to_validate, "BATCH_ROWS", 3)
    workspace.up_to("judge_version", [case("a", 3, 4, 1), case("b", 5, 2), case("c", 1, 5)])
    with workspace.project.warehouse.open() as db:
        db.execute("UPDATE internal.passages SET rank = 7 WHERE passage_id = 'd1'")
    workspace.whole = True
    with pytest.raises(RelevanceError) as raised:
        workspace.steps("judge_canary")
    assert all(f"{name} passage d1" in str(raised.value) for name in "abc")
