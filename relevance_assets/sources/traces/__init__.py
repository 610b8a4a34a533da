"""Traces of real traffic, as rows of our own format: one for each request, oldest first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from relevance_assets.config.datasets import ColumnsConfig
from relevance_assets.domain.cases import Turn
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import payloads, values
from relevance_assets.sources.layout import Layout, Unwrap
from relevance_assets.sources.payloads import Lost, documents, questions, unwrap
from relevance_assets.sources.payloads.documents import Document
from relevance_assets.sources.reading import (
    PROBLEMS_SHOWN,
    BadValue,
    Log,
    RawTable,
    Row,
    brief,
    mapping_advice,
)
from relevance_assets.sources.traces import conventions, cuts, exports, requests
from relevance_assets.sources.traces.requests import TracedRequest
from relevance_assets.sources.traces.spans import TraceSpan
from relevance_assets.text.reasoning import without_reasoning

MAX_SPANS = 1_000_000  # in all of a dataset's files
MAX_TRACE = 10_000  # spans in one trace
MAX_HISTORY = 50  # messages; the latest are kept
_NO_ANSWER = Lost("its trace records no answer")


def peek(rows: Iterator[Row]) -> tuple[dict[str, Any] | None, Iterator[Row]]:
    """The first span, if these are spans, and all of the rows."""
    head = []
    for row in rows:
        head.append(row)
        # LangSmith's outermost runs alone are a plain table of inputs and outputs.
        is_top = "run_type" in row[1] and all(
            values.blank(row[1].get(key) or None) for key in ("parent_run_id", "child_runs")
        )
        if not is_top or len(head) > 1000:
            return row[1] if exports.format_of(row[1]) and not is_top else None, chain(head, rows)
    return None, iter(head)


class Traces:
    """Gathers the spans of one file after another, since a trace may lie across several."""

    def __init__(self, mapping: ColumnsConfig, mappable: bool) -> None:
        self._roles = {role: place for role, place in mapping if isinstance(place, str)}
        self._mapping, self._mappable = mapping, mappable
        self._places = list(filter(None, [*self._roles.values(), *mapping.tags, *mapping.signals]))
        self._traces: dict[str, dict[str, TraceSpan]] = defaultdict(dict)
        self._formats: dict[str, None] = {}
        self._limit = cuts.LengthLimit()
        self._count = 0

    def add(self, rows: Iterable[Row], log: Log) -> None:
        for number, record in rows:
            if (title := exports.format_of(record)) is None:
                log.problem(number, "this is no span or trace. Keep traces in files of their own.")
            else:
                self._formats[title] = None
                try:
                    for recorded in exports.spans(record):
                        self._keep(recorded, log)
                except BadValue as fault:
                    log.problem(number, str(fault))
                except (
                    AttributeError,
                    LookupError,
                    TypeError,
                    ValueError,
                    RecursionError,
                ) as error:
                    log.problem(
                        number, f"it is not laid out as {title} are ({brief(repr(error))})."
                    )
            if log.problem_count >= PROBLEMS_SHOWN:
                raise log.error("the rest was not read.")
        log.check()

    def _keep(self, recorded: exports.RecordedSpan, log: Log) -> None:
        self._limit.see(recorded)
        trace = self._traces[recorded.trace_id]
        self._count += recorded.id not in trace  # an exporter that retries writes a span twice
        trace[recorded.id] = conventions.span(recorded, self._places)
        if self._count > MAX_SPANS or len(trace) > MAX_TRACE:
            raise log.error(
                f"it is past the limit of {MAX_SPANS:,} spans, or of {MAX_TRACE:,} in one trace. "
                "Export fewer, with a trace for each request."
            )

    def profile(self, log: Log) -> tuple[RawTable, Layout]:
        spans = [list(trace.values()) for trace in self._traces.values()]
        if limit := self._limit.found():
            for span in chain.from_iterable(spans):
                cuts.mark(span, limit)
            log.notes.append(f"The tracer keeps only the first {limit:,} characters of a value.")
        found = [request for trace in spans for request in requests.of_trace(trace)]
        found.sort(key=lambda request: request.root.start)
        log.unit, log.names = "trace", [request.root.trace_id for request in found]
        table = RawTable(Spool(self._rows(found, log)), log)
        used = {place for span in chain.from_iterable(spans) for place in span.mapped}
        for place in (place for place in self._places if place not in used and self._mappable):
            log.warn(
                f"the dataset's columns name {brief(place)}, which no span has. Write SPAN:FIELD."
            )
        if not table.rows:
            raise log.error(
                f"none of its {len(spans):,} traces holds a user's question with an answer or "
                "passages. Have the tracer record inputs and outputs, which some leave out by default."
                + "".join(f"\n{warning}" for warning in log.warnings())
            )
        own = (
            "id",
            "query",
            "answer",
            "passages",
            "history",
            "conversation_id",
            "trace_id",
            "time",
        )
        roles = {role: role for role in (*own, *self._roles) if self._roles.get(role) != ""}
        places = Counter(place for request in found for place in request.places.items())
        where = dict(place for place, _ in reversed(places.most_common())) | self._roles
        return table, Layout(
            f"{' and '.join(self._formats)}: {len(table.rows):,} requests, {self._count:,} spans",
            roles,
            unwrap=dict.fromkeys(roles, Unwrap.UNWRAPPED),
            places={role: where[role] for role in roles if role in where},
            tags={place: place.rpartition(":")[2] for place in self._mapping.tags},
            signals={place: place.rpartition(":")[2] for place in self._mapping.signals},
        )

    def _rows(self, found: list[TracedRequest], log: Log) -> Iterator[Row]:
        mapped = [self._apply_mapping(request) for request in found]
        has_passages = any(request.passages for request in found)
        has_answers = any(isinstance(request.answer, str) for request in found)
        entrances = {request.root.name for request in found if request.searched and request.answer}
        said: dict[str, tuple[Turn, ...]] = {}  # in each session so far
        repeats: dict[str, int] = {}
        others = 0
        for number, (request, fields) in enumerate(zip(found, mapped, strict=True), 1):
            for advice in self._unread(request, has_passages):
                log.warn(advice, number)
            whole = (request.answer or not has_answers) and (request.searched or not has_passages)
            if not _is_a_request(request):
                others += 1
            elif not isinstance(request.query, str):
                why = request.query.cause if request.query else "no {} was recorded"
                log.warn(f"{why.format('question')}, so there is no case.", number)
            elif request.rootless and not whole and request.root.name not in entrances - {""}:
                log.warn("only some of the spans are here, so there is no case.", number)
            else:
                if request.rootless:
                    request.doubts.append(
                        "the outermost span is not here, so the query and the answer are inner spans'."
                    )
                for doubt in request.doubts:
                    log.warn(doubt, number)
                history = (request.history or said.get(request.session or "", ()))[-MAX_HISTORY:]
                if request.session and isinstance(request.answer, str):
                    turn = Turn("user", request.query), Turn("assistant", request.answer)
                    said[request.session] = (*history, *turn)
                yield number, _row(request, history, repeats) | fields
        if others:
            log.notes.append(
                f"Traces that answer no question, such as indexing, left out: {others:,}."
            )

    def _apply_mapping(self, request: TracedRequest) -> dict[str, Any]:
        """Changes the request's texts. Returns the other fields that the dataset names."""
        found = defaultdict[str, list[Any]](list)
        for span in request.root.walk() if self._places else ():
            for place, value in span.mapped.items():
                found[place].append(value)
        given = {role: found[place] for role, place in self._roles.items() if place in found}
        if asked := given.pop("query", None):
            text, history, _ = payloads.question(unwrap(asked[0]), depth=1)
            request.query, request.history = text, history or request.history
        if answers := given.pop("answer", None):
            value = unwrap(answers[-1])
            request.answer = payloads.answer(value) or values.as_json(value)
        if results := given.pop("passages", None):
            lists = (documents.found_in(unwrap(result)) for result in results)
            unread = [Document("", conventions.UNREAD)]
            request.passages = documents.distinct(
                [one for listed in lists for one in (unread if listed is None else listed)]
            )
            request.searched, request.doubts = True, []
        if sessions := given.pop("conversation_id", None):
            request.session = brief(sessions[0], 1000)
        named = (place for place in (*self._mapping.tags, *self._mapping.signals) if place in found)
        return {role: each[0] for role, each in given.items()} | {p: found[p][0] for p in named}

    def _unread(self, request: TracedRequest, others_have_passages: bool) -> Iterator[str]:
        """What was recorded and not read, with the mapping that would read it."""
        spans = list(request.root.walk(lambda span: span.kind == "aside"))
        passages = request.passages and documents.as_passages(request.passages)
        lacking = {
            "query": not isinstance(request.query, str) and _is_a_request(request),
            "answer": request.answer is None,
            "passages": passages is None or passages is conventions.UNREAD,
        }
        hints = {role: f"{s.name}:{path}" for s in spans[::-1] for role, path in s.unread.items()}
        for role, place in hints.items():
            if (lacking[role] or len(hints) > 1 and not request.query) and self._roles.get(
                role
            ) != "":
                how = mapping_advice(self._mappable, **{role: place})
                yield f"no {role} could be read from {brief(place, 200)}. If it is there, {how}."
        if passages is None and not request.searched and "passages" not in (*hints, *self._roles):
            if any(questions.has_a_context(span.prompt) for span in spans):
                yield "the prompt holds a context, but no search was recorded, so there are no passages. Record your search as a retriever."
        if request.searched and request.passages is None and "passages" not in hints:
            if others_have_passages:
                request.passages = []  # OpenInference records nothing of an empty list
            elif self._roles.get("passages") != "":
                yield "a retriever ran, but recorded no passages. Have the tracer record its output."


def _is_a_request(request: TracedRequest) -> bool:
    if request.searched or (request.generated and request.answer):
        return True
    return bool(request.query and (request.answer or request.generated))


def _row(
    request: TracedRequest, history: tuple[Turn, ...], repeats: dict[str, int]
) -> dict[str, Any]:
    start, answer = request.root.start, request.answer
    if isinstance(answer, str):
        answer = without_reasoning(answer) or answer
    return {
        "id": values.numbered(request.root.trace_id, repeats),
        "query": request.query,
        "answer": answer or (_NO_ANSWER if request.generated else None),
        "passages": request.passages and documents.as_passages(request.passages),
        "history": [turn._asdict() for turn in history],
        "conversation_id": request.session,
        "trace_id": request.root.trace_id,
        "time": start if start.year > 2000 else None,
    }
