"""The warehouse's format: private tables from `migrations/`, and public views from `views/`."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import duckdb

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.keys import digest
from relevance_assets.warehouse.database import Database, opened
from relevance_assets.warehouse.tables import tables

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


class _SchemaVersion(NamedTuple):
    version: int  # how many migrations a file has had
    views: str  # a digest of their definitions


def is_current(db: Database) -> bool:
    return _stored_format(db) == _current_format()


def is_blank(db: Database) -> bool:
    """Whether the file has none of our tables."""
    return _stored_format(db).version == 0


def migrate(db: Database, path: Path | str) -> None:
    """Bring the tables and views up to date, all or nothing. A newer format is left untouched."""
    stored, current = _stored_format(db), _current_format()
    if stored == current:
        return
    if stored.version > current.version:
        raise RelevanceError(
            f"{path} has format {stored.version}, and this version of relevance-assets reads up to "
            f"{current.version}. It was left untouched: upgrade relevance-assets."
        )
    db.connection.begin()
    db.execute("CREATE SCHEMA IF NOT EXISTS internal")
    for migration in MIGRATIONS[stored.version :]:
        db.execute(migration.read_text(encoding="utf-8"))
    for table in tables().values():
        db.execute(table.ddl)
    db.execute(
        "CREATE OR REPLACE TABLE internal.format AS SELECT $version AS version, $views AS views",
        version=current.version,
        views=current.views,
    )
    db.connection.commit()


@cache
def column_types() -> dict[str, dict[str, str]]:
    """Each public table's columns with their SQL types, without touching any project."""
    with opened(":memory:") as db:
        migrate(db, "memory")
        return {
            name: {row["column_name"]: row["column_type"] for row in db.rows(f"DESCRIBE {name}")}
            for name in tables()
        }


def _stored_format(db: Database) -> _SchemaVersion:
    try:
        (row,) = db.execute("SELECT version, views FROM internal.format").fetchall()
    except duckdb.CatalogException:
        return _SchemaVersion(0, "")
    return _SchemaVersion(*row)


def _current_format() -> _SchemaVersion:
    return _SchemaVersion(len(MIGRATIONS), _views_digest())


@cache
def _views_digest() -> str:
    return digest([table.ddl for table in tables().values()])
