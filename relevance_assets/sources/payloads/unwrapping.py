"""A recorded value without its encodings, or the reason why its text is not there."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from relevance_assets.sources.payloads import printed, streams
from relevance_assets.sources.reading import MAX_NESTING, BadValue, Failure


@dataclass(frozen=True)
class Lost:
    """Stands where a text should be. In `cause`, {} is the part: answer, question or context."""

    cause: str


CUT = Lost("the recorded {} was cut off, as by a length limit")
PLACEHOLDER = Lost("the recorded {} is a placeholder for an object, such as a stream never read")
REDACTED = Lost("the recorded {} was redacted")
BROKEN_STREAM = Lost("the recorded {} is a stream that was cut off or failed, or can't be joined")
UNREAD = Lost("the recorded {} is in a form that is not known")
TOO_DEEP = Lost(f"the recorded {{}} is nested more than {MAX_NESTING} levels deep")

_REDACTION = re.compile(
    r"[\[<](?:\w+[ _]){0,2}(?:redacted|masked|scrubbed)[^\[\]<>]*[\]>]|redacted-by-\w+|\*{3,}"
    r"|[\[<](?:content )?(?:filtered|hidden|omitted|not recorded)[\]>]|(?-i:[_*]*REDACTED[_*]*)",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"<[\w.]*(?:generator|coroutine| object| at 0x)(?:[^<]|<\w+>)*>|(?:\[object \w+\],?)+"
    r"|<[\w.]*(?:Generator|Stream|Response|Iterator)[^<]*>|\[Circular\]|@@@\w+Media:.*"
    r"|(?:[a-z]\w*\.)+[A-Z][\w$]*@[0-9a-f]{4,}|System\.[\w.]+`\d\[.*\]"  # Java's and .NET's
    r"|[<\[]+(?i:(?:not |non-?|un)serializable).*[>\]]"
)
_OBJECTS = re.compile(r"\[<[\w.]+ object at 0x")
_SAYS_CUT = re.compile(
    r"(?:[\[<(][. ]*(?:\d+ )?(?:\w+ )?truncated[^\]>)]{0,80}[\]>)]|(?:\.\.\.|…) ?truncated"
    r'|\.\.\. \d+ more characters?)[\s"]*\Z'
)
_STREAM = re.compile(
    r"""\s*(?:(?:event|id|retry|): ?[^\r\n]*[\r\n]+){0,9}"""
    r"""data: ?(?:[{"]|[^\r\n]*[\r\n]{2,4}(?:data|event):)|0:"|f:\{"""
)
_DATA = re.compile(r"""\s*+(?:\{\s*+["']|\[[\[\s]*+[{"']|[\[{][\[{\s]*+\}?\s*\Z)""")
_INSTANCE = re.compile(r"[A-Z]\w+\((?:\)|\s*\w+=)")  # as Python prints one
_FIELDS = re.compile(r"""content=(['"]).*\1 (?:additional_kwargs|response_metadata)=""", re.DOTALL)
_BRACKET = re.compile(rf"{printed.QUOTED}|([\[({{])|([\])}}])", re.DOTALL)


def unwrap(value: Any, quoted: bool = False) -> Any:
    """A list, an object, a `Stream`, a text, or a `Lost`. It never raises.

    Quotation marks around a plain text are its own, unless the writer is known to have `quoted` it.
    """
    found = value
    for _ in range(MAX_NESTING):
        if not isinstance(found, str):
            return found
        if quoted and found == "null":
            return None
        if (inner := _layer(found, quoted)) is found:
            return stands_in(found) or (found if quoted else value)
        found = inner
    return TOO_DEEP


def stands_in(text: str) -> Lost | None:
    """Whether the text says itself that it is not the real one, or not all of it."""
    end = text[-150:].lower()
    if ("truncated" in end or "more char" in end) and _SAYS_CUT.search(end):
        return CUT
    if "(litellm_truncated " in text:  # it may leave out the middle
        return CUT
    if _OBJECTS.match(text) or (len(text) < 300 and _PLACEHOLDER.fullmatch(text.strip())):
        return PLACEHOLDER
    return REDACTED if len(text) < 100 and _REDACTION.fullmatch(text.strip()) else None


def _layer(text: str, quoted: bool) -> Any:
    """What one encoding holds, or the same text if it has none."""
    if is_a_stream(text):
        return _events(text)
    if text.startswith(("b'{", "b'[")) and text.endswith("'"):  # a reply's bytes, printed
        with suppress(BadValue, AttributeError):
            return printed.parse(text).decode(errors="replace")
    if _FIELDS.match(text):  # str() of a LangChain message
        text = f"AIMessage({text})"
    is_instance, is_string = _INSTANCE.match(text), text.startswith('"')
    if not (is_instance or is_string or _DATA.match(text) or printed.is_list(text)):
        return text
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        return TOO_DEEP
    except ValueError as error:
        if not (quoted or re.search(r"\w", text)):  # a lone bracket or quote shows nothing
            return text
        if is_string:
            is_open = "Extra data" not in str(error)
            return CUT if is_open and (quoted or re.match(r'"(?:[\[{\\]|data:|\Z)', text)) else text
    if (rest := _after_brackets(text)) is None:
        return _whole_fields(text)
    if rest.strip():  # one object a line, or else prose that begins with one
        return _events(text) if rest.lstrip().startswith('{"') else text
    with suppress(BadValue):
        return printed.parse(text)
    return PLACEHOLDER if is_instance else text


def is_a_stream(text: str) -> bool:
    if not _STREAM.match(text):
        return False
    line, _, rest = text.strip().partition("\n")
    # One line with more after its brackets is prose that quotes an event.
    return bool(rest) or not (_after_brackets(line) or "").strip()


def _events(text: str) -> Any:
    try:
        return streams.decoded(text.encode(errors="replace"), "event-stream")
    except Failure as failure:
        return text if failure.wait is None else BROKEN_STREAM  # such as YAML with a key `data`


def _after_brackets(text: str) -> str | None:
    """What follows the bracket that closes the first one. None if none does."""
    depth = 0
    for mark in _BRACKET.finditer(text):
        depth += bool(mark[1]) - bool(mark[2])
        if mark[2] and not depth:
            return text[mark.end() :]
    return None


def _whole_fields(text: str) -> dict[str, Any] | Lost:
    """Of an object that was cut off, every field but the last is whole."""
    with suppress(ValueError, TypeError):
        found = from_json(text, allow_partial="trailing-strings")
        if isinstance(found, dict) and found:
            return found | {next(reversed(found)): CUT}
    return CUT


def lost_in(fields: Mapping[str, Any]) -> Lost | None:
    return next((part for part in fields.values() if isinstance(part, Lost)), None)


def is_cut(value: Any) -> bool:
    return (lost_in(value) if isinstance(value, dict) else value) == CUT


def flattened(fields: Mapping[str, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    """Objects inside it become dotted names, but for a traced function's input and output."""
    found: dict[str, Any] = {}
    for key, value in fields.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict) and depth < MAX_NESTING and not name.endswith(".value"):
            found |= flattened(value, f"{name}.", depth + 1)
        else:
            found[name] = value
    return found


def first(record: Mapping[str, Any], *keys: str) -> Any:
    for key in keys:
        if key in record and record[key] not in (None, ""):
            return record[key]
    return None


def leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Every text inside, with the dotted path that a mapping would name it by."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict) and depth < MAX_NESTING:
        for key, part in value.items():
            yield from leaves(part, f"{path}.{key}" if path else key, depth + 1)
    elif isinstance(value, list) and depth < MAX_NESTING:
        for part in value:
            yield from leaves(part, path, depth + 1)
