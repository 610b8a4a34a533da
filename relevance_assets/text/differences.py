"""The words in which two texts differ."""

import re

from rapidfuzz.distance import Indel

from relevance_assets.text.plain import IDEOGRAPHS

# A word with its marks and the punctuation inside it, as in "can't" or "1,200.50"; or one sign.
_APART = rf"""\s{IDEOGRAPHS}!-/:-@\[-`{{-~“”‘’«»—–…。、，；：！？।"""
_WORD = re.compile(rf"[^{_APART}]+(?:[.,'’][^{_APART}]+)*|\S")

Spans = list[tuple[int, int]]


def changed_words(before: str, after: str) -> tuple[Spans, Spans]:
    """For each text, where it has words that the other lacks. Spacing is no difference."""
    old, new = list(_WORD.finditer(before)), list(_WORD.finditer(after))
    numbers: dict[str, int] = {}
    sides = ([numbers.setdefault(word[0], len(numbers)) for word in own] for own in (old, new))
    gone: Spans = []
    added: Spans = []
    for step in Indel.opcodes(*sides):
        if step.tag != "equal" and step.src_start < step.src_end:
            gone.append((old[step.src_start].start(), old[step.src_end - 1].end()))
        if step.tag != "equal" and step.dest_start < step.dest_end:
            added.append((new[step.dest_start].start(), new[step.dest_end - 1].end()))
    return gone, added
