"""The app's pages, `relevance list`, and the report's other forms, over one evaluated project."""

import html
import json
import re
import threading

import pytest
from fastapi.testclient import TestClient

from relevance_assets.evaluation.complete import record_gate
from relevance_assets.present.report import gather
from relevance_assets.warehouse import evaluations
from relevance_assets.web.app import reading
from relevance_assets.web.app.background import Background, NotYetError
from tests.support.pages import app
from tests.support.project import case

MARKUP = '<img src=x id="made">'
OTHER_JUDGE = "/home/ann/models/judge-b"


def release(legal, version=""):
    """Every text, id and tag holds the word "secret". Only the legal questions' answers vary."""
    return [
        case(f"secret{n}", legal if n < 12 else 5, 5, 4, version=version if n < 12 else "")
        | {"tags": {"secret-topic": "secret-légal" if n < 12 else MARKUP}}
        for n in range(30)
    ]


@pytest.fixture(scope="module")
def site(shared_workspace):
    site = shared_workspace
    made = [
        site.complete(release(5), name="good"),
        site.complete(release(4, "b"), name=MARKUP),
        site.up_to(
            "drift_reports", release(1, "c")[:-1], name="bad", meta={"secret-key": "secret"}
        ),
        site.complete(release(5), name="other", model=OTHER_JUDGE),
    ]
    site.good, site.fair, site.bad, site.other = (one.evaluation_id for one in made)
    with app(site) as site.client:
        yield site


def fetched(site, address, status=200, **query):
    response = site.client.get(address, params=query or None)
    assert response.status_code == status, response.text
    assert status != 200 or MARKUP not in response.text
    return response.text


def text(site, address, status=200, **query):
    page = re.sub(r"(?s)<(style|script).*?</\1>", "", fetched(site, address, status, **query))
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def gate_status(site, evaluation_id):
    return gather(site.project, evaluation_id, with_cases=False).statuses[0]


def addresses(site):
    own = f"/evaluations/{site.bad}"
    return [
        *("/", "/datasets/support", "/datasets/support/leaderboard"),
        *(own, f"{own}/cases", f"{own}/case?id=secret0"),
        f"/compare?before={site.fair}&after={site.bad}",
        *(f"/datasets/support/{page}" for page in ("grid", "judge", "sweeps")),
        f"{own}/cases?case=secret0",
    ]


def test_the_front_page_gives_the_latest_real_evaluations_state_trend_and_alerts(site):
    page = fetched(site, "/")
    assert 'aria-label="Oldest first: 5.00, 4.60, 3.34"' in page  # not the experiment
    assert "<title>good: 5.00</title>" in page
    shown = text(site, "/")
    assert "Latest: bad" in shown
    gate = gate_status(site, site.bad)
    assert (gate.tone, f"Gate: {gate.answer}" in shown) == ("bad", True)
    assert "1 standing alert secret-topic=secret-légal " in shown


def test_every_page_has_the_frame_even_one_that_cannot_be_shown(site):
    frame = {f"/datasets/support{page}" for page in ("", "/sweeps", "/leaderboard")} | {"/"}
    for address in [*addresses(site), "/evaluations/x", "/x", "/datasets/support?page=0"]:
        page = site.client.get(address, headers={"accept": "text/html"}).text
        links = re.findall('href="([^"?]*)', re.search("(?s)<header>.*</header>", page)[0])
        assert frame | {"/review/", "/datasets/support/judge"} <= set(links), address


def test_evaluations_are_listed_by_name_in_the_app_and_the_terminal(site):
    shown = text(site, "/datasets/support")
    assert re.search(r"other experiment \D+ – 5.00 4.50 30", shown)
    assert "good baseline – 5.00 4.50 30" in shown
    rows = site.cli("list", "--limit", 3, "--json")["evaluations"]
    assert [(row["name"], round(row["means"]["answer_score"], 2)) for row in rows] == [
        *(("other", 5), ("bad", 3.34), (MARKUP, 4.6))
    ]
    assert re.search(r"good +30 +5.00 +4.50 +baseline", site.cli("list").stdout)
    assert "suport" in site.cli("list", "--dataset", "suport", status=2).stderr


def test_any_two_are_compared_and_ranked(site):
    shown = text(site, "/compare", before=site.bad, after=site.fair)
    assert "1.24" in shown  # 12 of 29 cases, by 3
    assert gate_status(site, site.bad).answer not in shown  # the gate is about its own baseline
    assert "can't be compared" in text(site, "/compare", before=site.bad, after=site.bad)
    board = text(site, "/datasets/support/leaderboard", metric="answer_score")
    assert "#1 good 5.000" in board and "#3 bad 3.345 – #1, #2" in board
    mixed = text(site, "/datasets/support/leaderboard", evaluation=[site.good, site.other])
    assert "#1" not in mixed


def test_a_case_is_followed_through_time_to_its_request_and_reply(site):
    address = f"/evaluations/{site.bad}/case"
    shown = text(site, address, id="secret0")
    assert re.search(r"bad \D+ 1.00 4.50 .* 4.00 4.50 .* good 5.00 4.50", shown)
    assert re.search(r"Message, as user .*secret0c \[\[answer 1]].* Reply \{", shown)
    # Beside the baseline, though another evaluation came in between.
    assert re.search(r"Before, in good .* secret0 \[\[answer 5 ]] 5 Answer relevance", shown)


