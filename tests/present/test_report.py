import json
import re

import pytest

from relevance_assets.present.headline import headline
from relevance_assets.present.report import cases as listing
from relevance_assets.present.report import gather
from relevance_assets.warehouse import evaluations
from relevance_assets.web import report
from relevance_assets.web.report.files import write_report
from tests.support.project import case


def page_of(workspace, cases=None, **options):
    return gather(workspace.project, workspace.evaluate(cases, **options).evaluation.evaluation_id)


def figures(text):
    return re.findall(r"\d+(?:\.\d+)?", str(text))


def graded(answer, count=24, **more):
    return [case(f"q{number}", answer, 4, **more) for number in range(count)]


def test_a_first_run_leads_with_its_level_and_says_why_answers_fail(workspace):
    no_context = {"id": "bare", "query": "Bare?", "answer": "[[answer 1]]"}
    cases = [case("ok", 5, 5, 4), case("wasted", 2, 4, 1), case("missed", 3, 3), case("empty", 1)]
    page = page_of(workspace, [*cases, no_context])
    assert (figures(page.headline), figures(page.lede)) == (["20", "5", "60"], ["4", "5"])
    assert (page.fixes[0].kind, page.fixes[0].cases) == ("never_found", 2)
    failing = {row["id"] for row in page.cases.rows if "fails:answer" in row["filters"]}
    assert failing == {"wasted", "missed", "empty", "bare"}
    assert [one.tone for one in page.statuses] == ["plain", "plain", "doubt", "good"]
    assert page.history is None


def test_a_regression_is_the_headline(workspace):
    workspace.start_with(graded(5))
    worse = workspace.evaluate(graded(3, version="b")).evaluation
    page = gather(workspace.project, worse.evaluation_id)
    assert figures(page.headline) == ["2.00"]
    assert [one.tone for one in page.statuses[:2]] == ["bad", "bad"]
    first = page.cases.rows[0]
    assert [first[side]["verdicts"]["answer"][0]["grade"] for side in ("before", "now")] == [5, 3]
    assert (page.spreads[0].baseline, page.spreads[0].counts) == (
        [0, 0, 0, 0, 24],
        [0, 0, 24, 0, 0],
    )


def test_a_trend_breaks_at_a_new_judge_marks_a_new_baseline_and_omits_experiments(workspace):
    cases = [case(f"q{number}", "5 judge-b=4", 4) for number in range(24)]
    workspace.evaluate(cases)
    workspace.evaluate(limit=2)
    workspace.configure(judge={"answer_model": "judge-b"})
    summary = workspace.evaluate()
    changed, found = summary.evaluation, headline(summary)
    assert (found.kind, figures(found.said)) == ("judge", ["1.00"])
    with workspace.project.warehouse.open() as db:
        evaluations.pin(db, changed, "a new judge")

    history = page_of(workspace).history
    answers, passages = (
        [(one.mean.value, one.line) for one in t.points] for t in history.trends[:2]
    )
    assert answers == [(5, 0), (4, 1), (4, 1)]
    assert passages == [(4, 0), (4, 0), (4, 0)]
    assert [(letter, "judge-b" in text) for letter, text in history.events] == [
        ("A", True),
        ("B", False),
    ]


def test_low_coverage_comes_before_any_score(workspace):
    workspace.evaluate(graded(5, 4))
    workspace.write(graded(5, 1), "partial.jsonl")
    page = page_of(workspace, outputs="partial.jsonl")
    assert figures(page.headline) == ["25"]
    assert sum("failed" in row["filters"] for row in page.cases.rows) == 3
    assert (page.statuses[3].tone, figures(page.statuses[3].reason)[2:4]) == ("bad", ["3", "4"])


def test_slices_are_worst_first_and_skip_tags_that_divide_nothing(workspace):
    grades = {"a": 5, "b": 4, "c": 2, "d": 3}
    cases = [
        case(name, grade, 4, tags={"lang": "en" if grade > 3 else "de", "id": name, "app": "x"})
        for name, grade in grades.items()
    ]
    (tag,) = page_of(workspace, cases).tags
    assert [(one.value, one.cases, one.means["answer"].value) for one in tag.slices] == [
        ("de", 2, 2.5),
        ("en", 2, 4.5),
    ]


