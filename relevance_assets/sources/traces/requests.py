"""One trace as one request: the user's question, the final answer, and the passages behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from relevance_assets.domain.cases import Turn
from relevance_assets.sources.payloads import Lost, documents, questions
from relevance_assets.sources.payloads.answers import FAILED
from relevance_assets.sources.payloads.documents import NO_TEXT, Document
from relevance_assets.sources.payloads.unwrapping import UNREAD
from relevance_assets.sources.traces import context
from relevance_assets.sources.traces.spans import TraceSpan
from relevance_assets.sources.values import is_id

_AN_ID = Lost("the outermost span was given an id, and no {}")
WHOLE_PROMPT = Lost("the only recorded {} is a whole prompt, with its passages")
_A_SENTENCE = 12  # letters; a shorter reply is a grader's "yes", and turns up in any prompt
_SYNTHESIZERS = ("synthesize", "get_response")  # LlamaIndex's, which may call a model many times


@dataclass(kw_only=True)
class TracedRequest:
    root: TraceSpan
    session: str | None
    rootless: bool  # its outermost span is not in the files
    searched: bool = False  # a retriever ran to its end
    generated: bool = False  # a model was called
    query: str | Lost | None = None
    history: tuple[Turn, ...] = ()
    answer: str | Lost | None = None
    passages: list[Document] | None = None
    places: dict[str, str] = field(default_factory=dict)  # role: where it was found
    around: Sequence[TraceSpan] = ()  # from the root down to the span that wrote the answer
    doubts: list[tuple[str, str]] = field(default_factory=list)  # each with the role that it is of
    fields: dict[str, Any] = field(default_factory=dict)  # others that the dataset maps

    def doubt(self, role: str, message: str) -> None:
        self.doubts.append((role, message))


def of_trace(spans: Sequence[TraceSpan]) -> Iterator[TracedRequest]:
    """The trace's request, or one for each where a batch or a whole chat shares a trace."""
    root, rootless = _tree(spans)
    context.check_guesses(root)
    asked = [span for span in root.walk(_asks) if _asks(span)]
    whole = [
        span
        for span in asked
        if span.kind == "step" and {"retriever", "model"} <= {s.kind for s in span.walk()}
    ]
    session = next((span.session for span in root.walk() if span.session), None)
    # An agent's own turns lie between its tools' work, and make all of it one request.
    alone = not any(span.tool or span.kind == "model" for span in asked)
    for top in whole if alone and len({span.question for span in whole}) > 1 else [root]:
        yield _read(TracedRequest(root=top, session=top.session or session, rootless=rootless))


def _asks(span: TraceSpan) -> bool:
    return span.question is not None or span.kind == "aside"


def _tree(spans: Sequence[TraceSpan]) -> tuple[TraceSpan, bool]:
    by_id = {span.id: span for span in spans}
    tops: list[TraceSpan] = []
    # Some exports round times to milliseconds, and list the newest first.
    if spans[0].start > spans[-1].start and all(a.start >= b.start for a, b in pairwise(spans)):
        spans = spans[::-1]
    for span in sorted(spans, key=lambda span: span.start):
        parent = by_id.get(span.parent_id or "")
        (parent.children if parent and parent is not span else tops).append(span)
    rootless = all(top.parent_id and not top.is_outermost for top in tops)
    if len(tops) == 1:
        return tops[0], rootless
    start = min(span.start for span in spans)
    return TraceSpan(trace_id=spans[0].trace_id, start=start, children=tops), rootless


