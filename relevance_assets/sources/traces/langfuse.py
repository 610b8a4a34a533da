"""Langfuse's exports: rows of observations, or traces with or without their observations."""

from collections.abc import Iterator, Sequence

from relevance_assets.sources.traces import conventions
from relevance_assets.sources.traces.payloads import decoded, first
from relevance_assets.sources.traces.spans import Record, TraceFormat, TraceSpan

_TRACE = ("traceId", "trace_id")
_PARENT = ("parentObservationId", "parent_observation_id")
_SESSION = ("sessionId", "session_id")


def _has(record: Record, *keys: str) -> bool:
    return any(key in record for key in keys)


def _is_observation(record: Record) -> bool:
    return _has(record, *_TRACE) and _has(record, *_PARENT) and "type" in record


def _is_trace(record: Record) -> bool:
    is_langfuses = _has(record, "observations", "htmlPath", "bookmarked")
    return is_langfuses and {"id", "timestamp", "input"} <= record.keys()


def _recognises(record: Record) -> bool:
    downloaded = isinstance(record.get("trace"), dict) and "observations" in record
    return downloaded or _is_observation(record) or _is_trace(record)


def _repeats_an_error(output: object, observations: Sequence[Record]) -> bool:
    """The LangChain handler records a failed chain's exception as the output."""
    failed = (one for one in observations if one.get("level") == "ERROR")
    errors = (first(one, "statusMessage", "status_message") for one in failed)
    return any(str(decoded(output)).endswith(str(error)) for error in errors if error)


def _span(
    record: Record, trace_id: object, parent_id: object, inner: Sequence[Record] = ()
) -> TraceSpan:
    output = record.get("output")
    attributes = {
        f"langfuse.observation.{key}": record.get(key) for key in ("type", "input", "output")
    }
    return conventions.span(
        attributes | {"session.id": first(record, *_SESSION)},
        trace_id=trace_id,
        span_id=record.get("id"),
        parent_id=parent_id,
        name=record.get("name"),
        start=first(record, "startTime", "start_time", "timestamp"),
        failed=(record.get("level") == "ERROR" and not output)
        or _repeats_an_error(output, [record, *inner]),
    )


def _spans(record: Record) -> Iterator[TraceSpan]:
    if _is_observation(record):
        yield _span(record, first(record, *_TRACE), first(record, *_PARENT))
        return
    trace = record.get("trace", record)
    listed = record.get("observations") or trace.get("observations")
    # A list of traces gives the observations' ids alone.
    inner = [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
    # A trace has an input and an output of its own, so it is read as the outermost span.
    root = _span({**trace, "id": "trace"}, trace["id"], None, inner)
    yield root
    for given in inner:
        yield _span(given, root.trace_id, first(given, *_PARENT) or root.id)


LANGFUSE = TraceFormat("Langfuse traces", _recognises, _spans)
