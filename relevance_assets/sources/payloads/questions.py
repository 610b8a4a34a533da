"""The question in a payload: what the user asked, and what was said before it."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from relevance_assets.domain.cases import Turn
from relevance_assets.sources import names
from relevance_assets.sources.payloads import messages, printed
from relevance_assets.sources.payloads.messages import ASSISTANT, USER, Message
from relevance_assets.sources.payloads.unwrapping import TOO_DEEP, Lost, first, lost_in, unwrap
from relevance_assets.sources.reading import MAX_NESTING
from relevance_assets.sources.values import is_id, is_prose

_NAMED = "question query user_query user_question user_input user_message user_msg query_str"
_VAGUE = "input inputs message messages prompt q text contents request body start_event"
_KEYS = f"{_NAMED} str_or_query_bundle query_bundle {_VAGUE}".split()
_HISTORY = ("chat_history", "history", "messages", "conversation")
_NO_QUESTION = re.compile("system|instruction|template|context$|user_?name|^name$", re.I)
# The labels in a prompt's template, each at the start of a line.
_LINE = r"(?im)^[^\w\n]{0,9}"
_CONTEXT = re.compile(
    _LINE + r"(?:context|documents|sources|passages)(?:\W{0,2}[:>]| information is)"
)
_QUESTION = re.compile(_LINE + r"(?:user )?(?:question|query)\W{0,2}[:>]\**\s*")
_AFTER_IT = re.compile(
    _LINE + r"(?:$|(?:helpful )?(?:answer|context)\W{0,2}[:>])|</(?:question|query)>"
)


class Asked(NamedTuple):
    text: str | Lost | None = None
    history: tuple[Turn, ...] = ()
    others: tuple[str, ...] = ()  # further arguments, where none has a name that tells


def question(value: Any, depth: int = 0) -> Asked:
    if depth > MAX_NESTING:
        return Asked(TOO_DEEP)
    if isinstance(value, str | Lost):
        return Asked(value if isinstance(value, Lost) or str(value).strip() else None)
    # One object with a sender is a request, unless it is the user's message and no more.
    is_request = isinstance(value, dict) and (
        first(value, "question", "query") or messages.role_of(value) != USER
    )
    if not is_request and (said := messages.listed(value)):
        asked = [at for at, m in enumerate(said) if m.role == USER and str(m.text or "").strip()]
        return Asked(said[asked[-1]].text, _spoken(said[: asked[-1]])) if asked else Asked()
    if isinstance(value, list):
        return _among(value, depth + 1) if depth else Asked()
    if not isinstance(value, dict):
        return Asked()
    if "args" in value and isinstance(named := value.get("kwargs") or {}, dict):  # a call's
        value = named | value
    keys = [key for key in _KEYS if key in value]
    keys += [
        key
        for key in value
        if key not in keys and names.is_surely(key, "query") and "search" not in key
    ]
    inner = (question(_opened(value[key], key in _VAGUE.split()), depth + 1) for key in keys)
    found = next((one for one in inner if one.text), None)
    if found is None:
        if lost := lost_in(value):
            return Asked(lost)
        # A pipeline takes each step's arguments under the step's name.
        steps = (step for step in value.values() if isinstance(step, dict) and "args" not in value)
        if named := next(filter(None, (first(step, "question", "query") for step in steps)), None):
            return question(named, depth + 1)
        free = [part for key, part in value.items() if not _NO_QUESTION.search(key)]
        texts = [part for part in free if type(_opened(part)) is str and " " in part.strip()]
        given = first(value, "args", "kwargs")
        found = question(given if given else texts[0] if len(texts) == 1 else None, depth + 1)
        if texts and (not found.text or is_id(found.text)) and (given or texts[0].endswith("?")):
            found = _among(texts, depth + 1)
    if isinstance(earlier := first(value, *_HISTORY), Lost):
        return Asked(earlier)
    return found._replace(history=found.history or _history(earlier, found.text))


def _opened(part: Any, may_wrap: bool = True) -> Any:
    """A field may be encoded again. But a user may paste JSON, and then that is the question."""
    inner = unwrap(part)
    if not isinstance(part, str) or isinstance(inner, Lost) or messages.is_list(inner):
        return inner
    named = isinstance(inner, dict) and not inner.keys().isdisjoint([*_NAMED.split(), "messages"])
    return inner if named and may_wrap else None if printed.is_instance(inner) else part


def _among(arguments: list[Any], depth: int) -> Asked:
    """Of arguments without names, the first that reads most like a question."""
    found = [one for part in arguments[:50] if (one := question(_opened(part), depth)).text]
    texts = [one for one in found if isinstance(one.text, str)]

    def likeness(one: Asked) -> tuple[bool, ...]:
        text = str(one.text).strip()
        return text.endswith(("?", "？")), is_prose([text], words=3), not is_id(text)

    best = max(texts or found, key=likeness, default=Asked())
    return best._replace(others=tuple(str(one.text) for one in texts if one is not best))


def _spoken(said: Iterable[Message]) -> tuple[Turn, ...]:
    talk = (message for message in said if message.role in (USER, ASSISTANT))
    return tuple(Turn(m.role, m.text) for m in talk if isinstance(m.text, str) and m.text)


def _history(given: Any, asked: object) -> tuple[Turn, ...]:
    said = messages.listed(given)
    if not said and isinstance(given, list):
        said = [message for entry in given for message in from_pair(entry)]
    turns = _spoken(said)
    return turns[:-1] if turns[-1:] == ((USER, asked),) else turns


def from_pair(entry: object) -> list[Message]:
    """A question and its answer, as a list of the two or under their names."""
    if messages.role_of(entry):
        return []
    if isinstance(entry, dict):
        fields = {messages.speaker(key) or names.known_as(key): part for key, part in entry.items()}
        entry = [fields.get("query", fields.get(USER)), fields.get("answer", fields.get(ASSISTANT))]
    if not (isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], str)):
        return []
    pair = zip((USER, ASSISTANT), entry, strict=True)
    return [messages.one({"content": text}, role) for role, text in pair if text is not None]


def has_a_context(prompt: str) -> bool:
    return bool(_CONTEXT.search(prompt))


def in_template(prompt: str, has_passages: bool = False) -> str | None:
    """The question in a prompt that holds a context too, if a label marks it."""
    if not (has_passages or has_a_context(prompt)):
        return None
    *before, rest = _QUESTION.split(prompt)
    return _AFTER_IT.split(rest, maxsplit=1)[0].strip() if before else None
