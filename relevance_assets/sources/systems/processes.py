"""Starting a process for a user's system, and ending it with all that it has started."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

_GRACE = 2  # seconds between asking a process to end and ending it


def start(command: Sequence[str], root: Path) -> "subprocess.Popen[bytes]":
    environment = {"PYTHONUNBUFFERED": "1", **os.environ}  # or a time-out loses what it printed
    # Last on the path, so that `python` is found where only `python3` is installed.
    environment["PATH"] = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command,
        cwd=root,
        env=environment,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
    )


def end_group(process: "subprocess.Popen[bytes]") -> None:
    try:
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE)
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def ending(status: int) -> str | None:
    """None where it ended well."""
    if status < 0:
        return f"was ended by signal {-status}"
    return f"exited with status {status}" if status else None


def tail(printed: bytes | bytearray) -> str:
    text = printed.decode(errors="replace")
    lines = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", text[-2000:]).strip().splitlines()[-10:]
    return "\n".join("  " + "".join(filter(str.isprintable, line)) for line in lines)
