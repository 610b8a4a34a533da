"""One open DuckDB connection, with the few ways in which we read and write it."""

import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa

Row = Mapping[str, Any]
BATCH_ROWS = 10_000
BATCH_CHARACTERS = 10_000_000
ROW_GROUP = 16_384  # rows that DuckDB compresses at once, in memory. Its default is 122,880
THREADS = 2  # each takes memory of its own, and few of our queries gain from more


def connect(path: Path | str, **settings: Any) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(path, config={"autoinstall_known_extensions": False} | settings)


def log_of(path: Path) -> Path:
    """Where DuckDB keeps the changes that it has not yet folded into a file."""
    return path.with_name(f"{path.name}.wal")


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    """One for the process: starting one takes five times as long as attaching a file to it."""
    return _new_engine()


def _new_engine() -> duckdb.DuckDBPyConnection:
    spill = Path(tempfile.gettempdir(), f"relevance-{secrets.token_hex(8)}")
    return connect(
        ":memory:",
        threads=THREADS,
        write_buffer_row_group_count=1,
        temp_directory=str(spill),
        storage_compatibility_version="v1.0.0",  # the format that DuckDB 1.1 reads
    )


def release_memory() -> None:
    """DuckDB and Arrow keep what they have freed, so each step's peak would add to the last."""
    pa.default_memory_pool().release_unused()
    with _engine().cursor() as cursor:
        cursor.execute("RESET memory_limit")  # it changes nothing, but flushes the allocator


@contextmanager
def opened(path: Path | str, *, read_only: bool = False) -> Iterator["Database"]:
    """The file, created if need be. What is not committed at the end is rolled back."""
    engine = _engine()  # once: threads that start together may each be given another
    db = Database(engine.cursor())
    try:
        db.execute("SET enable_progress_bar = false")
        db.execute(f"USE {db.attach(path, read_only=read_only)}")
        yield db
    finally:
        db.connection.close()
        with engine.cursor() as other:
            for name in db.attached:
                other.execute(f"DETACH {name}")


@contextmanager
def opened_apart(path: Path) -> Iterator["Database"]:
    """To read, in an engine of its own, so that several threads can have one file open."""
    with _new_engine() as engine:
        db = Database(engine)
        db.execute("SET enable_progress_bar = false")
        db.execute(f"USE {db.attach(path, read_only=True)}")
        yield db


@dataclass(frozen=True)
class Database:
    """Values always travel as `$name` parameters. Table names come from our own code."""

    connection: duckdb.DuckDBPyConnection
    attached: list[str] = field(default_factory=list)

    def attach(self, path: Path | str, *, read_only: bool = False) -> str:
        """Returns the file's name in SQL."""
        name, quoted = f"file_{secrets.token_hex(8)}", str(path).replace("'", "''")
        options = f"READ_ONLY {read_only}, ROW_GROUP_SIZE {ROW_GROUP}"
        self.execute(f"ATTACH '{quoted}' AS {name} ({options})")  # takes no parameter
        self.attached.append(name)
        return name

    def execute(self, sql: str, **values: Any) -> duckdb.DuckDBPyConnection:
        return self.connection.execute(_parsed(sql), values or None)

    @contextmanager
    def rolled_back(self) -> Iterator[None]:
        """Whatever the transaction has written is undone at the end."""
        try:
            yield
        finally:
            self.connection.rollback()
            self.connection.begin()

    def frame(self, sql: str, **values: Any) -> pd.DataFrame:
        return self.execute(sql, **values).df()

    def rows(self, sql: str, **values: Any) -> list[dict[str, Any]]:
        return list(self.each_row(sql, **values))

    def each_row(self, sql: str, **values: Any) -> Iterator[dict[str, Any]]:
        """Read them to the end before the next query, which would cut them off."""
        result = self.execute(sql, **values)
        names = [column[0] for column in result.description]
        return (dict(zip(names, row, strict=True)) for row in iter(result.fetchone, None))

    def value(self, sql: str, **values: Any) -> Any:
        """The result is read to its end, since DuckDB refuses some calls while one is open."""
        rows = self.execute(sql, **values).fetchall()
        return rows[0][0] if rows else None

    def insert(self, table: str, rows: Iterable[Row] | pd.DataFrame, key: str = "") -> None:
        """Add rows to a private table. With `key`, only those whose key is not there yet."""
        new = f"DISTINCT ON ({key}) * FROM batch ANTI JOIN internal.{table} USING ({key})"
        sql = f"INSERT INTO internal.{table} BY NAME SELECT {new if key else '* FROM batch'}"
        for batch in [rows] if isinstance(rows, pd.DataFrame) else self._batches(table, rows):
            if len(batch):
                # DuckDB finds `batch` by its name here. Registered, it would live until the commit.
                self.connection.execute(_parsed(sql))

    def keep(self, name: str, frame: pd.DataFrame) -> None:
        """As a temporary table. For many rows, that is far quicker than a list as a parameter."""
        self.connection.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM frame")

    def replace(self, table: str, evaluation_id: str, rows: Iterable[Row] | pd.DataFrame) -> None:
        """Make these an evaluation's only rows in a private table."""
        self.execute(f"DELETE FROM internal.{table} WHERE evaluation_id = $id", id=evaluation_id)
        if isinstance(rows, pd.DataFrame):
            self.insert(table, rows.assign(evaluation_id=evaluation_id))
        else:
            self.insert(table, ({**row, "evaluation_id": evaluation_id} for row in rows))

    def _batches(self, table: str, rows: Iterable[Row]) -> Iterable[pa.Table]:
        remaining, empty = iter(rows), None
        while batch := _next_batch(remaining):
            if empty is None:
                empty = self.connection.sql(f"FROM internal.{table} LIMIT 0").to_arrow_table()
            yield pa.Table.from_pylist(batch, empty.schema)


@lru_cache(maxsize=512)
def _parsed(sql: str) -> duckdb.Statement | str:
    """A statement that is handed over parsed runs a fifth faster. A script stays as it is."""
    if ";" in sql:
        return sql
    with _engine().cursor() as parser:
        statements = parser.extract_statements(sql)
    return statements[0] if len(statements) == 1 else sql


def _next_batch(rows: Iterator[Row]) -> list[Row]:
    """Fewer rows where their texts are long, as far as every twentieth tells."""
    batch: list[Row] = []
    size = 0
    while len(batch) < BATCH_ROWS and size < BATCH_CHARACTERS and (some := list(islice(rows, 20))):
        batch += some
        size += 20 * sum(len(value) for value in some[0].values() if isinstance(value, str))
    return batch
