import pytest

from relevance_assets.config.review import CalibrationConfig
from relevance_assets.present.headline import headline, of_drift
from relevance_assets.present.report import gather
from relevance_assets.present.summary import summarize
from relevance_assets.present.trust import JudgeCheck
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.trust.calibration import Trust
from relevance_assets.web.report import charts
from relevance_assets.web.report.files import write_report
from tests.support.project import case


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    monkeypatch.setattr(charts, "_draw", lambda *_: "")


def answers(grade, version=""):
    return [case(f"q{n}", grade, version=version) | {"passages": None} for n in range(30)]


def test_a_run_between_a_judges_change_and_the_canary_is_not_blamed_on_the_system(workspace):
    project = workspace.project
    workspace.evaluate(answers(5), name="before")
    workspace.endpoint.script(harsher=1)
    between = workspace.evaluate(answers(5, "2"), name="between")  # too soon for a canary
    own = between.evaluation.evaluation_id
    assert headline(between).kind == "worse"
    path, stored = write_report(project, own), workspace.sql("FROM drift_reports")
    first_written = path.read_text("utf-8")

    later = workspace.evaluate(probe="always").evaluation.evaluation_id
    assert workspace.sql("FROM judge_doubts") == [(own, "answer", "judge-a", later)]
    doubted = summarize(project, own)
    assert (headline(doubted).kind, doubted.gate) == ("judge_or_system", None)
    history = gather(project, later).history
    assert history.names == ["before", "between", None]
    points = [(point.line, point.reliable) for point in history.trends[0].points]
    assert points == [(0, True), (1, False), (2, True)]
    assert all(row in workspace.sql("FROM drift_reports") for row in stored)

    # Each evaluation keeps its own report, the earlier one corrected, until it is pruned.
    latest = write_report(project, later)
    assert headline(between).said.lead in first_written
    assert headline(between).said.lead not in path.read_text("utf-8")
    assert (project.state / "reports/support.html").read_bytes() == latest.read_bytes()
    workspace.cli("prune", "--keep", 1, "--yes")
    assert (path.exists(), latest.exists()) == (False, True)


def test_a_run_that_a_canary_cleared_stays_the_systems_doing(workspace):
    workspace.start_with(answers(5))
    worse = workspace.evaluate(answers(3, "2"), probe="always").evaluation
    workspace.endpoint.script(harsher=1)
    assert workspace.evaluate(probe="always").evaluation.epochs["answer"] == 2
    assert headline(summarize(workspace.project, worse.evaluation_id)).kind == "worse"


def test_better_is_said_only_when_nothing_guarded_got_worse(workspace):
    def release(answer, passage, failing=0, silent=0):
        grades = [None] * silent + [1] * failing + [answer] * (30 - silent - failing)
        return workspace.evaluate([case(f"q{n}", g, passage) for n, g in enumerate(grades)])

    release(5, 4)
    assert headline(release(5, 4)).kind == "unchanged"
    better = release(5, 5)
    assert headline(better).kind == "better"
    assert of_drift(better.drift, gate="fail").kind == "changed"
    assert headline(release(5, 5, failing=3)).kind == "changed"
    lost = release(5, 5, silent=4)
    assert (headline(lost).kind, [alert.kind for alert in lost.alerts]) == ("outputs", ["outputs"])
    assert [
        (one.before, one.after) for one in lost.drift.cases if one.metric == "answer_score"
    ] == [(5, None)] * 4


def test_worse_is_not_said_above_a_gate_that_passes(workspace):
    workspace.configure(gate={"require_calibration": False, "margins": {"answer_score": 1.5}})
    workspace.start_with(answers(5))
    summary = workspace.evaluate(answers(4, "2"))
    assert (summary.gate.outcome, headline(summary).kind) == ("pass", "allowed_loss")
    assert of_drift(summary.drift, gate="fail").kind == "worse"


def test_a_collapsed_slice_is_named_first_though_the_rest_gained(workspace):
    def release(german, english):
        return workspace.evaluate(
            [
                case(f"{lang}{n}", grade, tags={"lang": lang})
                for lang, grade, count in (("de", german, 16), ("en", english, 48))
                for n in range(count)
            ]
        )

    release(5, 3)
    summary = release(1, 5)
    assert (headline(summary).kind, headline(summary).loss.found.subject) == ("slice", "lang=de")
    assert (summary.alerts[0].kind, summary.alerts[0].subject) == ("slice", "lang=de")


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
    trust = Trust(calibrated, "", labels, by, 0.1, confusion)
    check = JudgeCheck.of(BUILT_IN["answer"], trust, CalibrationConfig())
    assert (check.state, check.agreement) == (state, 0.8 if by == "people" else None)