def _read(request: TracedRequest) -> TracedRequest:
    root = request.root
    # A model that is called inside a retriever, a reranker or a guardrail is not answering.
    steps = list(root.walk(lambda span: span.kind not in ("step", "model")))
    steps.sort(key=lambda span: (span.start, span.kind != "retriever", span.kind != "reranker"))
    searches = [span for span in steps if span.finds_documents]
    request.searched = any(not span.failed for span in searches)
    request.generated = any(span.kind == "model" for span in steps)
    # A model that ran before the search rewrote the question.
    after_search = steps[steps.index(searches[0]) :] if searches else steps
    answering = [span for span in after_search if span.kind == "model"]
    before_the_answer = steps[: steps.index(answering[-1])] if answering else steps
    passages = request.passages = _retrieved(request, before_the_answer, steps)
    reading = [
        model
        for model in answering
        if passages and (context.in_prompt(passages, model.prompt) or not model.prompt_is_whole)
    ]
    last = (reading or answering)[-1] if answering else None
    writer = last or _step_that_replied(after_search, passages or ())
    around = _around(root, writer or (searches or [root])[-1])
    if any(span.tool for span in around) and answering:  # an agent has the last word, not its tool
        around = _around(root, answering[-1])
    request.around = around
    answer = _outcome(request)
    if answer is None and answering and answering[-1].failed:
        answer = FAILED
    if passages and last:
        # In map-reduce, the model that wrote the answer saw only the others' replies.
        wrote = [model for model in answering if answer and model.answer == answer][-1:]
        _keep_those_given(request, [answering[: answering.index(m) + 1] for m in (*wrote, last)])
    if any(span.dropped for span in (*searches, *answering)):
        request.doubt(
            "passages",
            "the tracer dropped attributes, so passages may be lost. Raise "
            "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT in your application.",
        )
    _find_question(request, last, passages or [])
    # Where the answer is a model's raw reply, a parser may have cut the user's part out of it.
    parsers = (s for s in steps if answer and s.question == answer and "Parser" in s.name)
    request.answer = next((span.answer for span in parsers if span.answer), answer)
    return request


def _step_that_replied(
    steps: Sequence[TraceSpan], passages: Sequence[Document]
) -> TraceSpan | None:
    """Where no model was traced, a step that was asked and replied may have called one."""
    replied = (
        span
        for span in reversed(steps)
        if span.question and span.answer and not span.finds_documents
        if not context.in_prompt(passages, str(span.answer))  # else it joined them
    )
    return next(replied, None)


def _retrieved(
    request: TracedRequest, earlier: Sequence[TraceSpan], steps: Sequence[TraceSpan]
) -> list[Document] | None:
    found = context.retrieved(earlier)
    sources = [span for span in earlier if span.finds_documents and span.documents]
    if found is None or not all(isinstance(document.text, str) for document in found):
        # The result may name its sources, or a model's messages hold what its tools found.
        results = [span for span in steps if span.documents and span.answer and span.kind == "step"]
        models = [span for span in steps if span.documents is not None and span.kind == "model"]
        others = documents.distinct([d for s in results[:1] or models for d in s.documents or ()])
        is_whole = bool(others) and all(isinstance(document.text, str) for document in others)
        if is_whole or (found is None and (results or models)):
            found, sources = results[0].documents if results else others, results[:1] or models
    if sources:
        request.places["passages"] = f"{sources[-1].name}:output"
    return found


def _keep_those_given(request: TracedRequest, rounds: Sequence[Sequence[TraceSpan]]) -> None:
    """Each round is the models up to one that may have written the answer."""
    passages, last = request.passages or [], rounds[-1][-1]
    given = (context.in_prompt(passages, _prompts(models, request.root)) for models in rounds)
    kept = next(filter(None, given), [])
    lost = {passage.text for passage in passages if isinstance(passage.text, Lost)}
    # A text that was cut off or redacted may be in the prompt all the same.
    if (
        not last.prompt
        or last.documents == passages
        or lost - {NO_TEXT, UNREAD}
        or (lost and not kept)
    ):
        return
    if lost:
        request.doubt(
            "passages", "some documents were recorded without their text, and are left out."
        )
    if kept and (last.prompt_is_whole or len(kept) == len(passages)):
        request.passages = kept
    elif last.prompt_is_whole:
        request.doubt(
            "passages",
            "none of the retrieved passages is in the recorded prompt, so the model may not have "
            "seen them. All were kept.",
        )
    else:
        request.doubt(
            "passages",
            "the recorded prompt was cut off or redacted, so it doesn't show which of the "
            "retrieved passages the model was given. All were kept.",
        )


