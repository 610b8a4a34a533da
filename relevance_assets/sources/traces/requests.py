"""One trace as one request: the user's question, the final answer, and the passages behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from relevance_assets.domain.cases import Passage, Turn
from relevance_assets.sources.traces import context
from relevance_assets.sources.traces.spans import TraceSpan

_A_SENTENCE = 12  # letters; a shorter reply is a grader's "yes", and turns up in any prompt
_SYNTHESIZERS = ("synthesize", "get_response")  # LlamaIndex's, which may call a model many times


@dataclass(kw_only=True)
class TracedRequest:
    trace_id: str
    start: int
    session: str | None
    question: str | None
    history: tuple[Turn, ...]
    answer: str | None
    passages: list[Passage] | None
    failed: bool
    searched: bool  # a retriever ran to its end
    generated: bool  # a model was called
    rootless: bool  # its outermost span is not in the files
    doubts: list[str] = field(default_factory=list)


def of_trace(spans: Sequence[TraceSpan]) -> Iterator[TracedRequest]:
    """The trace's request, or one for each where a batch or a whole chat shares a trace."""
    root, rootless = _tree(spans)
    asked = [span for span in root.walk(_asks) if _asks(span)]
    whole = [
        span
        for span in asked
        if span.kind == "step" and {"retriever", "model"} <= {s.kind for s in span.walk()}
    ]
    session = next((span.session for span in root.walk() if span.session), None)
    # An agent's own turns lie between its tools' work, and make all of it one request.
    alone = not any(span.tool or span.kind == "model" for span in asked)
    if alone and len({span.question for span in whole}) > 1:
        yield from (_request(span, span.session or session, rootless) for span in whole)
    else:
        yield _request(root, session, rootless)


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
    rootless = all(top.parent_id and not top.called_remotely for top in tops)
    if len(tops) == 1:
        return tops[0], rootless
    start = min(span.start for span in spans)
    root = TraceSpan(trace_id=spans[0].trace_id, id="", parent_id=None, name="", start=start)
    root.children = tops
    return root, rootless


def _request(root: TraceSpan, session: str | None, rootless: bool) -> TracedRequest:
    # A model that is called inside a retriever, a reranker or a guardrail is not answering.
    steps = list(root.walk(lambda span: span.kind not in ("step", "model")))
    steps.sort(key=lambda span: (span.start, span.kind != "retriever", span.kind != "reranker"))
    searches = [span for span in steps if context.finds_documents(span)]
    # A model that ran before the search rewrote the question.
    after_search = steps[steps.index(searches[0]) :] if searches else steps
    answering = [span for span in after_search if span.kind == "model"]
    passages = context.retrieved(steps[: steps.index(answering[-1])] if answering else steps)
    if passages is None:  # no retriever was traced, but the result may name its sources
        passages = next((s.documents for s in steps if s.documents and s.answer), None)
    reading = [m for m in answering if passages and context.in_prompt(passages, m.prompt)]
    last = (reading or answering)[-1] if answering else None
    around = _around(root, last or (searches or [root])[-1])
    if any(span.tool for span in around) and answering:  # an agent has the last word, not its tool
        around = _around(root, answering[-1])
    answer, failed = _outcome(around)
    if answer is None and answering and answering[-1].failed:
        failed = True

    doubts = []
    if passages and last and last.prompt:
        if reading:
            # In map-reduce, the model that wrote the answer saw only the others' replies.
            wrote = [m for m in answering if answer and m.answer == answer][-1:]
            given = (
                context.in_prompt(passages, _prompts(answering[: answering.index(m) + 1], root))
                for m in (*wrote, last)
            )
            passages = next(filter(None, given), passages)
        elif any(passage.text for passage in passages):
            doubts.append(
                "none of the retrieved passages is in the recorded prompt, so the model may not "
                "have seen them. All were kept"
            )
    if passages and not all(passage.text for passage in passages):
        passages = [passage for passage in passages if passage.text] or None
        doubts.append(
            "documents were recorded without their text, and are not judged. Have the tracer "
            "record their content"
        )
    if any(span.cut for span in (*searches, *answering)):
        doubts.append(
            "the tracer dropped attributes, so passages may be lost. Raise "
            "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT in your application"
        )
    question, history = _question(root, last, passages or [])
    if question and passages and question == (last and last.question):
        long = [passage for passage in passages if len(passage.text) > len(question) / 10]
        if context.in_prompt(long, question):
            doubts.append(
                "the query is the whole prompt, with its passages. Record the user's question as "
                "the input of a span around the request"
            )
    # Where the answer is a model's raw reply, a parser may have cut the user's part out of it.
    parsers = (s for s in steps if answer and s.question == answer and "Parser" in s.name)
    answer = next((span.answer for span in parsers if span.answer), answer)
    return TracedRequest(
        trace_id=root.trace_id,
        start=root.start,
        session=session,
        question=question,
        history=history,
        answer=answer,
        passages=passages,
        failed=failed,
        searched=any(not span.failed for span in searches),
        generated=any(span.kind == "model" for span in steps),
        rootless=rootless,
        doubts=doubts,
    )


def _around(root: TraceSpan, inner: TraceSpan) -> list[TraceSpan]:
    """The spans from the root down to `inner`."""
    parents = {child: span for span in root.walk() for child in span.children}
    path = [inner]
    while path[-1] in parents:
        path.append(parents[path[-1]])
    return path[::-1]


def _outcome(around: Sequence[TraceSpan]) -> tuple[str | None, bool]:
    """The outermost word counts: it is what the user got, whatever was retried inside."""
    for span in around:
        if span.tool:
            break
        if span.failed:
            return None, True
        if span.answer is not None:
            return span.answer, False
    return None, False


def _prompts(models: Sequence[TraceSpan], root: TraceSpan) -> str:
    """The last model's prompt, and those whose replies it builds on, as in map-reduce."""
    around = _around(root, models[-1])
    synthesizer = next((span for span in around if span.name.endswith(_SYNTHESIZERS)), None)
    together = set(synthesizer.walk()) if synthesizer else set()
    prompts = [models[-1].prompt]
    for model in reversed(models[:-1]):
        reply = context.letters(model.answer or "")
        built_on = len(reply) >= _A_SENTENCE and any(reply in context.letters(p) for p in prompts)
        if built_on or model in together:
            prompts.insert(0, model.prompt)
    return "\n".join(prompts)


def _question(
    root: TraceSpan, model: TraceSpan | None, passages: Sequence[Passage]
) -> tuple[str | None, tuple[Turn, ...]]:
    """The outermost span's, since those inside it may have been given a rewritten one."""
    asking = [span for span in root.walk(lambda span: span.kind == "aside") if span.question]
    if not asking:
        return None, ()
    chosen = asking[0]
    # With no span around the request, a prompt or a search is all that there is to go by.
    if chosen.kind != "step" and model and model.question and chosen.question:
        plain = not context.in_prompt(passages, model.question)
        if plain and (chosen.kind != "model" or model.question in chosen.question):
            chosen = model
    if chosen.history:
        return chosen.question, chosen.history
    # A model's earlier messages may be examples in its prompt, so a step's own history comes first.
    alike = [span for span in asking if span.question == chosen.question and span.kind == "step"]
    history = next((span.history for span in alike if span.history), ())
    if not alike and model and model.question == chosen.question:
        history = model.history
    return chosen.question, history
