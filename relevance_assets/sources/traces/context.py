"""The passages that a request's model was given: those retrieved, less those dropped on the way."""

import re
from collections.abc import Sequence
from dataclasses import replace

from relevance_assets.domain.cases import Passage
from relevance_assets.sources.traces.spans import TraceSpan

# Formatting a passage into a prompt changes its spacing and punctuation, and may escape them.
_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})")
_NOT_A_LETTER = re.compile(r"\\+[nrt]|&(?:amp|lt|gt|quot|#x?\w{1,5});|[\W_]")
_ENOUGH = 60  # letters of a passage's start, where the prompt has it cut short


def letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text))


def finds_documents(span: TraceSpan) -> bool:
    return span.kind in ("retriever", "reranker")


def retrieved(steps: Sequence[TraceSpan]) -> list[Passage] | None:
    """What the retrievers returned, after any reranker. `steps` has none inside another."""
    known = {
        passage.id: passage
        for step in steps
        for span in step.walk()
        for passage in span.documents or ()
        if passage.id and passage.text
    }
    settled: list[Passage] = []  # from earlier rounds of retrieving and reranking
    current: list[Passage] | None = None
    reranked = False
    for step in filter(finds_documents, steps):
        if (found := _returned(step, known)) is None:
            continue
        if step.kind == "reranker":
            current, reranked = found, True
        elif reranked:
            settled, current, reranked = _joined(settled, current or []), found, False
        else:
            current = _joined(current or [], found)
    return None if current is None else _joined(settled, current)


def _returned(step: TraceSpan, known: dict[str, Passage]) -> list[Passage] | None:
    """An outer retriever has the last word, since it may merge or filter its inner ones."""
    recorded = (s for s in step.walk() if finds_documents(s) and s.documents is not None)
    if (span := next(recorded, None)) is None:
        return None
    return [
        replace(passage, text=known[passage.id].text)
        if not passage.text and passage.id in known
        else passage
        for passage in span.documents or ()
    ]


def _joined(earlier: list[Passage], later: list[Passage]) -> list[Passage]:
    seen = {passage.text or passage.id for passage in earlier}
    return earlier + [passage for passage in later if (passage.text or passage.id) not in seen]


def in_prompt(passages: Sequence[Passage], prompt: str) -> list[Passage]:
    """Those that the prompt holds, in its order."""
    rest = letters(prompt)
    texts = [letters(passage.text) for passage in passages]
    positions: dict[str, int] = {}
    # Longest first, and each is blanked out once found: one passage may lie inside another.
    distinct = list(filter(None, dict.fromkeys(texts)))
    for text in sorted(distinct, key=lambda text: -len(_shown(text, rest))):
        if shown := _shown(text, rest):
            positions[text] = rest.index(shown)
            rest = rest.replace(shown, " " * len(shown))
    given = [(positions[t], p) for t, p in zip(texts, passages, strict=True) if t in positions]
    return [passage for _, passage in sorted(given, key=lambda pair: pair[0])]


def _shown(text: str, prompt: str) -> str:
    """The text if the prompt holds it, or else as much of its start as the prompt holds."""
    if text[:_ENOUGH] not in prompt:
        return ""
    low, high = _ENOUGH, len(text)
    while low < high:
        middle = high if high == len(text) else (low + high + 1) // 2
        low, high = (middle, high) if text[:middle] in prompt else (low, middle - 1)
    return text[:low]
