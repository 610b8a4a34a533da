"""Each store in turn is emptied, cut short and removed. One project is made, and copied."""

import os
import shutil
import sqlite3
from contextlib import closing

import duckdb
import pytest

from relevance_assets.defs.instance import explaining_damage, open_instance
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.project import archive
from relevance_assets.project.epochs import leave_lost_epochs
from relevance_assets.warehouse.tables import tables
from relevance_assets.warehouse.warehouse import Warehouse
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Workspace, case, without_suites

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
        made.whole = True  # for a run history
        made.write(outputs())
        with without_suites():
            made.cli("run")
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


def label_count(workspace):
    with workspace.project.warehouse.open() as db:
        return db.value("SELECT count(*) FROM labels")


def leaves_its_epoch(workspace):
    """Whether the next run starts a new epoch, and so has the baseline's outputs judged again."""
    project = workspace.project
    with project.ledger() as ledger, project.warehouse.open() as db:
        moved = leave_lost_epochs(db, ledger, ["judge-a"])
        assert ledger.epoch("judge-a") == (2 if moved else 1)
    return bool(moved)


def test_after_the_ledger_is_lost_a_changed_model_is_not_blamed_on_the_system(copy):
    state(copy, "ledger.sqlite").unlink()
    copy.endpoint.script(harsher=1)
    summary = copy.evaluate(outputs("-new"))
    change = summary.drift.reports[0]
    assert (change.judge_effect, change.system_effect) == (-1, 0)
    assert [one.kind for one in summary.alerts] == ["judge"]
    assert copy.sql("SELECT DISTINCT epoch FROM judge_version ORDER BY 1") == [(1,), (2,)]
    copy.endpoint.script()
    copy.cli("gate", status=3)  # too few cases to pass, but no failure
    assert not copy.endpoint.stats


def test_an_intact_ledger_keeps_its_epoch(copy):
    assert not leaves_its_epoch(copy)


def test_an_emptied_ledger_is_lost(copy):
    HARMS["emptied"](state(copy, "ledger.sqlite"))
    assert leaves_its_epoch(copy)


def test_a_truncated_ledger_is_refused_and_kept(copy):
    ledger = state(copy, "ledger.sqlite")
    HARMS["truncated"](ledger)
    before = ledger.read_bytes()
    assert ledger.name in copy.cli("gate", status=2).output
    assert ledger.read_bytes() == before


def test_a_ledger_that_kept_its_epochs_but_no_verdicts_is_lost_too(copy):
    with closing(sqlite3.connect(state(copy, "ledger.sqlite"))) as db, db:
        db.execute("DELETE FROM verdicts")
    assert leaves_its_epoch(copy)


@pytest.fixture(scope="module")
def twin(original, tmp_path_factory):
    """Another project, whose harsher model got the same requests. It has an export."""
    made = Workspace(tmp_path_factory.mktemp("twin"), original.endpoint)
    made.endpoint.script(harsher=1)
    made.evaluate(outputs())
    archive.export_baselines(made.project, made.root / "twin.zip")
    return made


def test_a_new_ledger_with_the_same_requests_in_it_is_not_taken_for_the_old_one(twin, copy):
    state(copy, "ledger.sqlite").unlink()
    with pytest.raises(RelevanceError, match=r"twin\.zip"):
        archive.import_baselines(copy.project, twin.root / "twin.zip")
    shutil.copyfile(state(twin, "ledger.sqlite"), state(copy, "ledger.sqlite"))
    assert leaves_its_epoch(copy)


def test_an_export_brings_a_lost_ledger_back_even_after_the_loss_was_noticed(copy, tmp_path):
    archive.export_baselines(copy.project, tmp_path / "backup.zip")
    state(copy, "ledger.sqlite").unlink()
    assert copy.cli("run", "--dry-run", "--json")["requests"] > 0
    archive.import_baselines(copy.project, tmp_path / "backup.zip")
    assert not leaves_its_epoch(copy)
    assert copy.cli("run", "--dry-run", "--json")["requests"] == 0


@pytest.fixture(scope="module")
def intact(original):
    found = contents(original)
    assert len(found["labels"]) == CASES
    return found


@pytest.mark.parametrize("harm", ["emptied", "removed", "without tables"])
def test_a_lost_warehouse_comes_back_whole_from_its_published_copy(intact, copy, harm, caplog):
    warehouse = state(copy, "warehouse.duckdb")
    HARMS.get(harm, HARMS["removed"])(warehouse)
    if harm == "without tables":
        duckdb.connect(warehouse).close()
    assert contents(copy) == intact
    assert str(warehouse) in caplog.text


