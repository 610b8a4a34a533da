"""Where a function runs: one that is named gets a process, and one in memory gets threads."""

import asyncio
import contextlib
import json
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Generator
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from queue import Empty, SimpleQueue

from relevance_assets.calling.calls import Event, Function, Job, Threads, call_each, too_slow
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources.systems import processes

LOADING = 10  # times `function_timeout`, since a module may build its index as it is imported
GRACE = 2  # seconds past a time-out, after which a silent function has blocked all its calls
Events = Generator[Event, None, None]


@dataclass(frozen=True)
class InMemory:
    """A function that a program handed over, and the event loop that it belongs to, if any."""

    function: Function
    loop: asyncio.AbstractEventLoop | None = None
    cancelled: threading.Event | None = None


def in_a_process(name: str, root: Path, job: Job) -> Events:
    arrived: SimpleQueue[Event] = SimpleQueue()
    printed: deque[bytes] = deque(maxlen=2000)
    # With -P, a file in the project can't take the place of a module that we import.
    command = [sys.executable, "-P", "-m", "relevance_assets.calling"]
    process = processes.start(command, root)
    assert process.stdin and process.stdout and process.stderr
    stdin, stdout, stderr = process.stdin, process.stdout, process.stderr

    def read_events() -> None:
        with contextlib.suppress(ValueError), stdout:  # a crash may leave half a line
            for line in stdout:
                arrived.put(Event(*json.loads(line)))

    def read_printed() -> None:
        with stderr:
            printed.extend(iter(partial(stderr.readline, 1000), b""))

    def watch() -> None:
        status = process.wait()
        processes.end_group(process)  # a child that it left would hold the pipes open
        for reader in readers:
            reader.join(GRACE)
        ending = f"crashed: its process {processes.ending(status) or 'ended'}"
        arrived.put(Event("lost", reason=ending, details=processes.tail(b"".join(printed))))

    readers = [threading.Thread(target=one, daemon=True) for one in (read_events, read_printed)]
    try:
        for thread in (*readers, threading.Thread(target=watch, daemon=True)):
            thread.start()
        with contextlib.suppress(BrokenPipeError):
            stdin.write(json.dumps([name, asdict(job)]).encode() + b"\n")
            stdin.flush()
        yield from _until_the_end(arrived, job.timeout)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(GRACE)  # to flush its traces, say
    finally:
        processes.end_group(process)
        with contextlib.suppress(BrokenPipeError):
            stdin.close()


def in_threads(system: InMemory, job: Job) -> Events:
    arrived: SimpleQueue[Event] = SimpleQueue()
    calls = call_each(system.function, job, Threads(), arrived.put)
    running = asyncio.run_coroutine_threadsafe(calls, system.loop or _shared_loop())
    try:
        for event in _until_the_end(arrived, job.timeout, system.cancelled):
            if event.kind == "lost":
                _shared_loop.cache_clear()  # it is blocked, and only a process can be killed
            yield event
    finally:
        running.cancel()


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    """One for all evaluations, since an async client stays bound to the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _until_the_end(
    arrived: SimpleQueue[Event], timeout: float, cancelled: threading.Event | None = None
) -> Events:
    is_ready, heard = False, time.monotonic()
    while not (cancelled and cancelled.is_set()):
        try:
            event = arrived.get(timeout=0.05)
        except Empty:
            patience = timeout if is_ready else LOADING * timeout
            if time.monotonic() - heard < patience + GRACE:
                continue
            slow_import = f"took over {patience:g} s to import ({LOADING} times function_timeout)"
            event = Event("lost", reason=too_slow(timeout) if is_ready else slow_import)
        if event.kind == "lost" and not is_ready:
            event = event._replace(kind="refused")
        yield event
        if event.kind in ("refused", "done", "lost"):
            return
        is_ready, heard = True, time.monotonic()
    raise RelevanceError("The evaluation was cancelled.")
