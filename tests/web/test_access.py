import re
import shlex
import socket

import pytest
from fastapi.testclient import TestClient

from relevance_assets.project.address import Address, app_lock, last_address
from relevance_assets.web.app.access import Site
from relevance_assets.web.app.routes import application
from relevance_assets.web.app.server import in_background, serve, sharing_options
from tests.support.project import case

SHARED = "https://relevance.example"
REPORT = "/reports/support.html"


@pytest.fixture
def a_report(workspace, no_charts):
    workspace.start_with([case("a", 5)])


def client(workspace, url=None):
    """Calls the app in this process: no socket is opened."""
    app = application(Site(workspace.project, url))
    return TestClient(app, base_url=url or "http://127.0.0.1:3001", follow_redirects=False)


def get_paths(app):
    return [path for path, methods in app.openapi()["paths"].items() if "get" in methods]


def joined(workspace, name, *options):
    link = workspace.cli("serve", "--invite", name, *options, "--json")["url"]
    browser, secret = client(workspace, SHARED), link.partition("#")[2]
    cookie = browser.post("/join", json={"secret": secret}, headers={"Origin": SHARED})
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.headers["set-cookie"].split("; "))
    return browser, secret


@pytest.mark.usefixtures("a_report")
def test_this_machine_needs_no_link_but_other_hosts_origins_and_proxies_are_refused(workspace):
    browser = client(workspace)
    assert "About a?" in browser.get(REPORT).text
    for header in ("Host", "Origin", "X-Forwarded-For"):
        assert browser.get(REPORT, headers={header: "site.example"}).status_code == 403
    assert browser.post("/join", data={"secret": "a"}).status_code == 415
    assert browser.post("/join", json={"secret": "a" * 100_000}).status_code == 413
    for absent in ("/docs", "/redoc", "/openapi.json", "/reports/%2e%2e/other.html"):
        assert browser.get(absent).status_code == 404


def test_a_shared_app_shows_nothing_without_a_link_even_to_this_machine(workspace):
    browser = client(workspace, SHARED)
    for path in ("/", REPORT, "/support.html", "/review/"):
        assert browser.get(path).status_code == 401
        assert browser.get(path, headers={"Host": "127.0.0.1:3001"}).status_code == 401
    assert browser.post("/review/api/queue", json={}).status_code == 401
    assert browser.post("/join", json={"secret": "a guess"}).status_code == 401


def test_a_reviewers_link_opens_nothing_but_review(workspace):
    browser, _ = joined(workspace, "Ann")
    assert browser.get("/").headers["location"] == "/review/"
    # Whatever a dataset is called, no route of another page may match an address under /review/.
    pages = {re.sub("{.*?}", "review", path) for path in get_paths(browser.app)}
    assert {"/compare", "/datasets/review"} < pages
    allowed = {path for path in pages if browser.get(path).status_code != 403}
    assert allowed == {"/", "/join", "/review", "/review/", "/review/static/review"}


@pytest.mark.usefixtures("a_report")
def test_a_link_is_stored_as_a_hash_and_ends_when_revoked_or_replaced(workspace):
    first, _ = joined(workspace, "Ann", "--see-grades")
    second, secret = joined(workspace, "ann", "--see-grades")
    assert secret not in (workspace.project.state / "invitations.json").read_text()
    assert (first.get(REPORT).status_code, second.get(REPORT).status_code) == (401, 200)
    assert "ann" in workspace.cli("serve", "--invited").stdout
    workspace.cli("serve", "--revoke", "Ann")
    assert second.get(REPORT).status_code == 401
    assert "Ann" in workspace.cli("serve", "--revoke", "Ann", status=2).stderr


@pytest.mark.wording
def test_the_list_of_invitations_says_what_each_opens(workspace):
    workspace.cli("serve", "--invite", "ann", "--see-grades")
    assert "ann: every page" in workspace.cli("serve", "--invited").stdout


@pytest.mark.usefixtures("a_report")
def test_a_new_link_keeps_its_persons_role_unless_told_otherwise(workspace):
    options = [[], ["--see-grades"], [], ["--labelling-only"], []]
    opened = [joined(workspace, "Ann", *one)[0].get(REPORT).status_code for one in options]
    assert opened == [403, 200, 200, 403, 403]
    workspace.cli("serve", "--invite", "Ann", "--see-grades", "--labelling-only", status=2)
    workspace.cli("serve", "--labelling-only", status=2)


@pytest.mark.wording
def test_a_new_link_comes_with_word_of_what_it_opens(workspace):
    assert "opens the review page alone" in workspace.cli("serve", "--invite", "ann").stdout
    workspace.cli("serve", "--invite", "ann", "--see-grades")
    assert "opens every page" in workspace.cli("serve", "--invite", "ANN").stdout


def test_serve_gives_the_command_that_shares_a_stopped_app_again(workspace, monkeypatch):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)  # each app stops at once
    project = workspace.project
    assert workspace.cli("serve", "--url", SHARED, "--port", 0).stderr == ""
    shared = last_address(project, shared=True)
    assert workspace.cli("serve", "--port", 0).stderr == ""  # nobody has a link
    assert SHARED in workspace.cli("serve", "--invite", "Ann").stderr
    command = workspace.cli("serve", "--port", 0).stderr.partition(": relevance ")[2]
    assert workspace.cli(*shlex.split(command)).stderr == ""
    assert last_address(project, shared=True) == shared
    with app_lock(project, shared=True):
        assert workspace.cli("serve", "--port", 0).stderr == ""


@pytest.mark.parametrize(
    ("host", "url", "options"),
    [
        ("127.0.0.1", SHARED, f"--url {SHARED}"),
        ("0.0.0.0", SHARED, f"--host 0.0.0.0 --url {SHARED}"),
        ("::", "http://box:3100", "--host ::"),
        (None, SHARED, f"--url {SHARED}"),  # as earlier releases noted it
        (None, "http://box:3100", "--host 0.0.0.0"),
        (None, "http://192.0.2.1:3100", "--host 192.0.2.1"),
    ],
)
def test_an_app_is_shared_again_as_it_was(monkeypatch, host, url, options):
    monkeypatch.setattr("socket.gethostname", lambda: "Box")
    address = Address(port=3100, shared_url=url, host=host)
    assert " ".join(sharing_options(address)) == f"{options} --port 3100"


def test_the_app_passes_over_a_port_in_use_and_is_not_started_twice(workspace):
    project, told = workspace.project, []
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with in_background(project, port) as url:
            serve(project, lambda *said: told.append(said))
    assert told == [(url, False)]
    assert last_address(project).port != port
    assert last_address(project).url == url
