"""OTLP, as a collector's file exporter or an SDK writes it: JSON or protobuf."""

import base64
import contextlib
from collections.abc import Iterator
from typing import Any

from relevance_assets.sources.reading import MAX_ROW, BadValue
from relevance_assets.sources.traces import conventions
from relevance_assets.sources.traces.payloads import decoded, first
from relevance_assets.sources.traces.spans import Record, TraceFormat, TraceSpan

_PARENT_IS_REMOTE = 0x200  # among a span's flags
_NOT_PROTOBUF = "it is not OTLP traces in protobuf, or it is cut off. Export it again."
_BATCHES = ("resourceSpans", "resource_spans")


def hexadecimal(id_: Any) -> Any:
    """OTLP's JSON writes ids in hex, and protobuf's own JSON in base64. Tools search by hex."""
    if isinstance(id_, str) and len(id_) in (12, 24) and id_.endswith("="):
        with contextlib.suppress(ValueError):
            return base64.b64decode(id_, validate=True).hex()
    return id_


def _value(wrapped: Record) -> Any:
    for kind, value in wrapped.items():
        if kind.startswith("array"):
            return [_value(part) for part in value.get("values", ())]
        return _attributes(value.get("values")) if kind.startswith("kvlist") else value
    return None


def _attributes(pairs: list[Record] | None) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or ()}


def _from_events(events: list[Record]) -> dict[str, Any]:
    """The GenAI conventions also allow a model's messages to be recorded as events."""
    found: dict[str, Any] = {}
    for event in events:
        name, given = event.get("name", ""), _attributes(event.get("attributes"))
        content = first(given, "content", "gen_ai.event.content", "message")
        content = decoded(content)
        if name == "gen_ai.choice" and content:
            found.setdefault("gen_ai.completion", content)
        elif name.startswith("gen_ai.") and name.endswith(".message"):
            content = content.get("content") if isinstance(content, dict) else content
            message = {"role": name.split(".")[1], "content": content}
            found.setdefault("gen_ai.prompt", []).append(message)
        elif name.startswith("gen_ai."):
            found |= given
    return found


def _spans(record: Record) -> Iterator[TraceSpan]:
    for resource in first(record, *_BATCHES) or ():
        scopes = first(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")
        for given in (span for scope in scopes or () for span in scope.get("spans", ())):
            parent = hexadecimal(first(given, "parentSpanId", "parent_span_id"))
            span = conventions.span(
                _from_events(given.get("events") or []) | _attributes(given.get("attributes")),
                trace_id=hexadecimal(first(given, "traceId", "trace_id")),
                span_id=hexadecimal(first(given, "spanId", "span_id")),
                parent_id=None if parent == "0" * 16 else parent,
                name=given.get("name"),
                start=first(given, "startTimeUnixNano", "start_time_unix_nano"),
                failed=(given.get("status") or {}).get("code") in (2, "STATUS_CODE_ERROR"),
            )
            span.called_remotely = bool(int(given.get("flags") or 0) & _PARENT_IS_REMOTE)
            span.cut = bool(first(given, "droppedAttributesCount", "dropped_attributes_count"))
            yield span


def from_protobuf(data: bytes) -> Iterator[Record]:
    """One message or several joined, or a collector's file, where each follows its length."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1 import trace_pb2

    # Spans are decoded one at a time: all at once, a small file could fill any memory.
    messages = [memoryview(data)] if data.startswith(b"\n") else _framed(memoryview(data))
    resources = (part for message in messages for part in _fields(message, 1))
    scopes = (part for resource in resources for part in _fields(resource, 2))
    try:
        for encoded in (part for scope in scopes for part in _fields(scope, 2)):
            if len(encoded) > MAX_ROW:
                raise BadValue(f"a span is past the limit of {MAX_ROW:,} bytes. Record less in it.")
            span = MessageToDict(trace_pb2.Span.FromString(bytes(encoded)))
            yield {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
    except (DecodeError, IndexError):
        raise BadValue(_NOT_PROTOBUF) from None


def _framed(data: memoryview) -> Iterator[memoryview]:
    while data:
        end = 4 + int.from_bytes(data[:4])
        if not 4 < end <= len(data):
            raise BadValue(_NOT_PROTOBUF)
        yield data[4:end]
        data = data[end:]


def _fields(message: memoryview, number: int) -> Iterator[memoryview]:
    """One field's values. Around the spans, each field is a byte of tag, a length, and a value."""
    while message:
        size = used = 0
        while (byte := message[used := used + 1]) >= 0x80 and used < 5:
            size |= (byte & 0x7F) << 7 * (used - 1)
        end = used + 1 + (size | byte << 7 * (used - 1))
        if message[0] & 0x87 != 2 or end > len(message):
            raise BadValue(_NOT_PROTOBUF)
        if message[0] >> 3 == number:
            yield message[used + 1 : end]
        message = message[end:]


def _recognises(record: Record) -> bool:
    return any(key in record for key in _BATCHES)


def _sdk_spans(record: Record) -> Iterator[TraceSpan]:
    def bare(id_: str | None) -> str | None:
        return id_ and id_.removeprefix("0x")

    yield conventions.span(
        record.get("attributes") or {},
        trace_id=bare(record["context"]["trace_id"]),
        span_id=bare(record["context"]["span_id"]),
        parent_id=bare(record.get("parent_id")),
        name=record.get("name"),
        start=record.get("start_time"),
        failed=record["status"].get("status_code") == "ERROR",
    )


def _from_sdk(record: Record) -> bool:
    context = record.get("context")
    return isinstance(context, dict) and "span_id" in context and "status" in record


OTLP = TraceFormat("OpenTelemetry traces (OTLP)", _recognises, _spans)
CONSOLE = TraceFormat("spans from OpenTelemetry's console exporter", _from_sdk, _sdk_spans)
