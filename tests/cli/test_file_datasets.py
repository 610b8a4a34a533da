"""A file that founds a dataset of its own is no baseline for itself."""

import shlex

import pytest

from relevance_assets import evaluate
from tests.support.project import case, without_dagster, without_suites


def release(grade, ids=range(12), first=0):
    return [case(f"q{n}", grade) | {"id": str(id_)} for n, id_ in enumerate(ids, first)]


@pytest.fixture
def bare(workspace, monkeypatch):
    workspace.config = {"judge": workspace.config["judge"], "gate": {"require_calibration": False}}
    workspace.configure()
    monkeypatch.chdir(workspace.root)
    yield workspace


def follow_advice(workspace, file):
    """The gate can't pass, and the command that it gives fails the release."""
    conditions = workspace.cli("gate", file, "--json", status=3)["conditions"]
    [reason] = [one["reason"] for one in conditions if one["kind"] == "baseline"]
    command = shlex.split(reason[reason.index(f"gate {file}") :].split(". ")[0])
    return workspace.cli(*command, "--json", status=1)["dataset"]


def test_a_second_file_passes_only_once_it_is_pinned(bare):
    bare.cli("run", bare.write(release(5), "v1.jsonl"))
    bare.cli("run", bare.write(release(2, reversed(range(12))), "v2.jsonl"))
    assert follow_advice(bare, "v2.jsonl") == "v1"
    bare.cli("gate", "v1.jsonl")
    bare.cli("baseline", "pin", "--dataset", "v2")
    bare.cli("gate", "v2.jsonl")


def test_the_older_dataset_may_be_configured_and_have_other_ids(bare):
    bare.configure(datasets={"support": {"path": "golden.jsonl"}})
    bare.complete(release(5))
    bare.write(release(2, range(100, 112)), "v2.jsonl")
    assert follow_advice(bare, "v2.jsonl") == "support"


def test_the_older_dataset_may_have_come_from_python(bare):
    with without_dagster(), without_suites():
        evaluate(release(5), project=bare.root)
    bare.write(release(2), "v2.jsonl")
    assert follow_advice(bare, "v2.jsonl") == "python"


def test_other_questions_under_the_same_ids_are_another_dataset(bare):
    bare.cli("run", bare.write(release(5), "v1.jsonl"))
    bare.cli("run", bare.write(release(2, first=8), "other.jsonl"))
    assert bare.sql("SELECT count(twin_dataset) FROM internal.evaluations") == [(0,)]
