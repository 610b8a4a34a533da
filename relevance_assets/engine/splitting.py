"""Deals a case's items and evidence into requests. A long text is split, never truncated."""

from collections.abc import Iterator, Sequence

from relevance_assets.domain.calls import Request
from relevance_assets.domain.cases import Case
from relevance_assets.domain.versions import RubricVersion
from relevance_assets.rubrics import Item, Rubric
from relevance_assets.text.reasoning import reasoning_blanked, without_reasoning
from relevance_assets.text.sentences import sentences

MOST_SENTENCES = 30  # to grade in one request
MOST_EVIDENCE = 48_000  # characters in one request: about 12,000 tokens of English
OVERLAP = 1000  # characters that two pieces of one text share, so that no fact is torn apart


def requests(
    rubric: Rubric, version: RubricVersion, case: Case, items: Sequence[Item]
) -> Iterator[tuple[Request, Sequence[Item]]]:
    """Without their keys."""
    texts = [passage.text for passage in case.passages or () if "passages" in rubric.shows]
    answer = case.answer if "answer" in rubric.shows else None
    if answer and rubric.unit.field == "answer":
        answer = reasoning_blanked(answer)  # its sentences are found by their places
    elif answer:
        answer = without_reasoning(answer)
    whole = Request(
        "",
        rubric.name,
        case.id,
        case.query,
        case.gold_answer,
        answer,
        texts,
        passage_ids=(),
        history=case.history,
        gold_answers=case.gold_answers,
        context_recorded=case.passages is not None or "passages" not in rubric.shows,
    )
    if rubric.unit.field == "passages":
        for group in _groups(items, 1 if version.embedded else version.passages_per_request):
            own = [item.passage.text for item in group if item.passage]
            yield whole._replace(texts=own, passage_ids=[item.id for item in group]), group
    elif rubric.unit.is_sentence:
        # The embedded judge reads a text of any length, in windows.
        parts = [whole] if version.embedded else _by_evidence(rubric, whole)
        for group in _groups(items, len(items) if version.embedded else MOST_SENTENCES):
            for part in parts:
                yield part._replace(spans=[item.span for item in group if item.span]), group
    elif items:
        yield whole, items


def _groups(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), max(size, 1))]


def _by_evidence(rubric: Rubric, whole: Request) -> list[Request]:
    if rubric.evidence == "answer":
        return [whole._replace(answer=piece) for piece in _pieces(whole.answer or "")]
    if rubric.evidence is None:
        return [whole]
    groups: list[list[str]] = [[]]
    room = MOST_EVIDENCE
    for piece in (piece for text in whole.texts for piece in _pieces(text)):
        if len(piece) > room:
            groups.append([])
            room = MOST_EVIDENCE
        groups[-1].append(piece)
        room -= len(piece)
    return [whole._replace(texts=group) for group in groups]


def _pieces(text: str) -> Iterator[str]:
    """Each ends with a sentence, where one ends in its second half."""
    start = 0
    while len(text) - start > MOST_EVIDENCE:
        window = text[start : start + MOST_EVIDENCE]
        ends = [span.end for span in sentences(window)[:-1] if span.end > MOST_EVIDENCE / 2]
        length = max(ends, default=MOST_EVIDENCE)
        yield window[:length]
        start += length - OVERLAP
    yield text[start:]
