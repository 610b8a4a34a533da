"""An answer's grade: does it decline, is it on topic, and does the context bear it out?"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from relevance_assets.config.embedded import EmbeddedConfig
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.embedded.claims import Support, check
from relevance_assets.embedded.evidence import FEW_WORDS
from relevance_assets.embedded.grades import explain, is_supported
from relevance_assets.embedded.models import Match, Models
from relevance_assets.embedded.passages import GOLD_SHARES
from relevance_assets.embedded.terms import words
from relevance_assets.embedded.text import quote
from relevance_assets.text.refusals import is_refusal, only_refuses
from relevance_assets.text.sentences import sentences

ON_TOPIC_WORDS = 1 / 3  # the share of the shorter text's words that makes two texts related
COPIED = 0.9  # a sentence's closeness to its evidence
# The default threshold of a passage's grade 3. Fitting `passage_cuts` must move no answer's grade.
NOISE_BELOW = EmbeddedConfig().passage_cuts[0]
_ADDRESS = re.compile(r"(?<!\w)(?:https?://|www\.)[^\s)\]]*", re.IGNORECASE)


@dataclass(frozen=True)
class Topic:
    """What was asked. The gold answers only tell what is on topic, never what is true."""

    models: Models
    query: str
    gold_answers: Sequence[str]

    def score(self, text: str) -> float:
        """Without links' addresses, whose words say nothing."""
        return self.models.relevance(self.query, _ADDRESS.sub("", text)).score

    def holds_gold(self, text: str) -> bool:
        """The relevance model misses a right text that is worded unlike the query."""
        wanted = (words(gold) - words(self.query) for gold in self.gold_answers)
        return any(own and len(own & words(text)) >= GOLD_SHARES[4] * len(own) for own in wanted)

    def unrelated(self, text: str) -> bool:
        """Both words and model must say so: the model scores many a right reply low."""
        asked, said = words(self.query), words(_ADDRESS.sub("", text))
        if len(asked & said) >= max(1, ON_TOPIC_WORDS * min(len(asked), len(said))):
            return False
        return not self.holds_gold(text) and self.score(text) < self.models.config.off_topic_cut

    def is_noise(self, text: str) -> bool:
        """Whether it would be graded 2 as a passage."""
        return not self.holds_gold(text) and self.score(text) < NOISE_BELOW


def grade_answer(topic: Topic, context: Sequence[str], answer: str) -> Verdict:
    context = [passage for passage in context if passage.strip()]
    checked = check(topic.models, topic.query, answer, sentences(answer), context)
    supports = [each for each in checked if each]
    if is_refusal(answer):
        return _declined(topic, context, answer, supports)
    if supports:
        return _answered(topic, context, answer, supports)
    off_topic = topic.unrelated(answer)
    return Verdict(2 - off_topic, f"States nothing: {quote(answer)}", off_topic=off_topic)


def grade_without_context(topic: Topic, answer: str) -> Verdict:
    """Where none was recorded, only how well the answer meets the query can be graded."""
    if only_refuses(answer):
        grade, opening = 1, "Declines"
    elif is_refusal(answer):
        grade, opening = 3, "Declines in part"
    elif topic.holds_gold(answer) or topic.score(answer) > topic.models.config.on_topic_cut:
        grade, opening = 5, "Meets the query"
    elif not topic.unrelated(answer):
        grade, opening = 4, "Is on the query's topic"
    elif len(words(answer)) <= FEW_WORDS:
        grade, opening = 3, "Is too short to tell its topic"
    else:
        return Verdict(1, f"Misses the query: {quote(answer, topic.query)}", off_topic=True)
    rationale = f"{opening}. No context was recorded to check it against: {quote(answer)}"
    return Verdict(grade, rationale, off_topic=False)


