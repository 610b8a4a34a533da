"""A program's call of `evaluate` or `gate`, made into a run."""

import asyncio
import json
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from relevance_assets import sources
from relevance_assets.api import unnamed
from relevance_assets.api.result import Result, result_of
from relevance_assets.config.datasets import function_name
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.project.folder import Project, System
from relevance_assets.project.locks import lock_dataset
from relevance_assets.project.observer import Observer
from relevance_assets.project.targets import Target, targets
from relevance_assets.sources.systems import InMemory

if TYPE_CHECKING:
    import pandas as pd

Cases: TypeAlias = "Iterable[Mapping[str, Any]] | pd.DataFrame | str | Path | None"
SystemUnderTest = Callable[..., Any] | str | None
Folder = Path | str
_THE_CASES = "The cases"  # in messages, in place of the file that they are handed over in


@dataclass
class Request:
    cases: Cases
    dataset: str
    system: SystemUnderTest
    name: str | None
    rubrics: Sequence[str] | None
    folder: Folder
    trial: bool = False
    gated: bool = False
    _cancelled: threading.Event = field(default_factory=threading.Event)
    _meta: dict[str, str] = field(default_factory=dict)
    _warnings: Sequence[str] = ()

    async def perform(self, loop: asyncio.AbstractEventLoop | None = None) -> Result:
        """`loop` is the caller's, on which an async system is then called."""
        try:
            return await asyncio.to_thread(self._perform, self._system(loop))
        finally:
            self._cancelled.set()

    def _system(self, loop: asyncio.AbstractEventLoop | None) -> System:
        if callable(self.system):
            name = getattr(getattr(self.system, "func", self.system), "__name__", "system")
            return System(name, in_memory=InMemory(self.system, loop, self._cancelled))
        if not isinstance(self.system, str | None):
            kind = type(self.system).__name__
            raise RelevanceError(f"system is of type {kind}. Give a function that takes a query.")
        try:
            return System(self.system and function_name(self.system))
        except ValueError as error:
            raise RelevanceError(f"system: {error}") from None

    def _progress(self, done: int, total: int) -> None:
        if self._cancelled.is_set():  # a thread can't be cancelled, and must not go on paying
            raise RelevanceError("The evaluation was cancelled.")

    def _perform(self, system: System) -> Result:
        from relevance_assets.defs.execution import execute
        from relevance_assets.evaluation.run import Options

        with ExitStack() as held:
            file = Path(held.enter_context(tempfile.TemporaryDirectory()), "cases.jsonl").resolve()
            (target,) = self._target(Project.load(self.folder), file, held).asking(system).on_days()
            project, dataset = target.project, target.dataset
            if self.rubrics is not None:
                project = project.with_rubrics(dataset, self.rubrics)
            options = Options(
                name=self.name,
                outputs=target.outputs and str(target.outputs),
                trial=self.trial or target.is_earlier_file,
                meta=self._meta,
                probe="mixed" if self.gated else "stale",
            )
            observer, reason = (
                Observer(progress=self._progress),
                "gate()" if self.gated else "evaluate()",
            )
            try:
                summary = execute(project, dataset, options, observer, reason, gated=self.gated)
            except RelevanceError as error:
                error.args = (str(error).replace(str(file), _THE_CASES),)
                raise
        warnings = [*self._warnings, *summary.evaluation.warnings]
        return result_of(project, summary, [one.replace(str(file), _THE_CASES) for one in warnings])

    def _target(self, project: Project, file: Path, held: ExitStack) -> Target:
        """Cases in memory are written to `file`."""
        dataset = None if self.dataset is unnamed.UNNAMED else self.dataset
        configured = project.config.datasets
        if self.cases is None and dataset is None:
            raise RelevanceError("Give the cases, or the name of a dataset in relevance.toml.")
        if self.cases is None or isinstance(self.cases, str | os.PathLike):
            path = None if self.cases is None else Path(self.cases).resolve()
            if path and dataset and dataset not in configured:
                return _founded(project, dataset, path)
            return targets(project, path, dataset)[0]
        if dataset is None and unnamed.FIRST in configured:
            dataset = unnamed.FIRST
        listed = configured.get(dataset or "")
        outputs_of = None if self.system else listed
        reading = sources.from_records(sources.records_of(self.cases), _THE_CASES, outputs_of)
        self._warnings = reading.warnings
        with file.open("w", encoding="utf-8") as written:
            written.writelines(json.dumps(sources.to_record(one)) + "\n" for one in reading.cases)
        if dataset is None:
            held.enter_context(lock_dataset(project, "with no name", Observer()))
            dataset, self._meta = unnamed.dataset_for(project, reading.cases), unnamed.notes()
        if listed is None:
            return _founded(project, dataset, file)
        if outputs_of:
            return Target(project, dataset, file)
        own = sources.read(project.on(dataset, None).dataset(dataset), project.root).cases
        if {case.query for case in own} != {case.query for case in reading.cases}:
            raise RelevanceError(
                f"In relevance.toml, dataset {dataset} has other queries than these cases. Give "
                "None for the cases to ask those, or name another dataset."
            )
        return Target(project, dataset)


def _founded(project: Project, dataset: str, path: Path) -> Target:
    """It counts as listed: unlike a file's name, a program's choice of dataset is no accident."""
    return Target(replace(project.with_dataset(dataset, path), unlisted=()), dataset)
