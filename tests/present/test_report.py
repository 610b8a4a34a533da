import re

import pytest

from relevance_assets.present.headline import headline
from relevance_assets.present.report import cases as listing
from relevance_assets.present.report import gather, tuning
from relevance_assets.warehouse import evaluations
from relevance_assets.web import report
from relevance_assets.web.report import charts
from relevance_assets.web.report.files import write_report
from tests.support.project import case


def listed(page):
    return [row.listed for row in page.cases.rows]


def page_of(workspace, cases=None, **options):
    return gather(workspace.project, workspace.complete(cases, **options).evaluation_id)


def figures(text):
    return re.findall(r"\d+(?:\.\d+)?", str(text))


FAIR = "4 judge-b=5"


def graded(answer, count=24, **more):
    return [case(f"q{number}", answer, 4, **more) for number in range(count)]


def test_a_first_run_leads_with_its_level_and_says_why_answers_fail(workspace):
    no_context = {"id": "bare", "query": "Bare?", "answer": "[[answer 1]]"}
    cases = [case("ok", 5, 5, 4), case("wasted", 2, 4, 1), case("missed", 3, 3), case("empty", 1)]
    made = workspace.up_to("drift_reports", [*cases, no_context])
    page = gather(workspace.project, made.evaluation_id)
    assert (figures(page.headline), figures(page.lede)) == (["20", "5", "60"], ["4", "5"])
    assert (page.fixes[0].kind, page.fixes[0].cases) == ("never_found", 2)
    failing = {one.case_id for one in listed(page) if "fails:answer" in one.filters}
    assert failing == {"wasted", "missed", "empty", "bare"}
    assert [one.tone for one in page.statuses] == ["plain", "plain", "doubt", "good"]
    assert page.history is None


def test_a_regression_is_the_headline(workspace):
    workspace.start_with(graded(FAIR))
    page = page_of(workspace, graded(2, version="b"))
    assert figures(page.headline) == ["2.00"]
    assert [one.tone for one in page.statuses[:2]] == ["bad", "bad"]
    assert report.render(page).count("<svg") >= 3  # the split, the spread and the trend
    first = page.cases.rows[0]
    assert [side.grades["answer"] for side in (first.before, first.now)] == [[4], [2]]
    assert (page.spreads[0].baseline, page.spreads[0].counts) == (
        [0, 0, 0, 24, 0],
        [0, 24, 0, 0, 0],
    )


def test_a_trend_breaks_at_a_new_judge_marks_a_new_baseline_and_omits_experiments(workspace):
    workspace.start_with(graded(FAIR))
    workspace.complete(limit=2)
    workspace.configure(judge={"answer_model": "judge-b"})
    summary = workspace.summarized()
    changed, found = summary.evaluation, headline(summary)
    assert (found.kind, figures(found.said)) == ("judge", ["1.00"])
    with workspace.project.warehouse.open() as db:
        evaluations.pin(db, changed, "a new judge")

    history = page_of(workspace).history
    answers, passages = (
        [(one.mean.value, one.line) for one in t.points] for t in history.trends[:2]
    )
    assert answers == [(4, 0), (5, 1), (5, 1)]
    assert passages == [(4, 0), (4, 0), (4, 0)]
    assert [(letter, "judge-b" in text) for letter, text in history.events] == [
        ("A", True),
        ("B", False),
    ]


def test_low_coverage_comes_before_any_score(workspace):
    workspace.start_with(graded(FAIR))
    workspace.write(graded(FAIR, 18), "partial.jsonl")
    page = page_of(workspace, outputs="partial.jsonl")
    assert figures(page.headline) == ["75"]
    assert sum("failed" in one.filters for one in listed(page)) == 6
    assert (page.statuses[3].tone, figures(page.statuses[3].reason)[2:4]) == ("bad", ["6", "24"])


@pytest.fixture(scope="module")
def five_cases(shared_workspace):
    """The project, and its one evaluation."""
    cases = [case(f"q{grade}", grade, 4) for grade in (5, 1, 4, 2, 3)]
    for one in cases:
        one["passages"][0]["text"] += "<" * 5000
        one["tags"] = {"lang": "en" if one["id"] > "q3" else "de", "id": one["id"], "app": "x"}
    return shared_workspace.project, shared_workspace.complete(cases).evaluation_id


