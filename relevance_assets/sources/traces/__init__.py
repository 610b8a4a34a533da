"""Traces of real traffic, as cases: one for each request, in the order of their start times."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from relevance_assets.domain.cases import Case, Passage, Turn
from relevance_assets.sources import files, passages
from relevance_assets.sources.reading import (
    MAX_NAME,
    PROBLEMS_SHOWN,
    BadValue,
    Loaded,
    Log,
    RawTable,
    Row,
    brief,
    some,
)
from relevance_assets.sources.traces import records, requests
from relevance_assets.sources.traces.langfuse import LANGFUSE
from relevance_assets.sources.traces.mlflow import MLFLOW
from relevance_assets.sources.traces.otlp import CONSOLE, OTLP
from relevance_assets.sources.traces.phoenix import PHOENIX
from relevance_assets.sources.traces.requests import TracedRequest
from relevance_assets.sources.traces.spans import TraceFormat, TraceSpan
from relevance_assets.text.plain import storable

FORMATS = (OTLP, CONSOLE, PHOENIX, MLFLOW, LANGFUSE)
MAX_SPANS = 1_000_000  # in all of a dataset's files
MAX_TRACE = 10_000  # spans in one trace
MAX_HISTORY = 50  # messages; the latest are kept
# Words of which each format has one near its start. They spare other files a second reading.
_MARKS = re.compile(rb"resource_?[sS]pans|trace_?[iI]d|request_id|observations|bookmarked|htmlPath")


def holds_traces(path: Path) -> bool:
    if path.is_dir():
        return False
    if records.suffix(path) in records.PROTOBUF:
        return True
    log = Log(str(path))
    with files.opening(log):
        if records.suffix(path) in (".parquet", ".pq"):
            return _format(dict.fromkeys(_parquet_columns(path))) is not None
        with contextlib.suppress(BadValue), records.opened(path) as file:
            if not _MARKS.search(start := file.read(1_000_000)):
                return False
            if re.match(rb'\W*resource_?(spans|logs|metrics)"', start, re.IGNORECASE):
                return True  # even if it is cut off or too large, which reading it will say
            with contextlib.suppress(UnicodeDecodeError):
                return _format(next(records.read(path, log), (0, None))[1]) is not None
    return False


def _parquet_columns(path: Path) -> list[str]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return list(pq.read_schema(path).names)
    except pa.ArrowException:
        return []  # the reader of tables says what is wrong with it


def _format(record: object) -> TraceFormat | None:
    return next((f for f in FORMATS if isinstance(record, dict) and f.recognises(record)), None)


def read(paths: Sequence[Path]) -> Loaded:
    """The requests in these files, oldest file first. A trace may lie across several."""
    log = Log(", ".join(map(str, paths)) if len(paths) < 3 else f"{paths[-1]} and earlier files")
    logs = [Log(str(path)) for path in paths]
    parts = [(records.read(path, own), own) for path, own in zip(paths, logs, strict=True)]
    return _read(parts, log, paths[-1])


def are_spans(table: RawTable) -> bool:
    return bool(table.rows) and _format(table.rows[0][1]) is not None


def of_table(table: RawTable, path: Path) -> Loaded:
    """For spans that came another way, as in a DataFrame or a workbook."""
    return _read([(table.rows, table.log)], Log(table.log.source), path)


def _read(parts: Sequence[tuple[Iterable[Row], Log]], log: Log, path: Path) -> Loaded:
    traces: dict[str, dict[str, TraceSpan]] = defaultdict(dict)
    titles: dict[str, None] = {}
    warnings, count = [], 0
    for rows, own in parts:
        with files.opening(own):
            for span in _spans(rows, own, titles):
                trace = traces[span.trace_id]
                count += span.id not in trace  # an exporter that retries writes a span twice
                trace[span.id] = span
                if count > MAX_SPANS or len(trace) > MAX_TRACE:
                    raise BadValue(
                        f"it is past the limit of {MAX_SPANS:,} spans, or of {MAX_TRACE:,} in one "
                        "trace. Export fewer, with a trace for each request."
                    )
        own.check()
        warnings += own.warnings()
    found = [r for trace in traces.values() for r in requests.of_trace(list(trace.values()))]
    found.sort(key=lambda request: request.start)
    cases = list(_cases(_usable(found, log), log))
    if not cases:
        raise log.error(
            f"none of its {len(traces):,} traces holds a user's question with an answer or "
            "passages. Have the tracer record inputs and outputs, which some leave out by default."
        )
    log.notes.insert(
        0, f"Read as {' and '.join(titles)}: {len(cases):,} requests, {count:,} spans."
    )
    return Loaded(cases, path, log.notes, warnings + log.warnings())


def _spans(rows: Iterable[Row], log: Log, titles: dict[str, None]) -> Iterator[TraceSpan]:
    for number, record in rows:
        if log.problem_count >= PROBLEMS_SHOWN:
            raise BadValue("the rest was not read.")
        if isinstance(record, BadValue):
            log.problem(number, str(record))
            continue
        if (found := _format(record)) is None:
            # A collector may write its logs and metrics to the same file.
            if not (
                isinstance(record, dict) and record.keys() & {"resourceLogs", "resourceMetrics"}
            ):
                log.problem(number, "this is no span or trace. Keep traces in files of their own.")
            continue
        titles[found.title] = None
        try:
            spans = list(found.spans(record))
        except BadValue as fault:
            log.problem(number, str(fault))
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            log.problem(number, f"it is not laid out as {found.title} are ({brief(repr(error))}).")
        else:
            yield from spans


def _is_a_request(request: TracedRequest) -> bool:
    if request.searched or (request.generated and request.answer):
        return True
    return bool(request.question and (request.answer or request.failed or request.generated))


def _usable(found: Sequence[TracedRequest], log: Log) -> Iterator[TracedRequest]:
    """Leaves out what is no request, or only part of one, and says so."""
    doubts: dict[str, list[str]] = defaultdict(list)
    has_passages = any(request.passages for request in found)
    has_answers = any(request.answer for request in found)
    other = 0
    for request in found:
        if not _is_a_request(request):
            other += 1
            continue
        if request.searched and has_passages and request.passages is None and not request.doubts:
            request.passages = []  # OpenInference records nothing of an empty list
        whole = (request.answer or request.failed or not has_answers) and (
            request.searched or not has_passages
        )
        if not request.question:
            request.doubts = ["no question was recorded, so there is no case"]
        elif request.rootless and not whole:
            request.doubts = ["only some of the spans are here, so there is no case"]
        else:
            if request.rootless:
                request.doubts.append(
                    "the outermost span is not here, so the query and the answer are inner spans'"
                )
            yield request
        for doubt in request.doubts:
            doubts[doubt].append(request.trace_id)
    for doubt, ids in doubts.items():
        log.warn(f"in {len(ids):,} of {len(found):,} traces ({some(ids, 3)}), {doubt}.")
    if other:
        log.notes.append(f"Traces that answer no question, such as indexing, left out: {other:,}.")


def _cases(found: Iterator[TracedRequest], log: Log) -> Iterator[Case]:
    said: dict[str, tuple[Turn, ...]] = {}  # in each session so far
    repeats: dict[str, int] = {}
    failed = []
    for request in found:
        history = request.history or said.get(request.session or "", ())
        try:
            case = _case(request, passages.numbered(request.trace_id, repeats), history, log)
        except BadValue as fault:
            raise log.error(f"in trace {brief(request.trace_id)}, {fault}") from None
        if request.session and case.answer:
            turn = (Turn("user", case.query), Turn("assistant", case.answer))
            said[request.session] = (*case.history, *turn)
        if case.missing:
            failed.append(case.id)
        yield case
    if failed:
        log.warn(
            f"requests with no answer, which count as missing: {len(failed):,} ({some(failed, 3)})."
        )


def _case(request: TracedRequest, id_: str, history: Sequence[Turn], log: Log) -> Case:
    def text(value: object) -> str:
        return passages.stored(value, log.warn)

    missing = None
    if request.answer is None and (request.failed or request.generated):
        # The error's own words stay in the trace: they may quote a key.
        missing = "the request failed" if request.failed else "its trace records no answer"
    passages.check_count(len(request.passages or ()))
    ids: dict[str, int] = {}
    given: list[Passage] = [
        replace(p, id=p.id and passages.numbered(storable(p.id[:MAX_NAME]), ids), text=text(p.text))
        for p in request.passages or ()
    ]
    return Case(
        id=id_,
        query=text(request.question),
        answer=None if request.answer is None else text(request.answer),
        passages=None if request.passages is None else passages.identified(given),
        missing=missing,
        history=tuple(Turn(turn.role, text(turn.content)) for turn in history[-MAX_HISTORY:]),
        conversation_id=request.session,
        trace_id=request.trace_id,
    )
