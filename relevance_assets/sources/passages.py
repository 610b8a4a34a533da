"""A case's passages, from a list of texts or objects, a printed list, or one plain text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from relevance_assets.domain.cases import Passage
from relevance_assets.domain.keys import passage_id
from relevance_assets.sources import labels, names, values
from relevance_assets.sources.layout import Unwrap
from relevance_assets.sources.payloads import Lost, documents, printed, unwrap
from relevance_assets.sources.reading import (
    MAX_NESTING,
    MAX_PASSAGES,
    MAX_TEXT,
    TOO_DEEP,
    BadValue,
    brief,
    some,
)
from relevance_assets.text.plain import storable

Warn = Callable[[str], None]

# The names that a passage's id, its document's id, its label, its score and its labels go by.
_FIELDS = (
    "id passage_id chunk_id document.id pid",
    "doc_id document_id",
    "label",
    "score document.score retrieval_score relevance_score similarity",
    "labels",
)
# A pipe beside a space, another pipe, a rule or the text's end is likelier a table's than a joint.
_PIPE_OF_A_TABLE = re.compile(r"(?:^|[\s|]|--:?)\||\|(?:$|\s|:?--)")


def stored(value: object, warn: Warn) -> str:
    if type(value) is str and len(value) <= MAX_TEXT and value.isascii() and "\0" not in value:
        return value
    found = values.text(value)
    mended = storable(found)
    if mended is not found:
        warn("NUL characters and halves of surrogate pairs can't be stored, and became U+FFFD.")
    return mended


def read(value: Any, how: Unwrap, warn: Warn) -> list[Passage] | Lost:
    """If one passage's text is not there, the rest are not what the model was given."""
    if isinstance(value, str) and how is not Unwrap.TEXT and not printed.is_list(value):
        listed = documents.entries(unwrap(value))
        value = value if listed is None else listed  # a passage that is JSON itself stays whole
    if isinstance(value, Lost):
        return value
    try:
        found = parse(value, warn, piped=how is Unwrap.JOINED)
    except BadValue:
        given = None if how is Unwrap.TEXT else documents.found_in(unwrap(value))
        if given and all(document.text is documents.NO_TEXT for document in given):
            return documents.NO_TEXT
        raise
    if not found or how is Unwrap.UNWRAPPED:
        return found
    if how is not Unwrap.TEXT and all(values.is_id(passage.text) for passage in found):
        return documents.NO_TEXT
    lost = documents.lost_among([passage.text for passage in found])
    if how is Unwrap.TEXT and any(passage.text not in lost for passage in found):
        return found  # in our own format, one odd text among others is as it was stored
    return next(iter(lost.values()), found)


def parse(value: object, warn: Warn, piped: bool = False) -> list[Passage]:
    """In rank order. Where an id wasn't given, it is empty until `identified`."""
    entries = _entries(value, warn, piped)
    check_count(len(entries))
    found, faults = [], []
    sources: dict[str, int] = {}
    for rank, entry in enumerate(entries, 1):
        try:
            found.append(_passage(entry, warn, sources))
        except BadValue as fault:
            faults.append(f"passage {rank}: {fault}")
    if faults:
        raise BadValue(*faults)
    return found


def check_count(count: int) -> None:
    if count > MAX_PASSAGES:
        raise BadValue(f"{count:,} passages are past the limit of {MAX_PASSAGES:,}. Keep the top.")


