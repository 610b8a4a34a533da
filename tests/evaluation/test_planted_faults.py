"""A gate with no labels, on whole runs."""

import pytest

from relevance_assets.present.report import gather
from relevance_assets.rubrics.files import EXAMPLE
from relevance_assets.web.report import overviews
from tests.support.endpoint import ScriptedEndpoint
from tests.support.marked_cases import WORDS
from tests.support.project import Workspace
from tests.support.word_judge import Judge, by_words

pytestmark = pytest.mark.usefixtures("no_charts")


def cases(size=12, start=0, **more):
    for n in range(start, start + size):
        name, *said = WORDS[4 * n : 4 * n + 4]
        answer = f"The {name} is {' '.join(said)} and costs {100 + n} euros."
        yield {
            "id": f"q{n}",
            "query": f"What is {name}?",
            "answer": answer,
            "passages": [answer],
            **more,
        }


@pytest.fixture
def endpoint(listener):
    served = ScriptedEndpoint(listener)
    served.endpoint = Judge(by_words)
    with served:
        yield served


def planted_calls(workspace):
    return workspace.sql("SELECT count(*) FROM judge_calls WHERE purpose = 'planted'")[0][0]


def calibration(result):
    found = (one for one in result["conditions"] if one["kind"] == "calibration")
    return {one["name"]: one["outcome"] for one in found}


def standing(workspace):
    """Of the latest evaluation, as it is now."""
    rows = workspace.sql(
        """SELECT subject, outcome, why FROM findings JOIN evaluations USING (evaluation_id)
        WHERE kind = 'calibration' QUALIFY created_at = max(created_at) OVER ()"""
    )
    return {subject: (outcome, why) for subject, outcome, why in rows}


def test_the_first_gate_proves_the_judge_once_and_names_its_blind_spots(
    workspace, tmp_path_factory
):
    workspace.evaluate(cases())
    assert planted_calls(workspace) == 0
    result = workspace.cli("gate", "--json")
    assert calibration(result) == {"answer calibration": "pass", "passage calibration": "pass"}
    found = {one["damage"]: one["caught"] for one in result["planted_faults"]["answer"]}
    assert (found["other_answer"], found["refusal"], found["altered_number"]) == (12, 12, 0)
    assert 0 < (sent := planted_calls(workspace)) == result["usage"]["requests"]
    for table in ("scores", "golden_dataset", "all_review_items"):
        assert {one for (one,) in workspace.sql(f"SELECT case_id FROM {table}")} <= {
            f"q{n}" for n in range(12)
        }

    # Other outputs, pinned in a plain run and carried to another machine, keep the proof.
    later = workspace.evaluate(cases(start=12))
    assert later.proofs["answer"].stands and later.blind_spots
    workspace.cli("baseline", "pin")
    workspace.cli("baseline", "export", export := workspace.root / "baseline.zip")
    runner = Workspace(tmp_path_factory.mktemp("runner"), workspace.endpoint)
    runner.write(cases(start=12))
    runner.cli("baseline", "import", export)
    assert "0 of 12 altered numbers" in " ".join(runner.cli("gate").output.split())
    assert planted_calls(runner) == sent


def test_a_constant_judge_passes_nothing_and_is_paid_once(workspace, endpoint):
    endpoint.endpoint.grade = lambda *_: 5
    workspace.evaluate(cases())
    result = workspace.cli("gate", "--json", status=3)
    assert set(calibration(result).values()) == {"inconclusive"}
    sent = endpoint.stats["requests"]
    assert gather(workspace.project, result["evaluation_id"]).agreements[0].tone == "bad"
    workspace.cli("calibrate", "--plant")
    assert endpoint.stats["requests"] == sent


def test_a_proof_is_for_one_model_in_one_epoch(workspace, endpoint):
    workspace.evaluate(cases())
    workspace.cli("calibrate", "--plant")
    assert standing(workspace)["answer"] == ("pass", "plantable")
    endpoint.endpoint.grade = lambda *_: 5
    result = workspace.cli("gate", "--judge-again", "--json", status=3)
    assert set(calibration(result).values()) == {"inconclusive"}


def test_a_model_that_turns_lenient_cannot_rest_on_its_proof(workspace, endpoint):
    workspace.evaluate([*cases(), *cases(9, 12, answer="Something else.")])
    workspace.cli("calibrate", "--plant")
    endpoint.endpoint.grade = lambda *_: 5
    workspace.evaluate(cases(21, answer="Pigs fly."))
    assert standing(workspace)["answer"] == ("inconclusive", "judge_shifted")


def test_a_proof_outdates_the_stored_page_of_an_earlier_evaluation(workspace):
    made = workspace.evaluate(cases()).evaluation
    before = overviews.stamp(workspace.project, made)
    workspace.cli("calibrate", "--plant")
    assert overviews.stamp(workspace.project, made) != before


def test_labels_overrule_a_proof_as_they_arrive(workspace):
    workspace.configure(calibration={"min_items": 10})
    workspace.evaluate(cases())
    workspace.cli("calibrate", "--plant")
    # Labels that are all alike, and the judge's own grade, say nothing against it.
    for label, outcome in ((5, "pass"), (1, "inconclusive")):
        workspace.write(cases(answer_label=label))
        workspace.cli("calibrate")
        assert standing(workspace) == {
            "answer": (outcome, "plantable"),
            "passage": ("pass", "plantable"),
        }


@pytest.mark.parametrize(
    ("config", "whys"),
    [
        ({"gate": {"min": {"answer_score": 4}}}, {"answer": "threshold", "passage": "plantable"}),
        ({"gate": {"must_pass": ["q1"]}}, {"answer": "must_pass", "passage": "plantable"}),
        ({"judge": {"risk_level": "high"}}, {"answer": "high_risk", "passage": "high_risk"}),
        ({"gate": {"require_calibration": False}}, {}),
    ],
)
def test_faults_are_planted_only_where_they_can_stand_in_for_labels(workspace, config, whys):
    workspace.configure(**config)
    workspace.evaluate(cases(6, gold_answer="Gold."))
    workspace.cli("calibrate", "--plant")
    outcomes = {
        name: "pass" if why == "plantable" else "inconclusive" for name, why in whys.items()
    }
    assert standing(workspace) == {name: (outcomes[name], why) for name, why in whys.items()}
    paid = workspace.sql("SELECT DISTINCT rubric FROM judge_calls WHERE purpose = 'planted'")
    assert [name for (name,) in paid] == [name for name in whys if whys[name] == "plantable"]


def test_a_criterion_of_your_own_needs_labels(workspace):
    (workspace.root / "polite.md").write_text(EXAMPLE)
    workspace.configure(rubrics={"polite": {"file": "polite.md"}}, support={"rubrics": ["polite"]})
    workspace.evaluate(cases(6))
    assert standing(workspace) == {"polite": ("inconclusive", "not_plantable")}


def test_a_gate_that_fails_plants_nothing_and_a_budget_bounds_one_that_does(workspace):
    workspace.evaluate(cases())
    worse = workspace.write(cases(answer="No idea."), "worse.jsonl")
    workspace.cli("gate", worse, "--dataset", "support", status=1)
    assert planted_calls(workspace) == 0
    workspace.configure(budget={"requests": 40})
    workspace.cli("gate", status=3)
    assert 0 < planted_calls(workspace) <= 40
    assert not workspace.sql("FROM planted_faults")