def test_a_truncated_warehouse_is_refused_and_runs_go_on_once_it_is_moved_away(intact, copy):
    files = [state(copy, "warehouse.duckdb"), state(copy, "relevance.duckdb")]
    HARMS["truncated"](files[0])
    before = [file.read_bytes() for file in files]
    assert "warehouse.duckdb" in copy.cli("gate", status=2).output
    assert [file.read_bytes() for file in files] == before
    files[0].unlink()
    summary = copy.evaluate()
    assert summary.usage.requests == 0
    assert summary.evaluation.baseline_id == intact["baselines"][0][1]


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
    with pytest.raises(RelevanceError, match=store.path.name):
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
    assert label_count(copy) == CASES


def test_with_the_warehouse_gone_a_damaged_copy_is_refused_and_kept(copy):
    published = state(copy, "relevance.duckdb")
    HARMS["truncated"](published)
    before = published.read_bytes()
    state(copy, "warehouse.duckdb").unlink()
    assert published.name in copy.cli("gate", status=2).output
    assert published.read_bytes() == before
    assert not state(copy, "warehouse.duckdb").exists()


def test_the_copy_is_found_without_its_link_and_a_stray_log_is_kept(copy):
    state(copy, "relevance.duckdb").unlink()
    state(copy, "warehouse.duckdb").unlink()
    state(copy, "warehouse.duckdb.wal").write_text("the last changes")
    assert label_count(copy) == CASES
    assert [log.read_text() for log in state(copy, "set-aside").glob("*/*")] == ["the last changes"]


@pytest.mark.parametrize("harm", HARMS)
def test_a_lost_published_copy_is_made_again(copy, harm):
    HARMS[harm](state(copy, "relevance.duckdb"))
    assert copy.cli("sql", "SELECT count(*) FROM labels", "--json")["rows"] == [[CASES]]
    assert copy.sql("SELECT count(*) FROM evaluations") == [(1,)]


def harm_run_history(workspace, harm):
    home = state(workspace, "dagster")
    for path in [*home.rglob("*.db"), home / "dagster.yaml"]:
        HARMS[harm](path)
    return home


def assert_without_telemetry(home):
    assert "telemetry:\n  enabled: false" in (home / "dagster.yaml").read_text()


def test_an_emptied_run_history_changes_no_result(copy):
    home = harm_run_history(copy, "emptied")
    copy.whole = True
    with without_suites():
        assert copy.cli("run", "--json")["baseline_id"]
    assert not copy.endpoint.stats
    assert_without_telemetry(home)


def test_a_removed_run_history_starts_anew(copy):
    home = harm_run_history(copy, "removed")
    with open_instance(copy.project) as instance:
        assert instance.get_runs() == []
    assert_without_telemetry(home)


def test_a_truncated_run_history_is_refused(copy):
    home = harm_run_history(copy, "truncated")
    copy.whole = True
    assert str(home) in copy.cli("gate", status=2).output


@pytest.mark.wording
class TestMessages:
    @pytest.mark.parametrize(
        ("name", "words"),
        [("ledger.sqlite", "is damaged"), ("warehouse.duckdb", "is damaged.*Move it away")],
    )
    def test_of_a_truncated_store(self, copy, name, words):
        HARMS["truncated"](state(copy, name))
        with pytest.raises(RelevanceError, match=words), copy.run():
            pass

    def test_of_a_truncated_run_history(self, copy):
        harm_run_history(copy, "truncated")
        refusal = pytest.raises(RelevanceError, match="move that folder away")
        with refusal, explaining_damage(copy.project), open_instance(copy.project) as instance:
            instance.get_runs()

    def test_of_a_lost_ledger(self, twin, copy):
        state(copy, "ledger.sqlite").unlink()
        with pytest.raises(RelevanceError, match="may be another judge"):
            archive.import_baselines(copy.project, twin.root / "twin.zip")
        assert "The ledger lacks verdicts" in copy.cli("run", "--dry-run").output
        copy.evaluate()
        ((message,),) = copy.sql("SELECT message FROM alerts")
        assert message.startswith("The ledger has lost")

    def test_of_a_lost_warehouse(self, copy, caplog):
        state(copy, "warehouse.duckdb").unlink()
        label_count(copy)
        assert "has been restored" in caplog.text
        state(copy, "warehouse.duckdb").unlink()
        HARMS["truncated"](state(copy, "relevance.duckdb"))
        with pytest.raises(RelevanceError, match="is gone too"):
            label_count(copy)
