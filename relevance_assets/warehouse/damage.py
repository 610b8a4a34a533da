"""Tells a damaged warehouse file from a sound one, and says what to do about it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.warehouse.database import Database

_SIGNS = re.compile("not a valid DuckDB|corrupt|could not read|serializ|replaying WAL", re.I)
_FILE_FAULTS = (
    duckdb.IOException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.SerializationException,
)
_HEADERS = 3 * 4096  # bytes before a file's first block


def read_whole(db: Database) -> None:
    """Raises if a part of the file is missing or fails its checksum, which only reading shows."""
    tables = db.execute(
        """SELECT table_name FROM duckdb_tables()
        WHERE database_name = current_database() AND schema_name = 'internal'"""
    ).fetchall()
    if reads := [f"SELECT max(hash(*COLUMNS(*))) FROM internal.{name}" for (name,) in tables]:
        db.execute(" UNION ALL ".join(reads)).fetchall()


def check_length(db: Database, path: Path) -> None:
    """A file that was cut short may still open. Writing to it would hide where it ended."""
    used = db.value(
        """SELECT used_blocks * block_size FROM pragma_database_size()
        WHERE database_name = current_database()"""
    )
    if path.stat().st_size < _HEADERS + used:
        read_whole(db)


@contextmanager
def explained(path: Path, if_damaged: str) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        # A failed checksum comes as the base class. Other subclasses are faults of a query.
        if type(error) is not duckdb.Error and not isinstance(error, _FILE_FAULTS):
            raise
        cause = str(error).partition("\n")[0].rstrip(".!")
        if _SIGNS.search(cause):
            raise RelevanceError(
                f"{path} is damaged, and was left as it is. {if_damaged}\nDuckDB says: {cause}."
            ) from None
        raise RelevanceError(
            f"{path} can't be used: {cause}.\nCheck that the disk has room, and that other "
            "programs open relevance.duckdb rather than warehouse.duckdb."
        ) from None
