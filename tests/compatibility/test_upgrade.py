"""Each release's warehouse and export keep their rows, and their evaluations get findings."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomlkit

from tests.compatibility import internals
from tests.compatibility.support import assert_same_rows, cli, read_json, sql, stand_in, unpack

VIEWS = {"237b628": 21, "ad47e14": 26}
# The subjects of each kind, in the gate "worse".
RUBRICS = ["faithfulness", "correctness", "recall", "polite"]
CONDITIONS = {
    "237b628": {
        "regression": ["answer_score", "passage_score"],
        "coverage": [""],
        "calibration": ["answer", "passage"],
    },
    "ad47e14": {
        "regression": ["answer_score", "passage_score", *RUBRICS],
        "evidence": [""],
        "coverage": [""],
        "calibration": ["answer", "passage", *RUBRICS],
    },
}
# The other names that these releases gave to conditions, with their kinds and subjects.
OTHER_CONDITIONS = {
    "answer_score minimum": ("minimum", "answer_score"),
    "noise_ratio maximum": ("maximum", "noise_ratio"),
    "topic=day pass\nprices slice": ("slice", "topic=day pass\nprices"),
    "other slices": ("slice", ""),
    "must pass": ("must_pass", ""),
    "answer coverage": ("coverage", "answer"),
    "conditions": ("nothing_to_test", ""),
    "baseline": ("baseline", ""),
    "canary": ("canary", ""),
    "cases": ("cases", ""),
}
# Each baseline in turn, and whether a person pinned it.
PINS = {
    "237b628": [["first", False], ["promoted", True], ["new-epoch", True], ["regenerated", False]],
    "ad47e14": [["misgraded", False], ["first", False], ["fitted", True]],
}
# A small dataset, and its one evaluation.
SMALL = {"237b628": ("from-command", "regenerated"), "ad47e14": ("misgraded", "misgraded")}


@pytest.fixture(scope="module", params=VIEWS)
def release(request):
    return request.param


def findings(root):
    """The rows of each evaluation, by its name."""
    found = {name: [] for (name,) in sql(root, "SELECT name FROM evaluations")}
    query = """SELECT name, f.* FROM findings f JOIN evaluations USING (evaluation_id)
        ORDER BY position"""
    for name, *row in sql(root, query):
        found[name].append(row)
    return found


def test_every_old_view_has_the_same_rows(release, stores, project):
    views = read_json(stores / "views.json")
    assert len(views) == VIEWS[release]
    assert release != "237b628" or all(old["rows"] for old in views.values())
    assert_same_rows(project, views)


def test_every_evaluation_has_findings_and_they_fail_what_the_gate_failed(stores, project):
    found, old = findings(project), read_json(stores / "views.json")
    assert found.keys() == {row["name"] for row in old["evaluations"]["rows"]}
    assert [name for name, rows in found.items() if not rows] == []
    failing = """SELECT subject || ' ' || kind FROM findings WHERE gates AND outcome = 'fail'
        AND evaluation_id IN (SELECT evaluation_id FROM gate_results) ORDER BY ALL"""
    failed = [[row["name"]] for row in old["gate_results"]["rows"] if row["outcome"] == "fail"]
    assert failed and all(one in sql(project, failing) for one in failed)


def test_an_export_gives_the_same_rows_with_findings_and_leaves_nothing_to_pay(
    stores, project, served
):
    (empty := stores / "empty").mkdir()
    export = (stores / "baseline.zip").read_bytes()
    cli(empty, "baseline", "import", stores / "baseline.zip")
    views = read_json(stores / "imported.json")
    # Importing pins anew, with today's date and wording.
    kept = ["current", "dataset", "evaluation_id"]
    pins = [{name: row[name] for name in kept} for row in views["baselines"]["rows"]]
    views["baselines"] = {"columns": kept, "rows": sorted(pins, key=json.dumps)}
    assert_same_rows(empty, views)
    assert (stores / "baseline.zip").read_bytes() == export
    assert [name for name, rows in findings(empty).items() if not rows] == []
    assert {by_hand for _, by_hand in sql(empty, internals.PINS)} == {True}

    shutil.copytree(project, empty, ignore=shutil.ignore_patterns(".relevance"), dirs_exist_ok=True)
    assert cli(empty, "run", "--dataset", "support", "--dry-run")["requests"] == 0


def test_a_recorded_gates_conditions_get_their_kind_and_subject(release, project):
    gates = internals.recorded_gates(project)
    assert list(gates) == ["worse"]
    assert [(one.kind, one.subject) for one in gates["worse"]] == [
        (kind, subject) for kind, subjects in CONDITIONS[release].items() for subject in subjects
    ]


def test_it_is_known_what_was_gated_and_what_a_person_pinned(release, project):
    assert sql(project, internals.GATED) == [["worse"]]
    assert sql(project, internals.PINS) == PINS[release]


def test_an_old_evaluation_says_the_same_after_the_config_is_edited(project):
    def said(file):
        report = cli(project, "report", "--evaluation", "worse", "--output", project / file)
        return findings(project), Path(report["path"]).read_text(encoding="utf-8")

    before = said("before.html")
    config = tomlkit.parse((path := project / "relevance.toml").read_text())
    config["gate"] = {"require_calibration": False, "min": {"answer_score": 5}}
    config["gate"]["margins"] = {"answer_score": 3}
    config.setdefault("answers", {})["threshold"] = 2
    path.write_text(tomlkit.dumps(config))
    assert said("after.html") == before


@pytest.fixture(scope="module")
def troubled(release, tmp_path_factory):
    """An upgrade that Ctrl-C stops at the evaluation "fitted" or "sample", and the next opening.

    The findings of the small dataset's evaluation raise an error. There is no published copy,
    and the evaluation "first" has a recorded gate with OTHER_CONDITIONS.
    """
    stores = unpack(tmp_path_factory.mktemp("troubled"), release)
    root, (dataset, odd) = stores / "project", SMALL[release]
    (root / ".relevance" / "relevance.duckdb").unlink()
    internals.add_old_conditions(root, "first", OTHER_CONDITIONS)
    stop = {"237b628": "sample", "ad47e14": "fitted"}[release]
    faults = {odd: ValueError("odd")}
    with internals.upgrade_watched(faults | {stop: KeyboardInterrupt()}) as first:
        cli(root, "sql", "SELECT 1", status=130)
    with internals.upgrade_watched(faults) as second:
        found = findings(root)
    return SimpleNamespace(
        stores=stores, root=root, dataset=dataset, odd=odd, turns=(first, second), findings=found
    )


def test_an_upgrade_that_is_stopped_goes_on_at_the_next_opening(troubled, project):
    (*done, stopped), rest = troubled.turns
    whole = findings(project)
    assert done and rest[0] == stopped
    assert sorted(done + rest) == sorted(whole)
    assert troubled.findings == whole | {troubled.odd: []}


def test_conditions_of_every_other_name_get_their_kind_and_subject(troubled):
    found = internals.recorded_gates(troubled.root)["first"]
    assert {one.name: (one.kind, one.subject) for one in found} == OTHER_CONDITIONS
    assert {(one.lead, one.rest) for one in found} == {("It fell by 0.5.", "Look. Again.")}


def test_an_evaluation_without_findings_is_refused_and_the_warehouse_stays_usable(troubled):
    root = shutil.copytree(troubled.root, troubled.stores / "used", symlinks=True)
    with internals.upgrade_watched({}) as again:
        assert troubled.odd in cli(root, "report", "--evaluation", troubled.odd, status=2)["error"]
    assert again == []
    old = read_json(troubled.stores / "views.json")
    assert_same_rows(root, {view: old[view] for view in ("evaluations", "validated_scores")})
    with stand_in():  # it is the baseline of this run
        later = cli(root, "run", "--dataset", troubled.dataset, "--name", "later")
    (odd,) = (row for row in old["evaluations"]["rows"] if row["name"] == troubled.odd)
    assert later["baseline_id"] == odd["evaluation_id"]
    assert cli(root, "report", "--evaluation", "later")["evaluation_id"] == later["evaluation_id"]
