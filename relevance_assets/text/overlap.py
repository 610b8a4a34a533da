"""Which words of a text also stand in other texts, however each was cut into chunks."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from relevance_assets.text.plain import IDEOGRAPHS

PHRASE = 4  # words in a row; two texts share fewer by chance

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
# Listed, since \W would break a word at each vowel sign in the scripts of India.
_PUNCTUATION = "¡«»¿\u060c\u061f\u0964\u0965\u0f0b\u0f0d\u1361\u1362\u2000-\u206f\u3000-\u303f"
_RUN = re.compile(f"[{IDEOGRAPHS}{_UNSPACED}{_PUNCTUATION}]+")
_PIECE = re.compile(f"[{IDEOGRAPHS}]|[{_UNSPACED}]+")
_ASCII_SPACES = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))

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
    """The share of the text's words that the others hold together. 0 if it has no words."""
    own = words(text)
    return len(places_held(own, map(words, others))) / max(len(own), 1)


def _as_words(run: re.Match[str]) -> str:
    """An ideograph is a word. So is every three letters of an unspaced alphabet.

    Single letters won't do: any two long texts share most pairs of a small alphabet.
    """
    pieces = _PIECE.findall(run[0])
    found = (piece[at : at + 3] for piece in pieces for at in range(max(len(piece) - 2, 1)))
    return f" {' '.join(found)} "
