"""The warehouse: a private DuckDB file, and the copy of it that analysts open.

DuckDB lets one process write a file only while nobody else has it open. So runs take turns on
the private file, briefly, and analysts get a copy behind a link that is swapped in one step.
"""

import atexit
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import duckdb
from filelock import FileLock

from relevance_assets.domain.cases import digest
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.warehouse import copies, damage, transfer
from relevance_assets.warehouse.copies import log_of
from relevance_assets.warehouse.database import Database, connect, opened, opened_apart
from relevance_assets.warehouse.keeping import Keeper
from relevance_assets.warehouse.old_clients import unpad_nested_columns
from relevance_assets.warehouse.tables import tables

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
_OPEN: dict[tuple[int, Path], Database] = {}  # by thread and file
_KEPT: dict[tuple[int, Path], Keeper] = {}
_READING = threading.RLock()  # DuckDB attaches a file only once in a process
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Warehouse:
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "warehouse.duckdb"

    @property
    def published(self) -> Path:
        return self.folder / "relevance.duckdb"

    @property
    def is_read_only(self) -> bool:
        return self.folder.exists() and not os.access(self.folder, os.W_OK)

    @contextmanager
    def open(self) -> Iterator[Database]:
        """One transaction, with the file to ourselves. Keep it short. A nested one joins it."""
        own = threading.get_ident(), self.path
        if own in _OPEN:
            yield _OPEN[own]
            return
        writer = _KEPT[own].use if own in _KEPT else self._writer
        with self._reader() if self.is_read_only else writer() as db:
            db.connection.begin()
            db.changes.clear()  # a migration's, after which a copy is made whole in any case
            _OPEN[own] = db
            try:
                yield db
            finally:
                del _OPEN[own]
            db.commit()

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For work of many short transactions. Others still get their turn in any pause."""
        own = threading.get_ident(), self.path
        if own in _KEPT:
            yield
            return
        _KEPT[own] = Keeper(self._writer)
        try:
            yield
        finally:
            _KEPT.pop(own).release()

    @contextmanager
    def open_published(self) -> Iterator[Database]:
        """The last published copy, to read. It waits for no run, and holds none up.

        An `open` inside it joins it, and so can't write.
        """
        own = threading.get_ident(), self.path
        if own in _OPEN:
            yield _OPEN[own]
            return
        with self._published() as db:
            _OPEN[own] = db
            try:
                yield db
            finally:
                del _OPEN[own]

    def publish(self) -> None:
        """Give analysts the present state. One who has the last copy open keeps reading it."""
        with self._turn():
            self._checkpoint()
            copies.publish(self.path, self.published)

    def extract(self, other: "Warehouse", evaluation_ids: Collection[str]) -> None:
        """Copy these evaluations, and the labels, into another warehouse."""
        with self._turn():
            self._checkpoint()
            with other.open() as db, self._explained():
                transfer.copy(db, self.path, evaluation_ids, history=False)

    def drop(self, evaluation_ids: Collection[str], *, calls: bool = False) -> None:
        """By writing the rest anew: a DuckDB file never shrinks, and a kill then loses nothing.

        With `calls`, also the calls that no remaining evaluation made or rests on.
        """
        with self._turn(), tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            with self._prepared() as db:
                db.execute("CHECKPOINT")  # no log may be left for the new file to inherit
                stored = db.execute(
                    """SELECT evaluation_id, evaluation_id IN (SELECT evaluation_id FROM baselines)
                    FROM internal.evaluations"""
                ).fetchall()
            kept = [own for own, pinned in stored if pinned or own not in evaluation_ids]
            with (fresh := Warehouse(Path(scratch))).open() as db, self._explained():
                transfer.copy(db, self.path, kept, history=True, all_calls=not calls)
            fresh.path.replace(self.path)

    def analyst(self) -> duckdb.DuckDBPyConnection:
        """A read-only connection that holds up no run, however long it is kept."""
        if self.is_read_only:
            return connect(self._readable(), access_mode="read_only")
        with self.open():
            pass  # refuses a newer format, and migrates an older one
        try:
            with ExitStack() as held:
                connection = held.enter_context(connect(self.published, access_mode="read_only"))
                if _is_current(Database(connection), self.published):
                    held.pop_all()
                    return connection
        except (duckdb.Error, FileNotFoundError):
            pass  # not published yet, or damaged, or somebody has the copy open for writing
        self.publish()
        return connect(self.published, access_mode="read_only")

    @contextmanager
    def _published(self) -> Iterator[Database]:
        with ExitStack() as held:
            for _ in range(2):  # a run may replace the copy between finding and opening it
                with suppress(duckdb.Error, FileNotFoundError):
                    db = held.enter_context(opened_apart(copy := self.published.resolve()))
                    if _is_current(db, copy):
                        break
            else:
                self.analyst().close()  # publishes, where it can
                copy = self._readable() if self.is_read_only else self.published.resolve()
                db = held.enter_context(opened_apart(copy))
            yield db

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self.is_read_only:
            raise self._not_writable()
        self.folder.mkdir(parents=True, exist_ok=True)
        if keeper := _KEPT.get((threading.get_ident(), self.path)):
            keeper.release()
        # A keeper's timer may end the turn, from another thread.
        with FileLock(self.folder / "warehouse.lock", thread_local=False), self._explained():
            yield

    @contextmanager
    def _writer(self) -> Iterator[Database]:
        with self._turn(), self._prepared() as db:
            yield db

    @contextmanager
    def _prepared(self) -> Iterator[Database]:
        """The file in today's format, created or restored if need be. For one whose turn it is."""
        if self.path.exists() and self.path.stat().st_size:
            with opened(self.path) as db:
                damage.check_length(db, self.path)
                # A client that opens a missing file makes one without tables.
                if (found := _format(db))[0] or not copies.latest(self.published):
                    if found != _current_format():
                        migrate(db, self.path)
                    yield db
                    return
        self._create(copies.latest(self.published))
        with opened(self.path) as db:
            migrate(db, self.path)
            yield db

    def _checkpoint(self) -> None:
        with self._prepared() as db:
            db.execute("CHECKPOINT")  # a killed run may have left a log to fold in

    def _create(self, copy: Path | None) -> None:
        """Made aside, since DuckDB can't open a file whose header a kill left unwritten."""
        draft = self.path.with_suffix(".new")
        for left in (draft, log_of(draft)):
            left.unlink(missing_ok=True)
        copies.drop_spare(self.published)
        if copy:
            copies.restore(copy, draft)
        else:
            with opened(draft):
                pass
        # A log without its file may hold the last changes, and must not be played into ours.
        copies.set_aside(self.folder, self.path, log_of(self.path))
        draft.replace(self.path)
        if copy:
            _log.warning(
                "%s was missing or empty, and has been restored from its published copy of %s UTC.",
                self.path,
                f"{datetime.fromtimestamp(copy.stat().st_mtime, UTC):%Y-%m-%d %H:%M}",
            )

    @contextmanager
    def _reader(self) -> Iterator[Database]:
        """In a read-only folder. It takes no turn, and holds up no run of the folder's owner."""
        with _READING, self._explained(), _attached(self._readable()) as db:
            try:
                yield db
            except duckdb.InvalidInputException as error:
                if "read-only" in str(error):
                    raise self._not_writable() from None
                raise

    def _readable(self) -> Path:
        """The published copy if it has today's format, or else a temporary warehouse that has."""
        with _READING, suppress(duckdb.Error), _attached(copy := self.published.resolve()) as db:
            if _format(db) == _current_format():
                return copy
        source = self.path if self.path.exists() else copies.latest(self.published)
        if source is None:
            raise RelevanceError(f"There is no evaluation in {self.folder}, which is read-only.")
        with _READING, self._explained():
            return _temporary(source, source.stat().st_mtime_ns)

    def _not_writable(self) -> RelevanceError:
        return RelevanceError(f"{self.folder} is read-only, and this command has to write there.")

    def _explained(self) -> AbstractContextManager[None]:
        return damage.explained(
            self.path,
            "Move it away and run the command again: the warehouse is then restored from its "
            "published copy, with the labels, baselines and history."
            if copies.latest(self.published)
            else "Put a backup in its place, or move it away to start a new history.",
        )


