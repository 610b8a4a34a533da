"""The review page in a browser, against the real command."""

import json
from contextlib import contextmanager

import pytest

from tests.support.browser import open_page, page  # noqa: F401
from tests.support.labelled import answers, stored
from tests.support.processes import free_port, start, until
from tests.support.project import case
from tests.support.reviewing import exported, imported

pytestmark = pytest.mark.system
HTML = '<img src="x" onerror="document.title=1"><script>document.title=2</script><b>bold</b>'
STANDING = "SELECT label_low, reviewer FROM all_labels WHERE standing"
READING_MS = 550  # the page takes a press that comes sooner after a new item for a double one


@pytest.fixture
def queue(workspace):
    workspace.configure(calibration={"overlap": 0, "audit_cases": 60})
    passages = [{"id": f"d{rank}", "text": f"{rank}{' Many words.' * 80}"} for rank in range(20)]
    cases = [one | {"answer": f"{HTML} {one['answer']}"} for one in answers([5] * 60, [None] * 60)]
    workspace.configure(support={"rubrics": ["answer"]})
    workspace.evaluate(one | {"passages": passages} for one in cases)
    workspace.endpoint.script()
    yield
    assert not workspace.endpoint.stats


@contextmanager
def serving(workspace, *command):
    with start(workspace.root, *command, "--json") as process:
        try:
            process.url = json.loads(process.stdout.readline())["url"]
            yield process
        finally:
            if process.is_running():
                process.terminate()


def standing(workspace):
    """By case: the reviewer, the grade and the note. It reads what is on disk, unpublished too."""
    with workspace.project.warehouse.open() as db:
        found = db.execute(
            "SELECT case_id, reviewer, label_low, note FROM all_labels WHERE standing"
        ).fetchall()
    assert len({row[0] for row in found}) == len(found)
    return {row[0]: row[1:] for row in found}


def press(tab, keys):
    """Returns the case that was on the screen."""
    tab.locator("#item").wait_for()
    tab.wait_for_timeout(READING_MS)
    shown = tab.text_content("#place")
    tab.keyboard.type(keys)
    return shown


def saved(tab, count):
    tab.get_by_text(f"{count} saved", exact=True).wait_for()


@pytest.mark.usefixtures("queue")
def test_one_person_labels_undoes_skips_and_corrects_and_no_note_is_lost(workspace, page):  # noqa: F811
    with serving(workspace, "review", "--port", "0") as server:
        page.goto(server.url)
        page.get_by_text(HTML).wait_for()
        assert page.locator("main img, main b, main script").count() == 0
        assert "Scripted." not in page.content()
        start_of_audit = page.text_content("#place")
        page.fill("#reviewer", "ann")
        page.keyboard.press("Enter")
        assert press(page, "") == start_of_audit  # the earlier name holds nothing back
        page.reload()

        first, second = press(page, "nFirst\n1"), press(page, "n3 words here\n2")
        page.get_by_text("You 2 · judge 5").wait_for()
        for back_to in (second, first):
            press(page, "u")
            page.locator("#place").get_by_text(back_to, exact=True).wait_for()
        page.get_by_text("Your labels 0").wait_for()  # the server has answered since
        assert (press(page, "4"), page.input_value("#note")) == (first, "3 words here")
        page.wait_for_timeout(READING_MS)
        page.click("#skip")
        third = press(page, " ")  # Space scrolls, and does not press Skip again
        page.locator("#grades button").first.dblclick()
        saved(page, 2)

        fourth = press(page, "nFor the fourth\n")
        rows = exported(workspace, "--reviewer", "bob")
        imported(workspace, [row | {"label": 1} for row in rows if row["case_id"] == fourth])
        page.evaluate("dispatchEvent(new Event('focus'))")
        page.get_by_text(f"{fourth} was taken care of elsewhere").wait_for()
        assert page.input_value("#note") == ""

        page.get_by_text("Your labels 2").click()
        page.locator("#rows button").filter(has_text="First").click()
        press(page, "3")
        saved(page, 3)
        page.get_by_text("3 of 50 labels").wait_for()
        assert (page.title(), page.errors) == ("Review", [])
    assert standing(workspace) == {
        first: ("ann", 3, "First"),
        third: ("ann", 5, None),
        fourth: ("bob", 1, None),
    }
    notes = "SELECT case_id, arg_max(note, created_at) FROM labels GROUP BY case_id, reviewer"
    assert {(second, "3 words here"), (fourth, "For the fourth")} <= set(workspace.sql(notes))
    assert workspace.sql("SELECT n, bias FROM calibration_reports") == [(3, 2)]
    assert all(url.startswith(server.url.partition("/review/")[0]) for url in page.requested)