def beside(found: list[Passage], value: Any, key: str, read: Callable[[Any], Any]) -> None:
    """Give each passage its id or label from a list in another column."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = printed.parse(value)
    entries = value if isinstance(value, list) else [value]
    if values.blank(value):
        return
    if entries and len(entries) != len(found):
        raise BadValue(f"{len(entries)} {key}s for {len(found)} passages. Give one for each.")
    for rank, entry in enumerate(entries):
        if (given := read(entry)) is not None:
            found[rank] = replace(found[rank], **{key: given})


def identified(found: Sequence[Passage]) -> tuple[Passage, ...]:
    """A made-up id comes from the text, so that it survives a change of rank.

    A passage that was retrieved twice took two places, and keeps both: as `d1` and `d1-2`.
    """
    texts: dict[str, str] = {}
    for passage in found:
        if passage.id and texts.setdefault(passage.id, passage.text) != passage.text:
            raise BadValue(
                f"two passages have the id {brief(passage.id)}, and different texts. "
                "Give each its own."
            )
    if len(texts) == len(found):
        return tuple(found)
    repeats: dict[str, int] = {}
    seen: set[str] = set()
    result = []
    for passage in found:
        if passage.id and passage.id not in seen:
            seen.add(passage.id)
        else:
            stem = passage.id or passage_id(passage.text)
            while (made := values.numbered(stem, repeats)) in texts:
                pass
            passage = replace(passage, id=made)
        result.append(passage)
    return tuple(result)


def _entries(value: Any, warn: Warn, piped: bool) -> list[Any]:
    if isinstance(value, str):
        if values.blank(value):
            return []
        if not printed.is_list(value):
            return _split(value, warn) if piped and "|" in value else [value]
        value = printed.parse(value)
    listed = documents.entries(value)
    entries: list[Any] = listed if isinstance(listed, list) else [value]
    if entries and all(map(_is_scored, entries)):  # LangChain's (Document, score)
        return [{"score": score, **document} for document, score in entries]
    for _ in range(MAX_NESTING):
        if len(entries) == 1 and (inner := _inner_list(entries[0])) is not None:
            entries = inner
        elif list not in map(type, entries):
            if number := next((str(e) for e in entries if _is_number(e)), None):
                raise BadValue(
                    f"{brief(number)} is a number, like an id, a score or a count. Give texts."
                )
            return entries
        elif all(isinstance(entry, list) and len(entry) == 1 for entry in entries):
            entries = [entry[0] for entry in entries]
        else:
            raise BadValue(
                "lists inside a list could be passages, or the parts of one. "
                'Give one flat list, of texts or of {"id", "text"}.'
            )
        warn("the passages were a list inside a list, and were unwrapped.")
    raise BadValue(TOO_DEEP)


def _is_number(entry: object) -> bool:
    return type(entry) in (int, float, bool) and not values.absent(entry)


def _is_scored(entry: object) -> bool:
    match entry:
        case [dict(), score]:
            return _is_number(score)
    return False


def _inner_list(entry: Any) -> list[Any] | None:
    if isinstance(entry, str) and printed.is_list(entry) and entry.rstrip().endswith("]"):
        inner = printed.parse(entry)
        # A passage may itself be JSON: only a list of passages is unwrapped.
        if all(isinstance(p, str) or documents.has_text(p) for p in inner):
            entry = inner
    return entry if isinstance(entry, list) else None


def _split(joined: str, warn: Warn) -> list[str]:
    if _PIPE_OF_A_TABLE.search(joined):
        raise BadValue(
            "DeepEval joins passages with |, and this text seems to hold a | of its own, as a "
            'Markdown table does, so it can\'t be split. Export with save_as(file_type="json").'
        )
    warn("texts were split at each |, as DeepEval joins them. Its JSON export is exact.")
    return joined.split("|")


def _passage(entry: object, warn: Warn, sources: dict[str, int]) -> Passage:
    if not isinstance(entry, dict):
        if values.absent(entry):
            raise BadValue("it is null. Give its text, or leave it out.")
        return Passage("", stored(documents.text_of(entry) if type(entry) is str else entry, warn))
    text, fields = (
        (entry["text"], entry) if type(entry.get("text")) is str else documents.opened(entry)
    )
    id_, document, label, score, named = map(fields.get, _keys(tuple(fields)))
    if values.absent(text):
        keys = some(key for key in entry if key != printed.CLASS)
        raise BadValue(f'it has no text, only {keys or "{}"}. Put it under "text".')
    name = values.name(id_)
    if name is None and (source := values.name(document)):
        name = values.numbered(source, sources)  # chunks of one document share its id
    return Passage(
        name or "",
        stored(text, warn),
        values.label(label),
        values.number(score),
        labels.by_rubric(named) if named else (),
    )


@lru_cache(maxsize=256)
def _keys(given: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple(names.key_among(given, wanted) or None for wanted in _FIELDS)
