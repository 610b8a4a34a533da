"""Finds a file to read in a folder that we may not write to, where nothing can be published."""

import atexit
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.warehouse import copies, padded_copies, schema
from relevance_assets.warehouse.database import log_of, opened, opened_apart


def readable_copy(warehouse: Path, link: Path) -> Path:
    """The published copy if it has today's format, or else a temporary warehouse that has."""
    published = link.resolve()
    with suppress(duckdb.Error), opened_apart(published) as db:
        if schema.is_current(db):
            return published
    source = warehouse if warehouse.exists() else copies.latest(link)
    if source is None:
        raise RelevanceError(f"There is no evaluation in {warehouse.parent}, which is read-only.")
    return _migrated_copy(source, source.stat().st_mtime_ns)


@cache
def _migrated_copy(source: Path, changed_at: int) -> Path:
    """`changed_at` is for the cache: one copy is made for each state of the source."""
    folder = tempfile.mkdtemp(prefix="relevance-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, source.name)
    shutil.copyfile(source, copy)
    if log_of(source).exists():
        shutil.copyfile(log_of(source), log_of(copy))
    with opened(copy) as db:
        padded_copies.unpad(db)
        schema.migrate(db, source)
    return copy
