import pytest

from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation.dry_run import estimate
from tests.support.marked_cases import synthetic
from tests.support.project import case

THREE = [case(name, 5, 4) for name in "abc"]


def test_every_item_gets_its_scripted_grade_and_a_repeat_is_free(workspace):
    workspace.configure(judge={"prices": {"judge-a": {"input": 2, "output": 10}}})
    cases = list(synthetic(5))
    first = workspace.summarized(cases)
    marked = [(c["id"], None, c["answer"]) for c in cases]
    marked += [(c["id"], p["id"], p["text"]) for c in cases for p in c["passages"]]
    stored = workspace.sql("SELECT case_id, passage_id, score FROM validated_scores")
    assert set(stored) == {(case_id, passage, int(text[-3])) for case_id, passage, text in marked}
    usage = first.usage
    assert usage.cost == pytest.approx((2 * usage.input_tokens + 10 * usage.output_tokens) / 1e6)

    second = workspace.summarized()
    assert workspace.endpoint.stats["requests"] == 30
    assert second.evaluation.evaluation_id != first.evaluation.evaluation_id
    assert workspace.sql("SELECT requests FROM evaluations ORDER BY created_at") == [(30,), (0,)]
    assert usage.cost > 0 == second.usage.cost


def test_a_blank_answer_and_an_empty_retrieval_count_without_a_request(workspace):
    summary = workspace.summarized([case("a", 5, 4), case("b", None) | {"answer": " "}])
    assert workspace.endpoint.stats["requests"] == 2
    assert (summary.means["answer_score"].mean, summary.means["passage_score"].mean) == (3, 3)
    assert workspace.sql("SELECT rubric, score FROM validated_scores WHERE case_id = 'b'") == [
        ("answer", 1)
    ]
    assert summary.usage.cost is None  # its model has no price


def test_a_failed_judgment_is_a_row_with_its_cause_and_no_baseline(workspace):
    workspace.endpoint.script(max_prompt_chars=6000)
    summary = workspace.summarized([case("a", 5, 4), case("b", 1, 2) | {"answer": "x" * 9000}])
    failed = workspace.sql(
        "SELECT case_id, score, failure FROM validated_scores WHERE status = 'failed'"
    )
    assert [(row[0], row[1], bool(row[2])) for row in failed] == [("b", None, True)]
    answers = summary.means["answer_score"]
    assert (answers.mean, answers.scored, answers.total) == (5, 1, 2)
    assert summary.evaluation.coverage == 0.75
    assert workspace.sql("FROM baselines") == []


def test_a_case_missing_from_the_outputs_weighs_as_a_whole_case(workspace):
    cases = [case(name, 5, 4, 4, 4) for name in "abcd"]
    workspace.write(cases[:3], "outputs.jsonl")
    assert workspace.complete(cases, outputs="outputs.jsonl").coverage == 0.75
    assert workspace.sql("SELECT coverage FROM evaluations") == [(0.75,)]


def test_a_near_duplicate_names_its_better_twin_and_keeps_its_own_grade(workspace):
    text = " ".join(f"word{n}" for n in range(80))
    passages = [{"id": i, "text": f"{text} [[passage {g}]]"} for i, g in (("x", 1), ("y", 5))]
    workspace.complete([case("a", None) | {"passages": passages}], trial=True)
    found = workspace.sql("SELECT passage_id, score, duplicate_of FROM validated_scores ORDER BY 1")
    assert found == [("x", 1, "y"), ("y", 5, None)]


def test_editing_one_prompt_pays_for_that_rubric_alone(workspace):
    workspace.start_with(THREE)
    (workspace.root / "answer.md").write_text("Grade it.\n[QUERY]\n[CONTEXT]\n[ANSWER]")
    workspace.configure(judge={"answer_prompt": "answer.md"})
    workspace.endpoint.script()
    (change,) = workspace.complete().changes
    assert workspace.endpoint.stats["answer_requests"] == workspace.endpoint.stats["requests"] == 3
    assert "answer" in change


def test_a_spent_budget_shows_no_evaluation_and_the_next_run_goes_on(workspace):
    workspace.configure(budget={"requests": 4})
    with pytest.raises(BudgetSpent):
        workspace.summarized(THREE)
    assert workspace.sql("FROM evaluations") == workspace.sql("FROM validated_scores") == []
    assert workspace.sql("SELECT count(*) FROM judge_calls") == [(4,)]
    assert workspace.up_to("judge_scores").coverage == 1
    assert workspace.endpoint.stats["requests"] == 6


def test_trying_a_model_on_a_sample_sends_only_that_sample_of_the_baseline(workspace):
    baseline = workspace.start_with(THREE).evaluation
    workspace.write([case(name, 3, 4, version="2") for name in "abc"])
    workspace.endpoint.script()
    with workspace.run(model="judge-b", limit=2) as run:
        assert sum(own.requests for own in estimate(run).rubrics.values()) == 8
    made = workspace.complete(model="judge-b", limit=2)
    assert workspace.endpoint.stats["requests"] == 8
    effects = """SELECT system_effect, mix_effect, baseline_cases FROM drift_reports
        WHERE metric = 'answer_score' AND evaluation_id = ?"""
    assert workspace.sql(effects, made.evaluation_id) == [(-2, 0, 2)]
    assert made.experiment
    assert workspace.sql("SELECT evaluation_id FROM baselines") == [(baseline.evaluation_id,)]


def test_a_trial_pins_no_baseline_and_a_gate_changes_no_alert(workspace):
    workspace.configure(gate={"min": {"answer_score": 4}})
    assert workspace.complete([case("a", 2)], trial=True).experiment
    assert workspace.sql("FROM baselines") == []
    workspace.cli("gate", status=1)
    assert workspace.sql("FROM alerts") == []


def test_a_label_that_outlives_its_text_draws_a_warning(workspace):
    workspace.complete([case(name, 5, answer_label=5) for name in ("q1", "q2")])
    changed = [case("q1", 2, answer_label=5), case("q2", 2, answer_label=2)]
    (warning,) = workspace.up_to("golden_dataset", changed).warnings
    assert "q1" in warning and "q2" not in warning


def test_queries_alone_are_refused_before_anything_is_paid(workspace):
    with pytest.raises(RelevanceError, match=r"golden\.jsonl"):
        workspace.summarized([{"query": "Why?"}])
    assert not workspace.endpoint.stats


def test_calls_stay_traceable_after_the_ledger_is_replaced(workspace):
    workspace.start_with(THREE)
    for path in (workspace.root / ".relevance").glob("ledger.sqlite*"):
        path.unlink()
    workspace.up_to("judge_scores", [case("d", 5, 4, 3)])
    calls = "SELECT case_id, count(*) FROM judge_calls GROUP BY 1 ORDER BY 1"
    # The baseline's outputs were judged again, in a new epoch.
    assert workspace.sql(calls) == [("a", 4), ("b", 4), ("c", 4), ("d", 3)]
