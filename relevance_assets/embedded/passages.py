"""A passage's grade: its relevance to the query, unless it contradicts the gold answer."""

from bisect import bisect_right

from relevance_assets.domain.verdicts import Verdict
from relevance_assets.embedded.claims import check
from relevance_assets.embedded.differences import differences
from relevance_assets.embedded.evidence import nearest, read_claims, read_lines
from relevance_assets.embedded.models import Models
from relevance_assets.embedded.terms import words
from relevance_assets.embedded.text import closest, quote, windows
from relevance_assets.text.sentences import sentence_texts, sentences

OPENINGS = {
    2: "Shows little sign of answering the query",
    3: "Shares the query's topic without answering it",
    4: "Bears closely on the query",
    5: "Answers the query",
}
GOLD_SHARES = {4: 0.5, 5: 0.7}  # of the gold answer's words, for a passage to earn each grade
FEW_WORDS = 3
SAME_TOPIC = 2  # words in common with the query and the gold answer
EVIDENCE_LENGTH = 700  # characters of a passage that are compared with the gold answer


def grade_passage(models: Models, query: str, text: str, gold_answer: str | None) -> Verdict:
    gold = (gold_answer or "").strip()
    assessed = bool(gold) and models.can_infer(gold, text)
    is_distractor = False if assessed else None
    if not any(character.isalnum() for character in text):
        return Verdict(2, "The passage has no words.", is_distractor)
    match = models.relevance(query, text)
    evidence = closest(windows(text, EVIDENCE_LENGTH, len), f"{query} {gold}")
    share = _gold_share(models, query, evidence, match.score, gold)
    if assessed and (against := _contradiction(models, query, evidence, gold, match.score, share)):
        rationale = f"Looks relevant, yet {against}: {quote(evidence, f'{query} {gold}')}"
        return Verdict(1, rationale, is_distractor=True)
    grade = 2 + bisect_right(models.config.passage_cuts, match.score)
    if grade == 2 and _shares_topic(query, text, gold):
        grade = 3
    opening = f"{OPENINGS[grade]} (relevance {match.score:.1f})"
    quoted = match.window
    if (by_gold := _grade_by_gold(share)) > grade:
        grade, quoted = by_gold, evidence
        opening = f"Holds {share:.0%} of the gold answer's words"
    rationale = f"{opening}: {quote(quoted, f'{query} {gold}')}"
    return Verdict(grade, rationale, is_distractor)


def score_passage(models: Models, query: str, text: str, gold: str) -> tuple[float, int] | None:
    """Its relevance score, and the grade that it gets at any score. None if it has no words."""
    if not any(character.isalnum() for character in text):
        return None
    score = models.relevance(query, text).score
    evidence = closest(windows(text, EVIDENCE_LENGTH, len), f"{query} {gold}")
    by_gold = _grade_by_gold(_gold_share(models, query, evidence, score, gold))
    return score, max(by_gold, 3 if _shares_topic(query, text, gold) else 2)


def _grade_by_gold(share: float) -> int:
    return max((each for each, least in GOLD_SHARES.items() if share >= least), default=0)


def _shares_topic(query: str, text: str, gold: str) -> bool:
    """A search engine's misses have the query's words, so the gold answer must agree."""
    asked, held = words(query), words(text)
    from_gold = held & words(gold) - asked
    return bool(from_gold) and len(from_gold | held & asked) >= SAME_TOPIC


def _gold_share(models: Models, query: str, text: str, score: float, gold: str) -> float:
    """How much of what the gold answer adds to the query the passage holds.

    The relevance model misses evidence that is worded unlike the query.
    """
    wanted, held = words(gold) - words(query), words(text)
    by_chance = len(wanted) <= FEW_WORDS and score <= models.config.on_topic_cut
    # A misleading passage is often a correct one with another number.
    if not wanted or by_chance or any(key[0].isdigit() for key in wanted - held):
        return 0
    return len(wanted & held) / len(wanted)


def _contradiction(
    models: Models, query: str, text: str, gold: str, score: float, share: float
) -> str | None:
    """How a passage that looks relevant goes against the gold answer, if it does."""
    if share < GOLD_SHARES[4] and score <= models.config.on_topic_cut:
        return None
    lines = read_lines([text], models.is_name)
    claims = read_claims(query, gold, sentences(gold), models.is_name)
    found = [each for claim in claims for each in differences(claim, nearest(claim, lines))]
    if sure := [each for each in found if each.line and each.sure]:
        return f"differs from the gold answer (it says {sure[0].reason})"
    if share >= GOLD_SHARES[5]:  # it has the gold answer's words, so compare sentence by sentence
        supports = check(models, query, gold, sentences(gold), [text])
        opposed = any(each and each.contradicted for each in supports)
        return "contradicts the gold answer" if opposed else None
    # "1874" is a claim only with its question, which in a conversation comes last.
    chance = models.infer(text, f"{sentence_texts(query)[-1]} {gold}").contradiction
    if chance > models.config.contradiction_cut:
        return f"contradicts the gold answer (probability {chance:.2f})"
    return None
