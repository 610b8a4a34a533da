"""Each tool's export of spans. They name the same few fields differently, and bundle spans."""

import base64
import contextlib
import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from relevance_assets.sources import names, values
from relevance_assets.sources.payloads import printed, unwrap
from relevance_assets.sources.payloads.unwrapping import first, flattened
from relevance_assets.sources.reading import BadValue, brief

Record = dict[str, Any]

_SPELLINGS = {
    "trace": "context.trace_id SpanContext.TraceID trace_id",
    "id": "context.span_id SpanContext.SpanID span_id id",
    "parent": "parent_span_id parent_id parentSpanContext.spanId Parent.SpanID "
    "parent_observation_id parent_run_id",
    "name": "name span_name operationName",
    "start": "start_time_unix_nano start_time start_timestamp timestamp",
    "status": "status.code status.status_code status_code",
    "attributes": "attributes span_attributes tags",
    "dropped": "dropped_attributes_count dropped_attributes",
    # Langfuse's
    **{name: name for name in ("type", "input", "output", "level", "metadata", "status_message")},
    "session": "session_id",
    "root": "is_root_observation is_app_root",
}
_WITH_FIELDS = ("context", "spancontext", "parent", "parentspancontext", "status")
_BATCHES = ("resourceSpans", "resource_spans", "batches")
_NOT_TRACES = {"resourceLogs", "resourceMetrics"}  # a collector may write them to the same file
_PARENT_IS_REMOTE = 0x200  # among a span's flags
# Phoenix gathers attributes that it doesn't know into one column for each first word.
_GATHERED = ("gen_ai", "langfuse", "traceloop", "reranker", "retrieval", "session", "ai")


class RecordedSpan(NamedTuple):
    trace_id: str
    id: str
    parent_id: str | None
    name: str
    start: Any
    attributes: Record
    failed: bool
    dropped: bool  # the tracer left some attributes out
    is_outermost: bool  # of the application, even if it names a parent


def format_of(record: object) -> str | None:
    """What wrote it, if it is a span or a bundle of them."""
    if not isinstance(record, dict):
        return None
    if _batches(record) is not None or record.keys() & _NOT_TRACES:
        return "OpenTelemetry traces (OTLP)"
    if _is_mlflows(record):
        return "MLflow traces"
    if _is_langfuse_trace(record) or _is_observation(record):
        return "Langfuse traces"
    if {"run_type", "inputs"} <= record.keys() and "reference" not in record:
        return "LangSmith runs"
    if inner := _bundled(record):
        return format_of(inner[0])
    fields = _fields(record)
    has_attributes = any(key.lower().startswith(("attributes", "spanattr")) for key in record)
    if (
        isinstance(fields.get("trace"), str | int)
        and (
            has_attributes or ("duration" in record and "id" in fields and "trace_id" not in record)
        )
        and ("parent" in fields or "span_kind" in record or {"name", "start"} <= fields.keys())
        and ("span_kind" in record or not _asks(record))
    ):
        return "Phoenix spans" if "span_kind" in record else "OpenTelemetry spans"
    return None