@pytest.mark.usefixtures("queue")
def test_a_double_press_of_any_kind_acts_once_and_says_so(workspace):
    def twice(act):
        return lambda: (act(), act())

    def hold(key):
        tab.keyboard.down(key)
        tab.wait_for_timeout(READING_MS)  # as a keyboard does, before it repeats
        tab.keyboard.down(key)
        tab.keyboard.up(key)

    def tap():
        tab.touchscreen.tap(button["x"] + 9, button["y"] + 9)

    with serving(workspace, "review", "--port", "0") as server, open_page(has_touch=True) as tab:
        tab.goto(server.url)
        order, expected = [row["case_id"] for row in exported(workspace)], {}
        press(tab, "")
        button = tab.locator("#grades button").first.bounding_box()
        for act, grade, is_told in (
            (lambda: tab.keyboard.type("44"), 4, True),
            (lambda: tab.keyboard.type("34"), 3, True),  # a finger between two keys
            (lambda: tab.keyboard.type("2" * 12, delay=60), 2, True),
            (lambda: hold("1"), 1, False),
            (lambda: tab.locator("#grades button").first.dblclick(), 5, True),
            (twice(tap), 5, True),
            (lambda: tab.keyboard.type("ss"), None, True),
            (lambda: tab.keyboard.type("s4"), None, True),
            (lambda: tab.dblclick("#skip"), None, True),
            (lambda: (tab.focus("#skip"), hold("Enter")), None, False),
        ):
            shown = press(tab, "")
            assert shown == order.pop(0)
            act()
            expected |= {shown: grade} if grade else {}
            assert tab.text_content("#place") == order[0]
            assert (order[0] in tab.text_content("#flash")) == is_told
        slip = press(tab, "1uu")  # a slip can be taken back at once
        tab.locator("#place").get_by_text(slip, exact=True).wait_for()
        expected[press(tab, "2")] = 2
        saved(tab, 7)
        assert (tab.text_content("#flash"), tab.errors) == ("", [])
    assert {name: grade for name, (_, grade, _) in standing(workspace).items()} == expected


