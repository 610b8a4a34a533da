"""Both sides of a changed case are judged together, and only what differs is paid for."""

from datetime import timedelta

import pytest

from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.drift.loading import load_comparison
from relevance_assets.drift.settings import Settings
from relevance_assets.evaluation import canary
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.warehouse import evaluations
from tests.support.project import case

EFFECTS = """SELECT judge_effect, system_effect FROM drift_reports
    WHERE metric = 'answer_score' AND evaluation_id = ?"""


def answers(changed=0, version="2", grade=5, count=30):
    return [
        case(f"q{n}", *([grade] if n < changed else [5]), passages=None)
        | ({"answer": f"q{n} {version} [[answer {grade}]]"} if n < changed else {})
        for n in range(count)
    ]


def sent(workspace, made):
    query = "SELECT purpose, count(*) FROM judge_calls WHERE evaluation_id = ? GROUP BY ALL"
    return dict(workspace.sql(query, made.evaluation_id))


def pin(workspace, made):
    with workspace.project.warehouse.open() as db:
        evaluations.pin(db, made, "test")


def test_two_changed_answers_send_twelve_requests_as_the_dry_run_says(workspace, monkeypatch):
    monkeypatch.setattr(canary, "FRESH", timedelta(0))
    workspace.configure(support={"rubrics": list(BUILT_IN)}, gate={"require_calibration": False})
    cases = [case(f"q{n}", 5, 5, 4) for n in range(40)]
    workspace.complete(cases)
    workspace.write([c | {"answer": "Well, " + c["answer"]} for c in cases[:2]] + cases[2:])
    workspace.endpoint.script()
    earlier = workspace.root / ".relevance" / "gate.md"
    earlier.write_text("## Relevance gate, earlier")
    planned = workspace.cli("gate", "--dry-run", "--json")
    assert not workspace.endpoint.stats and earlier.read_text() == "## Relevance gate, earlier"
    assert workspace.sql("SELECT count(*) FROM evaluations") == [(1,)]
    usage = workspace.cli("gate", "--json")["usage"]
    assert usage["purposes"] == {"judge": 6, "baseline": 6}
    assert {name: own["requests"] for name, own in planned["purposes"].items()} == usage["purposes"]
    assert workspace.cli("gate", "--dry-run", "--json")["requests"] == 0
    workspace.cli("gate")
    assert workspace.endpoint.stats["requests"] == 12
    again = workspace.cli("gate", "--dry-run", "--judge-again", "--json")
    assert again["requests"] == 40 * 6 + 6
    assert workspace.cli("gate", "--judge-again", "--json")["usage"]["requests"] == 40 * 6 + 6


@pytest.mark.parametrize(
    ("changed", "cause", "purposes"),
    [
        (2, "none", {"judge": 2, "baseline": 2}),
        (3, "judge", {"judge": 3 + 33, "baseline": 3, "canary": 30}),  # a hint, and then proof
        (30, "judge", {"judge": 30 + 60, "baseline": 30}),
    ],
)
def test_a_harsher_model_is_not_blamed_on_reworded_answers(workspace, changed, cause, purposes):
    workspace.start_with(answers())
    workspace.endpoint.script(harsher=1)
    made = workspace.complete(answers(changed))
    assert workspace.sql(EFFECTS, made.evaluation_id)[0][1] == 0
    assert (made.cause, sent(workspace, made)) == (cause, purposes)
    assert workspace.sql("SELECT kind FROM alerts") == [("judge",)] * (cause == "judge")


def test_what_to_fix_does_not_send_a_changed_models_failures_to_the_generator(workspace):
    workspace.complete([case(f"q{n}", 4, 5) for n in range(10)])
    workspace.endpoint.script(harsher=1)
    summary = workspace.summarized([case(f"q{n}", 4, 5, version="2") for n in range(10)])
    assert (summary.fixes.failing, summary.fixes.all) == (10, [])


def test_a_shift_that_the_canary_saw_is_not_applied_to_cases_judged_together(workspace):
    workspace.start_with(answers())
    workspace.endpoint.script(harsher=0.3)
    made = workspace.complete(answers(2), probe="always")
    assert workspace.sql("SELECT p_value < 0.05, moved FROM judge_canary") == [(True, False)]
    with workspace.project.warehouse.open() as db:
        given = Settings.stored(made), evaluations.get(db, made.baseline_id), made
        together = load_comparison(db, *given)
        db.execute("UPDATE internal.pairs SET together = false WHERE case_id = 'q1'")
        mixed = load_comparison(db, *given)
    assert not together.judges_part("answer_score").any()
    assert list(mixed.cases["case_id"][mixed.judges_part("answer_score") < 0]) == ["q1"]


