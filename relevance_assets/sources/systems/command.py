"""A command as the system: queries go to its standard input, and outputs come from its output."""

import contextlib
import json
import os
import re
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources import outputs
from relevance_assets.sources.reading import MAX_ROW, Log, brief, some
from relevance_assets.sources.systems.received import Received, matched

MAX_OUTPUT = 1_000_000_000  # bytes in all, and no more than MAX_ROW for each query
_LINES_A_QUERY = 100  # with room for one line a passage, and for chatter
_CHUNK = 65_536
_GRACE = 2  # seconds between asking a process to end and ending it


def ask(
    golden: Sequence[Case],
    config: DatasetConfig,
    root: Path,
    received: Received,
    log: Log,
    quoting: Log,
) -> tuple[dict[str, Case], dict[str, str]]:
    """The outputs that arrived, and why each of the others did not, by the ids of their cases.

    Only `quoting` gets messages that may hold what the command wrote.
    """
    assert config.command
    lines = [line(case, config) for case in golden]
    failure, stderr = _run(config.command, lines, config.command_timeout, root, received)
    try:
        found = matched(golden, received.new_lines(quoting), quoting)
        has_bad_lines = bool(quoting.problems)
    except RelevanceError as error:
        found, has_bad_lines = {}, True
        quoting.problems, quoting.problem_count = [], 0  # the error repeats them
        quoting.warn(f"its outputs can't be read:\n{error}")
    if others := outputs.for_other_queries(golden, found):
        log.warn(f"it gave another query than it was sent, so these are left out: {some(others)}.")
        for id_ in others:
            del found[id_]
    if not found and not received.earlier:
        log.warn(
            f"it {failure or 'ended'} and gave no outputs. It should write a line "
            '{"id", "answer", "passages"} for each line that it reads.'
        )
    elif failure:
        log.warn(f"it {failure}.")
    if has_bad_lines:
        log.warn("it wrote lines that are not valid outputs. Logs belong on standard error.")
    elif quoting.warnings():
        log.warn("there are warnings about some of its outputs.")
    invalid = has_bad_lines or bool(others)
    if stderr and (failure or invalid or len(found) < len(golden)):
        quoting.warn(f"the end of its standard error:\n{stderr}")
    reason = failure or ("gave no valid output for it" if invalid else "gave no output for it")
    return found, {case.id: f"the command {reason}" for case in golden if case.id not in found}


def line(case: Case, config: DatasetConfig) -> str:
    """What the command is told of a case: never its gold answer or its labels."""
    sent: dict[str, object] = {"id": case.id, "query": case.query}
    if case.history:
        sent["history"] = [turn._asdict() for turn in case.history]
    if config.command_tags:
        sent["tags"] = {name: case.tags[name] for name in config.command_tags if name in case.tags}
    return json.dumps(sent) + "\n"


def _run(
    command: list[str], lines: Sequence[str], timeout: float, root: Path, received: Received
) -> tuple[str | None, str]:
    """How the command failed, if it did, and the end of its standard error."""
    environment = {"PYTHONUNBUFFERED": "1", **os.environ}  # or a time-out loses what it printed
    # Last on the path, so that `python` is found where only `python3` is installed.
    environment["PATH"] = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            command,
            cwd=root,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise RelevanceError(
            f"The command {brief(command[0].partition(' ')[0])} can't start in {root}: "
            f"{getattr(error, 'strerror', error)}. Check the dataset's command: a program, then "
            "each argument as an item of its own. No shell is used."
        ) from None
    stderr = bytearray()
    with process:
        try:
            failure = _exchange(process, lines, timeout, received, stderr)
        finally:
            _end_group(process)
    if failure is None and (status := process.returncode):
        failure = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
    return failure, _tail(stderr)


def _exchange(
    process: "subprocess.Popen[bytes]",
    lines: Sequence[str],
    timeout: float,
    received: Received,
    stderr: bytearray,
) -> str | None:
    assert process.stdin and process.stdout and process.stderr
    unsent = memoryview("".join(lines).encode())
    bytes_left = min(MAX_OUTPUT, MAX_ROW * len(lines))
    lines_left = _LINES_A_QUERY * len(lines) + 10_000
    deadline = time.monotonic() + timeout
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)
        ended = False
        while time.monotonic() < deadline:
            if not ended and process.poll() is not None:
                ended = True
                _end_group(process)  # a child that it left would hold the pipes open
            ready = selector.select(0 if ended else 0.02)
            if ended and not ready:
                return None
            for key, _ in ready:
                if key.fileobj is process.stdin:
                    try:
                        unsent = unsent[os.write(key.fd, unsent[:_CHUNK]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif not (chunk := os.read(key.fd, _CHUNK)):
                    selector.unregister(key.fileobj)
                elif key.fileobj is process.stderr:
                    stderr[:] = stderr[-_CHUNK:] + chunk
                else:
                    received.write(chunk)
                    bytes_left -= len(chunk)
                    lines_left -= chunk.count(b"\n")
                    if min(bytes_left, lines_left) < 0:
                        return "was stopped for writing more than the limit"
    return f"timed out after {timeout:g} s (command_timeout)"


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    try:
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE)
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _tail(stderr: bytearray) -> str:
    text = stderr.decode(errors="replace")
    lines = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", text[-2000:]).strip().splitlines()[-10:]
    return "\n".join("  " + "".join(filter(str.isprintable, line)) for line in lines)
