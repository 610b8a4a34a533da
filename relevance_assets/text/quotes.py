"""Finds where a judge's quotation stands in a text.

Case, white space and punctuation are ignored, and a slip of the pen is forgiven. A quotation that
changes a number or a negation is not in the text.
"""

import re
import unicodedata
from bisect import bisect_right
from itertools import accumulate

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, Levenshtein

from relevance_assets.text.plain import IDEOGRAPHS
from relevance_assets.text.sentences import Span

SIMILAR = 88  # percent of the characters
LONGEST_WITH_SLIPS = 2000  # characters: the search takes too long for more
STARTS_TRIED = 20  # places at which a quotation with an ellipsis may begin

_LETTER = rf"(?:[^\W\d_{IDEOGRAPHS}]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"
_WORD = re.compile(
    rf"(?:(?<!\w)[-−.])?\d+(?:[.,:/]\d+)*|[$€£¥₹%<>≤≥≠{IDEOGRAPHS}]"
    rf"|(?:non-)?{_LETTER}+(?:['’ʼ]{_LETTER}+)*",
    re.IGNORECASE,
)
_ELLIPSIS = re.compile(r"\.{3,}|…+|\. \. \.")
_CLAUSE_END = re.compile(r"[.!?;]\s|[。！？।\n]")
_NEGATION = re.compile(
    r"""no|not|never|none|nor|neither|nothing|nobody|nowhere|without|cannot|unless|except|non-.*
    |\w+n't|nicht|nie|kein\w*|ohne|ne|pas|non|jamais|sans|nunca|sin|não|не|нет|नहीं|न|मत|बिना
    |[不没沒无無未非别勿]""",
    re.VERBOSE,
)
_NUMBER = re.compile(
    r""".*[\d$€£¥₹%<>≤≥≠零一二两三四五六七八九十百千万亿].*|zero|one|two|three|four|five|six|seven|eight
    |nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand
    |\w+illion|half|once|twice|first|second|third""",
    re.VERBOSE,
)
_LITTLE = re.compile(r"a|an|the|is|are|was|were|be|has|have|of|in|on|at|to|for|that|which|it|this")


def find_quote(quote: str, text: str) -> Span | None:
    """None if the text doesn't say this. With an ellipsis, the span covers what was left out."""
    parts = [words for part in _ELLIPSIS.split(quote) if (words := _Words(part).words)]
    if not parts:
        return None
    source = _Words(text)
    found = source.find_all(parts)
    if found is None:
        return None
    start, end = source.spans[found.start].start, source.spans[found.end - 1].end
    # A quotation that is exact keeps its own punctuation.
    exact = quote.strip()
    at = text.find(exact, max(end - len(exact), 0), start + len(exact))
    return Span(start, end) if at < 0 else Span(at, at + len(exact))


def has_negation(text: str) -> bool:
    return any(map(_NEGATION.fullmatch, _Words(text).words))


class _Words:
    """A text's words in one spelling. The methods' spans count words, not characters."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = [Span(*match.span()) for match in _WORD.finditer(text)]
        self.words = [_spelling(text[start:end]) for start, end in self.spans]
        self.joined = _joined(self.words)
        self.offsets = list(accumulate((len(word) + 1 for word in self.words), initial=0))

    def find_all(self, parts: list[list[str]]) -> Span | None:
        after = 0
        for _ in range(STARTS_TRIED):
            first = last = self._find(parts[0], after)
            if first is None:
                return None
            for part in parts[1:]:
                assert last is not None
                previous, last = last, self._find(part, last.end)
                if last is None:
                    return None
                if self._hides_negation(previous.end, last.start):
                    break
            else:
                return Span(first.start, (last or first).end)
            after = first.start + 1
        return None

    def _find(self, part: list[str], after: int) -> Span | None:
        wanted, offset = _joined(part), self.offsets[after]
        if (at := self.joined.find(wanted, offset)) >= 0:
            start = bisect_right(self.offsets, at) - 1
            return Span(start, start + len(part))
        if len(wanted) > LONGEST_WITH_SLIPS:
            return None
        near = fuzz.partial_ratio_alignment(wanted, self.joined[offset:], score_cutoff=SIMILAR - 8)
        if near is None:
            return None
        start, end = (
            bisect_right(self.offsets, offset + at) for at in (near.dest_start, near.dest_end)
        )
        # The alignment is as long as the quotation, so its edges may be a few words off.
        likeness, found = max(
            (fuzz.ratio(wanted, _joined(self.words[first:last])), Span(first, last))
            for first in range(max(start - 4, after), start + 3)
            for last in range(max(end - 4, 0), min(end + 3, len(self.words)) + 1)
        )
        if likeness < SIMILAR:
            return None
        # A first word that doesn't match may stand where the text has its negation.
        before = self.words[found.start - 1] if found.start else ""
        if part[0] != self.words[found.start] and _NEGATION.fullmatch(before):
            return None
        return found if _only_slips(part, self.words[found.start : found.end]) else None

    def _hides_negation(self, start: int, end: int) -> bool:
        """Whether the words left out deny the ones that follow, as in "is … refundable"."""
        left_out = self.text[self.spans[start - 1].end : self.spans[end].start]
        return has_negation(_CLAUSE_END.split(left_out)[-1])


def _spelling(word: str) -> str:
    if word.isascii():
        return word.lower()
    plain = unicodedata.normalize("NFKC", word).casefold()
    return re.sub("[’ʼ]", "'", plain).replace("−", "-").replace(" ", "")


def _joined(words: list[str]) -> str:
    return f" {' '.join(words)} "


def _only_slips(quoted: list[str], written: list[str]) -> bool:
    """Each difference is a little word, a word left out, or one wrong letter in a word."""
    for change in Levenshtein.opcodes(quoted, written):
        if change.tag == "equal":
            continue
        ours = quoted[change.src_start : change.src_end]
        theirs = written[change.dest_start : change.dest_end]
        if any(_NEGATION.fullmatch(word) or _NUMBER.fullmatch(word) for word in ours + theirs):
            return False
        said, meant = (
            "".join(word for word in side if not _LITTLE.fullmatch(word)) for side in (ours, theirs)
        )
        # With another first letter it may be the opposite: "typical" and "atypical".
        misspelt = len(said) > 3 and said[0] == meant[:1] and OSA.distance(said, meant) <= 1
        if said and not misspelt:
            return False
    return True