def _around(root: TraceSpan, inner: TraceSpan) -> list[TraceSpan]:
    """The spans from the root down to `inner`."""
    parents = {child: span for span in root.walk() for child in span.children}
    path = [inner]
    while path[-1] in parents:
        path.append(parents[path[-1]])
    return path[::-1]


def _outcome(request: TracedRequest) -> str | Lost | None:
    """The outermost word counts: it is what the user got, whatever was retried inside."""
    lost = None
    for span in request.around:
        if span.tool:
            break
        if span.failed or span.answer == FAILED:
            return FAILED
        if isinstance(span.answer, str) and not span.finds_documents:
            request.places["answer"] = f"{span.name}:output"
            return span.answer
        lost = lost or (span.answer if isinstance(span.answer, Lost) else None)
    return lost


def _prompts(models: Sequence[TraceSpan], root: TraceSpan) -> str:
    """The last model's prompt, and those whose replies it builds on, as in map-reduce."""
    around = _around(root, models[-1])
    synthesizer = next((span for span in around if span.name.endswith(_SYNTHESIZERS)), None)
    together = set(synthesizer.walk()) if synthesizer else set()
    prompts = [models[-1].prompt]
    for model in reversed(models[:-1]):
        reply = context.letters(model.answer) if isinstance(model.answer, str) else ""
        built_on = len(reply) >= _A_SENTENCE and any(reply in context.letters(p) for p in prompts)
        if built_on or model in together:
            prompts.insert(0, model.prompt)
    return "\n".join(prompts)


def _find_question(
    request: TracedRequest, model: TraceSpan | None, passages: Sequence[Document]
) -> None:
    """The outermost span's, since those inside it may have been given a rewritten one."""
    spans = [s for s in request.root.walk(lambda span: span.kind == "aside") if s.question]
    # What an agent gives its tool is its own wording.
    spans = [span for span in spans if not (span.tool and request.generated)]
    lost = None
    for chosen in spans:
        if isinstance(text := _users_words(chosen, spans, passages), str):
            break
        lost = lost or text or _AN_ID
    else:
        request.query = lost
        return
    if lost and lost != WHOLE_PROMPT:
        cause = lost.cause.format("question")
        request.doubt("query", f"{cause}, so the query is an inner span's, and may be rewritten.")
    # With no span around the request, a prompt or a search is all that there is to go by.
    if chosen.kind != "step" and model and model.question:
        asked = _users_words(model, spans, passages)
        is_better = asked == model.question or asked != text
        if isinstance(asked, str) and is_better and (chosen.kind != "model" or asked in text):
            chosen, text = model, asked
    request.query, request.places["query"] = text, f"{chosen.name}:input"
    # A model's earlier messages may be examples in its prompt, so a step's own history comes first.
    alike = [span for span in spans if span.question == text and span.kind == "step"]
    if not alike and model and model.question == text:
        alike = [model]
    request.history = next((span.history for span in (chosen, *alike) if span.history), ())


def _users_words(
    span: TraceSpan, spans: Sequence[TraceSpan], passages: Sequence[Document]
) -> str | Lost | None:
    """What the other spans were asked tells a question from a user's id, or from a prompt."""
    if not isinstance(text := span.question, str) or span.finds_documents:
        return text
    if span.arguments or is_id(text):
        others = [one.question for one in spans if one is not span]
        if passed_on := [given for given in (text, *span.arguments) if given in others]:
            text = max(passed_on, key=lambda given: not is_id(given))
        worded = [one for one in others if isinstance(one, str) and " " in one]
        is_spoken_of = text.casefold() in f"{worded} {span.answer}".casefold()
        if is_id(text) and worded and not (passed_on or is_spoken_of):
            return None
    kinds = {one.kind for one in spans if one.question == text}
    if "model" not in kinds or "retriever" in kinds:
        return text
    held = [str(passage.text) for passage in context.in_prompt(passages, text)]
    is_prompt = any(20 < len(one) < len(text) - 10 for one in held)
    if span.kind == "step":  # what the application was given, though it may quote a passage
        return (is_prompt and questions.in_template(text, has_passages=True)) or text
    return questions.in_template(text, is_prompt) or (WHOLE_PROMPT if is_prompt else text)
