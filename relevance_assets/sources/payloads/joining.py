"""Whether a stream's texts are pieces of the answer, or the last of them is all of it."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from relevance_assets.sources.payloads.streams import Event
from relevance_assets.sources.reading import Failure

LONG = 12  # characters. A shorter text may repeat by chance
_COMPARED = 2_000  # characters at the start of a text
_NAMES_A_PIECE = re.compile("delta|token|chunk", re.IGNORECASE)
_WORD = re.compile(r"\s*\w+")
UNCLEAR = (
    "the stream's events may be pieces of the answer or repeats of it, and nothing shows which. "
    "Narrow http.answer to one of them, or turn off streaming"
)


class Manner(Enum):
    PIECES = auto()
    LAST_IS_WHOLE = auto()


class Answer(NamedTuple):
    """Unless `is_clear`, `manner` is a guess, which the service's other replies overrule."""

    texts: Sequence[str]
    manner: Manner | None
    is_clear: bool = True

    def text(self) -> str:
        if self.manner is None:
            raise Failure(UNCLEAR, said=self.texts)
        return "".join(self.texts) if self.manner is Manner.PIECES else self.texts[-1]


def answer(found: Sequence[tuple[Event, str]], path: str) -> str | Answer:
    """Of the events in which `path` found a text. A plain text leaves nothing to decide."""
    pieces = [(event, text) for event, text in found if text]
    for at in reversed(range(len(pieces))):
        if "message_replace" in pieces[at][0].kind:  # Dify's moderation withdraws what it has said
            return "".join(text for _, text in pieces[at:])
    texts = [text for _, text in pieces]
    if len(texts) < 2:
        return "".join(texts)
    kind = pieces[0][0].kind
    alike = [text for event, text in pieces if event.kind == kind]
    if len(alike) < len(texts):
        return _final_text(alike, texts)
    says_pieces = not found[-1][1] or bool(_NAMES_A_PIECE.search(" ".join([path, *kind])))
    return _read(texts, says_pieces, ends_in_text=pieces[-1][0].is_ending)


def _final_text(alike: list[str], texts: list[str]) -> str:
    """Events of other kinds may repeat the answer. Else they may be progress, or reasoning."""
    joined, later = "".join(alike), texts[len(alike) :]
    if texts[: len(alike)] == alike and all(
        _restates(joined, text) or _restates(_so_far(alike), text) for text in later
    ):
        return texts[-1]
    raise Failure(
        "http.answer finds text in several kinds of event. Name one, as in token or "
        "type == 'token' && content",
        said=texts,
    )


def _read(texts: list[str], says_pieces: bool, ends_in_text: bool) -> Answer:
    *before, last = texts
    joined, steps, distinct = "".join(before), list(pairwise(texts)), len(set(texts))
    if all(b.startswith(a) for a, b in steps) or _bare(last) == _bare(joined):
        if len(last) >= LONG and (distinct > 2 or (distinct == 2 and len(texts[0]) >= LONG)):
            return Answer(texts, Manner.LAST_IS_WHOLE)
        if says_pieces:
            return Answer(texts, Manner.PIECES if len(last) < LONG else None, is_clear=False)
        return Answer(texts, Manner.LAST_IS_WHOLE if distinct > 2 else None, is_clear=False)
    # A service may revise what it has said, to add citations or mend a character.
    grown = [a for a, b in steps if a != b and b.startswith(a)]
    mostly_grows = len(grown) > max(1, len(steps) / 2) and len(grown[-1]) >= LONG
    if mostly_grows or _repeats_midway(before):
        if _restates(before[-1], last):
            return Answer(texts, Manner.LAST_IS_WHOLE)
        raise Failure(UNCLEAR, said=texts)
    if _restates(joined, last) and ends_in_text and len(before) > 1 and len(joined) >= LONG:
        return Answer(texts, Manner.LAST_IS_WHOLE)
    if (
        _restates(joined, last)
        or (len(last) >= 2 * LONG and _bare(last) in _bare(joined))
        or (len(before[-1]) >= LONG and all(_restates(a, b) for a, b in steps if len(a) >= LONG))
    ):
        return Answer(texts, None, is_clear=False)
    # In so short a text, a repeat with a citation added looks like any other piece.
    so_far = _so_far(before)
    if len(_bare(so_far)) < LONG and (word := _WORD.match(so_far)) and last.startswith(word[0]):
        return Answer(texts, Manner.PIECES if says_pieces else None, is_clear=False)
    return Answer(texts, Manner.PIECES, is_clear=len(last) < len(so_far))


def settled(clear: Counter[Manner | None], unclear: Sequence[Answer]) -> list[Answer]:
    """The unclear answers of a run, each in the manner that its clear ones show."""
    if set(clear) == {Manner.LAST_IS_WHOLE}:
        return [one._replace(manner=Manner.LAST_IS_WHOLE) for one in unclear]
    doubtful = sum(one.manner is None for one in unclear)
    # A thorough revision passes for a piece, so a few such streams must not speak for the rest.
    if set(clear) == {Manner.PIECES} and clear.total() >= doubtful:
        return [one._replace(manner=Manner.PIECES) for one in unclear]
    return [one._replace(manner=None) if doubtful else one for one in unclear]


def _so_far(texts: list[str]) -> str:
    return texts[-1] if all(b.startswith(a) for a, b in pairwise(texts)) else "".join(texts)


def _repeats_midway(texts: list[str]) -> bool:
    """Whether one of them holds all the pieces before it."""
    joined = ""
    for at, text in enumerate(texts):
        if at > 1 and len(text) >= len(joined) >= LONG and text.startswith(joined):
            return True
        joined += text
    return False


def _restates(earlier: str, later: str) -> bool:
    """Whether `later` begins with `earlier`, or with nearly that."""
    from rapidfuzz.distance import LCSseq

    start = _bare(earlier)[:_COMPARED]
    beginning = _bare(later)[: len(start) * 3 // 2]
    if start and beginning.startswith(start):
        return True
    return len(start) >= LONG and LCSseq.similarity(start, beginning) >= 0.8 * len(start)


def _bare(text: str) -> str:
    return "".join(text.split())
