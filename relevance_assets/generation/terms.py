"""The words by which texts are compared and searched, in any language."""

import re

from relevance_assets.text.overlap import words
from relevance_assets.text.plain import IDEOGRAPHS

STEM = 5  # letters: what follows is mostly inflection
_STEM_OF_HANGUL = 2  # syllables
_HANGUL = re.compile("[\uac00-\ud7af]")
_TELLING = re.compile(rf"[\d{IDEOGRAPHS}]")


def terms(text: str) -> list[str]:
    return [_stem(word.decode()) for word in words(text)]


def content_terms(text: str) -> set[str]:
    """Without the short words, most of which only join the others."""
    return {term for term in terms(text) if len(term.encode()) > 3 or _TELLING.search(term)}


def _stem(word: str) -> str:
    if number := re.match(r"\d+", word):
        return number[0]
    if any(map(str.isdigit, word)):  # a code, such as that of a product or an error
        return word
    if _HANGUL.match(word):
        return word[:_STEM_OF_HANGUL]
    return (word.removesuffix("s") if len(word) > 4 else word)[:STEM]