def test_a_wrong_address_gets_a_plain_answer(site):
    own = f"/evaluations/{site.bad}"
    for address in ("/datasets/x", "/evaluations/x", f"{own}/case?id=x", f"{own}/cases?against=x"):
        assert json.loads(fetched(site, address, 404)).keys() == {"error"}
    assert "page" in text(site, f"{own}/cases?page=0", 400)
    fetched(site, f"{own}/cases?tag=x", 409)


@pytest.mark.wording
def test_what_the_pages_say(site):
    own, board = f"/evaluations/{site.bad}", "/datasets/support/leaderboard"
    said = {
        "/": ["Gate: Would fail", "secret-topic=secret-légal got much worse"],
        "/datasets/support": ["other experiment judge changed"],
        f"/compare?before={site.bad}&after={site.fair}": ["raised answer relevance by 1.24"],
        f"/compare?before={site.bad}&after={site.bad}": ["two different"],
        f"{board}?metric=answer_score": ["good leads on Answer relevance"],
        f"{board}?evaluation={site.good}&evaluation={site.other}": ["grades can't be ranked"],
        f"{own}/case?id=secret0": ["bad outputs changed"],
    }
    for address, phrases in said.items():
        shown = text(site, address)
        assert [phrase for phrase in phrases if phrase not in shown] == []
    for address in ("/datasets/x", "/evaluations/x", f"{own}/case?id=x", f"{own}/cases?against=x"):
        assert " no " in text(site, address, 404)
    assert "a name and a value" in text(site, f"{own}/cases?tag=x", 409)
    assert "no dataset suport" in site.cli("list", "--dataset", "suport", status=2).stderr
    refused = site.cli("report", "--evaluation", "other", "--against", "bad", status=2)
    assert "had different judges" in refused.stderr


def test_viewing_waits_for_no_run_and_neither_judges_nor_writes(site):
    def stores():
        return [path.read_bytes() for path in sorted(site.project.state.glob("*.duckdb"))]

    before, sent = stores(), site.sql("SELECT count(*) FROM judge_calls")
    with site.project.warehouse.open():  # as a run holds it
        for address in addresses(site):
            fetched(site, address)
        shown = text(site, "/compare", before=site.bad, after=site.other)
    assert f"relevance compare {site.bad} {site.other}" in shown
    assert (stores(), site.sql("SELECT count(*) FROM judge_calls")) == (before, sent)


def test_a_reviewers_link_opens_none_of_them(site):
    secret = site.cli("serve", "--invite", "Ann", "--json")["url"].partition("#")[2]
    ann = TestClient(site.client.app, base_url="http://127.0.0.1", follow_redirects=False)
    ann.post("/join", json={"secret": secret})
    assert [ann.get(address).status_code for address in addresses(site)] == [307] + [403] * 10


def test_a_stored_overview_is_reused_until_something_that_it_tells_of_changes(site, monkeypatch):
    project, address = site.project, f"/evaluations/{site.fair}"
    preview = gate_status(site, site.fair)
    text(site, address)
    site.client.app.state.background = Background()  # as after a restart
    with monkeypatch.context() as patch:
        patch.setattr(reading, "gather", None)
        assert preview.answer in text(site, address)
    with project.warehouse.open() as db:
        record_gate(db, evaluations.get(db, site.fair))
    project.warehouse.publish()
    recorded = gate_status(site, site.fair)
    assert recorded.answer in text(site, address)
    assert preview.answer not in text(site, address)


def test_slow_work_is_started_once_and_a_failure_is_not_kept():
    background, may_end, runs = Background(), threading.Event(), []

    def work():
        runs.append(may_end.wait(60))
        return len(runs)

    for _ in range(2):
        with pytest.raises(NotYetError):
            background.result("a", work, 0, keep=True)
    may_end.set()
    assert [background.result("a", work, 60, keep=True) for _ in range(2)] == [1, 1]
    with pytest.raises(ZeroDivisionError):
        background.result("b", lambda: 1 / 0, 60, keep=True)
    assert [background.result("b", work, 60, keep=False) for _ in range(2)] == [2, 3]


def written(site, *options):
    site.cli("report", "--output", site.root / "out.html", *options)
    return (site.root / "out.html").read_text("utf-8")


def test_the_one_file_report_compares_any_two(site):
    page = written(site, "--evaluation", site.fair, "--against", "bad")
    assert re.search(r"answer relevance \w+ 1\.24", page)
    assert "1 → 4" in page
    refused = site.cli("report", "--evaluation", "other", "--against", "bad", status=2)
    assert f"relevance compare {site.bad} {site.other}" in refused.stderr


@pytest.mark.parametrize("options", [["bad"], ["bad", "--against", MARKUP], ["other"]])
def test_a_summary_has_the_figures_and_no_customers_text_or_path(site, options):
    page = written(site, "--summary", "--evaluation", *options)
    assert ("judge-b" if options == ["other"] else "3.34") in page
    for private in ("secret", "Gold.", "/home/ann", str(site.root), "<script", 'href="#cases'):
        assert private not in page
