"""The system is asked the baseline's cases that the dataset has lost, for the comparison alone."""

import json
import sys

import pytest

from relevance_assets.evaluation.removed import removed_cases
from relevance_assets.sources import from_records
from tests.support.pages import app, listed, opened

# It grades itself by release.json, where null stands for no output, and notes what it is sent.
SYSTEM = """
import json, pathlib, sys
grades = json.loads(pathlib.Path("release.json").read_text())
lines = sys.stdin.readlines()
pathlib.Path("asked").write_text("".join(lines))
for case in map(json.loads, lines):
    if grade := grades.get(case["query"], 5):
        print(json.dumps({"id": case["id"], "answer": f"{case['query']} [[answer {grade}]]"}))
"""


def cases(numbers, **more):
    return [{"id": f"q{n}", "query": f"Q{n}", "evidence_texts": "Secret.", **more} for n in numbers]


def release(workspace, **grades):
    (workspace.root / "release.json").write_text(json.dumps(grades))


def asked(workspace):
    return [json.loads(line) for line in (workspace.root / "asked").read_text().splitlines()]


@pytest.fixture(autouse=True)
def baseline(workspace):
    (workspace.root / "system.py").write_text(SYSTEM)
    release(workspace)
    workspace.configure(
        support={"command": [sys.executable, "system.py"]},
        gate={"require_calibration": False, "min": {"answer_score": 4.9}},
    )
    workspace.start_with(cases(range(20)))


def test_removing_harmless_cases_passes_and_they_are_no_part_of_the_evaluation(workspace):
    workspace.write(cases(range(8, 25)))
    passed = workspace.cli("gate", "--json")
    assert sorted(asked(workspace), key=lambda one: int(one["id"][1:])) == [
        {"id": f"q{n}", "query": f"Q{n}"} for n in range(25)
    ]
    assert any("q7" in one or "q0" in one for one in passed["warnings"])
    for table in ("golden_dataset", "scores", "case_metrics"):
        sql = f"SELECT count(DISTINCT case_id) FROM {table} WHERE evaluation_id = ?"
        assert workspace.sql(sql, passed["evaluation_id"]) == [(17,)]
    queued = "SELECT case_id FROM review_queue WHERE evaluation_id = ?"
    assert all(int(id_[1:]) >= 8 for (id_,) in workspace.sql(queued, passed["evaluation_id"]))
    workspace.cli("baseline", "pin")
    workspace.up_to("golden_dataset")
    assert len(asked(workspace)) == 17


def test_removing_the_cases_that_a_release_breaks_hides_nothing(workspace):
    release(workspace, Q0=1, Q1=1, Q2=1, Q3=1)
    workspace.write([*cases(range(4, 20)), {"id": "q0", "query": "Another"}])
    failed = workspace.cli("gate", "--json", status=1)
    outcomes = {one["kind"]: one["outcome"] for one in failed["conditions"]}
    assert (outcomes["failing"], outcomes["minimum"]) == ("fail", "pass")
    assert (failed["metrics"]["answer_score"]["mean"], failed["coverage"]) == (5, 1)
    named = {one["case_id"]: one["query"] for one in failed["newly_failing"]}
    assert named == {"q0-removed": "Q0", "q1": "Q1", "q2": "Q2", "q3": "Q3"}
    assert workspace.cli("run", "--dry-run", "--json")["items"] == 21
    with app(workspace) as client:
        address = f"/evaluations/{failed['evaluation_id']}/cases"
        assert sorted(listed(client, address, show="newly_failing")) == sorted(named)
        assert len(listed(client, address)) == 17
        panel = opened(client, address, case="q0-removed").select_one("#case")
    assert "Q0 [[answer 1]]" in panel.select_one("[data-name=Now]").text
    assert not panel.select("form")


def test_one_that_the_system_fails_on_stays_a_gap(workspace):
    release(workspace, Q0=None, Q1=None, Q2=None)
    summary = workspace.summarized(cases(range(3, 20)))
    assert (summary.evaluation.coverage, summary.gate.outcome) == (1, "inconclusive")


def test_only_lost_questions_of_a_dataset_that_is_compared_are_asked(workspace):
    def removed(records, **options):
        with workspace.run(**options) as run:
            return [case.id for case in removed_cases(run, from_records(records, "x").cases)]

    renamed = [one | {"id": f"new-{one['id']}"} for one in cases(range(1, 10))]
    assert removed([*renamed, *cases(range(10, 20), gold_answer="New.")]) == ["q0"]
    assert len(removed(cases(range(4)))) == 16
    assert removed(cases(range(15, 40))) == []
    assert removed(cases(range(1, 20)), limit=5) == []
    workspace.configure(gate={"metrics": [], "require_baseline": False})
    assert removed(cases(range(1, 20))) == []
