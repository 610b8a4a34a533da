"""One chat message in the same terms, whichever provider, framework or tracer wrote it."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, starmap
from typing import Any, NamedTuple

from relevance_assets.sources import values
from relevance_assets.sources.payloads import printed
from relevance_assets.sources.payloads.unwrapping import Lost, first, stands_in

USER, ASSISTANT, SYSTEM, TOOL = "user", "assistant", "system", "tool"
_SPEAKERS = {
    USER: "user human customer",
    ASSISTANT: "assistant ai gpt bot chatbot model agent function_call",
    SYSTEM: "system developer",
    TOOL: "tool function function_call_output observation",
}
_ROLES = {speaker: role for role, speakers in _SPEAKERS.items() for speaker in speakers.split()}
_ROLE_KEYS = ("role", "_role", "type", "from", "speaker", "sender", printed.CLASS)
TEXT_KEYS = ("content", "contents", "parts", "blocks", "_content", "text", "value", "message")
_WRAPPERS = ("kwargs", "data", "message", "message_content", "tool_call", "function")
_FLATTENED = re.compile(rf"^(({'|'.join(_WRAPPERS)})\.)+")
# A part's kind is its type or, in Gemini's and Bedrock's, the name of its one field.
_RESULT = re.compile(
    r"(tool|function)[-_]?(call_)?(result|response|return|output)|search_result", re.I
)
_CALL = re.compile(r"(tool|function)[-_]?(use|call)|^tool-", re.I)
_UNSEEN = re.compile(r"reason|think|thought|blob|image|audio|file|document|system|retry", re.I)
_STARTS = re.compile(r"""\s*\[\s*(?:\{\s*["'](?:role|content)["']|\w+Message\()""")
ENDS_A_SENTENCE = re.compile(r"""[.!?:。！？][\])"'”*]*\s*\Z""")


class Call(NamedTuple):
    """A call of a tool with its arguments, or with its result."""

    id: str
    name: str
    value: Any


class Message(NamedTuple):
    role: str
    text: str | Lost | None  # what a person would see of it; None if it has no content
    fields: Mapping[str, Any]  # all that was recorded, such as its passages
    calls: Sequence[Call] = ()
    results: Sequence[Call] = ()


def speaker(name: object) -> str | None:
    return _speaker(name) if isinstance(name, str) and len(name) < 40 else None


@lru_cache(maxsize=256)
def _speaker(name: str) -> str | None:
    return _ROLES.get(re.sub(r"^messagerole\.|message(chunk)?$", "", name.strip().lower()))


def fields_of(entry: object) -> dict[str, Any]:
    """With those of the objects that LangChain, OpenAI and OpenInference wrap them in."""
    if isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], str):  # ("human", ...)
        return {"type": entry[0], "content": entry[1]}
    if not isinstance(entry, dict):
        return {}
    found = entry
    if "." in "".join(entry):
        found = {_FLATTENED.sub("", key): part for key, part in entry.items()}
    if "lc" in found and isinstance(found.get("id"), list) and found["id"]:
        found = found | {printed.CLASS: found["id"][-1]}
    if "parts" in found and found.get("kind") in ("request", "response"):  # Pydantic AI's
        found = found | {"role": USER if found["kind"] == "request" else ASSISTANT}
    for key in _WRAPPERS:
        if key in found and isinstance(inner := found[key], dict):
            found = found | {key: None} | inner
    return found


def role_of(entry: object) -> str | None:
    fields = fields_of(entry)
    for key in _ROLE_KEYS:
        if key in fields and (role := speaker(fields[key])):
            return role
    return None


def is_list(value: object) -> bool:
    """Whether this starts as a list of messages, also a printed one, or one that is cut off."""
    if isinstance(value, str):
        return bool(_STARTS.match(value)) or is_list(printed.if_whole(value))
    return isinstance(value, list) and any(map(role_of, value[:3]))


def listed(value: object) -> list[Message]:
    """The messages of a list, or the one that the value is. Empty for anything else."""
    if not isinstance(value, dict | list):
        return []
    entries = value if isinstance(value, list) and not role_of(value) else [value]
    if len(entries) == 1 and isinstance(entries[0], list) and not role_of(entries[0]):
        entries = entries[0]  # LangChain sends a batch of one
    found = [one(entry, role) for entry in entries if (role := role_of(entry))]
    return found if any(m.text is not None or m.calls or m.results for m in found) else []


def one(entry: object, role: str) -> Message:
    fields = fields_of(entry)
    given = [fields[key] for key in TEXT_KEYS if fields.get(key) is not None]
    content = next(filter(None, given), given[0] if given else None)
    if role == TOOL and not _has_results(content):
        result = first(fields, "artifact") or first(fields, "output") or content
        text = content if isinstance(content, str) else ""
        return Message(role, text, fields, results=[_call(fields)._replace(value=result)])
    asked = fields.get("tool_calls")
    calls = [_call(fields_of(call)) for call in asked] if isinstance(asked, list) else []
    if fields.get("type") == "function_call" or isinstance(fields.get("function_call"), dict):
        calls.append(_call(fields.get("function_call") or fields))
    said = from_parts(content, role)
    if isinstance(used := fields.get("toolInvocations"), list):  # the Vercel AI SDK's
        results = (_call(one)._replace(value=one.get("result")) for one in map(fields_of, used))
        said = said._replace(results=[*said.results, *results])
    # Some providers send a tool's result in the user's name.
    role = TOOL if said.results and role == USER and not _shows_documents(said) else role
    return Message(role, said.text, fields, [*calls, *said.calls], said.results)


def from_parts(content: Any, role: str = ASSISTANT) -> Message:
    """Reasoning, images and tools are no part of its text. Nor is what led up to a tool's use."""
    texts: list[str | Lost] = []
    calls, results, since_a_tool = [], [], 0
    for part in content if isinstance(content, list) else [content]:
        kind, fields = _part(part)
        if _RESULT.search(kind) or (kind.startswith("tool-") and "output" in fields):
            value = first(fields, "result", "response", "output", "content")
            results.append(_call(fields)._replace(value=value))
        elif kind == "document" and fields_of(fields.get("source")).get("type") == "text":
            results.append(Call("", "search_result", [{"text": fields["source"].get("data")}]))
        elif _CALL.search(kind):
            calls.append(_call(fields))
        else:
            text = first(fields, "text", "content", "refusal")
            if isinstance(text, str | int | float | Lost) and not _UNSEEN.search(kind):
                texts.append(_text(text))
            continue
        since_a_tool = len(texts) if role == ASSISTANT else 0
    text = None if values.absent(content) else _joined(texts[since_a_tool:] or texts, role)
    return Message(role, text, {}, calls, results)


def _text(value: str | float | Lost) -> str | Lost:
    if isinstance(value, str):
        return stands_in(value) or value
    return value if isinstance(value, Lost) else "" if values.absent(value) else str(value)


def _joined(texts: list[str | Lost], role: str) -> str | Lost:
    whole = [text for text in texts if isinstance(text, str)]
    if len(whole) < len(texts):
        return next(text for text in texts if isinstance(text, Lost))
    # A reply that cites or was streamed is parted in the middle of its sentences.
    is_one_text = role == ASSISTANT and any(starmap(runs_on, pairwise(whole)))
    return ("" if is_one_text else "\n").join(whole)


def runs_on(earlier: str, later: str) -> bool:
    """Whether the joint of two texts shows that they are pieces of one."""
    is_open = earlier.endswith(" ") and not ENDS_A_SENTENCE.search(earlier[-9:])
    return is_open or bool(re.match(r" [^ ]|[.,;:!?)](\s|$)", later))


def _part(part: object) -> tuple[str, Mapping[str, Any]]:
    if not isinstance(part, dict):
        return "text", {"text": part}
    for key, inner in part.items():
        if isinstance(inner, dict) and (_RESULT.search(key) or _CALL.search(key)):
            return key, inner
    fields = fields_of(part)
    kind = first(fields, "type", "part_kind", "block_type") or ""
    return "thought" if fields.get("thought") else str(kind), fields


def _has_results(content: object) -> bool:
    return isinstance(content, list) and any(_RESULT.search(_part(part)[0]) for part in content[:9])


def _shows_documents(said: Message) -> bool:
    """Anthropic takes documents and search results beside the question."""
    return bool(said.text) and all(result.name == "search_result" for result in said.results)


def _call(fields: Mapping[str, Any]) -> Call:
    id_ = first(fields, "tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")
    name = first(fields, "name", "tool_name", "toolName")
    if not name and re.match("search_result|tool-(?!result|call)", str(fields.get("type"))):
        name = fields["type"]
    return Call(str(id_ or ""), str(name or ""), first(fields, "arguments", "args", "input"))
