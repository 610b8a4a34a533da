"""The answer in a payload: what the user saw, with its chunks put together."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap
from typing import Any

from relevance_assets.sources import names
from relevance_assets.sources.payloads import documents, joining, messages, printed
from relevance_assets.sources.payloads.messages import ASSISTANT, SYSTEM, Message
from relevance_assets.sources.payloads.streams import Event, Stream
from relevance_assets.sources.payloads.unwrapping import (
    BROKEN_STREAM,
    PLACEHOLDER,
    TOO_DEEP,
    Lost,
    is_a_stream,
    lost_in,
    stands_in,
    unwrap,
)
from relevance_assets.sources.reading import MAX_NESTING, Failure

FAILED = Lost("the request failed")  # an error's own words are not copied: they may quote a key
Text = str | Lost | None

_NAMED = "answer final_answer response result output output_text generation reply completion"
_FIRST_OF = ("replies", "choices", "generations", "candidates")
AROUND = ("data", "body", "payload", "outputs", "update")
_VAGUE = ("text", "content", "parts", "messages")
# A reply's `message` is often its status.
_VAGUEST = ("message", "value", "token", "chunk", "answers")
_OF_A_STEP = ("answer", "final_answer", "response", "generation", "reply", "replies", "messages")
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
        return _streamed(value.events, False, depth, is_stream=True)
    if isinstance(value, list):
        return _in_list(value, plain, depth + 1)
    if not isinstance(value, dict):
        return None
    if "answer" not in value and (said := messages.listed(value)):
        return final(said, depth + 1)
    lost = lost_in(value)
    for part, is_plain in _places(value, plain or bool(lost)):
        if found := _inside(part, is_plain, depth + 1):
            return found
    if lost or plain:
        return lost
    unread = (stands_in(part) for part in value.values() if isinstance(part, str))
    return FAILED if value.get("error") else PLACEHOLDER if PLACEHOLDER in unread else None


def _places(fields: dict[str, Any], plain: bool) -> Iterator[tuple[Any, bool]]:
    """Where it may be, likeliest first, each with whether only a plain answer counts there."""
    yield from ((fields[key], False) for key in _NAMED.split() if key in fields)
    for part in (fields[key] for key in _FIRST_OF if key in fields):
        while isinstance(part, list) and part:
            part = part[0]
        yield part, False
    for key in (key for key in _VAGUE if key in fields and not plain):
        is_parts = key != "messages" and isinstance(fields[key], list)
        yield messages.from_parts(fields[key]).text if is_parts else fields[key], False
    known = (*_NAMED.split(), *AROUND)
    guessed = (key for key in fields if key not in known and names.is_surely(key, "answer"))
    yield from ((fields[key], False) for key in guessed)
    around = [unwrap(fields[key]) for key in AROUND if key in fields]
    yield from ((part, True) for part in around if not isinstance(part, str))
    if not plain and not fields.get("error"):
        yield from ((fields[key], False) for key in _VAGUEST if key in fields)
        yield from ((part, False) for part in around if _is_flat(part))
        # A pipeline or a graph returns each step's result under the step's name.
        steps = [
            part for key, part in fields.items() if isinstance(part, dict) and key not in known
        ]
        yield from (({k: one[k] for k in _OF_A_STEP if k in one}, False) for one in steps[::-1])


def _is_flat(part: object) -> bool:
    """A sentence, or an object that is cheap to look through again."""
    if isinstance(part, str):
        return " " in part
    return isinstance(part, dict) and part.keys().isdisjoint(AROUND)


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
    given = None
    for message in said:
        for call in message.calls:  # the tool through which an agent gives a structured answer
            if re.match("final_(result|answer)", call.name):
                given = _inside(call.value, False, depth + 1)
                fields = unwrap(call.value)
                if isinstance(fields, dict) and given in (None, call.value):
                    given = documents.only_sentences(fields) or given
        if message.role == ASSISTANT and (message.text or not message.calls):
            run.append(message)
        elif message.role != SYSTEM:
            run.clear()
    texts = [message.text for message in run if message.text is not None]
    whole = [text for text in texts if isinstance(text, str)]
    if len(whole) < len(texts):
        return next(text for text in texts if isinstance(text, Lost))
    if any(map(_is_chunk, run[:-1])) or any(starmap(messages.runs_on, pairwise(whole))):
        whole = ["".join(whole)]
    elif all("message" in message.fields for message in run):  # several choices, the best first
        whole.reverse()
    return _inside(next(filter(None, reversed(whole)), ""), True, depth + 1) if whole else given


def _is_chunk(message: Message) -> bool:
    fields = message.fields
    return (
        any(str(fields.get(key)).endswith("Chunk") for key in ("type", printed.CLASS))
        or fields.get("done") is False
        or fields.get("finish_reason") == ""
    )


def _in_list(entries: list[Any], plain: bool, depth: int) -> Text:
    are_texts = all(isinstance(entry, str) for entry in entries)
    if are_texts and is_a_stream("\n\n".join(entries[:2])):
        return answer(unwrap("".join(f"{line.rstrip()}\n\n" for line in entries)), depth=depth)
    events = [Event("message", entry) for entry in entries]
    if not any(map(_delta, events)):
        # LangGraph yields each chunk with its metadata.
        said = messages.listed(entries) or messages.listed(
            [entry[0] for entry in entries if isinstance(entry, list) and entry]
        )
        if said and not are_texts:
            return final(said, depth)
        if any(event.field("type") in ("text", "output_text") for event in events):
            return messages.from_parts(entries).text
    return _streamed(events, plain, depth, is_stream=False)


def _delta(event: Event) -> str | None:
    if event.field("choices", "index") or _ASIDE.search(" ".join(event.kind)):
        return None
    if parts := event.field("candidates", "content", "parts") or event.field("content", "parts"):
        text = messages.from_parts(parts).text  # Gemini's
        return text if isinstance(text, str) else None
    return next((t for path in _PATHS if isinstance(t := event.field(*path), str)), None)


def _streamed(events: list[Event], plain: bool, depth: int, is_stream: bool) -> Text:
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
        data = pieces[0][0].data if pieces else None
        is_data = documents.has_text(data) or (plain and not answer(data, True, depth + 1))
        return _inside(texts[0], True, depth + 1) if texts and (is_stream or not is_data) else None
    if not (is_stream or seen[0].promises_an_ending or _are_pieces(texts)):
        are_steps = all(
            isinstance(one.data, dict) and [*map(type, one.data.values())] == [dict] for one in seen
        )
        return texts[-1] if are_steps else None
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
    whole = "".join(texts)
    has_no_spaces = " " not in whole and whole.endswith(("。", "！", "？")) and len(texts[0]) < 9
    return has_no_spaces or (
        len(whole) < 150 * len(texts) and any(starmap(messages.runs_on, pairwise(texts)))
    )
