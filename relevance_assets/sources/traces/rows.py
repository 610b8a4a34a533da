"""Requests as rows of our own format. What is left out or was not read is said."""

from collections.abc import Iterator, Sequence

from relevance_assets.domain.cases import Turn
from relevance_assets.sources import values
from relevance_assets.sources.payloads import Lost, documents, questions
from relevance_assets.sources.payloads.unwrapping import UNREAD
from relevance_assets.sources.reading import Log, Row, brief, mapping_advice
from relevance_assets.sources.traces.mapping import TraceMapping
from relevance_assets.sources.traces.requests import TracedRequest
from relevance_assets.sources.traces.spans import UNREAD_START, TraceSpan
from relevance_assets.text.reasoning import without_reasoning

ROLES = ("id", "query", "answer", "passages", "history", "conversation_id", "trace_id", "time")
MAX_HISTORY = 50  # messages; the latest are kept
_NO_ANSWER = Lost("its trace records no answer")


def rows(found: Sequence[TracedRequest], mapping: TraceMapping, log: Log) -> Iterator[Row]:
    """Each is numbered by its place among the requests."""
    said: dict[str, tuple[Turn, ...]] = {}  # in each session so far
    repeats: dict[str, int] = {}
    for number, request in _usable(found, mapping, log):
        history = (request.history or said.get(request.session or "", ()))[-MAX_HISTORY:]
        answer, start = (
            request.answer or (_NO_ANSWER if request.generated else None),
            request.root.start,
        )
        if isinstance(answer, str):
            answer = without_reasoning(answer) or answer
            if request.session:
                turn = Turn("user", str(request.query)), Turn("assistant", answer)
                said[request.session] = (*history, *turn)
        row = {
            "id": values.numbered(request.root.trace_id, repeats),
            "query": request.query,
            "answer": answer,
            "passages": request.passages and documents.as_passages(request.passages),
            "history": [turn._asdict() for turn in history],
            "conversation_id": request.session,
            "trace_id": request.root.trace_id,
            "time": start if start.year > 2000 else None,
        }
        yield number, row | request.fields


def _usable(
    found: Sequence[TracedRequest], mapping: TraceMapping, log: Log
) -> Iterator[tuple[int, TracedRequest]]:
    """Leaves out what is no request, or only part of one."""
    has_passages = any(request.passages for request in found)
    has_answers = any(isinstance(request.answer, str) for request in found)
    entrances = {one.root.name for one in found if one.searched and one.answer} - {""}
    others = 0
    for number, request in enumerate(found, 1):
        if request.searched and has_passages and request.passages is None:
            request.passages = []  # OpenInference records nothing of an empty list
        doubts = list(_unread(request, mapping))
        is_whole = (request.answer or not has_answers) and (request.searched or not has_passages)
        if not _is_a_request(request):
            others += 1
        elif not isinstance(request.query, str):
            why = request.query.cause if request.query else "no {} could be read"
            doubts.append(f"{why.format('question')}, so there is no case.")
        elif request.rootless and not (is_whole or request.root.name in entrances):
            doubts = ["only some of the spans are here, so there is no case."]
        else:
            if request.rootless:
                doubts.append(
                    "the outermost span is not here, so inner spans give query and answer."
                )
            doubts += [doubt for role, doubt in request.doubts if role not in mapping.roles]
            yield number, request
        for doubt in doubts:
            log.warn(doubt, number)
    if others:
        log.notes.append(f"Traces that answer no question, such as indexing, left out: {others:,}.")


def _is_a_request(request: TracedRequest) -> bool:
    if request.searched or (request.generated and request.answer):
        return True
    return bool(request.query and (request.answer or request.generated))


def _unread(request: TracedRequest, mapping: TraceMapping) -> Iterator[str]:
    """What was recorded and not read, with the mapping that would read it."""
    spans = list(request.root.walk(lambda span: span.kind == "aside"))
    places = _unread_places(request, spans, mapping)
    passages = request.passages and documents.as_passages(request.passages)
    if request.answer is None and request.searched and "answer" in places:
        request.answer = UNREAD
    lacking = {
        "query": not request.query,
        "answer": request.answer in (None, UNREAD) or _shows_another_answer(request),
        "passages": passages in (None, UNREAD, documents.NO_TEXT),
    }
    # Work such as indexing has an input that is not read, and nothing like an answer.
    if request.query or request.answer or request.searched or "answer" in places:
        for role in (role for role in places if lacking[role] and role not in mapping.off):
            how = mapping_advice(mapping.mappable, **{role: places[role]})
            yield f"{brief(places[role], 200)} was not read. If it holds the {role}, {how}."
    if passages is None and "passages" not in (*places, *mapping.off):
        if request.searched:
            yield "a retriever ran, but recorded no passages. Have the tracer record its output."
        elif any(span.finds_documents for span in spans):
            yield "its search failed, so it has no passages."
        elif any(questions.has_a_context(span.prompt) for span in spans):
            yield "its passages are only inside the prompt. To have them judged, trace the search."


def _unread_places(
    request: TracedRequest, spans: Sequence[TraceSpan], mapping: TraceMapping
) -> dict[str, str]:
    """For each role, the outermost place whose text the case does not have already."""
    read = [request.query, *(document.text for document in request.passages or ())]
    known = {str(text)[:UNREAD_START] for text in read}
    places: dict[str, str] = {}
    for span in spans:
        for role, path, text in span.unread:
            if text not in known and (role != "answer" or span in request.around):
                places.setdefault(role, f"{span.name}:{path}")
    # A role that is mapped has been decided.
    return {role: at for role, at in places.items() if mapping.roles.get(role) not in mapping.used}


def _shows_another_answer(request: TracedRequest) -> bool:
    """Whether a model's answer stood in for an outer span's, whose output says something else."""
    shown = [text for span in request.around for role, _, text in span.unread if role == "answer"]
    if not isinstance(answer := request.answer, str) or not values.is_prose(shown[:1], words=4):
        return False
    return not any(answer[:UNREAD_START] in text or text in answer for text in shown)
