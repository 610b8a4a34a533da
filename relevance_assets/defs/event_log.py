"""Keeps Dagster's event log open for the length of a run.

Dagster's SQLite storage makes a new engine for every statement. Each compiles its SQL again and
syncs the file, which would take half of the time that Dagster spends on a run.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import dagster as dg
import sqlalchemy as sa


@contextmanager
def staying_connected(instance: dg.DagsterInstance) -> Iterator[None]:
    """No transaction stays open, so the UI and other runs can use the files meanwhile."""
    from dagster._core.storage.event_log import SqliteEventLogStorage

    storage = instance.event_log_storage
    if not isinstance(storage, SqliteEventLogStorage):
        yield
        return
    dagsters_own = storage.run_connection

    @cache
    def engine(shard: str) -> sa.Engine:
        with dagsters_own(shard):  # creates its tables
            pass
        made = sa.create_engine(storage.conn_string_for_shard(shard), connect_args={"timeout": 30})
        # A power cut may then lose the history's last events, but can't damage it.
        sa.event.listen(made, "connect", lambda db, _: db.execute("PRAGMA synchronous = NORMAL"))
        engines.callback(made.dispose)
        return made

    replaced = {
        "run_connection": lambda run_id: engine(run_id).begin(),
        "index_connection": lambda: engine("index").begin(),
    }
    with ExitStack() as engines:
        vars(storage).update(replaced)
        try:
            yield
        finally:
            for name in replaced:
                delattr(storage, name)
