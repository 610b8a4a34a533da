import numpy as np
import pytest

from benchmarks.releases import Release, findings
from benchmarks.releases import compare as compare_arrays
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.differences import differences
from relevance_assets.evaluation.compare import compare
from relevance_assets.project.observer import Observer
from tests.support.findings import only
from tests.support.project import case

NAMES = [f"q{n}" for n in range(30)]
PARTS = ("total_change", "judge_effect", "system_effect", "mix_effect", "cause")
SPLIT = """SELECT total_change, judge_effect, system_effect, mix_effect, cause FROM drift_reports
    WHERE evaluation_id = ? AND metric = ?"""


def split(workspace, summary, metric="answer_score"):
    (row,) = workspace.sql(SPLIT, summary.evaluation.evaluation_id, metric)
    return row


def answers(grade, version=""):
    return [case(name, grade, version=version) for name in NAMES]


def test_worse_outputs_are_the_systems_doing_and_raise_one_alert(workspace):
    first = workspace.start_with(answers(5))
    assert split(workspace, first) == (0, 0, 0, 0, "none")
    assert workspace.sql("SELECT baseline_id = evaluation_id, cause FROM evaluations") == [
        (True, "none")
    ]
    worse = workspace.evaluate(answers(3, "2"))
    assert split(workspace, worse) == (-2, 0, -2, 0, "system")
    assert len(worse.drift.changes) == 1
    assert (
        worse.drift.reports[0].baseline_grades,
        worse.drift.reports[0].current_grades,
    ) == (
        [0, 0, 0, 0, 30],
        [0, 0, 30, 0, 0],
    )
    assert [alert.subject for alert in workspace.evaluate().alerts] == ["answer_score"]
    assert workspace.evaluate(answers(5)).alerts == []
    assert workspace.sql("SELECT state FROM alerts ORDER BY created_at") == [
        ("raised",),
        ("resolved",),
    ]


def test_better_outputs_have_a_cause_but_no_alert():
    old, new = (Release.of(np.full((30, 1), grade)) for grade in (3, 5))
    assert compare_arrays(old, new).cause == "system"
    assert not any(one.alert for one in findings(old, new))


def test_a_judge_changed_on_purpose_is_told_from_the_system_and_is_no_alert(workspace):
    workspace.evaluate(answers("5 judge-b=4"))
    workspace.configure(judge={"model": "judge-b"})
    same = workspace.evaluate()
    assert split(workspace, same) == (-1, -1, 0, 0, "judge")
    assert same.alerts == []
    assert f"relevance baseline pin {same.evaluation.evaluation_id}" in same.standing()
    assert split(workspace, workspace.evaluate(answers("3 judge-b=2", "2"))) == (
        -3,
        -1,
        -2,
        0,
        "both",
    )


def test_added_cases_are_the_mix():
    new = Release.of(np.repeat([[5], [1]], 30, axis=0))
    found = compare_arrays(old := new.take(np.arange(30)), new)
    assert [found.reports[0][key] for key in PARTS] == [-2, 0, 0, -2, "mix"]
    assert differences(found)._asdict() == dict.fromkeys(differences(found)._fields, 0) | {
        "added": 30
    }
    assert not any(one.alert for one in findings(old, new))


def test_a_changed_query_or_gold_answer_is_no_pair(workspace):
    workspace.start_with(answers(5))
    changed = [case("q0", 2, gold_answer="Other."), case("q1", 2, query="Other?"), *answers(5)[2:]]
    summary = workspace.evaluate(changed)
    assert split(workspace, summary)[:4] == pytest.approx((-0.2, 0, 0, -0.2))
    with workspace.project.warehouse.open() as db:
        found = Comparison.load(db, summary.settings, summary.drift.baseline, summary.evaluation)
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


def test_the_cases_and_tags_behind_a_fall_are_named(workspace):
    def cases(german):
        return [
            case(f"{lang}{n}", grade, tags={"lang": lang})
            for lang, grade in (("de", german), ("en", 5))
            for n in range(20)
        ]

    workspace.evaluate(cases(5))
    drift = workspace.evaluate([case("de0", 1, tags={"lang": "de"}), *cases(3)[1:]]).drift
    assert [getattr(drift.cases[0], key) for key in ("case_id", "before", "after")] == ["de0", 5, 1]
    assert [(row.value, row.change) for row in drift.tags] == [("de", pytest.approx(-2.1))]
    contribution = workspace.sql(
        "SELECT contribution FROM drift_tags WHERE metric = 'answer_score'"
    )
    assert contribution == [(pytest.approx(-1.05),)]


def test_a_signal_drifts_like_a_grade(workspace):
    workspace.configure(alerts={"lower_is_better": ["signal:refunds"]})
    for value in (1, 0):
        signals = {"refunds": value, "thanks": value}
        fewer = workspace.evaluate([case(name, 5, signals=signals) for name in NAMES])
    assert split(workspace, fewer, "signal:refunds") == (-1, 0, -1, 0, "system")
    assert [alert.subject for alert in fewer.alerts] == ["signal:thanks"]


def test_citations_are_checked_against_the_retrieval_and_its_grades(workspace):
    cited = case("a", None, 5, 2) | {"answer": "Yes [d1], and [2], but [d9]. [[answer 4]]"}
    means = workspace.evaluate([cited]).means
    assert (means["citations_found"].mean, means["citations_relevant"].mean) == pytest.approx(
        (2 / 3, 1 / 3)
    )


def test_the_same_outputs_bought_twice_are_never_the_systems_doing(workspace):
    workspace.start_with(answers(5))
    for path in (workspace.root / ".relevance").glob("ledger.sqlite*"):
        path.unlink()
    workspace.endpoint.script(harsher=1)
    assert split(workspace, workspace.evaluate())[:3] == (-1, -1, 0)


def test_any_two_evaluations_compare_under_the_later_ones_judge(workspace):
    workspace.evaluate(answers(1))
    before = workspace.evaluate(answers("5 judge-b=4", "2")).evaluation
    workspace.configure(judge={"model": "judge-b"})
    after = workspace.evaluate(answers("3 judge-b=2", "3")).evaluation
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


def test_a_reversed_ranking_is_a_cause_though_no_mean_grade_moved(workspace):
    cases = [case(f"q{n}", 5, 5, 2) for n in range(30)]
    workspace.evaluate(cases)
    summary = workspace.evaluate([one | {"passages": one["passages"][::-1]} for one in cases])
    assert summary.evaluation.cause == "system"
    moved = [row.metric for row in summary.drift.headlines if row.cause == "system"]
    assert moved == ["precision_at_1", "hit_rate_at_1"]


def test_high_risk_asks_gold_answers_of_todays_cases_alone(workspace):
    workspace.evaluate([case("lacks-gold", 5, 4, gold_answer=None)])
    workspace.configure(judge={"risk_level": "high"})
    assert "lacks-gold" in workspace.cli("run", "--dry-run", status=2).stderr
    assert workspace.evaluate([case("lacks-gold", 5, 4)]).evaluation.coverage == 1
