"""Checks each sentence of a text against sources: by its words, by rules, then by entailment."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from relevance_assets.embedded.differences import Difference, differences
from relevance_assets.embedded.evidence import (
    FEW_WORDS,
    Claim,
    Line,
    cover,
    nearest,
    read_claims,
    read_lines,
)
from relevance_assets.embedded.models import Models
from relevance_assets.embedded.terms import Sentence, parse, plain, words
from relevance_assets.text.sentences import Span, sentence_texts, sentences

ENTAILED = 0.5  # a probability
ASKED_WEIGHT = 0.3  # of a word that a claim only repeats from its query
# Shares of a claim's words:
SAME_SUBJECT = 0.6  # in one line, for that line to contradict it
WORTH_INFERRING = 0.3  # in its evidence, for the entailment model to be asked at all
PLAINLY_THERE = 0.85  # in its evidence, for the model to have nothing to add

_ASKS_WHETHER = re.compile(
    r"(?:^|, |- )(is|are|was|were|am|do|does|did|can|could|will|would|should|must|has|have) "
    r"((?:I|you|we|it|he|she|they|there) )?(.+?)\W*$",
    re.IGNORECASE,
)


class Support(NamedTuple):
    """What the sources say of a claim. Each rubric draws its own lines through the shares."""

    claim: Claim
    line: Line | None  # the best evidence, for or against
    share: float  # of the words that the claim adds to its query, those in its evidence
    closeness: float  # also counts the query's words a little, and words that stay side by side
    inference: Literal["follows", "contradicted", "open"]
    difference: Difference | None = None

    @property
    def contradicted(self) -> bool:
        return self.inference == "contradicted"


def check(
    models: Models, query: str, text: str, spans: Sequence[Span], sources: Sequence[str]
) -> list[Support | None]:
    """One for each span: None where it states nothing."""
    lines = read_lines(sources, models.is_name)
    found = []
    for span, claim in zip(spans, read_claims(query, text, spans, models.is_name), strict=True):
        support = weigh(models, query, claim, lines) if claim.keys else None
        if claim.says_yes is not None:
            direct = _yes_or_no(models, query, claim, lines)
            if direct and (support is None or direct.contradicted):
                support = direct
            # With nothing else to go by, a bare "Yes." is as good as the reason given for it.
            rest = text[span.end :]
            if support is None and (reason := _first(models, query, rest, lines)):
                support = reason._replace(claim=reason.claim._replace(says_yes=claim.says_yes))
            support = support or Support(claim, None, 0, 0, "open")
        found.append(support)
    return found


def _first(models: Models, query: str, text: str, lines: list[Line]) -> Support | None:
    claims = read_claims(query, text, sentences(text[:2000]), models.is_name)
    return next((weigh(models, query, claim, lines) for claim in claims if claim.keys), None)


def weigh(models: Models, query: str, claim: Claim, lines: Sequence[Line]) -> Support:
    near = nearest(claim, lines)
    picked = cover(claim, near)
    held = frozenset[str]().union(*(line.keys for line in picked))
    share = len(claim.own & held) / len(claim.own)
    difference = next(iter(differences(claim, near)), None)
    best = picked[0] if picked else None
    support = Support(claim, best, share, _closeness(claim, held, near), "open", difference)
    if difference and difference.line and difference.sure:
        return support._replace(line=difference.line, inference="contradicted")
    if best is None or (difference and difference.sure):
        return support
    if difference is None and _repeats(claim, best):
        return support._replace(inference="follows")
    # The model also calls two texts on different subjects a contradiction, or two that both deny.
    may_contradict = len(claim.keys & best.sentence.keys) >= SAME_SUBJECT * len(claim.keys)
    may_contradict &= not (claim.sentence.negations and best.sentence.negations)
    in_doubt = bool(difference) or share < PLAINLY_THERE
    may_follow = in_doubt and len(claim.keys & held) >= WORTH_INFERRING * len(claim.keys)
    if not (may_contradict or may_follow) or not models.can_infer(claim.text, best.text):
        return support
    premise = " ".join(plain(line.text) for line in sorted(picked, key=lines.index))
    # "1889" states something only together with its question.
    terse = len(claim.text.split()) <= FEW_WORDS
    stated = f"{sentence_texts(query)[-1]} {claim.text}" if terse else claim.text
    found, threshold = models.infer(premise, stated), models.config.contradiction_cut
    if found.entailment > ENTAILED and not _overlooked(models, premise, stated, difference):
        return support._replace(inference="follows", difference=None)
    # Neighbouring sentences mislead the model: the closest line, read alone, has the last word.
    suspect = may_contradict and found.contradiction > threshold
    if suspect and models.infer(plain(best.text), stated).contradiction > threshold:
        return support._replace(inference="contradicted", difference=None)
    return support


def _closeness(claim: Claim, held: frozenset[str], lines: Sequence[Line]) -> float:
    asked = claim.keys - claim.own
    found = len(claim.own & held) + ASKED_WEIGHT * len(asked & held)
    by_words = found / (len(claim.own) + ASKED_WEIGHT * len(asked))
    ours = _pairs(claim.sentence)
    theirs = {pair for line in lines for pair in _pairs(line.sentence)}
    by_pairs = len(ours & theirs) / len(ours) if ours else by_words
    return (2 * by_words + by_pairs) / 3


def _pairs(sentence: Sentence) -> set[tuple[str, str]]:
    return set(pairwise(term.key for term in sentence.terms))


def _overlooked(models: Models, premise: str, stated: str, difference: Difference | None) -> bool:
    """Whether the model missed a negation: it finds the claim entailed without it as well."""
    if difference is None or not difference.added:
        return False
    verb = re.sub(r"(?i)n['’]t$|(?<=can)not$|^\w+$(?<!cannot)", "", difference.added)
    verb = {"ca": "can", "wo": "will"}.get(verb.lower(), verb)
    positive = " ".join(re.sub(rf"\b{re.escape(difference.added)}\b", verb, stated).split())
    return models.infer(premise, positive).entailment > ENTAILED


def _repeats(claim: Claim, line: Line) -> bool:
    """Whether the line has all the claim's words in their order. Then no model is needed."""
    theirs = iter(term.key for term in line.sentence.terms)
    alike = len(claim.sentence.negations) == len(line.sentence.negations)
    return alike and all(term.key in theirs for term in claim.sentence.terms)


def _yes_or_no(models: Models, query: str, claim: Claim, lines: list[Line]) -> Support | None:
    """Checks the question as a statement. None unless one line settles it."""
    asks = _ASKS_WHETHER.search(sentence_texts(query)[-1])
    if not asks:
        return None
    verb, subject, rest = asks.groups("")
    text = f"{subject}{verb.lower()} {rest}." if subject else f"{rest}."
    question = Claim(text, parse(text, models.is_name), frozenset(), frozenset())
    if not question.keys or question.sentence.negations or " or " in text:
        return None
    picked = cover(question, lines)
    held = picked[0].keys if picked else words("")
    if len(question.keys & held) < SAME_SUBJECT * len(question.keys):
        return None
    found = weigh(models, query, question, lines)
    if found.inference == "open":
        return None
    agrees = (found.inference == "follows") == claim.says_yes
    return Support(claim, found.line, 1, 1, "follows" if agrees else "contradicted")
