"""The answer and the passages, picked from a service's reply or from its stream."""

import json
import re
from typing import Any

import jmespath

from relevance_assets.config.systems import HttpConfig
from relevance_assets.sources.payloads import joining
from relevance_assets.sources.payloads.streams import Event, Stream
from relevance_assets.sources.reading import Failure

_NO_CONTENT = re.compile(r"\W*+(done|end|eos|ping|keep-?alive)?\W*", re.IGNORECASE)


def picked(reply: Any, config: HttpConfig) -> dict[str, Any]:
    """For each part that the config names, its value or None. An answer may be an `Answer`."""
    named = {"answer": config.answer, "passages": config.passages}
    paths = {part: path for part, path in named.items() if path is not None}
    if not isinstance(reply, Stream):
        return {part: _search(part, path, reply) for part, path in paths.items()}
    found = {part: _in_events(part, path, reply.events) for part, path in paths.items()}
    parts: dict[str, Any] = {}
    if "answer" in paths:
        passages = found.get("passages", {})
        parts["answer"] = _answer(reply.events, found["answer"], passages, paths["answer"])
    if "passages" in paths:
        parts["passages"] = _passages(list(found["passages"].values()))
    return parts


def _search(part: str, path: str, value: Any, may_lack: bool = False) -> Any:
    try:
        return jmespath.search(path, value)
    except (jmespath.exceptions.JMESPathError, TypeError, RecursionError) as error:
        is_mistyped = isinstance(error, jmespath.exceptions.JMESPathTypeError)
        if may_lack and is_mistyped and getattr(error, "current_value", None) is None:
            return None  # a function's argument is in other events
        raise Failure(f"http.{part}, {path}, does not fit the reply") from None


def _in_events(part: str, path: str, events: list[Event]) -> dict[int, Any]:
    """What the path finds, by the event's place. It may begin with an event's name."""

    def found_in(values: list[Any]) -> dict[int, Any]:
        found = {}
        for at, value in enumerate(values):
            result = _search(part, path, value, may_lack=True)
            # A condition that fails gives false, and {id: id} gives an object for any event.
            fields = result.values() if isinstance(result, dict) else [result]
            if any(field is not None and field is not False for field in fields):
                found[at] = result
        return found

    in_data = found_in([event.data for event in events])
    if any(in_data.values()):
        return in_data
    return found_in([{event.name: event.data} for event in events]) or in_data


def _answer(
    events: list[Event], found: dict[int, Any], passages: dict[int, Any], path: str
) -> object:
    texts = {at: value for at, value in found.items() if isinstance(value, str)}
    if not texts:
        return next(iter(found.values()), None)
    # What is passed over among the answer's own events may be a part of it, or an error.
    kinds = {events[at].kind for at in texts}
    names = {events[at].name for at in texts}
    first, last = min(texts), max(texts)
    for at, event in enumerate(events):
        if at in texts or at in passages:
            continue
        is_text = isinstance(event.data, str) and not _NO_CONTENT.fullmatch(event.data)
        if is_text and event.name in names:
            raise Failure("the stream has an event that is not JSON", 0, event.data)
        is_within = first < at < last or isinstance(found.get(at), int | float)
        if at in found and event.kind in kinds and is_within:
            raise Failure("a piece of the answer is not text. Check http.answer", said=event.data)
    return joining.answer([(events[at], text) for at, text in texts.items()], path)


def _passages(found: list[Any]) -> list[Any] | None:
    """In the order of their arrival, unless an event lists all of them anew."""
    passages: list[Any] = []
    known: set[str] = set()
    for value in found:
        listed = value if isinstance(value, list) else [value]
        keys = [_key(passage) for passage in listed]
        if known <= set(keys):
            passages = list(listed)
        else:
            passages += [p for p, key in zip(listed, keys, strict=True) if key not in known]
        known.update(keys)
    return passages if found else None


def _key(passage: Any) -> str:
    """A passage that is sent again may be scored anew."""
    if isinstance(passage, dict):
        passage = {k: v for k, v in passage.items() if k not in ("score", "rank")}
    return json.dumps(passage, sort_keys=True)
