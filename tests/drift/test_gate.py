"""The gate on whole runs, where it rests on what the warehouse holds or on the judge."""

from xml.etree import ElementTree

import pytest

from benchmarks.releases import gate_outcome
from relevance_assets.present import gate_files
from tests.support.findings import only, stops
from tests.support.project import case
from tests.support.scenes import findings_of


def answers(grades, version="", **more):
    more = {"passages": None, **more}
    return [case(f"q{n}", grade, version=version) | more for n, grade in enumerate(grades)]


@pytest.fixture
def decide(workspace):
    workspace.configure(gate={"require_calibration": False})

    def decide(cases=None, **options):
        return findings_of(workspace, workspace.complete(cases, **options))

    return decide


def test_identical_outputs_pass_however_few_and_under_a_harsher_judge(workspace, decide):
    assert stops(decide(answers(["5 judge-b=2"]))) == {"baseline": "inconclusive"}
    assert stops(decide()) == stops(decide(model="judge-b")) == {}


def test_calibration_carries_over_to_new_outputs(workspace):
    grades = [2, 3, 4, 5] * 15
    workspace.complete(
        [one | {"answer_label": grade} for one, grade in zip(answers(grades), grades, strict=True)]
    )
    workspace.write(answers(grades, "2"), "outputs.jsonl")
    found = findings_of(workspace, workspace.up_to("drift_reports", outputs="outputs.jsonl"))
    assert (gate_outcome(found), only(found, "calibration").outcome) == ("pass", "pass")


def test_the_files_for_ci_keep_users_text_as_text(workspace):
    query = "a|b `x` <img src=x> @all\n# \x1b[31m"
    workspace.complete(answers([5] * 12, query=query), name="<b>v1</b> @team\x07")
    summary = workspace.summarized(answers([3] * 12, "2", query=query))
    gated = [(summary, summary.gate)]
    suite = ElementTree.fromstring(gate_files.junit(gated, {"support": 6}))[0]
    assert (suite.get("time"), suite[0].get("time")) == ("6.000", "1.200")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["5", "2", "1"]
    markdown = gate_files.markdown(gated)
    assert "`` a|b `x` <img src=x> @all # [31m ``" in markdown
    assert "\\<b\\>v1\\</b\\> @\u2060team" in markdown


def test_outputs_that_drop_their_answers_cannot_meet_a_threshold(workspace, decide):
    workspace.configure(gate={"require_baseline": False, "min": {"answer_score": 4}})
    workspace.write([case(f"q{n}", 5, 4) for n in range(10)])
    workspace.write([case(f"q{n}", 5 if n < 2 else None, 4) for n in range(10)], "outputs.jsonl")
    assert stops(decide(outputs="outputs.jsonl")) == {
        "answer_score minimum": "inconclusive",
        "coverage": "inconclusive",
    }


def test_a_baseline_that_todays_judge_could_not_read_proves_nothing(workspace, decide):
    cases = answers([5] * 60)
    decide([one | {"answer": "x" * 9000 + one["answer"]} for one in cases[:5]] + cases[5:])
    workspace.configure(judge={"model": "judge-b"})
    workspace.endpoint.script(max_prompt_chars=6000)
    found = only(decide(cases), "regression")
    assert (found.outcome, found.why) == ("inconclusive", "baseline_not_graded")
    assert (found.counted, found.out_of) == (55, 60)


def test_a_broken_config_leaves_no_old_result(workspace):
    old = workspace.project.state / "gate.xml"
    old.write_text("<testsuites/>")
    (workspace.root / "relevance.toml").write_text("[gate")
    workspace.cli("gate", status=2)
    assert old.read_text() == ""


def test_known_evidence_marks_and_new_ids_are_read_from_the_warehouse(workspace, decide):
    def cases(second, **more):
        found = [case(f"q{n}", 5, 5, 5, evidence_ids=["d1", "d2"], **more) for n in range(12)]
        for one in found:
            one["passages"][1]["id"] = second
        return found

    first = cases("d2")
    first[0] |= {"must_pass": True}
    first[0]["passages"][0]["label"] = 5
    decide(first)
    workspace.configure(support={"gate": {"min": {"labelled_recall": 1}}})
    decided = decide([one | {"id": f"new-{one['id']}"} for one in cases("other")])
    assert stops(decided) == {}  # the known passage has only another id
    assert (only(decided, "must_pass").out_of, only(decided, "minimum").after) == (1, 1)
    recalls = "SELECT DISTINCT value FROM case_metrics WHERE metric = 'known_recall' ORDER BY 1"
    assert workspace.sql(recalls) == [(0.5,), (1.0,)]


def test_a_shift_too_small_for_an_epoch_is_settled_by_judging_again(workspace, decide, monkeypatch):
    monkeypatch.setattr("relevance_assets.engine.canary.SIZE", 49)  # cheaper than 50 repeats
    cases = answers([5] * 50)
    decide(cases)
    workspace.endpoint.script(harsher=0.22)
    reworded = answers([5] * 50, "2")
    for decided in (decide(reworded, probe="mixed"), decide(probe="mixed")):
        assert stops(decided) == {"answer_score regression": "inconclusive"}
        assert only(decided, "regression").why == "judge_shifted"
    workspace.configure(gate={"margins": {"answer_score": 0.4}})
    assert workspace.cli("gate", "--judge-again", "--json")["cause"] == "judge"


def test_judging_again_reaches_a_rubric_with_a_model_of_its_own(workspace, decide):
    workspace.configure(
        support={"rubrics": ["correctness"]}, rubrics={"correctness": {"model": "judge-b"}}
    )
    decide(answers([5]))
    assert workspace.cli("gate", "--judge-again", "--json")["usage"]["requests"] == 1
