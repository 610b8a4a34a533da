"""Great Expectations runs in a process of its own, `checker.py`, which all threads share.

Its import takes seconds, which then pass on another core while a run reads its cases.
"""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from typing import IO, Any, NamedTuple

from relevance_assets.domain.errors import RelevanceError


class _Checker(NamedTuple):
    process: "subprocess.Popen[bytes]"
    printed: IO[bytes]


# Our own path comes last, so that no file of a user's hides a module that the library needs.
_SERVE = f"import sys; sys.path += sys.argv[1:]; from {__package__}.checker import serve; serve()"
_running: dict[int, _Checker] = {}  # by our process id, so that a fork starts its own
_turn = threading.RLock()


def start() -> _Checker:
    """Unless it is running. It ends with us, however we end, since its input then closes."""
    with _turn:
        if (found := _running.get(os.getpid())) and found.process.poll() is None:
            return found
        stop()
        printed = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `stop`)
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=printed,
            start_new_session=True,  # Ctrl-C is for us to handle
        )
        return _running.setdefault(os.getpid(), _Checker(process, printed))


@atexit.register
def stop() -> None:
    """Frees its memory. The next check starts another."""
    with _turn:
        if found := _running.pop(os.getpid(), None):
            with suppress(BrokenPipeError), found.printed, found.process:
                found.process.kill()


def ask(request: object) -> Any:
    with _turn, ExitStack() as unless_answered:
        process, printed = start()
        assert process.stdin and process.stdout
        unless_answered.callback(stop)  # or the next request would be given this one's reply
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            reply = pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            printed.seek(0)
            said = printed.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise RelevanceError(
                "Great Expectations stopped before it had checked the rows, so none were "
                f"accepted. Run again. {said[:300] or 'The machine may be out of memory.'}"
            ) from None
        unless_answered.pop_all()
    return reply
