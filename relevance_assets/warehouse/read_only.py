"""Finds a file to read in a folder that we may not write to, where nothing can be published."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import duckdb

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.warehouse import copies, padded_copies, schema
from relevance_assets.warehouse.database import Database, log_of, opened, opened_apart

_MIGRATED: dict[tuple[Path, int], Path] = {}  # one copy for each source and time of its last change


def readable_copy(warehouse: Path, link: Path, fill_in: Callable[[Database], None]) -> Path:
    """The published copy if it has today's format, or else a temporary warehouse that has."""
    published = link.resolve()
    with suppress(duckdb.Error), opened_apart(published) as db:
        if schema.is_current(db):
            return published
    source = warehouse if warehouse.exists() else copies.latest(link)
    if source is None:
        raise RelevanceError(f"There is no evaluation in {warehouse.parent}, which is read-only.")
    state = source, source.stat().st_mtime_ns
    if state not in _MIGRATED:
        _MIGRATED[state] = _migrated_copy(source, fill_in)
    return _MIGRATED[state]


def _migrated_copy(source: Path, fill_in: Callable[[Database], None]) -> Path:
    folder = tempfile.mkdtemp(prefix="relevance-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, source.name)
    shutil.copyfile(source, copy)
    if log_of(source).exists():
        shutil.copyfile(log_of(source), log_of(copy))
    with opened(copy) as db:
        padded_copies.unpad(db)
        schema.migrate(db, source)
        fill_in(db)
    return copy
