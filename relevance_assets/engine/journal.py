"""Writes to the ledger in groups: one sync to disk serves the replies that came together."""

import asyncio
import itertools
import uuid

from relevance_assets.domain.calls import Call, ParsedReply
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.ledger.ledger import Ledger


class Journal:
    """It writes on the event loop. Handing a group to a thread and back takes several times as
    long as writing it, and all that time its requests' places at the endpoint stand empty."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._calls: list[Call] = []
        self._replies: list[ParsedReply] = []
        self._error: RelevanceError | None = None
        self._prefix, self._serial = uuid.uuid4().hex[:16], itertools.count()

    def uid(self) -> str:
        """In rising order, which keeps the ledger's index cheap to write."""
        return f"{self._prefix}{next(self._serial):08x}"

    async def store(self, call: Call, reply: ParsedReply | None = None) -> None:
        """Returns once the call is durable."""
        group = self._calls
        group.append(call)
        if reply:
            self.file(reply)
        await asyncio.sleep(0)  # for the other replies that are here already
        if group is self._calls:
            self._write()
        if self._error:
            raise self._error

    def file(self, reply: ParsedReply) -> None:
        """Goes with the next group. If it is lost, the stored reply is read again."""
        self._replies.append(reply)

    def _write(self) -> None:
        """After an interruption the group is still here, for `close` to write."""
        try:
            self._ledger.write(self._calls, self._replies)
        except RelevanceError as error:
            self._error = error  # for the rest of the group too
        self._calls, self._replies = [], []

    def close(self) -> None:
        """Blocks, so that a cancellation can't come between a reply and the disk."""
        if (self._calls or self._replies) and not self._error:
            self._ledger.write(self._calls, self._replies)
