"""The published copy: what analysts open, and what a lost warehouse is restored from.

Each copy has a folder of its own under `published/`, and a link leads to the last. That copy is
given up only once its successor has been read whole, and holds all of its labels and pins.
"""

import filecmp
import logging
import os
import secrets
import shutil
from pathlib import Path

import duckdb

from relevance_assets.domain.evaluations import new_id
from relevance_assets.warehouse import damage, padded_copies
from relevance_assets.warehouse.database import Database, log_of, opened, opened_apart

# What people made, which no command deletes and no run could make again.
_IRREPLACEABLE = {"labels": "label_id", "baselines": "dataset, evaluation_id, pinned_at"}
_log = logging.getLogger(__name__)


def is_up_to_date(source: Path, link: Path) -> bool:
    """Whether analysts have these very bytes. A change shows in the header, so a no is quick."""
    if not link.is_symlink() or not link.exists():
        return False
    was_written_to = log_of(link.resolve()).exists()
    filecmp.clear_cache()  # it trusts a file's size and time
    return not was_written_to and filecmp.cmp(source, link, shallow=False)


def publish(source: Path, link: Path) -> None:
    last, copies = latest(link), link.with_name("published")
    # A new name each time: a client that wrote to the last copy left its own log there.
    folder = copies / secrets.token_hex(8)
    folder.mkdir(parents=True)
    draft, copy, new_link = folder / "draft", folder / link.name, folder / "link"
    try:
        shutil.copyfile(source, draft)
        with opened_apart(draft) as db:
            _read_in_little_memory(db)
            has_lost = last is not None and _lacks_part_of(db, last, scratch=folder / "other")
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.rename(copy)
        new_link.symlink_to(copy.relative_to(link.parent))
        if last and has_lost:
            _keep_aside(last, link, source)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    new_link.replace(link)
    for other in copies.iterdir():
        if other != folder:
            shutil.rmtree(other, ignore_errors=True)


def _read_in_little_memory(db: Database) -> None:
    """Without a limit, DuckDB would keep the whole file. Only very long texts need more."""
    try:
        db.execute("SET memory_limit = '128MB'")
        damage.read_whole(db)
    except duckdb.OutOfMemoryException:
        db.execute("RESET memory_limit")
        damage.read_whole(db)
    db.execute("RESET memory_limit")


def latest(link: Path) -> Path | None:
    """The last copy, also if the link to it is gone. An emptied file is no copy."""
    found = [link] if link.exists() else link.with_name("published").glob(f"*/{link.name}")
    copies = [copy.resolve() for copy in found if copy.stat().st_size]
    return max(copies, key=lambda copy: copy.stat().st_mtime_ns, default=None)


def restore(copy: Path, target: Path) -> None:
    advice = (
        "The warehouse, which was to be restored from it, is gone too. Put a backup of either in "
        "its place, or move this file away to start a new history."
    )
    try:
        with damage.explained(copy, advice):
            shutil.copyfile(copy, target)
            with opened(target) as db:
                damage.read_whole(db)
                padded_copies.unpad(db)
    except BaseException:
        target.unlink(missing_ok=True)
        raise


def set_aside(state: Path, *paths: Path) -> None:
    """Moves files that hold anything out of the way."""
    if found := [path for path in paths if path.exists() and path.stat().st_size]:
        folder = _new_folder(state)
        for path in found:
            path.rename(folder / path.name)


def _keep_aside(last: Path, link: Path, source: Path) -> None:
    kept = _new_folder(link.parent) / link.name
    shutil.copyfile(last, kept)
    _log.warning(
        "The warehouse lacks labels or baselines that its last published copy had, so "
        "that copy is kept as %s. To go back to it, copy it over %s, and move %s away.",
        kept,
        link,
        source,
    )


def _new_folder(state: Path) -> Path:
    folder = state / "set-aside" / new_id()
    folder.mkdir(parents=True)
    return folder


def _lacks_part_of(db: Database, last: Path, scratch: Path) -> bool:
    """As after the warehouse was emptied, or replaced by an old backup."""
    try:
        try:
            other = db.attach(last, read_only=True)
        except duckdb.Error:  # a client may have it open for writing
            other = db.attach(shutil.copyfile(last, scratch), read_only=True)
        return any(
            db.value(
                f"SELECT 1 FROM {other}.internal.{table} ANTI JOIN internal.{table} USING ({key})"
            )
            for table, key in _IRREPLACEABLE.items()
        )
    except duckdb.Error:
        return False  # it is damaged itself
    finally:
        scratch.unlink(missing_ok=True)
