"""MLflow: its evaluation datasets, in their three generations. Its traces are read elsewhere."""

import re
from contextlib import suppress
from typing import Any

from relevance_assets.sources.layout import Layout
from relevance_assets.sources.payloads import printed
from relevance_assets.sources.profiling.formats.base import objects
from relevance_assets.sources.profiling.nesting import Flat
from relevance_assets.sources.reading import BadValue

_EVIDENCE = "expected_retrieved_context.doc_uri"
_TEXTS = "expected_retrieved_context.content"
_MLFLOWS = re.compile(r"\w/\w+/\w|/(score|value)$|error_message$|^dataset_record_id$")


def recognise(flat: Flat) -> Layout | None:
    prefix = "expectations." if flat.under("expectations") else ""
    response, facts, context = (
        f"{prefix}expected_{what}" for what in ("response", "facts", "retrieved_context")
    )
    requests = flat.has("request") or flat.under("request")
    expected = any(map(flat.has, (response, facts, context)))
    if (prefix and expected) or (requests and (expected or flat.has("retrieved_context"))):
        roles = {"id": "request_id"} if flat.has("request_id") else {}
        if flat.has(response) or flat.has(facts):
            roles["gold_answer"] = flat.derive(
                response, lambda row: row.get(response) or _as_one_text(row.get(facts))
            )
        if flat.has("retrieved_context") and flat.has(context):
            flat.rewrite("retrieved_context", _named_by_uri)
        if flat.has(context):
            roles["evidence_ids"] = flat.derive(_EVIDENCE, lambda row: _documents(row.get(context)))
            if any(map(_contents, flat.filled(context))):
                roles["evidence_texts"] = flat.derive(_TEXTS, lambda r: _contents(r.get(context)))
        return Layout("an MLflow evaluation dataset", roles, own=_own(flat))
    if flat.has("inputs") and (flat.has("outputs") or flat.has("predictions")):
        answer = "outputs" if flat.has("outputs") else "predictions"
        roles = {"query": "inputs", "answer": answer, "gold_answer": "targets"}
        return Layout(
            "an MLflow evaluation table",
            {r: c for r, c in roles.items() if flat.has(c) and flat.holds_text(c)},
            own=_own(flat),
        )
    return None


def _as_one_text(facts: object) -> object:
    """Every fact is required, where a list would be read as a choice."""
    listed = printed.unprinted(facts)
    if isinstance(listed, list) and all(isinstance(fact, str) for fact in listed):
        return "\n".join(fact for fact in listed if fact.strip())
    return listed


def _own(flat: Flat) -> list[str] | None:
    """People write such tables too. One that MLflow wrote has columns like `toxicity/v1/score`."""
    written = any(_MLFLOWS.search(column) for column in flat.columns)
    return flat.fields_of("inputs") if written else None


def _named_by_uri(cell: object) -> Any:
    found = printed.unprinted(cell)
    for document in objects(found):
        document.setdefault("doc_id", document.get("doc_uri"))
    return found


def _contents(cell: object) -> list[Any]:
    """All or none: texts come before ids, so some of them would hide the rest of the evidence."""
    with suppress(BadValue):  # reading the ids says what is wrong with the cell
        if all(found := [document.get("content") for document in objects(cell)]):
            return found
    return []


def _documents(cell: object) -> list[Any]:
    found = printed.unprinted(cell)
    return (
        [doc.get("doc_uri") if isinstance(doc, dict) else doc for doc in found]
        if isinstance(found, list)
        else []
    )
