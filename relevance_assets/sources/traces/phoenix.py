"""Phoenix's spans: the table of `get_spans_dataframe`, or the objects of `get_spans`."""

from collections.abc import Iterator
from typing import Any

from relevance_assets.sources.reading import MAX_NESTING
from relevance_assets.sources.traces import conventions
from relevance_assets.sources.traces.payloads import unprinted
from relevance_assets.sources.traces.spans import Record, TraceFormat, TraceSpan

# Phoenix gathers attributes that it doesn't know into one column for each first word.
_WORDS = ("gen_ai", "langfuse", "traceloop", "reranker", "retrieval", "session")
_GATHERED = ("attributes", *(f"attributes.{word}" for word in _WORDS))


def _flat(record: Record, prefix: str = "", depth: int = 0) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in record.items():
        name = f"{prefix}{key}"
        value = unprinted(value) if name in _GATHERED else value
        if isinstance(value, dict) and depth < MAX_NESTING and not name.endswith(".value"):
            found |= _flat(value, f"{name}.", depth + 1)
        else:
            found[name] = value
    return found


def _recognises(record: Record) -> bool:
    row = _flat({"context": context}) if isinstance(context := record.get("context"), dict) else {}
    row |= record
    # A table of questions and answers is indexed by span too, but has no attributes.
    return (
        "context.trace_id" in row
        and ("span_kind" in row or "parent_id" in row)
        and any(str(name).startswith("attributes") for name in row)
    )


def _spans(record: Record) -> Iterator[TraceSpan]:
    row = _flat(record)
    attributes = {
        name.removeprefix("attributes."): value
        for name, value in row.items()
        if name.startswith("attributes.")
    }
    if not attributes.get("openinference.span.kind") and row.get("span_kind") != "UNKNOWN":
        attributes["openinference.span.kind"] = row.get("span_kind")
    yield conventions.span(
        attributes,
        trace_id=row.get("context.trace_id"),
        span_id=row.get("context.span_id"),
        parent_id=row.get("parent_id"),
        name=row.get("name"),
        start=row.get("start_time"),
        failed=row.get("status_code") == "ERROR",
    )


PHOENIX = TraceFormat("Phoenix spans", _recognises, _spans)
