"""A reviewer in a browser gets all that there is to do, against the real command."""

import pytest

from tests.support.browser import open_page
from tests.support.project import case
from tests.support.reviewing import exported, imported
from tests.web.test_review_page import press, saved, serving

pytestmark = pytest.mark.system
DONE = "Nothing is waiting for you in this queue"


@pytest.fixture(autouse=True)
def queue(workspace):
    workspace.configure(calibration={"overlap": 0}, support={"rubrics": ["answer"]})
    workspace.evaluate(
        case(f"q{n}", 4 + n % 2, split=None if n % 5 else "holdout") for n in range(120)
    )


def test_after_a_skip_the_page_still_offers_enough_to_fit_the_judge(workspace):
    *rows, last = exported(workspace)
    imported(workspace, [row | {"label": int(row["text"][-3]) - 1} for row in rows])
    with serving(workspace, "review", "--port", "0") as server, open_page() as page:
        page.goto(server.url)
        assert last["case_id"] in press(page, "s")
        assert last["case_id"] not in press(page, "3")
        saved(page, 1)
        page.get_by_text(DONE).wait_for()
    assert workspace.cli("promote", "--fit", "--json")["rubrics"]["answer"]["n"] == 20


def test_a_sheets_items_come_up_for_its_reviewer_and_once_freed_for_others(workspace):
    first, second, *_ = exported(workspace, "--reviewer", "ann", "--items", 120)
    command = "review", "--port", "0", "--reviewer", "ann"
    with serving(workspace, *command) as server, open_page() as page:
        page.goto(server.url)
        assert first["case_id"] in press(page, "4")
        saved(page, 1)
        page.fill("#reviewer", "bob")
        page.keyboard.press("Enter")
        page.get_by_text(DONE).wait_for()
        page.get_by_role("button", name="in ann's sheets").click()
        assert second["case_id"] in press(page, "")