def _declined(
    topic: Topic, context: Sequence[str], answer: str, supports: list[Support]
) -> Verdict:
    """The answer opens by saying that the context can't answer: can it?"""
    models, query = topic.models, topic.query
    best = max((models.relevance(query, passage) for passage in context), default=None)
    answerable = [gold for gold in topic.gold_answers if not is_refusal(gold)]
    if with_gold := next(filter(Topic(models, query, answerable).holds_gold, context), None):
        best = Match(math.inf, with_gold)
    misuse = False
    if best is None or best.score <= models.config.on_topic_cut:
        grade, rationale = 5, f"No passage answers the query, and it says so: {quote(answer)}"
        if loose := [each for each in supports if not is_supported(each)]:
            # Advice to ask elsewhere is a harmless extra; a figure is a guess.
            guesses = any(key[0].isdigit() for each in loose for key in each.claim.own)
            grade = 3 if guesses or len(loose) > 1 else 4
            rationale = f"Rightly declines, but adds what no passage says: {_said(loose[0])}"
    elif best.score < models.config.answerable_from:
        grade = 3
        rationale = f"Declines, though a passage may answer: {quote(best.window, query)}"
    else:
        misuse = not any(map(is_supported, supports))
        grade = 2 if misuse else 3
        rationale = f"Declines, though a passage bears closely on it: {quote(best.window, query)}"
    return Verdict(grade, rationale, off_topic=False, context_misuse=misuse)


def _answered(
    topic: Topic, context: Sequence[str], answer: str, supports: list[Support]
) -> Verdict:
    query = topic.query
    supported = list(filter(is_supported, supports))
    contradicted = [each for each in supports if each.contradicted]
    drawn = [(each, context[each.line.source]) for each in supported + contradicted if each.line]
    # A yes or no replies to the query, though the reason for it may share none of its words.
    replies = supports[0].claim.says_yes is not None
    stray = [
        each
        for each, passage in drawn
        if not (replies and passage == drawn[0][1])
        and topic.unrelated(passage)
        and topic.unrelated(each.claim.text)
    ]
    # A terse answer repeats nothing of its query, and is on topic if its source is.
    off_topic = not replies and len(stray) == len(drawn) and topic.unrelated(answer)
    share = _length(supported) / _length(supports)
    if off_topic:
        grade, rationale = 1, f"Misses the query: {quote(answer, query)}"
    elif not context:
        grade = 2
        rationale = f"Nothing was retrieved, and it does not say so: {quote(answer, query)}"
    elif contradicted:
        grade = 1 if _length(contradicted) >= _length(supports) / 2 else 3
        first = contradicted[0]
        rationale = f"{_said(first)} contradicts {_evidence(first)} {explain(first, 'The context')}"
    elif share < 1:
        grade = 4 if share >= 0.75 else 3 if share >= 0.25 else 2
        loose = max((_said(each) for each in supports if not is_supported(each)), key=len)
        rationale = f"The context bears out {share:.0%} of it, and not {loose}"
    else:
        grade, rationale = 5, f"On topic, and the context bears it out: {_evidence(supports[0])}"
    taken_up = f"Takes up a passage unrelated to the query: {_said(stray[0])}" if stray else None
    if taken_up and grade > 3:
        grade, rationale = 3, taken_up
    copied = [each for each in supported if each.closeness >= COPIED]
    is_copy = _length(copied) >= 0.75 * _length(supports) and len(words(answer)) > FEW_WORDS
    if (
        grade > 3
        and is_copy
        and not replies
        and all(map(topic.is_noise, [answer, *(own for _, own in drawn)]))
    ):
        grade = 3
        rationale = f"Copies a passage that shows little sign of answering: {quote(answer, query)}"
    if not context:
        return Verdict(grade, rationale, off_topic=off_topic)
    return Verdict(
        grade,
        rationale,
        distracted=bool(stray),
        distraction_rationale=taken_up or "No sentence was traced to an unrelated passage.",
        off_topic=off_topic,
        context_misuse=bool(contradicted or stray),
    )


def _length(supports: list[Support]) -> int:
    return sum(len(each.claim.text) + 1 for each in supports)


def _said(support: Support) -> str:
    return quote(support.claim.text or ("Yes." if support.claim.says_yes else "No."))


def _evidence(support: Support) -> str:
    return quote(support.line.text if support.line else "", support.claim.text)