@pytest.mark.usefixtures("queue")
def test_saves_in_flight_outlive_a_hung_or_killed_server_and_a_closed_tab(workspace, page):  # noqa: F811
    tab = page.context.browser.new_context().new_page()
    with serving(workspace, "review", "--port", "0", "--reviewer", "ann") as server:
        tab.goto(server.url)
        with workspace.run():  # a run of the dataset holds up no label
            tab.locator("#item").wait_for()
            server.suspend()
            try:
                expected = {press(tab, "1"): ("ann", 1, None)}
                grades = tab.locator("#grades").bounding_box()
                tab.get_by_text("Not saved yet, but kept in this browser").wait_for()
                assert tab.locator("#grades").bounding_box() == grades
            finally:
                server.resume()
            saved(tab, 1)
            assert not tab.is_visible("#error")
        with workspace.project.warehouse.open():  # so that these wait inside the server
            for grade in (2, 3, 4, 5):
                expected[press(tab, f"nNote {grade}\n{grade}")] = ("ann", grade, f"Note {grade}")
            server.kill()
            server.wait()
    tab.get_by_text("1 saved · 4 not saved yet").wait_for()
    tab.get_by_text("kept in this browser").wait_for()
    assert all(f"“Note {grade}”" in tab.text_content("#error") for grade in (2, 3, 4, 5))
    shown = press(tab, "u")
    tab.get_by_text("Not undone").wait_for()
    assert (tab.text_content("#place"), len(standing(workspace))) == (shown, 1)

    with serving(workspace, "serve") as again:  # on the same port, so the open page finds it
        saved(tab, 5)
        assert standing(workspace) == expected
        press(tab, "u")
        saved(tab, 4)
        last = press(tab, "")
        assert expected.pop(last)[1] == 5
        # The label arrives and its answer is lost, so the next tab sends it a second time.
        tab.route("**/api/label", lambda route: (route.fetch(), route.abort()))
        expected[press(tab, "2")] = ("ann", 2, "Note 5")
        tab.get_by_text("kept in this browser").wait_for()
        later = tab.context.new_page()
        tab.close()
        with later.expect_response("**/api/label"):
            later.goto(f"{again.url}review/")
        assert later.input_value("#reviewer") == "ann"
    assert standing(workspace) == expected
    versions = "SELECT label_low FROM labels WHERE case_id = ? ORDER BY created_at"
    workspace.cli("calibrate")
    assert workspace.sql(versions, last) == [(5,), (None,), (2,)]


@pytest.mark.usefixtures("queue")
def test_two_invited_people_work_at_once_until_one_link_is_revoked(workspace, page):  # noqa: F811
    def join(tab, name):
        tab.goto(workspace.cli("serve", "--invite", name, "--json")["url"])

    ann, bob, expected, port = page, page.context.browser.new_page(), {}, str(free_port())
    with serving(workspace, "serve", "--port", port, "--url", f"http://127.0.0.1:{port}") as server:
        assert ann.goto(f"{server.url}review/").status == 401
        join(ann, "Ann")
        join(bob, "Bob")
        for _ in range(14):  # more than a page holds
            expected[press(ann, "2")] = ("Ann", 2, None)
            expected[press(bob, "4")] = ("Bob", 4, None)
        saved(ann, 14)
        saved(bob, 14)
        assert (len(expected), standing(workspace)) == (28, expected)
        assert ann.locator("#reviewer").is_disabled()
        assert ann.get_by_role("link").count() == 0
        assert ann.locator("#tasks button:visible").count() == 3  # none to settle
        assert ann.request.get(f"{server.url}support.html").status == 403

        bob.get_by_text("Your labels").click()
        bob.locator("#rows button").first.click()

        # While his label is on its way: any earlier, the page's own polling may notice first.
        def revoke(route):
            workspace.cli("serve", "--revoke", "Bob")
            route.continue_()

        bob.route("**/api/label", revoke, times=1)
        corrected = press(bob, "1")
        bob.get_by_text("revoked").wait_for()
        bob.get_by_text("14 saved · 1 not saved yet").wait_for()
        assert (bob.locator("#text").count(), bob.locator("#rows").is_visible()) == (0, False)

        bob.on("dialog", lambda dialog: dialog.accept())
        join(bob, "Cy")  # in Bob's browser, where his label waits
        bob.get_by_text("Your labels 0").wait_for()
        assert standing(workspace) == expected
        with bob.expect_response("**/api/label"):
            join(bob, "Bob")
    assert standing(workspace) == expected | {corrected: ("Bob", 1, None)}


@pytest.mark.usefixtures("queue")
def test_on_a_phone_the_grades_are_on_the_screen_however_long_the_texts(workspace, page):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 844})
    with serving(workspace, "review", "--port", "0") as server:
        page.goto(server.url)
        page.get_by_text("To label 60").wait_for()
        boxes = [button.bounding_box() for button in page.locator("#grades button").all()]
    assert [0 < box["y"] < 844 - box["height"] for box in boxes] == [True] * 5
    assert page.evaluate("document.body.scrollHeight > 5000 && document.body.scrollWidth <= 390")


