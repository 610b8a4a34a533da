import numpy as np
import pytest

from benchmarks.releases import Release, findings
from benchmarks.releases import compare as compare_arrays
from relevance_assets.drift.differences import differences
from relevance_assets.drift.loading import load_comparison
from relevance_assets.evaluation.compare import compare
from relevance_assets.present.headline import headline
from relevance_assets.project.observer import Observer
from relevance_assets.warehouse import results
from tests.support.findings import only
from tests.support.project import case
from tests.support.scenes import GOOD, answers, drift_of, start_with_good_answers

PARTS = ("total_change", "judge_effect", "system_effect", "mix_effect", "cause")
SPLIT = """SELECT total_change, judge_effect, system_effect, mix_effect, cause FROM drift_reports
    WHERE evaluation_id = ? AND metric = ?"""


def split(workspace, evaluation, metric="answer_score"):
    (row,) = workspace.sql(SPLIT, evaluation.evaluation_id, metric)
    return row


def test_worse_outputs_are_the_systems_doing_and_raise_one_alert(workspace):
    first = start_with_good_answers(workspace)
    assert split(workspace, first.evaluation) == (0, 0, 0, 0, "none")
    assert workspace.sql("SELECT baseline_id = evaluation_id, cause FROM evaluations") == [
        (True, "none")
    ]
    worse = workspace.summarized(answers(3, "2"))
    assert split(workspace, worse.evaluation) == (-2, 0, -2, 0, "system")
    assert len(worse.drift.changes) == 1
    assert (
        worse.drift.reports[0].baseline_grades,
        worse.drift.reports[0].current_grades,
    ) == (
        [0, 0, 0, 0, 30],
        [0, 0, 30, 0, 0],
    )
    assert [alert.subject for alert in workspace.summarized().alerts] == ["answer_score"]
    back = workspace.summarized(answers(GOOD))
    assert (back.alerts, headline(back).kind) == ([], "unchanged")
    assert workspace.sql("SELECT state FROM alerts ORDER BY created_at") == [
        ("raised",),
        ("resolved",),
    ]


def test_better_outputs_have_a_cause_but_no_alert():
    old, new = (Release.of(np.full((30, 1), grade)) for grade in (3, 5))
    assert compare_arrays(old, new).cause == "system"
    assert not any(one.alert for one in findings(old, new))


def test_a_judge_changed_on_purpose_is_told_from_the_system_and_is_no_alert(workspace):
    start_with_good_answers(workspace)
    workspace.configure(judge={"model": "judge-b"})
    same = workspace.summarized()
    assert split(workspace, same.evaluation) == (-1, -1, 0, 0, "judge")
    assert same.alerts == []
    assert f"relevance baseline pin {same.evaluation.evaluation_id}" in same.standing()
    worse = workspace.complete(answers("3 judge-b=2", "2"))
    assert split(workspace, worse) == (-3, -1, -2, 0, "both")


def test_added_cases_are_the_mix():
    new = Release.of(np.repeat([[5], [1]], 30, axis=0))
    found = compare_arrays(old := new.take(np.arange(30)), new)
    assert [found.reports[0][key] for key in PARTS] == [-2, 0, 0, -2, "mix"]
    assert differences(found)._asdict() == dict.fromkeys(differences(found)._fields, 0) | {
        "added": 30
    }
    assert not any(one.alert for one in findings(old, new))


def test_a_changed_query_or_gold_answer_is_no_pair(workspace):
    start_with_good_answers(workspace)
    changed = answers(2)[:2] + answers(GOOD)[2:]
    changed[0]["gold_answer"], changed[1]["query"] = "Other.", "Other?"
    summary = workspace.summarized(changed)
    assert split(workspace, summary.evaluation)[:4] == pytest.approx((-0.2, 0, 0, -0.2))
    with workspace.project.warehouse.open() as db:
        found = load_comparison(db, summary.settings, summary.drift.baseline, summary.evaluation)
    assert {name for name, cases in differences(found)._asdict().items() if cases == 1} == {
        "queries",
        "gold_answers",
    }


