"""Only what was released is what the system used to do: no candidate, trial or sample."""

import re
from dataclasses import replace
from unittest.mock import patch

import pandas as pd
import pytest
from fastapi.testclient import TestClient

from relevance_assets.drift.diagnosis import Since, causes
from relevance_assets.present.fixes import fixes
from relevance_assets.present.listing import listing
from relevance_assets.present.report.history import history
from relevance_assets.warehouse import evaluations
from relevance_assets.web.app import reading
from relevance_assets.web.app.access import Site
from relevance_assets.web.app.routes import application
from tests.support.project import case


def release(*grades, version=""):
    """The grade of each case's answer, and of its one passage."""
    return [case(f"q{n}", grade, grade, version=version) for n, grade in enumerate(grades)]


def test_a_candidate_is_history_only_once_it_is_pinned(workspace, no_charts, monkeypatch):
    workspace.complete(release(5, 2, 2), name="v1")
    candidate = workspace.complete(release(1, 2, 5, version="c"), name="candidate")
    with workspace.project.warehouse.open() as db:
        evaluations.save(db, replace(candidate, gated=True))
    workspace.complete(release(5, 5, 2, version="t"), trial=True, name="trial")

    monkeypatch.setattr(reading, "PATIENCE", 120)
    client = TestClient(application(Site(workspace.project)), base_url="http://127.0.0.1")
    front = client.get("/").text
    assert re.findall("<bdi>(v1|trial|candidate)</bdi>", front) == ["v1", "candidate"]
    assert "<b>3.00</b>" in front and "2.67" not in front

    def told(db, evaluation):
        kinds = {f.kind: [c.case_id for c in f.examples] for f in fixes(db, evaluation).all}
        return kinds, history(db, evaluation).names

    later = workspace.complete(release(2, 2, 2, version="b"), name="v2")
    with workspace.project.warehouse.open() as db:
        kinds = {"lost_evidence": ["q0"], "not_retrieved": ["q1", "q2"]}
        assert told(db, later) == (kinds, ["v1", "v2"])
        assert history(db, candidate).names == ["v1", "candidate"]
        assert [len(one.notes) for one in listing(db, "support", 9).entries] == [0, 1, 1, 0]
        evaluations.pin(db, candidate, "released")

    last = workspace.complete(name="v3")
    with workspace.project.warehouse.open() as db:
        kinds, names = told(db, last)
        assert sorted(kinds["lost_evidence"]) == ["q0", "q2"]
        assert names == ["v1", "candidate", "v2", "v3"]
    assert workspace.sql("SELECT name FROM evaluations WHERE NOT in_history") == [("trial",)]


def diagnoses(cases, fault, **more):
    blank = dict.fromkeys(["caused_by", "found_by", "never_found", "passage_id", "text_id"])
    own = blank | {"fault": fault, "rubric": "recall"} | more
    own["kind"] = "lost_evidence" if own["found_by"] else fault
    return pd.DataFrame([own | {"case_id": f"q{n}", "case_key": f"k{n}"} for n in range(cases)])


LOST = diagnoses(18, "not_retrieved", found_by="v1")


@pytest.mark.parametrize(
    ("now", "before", "shared", "since"),
    [
        (LOST, diagnoses(13, "not_retrieved", never_found=True), 60, Since(18, 0, 0, True)),
        (LOST, LOST[:3], 60, Since(15, 0, 0, True)),
        (LOST, LOST[:0], 5, Since(5, 13, 0, True)),
        (
            diagnoses(18, "made_up"),
            diagnoses(8, "made_up", caused_by="not_retrieved"),
            60,
            Since(10, 0, 8, True),
        ),
        (diagnoses(18, "not_retrieved"), LOST, 60, Since(0, 0, 0, False)),
    ],
)
def test_each_case_that_the_baseline_did_not_list_is_accounted_for(now, before, shared, since):
    (cause,) = causes(now, before, pd.Series([f"k{n}" for n in range(shared)]))
    assert (cause.cases, cause.since) == (18, since)


def test_a_fault_that_todays_reading_finds_in_the_old_outputs_too_is_not_new(workspace):
    """As when a model turns harsher behind its name, and grades both sides of a changed case."""
    baseline = workspace.complete([case("harsher", "5 judge-b=2", 5), case("broken", 5, 5)])
    cases = [case(name, 2, 5, version="b") for name in ("harsher", "broken")]
    made = workspace.complete(cases, model="judge-b")
    with (
        patch("relevance_assets.present.fixes._comparable_baseline", return_value=baseline),
        workspace.project.warehouse.open() as db,
    ):
        (fix,) = fixes(db, made).all
    assert (fix.cases, fix.new_cases, fix.examples[0].case_id) == (2, 1, "broken")
