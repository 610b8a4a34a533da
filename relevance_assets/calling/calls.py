"""Calls a plain or async function for many queries at once, and tells how each call went."""

import asyncio
import inspect
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal, NamedTuple

from relevance_assets.calling.returned import UnusableError, output_of

Function = Callable[..., Any]
HISTORY = "history"
_DETAILS = 4000  # characters from the end of a traceback


@dataclass(frozen=True)
class Job:
    queries: Sequence[tuple[str, str, list[dict[str, str]]]]  # id, query, history
    settings: Mapping[str, Any]
    concurrency: int
    timeout: float


class Event(NamedTuple):
    """`reason` is in our own words. Whatever the function says belongs in `details`."""

    kind: Literal["refused", "ready", "started", "output", "failed", "timed_out", "done", "lost"]
    case_id: str = ""
    reason: str = ""
    details: str = ""
    output: dict[str, Any] | None = None
    seconds: float = 0.0
    takes_history: bool = False


Tell = Callable[[Event], object]


class Threads:
    """Unlike an executor's, these let the process end while a call still hangs."""

    def __init__(self) -> None:
        self._work: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.count = 0

    def add(self) -> None:
        self.count += 1
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self) -> None:
        while work := self._work.get():
            work()

    def close(self) -> None:
        for _ in range(self.count):
            self._work.put(None)

    async def run(self, call: Callable[[], Any]) -> Any:
        outcome: Future[tuple[Any, BaseException | None]] = Future()

        def work() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result((call(), None))
                except BaseException as error:  # a future can't carry every kind of exception
                    outcome.set_result((None, error))

        self._work.put(work)
        value, error = await asyncio.wrap_future(outcome)
        if error:
            raise error
        return value


async def call_each(function: Function, job: Job, threads: Threads, tell: Tell) -> None:
    """The last event is `refused` or `done`."""
    takes_history = HISTORY in parameters(function)
    if problem := _misfit(function, job.settings, takes_history):
        tell(Event("refused", reason=problem))
        return
    tell(Event("ready", takes_history=takes_history))
    waiting = iter(job.queries)

    async def work() -> None:
        for case_id, query, history in waiting:
            await asyncio.sleep(0)  # so that it can be cancelled, even if the function never awaits
            tell(Event("started", case_id))
            given = {**job.settings, HISTORY: history} if takes_history else job.settings
            call = partial(function, query, **given)
            tell((await _call(call, job.timeout, threads))._replace(case_id=case_id))

    while threads.count < min(job.concurrency, len(job.queries)):
        threads.add()
    try:
        await asyncio.gather(*(work() for _ in range(job.concurrency)))
        tell(Event("done"))
    finally:
        threads.close()


async def _call(call: Callable[[], Any], timeout: float, threads: Threads) -> Event:
    started, limit = time.perf_counter(), asyncio.timeout(timeout)

    def finished() -> Any:
        """In the same thread, since a streamed answer is made as it is read."""
        value = call()
        return value if inspect.isawaitable(value) else output_of(value)

    try:
        async with limit:
            found = call() if inspect.iscoroutinefunction(call) else await threads.run(finished)
            output = output_of(await found) if inspect.isawaitable(found) else found
    except UnusableError as error:
        return Event("failed", reason=str(error))
    except BaseException as error:  # sys.exit() too
        if limit.expired():
            threads.add()  # in place of the one that may never return
            return Event("timed_out", reason=too_slow(timeout))
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        return Event("failed", reason=f"raised {type(error).__name__}", details=details_of(error))
    return Event("output", output=output, seconds=time.perf_counter() - started)


def too_slow(timeout: float) -> str:
    return f"did not return in {timeout:g} s (function_timeout)"


def details_of(error: BaseException) -> str:
    """Its traceback, from the user's own code on."""
    found = traceback.TracebackException.from_exception(error)
    ours = (__file__.removesuffix("calls.py"), "<frozen importlib")
    found.stack[:] = [frame for frame in found.stack if not frame.filename.startswith(ours)]
    return "".join(found.format())[-_DETAILS:].rstrip()


def open_to(function: Function, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a function takes, and that no `functools.partial` has given it."""
    taken, bound = parameters(function), getattr(function, "keywords", {})
    takes_any = any(one.kind is one.VAR_KEYWORD for one in taken.values())
    wanted = (name for name in settings if (takes_any or name in taken) and name not in bound)
    return {name: settings[name] for name in wanted}


def parameters(function: Function) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # one that is written in C
        return {}


def _misfit(function: Function, settings: Mapping[str, Any], takes_history: bool) -> str | None:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return None
    try:
        signature.bind("", **{**settings, **({HISTORY: []} if takes_history else {})})
    except TypeError as error:
        # Without defaults, which may be secrets.
        names = ", ".join(signature.parameters) or "none"
        given = "".join(f", {name}=…" for name in settings)
        return f"can't be called as (query{given}): {error}. Its parameters: {names}"
    return None
