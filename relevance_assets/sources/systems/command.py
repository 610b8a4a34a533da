"""A command as the system: queries go to its standard input, and outputs come from its output."""

import json
import os
import selectors
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources import outputs
from relevance_assets.sources.reading import MAX_ROW, Log, brief, some
from relevance_assets.sources.systems import processes
from relevance_assets.sources.systems.received import Received, matched

MAX_OUTPUT = 1_000_000_000  # bytes in all, and no more than MAX_ROW for each query
_LINES_A_QUERY = 100  # with room for one line a passage, and for chatter
_CHUNK = 65_536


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
    if config.settings:
        sent["settings"] = config.settings
    return json.dumps(sent) + "\n"


def _run(
    command: list[str], lines: Sequence[str], timeout: float, root: Path, received: Received
) -> tuple[str | None, str]:
    """How the command failed, if it did, and the end of its standard error."""
    try:
        process = processes.start(command, root)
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
            processes.end_group(process)
    return failure or processes.ending(process.returncode), processes.tail(stderr)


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
                processes.end_group(process)  # a child that it left would hold the pipes open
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
