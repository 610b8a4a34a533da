"""The documents in a payload: what a retriever or a vector store returned."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from relevance_assets.sources import names, values
from relevance_assets.sources.payloads import messages, printed
from relevance_assets.sources.payloads.messages import USER
from relevance_assets.sources.payloads.unwrapping import (
    UNREAD,
    Lost,
    first,
    leaves,
    lost_in,
    stands_in,
    unwrap,
)
from relevance_assets.sources.reading import BadValue

NO_TEXT = Lost("the passages were recorded by their ids alone, without their text")

_TEXT = "page_content content document.content text passage document chunk chunk_text body"
_LESSER = "contents long_text text_content passage_text snippet excerpt"
TEXT_KEYS = f"{_TEXT} {_LESSER}"
# Where frameworks and vector stores keep a passage's text, one level down.
_INNER = "node text_resource content document kwargs payload _source metadata properties entity"
_INNER_KEYS = f"{_INNER} fields chunk segment data json retrievedContext".split()
_LISTS = "documents docs source_documents source_nodes nodes context contexts passages chunks"
_LIST_KEYS = f"{_LISTS} results matches hits".split()
_AROUND_A_LIST = ("output", "result", "data", "value", "points", "objects", "records", "content")
# The fields of a search's hit that has no text.
_OF_A_HIT = re.compile(
    "id$|score|rank|distance|similar|index|ur[il]|source|title|name|meta|page|value|vector|type"
    "|version|file|path|location|payload|key|text|content",
    re.IGNORECASE,
)
_NOT_DOCUMENTS = re.compile("quer|question|term|keyword|message|history|ideal|expect|refer", re.I)
_NOT_AN_ID = re.compile(
    f"name|summary|url|source|que(ry|stion)|answer|result|output|message|{names.COMMENTARY.pattern}",
    re.IGNORECASE,
)
_NODE = re.compile(r"<NodeWithScore\(node=\w+\(id_=(.{,200})\), score=(.{,40})\)>")
_PRINTED = re.compile(r"""page_content=((['"]).*?\2)(?: metadata=\{.*)?""", re.DOTALL)
_NOTHING = re.compile(r"\W*(no|0) (\w+ ){0,2}(results?|documents?|matches|hits)\b.{0,80}", re.I)
AN_ERROR = re.compile(r"\W*(\w*Error|An error occurred)\b")


class Document(NamedTuple):
    id: str
    text: str | Lost
    score: float | None = None


def opened(entry: dict[str, Any], depth: int = 3) -> tuple[Any, dict[str, Any]]:
    """A document's text, and its fields together with those of the objects around the text."""
    given = (entry[key] for key in _text_keys(tuple(entry)) if entry[key] is not None)
    text = max(given, key=bool, default=None)  # the first that is not empty
    for key in _INNER_KEYS if depth and (isinstance(text, dict) or not text) else ():
        if isinstance(entry.get(key), dict):
            inner, fields = opened(entry[key], depth - 1)
            if isinstance(inner, str):
                around = {k: part for k, part in entry.items() if not isinstance(part, list)}
                return inner, around | {k: part for k, part in fields.items() if k != "label"}
    if isinstance(text, list) and text and all(isinstance(part, dict) for part in text):
        text = messages.from_parts(text, USER).text or None
    return entry.get(names.key_among(tuple(entry), _LESSER)) if text is None else text, entry


@lru_cache(maxsize=1024)
def _text_keys(keys: tuple[str, ...]) -> list[str]:
    return list(filter(None, (names.key_among(keys, name) for name in _TEXT.split())))


def has_text(entry: object) -> bool:
    return isinstance(entry, dict) and opened(entry)[0] is not None


def entries(value: Any, from_a_search: bool = True, depth: int = 0) -> list[Any] | Lost | None:
    """The list in a payload, with documents that are keyed by their ids made entries of it.

    What is not `from_a_search` has documents only under a name for them.
    """
    if isinstance(value, list):
        if value and all(isinstance(e, dict) and len(e) == 1 and _by_id(e) for e in value):
            return [document for entry in value for document in _by_id(entry)]  # Azure's
        return value
    if not isinstance(value, dict) or depth > 5:
        return value if isinstance(value, Lost) else None
    named = [key for key in _LIST_KEYS if key in value]
    named += [key for key in value if key not in named and names.is_surely(key, "passages")]
    for key in named:
        if (found := entries(unwrap(value[key]), depth=depth + 1)) is not None:
            return found
    if not from_a_search or (has_text(value) and not isinstance(value.get("content"), list)):
        return None
    if by_id := _by_id(value):
        return by_id
    for key in (key for key in value if key not in named and not _NOT_DOCUMENTS.search(key)):
        found = entries(unwrap(value[key]), depth=depth + 1)
        if isinstance(found, list) and (key in _AROUND_A_LIST or any(map(has_text, found))):
            return found
    return lost_in(value)


def _by_id(mapping: dict[str, Any]) -> list[Any]:
    given = {key: part for key, part in mapping.items() if part is not None}
    words = [key for key in given if key.replace("_", "").isalpha()]
    if has_text(given) or len(given) == len(words) == 1 or any(map(_NOT_AN_ID.search, words)):
        return []
    if all(map(has_text, given.values())):
        return [{"id": key} | part for key, part in given.items()]
    texts = list(given.values())
    if not words and all(isinstance(score, float) for score in texts):
        return [{"id": key, "score": score} for key, score in given.items()]
    if not all(isinstance(text, str) for text in texts):
        return []
    # Under plain words, texts that are no sentences are likelier one record's fields.
    is_record = len(words) == len(given) and not any(map(messages.ENDS_A_SENTENCE.search, texts))
    if values.is_prose(texts, words=3) and not is_record:
        return [{"id": key, "text": text} for key, text in given.items()]
    return []


def found_in(
    value: Any, from_a_search: bool = True, or_unread: bool = False
) -> list[Document] | None:
    """None if the payload holds none. Bare texts count only `from_a_search`.

    With `or_unread` it must hold some, so whatever else it holds is a document that was not read.
    """
    found = _documents(value, from_a_search)
    return (
        [Document("", UNREAD)] if found is None and or_unread and value not in (None, {}) else found
    )


def _documents(value: Any, from_a_search: bool) -> list[Document] | None:
    listed = entries(value, from_a_search)
    if listed is None and from_a_search:
        listed = _from_one_result(value)
    if listed is None or isinstance(listed, Lost):
        return [Document("", listed)] if listed and from_a_search else None
    if len(listed) == 1 and isinstance(listed[0], list) and len(set(map(type, listed[0]))) < 2:
        listed = listed[0]  # a vector store's results for a batch of one query
    if len(listed) == 2 and isinstance(listed[0], str) and isinstance(listed[1], list):
        listed = listed[1]  # a text for the model, and the documents that it was made of
    match listed:  # a tool's one result, as MCP and Bedrock wrap it
        case [{"type": "text", "text": part}] | [{"json": part}] if not has_text(part):
            return found_in(unwrap(part), from_a_search)
    if listed and from_a_search and all(map(values.is_id, listed)):
        return [Document(id_, NO_TEXT) for id_ in listed]
    found = [_document(entry, from_a_search) for entry in listed]
    if None in found:
        return None
    given = [document for document in found if document]
    lost = lost_among([document.text for document in given if isinstance(document.text, str)])
    return [document._replace(text=lost.get(document.text, document.text)) for document in given]


def lost_among(texts: Sequence[str]) -> dict[object, Lost]:
    """Those that stand in for a text. Among other texts, a rule of asterisks is just that."""
    lost = {text: cause for text in texts if (cause := stands_in(text))}
    are_all = len(lost) == len(set(texts))
    return {text: cause for text, cause in lost.items() if are_all or text.strip("* \n")}


def _from_one_result(value: Any) -> list[Any] | Lost | None:
    """A search that returned one text, or one object around its text."""
    if isinstance(value, dict):
        texts = [part for part in value.values() if isinstance(part, str)]
        inner = opened(value)[0] or first(value, "result", "output", "context", "value", "response")
        inner = unwrap(inner or (texts[0] if len(value) == 1 == len(texts) else None))
        if not isinstance(inner, str):
            return entries(inner)
        value = None if "error" in value else inner
    if not isinstance(value, str) or AN_ERROR.match(value):
        return None
    return [] if not value.strip() or _NOTHING.fullmatch(value) else [value]


def _document(entry: Any, from_a_search: bool) -> Document | None:
    score = None
    if isinstance(entry, list):  # a document with its score, or a database's row
        score = next((part for part in entry[1:] if isinstance(part, float | int)), None)
        texts = [part for part in entry if isinstance(part, str) and " " in part]
        entry = (
            entry[0] if entry and isinstance(entry[0], dict) else max(texts, key=len, default=None)
        )
    if isinstance(entry, str) and (node := _NODE.fullmatch(entry)):
        return Document(node[1], NO_TEXT, _score(node[2]))
    if isinstance(entry, str) and from_a_search:
        if not (printed.is_instance(inner := unwrap(entry)) or has_text(inner)):
            return Document("", text_of(entry), _score(score))
        entry = inner
    # What has a start is a part of the answer that cites a document.
    if not isinstance(entry, dict) or (not from_a_search and {"start", "end"} <= entry.keys()):
        return None
    text, fields = opened(entry)
    if text is None and (
        from_a_search or names.key_among(tuple(entry), "score similarity distance")
    ):
        text = only_sentences(entry)
    id_ = first(fields, "document.id", "id_", "id")
    if messages.speaker(first(entry, "role", "type")) or not (
        isinstance(text, str) or (from_a_search and _is_a_bare_hit(entry))
    ):
        return None
    metadata = unwrap(first(fields, "metadata", "document.metadata"))
    metadata = metadata if isinstance(metadata, dict) else {}
    scores = [score, first(fields, "document.score", "score", "relevance_score")]
    score = next((s for s in scores if s is not None), first(metadata, "relevance_score", "score"))
    name = str(id_) if isinstance(id_, str | int) else ""
    return Document(
        name, text_of(text) if isinstance(text, str) and text else NO_TEXT, _score(score)
    )


def only_sentences(fields: dict[str, Any]) -> str | None:
    """The text of the one field that holds sentences, whatever its name."""
    texts = [
        text
        for path, text in leaves(fields)
        if not re.search("title|error|reason", path, re.IGNORECASE)
        and values.is_prose([text], words=4)
    ]
    return texts[0] if len(texts) == 1 and messages.ENDS_A_SENTENCE.search(texts[0][-9:]) else None


def _is_a_bare_hit(entry: dict[str, Any]) -> bool:
    texts = (leaf for path, leaf in leaves(entry) if not re.search("title|name|source$", path))
    has_prose = any(values.is_prose([text], words=4) for text in texts)
    return not has_prose and 2 * sum(bool(_OF_A_HIT.search(key)) for key in entry) > len(entry)


def text_of(text: str) -> str:
    """A plain text, or that of a LangChain document which was printed or encoded."""
    if text.startswith("{") and re.search("page_?[cC]ontent", text):
        inner = unwrap(text)
        own = first(inner, "page_content", "pageContent") if isinstance(inner, dict) else None
        return own if isinstance(own, str) else text
    if text.startswith("page_content=") and (match := _PRINTED.fullmatch(text)):
        text = match[1][1:-1]
        with suppress(BadValue):
            text = str(printed.parse(match[1].replace("\n", "\\n")))
    return text


def _score(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        return float(value) if abs(float(value)) < 1e100 else None
    return None


def distinct(found: Sequence[Document]) -> list[Document]:
    """What several searches returned, each passage once."""
    by_text: dict[object, Document] = {}
    for document in found:
        by_text.setdefault(document.text if isinstance(document.text, str) else document, document)
    return list(by_text.values())


def as_passages(found: Sequence[Document]) -> list[dict[str, Any]] | Lost:
    """As our own record has them. If one is lost, the rest are not what the model was given."""
    if lost := next((d.text for d in found if isinstance(d.text, Lost)), None):
        return lost
    repeats: dict[str, int] = {}
    return [d._asdict() | {"id": d.id and values.numbered(d.id[:900], repeats)} for d in found]
