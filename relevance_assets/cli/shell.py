"""What every command shares: --project and --json, one message for a problem, the exit status."""

import errno
import json
import math
import os
import re
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relevance_assets.domain.errors import RelevanceError

if TYPE_CHECKING:
    from relevance_assets.project.folder import Project
    from relevance_assets.project.observer import Observer

DONE, FAILED, BAD_INPUT, INCONCLUSIVE, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 3, 130, 141
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

dataset_option = click.option("--dataset", metavar="NAME", help="The dataset.")
evaluation_option = click.option(
    "--evaluation",
    "reference",
    metavar="ID",
    help="An evaluation's id or name. By default, the last one.",
)


@dataclass
class Shell:
    """A command's first argument."""

    root: Path
    as_json: bool

    @cached_property
    def project(self) -> "Project":
        from relevance_assets.project.folder import Project

        return Project.load(self.root)

    def answer(self, data: Mapping[str, Any], show: Callable[[], object] | str) -> None:
        """The result: `data` for a program, `show` for a person."""
        if self.as_json:
            click.echo(to_json(data))
        elif isinstance(show, str):
            click.echo(printable(show))
        else:
            show()

    @contextmanager
    def observer(self, done_word: str = "Judged") -> Iterator["Observer"]:
        """Messages and a progress bar, on standard error."""
        from rich import progress
        from rich.console import Console

        from relevance_assets.project.observer import Observer

        console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        columns = (progress.SpinnerColumn(), "{task.description}", progress.BarColumn())
        bar = progress.Progress(
            *columns,
            progress.TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        task, tenths = bar.add_task("Reading and checking", total=None), -1

        def advance(done: int, total: int) -> None:
            nonlocal tenths
            text = f"{done_word} {done:,} of {total:,}"
            if console.is_terminal:
                bar.update(task, completed=done, total=total, description=text)
            elif total and done * 10 // total != tenths:  # a log gets a line for each tenth
                tenths = done * 10 // total
                console.print(text)

        private: list[str] = []
        try:
            with bar:
                yield Observer(lambda text: console.print(printable(text)), advance, private.append)
        finally:
            # Only now: while a step runs, Dagster can be set to store all that is printed.
            for text in private:
                console.print(printable(text))


def shell_options(function: Callable[..., Any]) -> Callable[..., Any]:
    folder = click.option("--project", type=Path, metavar="DIR", help="Where relevance.toml is.")
    as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
    return folder(as_json(function))


def shell_command(function: Callable[..., int | None]) -> Callable[..., None]:
    """Gives a command its Shell, and exits with the status that it returns."""

    @shell_options
    @wraps(function)
    def run(project: Path | None, as_json: bool, **arguments: Any) -> None:
        context: click.Context | None = click.get_current_context()
        while context := context and context.parent:  # both may also come before the command
            project = project or context.params.get("project")
            as_json = as_json or bool(context.params.get("as_json"))
        raise click.exceptions.Exit(
            function(Shell(project or Path(), as_json), **arguments) or DONE
        )

    return run


@contextmanager
def reporting_faults(as_json: bool) -> Iterator[None]:
    """Any fault ends in one message, and never in status 1, which says that a release is worse."""
    try:
        yield
    except click.exceptions.Exit:
        raise
    except click.UsageError as error:
        if as_json:
            click.echo(to_json({"error": error.format_message()}))
        raise
    except BaseException as error:
        if isinstance(error, SystemExit) and error.code != 1 and not isinstance(error.code, str):
            raise
        status, message = _explain(error)
        with suppress(OSError):
            if message:
                click.echo(printable(message), err=True)
            if message and as_json:
                click.echo(to_json({"error": message}))
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python would try again at exit, and complain
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.exit(status)


def _explain(error: BaseException) -> tuple[int, str]:
    from relevance_assets.domain.calls import BudgetSpent

    # Rich turns a closed pipe into an exit of its own.
    cause = error.__context__ if isinstance(error, SystemExit) else error
    if isinstance(cause, BrokenPipeError):
        return PIPE_CLOSED, ""  # a reader such as `head` has had enough
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return INTERRUPTED, "Stopped. Every verdict so far is kept for the next run."
    if isinstance(error, RelevanceError):
        return INCONCLUSIVE if isinstance(error, BudgetSpent) else BAD_INPUT, str(error)
    if isinstance(error, OSError):
        message = f"{error.filename}: {error.strerror}." if error.filename else f"{error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message += " Make room on the disk, and run again. What was stored is kept."
        return BAD_INPUT, message
    what = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}"
    message = f"relevance stopped on an unexpected error, and has no result. {what}"
    with (
        suppress(OSError),
        tempfile.NamedTemporaryFile("w", prefix="relevance-", suffix=".log", delete=False) as log,
    ):
        traceback.print_exception(error, file=log)
        log.flush()
        message += f"\nIf you report it, attach {log.name}, after checking it for private text."
    return BAD_INPUT, message


def printable(text: str) -> str:
    """Users' text without the characters that would steer a terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def to_json(value: Any) -> str:
    return json.dumps(_finite(value), default=str)


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, Mapping):
        return {str(key): _finite(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(part) for part in value]
    value = float(value) if isinstance(value, Decimal) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