@pytest.mark.parametrize(
    ("scores", "advice"), [((0.9, 0.712389, 0.3), "0.7123"), ((1, 2.00001, 9), "2.001")]
)
def test_tuning_advice_never_sees_holdout_cases(workspace, scores, advice):
    cases = [case(f"q{number}", None, 5, 4, 2) for number in range(10)]
    cases += [case(f"h{number}", None, 2, 2, 5, split="holdout") for number in range(5)]
    for one in cases:
        for passage, score in zip(one["passages"], scores, strict=True):
            passage["score"] = score
    top_k, cutoff = page_of(workspace, cases).tunings
    assert figures(top_k.advice) == ["2", "100", "100", "2.0", "3.0"]
    assert (figures(top_k.note)[-1], figures(cutoff.advice)[0]) == ("5", advice)


def test_a_page_without_room_keeps_the_worst_cases_and_says_so(workspace, monkeypatch):
    cases = [case(f"q{grade}", grade, 4) for grade in (5, 1, 4, 2, 3)]
    for one in cases:
        one["passages"][0]["text"] += "<" * 5000
    evaluation_id = workspace.evaluate(cases).evaluation.evaluation_id

    def kept():
        html = write_report(workspace.project, evaluation_id).read_text("utf-8")
        rows = json.loads(re.search('id="case-data">(.*?)</script>', html)[1])["cases"]
        assert re.search(rf"\b{len(rows)} [a-z ]+ 5 cases", html)
        assert rows[0]["now"]["passages"][0]["text"].endswith("< […]")
        return [row["id"] for row in rows]

    monkeypatch.setattr(listing, "MAX_CASES", 3)
    assert kept() == ["q1", "q2", "q3"]
    monkeypatch.setattr(report, "CASE_BYTES", 50_000)  # a "<" takes six bytes
    assert kept() == ["q1", "q2"]


def test_the_command_prints_the_path_and_the_advice(workspace):
    workspace.cli("report", status=2)
    first = workspace.evaluate([case("a", 5, 5)], name="<v1>").evaluation
    workspace.evaluate([case("a", 5, 5)], name="v2")
    output = workspace.root / "out" / "page.html"
    printed = workspace.cli(
        "report", "--output", output, "--evaluation", "<v1>"
    ).stdout.splitlines()
    assert (printed[0], figures(printed[-1])) == (str(output), ["20", "1"])  # too few to advise
    html = output.read_text("utf-8")
    assert first.evaluation_id in html
    assert "&lt;v1&gt;" in html
    assert str(output / "x") in workspace.cli("report", "--output", output / "x", status=2).output


def test_an_evaluation_in_which_the_judge_failed_blames_nobody(workspace, endpoint):
    workspace.evaluate([case("a", 2, 2)])
    endpoint.script(faults={"prose": 1})
    cases = [case("a", 2, 2, version="b"), case("b", None, 5)]
    page = page_of(workspace, cases)
    assert figures(page.headline) == ["0"]
    assert not page.fixes
    assert all("grade" not in row["now"]["verdicts"]["passage"][0] for row in page.cases.rows)
    assert "invalid_reply" in report.render(page)


def test_the_interval_of_a_mean_stays_on_its_scale(workspace):
    found = workspace.evaluate([case("a", 1, 1), case("b", 5, 5)]).intervals
    assert (found["answer_score"], found["noise_ratio"]) == ((1, 5), (0, 1))
    assert found["distractor_count"] == (0, pytest.approx(0.5 + 12.706 * 0.5, abs=0.001))


def test_a_retriever_that_loses_its_hits_has_not_got_better(workspace):
    workspace.evaluate([case(f"q{n}", None, 5, 1, 1, 1, 1) for n in range(30)])
    summary = workspace.evaluate([case(f"q{n}", None, 3, version="2") for n in range(30)])
    assert (headline(summary).kind, summary.gate.outcome) == ("evidence", "fail")


def test_answers_that_vanish_are_the_headline(workspace):
    workspace.start_with(graded(5))
    page = page_of(workspace, graded(None))
    assert figures(page.headline.lead)[:2] == ["24", "24"]
    assert all("lost" in row["filters"] and row["was"] == {"answer": 5} for row in page.cases.rows)


def test_a_kinder_judge_hides_no_worse_system(workspace):
    workspace.evaluate(graded("4 judge-b=5", 8))
    summary = workspace.evaluate(graded("3 judge-b=4", 8, version="2"), model="judge-b")
    (row,) = (row for row in summary.drift.headlines if row.metric == "answer_score")
    assert (row.is_likely, row.system_effect, headline(summary).tone) == (True, -1, "doubt")
    assert figures(headline(summary).said.lead) == ["1.00"]
    workspace.cli("baseline", "pin", workspace.evaluate(graded("4 judge-b=5")).evaluation.title)
    page = page_of(workspace, graded("3 judge-b=4", version="2"), model="judge-b")
    assert {(row["was"]["answer"], row["values"]["answer"]) for row in page.cases.rows} == {(5, 4)}