def test_slices_are_worst_first_and_skip_tags_that_divide_nothing(five_cases):
    (tag,) = gather(*five_cases).tags
    assert [(one.value, one.cases, one.means["answer"].value) for one in tag.slices] == [
        ("de", 3, 2),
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
    top_k, cutoff = tuning.advise(workspace.project, workspace.up_to("validated_scores", cases))
    assert all("<svg" in charts.tuning(one) for one in (top_k, cutoff))
    assert figures(top_k.advice) == ["2", "100", "100", "2.0", "3.0"]
    assert (figures(top_k.note)[-1], figures(cutoff.advice)[0]) == ("5", advice)


def test_a_page_without_room_keeps_the_worst_cases_and_says_so(five_cases, monkeypatch, no_charts):
    def kept():
        html = write_report(*five_cases).read_text("utf-8")
        rows = re.findall('class="case" data-id="(.*?)"', html)
        assert re.search(rf"\b{len(rows)} [a-z ]+ 5 cases", html)
        assert "&lt; […]" in html
        return rows

    monkeypatch.setattr(listing, "MAX_CASES", 3)
    assert kept() == ["q1", "q2", "q3"]
    monkeypatch.setattr(report, "CASE_BYTES", 40_000)  # a "<" takes four bytes
    assert kept() == ["q1", "q2"]


def test_the_command_prints_the_path_and_the_advice(workspace, no_charts):
    workspace.cli("report", status=2)
    first = workspace.complete([case("a", 5, 5)], name="<v1>")
    workspace.complete([case("a", 5, 5)], name="v2")
    output = workspace.root / "out" / "page.html"
    printed = workspace.cli(
        "report", "--output", output, "--evaluation", "<v1>"
    ).stdout.splitlines()
    assert (printed[0], figures(printed[-1])) == (str(output), ["20", "1"])  # too few to advise
    html = output.read_text("utf-8")
    assert first.evaluation_id in html
    assert "&lt;v1&gt;" in html
    assert str(output / "x") in workspace.cli("report", "--output", output / "x", status=2).output


def test_an_evaluation_in_which_the_judge_failed_blames_nobody(workspace, endpoint, no_charts):
    workspace.complete([case("a", 2, 2)])
    endpoint.script(faults={"prose": 1})
    cases = [case("a", 2, 2, version="b"), case("b", None, 5)]
    page = page_of(workspace, cases)
    assert figures(page.headline) == ["0"]
    assert not page.fixes
    assert all(row.now.grades["passage"] == [None] for row in page.cases.rows)
    assert "invalid_reply" in report.render(page)


def test_the_interval_of_a_mean_stays_on_its_scale(workspace):
    found = workspace.summarized([case("a", 1, 1), case("b", 5, 5)]).intervals
    assert (found["answer_score"], found["noise_ratio"]) == ((1, 5), (0, 1))
    assert found["distractor_count"] == (0, pytest.approx(0.5 + 12.706 * 0.5, abs=0.001))


def test_answers_that_vanish_are_the_headline(workspace):
    workspace.start_with(graded(FAIR))
    summary = workspace.summarized(graded(None, 4) + graded(FAIR)[4:])
    assert (headline(summary).kind, [one.kind for one in summary.alerts]) == (
        "outputs",
        ["outputs"],
    )
    fell = [(one.before, one.after) for one in summary.drift.cases if one.metric == "answer_score"]
    assert fell == [(4, None)] * 4
    page = page_of(workspace, graded(None))
    assert figures(page.headline.lead)[:2] == ["24", "24"]
    assert all(
        "lost" in one.filters and one.earlier_values == {"answer": 4} for one in listed(page)
    )


def test_a_kinder_judge_hides_no_worse_system(workspace):
    workspace.complete(graded(FAIR, 8))
    summary = workspace.summarized(graded("3 judge-b=4", 8, version="2"), model="judge-b")
    (row,) = (row for row in summary.drift.headlines if row.metric == "answer_score")
    assert (row.stops_gate, row.system_effect, headline(summary).tone) == (True, -1, "bad")
    assert figures(str(headline(summary).said)) == ["1.00"]


def test_under_a_kinder_judge_cases_are_set_against_its_own_grades_of_the_baseline(workspace):
    workspace.start_with(graded(FAIR))
    page = page_of(workspace, graded("3 judge-b=4", version="2"), model="judge-b")
    assert {(one.earlier_values["answer"], one.values["answer"]) for one in listed(page)} == {
        (5, 4)
    }
