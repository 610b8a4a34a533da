"""The ways in: a dataset's file, a file of outputs, or records in memory."""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain import marks
from relevance_assets.domain.cases import Case
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import cases, files, outputs, traces, traffic, trec, values
from relevance_assets.sources.reading import BadValue, Loaded, Log, RawTable, some


def sources(config: DatasetConfig, root: Path) -> list[Path]:
    """Every file that the dataset reads. One that isn't there is an error, as it is to `read`."""
    paths = files.newest(root, config.path, config.files)
    others = list(trec.companions(paths[-1], config, root).values())
    return others if paths[-1].is_dir() else [*paths, *others]


@contextmanager
def _without_collections() -> Iterator[None]:
    """Reading makes millions of objects and no cycles: looking for them takes much of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_without_collections()
def read(config: DatasetConfig, root: Path) -> Loaded:
    """The dataset's cases. One error lists all of the file's problems."""
    paths = files.newest(root, config.path, config.files)
    if trec.kind(paths[-1]) or config.queries or config.corpus or config.qrels:
        reading = trec.read(paths[-1], config, root)
    elif not config.columns.query and any(map(traces.holds_traces, reversed(paths))):
        reading = traces.read(paths)
    else:
        reading = traffic.joined([_cases_in(path, config) for path in paths])
    return traffic.sampled(reading, config.sample) if config.sample else reading


def _cases_in(path: Path, config: DatasetConfig, outputs: bool = False) -> Loaded:
    return _loaded(files.table(path, config, outputs), config, path, outputs)


def from_records(
    records: Iterable[Mapping[Any, Any]], source: str, outputs_of: DatasetConfig | None = None
) -> Loaded:
    """Cases, or a dataset's outputs, from dicts. `source` names them in messages."""
    table = RawTable(Spool(), Log(source, unit="record"), in_memory=True)
    for number, record in enumerate(records, 1):
        try:
            row = values.plain(record)
            if not isinstance(row, dict):
                raise BadValue('not a dict. Give each case as {"query": "..."}.')
            table.rows.append((number, row))
        except BadValue as fault:
            table.log.problem(number, str(fault))
    config = outputs_of or DatasetConfig(path=Path(source))
    return _loaded(table, config, Path(source), outputs=outputs_of is not None)


@_without_collections()
def with_outputs(
    golden: Sequence[Case],
    path: Path,
    config: DatasetConfig,
    root: Path,
    *,
    ids_are_fixed: bool = True,
) -> Loaded:
    """The dataset's cases with the outputs in `path`. Those that it lacks are `missing`.

    Without `ids_are_fixed`, the dataset is only an earlier export, whose ids may be row numbers.
    """
    path = files.locate(root, path)
    if trec.kind(path):
        given = trec.read(path, config, root, outputs=True)
    elif traces.holds_traces(path):
        given = _without_ids(traces.read([path]))
    else:
        given = _cases_in(path, config, outputs=True)
    log = Log(str(path), notes=given.notes)
    given = replace(given, cases=outputs.renumbered(golden, given.cases, ids_are_fixed, log))
    found = outputs.match(golden, given.cases, log)
    if others := outputs.for_other_queries(golden, found):
        raise log.error(
            f"the query differs from the dataset's for {some(others)}, so the outputs may belong "
            "to other cases. Correct the ids; or if the system rewrote the queries, leave them out."
        )
    if not found:
        raise log.error("it holds no outputs. Name their columns answer and passages.")
    golden = _with_marks(golden, given.cases)
    merged = outputs.merge(golden, found, lambda _: f"{path.name} has no output for it", log)
    return Loaded(merged, path, log.notes, given.warnings + log.warnings())


def _with_marks(golden: Sequence[Case], given: Sequence[Case]) -> Sequence[Case]:
    """Tags are the dataset's, but a case that must pass may be marked in either file."""
    marked = [output for output in given if marks.is_marked(output.tags)]
    if not marked:
        return golden
    ids = {output.id for output in marked} & {case.id for case in golden}
    queries = {cases.query_key(output.query) for output in marked if output.id not in ids}
    return Spool(
        replace(case, tags={**case.tags, marks.MUST_PASS: "true"})
        if (case.id in ids or cases.query_key(case.query) in queries)
        and not marks.is_marked(case.tags)
        else case
        for case in golden
    )


def _loaded(table: RawTable, config: DatasetConfig, path: Path, outputs: bool = False) -> Loaded:
    of_spans = traces.are_spans(table)
    if of_spans and not config.columns.query:
        traced = traces.of_table(table, path)
        return _without_ids(traced) if outputs else traced
    found = cases.build(table, config, outputs, of_spans)
    table.log.check()
    return Loaded(found, path, table.log.notes, table.log.warnings())


def _without_ids(traced: Loaded) -> Loaded:
    """A trace's id is new each time, so as outputs, its query joins it to the dataset."""
    return replace(traced, cases=[replace(case, id="") for case in traced.cases])
