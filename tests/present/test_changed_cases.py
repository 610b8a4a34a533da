"""The cases that changed, in the pull request, JUnit, the terminal, JSON and the report."""

import html
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from relevance_assets.cli import summary as terminal
from relevance_assets.domain.cases import Case, Passage
from relevance_assets.domain.findings import Finding
from relevance_assets.present import gate_files
from relevance_assets.present.case_changes import Change, Side, Sides
from relevance_assets.present.changed_cases import IN_FULL, ChangedCase, described, named
from relevance_assets.present.gate import Gate
from relevance_assets.present.report import gather, to_share
from relevance_assets.present.report.scores import scores
from relevance_assets.present.wording import BY_DEPTH
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.warehouse.findings import Condition
from relevance_assets.web.report import render

INVENTED = "Coffee is free for all [[faithfulness unsupported]]"
POISON = {"id": "old-faq", "text": "Nothing here ever costs a thing. [[passage 1]]"}


def good(n, answer=None, passages=None):
    evidence = {"id": f"doc-{n}", "text": f"Fact {n} holds in every branch. [[passage 5]]"}
    return {
        "id": f"q{n}",
        "query": f"About {n}?",
        "answer": answer or f"Fact {n} holds [[answer 5]].",
        "passages": [evidence] if passages is None else passages(evidence),
    }


def invents(n):
    return good(n, f"Fact {n} holds [[answer 5]]. {INVENTED}")


@pytest.fixture(scope="module")
def release(shared_workspace):
    """Every case has a new id. The summary is that of a gate which was run."""
    workspace = shared_workspace
    workspace.configure(
        support={"rubrics": ["answer", "passage", "faithfulness"]},
        gate={"require_calibration": False},
    )
    workspace.complete([invents(0), *map(good, range(1, 24))], name="v1")
    cases = [
        good(0),
        good(1, "I don't know."),
        good(2, passages=lambda _: [{"text": "The weather is mild. [[passage 2]]"}]),
        good(3, passages=lambda evidence: [evidence, POISON]),
        good(4, "Fact 4 holds [7] [[answer 5]]."),
        *map(invents, range(5, 17)),
        *map(good, range(17, 24)),
    ]
    cases[1]["answer"] = "I don't know [[answer 5]]."
    summary = workspace.summarized([one | {"id": f"new-{one['id']}"} for one in cases])
    return workspace, replace(summary, gate=replace(summary.gate, was_run=True))


def shown(markdown):
    """What a reader sees, and the tags that a renderer makes of it."""
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    return html.unescape(re.sub("<[^>]*>", "", page)), set(re.findall(r"<(\w+)", page))


def test_each_case_comes_with_what_offends_and_the_judges_reason(release):
    workspace, summary = release
    assert {one.case_id for one in summary.newly_failing} == {f"new-q{n}" for n in range(1, 17)}
    assert [one.query is not None for one in summary.newly_failing].count(True) == IN_FULL
    with workspace.project.warehouse.open() as db:
        every = {c.case_id: c for c in described(db, summary.evaluation, summary.newly_failing)}

    def first(n):
        change = every[f"new-q{n}"].changes[0]
        return change.kind, change.text, change.passage_id, bool(change.reason)

    assert first(1) == ("refusal", None, None, False)
    assert first(2) == ("passage", good(2)["passages"][0]["text"], "doc-2", True)
    assert first(3) == ("misleading", POISON["text"], "old-faq", True)
    assert first(4) == ("citation", "Fact 4 holds [7] [[answer 5]].", None, False)
    assert first(5) == ("sentence", INVENTED, None, True)
    told = every["new-q5"].as_json()
    assert [told[key] for key in ("query", "before", "after")] == [
        *("About 5?", good(5)["answer"], invents(5)["answer"])
    ]
    (fixed,) = summary.as_json()["fixed"]
    assert (fixed["case_id"], fixed["changes"][0]["text"]) == ("new-q0", INVENTED)


def test_a_red_pull_request_opens_with_the_cases(release):
    _, summary = release
    markdown = gate_files.markdown([(summary, summary.gate)])
    text, _ = shown(markdown)
    assert markdown.split("\n\n")[2].startswith("### 16 ")
    order = ["new-q5", "About 5?", INVENTED, "Scripted", "new-q0", "faithfulness failing cases"]
    assert sorted(order, key=text.index) == order
    assert all(re.search(rf"new-q{n}\b", text) for n in range(17))
    junit = ElementTree.fromstring(gate_files.junit([(summary, summary.gate)], {"support": 1}))
    failure = junit.find(".//testcase[@name='faithfulness failing cases']/failure").text
    assert INVENTED in failure and "new-q16" in failure and "new-q3" not in failure


