"""Each store in turn is emptied, cut short and removed. One project is made, and copied."""

import os
import shutil
import sqlite3
from contextlib import closing

import duckdb
import pytest

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.drift import gate
from relevance_assets.project import archive
from relevance_assets.warehouse.tables import tables
from relevance_assets.warehouse.warehouse import Warehouse
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Workspace, case

CASES = 8
HARMS = {
    "emptied": lambda path: os.truncate(path, 0),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "removed": lambda path: path.unlink(),
}


def outputs(version=""):
    """Equally good in every version."""
    return [case(f"c{n}", 4, version=version, answer_label=4) for n in range(CASES)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with ScriptedEndpoint() as endpoint:
        made = Workspace(tmp_path_factory.mktemp("original"), endpoint)
        made.write(outputs())
        made.cli("run", "--name", "first")
        made.evaluate(name="second")
        yield made


@pytest.fixture
def copy(original, tmp_path):
    shutil.copytree(original.root, tmp_path / "copy", symlinks=True)
    original.endpoint.script(harsher=0)
    return Workspace(tmp_path / "copy", original.endpoint)


def state(workspace, name):
    return workspace.root / ".relevance" / name


def contents(workspace):
    with workspace.project.warehouse.open() as db:
        return {name: db.execute(f"FROM {name} ORDER BY ALL").fetchall() for name in tables()}


def assert_a_harsher_model_is_not_blamed_on_the_system(workspace):
    workspace.endpoint.script(harsher=1)
    summary = workspace.evaluate(outputs("-new"))
    change = summary.drift.reports[0]
    assert (change.judge_effect, change.system_effect) == (-1, 0)
    assert gate.decide(workspace.project, summary.evaluation).outcome != "fail"
    return summary


@pytest.mark.parametrize("harm", HARMS)
def test_after_the_ledger_is_lost_a_changed_model_is_not_blamed_on_the_system(copy, harm):
    ledger = state(copy, "ledger.sqlite")
    HARMS[harm](ledger)
    if harm == "truncated":
        before = ledger.read_bytes()
        assert "is damaged" in copy.cli("gate", status=2).output
        assert ledger.read_bytes() == before
        ledger.unlink()
    summary = assert_a_harsher_model_is_not_blamed_on_the_system(copy)
    assert [(one.kind, one.message[:19]) for one in summary.alerts] == [
        ("judge", "The ledger has lost")
    ]
    assert copy.sql("SELECT DISTINCT epoch FROM judge_version ORDER BY 1") == [(1,), (2,)]
    assert copy.evaluate().usage.requests == 0


def test_a_ledger_that_kept_its_epochs_but_no_verdicts_is_lost_too(copy):
    with closing(sqlite3.connect(state(copy, "ledger.sqlite"))) as db, db:
        db.execute("DELETE FROM verdicts")
    assert_a_harsher_model_is_not_blamed_on_the_system(copy)


def test_a_new_ledger_with_the_same_requests_in_it_is_not_taken_for_the_old_one(copy, tmp_path):
    other = Workspace(tmp_path, copy.endpoint)
    copy.endpoint.script(harsher=1)
    other.evaluate(outputs())
    archive.export_baselines(other.project, tmp_path / "other.zip")
    state(copy, "ledger.sqlite").unlink()
    with pytest.raises(RelevanceError, match="may be another judge"):
        archive.import_baselines(copy.project, tmp_path / "other.zip")
    shutil.copyfile(state(other, "ledger.sqlite"), state(copy, "ledger.sqlite"))
    assert_a_harsher_model_is_not_blamed_on_the_system(copy)


def test_an_export_brings_a_lost_ledger_back_even_after_the_loss_was_noticed(copy, tmp_path):
    archive.export_baselines(copy.project, tmp_path / "backup.zip")
    state(copy, "ledger.sqlite").unlink()
    assert "The ledger lacks verdicts" in copy.cli("run", "--dry-run").output
    archive.import_baselines(copy.project, tmp_path / "backup.zip")
    summary = copy.evaluate()
    assert (summary.usage.requests, summary.evaluation.epochs["answer"]) == (0, 1)


@pytest.mark.parametrize("harm", [*HARMS, "without tables"])
def test_a_lost_warehouse_comes_back_whole_from_its_published_copy(copy, harm, caplog):
    before, warehouse = contents(copy), state(copy, "warehouse.duckdb")
    assert len(before["labels"]) == CASES
    HARMS.get(harm, HARMS["removed"])(warehouse)
    if harm == "without tables":
        duckdb.connect(warehouse).close()
    if harm == "truncated":
        files = [warehouse, state(copy, "relevance.duckdb")]
        held = [file.read_bytes() for file in files]
        assert "Move it away" in copy.cli("gate", status=2).output
        assert [file.read_bytes() for file in files] == held
        warehouse.unlink()
    assert contents(copy) == before
    assert "has been restored" in caplog.text
    summary = copy.evaluate()
    assert summary.usage.requests == 0
    assert summary.evaluation.baseline_id == before["baselines"][0][1]


def test_a_spoiled_block_is_never_published_over_the_intact_copy(tmp_path):
    store = Warehouse(tmp_path)
    with store.open() as db:
        db.execute("INSERT INTO internal.texts SELECT range, md5(range::TEXT) FROM range(50000)")
    store.publish()
    with store.open() as db:
        block = db.value("SELECT max(block_id) FROM pragma_storage_info('internal.texts')")
        size = db.value(
            "SELECT block_size FROM pragma_database_size() WHERE database_name = current_database()"
        )
    with store.path.open("r+b") as file:
        file.seek(3 * 4096 + block * size + 100)
        file.write(b"spoiled")
    intact = store.published.read_bytes()
    with pytest.raises(RelevanceError, match="is damaged"):
        store.publish()
    assert store.published.read_bytes() == intact


def test_a_published_copy_with_labels_that_the_warehouse_lacks_is_kept(copy, caplog):
    store = copy.project.warehouse
    with store.open() as db:
        db.execute("DELETE FROM internal.labels")
    store.publish()
    (kept,) = state(copy, "set-aside").glob("*/relevance.duckdb")
    assert str(kept) in caplog.text
    shutil.copyfile(kept, store.published)
    store.path.unlink()
    assert len(contents(copy)["labels"]) == CASES


def test_with_the_warehouse_gone_a_damaged_copy_is_refused_and_kept(copy):
    published = state(copy, "relevance.duckdb")
    HARMS["truncated"](published)
    before = published.read_bytes()
    state(copy, "warehouse.duckdb").unlink()
    assert "is gone too" in copy.cli("gate", status=2).output
    assert published.read_bytes() == before
    assert not state(copy, "warehouse.duckdb").exists()


def test_the_copy_is_found_without_its_link_and_a_stray_log_is_kept(copy):
    state(copy, "relevance.duckdb").unlink()
    state(copy, "warehouse.duckdb").unlink()
    state(copy, "warehouse.duckdb.wal").write_text("the last changes")
    assert len(contents(copy)["labels"]) == CASES
    assert [log.read_text() for log in state(copy, "set-aside").glob("*/*")] == ["the last changes"]


@pytest.mark.parametrize("harm", HARMS)
def test_a_lost_published_copy_is_made_again(copy, harm):
    HARMS[harm](state(copy, "relevance.duckdb"))
    assert copy.cli("sql", "SELECT count(*) FROM labels", "--json")["rows"] == [[CASES]]
    assert copy.sql("SELECT count(*) FROM evaluations") == [(2,)]


@pytest.mark.parametrize("harm", HARMS)
def test_a_lost_run_history_changes_no_result(copy, harm):
    home = state(copy, "dagster")
    for path in [*home.rglob("*.db"), home / "dagster.yaml"]:
        HARMS[harm](path)
    if harm == "truncated":
        assert "move that folder away" in copy.cli("gate", status=2).output
        shutil.rmtree(home)
    assert copy.cli("run", "--json")["baseline_id"]
    assert not copy.endpoint.stats
    assert "telemetry:\n  enabled: false" in (home / "dagster.yaml").read_text()
