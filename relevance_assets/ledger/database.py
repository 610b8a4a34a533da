"""Connections to the ledger: durable transactions, one writer at a time across processes."""

import hashlib
import re
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.ledger import schema as schema

_DAMAGED = re.compile("malformed|not a database|no such table")
_POSTGRES_LOCK = 0x72656C6576  # any number that no other program locks
# So that the server notices within a minute that a lock's holder has lost its power or network.
_WATCHFUL = """SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10;
    SET tcp_keepalives_count = 3"""


class LedgerDatabase:
    def __init__(self, where: Path | str) -> None:
        is_url = isinstance(where, str) and "://" in where
        url = sa.make_url(str(where)) if is_url else sa.URL.create("sqlite", database=str(where))
        self.path = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.name = str(self.path or f"{url.database} in Postgres")  # the rest may hold a secret
        self._threads = threading.Lock()
        # SQLite's own lock is not enough: before 3.51.3, a checkpoint can race another writer.
        self._processes: AbstractContextManager[object] = nullcontext()
        self._engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=not self.path)
        if self.path:
            self._processes = FileLock(f"{self.path}.lock", thread_local=False)
            sa.event.listen(self._engine, "connect", _tune)
        try:
            self._prepare()
        except BaseException:
            self._engine.dispose()
            raise

    def _prepare(self) -> None:
        with self._explained():
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._processes, self.connection() as db:
                if schema.is_current(db, self.name):
                    return
                if self.path:
                    db.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.writing() as db:
            schema.migrate(db)

    def close(self) -> None:
        with self._explained(), self._threads, self._processes:
            self._engine.dispose()

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.connect() as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Writers take turns, so calls also become visible in the order of their ids."""
        with self._explained(), self._threads, self._processes, self._engine.begin() as db:
            if self.path:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                db.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
            yield db

    @contextmanager
    def holding(self, name: str, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
        """A lock across machines, in Postgres, which frees it when its holder dies."""
        function = f"pg_{'' if wait else 'try_'}advisory_lock{'_shared' if shared else ''}"
        with self._explained():
            db = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        try:
            with self._explained():
                db.exec_driver_sql(_WATCHFUL)
                got = db.scalar(sa.select(getattr(sa.func, function)(_number(name))))
            yield wait or bool(got)
        finally:
            db.invalidate()  # back in the pool, it would keep the lock
            db.close()

    def is_held(self, name: str) -> bool:
        with self.connection() as db:
            return not db.scalar(sa.select(sa.func.pg_try_advisory_xact_lock_shared(_number(name))))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, OSError) as error:
            cause = " ".join(str(getattr(error, "orig", error)).split())
            if self.path and _DAMAGED.search(cause):
                raise RelevanceError(
                    f"The ledger {self.name} is damaged, or is not a ledger: {cause}. It was left "
                    "as it is. Put a backup in its place, or move it away with its -wal and -shm "
                    "files: the next run then sends every request again, and keeps your history."
                ) from None
            what = "is a ledger" if self.path else "is running"
            raise RelevanceError(
                f"The ledger {self.name} can't be used: {cause}. Check that it {what}, "
                "may be written, and has room on its disk; then run again."
            ) from None


def _number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)


def _tune(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver would begin no transaction for a migration
    connection.execute("PRAGMA busy_timeout = 60000")
    connection.execute("PRAGMA synchronous = FULL")


def add(db: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows whose keys are new. What is stored stays."""
    if rows:
        db.execute(_insert(db.dialect.name, table), rows)


@cache
def _insert(dialect: str, table: sa.Table) -> sa.Insert:
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table).on_conflict_do_nothing()
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table).on_conflict_do_nothing()
