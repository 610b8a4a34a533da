"""A tracer's limit on an attribute's length. It cuts each value there, and leaves no mark."""

import re
from collections.abc import Iterable

from relevance_assets.sources.payloads.messages import ENDS_A_SENTENCE
from relevance_assets.sources.payloads.unwrapping import CUT, is_cut, unwrap
from relevance_assets.sources.traces.exports import RecordedSpan
from relevance_assets.sources.traces.spans import TraceSpan


class LengthLimit:
    """It shows in the longest values: they break off, and all at one length."""

    def __init__(self) -> None:
        self._longest = 0
        self._unfinished: set[str] = set()  # a few values of that length

    def see(self, span: RecordedSpan) -> None:
        for key, value in span.attributes.items():
            if isinstance(value, str) and len(value) >= self._longest:
                if len(value) > self._longest:
                    self._longest, self._unfinished = len(value), set()
                if len(self._unfinished) < 20 and not re.search("document|embedding", key):
                    self._unfinished |= set() if ENDS_A_SENTENCE.search(value[-9:]) else {value}

    def found(self, spans: Iterable[TraceSpan]) -> int | None:
        # A splitter makes passages of one length too.
        passages = (document.text for span in spans for document in span.documents or ())
        length, opened = self._longest, list(map(unwrap, self._unfinished.difference(passages)))
        texts = sum(isinstance(value, str) for value in opened)
        is_usual = length >= 100 and (length % 100 == 0 or length.bit_count() == 1)
        is_round = length >= 50 and (length % 10 == 0 or length % 32 == 0)
        is_limit = any(map(is_cut, opened)) or (texts and is_usual) or (texts > 1 and is_round)
        return length if is_limit else None


def mark(span: TraceSpan, limit: int) -> None:
    """What is just as long as the limit is taken to be cut off."""

    def is_at_limit(text: object) -> bool:
        return isinstance(text, str) and len(text) == limit

    span.question = CUT if is_at_limit(span.question) else span.question
    span.answer = CUT if is_at_limit(span.answer) else span.answer
    span.mapped = {key: CUT if is_at_limit(value) else value for key, value in span.mapped.items()}
    span.prompt_is_whole &= limit not in span.lengths
    if span.documents:
        span.documents = [
            d._replace(text=CUT) if is_at_limit(d.text) else d for d in span.documents
        ]
