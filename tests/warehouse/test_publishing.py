"""The copy that analysts open: when it is made anew, and who can read it meanwhile."""

import os
import shutil
import subprocess
import sys

import duckdb
import pytest

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.warehouse import open_connection
from relevance_assets.warehouse.warehouse import Warehouse
from tests.warehouse.test_warehouse import pin

HOLD = """
import duckdb, sys
db = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
print("open", flush=True)
sys.stdin.read()
"""
PINS = "SELECT list(dataset ORDER BY dataset) FROM baselines"


@pytest.fixture
def store(tmp_path):
    store = Warehouse(tmp_path)
    pin(store, "first")
    store.publish()
    return store


def published(store, query=PINS):
    with duckdb.connect(store.published, read_only=True) as analyst:
        return analyst.execute(query).fetchall()[0][0]


def test_a_new_copy_is_made_only_after_a_change(store):
    copy = store.published.resolve()
    with store.open() as db:
        db.replace("gate_results", "none such", [])
    with store.open() as db, db.rolled_back():
        pin(store, "never")
    store.publish()
    assert store.published.resolve() == copy

    with store.open() as db:
        db.execute("UPDATE internal.baselines SET dataset = 'fir5t'")
    store.publish()
    assert published(store) == ["fir5t"]
    assert not copy.exists()


def test_rows_that_another_program_added_are_published_too(store):
    with duckdb.connect(store.path) as other:
        other.execute("INSERT INTO internal.texts VALUES ('a', 'A')")
    store.publish()
    assert published(store, "SELECT text FROM internal.texts") == "A"


def test_a_backup_with_the_warehouses_size_and_time_is_not_taken_for_it(store, tmp_path):
    shutil.copyfile(store.path, tmp_path / "backup")
    pin(store, "second")
    store.publish()
    store.publish()
    before = store.path.stat()
    shutil.copyfile(tmp_path / "backup", store.path)
    pin(store, "other!")
    os.utime(store.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    store.publish()
    assert published(store) == ["first", "other!"]


@pytest.mark.parametrize("checkpoint", ["enable", "disable"])
def test_what_an_analyst_wrote_is_gone_from_the_next_copy(store, checkpoint):
    with duckdb.connect(store.published) as analyst:
        analyst.execute(f"PRAGMA {checkpoint}_checkpoint_on_shutdown")
        analyst.execute("UPDATE internal.baselines SET reason = 'mine'")
    store.publish()
    assert published(store, "SELECT reason FROM baselines") == ""


def test_a_copy_that_is_open_is_never_written_to(store):
    with store.published.open("rb") as held:
        before = held.read()
        pin(store, "second")
        store.publish()
        held.seek(0)
        assert held.read() == before


@pytest.mark.parametrize("read_only", [True, False])
def test_an_analysts_connection_holds_up_nothing_and_copies_do_not_pile_up(store, read_only):
    command = [sys.executable, "-c", HOLD, store.published, str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as analyst:
        assert analyst.stdout.readline() == b"open\n"
        with store.analyst() as other:
            assert other.execute(PINS).fetchall() == [(["first"],)]
        pin(store, "second")
        store.publish()
        analyst.kill()
    assert published(store) == ["first", "second"]
    assert len(list((store.folder / "published").iterdir())) == 1


@pytest.mark.parametrize("lost", [None, "relevance.duckdb"])
def test_a_read_only_folder_is_read_and_refuses_writes(store, monkeypatch, lost):
    if lost:
        (store.folder / lost).unlink()
    files = {path: path.stat().st_mtime_ns for path in store.folder.rglob("*")}
    monkeypatch.setattr(Warehouse, "is_read_only", True)  # root may write anywhere
    with store.open() as db, Warehouse(store.folder / ".." / store.folder.name).open() as other:
        assert db.value(PINS) == other.value(PINS) == ["first"]
    with store.open_published() as db:
        assert db.value(PINS) == ["first"]
    with store.analyst() as analyst:
        assert analyst.execute(PINS).fetchall() == [(["first"],)]
    for write in (lambda: pin(store, "never"), store.publish):
        with pytest.raises(RelevanceError, match=store.folder.name):
            write()
    assert {path: path.stat().st_mtime_ns for path in store.folder.rglob("*")} == files


def test_a_kept_warehouse_rolls_back_an_error_and_lets_others_in(tmp_path, monkeypatch):
    monkeypatch.setattr(open_connection, "IDLE", 0.01)
    store = Warehouse(tmp_path)
    other = "from filelock import FileLock; import sys; FileLock(sys.argv[1]).acquire(timeout=60)"
    with store.kept_open():
        pin(store, "first")
        with pytest.raises(KeyError), store.open():
            pin(store, "never")
            raise KeyError
        pin(store, "second")
        subprocess.run([sys.executable, "-c", other, tmp_path / "warehouse.lock"], check=True)
        pin(store, "third")
    with store.open() as db:
        assert db.value(PINS) == ["first", "second", "third"]


def test_a_kept_warehouse_explains_a_fault_of_the_file(store):
    with pytest.raises(RelevanceError, match=store.path.name), store.kept_open(), store.open():
        raise duckdb.IOException("No space left on device")