def spans(record: Record) -> Iterator[RecordedSpan]:
    """Of a record that has a format."""
    if (batches := _batches(record)) is not None:
        for batch in batches:
            scopes = first(batch, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")
            yield from (_span(one) for scope in scopes or () for one in scope.get("spans", ()))
    elif _is_mlflows(record):
        yield from _mlflow(record)
    elif _is_langfuse_trace(record):
        yield from _langfuse(record)
    elif _is_observation(record):
        yield _observation(record, [])
    elif "run_type" in record:
        yield from _runs(record)
    elif inner := _bundled(record):
        yield from (span for one in inner for span in spans(one))
    elif not record.keys() & _NOT_TRACES:
        yield _span(record)


def _batches(record: Record) -> list[Record] | None:
    inner = first(record, "trace", "result")  # Tempo's and Jaeger's APIs wrap them
    found = first(inner if isinstance(inner, dict) else record, *_BATCHES)
    of_spans = isinstance(found, list) and not any(map(_asks, found[:1]))
    return found if of_spans and not _asks(record) else None


def _asks(record: object) -> bool:
    """Whether it is a case, which may name its trace, or have it beside it."""
    keys = (key for key in record if "." not in key) if isinstance(record, dict) else ()
    return any(key == "messages" or names.is_surely(key, "query") for key in keys)


def _bundled(record: Record) -> list[Any]:
    """The records in a page of an API's reply, or in one of Jaeger's traces."""
    if _asks(record):
        return []
    lists = (record.get(key) for key in ("data", "traces", "runs", "spans"))
    return next((found for found in lists if isinstance(found, list)), [])


def _fields(record: Record) -> Record:
    inner = {k: v for k, v in record.items() if isinstance(v, dict) and k.lower() in _WITH_FIELDS}
    given = record | flattened(inner)
    return {name: given[key] for name, key in _keys_in(tuple(given))}


@lru_cache(maxsize=256)
def _keys_in(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    found = ((name, names.key_among(keys, spellings)) for name, spellings in _SPELLINGS.items())
    return [(name, key) for name, key in found if key]


def _span(record: Record, attributes: Record | None = None, **known: Any) -> RecordedSpan:
    fields = _fields(record) | known
    given = _attributes(record, fields.get("attributes")) if attributes is None else attributes
    if "mlflow.spanType" in given:  # MLflow writes every attribute as JSON
        given = {key: _decoded(value) for key, value in given.items()}
    for reference in record.get("references") or ():  # Jaeger's
        fields.setdefault("parent", reference["spanID"])
    trace, own = (_id(fields.get(name)) for name in ("trace", "id"))
    if trace is None or own is None:
        raise BadValue("a span has no trace id or no span id. Export both.")
    if (time := values.moment(start := fields.get("start"))) is None and not values.blank(start):
        raise BadValue(f"the start time {brief(start)} can't be read. Export it in ISO 8601.")
    status = fields.get("status") or given.get("otel.status_code")
    parent = first(record, "Parent", "parentSpanContext")
    return RecordedSpan(
        trace,
        own,
        _id(fields.get("parent")),
        str(fields.get("name") or ""),
        time,
        given,
        failed=fields.get("failed") or status == 2 or str(status).upper().endswith("ERROR"),
        dropped=bool(fields.get("dropped")),
        is_outermost=bool(int(record.get("flags") or 0) & _PARENT_IS_REMOTE)
        or (isinstance(parent, dict) and first(parent, "Remote", "isRemote") is True)
        or str(first(given, "langfuse.internal.is_app_root")).lower() == "true",
    )


def _id(id_: Any) -> str | None:
    """OTLP's JSON writes ids in hex, and protobuf's own JSON in base64. Tools search by hex."""
    if isinstance(id_, str) and len(id_) in (12, 24) and id_.endswith("="):
        with contextlib.suppress(ValueError):
            id_ = base64.b64decode(id_, validate=True).hex()
    name = values.name(id_)
    return None if not name or name == "0" * 16 else name.removeprefix("0x")


def _attributes(record: Record, given: Any) -> Record:
    if isinstance(given, list) or "startTimeUnixNano" in record:
        found = _pairs(given)
    else:
        columns = {
            k.removeprefix("attributes."): v for k, v in record.items() if "attributes." in k
        }
        found = (_object(given) or {}) | columns
        found = flattened({k: _object(v) if k in _GATHERED else v for k, v in found.items()})
        if record.get("span_kind") and not found.get("openinference.span.kind"):
            found["openinference.span.kind"] = str(record["span_kind"]).replace("UNKNOWN", "")
    events = first(record, "events", "Events")
    return _from_events(events) | found if isinstance(events, list) else found


def _object(cell: Any) -> Any:
    return printed.parse(cell) if isinstance(cell, str) and printed.is_object(cell) else cell


def _pairs(pairs: Any) -> Record:
    if isinstance(pairs, dict):
        return pairs
    return {p.get("key") or p["Key"]: _value(p.get("value", p.get("Value"))) for p in pairs or ()}


def _value(wrapped: Any) -> Any:
    if not isinstance(wrapped, dict):
        return wrapped
    for kind, value in wrapped.items():
        if kind.startswith("array"):
            return [_value(part) for part in value.get("values", ())]
        if kind.startswith("bytes"):
            return base64.b64decode(value).decode(errors="replace")
        if kind != "Type":  # Go's console exporter has it beside Value
            return _pairs(value.get("values")) if kind.startswith("kvlist") else value
    return None


def _from_events(events: list[Record]) -> Record:
    """The GenAI conventions also allow a model's messages to be recorded as events."""
    found: Record = {}
    for event in events:
        if not (name := str(first(event, "name", "Name"))).startswith("gen_ai."):
            continue
        given = _pairs(first(event, "attributes", "Attributes"))
        content = unwrap(first(given, "content", "gen_ai.event.content", "message"), quoted=True)
        if name == "gen_ai.choice" and content:
            found.setdefault("gen_ai.completion", content)
        elif name.endswith(".message"):
            content = content.get("content") if isinstance(content, dict) else content
            message = {"role": name.split(".")[1], "content": content}
            found.setdefault("gen_ai.prompt", []).append(message)
        else:
            found |= given
    return found


def _is_mlflows(record: Record) -> bool:
    if isinstance(data := record.get("data"), dict):
        return "info" in record and "spans" in data
    has_id = "trace_id" in record or "request_id" in record
    has_spans = bool(record.keys() & {"request", "request_time"}) and (
        "spans" in record or "trace" in record
    )
    return has_id and (has_spans or {"request_preview", "trace_location"} <= record.keys())


def _mlflow(record: Record) -> Iterator[RecordedSpan]:
    """The table of `search_traces`, or a trace's `to_json`."""
    whole = unwrap(record.get("trace", record))
    if isinstance(whole, dict) and "info" in whole:
        info, listed = whole["info"], whole["data"]["spans"]
    else:
        info, listed = record, printed.unprinted(record.get("spans"))
    if not listed:
        raise BadValue(
            "the trace has no spans, and its previews may be cut off. "
            "Export it with include_spans=True."
        )
    metadata = _object(first(info, "trace_metadata", "request_metadata")) or {}
    for one in listed:
        given = {"mlflow.spanType": "UNKNOWN"} | metadata | one["attributes"]
        yield _span(one, given, trace=first(info, "trace_id", "request_id"))


def _decoded(value: Any) -> Any:
    if isinstance(value, str) and value.startswith('"'):
        with contextlib.suppress(ValueError):
            return json.loads(value, strict=False)
    return unwrap(value, quoted=True)


def _is_observation(record: Record) -> bool:
    return all(
        names.key_among(tuple(record), key) for key in ("parent_observation_id", "trace_id", "type")
    )


def _is_langfuse_trace(record: Record) -> bool:
    if isinstance(record.get("trace"), dict):
        return "observations" in record
    is_langfuses = record.keys() & {"observations", "htmlPath", "bookmarked"}
    return bool(is_langfuses) and {"id", "timestamp", "input"} <= record.keys()


def _langfuse(record: Record) -> Iterator[RecordedSpan]:
    trace = record.get("trace", record)
    listed = record.get("observations") or trace.get("observations")
    # A list of traces gives the observations' ids alone.
    inner = [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
    # A trace has an input and an output of its own, so it is read as the outermost span.
    yield _observation(trace, inner, trace=trace["id"], id="trace")
    for one in inner:
        yield _observation(one, [], trace=trace["id"], parent=_fields(one).get("parent") or "trace")


def _observation(record: Record, inner: list[Record], **known: Any) -> RecordedSpan:
    own = _fields(record)
    given = {f"langfuse.observation.{key}": own.get(key) for key in ("type", "input", "output")}
    given |= {"session.id": own.get("session"), "metadata": own.get("metadata")}
    given["langfuse.internal.is_app_root"] = own.get("root")
    failed = [one for one in (own, *map(_fields, inner)) if one.get("level") == "ERROR"]
    output = str(unwrap(own.get("output"), quoted=True) or "") if failed else ""
    # The LangChain handler records a failed chain's exception as the output.
    errors = tuple(str(one["status_message"]) for one in failed if one.get("status_message"))
    return _span(
        record, given, failed=output.endswith(errors) or (own in failed and not output), **known
    )


def _runs(run: Record, **known: Any) -> Iterator[RecordedSpan]:
    extra = _object(run.get("extra")) or {}
    given = flattened({"langsmith.metadata": extra.get("metadata")})
    given |= {"langsmith.span.kind": run["run_type"]}
    given |= {"gen_ai.prompt": run.get("inputs"), "gen_ai.completion": run.get("outputs")}
    known.setdefault("trace", run.get("trace_id") or run.get("id"))
    yield (span := _span(run, given, failed=not values.blank(run.get("error")), **known))
    for child in printed.if_whole(run.get("child_runs")) or ():
        yield from _runs(child, trace=span.trace_id, parent=span.id)
