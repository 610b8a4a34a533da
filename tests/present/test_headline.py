import numpy as np
import pytest

from benchmarks.releases import ABSENT, Release, gate_outcome
from relevance_assets.present.headline import headline, of_drift
from relevance_assets.present.report import gather
from relevance_assets.present.summary import summarize
from relevance_assets.present.trust import JudgeCheck
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.trust.calibration import Trust
from relevance_assets.web.report.files import update_reports, write_report
from tests.support.scenes import answers, drift_of, start_with_good_answers


def of_arrays(old, new, **settings):
    drift, found = drift_of(old, new, **settings)
    return of_drift(drift, gate_outcome(found))


@pytest.mark.usefixtures("no_charts")
def test_a_run_between_a_judges_change_and_the_canary_is_not_blamed_on_the_system(workspace):
    project = workspace.project
    start_with_good_answers(workspace)
    workspace.endpoint.script(harsher=1)
    traffic = [one | {"id": f"t{n}", "query": f"New {n}?"} for n, one in enumerate(answers(5))]
    between = workspace.summarized(traffic, name="between")  # too soon for a canary
    own = between.evaluation.evaluation_id
    assert headline(between).kind == "system_or_questions"
    path, stored = write_report(project, own), workspace.sql("FROM drift_reports")
    first_written = path.read_text("utf-8")

    later = workspace.complete(probe="always").evaluation_id
    assert workspace.sql("FROM judge_doubts") == [(own, "answer", "judge-a", later)]
    doubted = summarize(project, own)
    assert (headline(doubted).kind, doubted.gate) == ("judge_or_system", None)
    history = gather(project, later).history
    assert history.names == ["first", "between", None]
    points = [(point.line, point.reliable) for point in history.trends[0].points]
    assert points == [(0, True), (1, False), (2, True)]
    assert all(row in workspace.sql("FROM drift_reports") for row in stored)

    # Each evaluation keeps its own report, the earlier one corrected, until it is pruned.
    update_reports(project, summarize(project, later).evaluation)
    latest = write_report(project, later)
    assert headline(between).said.lead in first_written
    assert headline(between).said.lead not in path.read_text("utf-8")
    assert (project.state / "reports/support.html").read_bytes() == latest.read_bytes()
    workspace.cli("prune", "--keep", 1, "--yes")
    assert (path.exists(), latest.exists()) == (False, True)


def test_a_run_that_a_canary_cleared_stays_the_systems_doing(workspace):
    start_with_good_answers(workspace)
    worse = workspace.complete(answers(3, "2"), probe="always")
    workspace.endpoint.script(harsher=1)
    assert workspace.complete(probe="always").epochs["answer"] == 2
    assert headline(summarize(workspace.project, worse.evaluation_id)).kind == "worse"


def test_better_is_said_only_when_nothing_guarded_got_worse():
    def release(first_answers):
        return Release.of(
            [[answer, 5] for answer in first_answers + [5] * (30 - len(first_answers))]
        )

    old = Release.of([[5, 4]] * 30)
    assert of_arrays(old, release([])).kind == "better"
    assert of_drift(drift_of(old, release([]))[0], gate="fail").kind == "changed"
    assert of_arrays(old, release([1] * 3)).kind == "unsure"
    silent = release([ABSENT] * 4)
    assert of_arrays(old, silent).kind == "outputs"
    assert [one.kind for one in drift_of(old, silent)[1] if one.alert] == ["outputs"]


def test_a_retriever_that_loses_its_hits_has_not_got_better():
    old = Release.of([[ABSENT, 5, 1, 1, 1, 1]] * 30)
    drift, found = drift_of(old, Release.of([[ABSENT, 3]] * 30))
    assert (of_drift(drift, "fail").kind, gate_outcome(found)) == ("worse", "fail")


def test_worse_is_not_said_above_a_gate_that_passes(workspace):
    start_with_good_answers(workspace)
    workspace.configure(gate={"require_calibration": False, "margins": {"answer_score": 1.5}})
    summary = workspace.summarized(answers(4, "2"))
    assert (summary.gate.outcome, headline(summary).kind) == ("pass", "allowed_loss")
    workspace.configure(gate={"min": {"answer_score": 4.5}})
    assert (headline(failed := workspace.summarized()).kind, failed.gate.outcome) == (
        "demand",
        "fail",
    )


def test_a_collapsed_slice_is_named_first_though_the_rest_gained():
    def release(german, english):
        tags = {"lang": np.repeat(["de", "en"], [16, 48])}
        return Release.of([[german]] * 16 + [[english]] * 48, tags=tags)

    found = of_arrays(release(5, 3), release(1, 5))
    assert (found.kind, found.loss.found.subject) == ("slice", "lang=de")


@pytest.mark.parametrize(
    ("labels", "by", "calibrated", "state"),
    [
        (60, "people", True, "agrees"),
        (60, "people", False, "disagrees"),
        (10, "people", False, "too_few_labels"),
        (60, "model", False, "never_checked"),
    ],
)
def test_a_judge_that_disagrees_is_told_from_one_never_checked(labels, by, calibrated, state):
    confusion = [[0] * 5 for _ in range(5)]
    confusion[0][1], confusion[4][1] = labels * 4 // 5, labels // 5
    trust = Trust(calibrated, "", labels, by, 0.1, confusion, disagrees=state == "disagrees")
    check = JudgeCheck.of(BUILT_IN["answer"], trust)
    assert (check.state, check.agreement) == (state, 0.8 if by == "people" else None)
