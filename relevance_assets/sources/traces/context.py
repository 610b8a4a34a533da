"""The passages that a request's model was given: those retrieved, less those dropped on the way."""

import re
from collections.abc import Sequence

from relevance_assets.sources.payloads import Lost
from relevance_assets.sources.payloads.documents import NO_TEXT, Document
from relevance_assets.sources.payloads.unwrapping import PLACEHOLDER, UNREAD
from relevance_assets.sources.traces.spans import TraceSpan
from relevance_assets.sources.values import is_prose

# Formatting a passage into a prompt changes its spacing and punctuation, and may escape them.
_ESCAPE = re.compile(r"(?<!\\)\\++u([0-9a-fA-F]{4})")
_NOT_A_LETTER = re.compile(r"\\++[nrt]?|&(?:amp|lt|gt|quot|#x?\w{1,5});|[\W_]")
_ENOUGH = 60  # letters of a passage's start, where the prompt has it cut short


def letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text))


def check_guesses(root: TraceSpan) -> None:
    """A step that is named like a search may write queries, wrap the real search, or answer."""
    spans = list(root.walk())
    asked = {text for span in spans if span.kind == "retriever" for text in span.arguments}
    finders = [span for span in spans if span.finds_documents and span.documents]
    for span in (span for span in finders if span.guessed or span.is_one_text):
        texts = [document.text for document in span.documents or ()]
        inner = list(span.walk())[1:]
        is_given = any(in_prompt(span.documents or (), one.prompt) for one in spans if one.prompt)
        if span.kind == "retriever" and not {*asked, root.question}.isdisjoint(texts):
            are_passages = False
        elif any(one.finds_documents for one in inner) or (
            span.kind == "reranker" and span.is_one_text
        ):
            are_passages = not span.is_one_text  # else their documents joined, or an answer
        elif span.is_one_text and span.guessed and not span.tool:
            are_passages = is_given and len(finders) == 1 and is_prose(texts, words=5)
        elif span.kind == "retriever" and span.guessed and not is_given and len(finders) > 1:
            are_passages = not all(map(_is_a_phrase, texts))
        else:
            written = "".join(str(one.answer) for one in inner if span.kind == "retriever")
            are_passages = not any(str(text) in written for text in texts)
        if not are_passages:
            span.kind, span.documents = "step" if span.guessed else span.kind, None


def _is_a_phrase(text: object) -> bool:
    """As a search is worded."""
    return isinstance(text, str) and len(text.split()) < 7 and not text.endswith((".", "。"))


def retrieved(steps: Sequence[TraceSpan]) -> list[Document] | None:
    """What the retrievers returned, after any reranker. `steps` has none inside another."""
    known = {
        document.id: document.text
        for step in steps
        for span in step.walk()
        for document in span.documents or ()
        if document.id and isinstance(document.text, str)
    }
    settled: list[Document] = []  # from earlier rounds of retrieving and reranking
    current: list[Document] | None = None
    reranked = False
    for step in (step for step in steps if step.finds_documents):
        # An outer retriever has the last word, since it may merge or filter its inner ones.
        recorded = [
            [
                d._replace(text=known.get(d.id, d.text)) if isinstance(d.text, Lost) else d
                for d in given
            ]
            for span in step.walk()
            if span.finds_documents and (given := span.documents) is not None
        ]
        # One that gives only counts or scores leaves it to those with texts, and to the prompt.
        readable = [
            found for found in recorded if not found or any(isinstance(d.text, str) for d in found)
        ]
        gives_scores = step.kind == "reranker" and all(
            document.text in (NO_TEXT, UNREAD, PLACEHOLDER)
            for found in recorded
            for document in found
        )
        if not recorded or (current and gives_scores and not readable):
            continue
        found = (readable or recorded)[0]
        if step.kind == "reranker":
            current, reranked = found, True
        elif reranked:
            settled, current, reranked = _joined(settled, current or []), found, False
        else:
            current = _joined(current or [], found)
    return None if current is None else _joined(settled, current)


def _joined(earlier: list[Document], later: list[Document]) -> list[Document]:
    seen = {document.text for document in earlier}
    return earlier + [document for document in later if document.text not in seen]


def in_prompt(passages: Sequence[Document], prompt: str) -> list[Document]:
    """Those that the prompt holds, in its order."""
    rest = letters(prompt)
    texts = [letters(p.text) if isinstance(p.text, str) else "" for p in passages]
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
