"""A conversation's messages, cut into turns: each is one query, with what came before it."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from relevance_assets.domain.cases import Turn
from relevance_assets.sources import names, values
from relevance_assets.sources.payloads import (
    Lost,
    answers,
    documents,
    messages,
    printed,
    questions,
    tools,
)
from relevance_assets.sources.payloads.messages import ASSISTANT, SYSTEM, USER, Message
from relevance_assets.sources.reading import MAX_MESSAGES, BadValue, brief, some

_EXAMPLE = '{"role": "user", "content": "..."}'


class QueryAndAnswer(NamedTuple):
    history: tuple[Turn, ...]
    query: str | Lost
    answer: str | Lost | None
    passages: Any  # as the file has them; None where it has none
    gold_answer: Any


def is_log(column: str) -> bool:
    """By its name, a whole conversation rather than one request that repeats earlier messages."""
    return names.fold(column.partition(".")[0]) in (
        *names.CONVERSATIONS,
        "userinput",
        "contents",
        "history",
    )


def is_history(value: object) -> bool:
    entries = printed.if_whole(value)
    return bool(entries and (messages.is_list(entries) or questions.from_pair(entries[0])))


def history(value: object) -> tuple[Turn, ...]:
    """From messages, or from pairs of a question and its answer."""
    return tuple(Turn(said.role, _seen(said.text)) for said in _messages(value, pairs_too=True))


def _seen(text: str | Lost | None) -> str:
    return "[not recorded]" if isinstance(text, Lost) else text or ""


def _messages(value: object, pairs_too: bool = False) -> Iterator[Message]:
    entries = [] if values.blank(value) else printed.unprinted(value)
    if not isinstance(entries, list):
        raise BadValue(f"this is not a list of messages. Write it as [{_EXAMPLE}].")
    if len(entries) > MAX_MESSAGES:
        raise BadValue(
            f"{len(entries):,} messages are past the limit of {MAX_MESSAGES:,}. Split it."
        )
    for number, entry in enumerate(entries, 1):
        fields = messages.fields_of(entry)
        if pairs_too and (pair := questions.from_pair(entry)):
            yield from pair
        elif role := messages.role_of(entry) or values.name(fields.get("role")):
            said = messages.one(entry, role)
            if said.calls or said.results or any(key in fields for key in messages.TEXT_KEYS):
                yield said
                continue
            raise BadValue(f"message {number} lacks a text. Write it as {_EXAMPLE}.")
        elif not re.search("reasoning|_call", str(fields.get("type"))):  # a provider's own steps
            raise BadValue(f"message {number} lacks a role. Write it as {_EXAMPLE}.")
        elif not pairs_too:
            yield Message(ASSISTANT, None, fields)


def exchanges(value: object, warn: Callable[[str], None]) -> list[QueryAndAnswer]:
    """System prompts and tools' results are the system's workings, and no part of a history."""
    before: list[Turn] = []
    turns: list[list[Message]] = []
    for message in _messages(value):
        if messages.speaker(message.role) is None:
            raise BadValue(f"{brief(message.role)} is not a known role. Use user or assistant.")
        if message.role == USER and not (turns and turns[-1][-1].role == USER):
            turns.append([message])
        elif turns and message.role != SYSTEM:
            turns[-1].append(message)
        elif message.role == ASSISTANT and message.text:  # a greeting
            before.append(Turn(ASSISTANT, _seen(message.text)))
    if not turns:
        raise BadValue("none of its messages is the user's, so there is no query. Add one.")
    found = []
    for turn in turns:
        asked = [message.text or "" for message in turn if message.role == USER]
        query = next((text for text in asked if isinstance(text, Lost)), "\n".join(map(str, asked)))
        answer, passages = answers.final(turn), _field(turn, "passages")
        if passages is None:
            passages = _from_tools(turn, warn)
        found.append(
            QueryAndAnswer(tuple(before), query, answer, passages, _field(turn, "gold_answer"))
        )
        before += [Turn(USER, _seen(query)), *([Turn(ASSISTANT, _seen(answer))] if answer else [])]
    return found


def _from_tools(turn: list[Message], warn: Callable[[str], None]) -> Any:
    if (found := tools.behind([dict(message.fields) for message in turn])) is not None:
        return documents.as_passages(found)
    if called := {result.name or "a tool" for result, _ in tools.results_in(turn)}:
        warn(
            f"the result of {some(sorted(called))} is not read as passages, as it is no search's "
            "text and no list of documents. To judge it, give the assistant's message a list "
            '"passages".'
        )
    return None


def _field(turn: list[Message], role: str) -> Any:
    """What a turn's messages carry beside their text, as DeepEval's and Azure's do."""
    for message in reversed(turn):
        known = [
            (names.alias(key), part) for key, part in message.fields.items() if part is not None
        ]
        if ranked := [(alias[1], part) for alias, part in known if alias and alias[0] == role]:
            part = min(ranked, key=lambda pair: pair[0])[1]
            return part.get("citations", part) if isinstance(part, dict) else part
    return None