def green(summary):
    declines = [one for one in summary.newly_failing if one.case_id == "new-q1"]
    passed = [replace(one, outcome="pass") for one in summary.gate.conditions]
    return replace(summary, newly_failing=declines, gate=replace(summary.gate, conditions=passed))


def test_a_green_one_is_three_lines_that_name_the_case_and_count_no_old_failures(release, capsys):
    workspace, summary = release
    summary = green(summary)
    lines = [line for line in gate_files.markdown([(summary, summary.gate)]).split("\n") if line]
    assert len(lines) == 3 and lines[0].startswith("## Relevance gate, ")
    assert "new-q1" in lines[1] and "require_calibration" in lines[2]
    assert summary.cost in shown(lines[2])[0]
    terminal.show(workspace.project, [summary])
    printed = capsys.readouterr().out
    assert "new-q1" in printed and summary.failing not in printed + "".join(lines)


def test_a_green_one_names_the_cases_that_were_removed(release):
    summary = green(release[1])
    removed = Condition("cases", "", "cases", "pass", "The dataset lacks q77.", "")
    gate = replace(summary.gate, conditions=[*summary.gate.conditions, removed])
    assert "q77" in gate_files.markdown([(summary, gate)]).split("\n\n")[1]


def test_what_to_fix_has_the_faults_that_only_the_gate_finds(workspace):
    workspace.complete(list(map(good, range(12))))
    cited = [good(n, f"Fact {n} holds [7] [[answer 5]].") for n in range(8)]
    poisoned = [good(n, passages=lambda evidence: [evidence, POISON]) for n in range(8, 12)]
    found = workspace.summarized([*cited, *poisoned]).fixes
    assert [(one.kind, one.cases) for one in found.all] == [("citations", 8), ("misleading", 4)]
    assert found.failing == 12


def test_a_tile_puts_a_mean_that_fell_with_depth_down_to_that(workspace):
    workspace.complete(list(map(good, range(12))))
    weak = {"text": "The weather is mild. [[passage 2]]"}
    deeper = workspace.summarized([good(n, passages=lambda own: [own, weak]) for n in range(12)])
    (move,) = next(one.moves for one in scores(deeper) if one.metric == "passage_score")
    assert move.cause == BY_DEPTH


def test_the_terminal_quotes_the_first_cases_and_with_details_all(release, capsys):
    workspace, summary = release
    terminal.show(workspace.project, [summary])
    printed = capsys.readouterr().out
    assert 1 <= printed.count(INVENTED) <= 3 and len(printed.splitlines()) <= 40
    terminal.show(workspace.project, [summary], details=True)
    assert capsys.readouterr().out.count(f'"{INVENTED}"') == 13


def test_the_report_has_them_unless_it_is_to_share(release, no_charts):
    workspace, summary = release
    evaluation, project = summary.evaluation, workspace.project
    assert INVENTED in render(gather(project, evaluation.evaluation_id, with_cases=False))
    assert not re.search("Coffee|new-q|old-faq|About 5", render(to_share(project, evaluation)))


HOSTILE = "``a|b` <img src=x> [l](http://x.test) *b* @all\n\n# </details> \x1b[31m😀"


def hostile(summary, text):
    change = Change("sentence", "Said", text, None, text)
    case = ChangedCase(text, [Finding("failing", "answer", "fail")], text, "", text, [change] * 9)
    gate = Gate([Condition("failing", "answer", text, "fail", text, text)] * 8, was_run=True)
    evaluation = replace(summary.evaluation, meta={text: text}, warnings=[text] * 3)
    return replace(summary, evaluation=evaluation, newly_failing=[case] * 50, fixed=[case]), gate


def test_users_text_stays_text(release):
    gated = [hostile(release[1], HOSTILE)]
    text, tags = shown(gate_files.markdown(gated))
    assert tags <= {"h2", "h3", "p", "ul", "li", "strong", "code", "details", "summary"}
    assert "Said: ``a|b` <img src=x> [l](http://x.test) *b* @all # </details> [31m😀" in text
    assert ElementTree.fromstring(gate_files.junit(gated, {"support": 1})) is not None


@pytest.mark.parametrize("datasets", [1, 8])
def test_it_always_fits_a_comment_and_a_failure_is_never_what_is_cut(release, datasets):
    passing = green(release[1])
    gated = [(passing, passing.gate), *[hostile(release[1], HOSTILE * 60)] * datasets]
    markdown = gate_files.markdown(gated)
    assert len(markdown.encode()) < 65_536
    assert markdown.startswith("## Relevance gate, support: fail")


