"""Keys and digests are those of commit 237b628. A key that moves makes every user pay again.

The values are in releases/237b628/.
"""

import shutil

import pytest

from tests.compatibility import internals
from tests.compatibility.support import cli, judge_samples, recorded

JUDGES = recorded("judges")


NEW_VERSIONS = ("own_prompt", "embedded")  # this prompt's inputs have no headings


@pytest.mark.parametrize("judge", JUDGES)
def test_requests_and_judge_versions_keep_their_names(stores, served, monkeypatch, judge):
    root, old = stores / "judges" / judge, JUDGES[judge]
    if judge in NEW_VERSIONS:
        internals.judge_as_released(monkeypatch, old["judge"])
    assert judge_samples(root) == old["requests"]
    assert internals.judge_digests(root) == old["judge"]


@pytest.mark.parametrize("judge", NEW_VERSIONS)
def test_a_new_judge_version_starts_no_run_by_itself(stores, judge):
    found, old = internals.judge_digests(stores / "judges" / judge), JUDGES[judge]["judge"]
    assert found["id"] != old["id"]
    assert found["fingerprint for sensors"] == old["fingerprint for sensors"]


def test_the_same_files_and_ledger_give_the_same_digests(project, served):
    # A snapshot that is stored already is not stored again, so its keys would go untested.
    for store in ("warehouse.duckdb", "relevance.duckdb"):
        (project / ".relevance" / store).unlink()
    shutil.rmtree(project / ".relevance" / "published")  # or the warehouse is restored from it
    for name in ("support", "from-command"):
        evaluation_id = cli(project, "run", "--dataset", name)["evaluation_id"]
        assert internals.warehouse_digests(project, evaluation_id) == recorded("digests")[name]
    assert not served.stats
