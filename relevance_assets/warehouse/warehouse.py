"""The warehouse: a private DuckDB file, and the copy of it that analysts open.

DuckDB lets one process write a file only while nobody else has it open. So runs take turns on
the private file, briefly, and analysts get a copy behind a link that is swapped in one step.
"""

import logging
import os
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import duckdb
from filelock import FileLock

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.warehouse import copies, damage, read_only, schema, transfer
from relevance_assets.warehouse.database import Database, connect, log_of, opened, opened_apart
from relevance_assets.warehouse.open_connection import OpenConnection

_ThreadAndFile = tuple[int, Path]
_IN_USE: dict[_ThreadAndFile, Database] = {}  # what a nested `open` joins
_KEPT_OPEN: dict[_ThreadAndFile, OpenConnection] = {}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Warehouse:
    folder: Path
    # Works out what an older format lacks and SQL alone can't. It runs before anything is read.
    fill_in: Callable[[Database], None] = field(default=lambda _: None, compare=False)

    @property
    def path(self) -> Path:
        return self.folder / "warehouse.duckdb"

    @property
    def published(self) -> Path:
        return self.folder / "relevance.duckdb"

    @property
    def is_read_only(self) -> bool:
        return self.folder.exists() and not os.access(self.folder, os.W_OK)

    def open(self) -> AbstractContextManager[Database]:
        """One transaction, with the file to ourselves. Keep it short. A nested one joins it."""
        return self._joining(self._transaction())

    def open_published(self) -> AbstractContextManager[Database]:
        """The last published copy, to read. It waits for no run, and holds none up.

        An `open` inside it joins it, and so can't write.
        """
        return self._joining(self._published_copy())

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For work of many short transactions. Others still get their turn in any pause."""
        key = self._thread_and_file()
        if key in _KEPT_OPEN:
            yield
            return
        _KEPT_OPEN[key] = OpenConnection(self._to_write)
        try:
            yield
        finally:
            _KEPT_OPEN.pop(key).close()

    def publish(self) -> None:
        """Give analysts the present state. One who has the last copy open keeps reading it."""
        with self._at_rest():
            if not copies.is_up_to_date(self.path, self.published):
                copies.publish(self.path, self.published)

    def analyst(self) -> duckdb.DuckDBPyConnection:
        """A read-only connection that holds up no run, however long it is kept."""
        if self.is_read_only:
            return connect(self._readable_copy(), access_mode="read_only")
        with self.open():
            pass  # refuses a newer format, and migrates an older one
        with suppress(duckdb.Error, FileNotFoundError), ExitStack() as unless_returned:
            connection = connect(self.published, access_mode="read_only")
            unless_returned.enter_context(connection)
            if _is_usable(Database(connection), self.published):
                unless_returned.pop_all()
                return connection
        # There is no copy yet, or it is old or damaged, or somebody has it open for writing.
        with self._at_rest():
            copies.publish(self.path, self.published)
        return connect(self.published, access_mode="read_only")

    def extract(self, other: "Warehouse", evaluation_ids: Collection[str]) -> None:
        """Copy these evaluations, and the labels, into another warehouse."""
        with self._at_rest(), other.open() as db, self._explained():
            transfer.copy(db, self.path, evaluation_ids, history=False)

    def drop(self, evaluation_ids: Collection[str], *, calls: bool = False) -> None:
        """By writing the rest anew: a DuckDB file never shrinks, and a kill then loses nothing.

        A pinned evaluation stays. With `calls`, the calls that no remaining evaluation made or
        rests on go too.
        """
        with self._at_rest(), tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            with opened(self.path, read_only=True) as db:
                stored = db.execute(
                    """SELECT evaluation_id, evaluation_id IN (SELECT evaluation_id FROM baselines)
                    FROM internal.evaluations"""
                ).fetchall()
            kept = [own for own, pinned in stored if pinned or own not in evaluation_ids]
            fresh = Warehouse(Path(scratch))
            with fresh.open() as db, self._explained():
                transfer.copy(db, self.path, kept, history=True, all_calls=not calls)
            fresh.path.replace(self.path)

    def _thread_and_file(self) -> _ThreadAndFile:
        return threading.get_ident(), self.path

    @contextmanager
    def _joining(self, otherwise: AbstractContextManager[Database]) -> Iterator[Database]:
        """What this thread has open already, if anything."""
        key = self._thread_and_file()
        if key in _IN_USE:
            yield _IN_USE[key]
            return
        with otherwise as db:
            _IN_USE[key] = db
            try:
                yield db
            finally:
                del _IN_USE[key]

    @contextmanager
    def _transaction(self) -> Iterator[Database]:
        if self.is_read_only:
            opening = self._to_read()
        elif kept := _KEPT_OPEN.get(self._thread_and_file()):
            opening = kept.use()
        else:
            opening = self._to_write()
        with opening as db:
            db.connection.begin()
            yield db
            db.connection.commit()

    @contextmanager
    def _published_copy(self) -> Iterator[Database]:
        with ExitStack() as held:
            for _ in range(2):  # a run may replace the copy between finding and opening it
                copy = self.published.resolve()
                with suppress(duckdb.Error, FileNotFoundError):
                    db = held.enter_context(opened_apart(copy))
                    if _is_usable(db, copy):
                        break
            else:
                self.analyst().close()  # publishes, where it can
                copy = self._readable_copy() if self.is_read_only else self.published.resolve()
                db = held.enter_context(opened_apart(copy))
            yield db

    @contextmanager
    def _to_read(self) -> Iterator[Database]:
        """In a read-only folder. It takes no turn, and holds up no run of the folder's owner."""
        with self._explained(), opened_apart(self._readable_copy()) as db:
            try:
                yield db
            except duckdb.InvalidInputException as error:
                if "read-only" in str(error):
                    raise self._not_writable() from None
                raise

    @contextmanager
    def _to_write(self) -> Iterator[Database]:
        with self._turn(), self._prepared() as db:
            yield db

    @contextmanager
    def _at_rest(self) -> Iterator[None]:
        """Our turn, with the file closed and nothing in its log, so that it can be copied."""
        with self._turn():
            with self._prepared() as db:
                db.execute("CHECKPOINT")  # a killed run may have left a log to fold in
            yield

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self.is_read_only:
            raise self._not_writable()
        self.folder.mkdir(parents=True, exist_ok=True)
        if kept := _KEPT_OPEN.get(self._thread_and_file()):
            kept.close()
        # A connection that is kept open may end the turn from its timer's thread.
        with FileLock(self.folder / "warehouse.lock", thread_local=False), self._explained():
            yield

    @contextmanager
    def _prepared(self) -> Iterator[Database]:
        """The file in today's format, created or restored if need be. For one whose turn it is."""
        copy = copies.latest(self.published)
        if self.path.exists() and self.path.stat().st_size:
            with opened(self.path) as db:
                damage.check_length(db, self.path)
                # A client that opens a missing file makes a blank one, which is as good as lost.
                if not (copy and schema.is_blank(db)):
                    schema.migrate(db, self.path)
                    self.fill_in(db)
                    yield db
                    return
        self._create(copy)
        with opened(self.path) as db:
            schema.migrate(db, self.path)
            self.fill_in(db)
            yield db

    def _create(self, copy: Path | None) -> None:
        """Made aside, since DuckDB can't open a file whose header a kill left unwritten."""
        draft = self.path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        log_of(draft).unlink(missing_ok=True)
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

    def _readable_copy(self) -> Path:
        with self._explained():
            return read_only.readable_copy(self.path, self.published, self.fill_in)

    def _not_writable(self) -> RelevanceError:
        return RelevanceError(f"{self.folder} is read-only, and this command has to write there.")

    def _explained(self) -> AbstractContextManager[None]:
        if copies.latest(self.published):
            advice = (
                "Move it away and run the command again: the warehouse is then restored from its "
                "published copy, with the labels, baselines and history."
            )
        else:
            advice = "Put a backup in its place, or move it away to start a new history."
        return damage.explained(self.path, advice)


def _is_usable(db: Database, copy: Path) -> bool:
    """Whether a published copy has today's format. Raises if it was cut short."""
    damage.check_length(db, copy)
    return schema.is_current(db)