def _is_current(db: Database, copy: Path) -> bool:
    """Whether a published copy has today's format. Raises if it was cut short."""
    damage.check_length(db, copy)
    return _format(db) == _current_format()


@contextmanager
def _attached(path: Path) -> Iterator[Database]:
    with opened(":memory:") as db:
        db.execute(f"USE {db.attach(path, read_only=True)}")
        yield db


@cache
def _temporary(source: Path, changed_at: int) -> Path:
    """A copy in today's format, made once for each state of the source."""
    folder = tempfile.mkdtemp(prefix="relevance-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, source.name)
    for part, target in ((source, copy), (log_of(source), log_of(copy))):
        if part.exists():
            shutil.copyfile(part, target)
    with opened(copy) as db:
        unpad_nested_columns(db)
        migrate(db, source)
    return copy


def migrate(db: Database, path: Path | str) -> None:
    """Bring the tables and views up to date, all or nothing. A newer format is left untouched."""
    found = _format(db)
    if found == _current_format():
        return
    if found[0] > len(MIGRATIONS):
        raise RelevanceError(
            f"{path} has format {found[0]}, and this version of relevance-assets reads up to "
            f"{len(MIGRATIONS)}. It was left untouched: upgrade relevance-assets."
        )
    db.connection.begin()
    db.execute("CREATE SCHEMA IF NOT EXISTS internal")
    for migration in MIGRATIONS[found[0] :]:
        db.execute(migration.read_text(encoding="utf-8"))
    for table in tables().values():
        db.execute(table.ddl)
    db.execute(
        "CREATE OR REPLACE TABLE internal.format AS SELECT $version AS version, $views AS views",
        version=len(MIGRATIONS),
        views=_current_format()[1],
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


def _format(db: Database) -> tuple[int, str]:
    try:
        (found,) = db.execute("SELECT version, views FROM internal.format").fetchall()
    except duckdb.CatalogException:
        return 0, ""
    return found


def _current_format() -> tuple[int, str]:
    return len(MIGRATIONS), digest([table.ddl for table in tables().values()])
