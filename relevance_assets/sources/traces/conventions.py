"""What a span's attributes mean, in the conventions of each tracer."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from relevance_assets.sources import names, payloads, values
from relevance_assets.sources.payloads import Lost, documents, messages, tools, unwrap
from relevance_assets.sources.payloads.unwrapping import (
    CUT,
    REDACTED,
    UNREAD,
    first,
    flattened,
    is_cut,
    leaves,
)
from relevance_assets.sources.reading import MAX_NESTING, TOO_DEEP, BadValue
from relevance_assets.sources.traces import cuts
from relevance_assets.sources.traces.exports import Record, RecordedSpan
from relevance_assets.sources.traces.spans import NO_TIME, UNREAD_START, Kind, TraceSpan

# For each, the attributes that may hold it, best first.
_ATTRIBUTES = {
    "kind": """openinference.span.kind langfuse.observation.type mlflow.spanType
        langsmith.span.kind ai.operationId gen_ai.operation.name traceloop.span.kind""",
    "input": """input.value langfuse.observation.input langfuse.trace.input mlflow.spanInputs
        traceloop.entity.input gen_ai.retrieval.query.text gen_ai.tool.call.arguments ai.prompt
        ai.toolCall.args tool_arguments pydantic_ai.all_messages gcp.vertex.agent.llm_request
        haystack.pipeline.input_data haystack.component.input db.vector.query.content""",
    "output": """output.value langfuse.observation.output langfuse.trace.output mlflow.spanOutputs
        traceloop.entity.output gen_ai.tool.call.result final_result ai.response.object
        ai.response.text ai.toolCall.result tool_response gcp.vertex.agent.tool_response
        gcp.vertex.agent.llm_response haystack.pipeline.output_data haystack.component.output""",
    "sent": "llm.input_messages gen_ai.input.messages gen_ai.prompt ai.prompt.messages",
    "received": "llm.output_messages gen_ai.output.messages gen_ai.completion",
    "documents": """reranker.output_documents retrieval.documents gen_ai.retrieval.documents
        db.vector.query.response.documents""",
    "tool": "tool.name gen_ai.tool.name ai.toolCall.name haystack.component.type",
    "session": """session.id gen_ai.conversation.id langfuse.session.id mlflow.trace.session
        traceloop.association.properties.session_id langsmith.metadata.session_id
        langsmith.metadata.thread_id ai.telemetry.metadata.sessionId""",
}
_KEYS = {meaning: keys.split() for meaning, keys in _ATTRIBUTES.items()}
_PLAIN = ("final_result", "ai.response.text", "gen_ai.retrieval.query.text")
_KINDS: dict[Kind, str] = {
    "model": "llm|generation|chat_model|chat|text_completion|generate_content"
    "|ai.*do(generate|stream)",
    "retriever": "retriever|retrieval",
    "reranker": "reranker",
    "aside": r"embeddings?|guardrail|evaluator|ai\.embed.*",
}
# Tracers give no kind to an application's own functions, or to LlamaIndex's postprocessors.
_RETRIEVES = re.compile("retriev|search", re.IGNORECASE)
_WRITES_QUERIES = re.compile(
    "(generat|expand|rewrit|rephras|extract|build|create|make).*(quer|term|keyword)"
    "|search_?(queries|terms|keywords)$|plan_?search|search_?planner|hyde|hypothetical",
    re.IGNORECASE,
)
_NARROWS = re.compile("rerank|postprocess|compress", re.IGNORECASE)
_INDEXED = re.compile(r"\.(\d{1,6})(?:\.|$)")


def span(recorded: RecordedSpan, pick: Callable[[str, Record], Record]) -> TraceSpan:
    """`pick` takes from a span's name and fields those that the dataset maps."""
    given = _with_lists(recorded.attributes)
    stated = _name(given, "kind").lower()
    found = TraceSpan(
        trace_id=recorded.trace_id,
        id=recorded.id,
        parent_id=recorded.parent_id,
        name=recorded.name,
        start=recorded.start or NO_TIME,
        kind=_kind(stated),
        tool=stated in ("tool", "execute_tool", "ai.toolcall") or "gen_ai.tool.name" in given,
        failed=recorded.failed or given.get("langfuse.observation.level") == "ERROR",
        dropped=recorded.dropped,
        is_outermost=recorded.is_outermost,
        session=_name(given, "session") or None,
    )
    taken, result, sent, received, listed = (
        _payload(given, meaning) for meaning in ("input", "output", "sent", "received", "documents")
    )
    if not stated and (sent is not None or "gcp.vertex.agent.llm_request" in given):
        found.kind = "model"
    output = received if result is None else result
    fields = given | {"input": sent if taken is None else taken}
    fields["output"] = listed if output is None else output
    found.mapped = pick(found.name, fields)
    if found.kind == "aside":
        return found
    # Around a model, OpenInference lists only a chat's first message: the arguments have them all.
    inputs, outputs = (taken, sent), (result, received)
    if found.kind == "model":
        inputs, outputs = inputs[::-1], outputs[::-1]
        _read_prompt(found, given, sent, taken)
    asked = [payloads.question(source) for source in inputs]
    best = _best([one.text for one in asked])
    found.question, found.history, found.arguments = next(one for one in asked if one.text is best)
    if not (found.finds_documents or found.tool):
        found.answer = _best([payloads.answer(source) for source in outputs])
    if found.kind == "model":
        found.documents = tools.behind(*inputs, *outputs)
    else:
        _read_documents(found, given, output, listed)
    if found.finds_documents:
        found.arguments = tuple(text for _, text in leaves(fields["input"]) if len(text) < 500)
    for meaning, payload in (("input", taken), ("output", result)):
        if is_cut(payload):  # where JSON breaks off, the span's plain texts were cut too
            cuts.mark(found, len(str(first(given, *_KEYS[meaning]))))
    found.unread = tuple(_unread(found, fields))
    return found


