"""The report in a real browser."""

from contextlib import ExitStack

import pytest

from relevance_assets.web.report.files import write_report
from tests.support.browser import open_page
from tests.support.project import case

pytestmark = pytest.mark.system

MARKUP = """</script><!--<script><img src=x onerror="document.title='ran'"><b id="made">{{ 7*7 }}"""


@pytest.fixture
def visit():
    """Opens the browser late: a run can't share a thread with playwright's event loop."""
    with ExitStack() as stack:

        def opened(address, **options):
            page = stack.enter_context(open_page(**options))
            page.goto(address)
            return page

        yield opened


def report(workspace, cases, **options):
    evaluation = workspace.evaluate(cases, **options).evaluation
    return write_report(workspace.project, evaluation.evaluation_id).as_uri()


def listed(page):
    return [text.removeprefix("About ")[:-1] for text in page.locator(".query").all_inner_texts()]


def test_cases_can_be_searched_filtered_sorted_and_opened(workspace, visit):
    english, german = {"tags": {"lang": "en"}}, {"tags": {"lang": "de"}}
    same = [case("fine", 5, 5, 4, **english), case("wasted", 2, 5, 1, **german)]
    workspace.evaluate([*same, case("missed", 5, 5, 5, **german)])
    page = visit(report(workspace, [*same, case("missed", 3, 2, 3, version="b", **german)]))

    assert listed(page) == ["missed", "wasted", "fine"]
    page.get_by_label("Order").select_option("Worst first")
    assert listed(page) == ["wasted", "missed", "fine"]
    for name, expected in {
        "Fails answer relevance": ["wasted", "missed"],
        "Fails passage relevance": ["missed"],
        "Misleading passage": ["wasted"],
        "Fell": ["missed"],
    }.items():
        page.get_by_role("button", name=name).click()
        assert listed(page) == expected

    page.locator(".case > summary").click()
    before, now = (page.locator(f".side[data-name={name}]") for name in ("Before", "Now"))
    before.first.wait_for()
    assert before.locator(".grade").all_inner_texts() == ["5", "5", "5"]
    assert now.locator(".grade").all_inner_texts() == ["3", "2", "3"]

    page.get_by_role("link", name="de", exact=True).click()
    assert listed(page) == ["wasted", "missed"]
    page.get_by_label("Search").fill("WASTED-1")  # a passage's text
    assert listed(page) == ["wasted"]
    page.get_by_label("Search").fill("no such words")
    assert page.locator("#count").inner_text() == "0 of 3 cases"
    assert page.errors == []


def test_users_text_stays_text_and_nothing_else_is_loaded(workspace, visit):
    passages = [{"id": MARKUP, "text": MARKUP}]
    marked = {"query": MARKUP, "gold_answer": MARKUP, "answer": MARKUP, "passages": passages}
    cases = [
        {"id": f"{MARKUP}{number}", **marked, "tags": {MARKUP: f"{MARKUP}{number % 2}"}}
        | {"signals": {MARKUP: number}}
        for number in range(4)
    ]
    workspace.evaluate(cases, name=MARKUP)
    address = report(workspace, cases, name=MARKUP, meta={MARKUP: MARKUP})
    page = visit(address)
    page.locator(".slices a").first.click()
    page.locator(".case > summary").first.click()
    page.locator("[open] > .detail").wait_for()

    assert page.locator(".query").all_inner_texts() == [MARKUP] * 2
    assert page.locator("[open] > .detail .text").all_inner_texts() == [MARKUP] * 3
    assert page.locator("#made, img").count() == 0
    assert page.locator("script").count() == 1
    assert (page.requested, page.errors) == ([address], [])


def test_it_fits_a_phone_and_follows_a_dark_theme(workspace):
    cases = [
        case(name * 200, 4, 5, 2, answer_label=4, tags={"topic": "x" * 100 + str(name < "c")})
        for name in "abcd"
    ]
    workspace.evaluate(cases)
    address = report(workspace, cases)
    with open_page(viewport={"width": 360, "height": 740}, color_scheme="dark") as phone:
        phone.goto(address)
        phone.locator(".case > summary").first.click()
        phone.locator("[open] > .detail").wait_for()
        assert phone.evaluate("document.documentElement.scrollWidth") == 360
        label = phone.locator(".chart text").first
        assert label.evaluate("text => getComputedStyle(text).fill") == "rgb(160, 167, 179)"


def test_a_tap_shows_a_sentences_evidence_and_search_marks_what_it_finds(workspace, visit):
    workspace.configure(support={"rubrics": ["answer", "passage", "faithfulness"]})
    # Each emoji is one code point, and two units of a JavaScript string.
    real = "😀😀 It takes a day [[quote within 24 hours]]."
    invented = "It is free [[faithfulness unsupported]] [[quote at no charge whatever]]."
    passage = {"id": "d", "text": "😀😀😀 The café can\u2019t refund you within 24 hours, sadly."}
    turn = {"history": [{"role": "user", "content": "Hello."}], "trace_id": "4bf92f"}
    first = case("a", 5, tags={"topic": "Légal"}) | turn
    first |= {"answer": f"{real} {invented}", "passages": [passage]}
    page = visit(report(workspace, [first, case("b", 5, 5)]))

    page.get_by_label("Search").fill("legal CAFE can't")
    assert listed(page) == ["a"]
    page.locator(".case > summary").click()
    page.locator(".sentence > summary").first.click()
    assert page.locator(".sentence .text").all_inner_texts() == [real, invented]
    assert page.locator(".text .evidence").all_inner_texts() == ["within 24 hours"]
    assert page.locator(".text .found").all_inner_texts() == ["café", "can\u2019t"]
    assert "trace 4bf92f" in page.locator(".detail").inner_text()
    assert page.locator(".turn .text").all_inner_texts() == ["Hello."]

    assert "it is not in the text" in page.locator(".sentence").last.inner_text()
    page.locator(".sentence > summary").first.press("Enter")
    assert (page.locator(".text .evidence").count(), page.errors) == (0, [])


def test_back_and_show_more_keep_the_readers_place(workspace, visit):
    cases = [case(f"q{n}", 5, 5, tags={"lang": "en" if n else "de"}) for n in range(45)]
    page = visit(report(workspace, cases))

    def top():
        return page.evaluate("scrollY")

    page.locator("#more").scroll_into_view_if_needed()
    place = top()
    page.locator("#more").click()
    assert (len(listed(page)), top()) == (45, place)
    page.locator(".case > summary").nth(30).click()

    link = page.get_by_role("link", name="de", exact=True)
    link.scroll_into_view_if_needed()
    place = top()
    link.click()
    assert listed(page) == ["q0"]
    page.go_back()
    page.locator(".case[open]").wait_for()
    assert (len(listed(page)), top()) == (45, place)
    assert page.locator(".case[open]").get_attribute("data-id") == "q30"
    assert page.errors == []
