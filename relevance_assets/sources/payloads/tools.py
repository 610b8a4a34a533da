"""The passages that reached a model in its messages: from a tool, or from the provider's search."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from relevance_assets.sources import names, values
from relevance_assets.sources.payloads import documents, messages
from relevance_assets.sources.payloads.documents import Document
from relevance_assets.sources.payloads.messages import USER, Call, Message
from relevance_assets.sources.payloads.streams import Stream
from relevance_assets.sources.payloads.unwrapping import CUT, Lost, first, unwrap

_NOT_INCLUDED = Lost('the file search gave no texts. Request include=["file_search_call.results"]')
_SEARCHES = re.compile("search|retriev|knowledge|vector|^(look_?up|find)$", re.IGNORECASE)
_SEARCHED = "kb rag doc document faq wiki handbook manual policy note article context passage"
_OTHER_WORK = "create add save update delete send write set number id count status date price"
_HOSTED = (
    "groundingChunks grounding_chunks retrievedReferences citations references documents sources"
)


def searches(tool: str) -> bool:
    """By its name. Other tools give a time or a price."""
    words = names.words(tool)
    reads = not words.isdisjoint(_SEARCHED.split()) and words.isdisjoint(_OTHER_WORK.split())
    return reads or bool(_SEARCHES.search(tool))


def found_by(result: Any, is_a_search: bool) -> list[Document] | None:
    """Any tool's list of documents or of sentences, and whatever a search returned."""
    inner = result.get("output", result) if isinstance(result, dict) else None
    for said in messages.listed(inner):  # LangChain's tools return a message
        result = unwrap(said.results[0].value) if said.results else result
    texts = documents.entries(result, from_a_search=False)
    are_sentences = isinstance(texts, list) and all(
        isinstance(text, str) and values.is_prose([text], words=5) for text in texts
    )
    found = documents.found_in(result, is_a_search or are_sentences)
    is_prose = values.is_prose([document.text for document in found or ()], words=4)
    return found if is_a_search or is_prose else None


def results_in(said: Sequence[Message]) -> Iterator[tuple[Call, list[Document] | None]]:
    """Each tool's result since the user last spoke, with its documents."""
    since = max((at for at, message in enumerate(said) if message.role == USER), default=0)
    called = {call.id: call.name for message in said[since:] for call in message.calls}
    for result in (result for message in said[since:] for result in message.results):
        name = result.name or called.get(result.id, "")
        yield result._replace(name=name), found_by(unwrap(result.value), searches(name))


def behind(*payloads: Any) -> list[Document] | None:
    """The documents in a model's requests and replies."""
    lists: list[list[Document]] = []
    for one in payloads:
        talk = first(one, "messages", "input", "contents") or one if isinstance(one, dict) else one
        lists += [found for _, found in results_in(messages.listed(talk)) if found is not None]
        lists += _hosted([event.data for event in one.events] if isinstance(one, Stream) else one)
    found = [document for listed in lists for document in listed]
    # One payload may be cut off, where another has the same messages whole.
    whole = [document for document in found if document.text != CUT]
    return documents.distinct(whole if len(payloads) > 1 and whole else found) if lists else None


def _hosted(value: Any, depth: int = 0) -> Iterator[list[Document]]:
    if isinstance(value, dict):
        if value.get("type") == "file_search_call" and value.get("status") != "in_progress":
            results = documents.found_in(value.get("results"))
            yield [Document("", _NOT_INCLUDED)] if results is None else results
        elif value.get("type") == "mcp_call":
            is_a_search = searches(str(value.get("name")))
            yield from filter(None, [found_by(unwrap(value.get("output")), is_a_search)])
        named = (value[key] for key in _HOSTED.split() if key in value)
        lists = filter(None, (documents.found_in(part, from_a_search=False) for part in named))
        # A citation may hold only the few words that it supports.
        yield from (one for one in lists if values.is_prose([d.text for d in one], words=4))
        value = list(value.values())
    if isinstance(value, list) and depth < 8:
        # What earlier turns were given is not this request's.
        asked = [
            at for at, part in enumerate(value) if type(part) is dict and part.get("role") == USER
        ]
        for part in value[max(asked, default=0) :]:
            yield from _hosted(part, depth + 1) if isinstance(part, dict | list) else ()
