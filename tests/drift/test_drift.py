import pytest

from relevance_assets.evaluation.compare import compare
from relevance_assets.project.observer import Observer
from tests.support.project import case

NAMES = [f"q{n}" for n in range(30)]
SPLIT = """SELECT total_change, judge_effect, system_effect, mix_effect, cause FROM drift_reports
    WHERE evaluation_id = ? AND metric = ?"""


def split(workspace, summary, metric="answer_score"):
    (row,) = workspace.sql(SPLIT, summary.evaluation.evaluation_id, metric)
    return row


def answers(grade, version=""):
    return [case(name, grade, version=version) for name in NAMES]


def test_the_first_evaluation_is_the_baseline_and_its_rows_are_zero(workspace):
    first = workspace.evaluate(answers(4))
    assert split(workspace, first) == (0, 0, 0, 0, "none")
    assert workspace.sql("SELECT baseline_id = evaluation_id, cause FROM evaluations") == [
        (True, "none")
    ]


def test_worse_outputs_are_the_systems_doing_and_raise_one_alert(workspace):
    workspace.start_with(answers(5))
    worse = workspace.evaluate(answers(3, "2"))
    assert split(workspace, worse) == (-2, 0, -2, 0, "system")
    assert worse.drift.changes == ["the outputs of 30 cases"]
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


def test_better_outputs_have_a_cause_but_no_alert(workspace):
    workspace.evaluate(answers(3))
    better = workspace.evaluate(answers(5, "2"))
    assert (better.evaluation.cause, better.alerts) == ("system", [])


def test_a_judge_changed_on_purpose_is_told_from_the_system_and_is_no_alert(workspace):
    workspace.evaluate(answers("5 judge-b=4"))
    workspace.configure(judge={"model": "judge-b"})
    same = workspace.evaluate()
    assert split(workspace, same) == (-1, -1, 0, 0, "judge")
    assert same.alerts == []
    assert "relevance baseline pin" in same.standing()
    assert split(workspace, workspace.evaluate(answers("3 judge-b=2", "2"))) == (
        -3,
        -1,
        -2,
        0,
        "both",
    )


def test_added_cases_are_the_mix(workspace):
    workspace.start_with(answers(5))
    more = workspace.evaluate(answers(5) + [case(f"new{n}", 1) for n in range(30)])
    assert split(workspace, more) == (-2, 0, 0, -2, "mix")
    assert (more.drift.changes, more.alerts) == (["30 cases added"], [])


def test_a_changed_query_or_gold_answer_is_no_pair(workspace):
    workspace.start_with(answers(5))
    changed = [case("q0", 2, gold_answer="Other."), case("q1", 2, query="Other?"), *answers(5)[2:]]
    summary = workspace.evaluate(changed)
    assert split(workspace, summary)[:4] == pytest.approx((-0.2, 0, 0, -0.2))
    assert summary.drift.changes == ["the queries of 1 case", "the gold answers of 1 case"]


def test_samples_of_traffic_are_compared_unpaired(workspace):
    workspace.evaluate([case(f"mon{n}", 4 + n % 2) for n in range(30)])
    tuesday = workspace.evaluate([case(f"tue{n}", 2 + n % 2) for n in range(30)])
    assert split(workspace, tuesday) == (-2, 0, -2, 0, "system")
    assert "other questions: " in tuesday.alerts[0].message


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


@pytest.mark.parametrize(("lower_is_better", "alerts"), [([], 1), (["signal:refunds"], 0)])
def test_a_signal_drifts_like_a_grade(workspace, lower_is_better, alerts):
    workspace.configure(alerts={"lower_is_better": lower_is_better})
    workspace.evaluate([case(name, 5, signals={"refunds": 1}) for name in NAMES])
    fewer = workspace.evaluate([case(name, 5, signals={"refunds": 0}) for name in NAMES])
    assert split(workspace, fewer, "signal:refunds") == (-1, 0, -1, 0, "system")
    assert len(fewer.alerts) == alerts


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
    workspace.evaluate([case("a", 5, 4, gold_answer=None)])
    workspace.configure(judge={"risk_level": "high"})
    assert "1 have none: a" in workspace.cli("run", "--dry-run", status=2).stderr
    assert workspace.evaluate([case("a", 5, 4)]).evaluation.coverage == 1
