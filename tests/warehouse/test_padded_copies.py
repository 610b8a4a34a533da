"""Earlier releases published copies whose lists and maps are padded."""

import pytest

from relevance_assets.warehouse.database import opened
from relevance_assets.warehouse.warehouse import Warehouse
from tests.compatibility.support import unpack

TABLES = "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()"


def table_names(db):
    return [name for (name,) in db.execute(TABLES).fetchall()]


def contents(db, names):
    return {
        name: (
            db.execute(f"DESCRIBE internal.{name}").fetchall(),
            sorted(map(repr, db.execute(f"FROM internal.{name}").fetchall())),
        )
        for name in names
    }


@pytest.mark.parametrize("release", ["237b628", "ad47e14"])
def test_a_padded_copy_is_read_and_restored_with_equal_rows(tmp_path, monkeypatch, release):
    store = Warehouse(unpack(tmp_path, release) / "project" / ".relevance")
    with opened(store.published.resolve(), read_only=True) as db:
        assert "cases_padded" in table_names(db)
    with store.open() as db:
        names = table_names(db)
        own = contents(db, names)
    store.path.unlink()

    with monkeypatch.context() as patch:
        patch.setattr(Warehouse, "is_read_only", True)
        with store.open() as db:
            assert contents(db, ["cases", "evaluations", "labels"]).items() <= own.items()
    with store.open() as db:
        assert sorted(table_names(db)) == sorted(names)
        assert contents(db, names) == own