@lru_cache(maxsize=256)
def _kind(stated: str) -> Kind:
    return next((kind for kind, said in _KINDS.items() if re.fullmatch(said, stated)), "step")


def _name(given: Mapping[str, Any], meaning: str) -> str:
    found = unwrap(first(given, *_KEYS[meaning]), quoted=True)
    return "" if isinstance(found, Lost | dict | list) else values.name(found) or ""


def _payload(given: Mapping[str, Any], meaning: str) -> Any:
    if (key := next(filter(given.__contains__, _KEYS[meaning]), None)) is None:
        return None
    value, mime_type = given[key], given.get(f"{meaning}.mime_type")
    # A user may paste JSON as a question. OpenInference says when a value is mere text.
    if mime_type == "text/plain" and str(value).lstrip().startswith(("{", "[")):
        return payloads.stands_in(value) or value
    is_bare = key in _PLAIN or (key.endswith(".value") and mime_type != "application/json")
    return unwrap(value, quoted=not (is_bare or "mlflow.spanType" in given))


def _best(found: list[Any]) -> Any:
    """The first text, or else the first reason why there is none."""
    texts = (one for one in found if isinstance(one, str) and one)
    return next(texts, next(filter(None, found), None))


def _read_prompt(found: TraceSpan, given: Mapping[str, Any], sent: Any, taken: Any) -> None:
    instructions = [given.get("gen_ai.system_instructions")]
    # Where the messages lack the instructions, the call's arguments have them.
    if sent and isinstance(taken, dict):
        instructions += [taken.get(key) for key in ("system", "instructions", "config")]
    parts = list(_texts([instructions, sent or given.get("llm.prompts") or taken]))
    texts = [part for part in parts if isinstance(part, str)]
    found.prompt, found.lengths = "\n".join(texts), tuple(map(len, texts))
    found.prompt_is_whole = not (CUT in parts or REDACTED in parts or found.dropped)


def _texts(value: Any, depth: int = 0) -> Iterator[str | Lost]:
    """Every text in a model's input, but for its own earlier answers."""
    value = unwrap(value)  # a tool's result is often JSON inside a message
    if isinstance(value, str | Lost):
        yield value
    elif isinstance(value, dict) and messages.role_of(value) != messages.ASSISTANT:
        yield from _texts(list(value.values()), depth)
    elif isinstance(value, list) and depth < MAX_NESTING:
        yield from (text for part in value for text in _texts(part, depth + 1))


def _read_documents(found: TraceSpan, given: Record, result: Any, listed: Any) -> None:
    narrows = _NARROWS.search(found.name) or "reranker.output_documents" in given
    searches = found.finds_documents or narrows or listed is not None or _is_a_search(found, given)
    source = unwrap(result) if listed is None else listed
    # A whole chain, such as RetrievalQA, gives an answer beside its documents.
    is_chain = isinstance(source, dict) and listed is None and found.answer
    if found.tool and searches and documents.AN_ERROR.match(str(source)[:99]):
        found.kind, found.failed = "retriever", True
    elif found.tool and listed is None:
        found.documents = tools.found_by(source, bool(searches))
    else:
        is_a_search = bool(searches and not is_chain)
        found.documents = documents.found_in(source, is_a_search, or_unread=found.finds_documents)
    if found.documents and len(found.documents) == 1 and isinstance(found.documents[0].text, str):
        found.is_one_text = documents.entries(source) is None
    if found.kind != "step":
        return
    if (
        found.documents is not None
        and not is_chain
        and (searches or (found.tool and found.documents))
    ):
        found.kind, found.guessed = "reranker" if narrows else "retriever", listed is None
    elif found.documents is None and not found.tool:
        found.documents = tools.behind(result)


def _is_a_search(found: TraceSpan, given: Record) -> bool:
    # RetrieverQueryEngine.query is none. OpenLLMetry ends a function's name in .task.
    method = re.sub(r"\.(task|tool)$", "", found.name).rpartition(".")[2]
    is_tool = found.tool and tools.searches(_name(given, "tool") or found.name)
    return bool(
        (is_tool or _RETRIEVES.search(method + _name(given, "tool")))
        and not _WRITES_QUERIES.search(method)
    )


def _unread(found: TraceSpan, fields: Record) -> Iterator[tuple[str, str, str]]:
    """The longest texts that may hold a role and were not read: role, path and their start."""
    lacks_documents = found.documents is None or any(d.text is UNREAD for d in found.documents)
    is_a_step = not (found.finds_documents or found.tool)
    wanted = {
        "query": is_a_step and not found.question,
        "answer": is_a_step and not found.answer,
        "passages": lacks_documents
        and not found.failed
        and (not is_a_step or _is_a_search(found, fields)),
    }
    for role in (role for role in wanted if wanted[role]):
        field = "input" if role == "query" else "output"
        texts = list(leaves(fields[field], field))
        if fields[field] is None and found.kind == "step":  # the application's own attributes
            own = (key for key in fields if names.known_as(re.split(r"[._]", key)[-1]) == role)
            texts = [leaf for key in own for leaf in leaves(fields[key], key) if " " in leaf[1]]
        if role == "passages" and not found.finds_documents:  # a tool may give a time, or a price
            texts = [leaf for leaf in texts if values.is_prose([leaf[1]], words=5)]
        elif role == "answer" and isinstance(fields[field], dict):
            texts = [
                leaf for leaf in flattened(fields[field], "output.").items() if type(leaf[1]) is str
            ]
        for path, text in sorted(texts, key=lambda leaf: -len(leaf[1]))[:3]:
            yield role, path, text[:UNREAD_START]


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
