"""A reply's bytes as one JSON value, or as the events of a stream that ran to its end.

httpx2 reads server-sent events as a browser does: it drops an unfinished event and a stray line in
silence, which here would pass for a shorter answer.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from types import NoneType
from typing import Any, NamedTuple

from relevance_assets.sources.reading import Failure
from relevance_assets.sources.values import value_at

DONE = re.compile(rb"(?<![^\r\n])(?:data: ?)?\[DONE\] *[\r\n]")
_STREAM_TYPE = re.compile("event-stream|ndjson|jsonl|json-?(lines|seq|stream)|stream\\+json")
_SERVER_SENT = re.compile(r"\s*(data|event|id|retry|):")
_BY_CODE = re.compile(r"^(\w):(.*)", re.MULTILINE)  # the Vercel AI SDK's, up to version 4
_CODES = {"0": "text-delta", "3": "error", "9": "tool-call", "d": "finish", "f": "start"}
_BETWEEN_VALUES = re.compile(r"[\s\x1e]*")
_END_WORD = re.compile(r"[\[<](done|end|eos)[\]>]", re.IGNORECASE)
_PINGS = {"ping", "heartbeat", "keepalive", "keep-alive"}
_ERRORS = {"error", "failed", "run_error", "response.failed"}
_ENDINGS = {"end", "done", "message_stop", "message_end", "workflow_finished"}
_ENDINGS |= {"response.completed", "response.incomplete", "finish"}
_BROKE_OFF = "the stream broke off before its end"


class Event(NamedTuple):
    name: str
    data: Any

    def field(self, *path: str) -> Any:
        return value_at(self.data, *path) if isinstance(self.data, dict) else None

    @property
    def kind(self) -> tuple[str, ...]:
        """Its name, and what its data calls it."""
        names = self.name, self.field("event"), self.field("type")
        return tuple(name.lower() for name in names if isinstance(name, str))

    @property
    def is_ending(self) -> bool:
        flags = [self.field("done"), self.field("stop"), self.field("choices", "finish_reason")]
        flags += [self.field("candidates", key) for key in ("finishReason", "finish_reason")]
        return any(flags) or not _ENDINGS.isdisjoint(self.kind)

    @property
    def promises_an_ending(self) -> bool:
        """Whether it is of a format that marks its end."""
        return (
            self.field("done") is False  # Ollama
            or self.field("stop") is False  # llama.cpp
            or self.field("object") == "chat.completion.chunk"
            or self.field("choices", "delta") is not None
            or "response.created" in self.kind  # OpenAI's Responses
            or "message_start" in self.kind  # Anthropic
            or self.field("candidates") is not None  # Gemini
            or "text-start" in self.kind  # the Vercel AI SDK
            or bool(self.field("task_id") and self.field("event"))  # Dify
            or self.name == "data"  # LangServe
        )

    @property
    def is_error(self) -> bool:
        states = [*self.kind, self.field("status"), self.field("choices", "finish_reason")]
        if "workflow_finished" in self.kind:
            states.append(self.field("data", "status"))
        return (
            bool(self.field("error"))
            or self.field("code") in range(400, 600)
            or any(isinstance(state, str) and state in _ERRORS for state in states)
            or (isinstance(self.data, str) and self.data.startswith("[ERROR]"))
        )


class Stream(NamedTuple):
    events: list[Event]


def decoded(data: bytes, content_type: str) -> Any:
    """A `Stream`, or the reply's one value. The bytes tell its format better than its label."""
    is_labelled = _STREAM_TYPE.search(content_type.lower())
    if not is_labelled:
        try:
            return json.loads(data)
        except (ValueError, RecursionError):
            pass
    done = DONE.search(data + b"\n")
    try:
        text = (data[: done.start()] + b"\n" if done else data).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if error.end == len(error.object):
            raise Failure(_BROKE_OFF, 0) from None
        raise Failure("the reply is not text in UTF-8") from None
    if _SERVER_SENT.match(text):
        events = list(_server_sent(text))
        if events and _END_WORD.fullmatch(events[-1].data or ""):
            events[-1] = events[-1]._replace(data=None)
        events = _with_values(events)
    elif _BY_CODE.match(text):
        events = [
            Event(_CODES.get(code, "status"), _value(data)) for code, data in _BY_CODE.findall(text)
        ]
        if any(event.data is None for event in events):
            raise Failure(_BROKE_OFF, 0)
    elif text.lstrip(" \r\n\x1e").startswith(("{", "[", '"')) or (is_labelled and not text.strip()):
        events = list(_json_lines(text))
    else:
        raise Failure("the reply is not JSON, JSON lines or server-sent events", said=text)
    events = [event for event in events if _PINGS.isdisjoint(event.kind)]
    if error_event := next((event for event in events if event.is_error), None):
        raise Failure("the stream reported an error", 0, error_event.data)
    if not done and not _is_finished(events):
        raise Failure(_BROKE_OFF, 0)
    return Stream(events)


def _is_finished(events: list[Event]) -> bool:
    if not any(event.promises_an_ending for event in events):
        return bool(events)
    # An agent's stream may hold several messages, each with its ending.
    for event in reversed(events):
        if event.is_ending:
            return True
        if event.field("done") is False or "message_start" in event.kind:
            return False
        if event.field("choices", "delta", "content"):
            return False
    return False


def _json_lines(text: str) -> Iterator[Event]:
    decoder, at = json.JSONDecoder(), 0
    while (gap := _BETWEEN_VALUES.match(text, at)) and gap.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            reason = "the reply is not JSON to its end"
            raise Failure(reason, 0 if at else None, text[gap.end() :]) from None
        yield Event("message", value)


def _server_sent(text: str) -> Iterator[Event]:
    """Their data is still text, or None for an event that has only a name."""
    *lines, rest = re.split(r"\r\n|\r|\n", text)
    name, data = "", list[str]()
    for line in [*lines, rest] if rest else lines:
        field, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if not line:
            yield from _dispatched(name, data)
            name, data = "", []
        elif field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value)
        elif field not in ("", "id", "retry"):
            reason = "the stream has a line that is no part of an event. Begin each with data:"
            raise Failure(reason, said=line)
    # With no blank line after it, only JSON or a name shows that the last event is whole.
    for event in _dispatched(name, data):
        is_whole = isinstance(_value(event.data or ""), dict | list)
        if not (is_whole or event.is_ending or event.is_error):
            raise Failure(_BROKE_OFF, 0)
        yield event


def _dispatched(name: str, lines: list[str]) -> list[Event]:
    if len(lines) > 1 and all(isinstance(_value(line), dict) for line in lines):
        return [Event(name or "message", line) for line in lines]  # sent with no blank lines
    if lines:
        return [Event(name or "message", "\n".join(lines))]
    return [Event(name, None)] if name else []


def _with_values(events: list[Event]) -> list[Event]:
    """Among plain text, pieces such as 42, null, "so" and [1] are text too."""
    values = [_value(event.data or "") for event in events]
    kinds = Counter(
        (event.name, type(value)) for event, value in zip(events, values, strict=True) if event.data
    )
    plain = {name for name, kind in kinds if kind not in (dict, list, str)}
    if any(kinds[name, str] > max(1, kinds[name, NoneType]) for name in plain):
        raise Failure("the stream mixes plain text with JSON strings")
    return [
        event._replace(data=value)
        if event.data and (event.name not in plain or _holds_fields(value))
        else event
        for event, value in zip(events, values, strict=True)
    ]


def _holds_fields(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and bool(first)


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
