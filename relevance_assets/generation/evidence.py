"""From a model's quotation to the source's own text, and whether that bears an answer out."""

import re
import unicodedata
from collections.abc import Sequence

from relevance_assets.generation.terms import content_terms, terms
from relevance_assets.text.overlap import PHRASE, phrases, share_held, words
from relevance_assets.text.quotes import find_quote, has_negation
from relevance_assets.text.sentences import Span, sentences

BORNE_OUT = 0.6  # of the words that an answer adds to its question
RENAMED = 0.3  # of a quotation's words: those at its start that may differ from the source's
LONGEST_SENTENCE = 500  # characters: of a longer one, only the quoted part is evidence
_LEAST = 14  # bytes of letters and digits: fewer turn up in any chunk by chance
_LEAST_LEFT = 40  # characters: fewer may be a heading, or a piece of a wrapped line

# What a user's chunks hold if they were cut from Markdown, and lack if it was rendered first.
_MARKUP = re.compile(
    r"""\]\((?:[^()\n]|\([^()\n]*\))*\) | \]\[[^\]\n]*\] | !\[[^\]\n]*\]\([^()\n]*\)
    | \[\^[^\]\n]*\] | </?[A-Za-z!][^<>\n]*> | &\#?\w+; | ^[ \t>]*\d{1,3}[.)][ ] | ^[ \t]*```.*""",
    re.VERBOSE | re.MULTILINE,
)
# Without "one" and its like, which are articles and pronouns too.
_NUMBER = re.compile(
    r"""\d+(?:[.,]\d+)* | (?!一(?![十百千万亿]))[〇零一二两三四五六七八九十百千万亿]+
    | \b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand|[mb]illion
        |(?:twen|thir|four|for|fif|six|seven|eigh|nine)(?:ty|teen))\b""",
    re.VERBOSE,
)


def evidence_for(quote: str, passage: str, said: set[str]) -> list[str]:
    """The quoted sentences as the passage has them, cut at markup. Empty if it lacks them.

    `said` has the answer's terms. Sentences at either end that give none more are left out: with
    needless evidence, long chunks would seem to recall more.
    """
    read = _as_read(passage)
    found = find_quote(quote, passage) or find_quote(quote, read) or _by_its_end(quote, read)
    if found is None:
        return []
    quoted = [
        one if one.end - one.start <= LONGEST_SENTENCE else _within(one, found)
        for one in sentences(passage)
        if one.start < found.end and one.end > found.start
    ] or [found]

    def suffice(spans: list[Span]) -> bool:
        text = passage[spans[0].start : spans[-1].end] if spans else ""
        return len(text) >= _LEAST_LEFT and needed <= set(terms(text))

    needed = said & set(terms(passage[quoted[0].start : quoted[-1].end]))
    while suffice(quoted[:-1]):
        del quoted[-1]
    while suffice(quoted[1:]):
        del quoted[0]
    start, end = quoted[0].start, quoted[-1].end
    pieces = []
    for mark in _MARKUP.finditer(passage):
        if mark.start() < end and mark.end() > start:
            pieces.append(passage[start : mark.start()])
            start = mark.end()
    pieces = [piece.strip() for piece in (*pieces, passage[start:end])]
    return [
        piece
        for piece in pieces
        if len("".join(filter(str.isalnum, piece)).encode()) >= _LEAST
        and share_held(piece, [passage]) == 1
    ]


def _by_its_end(quote: str, passage: str) -> Span | None:
    """The sentence, where the model has named the subject in place of an "It" or the like."""
    own = words(quote)
    end = tuple(own[int(RENAMED * len(own)) :])
    for one in sentences(passage) if len(end) > PHRASE else ():
        text = passage[one.start : one.end]
        agrees = has_negation(quote) == has_negation(text) and _numbers(quote) <= _numbers(text)
        if agrees and end in phrases(words(text), len(end)):
            return one
    return None


def _within(span: Span, bounds: Span) -> Span:
    return Span(max(span.start, bounds.start), min(span.end, bounds.end))


def _as_read(passage: str) -> str:
    """Without markup, and with hyphenated words made whole. All else keeps its place."""
    blanked = _MARKUP.sub(lambda mark: " " * len(mark[0]), passage)
    return re.sub(r"(?<=[^\W\d])-\n(\w+)", r"\1  ", blanked)


def bears_out(evidence: Sequence[str], question: str, answer: str, title: str) -> bool:
    """Whether it has the numbers, and most of the words, that the answer adds to the question."""
    source = "\n".join([title, *evidence])  # "it" in the evidence is often the title's subject
    if not _numbers(answer) <= _numbers(f"{source}\n{question}"):
        return False
    if has_negation(answer) and not has_negation(f"{source}\n{question}"):
        return False
    added = added_terms(answer, question)
    return bool(added) and len(added & set(terms(source))) >= BORNE_OUT * len(added)


def added_terms(answer: str, question: str) -> set[str]:
    """What an answer says beyond its question. A short word counts if there is no other."""
    asked = set(terms(question))
    return content_terms(answer) - asked or set(terms(answer)) - asked


def _numbers(text: str) -> set[str]:
    """In one script, without the commas that group thousands or the zeros that end a price."""
    found = _NUMBER.findall(text.lower())
    plain = ("".join(str(unicodedata.decimal(digit, digit)) for digit in one) for one in found)
    return {re.sub(r",(?=\d{3}\b)|[.,]00$", "", one).replace(",", ".") for one in plain}
