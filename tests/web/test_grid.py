"""The grid, the panel and the links that lead to them, as the server draws them."""

import json
import re

import pytest

from relevance_assets.present.fixes import selected
from relevance_assets.web.app import case_pages
from tests.support import story
from tests.support.pages import app, ids_on, listed, opened
from tests.support.project import case
from tests.support.scenes import findings_of
from tests.support.story import ALWAYS_BAD, FIXED, LOST, MADE_UP, MARKUP, MISLED


@pytest.fixture(scope="module")
def site(shared_workspace):
    site = shared_workspace
    site.ids = story.tell(site)
    site.grid = f"/evaluations/{site.ids['v3']}/cases"
    with app(site) as site.client:
        yield site


def cells(page, case_id):
    """Its row's text under each heading of answer relevance."""
    row = page.find("bdi", string=case_id).find_parent("tr")
    headings = [one.text for one in page.select(".grid thead tr + tr bdi")]
    values = [one.find("span").text for one in row.find_all("td")]
    return dict(list(zip(headings, values, strict=True))[: len(set(headings))])


def test_the_front_page_leads_from_the_dataset_in_trouble_to_the_guilty_sentence(site):
    front = opened(site.client, "/")
    assert [one.text for one in front.select(".dataset h2")] == ["support", "calm"]
    grid = opened(site.client, front.select_one(".leads a")["href"])
    panel = opened(site.client, grid.find("a", string="About 5?")["href"]).select_one("#case")
    assert panel.select_one(".what q").text == story.INVENTED
    assert panel.select_one(".sentence.chosen[open] .text").text == story.INVENTED


def test_every_count_that_is_a_link_opens_exactly_those_cases(site):
    ids, every = site.ids, {f"q{n}" for n in range(24)}
    topics = {
        name: {f"q{n}" for n in range(at, 24, 3)}
        for at, name in enumerate(("bikes", "legal", MARKUP))
    }
    expected = {
        "newly fail|Newly failing": {*LOST, *MADE_UP, *MISLED},
        "were fixed|Fixed": set(FIXED),
        "lost passages|Evidence not retrieved|Fails passage": set(LOST),
        "make things up": set(MADE_UP),
        "Made up|Fails faithfulness": {*MADE_UP, *LOST},
        "Misleading passage": set(MISLED),
        "leave out facts|Evidence not used": set(ALWAYS_BAD),
        "Fails answer": {*LOST, *ALWAYS_BAD},
        "Fell": {*LOST, *MADE_UP, *MISLED},
        "Rose": set(FIXED),
        "Outputs changed": {*LOST, *MADE_UP, *MISLED, *FIXED},
        "See all|All": every,
    } | {re.escape(name): own for name, own in topics.items()}
    seen = set()
    for address in ("/", f"/evaluations/{ids['v3']}", site.grid):
        for link in opened(site.client, address).select("main a[href*='/cases']"):
            words = link.get_text(" ")
            if "tag=" in link["href"]:
                words = link.find_next("td").get_text(" ")
            elif fix := link.find_parent("li"):
                words = f"{words} {fix.find('b').text}"
            if re.search("[?&](case|order)=", link["href"]) or not re.search(r"\d", words):
                continue
            name = link.text if "tag=" in link["href"] else words
            pattern = next(one for one in expected if re.search(one, name))
            found = listed(site.client, link["href"])
            assert (set(found), len(found)) == (expected[pattern], int(re.search(r"\d+", words)[0]))
            seen.add(pattern)
    assert seen == set(expected)


def test_a_thing_to_fix_that_only_the_gate_found_selects_its_cases_too(workspace):
    workspace.complete([case(f"q{n}", 5, 5, 4) for n in range(12)])
    summary = workspace.summarized([case(f"q{n}", 5, 5, 1 if n < 8 else 4) for n in range(12)])
    (fix,) = summary.fixes.all
    with app(workspace) as client:
        found = listed(client, "/datasets/support/grid", show=fix.filter)
    assert (fix.kind, fix.listed, sorted(found)) == ("misleading", 8, [f"q{n}" for n in range(8)])


def test_a_first_runs_case_that_must_pass_is_behind_its_count_too(workspace):
    workspace.complete([case("vital", 2, 5, tags={"must_pass": "true"}), case("other", 2, 5)])
    with app(workspace) as client:
        link = opened(client, "/").select_one(".leads a")
        assert (link.text[0], listed(client, link["href"])) == ("1", ["vital"])
        assert "must pass" in opened(client, link["href"] + "&case=vital").select_one(".what").text


def test_each_kind_of_thing_to_fix_selects_the_cases_that_it_counts(workspace):
    asked = {"Is the refund {} ok?": 2, "Are refunds {} ok?": 5, "Is the bike {} ok?": 5}
    cases = [
        case(f"q{kind}-{n}", 5 if n == 0 else grade, query=query.format(n), passages=None)
        for kind, (query, grade) in enumerate(asked.items())
        for n in range(8 if grade == 2 else 18)
    ]
    tagged = [one | {"tags": {"about": one["id"][:2]}} for one in cases]
    for release in (cases, tagged):
        summary = workspace.summarized(release, trial=True)
        found = findings_of(workspace, summary.evaluation)
        assert {fix.kind for fix in summary.fixes.all} == {"rubric", "questions"}
        with workspace.project.warehouse.open() as db:
            for fix in summary.fixes.all:
                _, ids = selected(db, summary.evaluation, found, fix.filter)
                assert (sorted(ids), fix.listed) == ([f"q0-{n}" for n in range(1, 8)], 7)