def test_a_kinder_model_hides_no_loss(workspace):
    workspace.endpoint.script(harsher=1)
    workspace.complete(answers(count=10))
    workspace.endpoint.script(harsher=0)
    made = workspace.complete(answers(2, grade=4, count=10))
    assert workspace.sql(EFFECTS, made.evaluation_id) == [pytest.approx((0.2, -0.2))]


def test_a_new_output_with_a_verdict_from_another_time_is_graded_anew_too(workspace):
    workspace.start_with(answers())
    workspace.complete(answers(1, "2"))
    workspace.endpoint.script(harsher=1)
    pin(workspace, workspace.complete(answers(1, "3")))
    made = workspace.complete(answers(1, "2"))
    assert sent(workspace, made) == {"judge": 1, "baseline": 1}
    assert workspace.sql(EFFECTS, made.evaluation_id) == [(0, 0)]
    # As the baseline, it keeps the grade of its repeat, and not that of the first asking.
    pin(workspace, made)
    again = workspace.complete()
    assert (sent(workspace, again), workspace.sql(EFFECTS, again.evaluation_id)) == ({}, [(0, 0)])


def test_the_canary_stands_in_at_once_where_it_is_cheaper(workspace, monkeypatch):
    monkeypatch.setattr("relevance_assets.engine.canary.SIZE", 20)
    workspace.start_with(answers())
    workspace.write(answers(21))
    planned = workspace.cli("run", "--dry-run", "--json")["purposes"]
    made = workspace.complete()
    assert sent(workspace, made) == {"judge": 21, "canary": 20}
    assert {name: own["requests"] for name, own in planned.items()} == sent(workspace, made)
    assert workspace.sql("SELECT DISTINCT together FROM judge_pairs") == [(False,)]
    assert sent(workspace, workspace.complete(probe="mixed")) == {}
    workspace.endpoint.script(harsher=1)
    assert workspace.complete(answers(21, "3")).cause == "judge"


def test_a_gates_dry_run_counts_the_planted_faults_that_it_then_sends(workspace):
    workspace.complete([case(f"q{n}", 5, 5) for n in range(6)])
    planned = workspace.cli("gate", "--dry-run", "--json")
    assert workspace.cli("run", "--dry-run", "--json")["requests"] == 0
    usage = workspace.cli("gate", "--json", status=3)["usage"]
    assert usage["purposes"] == {"planted": planned["purposes"]["planted"]["requests"]}


def test_a_run_that_stops_early_parts_one_pair_at_most_and_judges_that_again(workspace):
    workspace.start_with(answers())
    workspace.configure(judge={"concurrency": 1}, budget={"requests": 5})
    with pytest.raises(BudgetSpent):
        workspace.complete(answers(4))
    workspace.endpoint.script(harsher=1)
    made = workspace.complete()
    assert sent(workspace, made) == {"judge": 2, "baseline": 2}
    assert workspace.sql(EFFECTS, made.evaluation_id)[0][1] == 0


def test_a_loss_does_not_pass_where_the_baselines_side_got_no_verdict(workspace, monkeypatch):
    workspace.start_with(answers())
    workspace.configure(gate={"require_calibration": False})
    served = workspace.endpoint.endpoint
    monkeypatch.setattr(served, "score", lambda _, text, __: 1 if "[[answer 1]]" in text else 0)
    workspace.write(answers(4, grade=1))
    assert workspace.cli("gate", "--json", status=3)["outcome"] == "inconclusive"
    monkeypatch.undo()
    workspace.cli("gate", status=1)


def test_new_ids_and_a_sample_are_paired_too(workspace):
    workspace.start_with(answers())
    renamed = [one | {"id": f"new-{one['id']}"} for one in answers(2)]
    assert sent(workspace, workspace.complete(renamed, probe="mixed")) == {
        "judge": 2,
        "baseline": 2,
    }
    sample = workspace.complete(answers(30, "3"), limit=5)
    assert sent(workspace, sample) == {"judge": 5, "baseline": 5}