def test_samples_of_traffic_are_compared_unpaired():
    monday = Release.of(np.tile([[4], [5]], (15, 1)))
    tuesday = Release.of(monday.grades - 2, ids=monday.ids + 30, questions=monday.ids + 30)
    report = compare_arrays(monday, tuesday).reports[0]
    assert [report[key] for key in PARTS] == [-2, 0, -2, 0, "system"]
    drift = only(findings(monday, tuesday), "drift")
    assert (drift.alert, drift.paired, drift.change) == (True, False, -2)


def test_the_cases_tags_and_signals_behind_a_fall_are_named(workspace):
    def cases(german, signal):
        more = {"passages": None, "signals": {"refunds": signal, "thanks": signal}}
        return [
            case(f"{lang}{n}", grade, tags={"lang": lang}, **more)
            for lang, grade in (("de", german), ("en", 5))
            for n in range(20)
        ]

    workspace.configure(alerts={"lower_is_better": ["signal:refunds"]})
    workspace.complete(cases(5, signal=1))
    summary = workspace.summarized(cases(1, signal=0)[:1] + cases(3, signal=0)[1:])
    drift = summary.drift
    assert [getattr(drift.cases[0], key) for key in ("case_id", "before", "after")] == ["de0", 5, 1]
    tags = [(row.value, row.change) for row in drift.tags if row.metric == "answer_score"]
    assert tags == [("de", pytest.approx(-2.1))]
    contribution = "SELECT contribution FROM drift_tags WHERE metric = 'answer_score'"
    assert workspace.sql(contribution) == [(pytest.approx(-1.05),)]
    assert (summary.alerts[0].key, headline(summary).kind) == (("slice", "lang=de"), "slice")

    # A signal drifts like a grade.
    assert split(workspace, summary.evaluation, "signal:refunds") == (-1, 0, -1, 0, "system")
    alerted = [one.subject for one in summary.alerts if one.subject.startswith("signal:")]
    assert alerted == ["signal:thanks"]


def test_citations_are_checked_against_the_retrieval_and_its_grades(workspace):
    cited = case("a", None, 5, 2) | {"answer": "Yes [d1], and [2], but [d9]. [[answer 4]]"}
    made = workspace.up_to("case_metrics", [cited])
    with workspace.project.warehouse.open() as db:
        means = results.means(db, made.evaluation_id)
    assert (means["citations_found"].mean, means["citations_relevant"].mean) == pytest.approx(
        (2 / 3, 1 / 3)
    )


def test_the_same_outputs_bought_twice_are_never_the_systems_doing(workspace):
    start_with_good_answers(workspace)
    for path in (workspace.root / ".relevance").glob("ledger.sqlite*"):
        path.unlink()
    workspace.endpoint.script(harsher=1)
    assert split(workspace, workspace.complete())[:3] == (-1, -1, 0)


def test_any_two_evaluations_compare_under_the_later_ones_judge(workspace):
    start_with_good_answers(workspace)
    before = workspace.complete(answers("5 judge-b=4", "2"))
    workspace.configure(judge={"model": "judge-b"})
    after = workspace.complete(answers("3 judge-b=2", "3"))
    workspace.endpoint.script()
    for _ in range(2):
        report = compare(workspace.project, before, after, Observer()).reports[0]
        assert (report.judge_effect, report.system_effect, report.cause) == (
            -1,
            -2,
            "both",
        )
    assert workspace.endpoint.stats["requests"] == 30
    own = workspace.sql(
        "SELECT count(*) FROM validated_scores WHERE evaluation_id = ?", after.evaluation_id
    )
    assert own == [(30,)]


def test_a_reversed_ranking_is_a_cause_though_no_mean_grade_moved():
    drift, _ = drift_of(*(Release.of([grades] * 30) for grades in ([5, 5, 2], [5, 2, 5])))
    assert drift.cause == "system"
    moved = [row.metric for row in drift.headlines if row.cause == "system"]
    assert moved == ["precision_at_1", "hit_rate_at_1"]


def test_high_risk_asks_gold_answers_of_todays_cases_alone(workspace):
    workspace.complete([case("lacks-gold", 5, 4, gold_answer=None)])
    workspace.configure(judge={"risk_level": "high"})
    assert "lacks-gold" in workspace.cli("run", "--dry-run", status=2).stderr
    assert workspace.complete([case("lacks-gold", 5, 4)]).coverage == 1
