"""The app's pages of results, read in this process."""

from contextlib import contextmanager
from unittest.mock import patch

from bs4 import BeautifulSoup
from fastapi.testclient import TestClient

from relevance_assets.web.app import reading
from relevance_assets.web.app.access import Site
from relevance_assets.web.app.routes import application
from relevance_assets.web.report import charts


@contextmanager
def app(workspace):
    """Its pages wait until they are ready, and have no charts, which are slow."""
    with (
        patch.multiple(reading, PATIENCE=120, CASES_PATIENCE=120),
        patch.object(charts, "_draw", lambda *_: ""),
    ):
        yield TestClient(application(Site(workspace.project)), base_url="http://127.0.0.1")


def opened(client, address, **query):
    response = client.get(address, params=query or None)
    assert response.status_code == 200, response.text
    return BeautifulSoup(response.text, "html.parser")


def ids_on(page):
    return [one.text for one in page.select(".grid .marks > bdi")]


def listed(client, address, **query):
    """The ids in the grid, through all of its pages."""
    page = opened(client, address, **query)
    following = page.select_one("[rel=next]")
    return ids_on(page) + (listed(client, following["href"]) if following else [])
