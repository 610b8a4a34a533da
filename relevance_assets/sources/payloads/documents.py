"""The documents in a payload: what a retriever, a search tool or a hosted search returned."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from relevance_assets.sources import names, values
from relevance_assets.sources.payloads import messages, printed
from relevance_assets.sources.payloads.messages import USER, Call, Message
from relevance_assets.sources.payloads.streams import Stream
from relevance_assets.sources.payloads.unwrapping import (
    CUT,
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

_TEXT = "text page_content content document.content passage document chunk chunk_text body"
TEXT_KEYS = f"{_TEXT} snippet excerpt contents text_content passage_text"
# Where frameworks and vector stores keep a passage's text, one level down.
_INNER = "node text_resource content document kwargs payload _source metadata properties entity"
_INNER_KEYS = f"{_INNER} fields chunk json retrievedContext".split()
_LISTS = "documents docs source_documents source_nodes nodes context contexts passages chunks"
_LIST_KEYS = f"{_LISTS} results matches".split()
_NOT_DOCUMENTS = re.compile("quer|question|term|keyword|message|history|ideal|expect|refer", re.I)
_NOT_AN_ID = re.compile(
    f"name|summary|url|source|que(ry|stion)|answer|result|output|message|{names.COMMENTARY.pattern}",
    re.IGNORECASE,
)
_HOSTED = ("groundingChunks", "grounding_chunks", "retrievedReferences", "citations")
_SEARCH = "search retriev knowledge"
_SEARCHED = "kb rag doc document faq wiki handbook manual policy note article context passage"
_NODE = re.compile(r"<NodeWithScore\(node=\w+\(id_=(.{,200})\), score=(.{,40})\)>")
_PRINTED = re.compile(r"""page_content=((['"]).*?\2)(?: metadata=\{.*)?""", re.DOTALL)
_NOTHING = re.compile(r"\W*(no|0) (\w+ ){0,2}(results?|documents?|matches|hits)\b.{0,80}", re.I)
_AN_ERROR = re.compile(r"\W*(\w*Error|An error occurred)\b")


class Document(NamedTuple):
    id: str
    text: str | Lost
    score: float | None = None


@lru_cache(maxsize=1024)
def key_among(keys: tuple[str, ...], wanted: str) -> str:
    """The best of the wanted names, as it is spelled among the keys. Empty if none is."""
    folded = {names.fold(key): key for key in keys}
    return next((folded[name] for name in map(names.fold, wanted.split()) if name in folded), "")


def opened(entry: dict[str, Any], depth: int = 3) -> tuple[Any, dict[str, Any]]:
    """A document's text, and its fields together with those of the objects around the text."""
    text = entry.get(key_among(tuple(entry), TEXT_KEYS))
    for key in _INNER_KEYS if depth and (isinstance(text, dict) or text is None) else ():
        if isinstance(entry.get(key), dict):
            inner, fields = opened(entry[key], depth - 1)
            if isinstance(inner, str):
                around = {k: part for k, part in entry.items() if not isinstance(part, list)}
                return inner, around | {k: part for k, part in fields.items() if k != "label"}
    if isinstance(text, list) and text and all(isinstance(part, dict) for part in text):
        text = messages.from_parts(text, USER).text or None
    return text, entry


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
    if (
        not isinstance(value, dict)
        or depth > 5
        or (not depth and has_text(value) and from_a_search)
    ):
        return value if isinstance(value, Lost) else None
    keys = [key for key in _LIST_KEYS if key in value]
    keys += [key for key in value if key not in keys and names.is_surely(key, "passages")]
    for key in keys:
        if (found := entries(unwrap(value[key]), depth=depth + 1)) is not None:
            return found
    if not from_a_search:
        return None
    if by_id := _by_id(value):
        return by_id
    others = (
        part for key, part in value.items() if key not in keys and not _NOT_DOCUMENTS.search(key)
    )
    lists = [
        found for part in others if (found := entries(unwrap(part), depth=depth + 1)) is not None
    ]
    filled = [found for found in lists if isinstance(found, Lost) or any(map(has_text, found))]
    return filled[0] if len(filled) == 1 else lists[0] if len(lists) == 1 else lost_in(value)


def _by_id(mapping: dict[str, Any]) -> list[Any]:
    given = {key: part for key, part in mapping.items() if part is not None}
    words = [key for key in given if key.replace("_", "").isalpha()]
    if has_text(given) or len(given) == len(words) == 1 or any(map(_NOT_AN_ID.search, words)):
        return []
    if all(map(has_text, given.values())):
        return [{"id": key} | part for key, part in given.items()]
    texts = list(given.values())
    if all(isinstance(text, str) for text in texts) and values.is_prose(texts, words=3):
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
    inner = value.get("output", value) if isinstance(value, dict) else None
    if results := [result for said in messages.listed(inner)[:1] for result in said.results]:
        value = unwrap(results[0].value) if isinstance(inner, dict) else value  # a tool's message
    listed = entries(value, from_a_search)
    if listed is None and from_a_search:
        listed = _from_one_result(value)
    if listed is None or isinstance(listed, Lost):
        return [Document("", listed)] if listed and from_a_search else None
    if len(listed) == 1 and isinstance(listed[0], list) and not is_scored(listed[0]):
        listed = listed[0]  # a vector store's results for a batch of one query
    if len(listed) == 2 and isinstance(listed[0], str) and isinstance(listed[1], list):
        listed = listed[1]  # a text for the model, and the documents that it was made of
    match listed:  # a tool's one result, as MCP and Bedrock wrap it
        case [{"type": "text", "text": part}] | [{"json": part}] if not has_text(part):
            return found_in(unwrap(part), from_a_search)
    if listed and from_a_search and all(map(values.is_id, listed)):
        return [Document(id_, NO_TEXT) for id_ in listed]
    found = [_document(entry, from_a_search) for entry in listed]
    return None if None in found else [document for document in found if document]


def _from_one_result(value: Any) -> list[Any] | Lost | None:
    """A search that returned one text, or one object around its text."""
    if isinstance(value, dict):
        texts = [part for part in value.values() if isinstance(part, str)]
        inner = opened(value)[0] or first(value, "result", "output", "context", "value", "response")
        inner = unwrap(inner or (texts[0] if len(value) == 1 == len(texts) else None))
        if not isinstance(inner, str):
            return entries(inner)
        value = None if "error" in value else inner
    if not isinstance(value, str) or _AN_ERROR.match(value):
        return None
    return [] if not value.strip() or _NOTHING.fullmatch(value) else [value]


def is_scored(entry: object) -> bool:
    """LangChain's pair of a document and its score."""
    return isinstance(entry, list) and len(entry) == 2 and isinstance(entry[1], int | float)


def _document(entry: Any, from_a_search: bool) -> Document | None:
    entry, score = entry if is_scored(entry) else (entry, None)
    if isinstance(entry, str):
        if node := _NODE.fullmatch(entry):
            return Document(node[1], NO_TEXT, _score(node[2]))
        inner = unwrap(entry) if from_a_search else None
        if not (printed.is_instance(inner) or has_text(inner)):
            return (
                Document("", stands_in(entry) or text_of(entry), _score(score))
                if from_a_search
                else None
            )
        entry = inner
    if not isinstance(entry, dict) or messages.speaker(first(entry, "role", "type")):
        return None
    text, fields = opened(entry)
    id_ = first(fields, "document.id", "id_", "id")
    if not isinstance(text, str):
        texts = (leaf for path, leaf in leaves(entry) if not re.search("title|name|source$", path))
        if not from_a_search or any(values.is_prose([leaf], words=4) for leaf in texts):
            return None
    metadata = unwrap(first(fields, "metadata", "document.metadata"))
    metadata = metadata if isinstance(metadata, dict) else {}
    scores = [score, first(fields, "document.score", "score", "relevance_score")]
    score = next((s for s in scores if s is not None), first(metadata, "relevance_score", "score"))
    name = str(id_) if isinstance(id_, str | int) else ""
    return Document(
        name, stands_in(text) or text if isinstance(text, str) else NO_TEXT, _score(score)
    )


def text_of(text: str) -> str:
    """A plain text, or the text in what str() makes of a LangChain document."""
    if text.startswith("page_content=") and (match := _PRINTED.fullmatch(text)):
        text = match[1][1:-1]
        with suppress(BadValue):
            text = str(printed.parse(match[1].replace("\n", "\\n")))
    return text


def _score(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        return float(value) if abs(float(value)) < 1e100 else None
    return None


def searches(tool: str) -> bool:
    """By its name. Other tools give a time or a price, and count only if they give documents."""
    words = names.words(tool)
    return (
        any(word.startswith(tuple(_SEARCH.split())) for word in words)
        or not words.isdisjoint(_SEARCHED.split())
        or words in ({"lookup"}, {"look", "up"}, {"find"})
    )


def of_tools(said: Sequence[Message]) -> Iterator[tuple[Call, list[Document] | None]]:
    """Each result since the user last spoke, with its documents."""
    since = max((at for at, message in enumerate(said) if message.role == USER), default=0)
    called = {call.id: call.name for message in said[since:] for call in message.calls}
    for result in (result for message in said[since:] for result in message.results):
        name = result.name or called.get(result.id, "")
        found = found_in(unwrap(result.value), searches(name))
        yield result._replace(name=name), found if found or searches(name) else None


def behind(*payloads: Any) -> list[Document] | None:
    """What a conversation's tools, or a provider's own search, gave the model."""
    lists: list[list[Document]] = []
    for one in payloads:
        talk = first(one, "messages", "input", "contents") if isinstance(one, dict) else one
        lists += [found for _, found in of_tools(messages.listed(talk)) if found is not None]
        lists += _hosted([event.data for event in one.events] if isinstance(one, Stream) else one)
    found = [document for listed in lists for document in listed]
    # One payload may be cut off, where another has the same messages whole.
    whole = [document for document in found if document.text != CUT]
    return distinct(whole if len(payloads) > 1 and whole else found) if lists else None


def _hosted(value: Any, depth: int = 0) -> Iterator[list[Document]]:
    if isinstance(value, dict):
        if value.get("type") == "file_search_call" and value.get("status") != "in_progress":
            results = found_in(value.get("results"))  # only there if the request asked for them
            yield [Document("", NO_TEXT)] if results is None else results
        yield from filter(None, (found_in(value[k], False) for k in _HOSTED if k in value))
        value = list(value.values())
    for part in value if isinstance(value, list) and depth < 8 else ():
        if isinstance(part, dict | list):
            yield from _hosted(part, depth + 1)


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
