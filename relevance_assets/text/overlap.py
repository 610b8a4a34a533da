"""Which words of a text also stand in other texts, however each was cut into chunks."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil

from relevance_assets.text.plain import IDEOGRAPHS
from relevance_assets.text.sentences import sentence_texts

PHRASE = 4  # words in a row; two texts share fewer by chance
_TELLING = 14  # bytes of letters: about three words
_RUNS_ON = 60  # words

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
# Listed, since \W would break a word at each vowel sign in the scripts of India.
_PUNCTUATION = "¡«»¿\u060c\u061f\u0964\u0965\u0f0b\u0f0d\u1361\u1362\u2000-\u206f\u3000-\u303f"
_RUN = re.compile(f"[{IDEOGRAPHS}{_UNSPACED}{_PUNCTUATION}]+")
_PIECE = re.compile(f"[{IDEOGRAPHS}]|[{_UNSPACED}]+")
_ASCII_SPACES = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_ASCII_GAPS = bytes(code for code in range(128) if not (chr(code).isalnum() or chr(code) in "$%"))
_GAP = re.compile(f"[\xad\ufeff{_PUNCTUATION}]")
_FIGURE = re.compile(rb"((?=[-\d])(?:(?<!\w)-)?\d+(?:[.,]\d+)*)")

Words = Sequence[bytes]
Phrase = tuple[bytes, ...]


def words(text: str) -> list[bytes]:
    """Without letter case, punctuation or spacing."""
    if not text.isascii():
        text = _RUN.sub(_as_words, unicodedata.normalize("NFKC", text))
    # Splitting bytes is several times faster than matching words.
    return text.casefold().encode(errors="replace").translate(_ASCII_SPACES).split()


def phrases(text: Words, length: int = PHRASE) -> list[Phrase]:
    """One for each place at which one can start."""
    return list(zip(*(text[start:] for start in range(length)), strict=False))


def places_held(text: Words, others: Iterable[Words]) -> set[int]:
    """The places of the words that stand in a phrase which one of the others has too."""
    places: set[int] = set()
    for other in others:
        length = min(PHRASE, len(text), len(other))
        known = set(phrases(other, length))
        for start, phrase in enumerate(phrases(text, length)):
            if phrase in known:
                places.update(range(start, start + length))
    return places


def share_held(text: str, others: Iterable[str]) -> float:
    """The share of the text that the others hold together. 0 if it has no words.

    A sentence counts whole or not at all: with one figure or name changed, it says something else.
    """
    return shares_held([text], others)[0]


def shares_held(texts: Iterable[str], others: Iterable[str]) -> list[float]:
    """`share_held`, for each of several texts."""
    return list(map(_Chunks(list(others)).share_of, texts))


@dataclass
class _Chunks:
    """Texts that may have been cut anywhere out of longer ones, even inside a word."""

    texts: Sequence[str]

    def share_of(self, text: str) -> float:
        parts = [letters for part in _statements(text) if (letters := _letters(part))]
        held = [len(part) for part in parts if self._holds(part)]
        if max(held, default=0) < _TELLING:
            # So few letters turn up by chance. They count as whole words, if the text is no more.
            if len(held) < len(parts) or not held:
                return 0.0
            return float(set(words(text)) <= set(words(" ".join(self.texts))))
        return sum(held) / sum(map(len, parts))

    def _holds(self, part: bytes) -> bool:
        return part in self._whole or self._spans_cuts(part) or self._is_in_halves(part)

    @cached_property
    def _whole(self) -> bytes:
        return b"\n".join(map(_letters, self.texts))

    @cached_property
    def _lines(self) -> bytes:
        """A line may end where a chunk did: chunks get titles, and are joined into one context."""
        lines = (line.strip() for text in self.texts for line in text.splitlines())
        return b"\n".join([b"", *(form for line in lines for form in _cut_forms(line)), b""])

    def _spans_cuts(self, part: bytes) -> bool:
        """Whether it ends one line and goes on at the start of others, which may overlap."""
        start = reached = 0
        while start <= reached:
            rest = b"\n" + part[start:] if start else part
            found = _longest_start(rest, self._lines)
            if found == len(rest):
                return True
            skipped = len(part) - len(rest)
            ends = range(found, reached - skipped, -1)
            reached = next((skipped + n for n in ends if rest[:n] + b"\n" in self._lines), reached)
            start += 1
        return False

    def _is_in_halves(self, part: bytes) -> bool:
        """As in chunks that were joined with no line between them.

        Halves that overlap are two sentences of one pattern, and close ones have a word put in.
        """
        whole = self._whole
        cut = _longest_start(part, whole)
        if not _TELLING <= cut <= len(part) - _TELLING or part[cut - 2 :] in whole:
            return False
        goes_on = whole.partition(part[:cut])[2][: 2 * len(part)].partition(b"\n")[0]
        return part[cut:] in whole and part[-_TELLING:] not in goes_on


def _statements(text: str) -> Iterator[str]:
    """Its sentences. One that runs on, as in a transcript, comes in even parts."""
    for sentence in sentence_texts(text.title()):  # so that letter case moves no cut
        own = sentence.split()
        size = ceil(len(own) / ceil(len(own) / _RUNS_ON)) if own else 1
        yield from (" ".join(own[at : at + size]) for at in range(0, len(own), size))


def _letters(text: str) -> bytes:
    """Without case, spacing or punctuation. A figure stands in brackets, so that 5 is not in 15."""
    if not text.isascii():
        text = _GAP.sub(" ", unicodedata.normalize("NFKC", text).replace("\u2212", "-"))
    pieces = _FIGURE.split(text.upper().casefold().encode(errors="replace"))
    pieces[::2] = [piece.translate(None, _ASCII_GAPS) for piece in pieces[::2]]
    pieces[1::2] = [b"<%b>" % figure for figure in pieces[1::2]]
    return b"".join(pieces)


def _cut_forms(line: str) -> Iterator[bytes]:
    """Its letters, also as they would be if a figure at either end went on beyond it."""
    befores = ("", "0") if line.lstrip("-.,")[:1].isdigit() else ("",)
    afters = ("", "0") if line.rstrip("-.,")[-1:].isdigit() else ("",)
    for before, after in product(befores, afters):
        letters = _letters(before + line + after)
        yield letters[2 * len(before) : len(letters) - 2 * len(after)]


def _longest_start(part: bytes, within: bytes) -> int:
    return bisect_left(range(len(part)), True, key=lambda last: part[: last + 1] not in within)


def _as_words(run: re.Match[str]) -> str:
    """An ideograph is a word. So is every three letters of an unspaced alphabet.

    Single letters won't do: any two long texts share most pairs of a small alphabet.
    """
    pieces = _PIECE.findall(run[0])
    found = (piece[at : at + 3] for piece in pieces for at in range(max(len(piece) - 2, 1)))
    return f" {' '.join(found)} "
