"""Requests as rows of our own format. What is left out or was not read is said."""

from collections.abc import Iterator, Sequence

from relevance_assets.domain.cases import Turn
from relevance_assets.sources import values
from relevance_assets.sources.payloads import Lost, documents, questions
from relevance_assets.sources.payloads.unwrapping import UNREAD
from relevance_assets.sources.reading import Log, Row, brief, mapping_advice
from relevance_assets.sources.traces.mapping import TraceMapping
from relevance_assets.sources.traces.requests import TracedRequest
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
    passages = request.passages and documents.as_passages(request.passages)
    known = {str(text)[:200] for text in (request.query, *(d.text for d in request.passages or ()))}
    places: dict[str, str] = {}
    for span in spans:
        for role, path, text in span.unread:
            if (
                text not in known
                and mapping.roles.get(role) != f"{span.name}:{path}"
                and (role != "answer" or span in request.around)
            ):
                places.setdefault(role, f"{span.name}:{path}")
    if "answer" in places and isinstance(request.answer, str):  # an inner span's stands in
        shown = [
            text for span in request.around for role, _, text in span.unread if role == "answer"
        ]
        is_the_same = any(request.answer[:200] in text or text in request.answer for text in shown)
        if is_the_same or "answer" in mapping.roles or not values.is_prose(shown[:1], words=4):
            del places["answer"]
    elif "answer" in places and request.answer is None and request.searched:
        request.answer = UNREAD
    lacking = {
        "query": not request.query
        and (_is_a_request(request) or "answer" in places or request.answer),
        "answer": request.answer in (None, UNREAD) or isinstance(request.answer, str),
        "passages": passages in (None, UNREAD, documents.NO_TEXT),
    }
    for role, place in places.items():
        if lacking[role] and role not in mapping.off and (request.query or lacking["query"]):
            how = mapping_advice(mapping.mappable, **{role: place})
            yield f"{brief(place, 200)} was not read. If it holds the {role}, {how}."
    if passages is None and "passages" not in (*places, *mapping.off):
        if request.searched:
            yield "a retriever ran, but recorded no passages. Have the tracer record its output."
        elif any(questions.has_a_context(span.prompt) for span in spans):
            yield "its passages are only inside the prompt. To have them judged, trace the search."
