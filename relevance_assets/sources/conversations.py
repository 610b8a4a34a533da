"""A conversation's messages, cut into turns: each is one query, with what came before it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from relevance_assets.domain.cases import Turn
from relevance_assets.sources import messages, names, printed, values
from relevance_assets.sources.messages import ASSISTANT, TOOL, USER, Message
from relevance_assets.sources.nesting import Flat
from relevance_assets.sources.reading import BadValue, brief


class QueryAndAnswer(NamedTuple):
    history: tuple[Turn, ...]
    query: str
    answer: str | None
    passages: Any  # as the file has them; None where it has none
    gold_answer: Any


def is_log(column: str) -> bool:
    """By its name, a whole conversation rather than one request that repeats earlier messages."""
    return names.fold(column.partition(".")[0]) in (*names.CONVERSATIONS, "userinput")


def is_conversation(flat: Flat, column: str) -> bool:
    sent_back = column.lower().startswith(("output", "response", "reference", "expect"))
    return (
        not sent_back
        and "history" not in column.lower()
        and any(map(messages.is_list, flat.sample(column)))
    )


def is_history(value: object) -> bool:
    try:
        entries = printed.unprinted(value)
    except BadValue:
        return False
    return messages.is_list(entries) or (
        isinstance(entries, list) and bool(entries) and _pair(entries[0]) is not None
    )


def history(value: object) -> tuple[Turn, ...]:
    """From messages, or from pairs of a question and its answer."""
    found: list[Turn] = []
    for number, entry in enumerate(messages.entries(value), 1):
        if pair := _pair(entry):
            said = zip((USER, ASSISTANT), pair, strict=True)
            found += [Turn(role, values.text(text)) for role, text in said if text is not None]
        else:
            found.append(Turn(*messages.one(entry, number)[:2]))
    return tuple(found)


def _pair(entry: object) -> tuple[Any, Any] | None:
    if messages.role_of(entry):
        return None
    if isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], str):
        return entry[0], entry[1]
    if not isinstance(entry, dict):
        return None
    fields = {messages.speaker(key) or names.known_as(key): part for key, part in entry.items()}
    asked = fields.get("query", fields.get(USER))
    return (asked, fields.get("answer", fields.get(ASSISTANT))) if isinstance(asked, str) else None


def exchanges(value: object, warn: Callable[[str], None]) -> list[QueryAndAnswer]:
    """System prompts and tools' results are the system's workings, and no part of a history."""
    before: list[Turn] = []
    turns: list[list[Message]] = []
    for message in messages.parse(value):
        if messages.speaker(message.role) is None:
            raise BadValue(f"{brief(message.role)} is not a known role. Use user or assistant.")
        if message.role == USER and not (turns and turns[-1][-1].role == USER):
            turns.append([message])
        elif turns and message.role != "system":
            turns[-1].append(message)
        elif message.role == ASSISTANT and message.text:  # a greeting
            before.append(Turn(ASSISTANT, message.text))
    if not turns:
        raise BadValue("none of its messages is the user's, so there is no query. Add one.")
    found = []
    for turn in turns:
        query = "\n".join(message.text for message in turn if message.role == USER)
        answer = messages.final_answer(turn)
        passages = _field(turn, "passages")
        if passages is None and any(message.role == TOOL for message in turn):
            warn(
                "tools' results are not read as passages. To judge them, give the "
                'assistant\'s message a list "passages".'
            )
        found.append(
            QueryAndAnswer(tuple(before), query, answer, passages, _field(turn, "gold_answer"))
        )
        before += [Turn(USER, query), *([Turn(ASSISTANT, answer)] if answer else [])]
    return found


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
