"""Findings are decided once. An edit to the config changes only later evaluations."""

import json

import pytest
from fastapi.testclient import TestClient

from relevance_assets.warehouse.tables import tables
from relevance_assets.web.app import reading
from relevance_assets.web.app.access import Site
from relevance_assets.web.app.routes import application
from relevance_assets.web.report import charts
from tests.support.findings import only, under_todays_config
from tests.support.project import case


def release(legal, version=""):
    return [
        case(f"q{n}", legal if n < 12 else 4, version=version, tags={"topic": topic})
        | {"passages": None}
        for n, topic in enumerate(["legal"] * 12 + ["other"] * 18)
    ]


def said_of(workspace, evaluation_id):
    """Its report, its page in the app, and every public table."""
    for kept in workspace.project.state.glob("reports/*/*"):
        kept.unlink()
    workspace.cli("report", "--evaluation", evaluation_id, "--output", workspace.root / "a.html")
    client = TestClient(application(Site(workspace.project)), base_url="http://127.0.0.1")
    page = client.get(f"/evaluations/{evaluation_id}").raise_for_status()
    rows = {name: sorted(map(repr, workspace.sql(f"FROM {name}"))) for name in tables()}
    return (workspace.root / "a.html").read_text("utf-8"), page.text, rows


def test_an_old_evaluation_says_what_it_said_after_the_config_is_edited(workspace, monkeypatch):
    monkeypatch.setattr(charts, "_draw", lambda *_: "")  # slow
    monkeypatch.setattr(reading, "PATIENCE", 120)
    workspace.configure(gate={"require_calibration": False})
    workspace.evaluate(release(5))
    worse = workspace.evaluate(release(1, "2"))
    own = worse.evaluation.evaluation_id
    before = said_of(workspace, own)
    assert (worse.gate.outcome, only(worse.findings, "slice").subject) == ("fail", "topic=legal")

    workspace.configure(
        gate={"slices": [], "margins": {"answer_score": 4}},
        answers={"threshold": 5},
        alerts={"lower_is_better": ["signal:x"], "looks_per_year": 1},
    )
    assert under_todays_config(workspace, worse.evaluation) == "pass"
    assert said_of(workspace, own) == before

    assert workspace.evaluate().gate.outcome == "pass"
    rows = workspace.sql(
        """SELECT outcome, margin, change, settings FROM findings
        JOIN evaluations USING (evaluation_id) WHERE kind = 'regression' ORDER BY created_at"""
    )
    assert [row[:3] for row in rows] == [
        ("fail", 0.2, pytest.approx(-1.6)),
        ("pass", 4, pytest.approx(-1.6)),
    ]
    assert [json.loads(row[3])["answer_threshold"] for row in rows] == [4, 5]


def test_labels_that_come_later_reach_the_findings_but_not_a_recorded_gate(workspace):
    grades = [2, 3, 4, 5] * 15
    cases = [case(f"q{n}", grade) | {"passages": None} for n, grade in enumerate(grades)]
    workspace.evaluate(cases)
    own = workspace.cli("gate", "--json", status=3)["evaluation_id"]
    workspace.evaluate([one | {"answer_label": g} for one, g in zip(cases, grades, strict=True)])
    workspace.cli("calibrate", "--evaluation", own)
    assert workspace.sql(
        """SELECT f.outcome, g.outcome FROM findings f JOIN gate_results g USING (evaluation_id)
        WHERE kind = 'calibration' AND name = 'answer calibration'"""
    ) == [("pass", "inconclusive")]
