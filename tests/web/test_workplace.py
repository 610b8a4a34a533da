"""The grid and the panel in a browser, against the real command."""

import json

import pytest

from relevance_assets.web.report.files import write_report
from tests.support import story
from tests.support.browser import open_page, page  # noqa: F401
from tests.support.processes import start, until

pytestmark = pytest.mark.system

# A search, and the cases that have it.
QUERIES = {
    15: "Wo ist die Straße?",
    16: "काम क्या है?",
    17: "कम क्या है?",
    18: "Un café, ﬁnally",
    19: "ガス",
}
QUERIES |= {21: "カス", 22: "مُحَمَّد"}
FOUND = {
    "STRASSE": "q15",
    "काम": "q16",
    "कम": "q17",
    "cafe finally": "q18",
    "カス": "q21",
    "محمد": "q22",
}


@pytest.fixture(scope="module")
def site(shared_workspace):
    site, good = shared_workspace, story.good
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(story, "good", lambda n: good(n) | {"query": QUERIES.get(n, f"About {n}?")})
        site.ids = story.tell(site)
    site.report = write_report(site.project, site.ids["v3"]).as_uri()
    with start(site.root, "serve", "--port", "0", "--json") as server:
        try:
            site.url = json.loads(server.stdout.readline())["url"].rstrip("/")
            site.grid = f"{site.url}/evaluations/{site.ids['v3']}/cases"
            yield site
        finally:
            server.terminate()


def ids(tab):
    tab.locator("#count").wait_for()
    return sorted(tab.locator(":is(.grid, .asked) .marks > bdi:first-child").all_text_contents())


def leads_to(tab, action):
    with tab.expect_navigation():
        action()


def test_two_clicks_reach_the_guilty_sentence_and_the_address_keeps_the_evidence(site, page):  # noqa: F811
    page.goto(site.url)
    leads_to(page, page.get_by_role("link", name="12 cases newly fail").click)
    leads_to(page, page.locator("tr", has_text="About 6?").locator("td").first.click)
    assert page.locator(".what q").inner_text() == story.INVENTED
    assert page.locator("ins").all_inner_texts() == [story.INVENTED]
    page.locator("[data-name=Now] .sentence > summary").first.click()
    assert page.url.endswith("case=q6&evidence=answer-1")
    page.reload()
    assert page.locator("[data-for].evidence").all_inner_texts() == ["Fact 6 holds"]
    assert (page.locator("#made, img").count(), page.errors) == (0, [])
    assert all(address.startswith(site.url) for address in page.requested)


def test_the_keyboard_alone_filters_walks_the_cases_and_objects(site, page):  # noqa: F811
    def press(key):
        leads_to(page, lambda: page.keyboard.press(key))

    page.goto(f"{site.grid}?show=fault:made_up&order=id")
    page.get_by_label("Tag").focus()
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    press("Enter")
    assert ids(page) == ["q1", "q4", "q7"]  # the third tag, legal
    for key, place in (("j", 1), ("j", 2), ("j", 3), ("k", 2)):
        press(key)
        assert page.locator(".steps span").inner_text() == f"{place} of 3"
    while page.evaluate("document.activeElement.textContent") != "This grade is wrong":
        page.keyboard.press("Tab")
    for key in ("Enter", "Tab", "ArrowDown", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("jk is no key here")
    press("Enter")
    assert "objected: it should be supported jk is no key here" in " ".join(
        page.locator(".remark").inner_text().split()
    )
    press("Escape")
    assert "About 4?" in page.locator(":focus").inner_text()
    assert page.errors == []


def test_a_form_keeps_its_text_until_the_server_has_it(site, page):  # noqa: F811
    page.goto(f"{site.grid}?case=q20")
    page.get_by_text("Add this case to a golden set").click()
    page.route("**/golden", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Add").click()
    page.get_by_text("Not saved").wait_for()
    page.get_by_role("button", name="Add").click()
    page.get_by_text("Added to calm").wait_for()
    assert "About 20?" in (site.root / "calm.jsonl").read_text()


def test_the_app_and_the_report_find_the_same_words_in_any_script(site, page):  # noqa: F811
    for address in (site.grid, site.report):
        page.goto(address)
        for words, case_id in FOUND.items():
            page.get_by_label("Search").fill(words)
            if address == site.grid:
                leads_to(page, lambda: page.keyboard.press("Enter"))
            assert ids(page) == [case_id], words
            assert page.locator(".query .found").count() == len(words.split())


def test_the_reports_counts_open_exactly_their_cases(site, page):  # noqa: F811
    page.goto(site.report)
    for name, expected in {
        "12 cases newly fail": [*story.LOST, *story.MADE_UP, *story.MISLED],
        "2 cases were fixed": story.FIXED,
        "See the 5 cases": story.LOST,
        "See the 4 cases": story.MADE_UP,
        "See the 1 case": story.ALWAYS_BAD,
    }.items():
        page.get_by_role("link", name=name).first.click()
        assert ids(page) == sorted(expected)
    page.get_by_role("link", name="Case q7").first.click()
    assert page.locator(".case[open]").get_attribute("data-id") == "q7"


def test_every_page_fits_a_phone(site):
    own = f"/evaluations/{site.ids['v3']}"
    paths = ["/", own, f"{own}/cases", f"{own}/cases?case=q5", f"{own}/case?id=q5", "/nowhere"]
    paths += [f"/datasets/support{one}" for one in ("", "/judge", "/sweeps", "/leaderboard")]
    with open_page(viewport={"width": 360, "height": 740}, color_scheme="dark") as phone:
        for path in paths:
            # A page that is still being worked out reloads itself, and would cut off the next.
            until(lambda path=path: "refresh" not in phone.request.get(site.url + path).headers)
            phone.goto(site.url + path)
            assert phone.evaluate("document.documentElement.scrollWidth") == 360, path
