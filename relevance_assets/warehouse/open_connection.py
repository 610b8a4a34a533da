"""Keeps the warehouse open between transactions that follow each other closely.

Opening the file, and the checkpoint at its closing, cost more than most of a run's transactions.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.warehouse.database import Database, release_memory

IDLE = 0.2  # seconds without a transaction, after which others get their turn
LONGEST = 2.0  # seconds in all, after which they get it at the end of the next one


class OpenConnection:
    """Opens the file when it is used, and closes it in a pause, after an error, or on request."""

    def __init__(self, open_file: Callable[[], AbstractContextManager[Database]]) -> None:
        self._open_file = open_file
        self._file = ExitStack()
        self._db: Database | None = None
        self._opened_at = 0.0
        self._idle_timer: threading.Timer | None = None
        self._in_use = threading.RLock()  # the timer closes from a thread of its own

    @contextmanager
    def use(self) -> Iterator[Database]:
        with self._in_use:
            self._stop_timer()
            if self._db is None:
                self._db = self._file.enter_context(self._open_file())
                self._opened_at = time.monotonic()
            try:
                yield self._db
            except BaseException:
                self._db = None
                with self._file:  # rolls the transaction back, and may explain the error
                    raise
            if time.monotonic() - self._opened_at >= LONGEST:
                self.close()
            else:
                self._idle_timer = threading.Timer(IDLE, self._close_when_idle)
                self._idle_timer.start()

    def close(self) -> None:
        with self._in_use:
            self._stop_timer()
            self._db = None
            self._file.close()
        release_memory()

    def _stop_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()

    def _close_when_idle(self) -> None:
        # What was committed is in the file's log. The next transaction meets the fault, and tells.
        with suppress(RelevanceError):
            self.close()
