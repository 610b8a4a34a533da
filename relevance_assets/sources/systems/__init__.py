"""The system under test: a Python function, a command, or a service behind HTTP."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.config.systems import PACING, SETTING, TAG
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.keys import digest
from relevance_assets.sources import outputs
from relevance_assets.sources.reading import Loaded, Log, brief, some
from relevance_assets.sources.systems import command, function, http
from relevance_assets.sources.systems.hosts import InMemory
from relevance_assets.sources.systems.received import Keep, Received

__all__ = ["InMemory", "Keep", "NoOutputsError", "ask"]


class NoOutputsError(RelevanceError):
    """The system was asked, and failed on every query."""


def ask(
    golden: Sequence[Case],
    config: DatasetConfig,
    root: Path,
    tell_owner: Callable[[str], str],
    keep: Keep | None = None,
    notify: Callable[[str], None] = lambda message: None,
    in_memory: InMemory | None = None,
) -> Loaded:
    """The dataset's cases with fresh outputs. Those that didn't arrive say why in `missing`.

    With `keep`, outputs are stored as they arrive. What the system says besides its outputs may
    hold secrets, so no message quotes it: it goes to `tell_owner`, who says where to find it.
    `in_memory` is the function that `config` names, where a program has handed it over.
    """
    if not config.has_system:
        raise RelevanceError('The dataset names no system. Add one, as in function = "rag:ask".')
    if not golden:
        return Loaded([], root / config.path)
    _check_tags(golden, config)
    _check_settings(config)
    log = Log(_name(config), unit="line")
    quoting = Log(log.source, unit="line")
    with Received(golden, _identity(golden, config, root), keep) as received:
        if config.http:
            received.earlier = http.resumable(golden, config.http, received.earlier)
        if received.earlier:
            log.warn(
                f"this run was resumed, and {len(received.earlier):,} of {len(golden):,} outputs "
                f"come from a run that began {received.since:%Y-%m-%d %H:%M} UTC."
            )
        elif keep and keep.resume:
            notify("There is nothing to resume: no outputs are kept for these queries and system.")
        waiting = [case for case in golden if case.id not in received.earlier]
        found: dict[str, Case] = {}
        reasons: dict[str, str] = {}
        if waiting:
            notify(f"Asking your system ({log.source}) for {len(waiting):,} outputs.")
            if config.http:
                found, reasons = http.ask(
                    waiting, config.http, received, log, quoting, config.settings
                )
            elif config.function:
                system = function.Caller(config, root, in_memory, tell_owner)
                found, reasons = function.ask(waiting, system, received, log, quoting)
            else:
                found, reasons = command.ask(waiting, config, root, received, log, quoting)
    received.keep_only(found)
    if quoted := quoting.problem_lines(5) + quoting.warnings():
        log.warn(tell_owner("\n".join(quoted)))
    if not found and not received.earlier:
        raise NoOutputsError("\n".join(log.warnings()))
    gaps = Log(log.source)
    merged = outputs.merge(golden, received.earlier | found, reasons.__getitem__, gaps)
    return Loaded(merged, root / config.path, warnings=gaps.warnings() + log.warnings())


def _name(config: DatasetConfig) -> str:
    """A command's arguments and a URL's path stay out of messages: they may hold a key."""
    if config.command:
        return f"command {brief(config.command[0])}"
    return config.http.address if config.http else f"function {config.function}"


def _check_tags(golden: Sequence[Case], config: DatasetConfig) -> None:
    wanted = set(config.command_tags)
    if config.http:
        wanted = {
            name.removeprefix(TAG) for name in config.http.placeholders if name.startswith(TAG)
        }
    known = {name for case in golden for name in case.tags}
    if unknown := sorted(wanted - known):
        raise RelevanceError(
            f"relevance.toml sends your system the tag {some(unknown)}, which no case has. "
            f"The cases' tags: {some(sorted(known), 20) or 'none'}."
        )


def _check_settings(config: DatasetConfig) -> None:
    if config.http is None:
        return
    names = config.http.placeholders
    sent = {name.removeprefix(SETTING) for name in names if name.startswith(SETTING)}
    if unknown := sorted(sent - config.settings.keys()):
        raise RelevanceError(
            f"http.body sends the setting {some(unknown)}, which has no value. Give it one in the "
            "dataset's settings, or with --set."
        )
    if unsent := sorted(config.settings.keys() - sent):
        raise RelevanceError(
            f"The setting {some(unsent)} would not reach your service. Put it in http.body, as "
            f'"{{{SETTING}{brief(unsent[0])}}}".'
        )


def _identity(golden: Sequence[Case], config: DatasetConfig, root: Path) -> str:
    """Changes with what is asked, and with all that can be seen of the system from here."""
    commit = _commit(root)
    if config.http:
        bodies = [http.body(config.http.body, case, config.settings) for case in golden]
        return digest(commit, config.http.model_dump(exclude=PACING), bodies)
    module = (config.function or "").partition(":")[0].replace(".", "/")
    edited = [_modified(root / file) for file in config.command or [f"{module}.py"]]
    asked = [command.line(case, config) for case in golden]
    return digest(commit, config.command or config.function, edited, asked)


def _commit(root: Path) -> str | None:
    try:
        asked = ["git", "rev-parse", "HEAD"]
        return subprocess.run(asked, cwd=root, capture_output=True, text=True, timeout=10).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def _modified(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns if path.is_file() else None
    except (OSError, ValueError):  # an argument need not be a path
        return None
