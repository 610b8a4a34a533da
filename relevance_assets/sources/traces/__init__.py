"""Traces of real traffic, as a table with a row for each request, oldest first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from relevance_assets.config.datasets import ColumnsConfig
from relevance_assets.domain.spool import Spool
from relevance_assets.sources.layout import Layout, Unwrap
from relevance_assets.sources.reading import PROBLEMS_SHOWN, BadValue, Log, RawTable, Row, brief
from relevance_assets.sources.traces import conventions, cuts, exports, requests, rows
from relevance_assets.sources.traces.mapping import TraceMapping
from relevance_assets.sources.traces.spans import TraceSpan

MAX_SPANS = 1_000_000  # in all of a dataset's files
MAX_TRACE = 10_000  # spans in one trace
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


def peek(unread: Iterator[Row]) -> tuple[dict[str, Any] | None, Iterator[Row]]:
    """The first span, if these are spans, and all of the rows."""
    head = []
    for number, record in unread:
        head.append((number, record))
        # LangSmith's outermost runs alone are a plain table of inputs and outputs.
        if "run_type" not in record or record.get("parent_run_id") or record.get("child_runs"):
            return record if exports.format_of(record) else None, chain(head, unread)
        if len(head) > 1000:
            break
    return None, chain(head, unread)


class Traces:
    """Gathers the spans of one file after another, since a trace may lie across several."""

    def __init__(self, columns: ColumnsConfig, mappable: bool) -> None:
        self._mapping = TraceMapping(columns, mappable)
        self._traces: dict[str, dict[str, TraceSpan]] = defaultdict(dict)
        self._formats: dict[str, None] = {}
        self._limit = cuts.LengthLimit()
        self._count = 0

    def add(self, records: Iterable[Row], log: Log) -> None:
        for number, record in records:
            if [] in (record.get("data"), record.get("traces"), record.get("runs")):
                continue  # the page after the last
            try:
                if (title := exports.format_of(record)) is None:
                    raise BadValue("this is no span or trace. Keep traces in files of their own.")
                self._formats[title] = None
                for recorded in exports.spans(record):
                    self._keep(recorded, log)
            except BadValue as fault:
                log.problem(number, str(fault))
            except _MISSHAPEN as error:
                log.problem(number, f"it is not laid out as spans are ({brief(repr(error))}).")
            if log.problem_count >= PROBLEMS_SHOWN:
                raise log.error("the rest was not read.")
        log.check()

    def _keep(self, recorded: exports.RecordedSpan, log: Log) -> None:
        self._limit.see(recorded)
        trace = self._traces[recorded.trace_id]
        self._count += recorded.id not in trace  # an exporter that retries writes a span twice
        trace[recorded.id] = conventions.span(recorded, self._mapping.pick)
        if self._count > MAX_SPANS or len(trace) > MAX_TRACE:
            raise log.error(
                f"it is past the limit of {MAX_SPANS:,} spans, or of {MAX_TRACE:,} in one trace. "
                "Export fewer, with a trace for each request."
            )

    def profile(self, log: Log) -> tuple[RawTable, Layout]:
        spans, mapping = [list(trace.values()) for trace in self._traces.values()], self._mapping
        if limit := self._limit.found(chain.from_iterable(spans)):
            for span in chain.from_iterable(spans):
                cuts.mark(span, limit)
            log.notes.append(f"The tracer seems to keep only {limit:,} characters of each value.")
        found = [request for trace in spans for request in requests.of_trace(trace)]
        found.sort(key=lambda request: request.root.start)
        for request in found:
            mapping.apply(request)
        for place in mapping.places if mapping.mappable else ():
            if place not in mapping.used:
                log.warn(f"the dataset's columns name {brief(place)}, which is in no span.")
        log.unit, log.names = "trace", [request.root.trace_id for request in found]
        table = RawTable(Spool(rows.rows(found, mapping, log)), log)
        if not table.rows:
            said = log.warnings()
            cure = "Have the tracer record inputs and outputs, which some leave out by default."
            raise log.error(
                f"none of its {len(spans):,} traces gives a user's question with an answer or "
                + "\n".join(["passages." if said else f"passages. {cure}", *said])
            )
        return table, self._layout(found, len(table.rows))

    def _layout(self, found: list[requests.TracedRequest], cases: int) -> Layout:
        mapping = self._mapping
        counted = Counter(place for request in found for place in request.places.items())
        places = dict(place for place, _ in reversed(counted.most_common()))
        places |= {role: place for role, place in mapping.roles.items() if place in mapping.used}
        roles = {role: role for role in (*rows.ROLES, *places) if role not in mapping.off}
        return Layout(
            f"{' and '.join(self._formats)}: {cases:,} requests, {self._count:,} spans",
            roles,
            unwrap=dict.fromkeys(rows.ROLES, Unwrap.UNWRAPPED),
            places={role: places[role] for role in roles if role in places},
            tags={place: place.rpartition(":")[2] for place in mapping.tags},
            signals={place: place.rpartition(":")[2] for place in mapping.signals},
        )