def test_evaluations_stand_side_by_side_and_any_column_sorts(site):
    page = opened(site.client, site.grid, beside=site.ids["v2"])
    assert cells(page, "q5") == {"v1": "5", "v2": "3", "v3": "5"}
    assert cells(page, "q12") == {"v1": "2", "v2": "2", "v3": "5"}
    by_v2 = opened(site.client, page.select(".grid thead tr + tr a")[1]["href"])
    assert ids_on(by_v2)[:5] == ["q12", "q13", "q14", "q5", "q20"]
    backwards = opened(site.client, by_v2.select(".grid thead tr + tr a")[1]["href"])
    assert ids_on(backwards)[-5:] == ["q5", "q20", "q12", "q13", "q14"]
    assert listed(site.client, site.grid, order="-id")[:3] == ["q9", "q8", "q7"]


def test_against_another_evaluation_other_cases_newly_fail_or_are_fixed(site, monkeypatch):
    against = {"against": site.ids["v2"]}
    assert set(listed(site.client, site.grid, show="fixed", **against)) == {*FIXED, "q20"}
    panel = opened(site.client, site.grid, case="q20", **against).select_one("#case")
    assert "went from 3 to 5" in panel.select_one(".what").text
    monkeypatch.setattr(case_pages, "QUICK_TO_COMPARE", 0)
    link = opened(site.client, site.grid, **against).find("a", string="Fixed")
    assert len(listed(site.client, link["href"])) == 3


def test_the_panel_compares_with_the_baseline_and_marks_changed_words_as_text(site):
    page = opened(site.client, site.grid, case="q5", evidence="answer-1")
    assert [one.text for one in page.select(".names h3")] == ["Before, in v1", "Now, in v3"]
    assert ([one.text for one in page.select("ins")], page.select("del")) == ([story.INVENTED], [])
    assert not page.select("#made") and len(page.select("script")) == 1
    assert [one.text for one in page.select("[data-for].evidence")] == ["Fact 5 holds"]
    assert page.select_one(".chosen[open] .why").text == "Scripted."


def test_next_and_previous_follow_the_list_across_its_pages(site, monkeypatch):
    monkeypatch.setattr(case_pages, "CASES_A_PAGE", 2)
    ids = listed(site.client, site.grid, show="fault:not_retrieved", order="-id")
    assert ids == list(reversed(LOST))
    page = opened(site.client, site.grid, show="fault:not_retrieved", order="-id", case=ids[1])
    page = opened(site.client, page.select_one("#next")["href"])
    assert (ids_on(page), page.select_one(".steps span").text) == (ids[2:4], "3 of 5")
    assert page.select_one("#previous")["href"].endswith(f"case={ids[1]}")


def test_a_page_past_the_last_is_the_last(site, monkeypatch):
    monkeypatch.setattr(case_pages, "CASES_A_PAGE", 10)
    page = opened(site.client, site.grid, page=99)
    assert (page.select_one(".pager span").text, len(ids_on(page))) == ("Page 3 of 3", 4)
    assert "v3" in opened(site.client, "/datasets/support", page=99).select_one(".entries").text


def test_a_tag_and_a_search_narrow_every_count(site):
    page = opened(site.client, site.grid, tag=json.dumps(["topic", MARKUP]), search="COFFEE")
    assert sorted(ids_on(page)) == ["q5", "q8"]
    assert page.select_one("[name=tag] [selected]").text == f"topic: {MARKUP}"
    assert page.select_one("#filters a").get_text(" ") == "All 2"
    assert listed(site.client, site.grid, show="'; --") == []
    assert site.client.get(site.grid, params={"show": "fix:x"}).status_code == 409


def test_a_cell_says_where_its_case_a_grade_or_its_judge_differs(workspace):
    cases = [case(f"q{n}", "5 judge-b=3", 5) for n in range(4)]
    ids = [workspace.complete(cases[:3], name="first").evaluation_id]
    ids += [workspace.complete(name=f"t{n}", trial=True).evaluation_id for n in range(4)]
    ids.append(workspace.complete(cases, model="judge-b", name="b").evaluation_id)
    workspace.endpoint.script(faults={"prose": 1})  # for the one answer that is new
    cases[0]["id"], cases[1]["answer"] = "renamed", "Another."
    last = workspace.complete(cases, name="last")
    with app(workspace) as client:
        page = opened(client, "/datasets/support/grid", evaluation=last.evaluation_id, beside=ids)
    assert cells(page, "renamed") == {
        "first": "5",
        "b": "3",
        "t1": "5",
        "t2": "5",
        "t3": "5",
        "last": "5",
    }
    assert (cells(page, "q3")["first"], cells(page, "q1")["last"]) == ("", "?")
    assert [one.text for one in page.select(".grid thead a") if "*" in one.text] == ["b*", "b*"]
    assert "holds 6 evaluations" in page.select_one(".notices").text


def test_a_case_is_followed_through_new_ids_and_an_old_address_still_opens(workspace):
    workspace.complete(
        [case("a", 5, 5), case("b", 2, 5), case("c", 5, 5), case("d", 5, 5)], name="v1"
    )
    swapped = [case("a", 1, 5) | {"id": "b"}, case("b", 2, 5) | {"id": "a"}]
    last = workspace.complete([*swapped, case("c", None, 5), case("d", 5, 5, gold_answer="New.")])
    own = f"/evaluations/{last.evaluation_id}"
    with app(workspace) as client:
        page = opened(client, f"{own}/case", id="b")
        assert re.search(r"new id.* 1\.00 .* v1 +5\.00", " ".join(page.table.get_text(" ").split()))
        assert page.find("a", string="v1")["href"].endswith("id=a")
        assert "Before, in v1" in page.select_one("#case").text
        assert listed(client, f"{own}/cases", show="edited") == ["d"]
        grid = opened(client, f"{own}/cases", beside="pruned", case="gone")
    assert (len(grid.select(".notices li")), list(cells(grid, "c").values())) == (2, ["5", "?"])
