"""The answer in a payload: what the user saw, with its chunks put together."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from relevance_assets.sources import names
from relevance_assets.sources.payloads import documents, joining, messages, printed
from relevance_assets.sources.payloads.messages import ASSISTANT, ENDS_A_SENTENCE, SYSTEM, Message
from relevance_assets.sources.payloads.streams import Event, Stream
from relevance_assets.sources.payloads.unwrapping import (
    BROKEN_STREAM,
    PLACEHOLDER,
    TOO_DEEP,
    Lost,
    lost_in,
    unwrap,
)
from relevance_assets.sources.reading import MAX_NESTING, Failure

Text = str | Lost | None

_NAMED = "answer final_answer response result output output_text generation reply completion"
_FIRST_OF = ("replies", "choices", "generations", "candidates", "answers")
AROUND = ("data", "body", "payload", "outputs", "update")
_VAGUE = ("text", "content", "parts", "message", "messages", "value", "token", "chunk")
_KEYS = (*_NAMED.split(), *_FIRST_OF, *AROUND, *_VAGUE)
# Where streams have the next piece of the text.
_DELTAS = "choices.delta.content contentBlockDelta.delta.text delta.text delta.message.content.text"
_PATHS = [path.split(".") for path in f"{_DELTAS} delta.content delta textDelta token.text".split()]
_ASIDE = re.compile("reason|think|thought|tool|function|status|progress|source|node|workflow|audio")


def answer(value: Any, plain: bool = False, depth: int = 0) -> Text:
    """None if it holds none. With `plain`, only a field that is plainly the answer counts."""
    if isinstance(value, str | Lost):
        return value
    if depth > 2 * MAX_NESTING:  # a level may count twice
        return TOO_DEEP
    if isinstance(value, Stream):
        return _streamed(value.events, depth, is_stream=True)
    if isinstance(value, list):
        return _in_list(value, depth + 1)
    if not isinstance(value, dict):
        return None
    if said := messages.listed(value):
        return final(said, depth + 1)
    lost = lost_in(value)
    for key, is_plain in _places(value, plain or bool(lost or value.get("error"))):
        part = value[key]
        while key in _FIRST_OF and isinstance(part, list) and part and not messages.is_list(part):
            part = part[0]
        if key in ("content", "parts") and isinstance(part, list):
            part = messages.from_parts(part).text
        if found := _inside(part, is_plain, depth + 1):
            return found
    return lost


def _places(fields: dict[str, Any], plain: bool) -> Iterator[tuple[str, bool]]:
    """Its keys, likeliest first, each with whether only a plain answer counts under it."""
    known = [
        key for key in _KEYS if key in fields and not (key in AROUND and type(fields[key]) is str)
    ]
    yield from ((key, False) for key in known if key not in _VAGUE)
    others = [key for key in fields if key not in known]
    yield from ((key, False) for key in others if names.is_surely(key, "answer"))
    if not plain:
        yield from ((key, False) for key in known if key in _VAGUE)
        yield from ((key, False) for key in AROUND if key in others)
        # A pipeline or a graph returns each step's result under the step's name.
        steps = [key for key in others if isinstance(fields[key], dict)]
        yield from ((key, True) for key in steps if not names.is_surely(key, "answer"))


def _inside(part: Any, plain: bool, depth: int) -> Text:
    """A text may be encoded again. But the answer itself may be JSON, and then stays whole."""
    if not isinstance(part, str):
        return answer(part, plain, depth)
    inner = unwrap(part)
    whole = PLACEHOLDER if printed.is_instance(inner) and not plain else part
    return part if isinstance(inner, str) else answer(inner, True, depth) or whole


def final(said: Sequence[Message], depth: int = 0) -> Text:
    """What the assistant said after the user and any tool. None if it said nothing then."""
    run: list[Message] = []
    for message in said:
        for call in message.calls:  # the tool through which an agent gives a structured answer
            if re.match("final_(result|answer)", call.name):
                return _inside(call.value, False, depth + 1)
        if message.role == ASSISTANT and (message.text or not message.calls):
            run.append(message)
        elif message.role != SYSTEM:
            run.clear()
    if run and "index" in run[0].fields and run[0].fields.get("finish_reason"):
        run = run[:1]  # the first of several choices
    texts = [message.text for message in run if message.text is not None]
    whole = [text for text in texts if isinstance(text, str)]
    if len(whole) < len(texts):
        return next(text for text in texts if isinstance(text, Lost))
    if any(map(_is_chunk, run[:-1])) or any(" " in a[-1:] + b[:1] for a, b in pairwise(whole)):
        return _inside("".join(whole), True, depth + 1)
    return _inside(next(filter(None, reversed(whole)), ""), True, depth + 1) if whole else None


def _is_chunk(message: Message) -> bool:
    fields = message.fields
    return (
        any(str(fields.get(key)).endswith("Chunk") for key in ("type", printed.CLASS))
        or fields.get("done") is False
        or fields.get("finish_reason", "stop") in ("", None)
    )


def _in_list(entries: list[Any], depth: int) -> Text:
    events = [Event("message", entry) for entry in entries]
    if not any(map(_delta, events)):
        # LangGraph yields each chunk with its metadata.
        said = messages.listed(entries) or messages.listed(
            [entry[0] for entry in entries if isinstance(entry, list) and entry]
        )
        if said:
            return final(said, depth)
        if any(event.field("type") in ("text", "output_text") for event in events):
            return messages.from_parts(entries).text
    return _streamed(events, depth, is_stream=False)


def _delta(event: Event) -> str | None:
    if event.field("choices", "index") or _ASIDE.search(" ".join(event.kind)):
        return None
    if event.field("candidates", "content"):  # Gemini's
        text = messages.from_parts(event.field("candidates", "content", "parts")).text
        return text if isinstance(text, str) else None
    return next((t for path in _PATHS if isinstance(t := event.field(*path), str)), None)


def _streamed(events: list[Event], depth: int, is_stream: bool) -> Text:
    deltas = [_delta(event) for event in events]
    if any(deltas):
        last = max(at for at, delta in enumerate(deltas) if delta)
        tools = [at for at, event in enumerate(events[:last]) if _uses_a_tool(event)]
        return _inside("".join(filter(None, deltas[max(tools, default=0) :])), True, depth + 1)
    seen = [event for event in events if not _ASIDE.search(" ".join(event.kind))]
    found = [(event, answer(event.data, depth=depth + 1)) for event in seen]
    if lost := next((text for _, text in found if isinstance(text, Lost)), None):
        return lost
    pieces = [(event, text) for event, text in found if isinstance(text, str)]
    texts = [text for _, text in pieces if text]
    if len(texts) < 2:
        is_document = not is_stream and any(documents.has_text(event.data) for event in seen)
        return _inside(texts[0], True, depth + 1) if texts and not is_document else None
    if not (is_stream or seen[0].promises_an_ending or _are_pieces(texts)):
        return None
    try:
        whole = joining.answer(pieces, "chunk")
        return _inside(whole if isinstance(whole, str) else whole.text(), True, depth + 1)
    except Failure:
        return BROKEN_STREAM


def _uses_a_tool(event: Event) -> bool:
    kinds = f"{event.kind} {event.field('content_block', 'type')}"
    return bool(event.field("choices", "delta", "tool_calls") or re.search("tool|function", kinds))


def _are_pieces(texts: list[str]) -> bool:
    """Unlike passages or several answers, pieces are short, and end or begin inside a sentence."""
    if all(later.startswith(earlier) for earlier, later in pairwise(texts)):
        return True
    ends = [bool(ENDS_A_SENTENCE.search(text[-9:])) for text in texts]
    spaced = any(" " in earlier[-1] + later[0] for earlier, later in pairwise(texts))
    return sum(map(len, texts)) < 150 * len(texts) and (spaced or (ends[-1] and not all(ends)))
