"""Reviewers at work: through the page's routes, in this process, or through sheets."""

import csv
import uuid
from contextlib import contextmanager

from fastapi.testclient import TestClient

from relevance_assets.trust import invitations
from relevance_assets.trust.review_sheets import export
from relevance_assets.trust.sheet_labels import take_in
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.review_queue import Asker
from relevance_assets.web.app.access import Site
from relevance_assets.web.app.routes import application


class Reviewer:
    def __init__(self, client, name, headers=None):
        self.client, self.name, self.headers, self.last_id = client, name, headers, None

    def post(self, route, status=200, **body):
        body = {"reviewer": self.name} | body
        response = self.client.post(f"/review/api/{route}", json=body, headers=self.headers)
        assert response.status_code == status, response.text
        return response.json()

    def queue(self, **wanted):
        return self.post("queue", **wanted)

    def items(self, **wanted):
        return self.queue(**wanted)["items"]

    def label(self, item, grade, **more):
        self.last_id = more.pop("label_id", uuid.uuid4().hex)
        return self.post("label", item=item["item"], grade=grade, label_id=self.last_id, **more)

    def undo(self, item, label_id, **more):
        return self.post("undo", item=item["item"], label_id=label_id, **more)


@contextmanager
def reviewing(workspace, *names):
    """When it ends, calibration and the published tables are up to date."""
    with TestClient(application(Site(workspace.project)), base_url="http://127.0.0.1") as client:
        yield [Reviewer(client, name) for name in names]


def invited(beside, name, *, sees_grades=False):
    """Someone with a link, at the same app as the reviewer `beside`."""
    site = beside.client.app.state.site
    _, secret = invitations.invite(site.project, name, sees_grades=sees_grades)
    return Reviewer(beside.client, name, {"Cookie": f"{site.cookie}={secret}"})


def exported(workspace, *options):
    path = workspace.root / "queue.csv"
    path.unlink(missing_ok=True)
    workspace.cli("review", "--export", path, *options)
    return _read(path)


def imported(workspace, rows, *options, status=0):
    path = filled_in(workspace, rows)
    return workspace.cli("review", "--import", path, "--json", *options, status=status)


def sheet(workspace, reviewer="", **wanted):
    """As `exported`, from the queue as it is stored, without the command's new calibration."""
    path = workspace.root / f"{uuid.uuid4().hex}.csv"
    export(workspace.project, latest(workspace), Asker(reviewer, **wanted), path)
    return _read(path)


def taken_in(workspace, rows, reviewer="ann"):
    """As `imported`, without the command's new calibration."""
    return take_in(workspace.project, filled_in(workspace, rows), reviewer)


def latest(workspace):
    with workspace.project.warehouse.open() as db:
        return evaluations.everything(db)[0]


def filled_in(workspace, rows, name="filled.csv"):
    with (workspace.root / name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    return workspace.root / name


def _read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
