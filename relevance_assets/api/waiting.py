"""The plain form of an async call."""

from collections.abc import Coroutine
from typing import Any, TypeVar

from anyio.from_thread import start_blocking_portal

T = TypeVar("T")


def wait(work: Coroutine[Any, Any, T]) -> T:
    """On a loop of its own, in a thread: the caller's may be running, as in a notebook."""

    async def awaited() -> T:
        return await work

    with start_blocking_portal() as portal:
        return portal.call(awaited)