def test_cases_that_stop_the_gate_come_first_and_only_new_faults_are_called_new():
    worse, fixed = named(
        [
            Finding("refusals", "", "pass", case_ids=("tolerated", "both"), fixed_ids=("ok",)),
            Finding("evidence", "", "inconclusive", case_ids=("unsure",)),
            Finding("slice", "a=b", "fail", case_ids=("fell", "both"), metric="m"),
            Finding("failing", "answer", "fail", case_ids=("new",), fixed_ids=("tolerated",)),
            Finding("regression", "m", "pass", case_ids=("fell", "both", "other"), metric="m"),
            Finding("cases", "", "inconclusive", case_ids=("removed",)),
        ]
    )
    assert [(one.case_id, one.is_new) for one in worse] == [
        *(("new", True), ("fell", False), ("both", True), ("unsure", False), ("tolerated", True))
    ]
    assert [one.case_id for one in fixed] == ["ok"]


def test_long_answers_are_shown_from_where_they_differ():
    opening = "The same words. " * 100
    before, after = ChangedCase("q", [], "", f"{opening}Yes.", f"{opening}No.").answers(200)
    assert (before[-4:], after[-3:], len(before) <= 200) == ("Yes.", "No.", True)


def side(passages, *verdicts, gold="First fact. Second fact."):
    """A verdict is a rubric, an item's id or span, a grade, and the passage that it quotes."""
    case = Case("q", "?", gold, passages=tuple(Passage(*one) for one in passages.items()))
    rows = [
        {"rubric": rubric, "item_id": item, "start_char": item[0], "end_char": item[1]}
        | {"score": grade, "rationale": "Because.", "evidence_passage_id": quoted}
        for rubric, item, grade, quoted in verdicts
    ]
    return Side(case, rows)


ONE, TWO = "The first fact stands in this one.", "And a second fact is in that other."


def test_a_gold_sentence_that_is_no_longer_found_comes_with_the_passage_that_held_it():
    before = side(
        {"d1": ONE, "d2": TWO}, ("recall", (0, 11), 1, None), ("recall", (12, 24), 3, "d2")
    )
    after = side({"d2": ONE}, ("recall", (0, 11), 1, None), ("recall", (12, 24), 1, None))
    changes = Sides(before, after, BUILT_IN, 4).graded("recall")
    assert [(one.text, one.passage_id) for one in changes] == [("Second fact.", None), (TWO, "d2")]
    unjudged = side({"d2": ONE}, ("recall", (12, 24), None, None))
    assert Sides(before, unjudged, BUILT_IN, 4).graded("recall") == []


def test_a_passage_that_was_only_merged_or_renamed_is_not_called_lost():
    before = side({"d1": ONE, "d2": TWO}, ("passage", "d1", 5, None), ("passage", "d2", 4, None))
    assert Sides(before, side({"x": f"{ONE} {TWO}"}), BUILT_IN, 4).evidence() == []
    (lost,) = Sides(before, side({"d1": TWO}), BUILT_IN, 4).evidence()
    assert (lost.text, lost.passage_id) == (ONE, "d1")
    (lower,) = Sides(before, side({"a": TWO, "b": ONE}), BUILT_IN, 4).evidence()
    assert (lower.text, re.findall(r"\d", lower.said)) == (ONE, ["1", "2"])


def test_a_case_that_must_pass_is_shown_without_a_baseline_and_is_not_called_new(workspace):
    cases = [good(0), good(1, "No [[answer 2]]") | {"must_pass": True}]
    (one,) = workspace.summarized(cases).newly_failing
    assert (one.case_id, one.is_new, one.before, one.after) == (
        "q1",
        False,
        None,
        "No [[answer 2]]",
    )
    assert one.changes[-1].reason


def test_the_baselines_grades_are_those_of_todays_judge(workspace):
    def graded(marks):
        return [good(n, f"So [[answer {marks}]]") for n in range(3)]

    workspace.complete(graded("2 judge-b=4"))
    summary = workspace.summarized(graded("1 judge-b=3"), model="judge-b")
    assert [re.findall(r"\d", c.changes[0].said) for c in summary.newly_failing] == [["4", "3"]] * 3


@pytest.mark.parametrize("known", [{"evidence_ids": ("d1", "d2")}, {"evidence_texts": (ONE, TWO)}])
def test_known_evidence_is_lost_only_if_its_text_is(known):
    before = side({"d1": ONE, "d2": TWO})
    before = replace(before, case=replace(before.case, **known))
    lost = Sides(before, side({"renamed": ONE}), BUILT_IN, 4).known_evidence()
    assert [one.text for one in lost] == [TWO]
