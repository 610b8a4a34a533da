"""The levels of faithfulness, correctness and recall, from each sentence's support."""

from collections.abc import Sequence
from typing import NamedTuple

from relevance_assets.embedded.claims import Support, check
from relevance_assets.embedded.evidence import read_claims
from relevance_assets.embedded.models import Models
from relevance_assets.text.refusals import declines, is_refusal
from relevance_assets.text.sentences import Span, sentence_texts, sentences

SUPPORTED = 0.5  # the share of the words that a sentence adds to its query, in its evidence
# A gold sentence's closeness to its evidence:
STATED = 0.55
PARTLY = 0.28
TERSE = 2  # words


class SentenceGrade(NamedTuple):
    level: str | None  # None: the sentence states nothing
    rationale: str
    source: int | None = None  # the index of the passage that is quoted
    quote: str | None = None  # exactly as the passage, or for correctness the answer, has it


NOTHING_STATED = SentenceGrade(
    None, "It states no fact: a refusal, courtesy, lead-in, heading or question."
)


def is_supported(support: Support) -> bool:
    if support.contradicted or support.difference:
        return False
    return support.inference == "follows" or support.share >= SUPPORTED


def faithfulness(
    models: Models, query: str, answer: str, spans: Sequence[Span], passages: Sequence[str]
) -> list[SentenceGrade]:
    grades = []
    for support in check(models, query, answer, spans, passages):
        if support is None:
            grades.append(NOTHING_STATED)
        elif support.contradicted:
            grades.append(_grade("contradicted", support, "The context"))
        elif is_supported(support):
            grades.append(_grade("supported", support, "The context"))
        else:
            grades.append(SentenceGrade("unsupported", explain(support, "The context")))
    return grades


def recall(
    models: Models, query: str, gold_answer: str, spans: Sequence[Span], passages: Sequence[str]
) -> list[SentenceGrade]:
    return [
        _coverage(support, "The context", "found", "missing") if support else NOTHING_STATED
        for support in check(models, query, gold_answer, spans, passages)
    ]


def correctness(
    models: Models, query: str, gold_answer: str, spans: Sequence[Span], answer: str
) -> list[SentenceGrade]:
    # "I don't know whether it lasts a day" has the gold answer's words, and states none of it.
    cuts = sentences(answer)
    said = list(zip(read_claims(query, answer, cuts, models.is_name), cuts, strict=True))
    stating = [answer[start:end] for claim, (start, end) in said if claim.text]
    reply = next(
        ((c.says_yes, answer[slice(*at)]) for c, at in said if c.says_yes is not None), None
    )
    gold = read_claims(query, gold_answer, spans, models.is_name)
    supports = check(models, query, gold_answer, spans, ["\n\n".join(stating)])
    grades = []
    for (start, end), claim, support in zip(spans, gold, supports, strict=True):
        if reply and claim.says_yes not in (None, reply[0]):
            rationale = "One of the two answers says yes, and the other says no."
            grade = SentenceGrade("contradicted", rationale, quote=reply[1])
        elif reply and claim.says_yes is not None and not claim.keys:
            grade = SentenceGrade("stated", "The answer replies the same.", quote=reply[1])
        elif support:
            grade = _coverage(support, "The answer", "stated", "contradicted")
            if reply and claim.says_yes is not None and grade.level == "missing":
                rationale = "The answer replies the same, but leaves out the rest."
                grade = SentenceGrade("partly", rationale, quote=reply[1])
        elif declines(gold_answer[start:end]):
            grade = _declines_too(answer)
        else:
            grade = NOTHING_STATED
        grades.append(grade._replace(source=None))
    return grades


def _declines_too(answer: str) -> SentenceGrade:
    if not is_refusal(answer):
        return SentenceGrade("missing", "The gold answer declines, and the answer does not.")
    quote = next(filter(declines, sentence_texts(answer)), None)
    return SentenceGrade("stated", "The answer declines, as the gold answer does.", quote=quote)


def _coverage(support: Support, where: str, whole: str, against: str) -> SentenceGrade:
    if support.contradicted:
        return _grade(against, support, where)
    # Almost any text on its topic entails a vague sentence, so a long one needs some words too.
    near = support.closeness >= PARTLY or len(support.claim.own) <= TERSE
    entailed = near and support.inference == "follows"
    if entailed or (is_supported(support) and support.closeness >= STATED):
        return _grade(whole, support, where)
    if support.share and support.closeness >= PARTLY:
        return _grade("partly", support, where)
    return SentenceGrade("missing", explain(support, where))


def _grade(level: str, support: Support, where: str) -> SentenceGrade:
    source, quote = (support.line.source, support.line.text) if support.line else (None, None)
    return SentenceGrade(level, explain(support, where), source, quote)


def explain(support: Support, where: str) -> str:
    if support.difference and support.difference.line:
        verb = "says" if support.difference.sure else "seems to say"
        return f"{where} {verb} {support.difference.reason}."
    if support.difference and support.share:
        return f"{where} lacks {support.difference.reason}."
    if support.contradicted:
        return f"{where} says otherwise."
    if support.inference == "follows":
        return f"{where} says this."
    if not support.share:
        return f"{where} says nothing of this."
    return f"{where} has {support.share:.0%} of this sentence's key words."