@pytest.fixture(scope="module")
def two_datasets(shared_workspace):
    """A running app. Its tests label under different names."""
    workspace = shared_workspace
    other = {"path": "golden.jsonl", "rubrics": ["answer"]}
    workspace.configure(calibration={"overlap": 0}, datasets={"other": other})
    workspace.write(case(f"q{number}", 5, 4) for number in range(8))
    for dataset in ("other", "support"):
        workspace.cli("run", "--dataset", dataset)
    with serving(workspace, "serve", "--port", "0") as server:
        yield workspace, f"{server.url}review/"


def test_undo_goes_back_to_the_item_whatever_was_chosen_since(two_datasets, page):  # noqa: F811
    workspace, url = two_datasets
    page.goto(f"{url}?dataset=support&rubric=passage&reviewer=una")
    for choose in (
        lambda: page.select_option("#dataset", "other"),  # which lacks the item's rubric
        lambda: page.select_option("#rubric", "answer"),
        lambda: page.select_option("#reason", "failed"),
        lambda: page.get_by_text("Your labels").click(),
    ):
        labelled = press(page, "2")
        page.get_by_text("Passage relevance: not calibrated · 1 of 50 labels").wait_for()
        with page.expect_response("**/api/queue"):
            choose()
        page.keyboard.type("u")
        page.get_by_text(f"Took back your grade 2 for {labelled}").wait_for()
        page.get_by_text("Passage relevance: not calibrated · 0 of 50 labels").wait_for()
        page.locator("#updating").wait_for(state="hidden")
        menus = [page.input_value(f"#{name}") for name in ("dataset", "rubric", "reason")]
        assert (menus, page.text_content("#place")) == (["support", "passage", ""], labelled)
        assert (page.is_visible("#notice"), page.errors) == (False, [])
    assert "una" not in {reviewer for _, reviewer in stored(workspace, STANDING)}


def test_a_lead_reads_notes_settles_anew_and_is_one_click_from_every_page(two_datasets, page):  # noqa: F811
    workspace, url = two_datasets
    row = exported(workspace, "--dataset", "other")[0]
    imported(workspace, [row | {"reviewer": "ann", "label": 1, "note": HTML}])
    imported(workspace, [row | {"reviewer": "bob", "label": 5}])
    page.goto(f"{url}?dataset=other&task=settle&reviewer=lee")
    press(page, "nAsk legal\ns")
    page.get_by_role("button", name="Notes").click()
    page.locator("#rows button").filter(has_text="lee: Ask legal").filter(has_text=HTML).click()
    press(page, "4")  # notes are for reading, so this is no grade
    page.get_by_text("Disagreements 1").click()
    press(page, "3")
    page.get_by_text("Settled 1").click()
    page.get_by_text("Settled by lee: 3").click()
    press(page, "2")
    page.locator("#rows").get_by_text("Settled by lee: 2").wait_for()
    assert sorted(stored(workspace, STANDING)) == [(1, "ann"), (2, "lee"), (5, "bob")]

    links = page.get_by_role("link").all()
    assert {link.text_content(): link.get_attribute("href") for link in links} == {
        "Datasets": "/",
        "Leaderboard": "/datasets/other/leaderboard",
        "Evaluations": "/datasets/other",
        "Cases": "/datasets/other/grid",
        "Sweeps": "/datasets/other/sweeps",
        "Judge": "/datasets/other/judge",
        "Review": "",
    }
    page.get_by_text("To label").click()
    press(page, "nLeft by a link")
    page.get_by_role("link", name="Datasets").click()
    until(lambda: stored(workspace, "FROM all_labels WHERE note = 'Left by a link'"), seconds=30)
