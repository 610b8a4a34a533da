"""OTLP traces in protobuf, as the records that its JSON would give."""

from collections.abc import Iterator
from typing import IO, Any

from relevance_assets.sources.reading import MAX_ROW, MAX_SPANS_ROW, BadValue

SUFFIXES = (".pb", ".binpb", ".protobuf", ".otlp")
_NOT_PROTOBUF = "it is not OTLP traces in protobuf, or it is cut off. Export it again."


def read(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    """One message or several joined, or a collector's file, where each follows its length."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1 import trace_pb2

    if len(data := file.read(MAX_SPANS_ROW + 1)) > MAX_SPANS_ROW:
        raise BadValue(f"it is past the limit of {MAX_SPANS_ROW:,} bytes. Export fewer traces.")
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
