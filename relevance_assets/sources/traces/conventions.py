"""What a span's attributes mean, in OpenInference, OpenTelemetry GenAI, Langfuse and MLflow."""

import re
from collections.abc import Mapping
from typing import Any

from relevance_assets.sources import values
from relevance_assets.sources.reading import MAX_NESTING, TOO_DEEP, BadValue
from relevance_assets.sources.traces import payloads
from relevance_assets.sources.traces.payloads import decoded, first, unprinted
from relevance_assets.sources.traces.spans import Kind, TraceSpan, nanoseconds

_KIND = (
    *("openinference.span.kind", "langfuse.observation.type", "mlflow.spanType"),
    "gen_ai.operation.name",
)
_INPUT = (
    *("input.value", "langfuse.observation.input", "langfuse.trace.input", "mlflow.spanInputs"),
    *("traceloop.entity.input", "gen_ai.retrieval.query.text", "gen_ai.tool.call.arguments"),
)
_OUTPUT = (
    *("output.value", "langfuse.observation.output", "langfuse.trace.output", "mlflow.spanOutputs"),
    *("traceloop.entity.output", "gen_ai.tool.call.result"),
)
_MESSAGES_IN = ("llm.input_messages", "gen_ai.input.messages", "gen_ai.prompt")
_MESSAGES_OUT = ("llm.output_messages", "gen_ai.output.messages", "gen_ai.completion")
_DOCUMENTS = ("reranker.output_documents", "retrieval.documents", "gen_ai.retrieval.documents")
_SESSION = (
    *("session.id", "gen_ai.conversation.id", "langfuse.session.id", "mlflow.trace.session"),
    "traceloop.association.properties.session_id",
)
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "generation", "chat_model", "chat"), "model"),
    **dict.fromkeys(("text_completion", "generate_content"), "model"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
    "reranker": "reranker",
    **dict.fromkeys(("embedding", "embeddings", "guardrail", "evaluator"), "aside"),
}
# Tracers give no kind to an application's own functions, or to LlamaIndex's postprocessors.
_RETRIEVES = re.compile("retriev|search", re.IGNORECASE)
_NARROWS = re.compile("rerank|postprocess|compress", re.IGNORECASE)
_INDEXED = re.compile(r"\.(\d{1,6})(?:\.|$)")


def span(
    attributes: Mapping[str, Any],
    *,
    trace_id: object,
    span_id: object,
    parent_id: object,
    name: object,
    start: object,
    failed: bool,
) -> TraceSpan:
    trace, own = values.name(trace_id), values.name(span_id)
    if trace is None or own is None:
        raise BadValue("a span has no trace id or no span id. Export both.")
    given = _with_lists(attributes)
    stated = str(decoded(first(given, *_KIND)) or "").lower()
    found = TraceSpan(
        trace_id=trace,
        id=own,
        parent_id=values.name(parent_id),
        name=str(name or ""),
        start=nanoseconds(start),
        kind=_KINDS.get(stated, "step"),
        tool=stated in ("tool", "execute_tool"),
        failed=failed or given.get("langfuse.observation.level") == "ERROR",
        session=values.name(decoded(first(given, *_SESSION))),
    )
    if not stated and first(given, *_MESSAGES_IN) is not None:
        found.kind = "model"
    if found.kind != "aside":
        _read_content(found, given)
    return found


def _read_content(found: TraceSpan, given: Mapping[str, Any]) -> None:
    taken, result = _payload(given, _INPUT), _payload(given, _OUTPUT)
    sent, received = (_list(first(given, *keys)) for keys in (_MESSAGES_IN, _MESSAGES_OUT))
    # Around a model, OpenInference lists only a chat's first message: the arguments have them all.
    for source in (sent, taken) if found.kind == "model" else (taken, sent):
        if found.question is None:
            found.question, found.history = payloads.question(source)
    if found.kind == "model":
        instructions = first(given, "gen_ai.system_instructions")
        prompt = [instructions, sent or _list(given.get("llm.prompts")) or taken]
        found.prompt = "\n".join(payloads.strings(prompt))
    elif (listed := first(given, *_DOCUMENTS)) is not None:
        found.documents = payloads.documents(unprinted(listed))
        if found.kind == "step":
            found.kind = "reranker" if _DOCUMENTS[0] in given else "retriever"
    else:
        method = found.name.rpartition(".")[2]  # RetrieverQueryEngine.query is no retriever
        narrows = found.kind == "reranker" or bool(_NARROWS.search(found.name))
        retrieves = found.kind == "retriever" or bool(_RETRIEVES.search(method))
        found.documents = payloads.documents(result, bare_texts=narrows or retrieves)
        # A whole chain, such as RetrievalQA, gives an answer beside its documents.
        if found.kind == "step" and found.documents is not None and not payloads.answer(result):
            if narrows:
                found.kind = "reranker"
            elif retrieves or (found.tool and found.documents):
                found.kind = "retriever"
    if found.kind in ("model", "step") and not found.tool:
        given_back = (received, result) if found.kind == "model" else (result, received)
        found.answer = next(filter(None, map(payloads.answer, given_back)), None)


def _payload(given: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    value = first(given, *keys)
    # A user may paste JSON as a question. OpenInference says when a value is mere text.
    if given.get(keys[0].replace("value", "mime_type")) == "text/plain":
        return value
    found = decoded(value)
    if isinstance(found, str) and keys[0] in given and not given.get(keys[0][:-5] + "mime_type"):
        return value  # a text in quotation marks of its own
    return found


def _list(value: Any) -> Any:
    try:
        return unprinted(value)
    except BadValue:  # a prompt that merely starts with a bracket
        return value


def _with_lists(attributes: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """OpenTelemetry has no lists of objects, so `a.0.b` and `a.1.b` stand for one under `a`."""
    if depth > MAX_NESTING:
        raise BadValue(TOO_DEEP)
    found: dict[str, Any] = {}
    lists: dict[str, dict[int, dict[str, Any]]] = {}
    for key, value in attributes.items():
        if value == "" or values.absent(value):
            continue
        if match := _INDEXED.search(key):
            entries = lists.setdefault(key[: match.start()], {})
            entries.setdefault(int(match[1]), {})[key[match.end() :]] = value
        else:
            found[key] = value
    for key, entries in lists.items():
        ordered = [entry for _, entry in sorted(entries.items())]
        found[key] = [entry.get("") or _with_lists(entry, depth + 1) for entry in ordered]
    return found
