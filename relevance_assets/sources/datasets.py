"""The ways in: a dataset's file, a file of outputs, or records in memory."""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain import marks
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import (
    cases,
    files,
    names,
    outputs,
    profiling,
    traces,
    traffic,
    trec,
    values,
)
from relevance_assets.sources.files import pages
from relevance_assets.sources.layout import Layout
from relevance_assets.sources.reading import MAX_CASES, BadValue, Loaded, Log, RawTable, Row, some

_SPARE_ROWS = 1_000
_TOO_MANY = (
    f"it has more than {MAX_CASES:,} cases, which is the limit. Split it into datasets, or give "
    "the dataset a sample in relevance.toml, such as sample = { size = 10000 }."
)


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
    else:
        reading = _read((_opened(path, config) for path in paths), config)
    reading = traffic.sampled(reading, config.sample) if config.sample else reading
    if len(reading.cases) > MAX_CASES:
        raise Log(str(reading.path)).error(_TOO_MANY)
    return reading


def holds_traces(path: Path, config: DatasetConfig) -> bool:
    return traces.peek(_opened(path, config)[1])[0] is not None


def records_of(cases: Any) -> Any:
    """A DataFrame's rows as dicts. Its named index, as after `set_index("id")`, is a column too."""
    if not hasattr(cases, "to_dict"):
        return cases
    for name in set(cases.columns[cases.columns.duplicated()]):
        first, *others = (column for _, column in cases[name].items())
        if not all(map(first.equals, others)):
            raise RelevanceError(f"The DataFrame has several columns named {name}. Keep one.")
    named = [name for name in cases.index.names if name is not None and name not in cases.columns]
    return (cases.reset_index(named) if named else cases).to_dict("records")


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
    rows, table.rows = iter(table.rows), Spool()
    return _read([(table, rows)], config, outputs=outputs_of is not None)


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
    else:
        given = _read([_opened(path, config, outputs=True)], config, outputs=True)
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
    return Loaded(merged, path, log.notes, given.warnings + log.warnings(), given.layout)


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


def _opened(
    path: Path, config: DatasetConfig, outputs: bool = False
) -> tuple[RawTable, Iterator[Row]]:
    """An empty table, and the rows that are still to be read."""
    table = RawTable(Spool(), Log(str(path)))
    return table, files.rows(path, config, table, outputs)


def _read(
    opened: Iterable[tuple[RawTable, Iterator[Row]]], config: DatasetConfig, outputs: bool = False
) -> Loaded:
    """Each file of cases is read by itself, and all files of spans together."""
    readings, of_spans, logs = [], list[Log](), list[Log]()
    gathered = None
    for table, unread in opened:
        logs.append(table.log)
        span, rows = traces.peek(unread)
        if span is not None and (outputs or not _is_by_row(span, config)):
            gathered = gathered or traces.Traces(config.columns, not (outputs or table.in_memory))
            gathered.add(rows, table.log)
            of_spans.append(table.log)
        else:
            table.rows.extend(islice(rows, MAX_CASES + _SPARE_ROWS))
            if len(table.rows) == MAX_CASES + _SPARE_ROWS and not config.sample:
                _require_row_for_each_passage(table, config, outputs)
            table.rows.extend(rows)
            if table.rows or table.log.problems:
                layout = profiling.profile(table, config, outputs, of_spans=span is not None)
                readings.append(_loaded(table, layout, config, outputs))
    if gathered:
        others = " and earlier files" if len(of_spans) > 1 else ""
        table, layout = gathered.profile(Log(of_spans[-1].source + others))
        if outputs:  # a trace's id is new each time, so its query joins it to the dataset
            del layout.roles["id"]
        traced = _loaded(table, layout, config, outputs)
        warnings = [warning for log in of_spans for warning in log.warnings()] + traced.warnings
        readings.append(replace(traced, path=Path(of_spans[-1].source), warnings=warnings))
    if not readings:
        raise logs[-1].error("it holds no cases. Each needs at least a query.")
    reading = traffic.joined(readings)
    if lacking := pages.lacking([page for log in logs for page in log.pages]):
        reading.warnings.insert(0, f"{logs[-1].source}: {lacking}")
    return reading


def _require_row_for_each_passage(table: RawTable, config: DatasetConfig, outputs: bool) -> None:
    """Otherwise so many rows are too many cases, which is said without reading the rest."""
    first = replace(table, rows=Spool(table.rows[:_SPARE_ROWS]), log=Log(table.log.source))
    if "passage" not in profiling.profile(first, config, outputs).roles:
        raise table.log.error(_TOO_MANY)


def _is_by_row(span: Mapping[str, Any], config: DatasetConfig) -> bool:
    """A table of spans is read like any other where the dataset names its column of queries."""
    query = config.columns.query or ""
    named = any(names.same(key, query) or query.startswith(f"{key}.") for key in span)
    return named and ":" not in query


def _loaded(table: RawTable, layout: Layout, config: DatasetConfig, outputs: bool) -> Loaded:
    log, found = table.log, cases.read(table, layout, config, outputs)
    log.check()
    if not found:
        raise log.error("\n".join(["it holds no cases.", *log.warnings()]))
    notes = [*([] if layout.is_our_own else layout.describe()), *log.notes]
    return Loaded(found, Path(log.source), notes, log.warnings(), layout)
