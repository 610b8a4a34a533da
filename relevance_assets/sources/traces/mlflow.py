"""MLflow's traces: the table of `search_traces`, or each trace's `to_json`."""

from collections.abc import Iterator

from relevance_assets.sources.reading import BadValue
from relevance_assets.sources.traces import conventions
from relevance_assets.sources.traces.otlp import hexadecimal
from relevance_assets.sources.traces.payloads import decoded, first, unprinted
from relevance_assets.sources.traces.spans import Record, TraceFormat, TraceSpan


def _recognises(record: Record) -> bool:
    if isinstance(data := record.get("data"), dict):
        return "info" in record and "spans" in data
    has_id = "trace_id" in record or "request_id" in record
    return has_id and "request" in record and ("spans" in record or "trace" in record)


def _spans(record: Record) -> Iterator[TraceSpan]:
    whole = decoded(record.get("trace", record))
    if isinstance(whole, dict) and "info" in whole:
        info, spans = whole["info"], whole["data"]["spans"]
    else:
        info, spans = record, unprinted(record.get("spans"))
    if not spans:
        raise BadValue("the trace has no spans. Export it with include_spans=True.")
    metadata = unprinted(first(info, "trace_metadata", "request_metadata")) or {}
    for given in spans:
        # MLflow 2 keeps a span's ids and status under other names.
        status = (given.get("status") or {}).get("code") or given.get("status_code")
        yield conventions.span(
            {"mlflow.trace.session": metadata.get("mlflow.trace.session")} | given["attributes"],
            trace_id=first(info, "trace_id", "request_id"),
            span_id=hexadecimal(given.get("span_id") or given["context"]["span_id"]),
            parent_id=hexadecimal(first(given, "parent_span_id", "parent_id")),
            name=given.get("name"),
            start=first(given, "start_time_unix_nano", "start_time"),
            failed=str(status).endswith("ERROR"),
        )


MLFLOW = TraceFormat("MLflow traces", _recognises, _spans)
