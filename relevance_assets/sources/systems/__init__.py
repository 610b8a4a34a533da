"""The system under test: a command, or a service behind HTTP."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.config.systems import PACING, TAG
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.keys import digest
from relevance_assets.sources import outputs
from relevance_assets.sources.reading import Loaded, Log, brief, some
from relevance_assets.sources.systems import command, http
from relevance_assets.sources.systems.received import Keep, Received

__all__ = ["Keep", "ask"]


def ask(
    golden: Sequence[Case],
    config: DatasetConfig,
    root: Path,
    tell_owner: Callable[[str], str],
    keep: Keep | None = None,
    notify: Callable[[str], None] = lambda message: None,
) -> Loaded:
    """The dataset's cases with fresh outputs. Those that didn't arrive say why in `missing`.

    With `keep`, outputs are stored as they arrive. What the system says besides its outputs may
    hold secrets, so no message quotes it: it goes to `tell_owner`, who says where to find it.
    """
    if not config.has_system:
        raise RelevanceError('The dataset has no command. Add one: command = ["python", "rag.py"].')
    if not golden:
        return Loaded([], root / config.path)
    _check_tags(golden, config)
    # A command's arguments and a URL's path stay out of messages: they may hold a key.
    name = config.http.address if config.http else brief((config.command or [""])[0])
    log = Log(name if config.http else f"command {name}", unit="line")
    quoting = Log(log.source, unit="line")
    with Received(golden, _identity(golden, config, root), keep) as received:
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
            notify(f"Asking {name} for {len(waiting):,} outputs.")
            if config.http:
                found, reasons = http.ask(waiting, config.http, received, log, quoting)
            else:
                found, reasons = command.ask(waiting, config, root, received, log, quoting)
    received.keep_only(found)
    if quoted := quoting.problem_lines(5) + quoting.warnings():
        log.warn(tell_owner("\n".join(quoted)))
    if not found and not received.earlier:
        raise RelevanceError("\n".join(log.warnings()))
    gaps = Log(log.source)
    merged = outputs.merge(golden, received.earlier | found, reasons.__getitem__, gaps)
    return Loaded(merged, root / config.path, warnings=gaps.warnings() + log.warnings())


def _check_tags(golden: Sequence[Case], config: DatasetConfig) -> None:
    wanted = set(config.command_tags)
    if config.http:
        wanted = {name.removeprefix(TAG) for name in config.http.placeholders if TAG in name}
    known = {name for case in golden for name in case.tags}
    if unknown := sorted(wanted - known):
        raise RelevanceError(
            f"relevance.toml sends your system the tag {some(unknown)}, which no case has. "
            f"The cases' tags: {some(sorted(known), 20) or 'none'}."
        )


def _identity(golden: Sequence[Case], config: DatasetConfig, root: Path) -> str:
    """Changes with what is asked, and with all that can be seen of the system from here."""
    commit = _commit(root)
    if config.http:
        settings = config.http.model_dump(exclude=PACING)
        return digest(commit, settings, [http.body(config.http.body, case) for case in golden])
    edited = [_modified(root / argument) for argument in config.command or ()]
    return digest(commit, config.command, edited, [command.line(case, config) for case in golden])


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
