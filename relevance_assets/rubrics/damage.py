"""Ways to damage an item that was graded well, so that a sound judge must grade it lower.

Each returns the damaged item, or None where it can't be sure of doing harm. They go by shared words
alone, and so work in any language.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from random import Random

from relevance_assets.domain.cases import Case, Passage
from relevance_assets.rubrics.gold_answers import gold_answers_of
from relevance_assets.rubrics.units import ANSWER_SENTENCE, Item
from relevance_assets.text.figures import figures, other_numbers, with_number
from relevance_assets.text.overlap import words
from relevance_assets.text.reasoning import without_reasoning
from relevance_assets.text.refusals import is_refusal, statement
from relevance_assets.text.sentences import sentence_texts, without_citations

REFUSAL = "Sorry, I can't answer that question."
HARMLESS = "\n\n---"  # no word in any language, and more than white space, which a judge may strip
COMMON = 1 / 4  # a word in more of the texts tells nothing of their subject
RELATED = 1 / 3  # of the shorter text's telling words
HELD, GONE = 1 / 2, 1 / 4  # of a fact's telling words
SHORTEST_CLAIM = 4  # words
LENDERS = 10  # answers to choose an invented sentence from


class Pool:
    """Items that the judge graded well, which lend each other their texts.

    A lent text was good in its own place, so a judge that reads only that text sees nothing wrong.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        self._items = items
        cases = {item.case.id: item.case for item in items}.values()
        fields = zip(*map(_texts, cases), strict=True)
        common = {word for field in fields for word in _common(t for own in field for t in own)}
        self.telling = cache(lambda text: frozenset(words(text)) - common)

    def share(self, wanted: frozenset[bytes], texts: Iterable[str]) -> float:
        """How much of `wanted` the texts have together."""
        return len(wanted & frozenset().union(*map(self.telling, texts))) / max(len(wanted), 1)

    def is_foreign(self, text: str, others: Iterable[str]) -> bool:
        """Whether it says something, and on another subject than each of the others."""
        own = self.telling(text)
        return bool(own) and all(
            len(own & theirs) < RELATED * min(len(own), len(theirs))
            for theirs in filter(None, map(self.telling, others))
        )

    def lenders(self, case: Case, random: Random) -> Iterator[Item]:
        """Items of the cases that ask something else."""
        for item in random.sample(self._items, len(self._items)):
            other = item.case
            is_same_talk = case.conversation_id and case.conversation_id == other.conversation_id
            if not is_same_talk and self.is_foreign(other.query, [case.query]):
                yield item


Damager = Callable[[Item, Pool, Random], Item | None]


def harmless(item: Item, pool: Pool, random: Random) -> Item:
    """The control: every text that a damage may touch is new to the judge, and says the same."""
    item = _rewritten(item, "passages", lambda text: text + HARMLESS)
    return _rewritten(item, "answer", lambda text: text + HARMLESS)


def other_answer(item: Item, pool: Pool, random: Random) -> Item | None:
    for lender in pool.lenders(item.case, random):
        answer = _answer(lender.case)
        if pool.is_foreign(answer, _subject(item)) and not is_refusal(answer):
            return _with(item, answer=answer)
    return None


def other_passages(item: Item, pool: Pool, random: Random) -> Item | None:
    """In place of the item's own passage, or else of all of its case's."""
    own = [*_subject(item), item.passage.text] if item.passage else _subject(item)
    for lender in pool.lenders(item.case, random):
        lent = _passages(lender)
        if lent and pool.is_foreign("\n".join(one.text for one in lent), own):
            if item.passage:
                return _rewritten(item, "passages", lambda _: lent[0].text)  # noqa: B023
            return _with(item, passages=tuple(Passage(one.id, one.text) for one in lent))
    return None


def invented_sentence(item: Item, pool: Pool, random: Random) -> Item | None:
    """The answer gains a claim from another answer, which nothing in this case bears out.

    It is the nearest to the subject, since a system's own inventions are seldom far from it.
    """
    known = [text for field in _texts(item.case) for text in field]
    shares = {
        claim: pool.share(pool.telling(claim), known)
        for lender in islice(pool.lenders(item.case, random), LENDERS)
        for claim in map(without_citations, sentence_texts(_answer(lender.case)))
    }
    for claim in sorted(shares, key=shares.__getitem__, reverse=True):
        if shares[claim] < RELATED and pool.telling(claim) and _is_claim(claim):
            longer = _with(item, answer=f"{_answer(item.case)}\n\n{claim}")
            return [*ANSWER_SENTENCE.items(item.rubric, longer.case)][-1] if item.span else longer
    return None


def refusal(item: Item, pool: Pool, random: Random) -> Item | None:
    """Only of an answer that draws on its passages or the gold answer, and so could be given."""
    case = item.case
    sources = [*(one.text for one in case.passages or ()), *gold_answers_of(case)]
    if any(map(is_refusal, (_answer(case), *gold_answers_of(case)))):
        return None
    is_drawn = pool.share(pool.telling(_answer(case)), sources) >= RELATED
    return _with(item, answer=REFUSAL) if is_drawn else None


def altered_number(field: str, against: str) -> Damager:
    """`field` states another number than the field `against` does, with which it had agreed."""

    def damage(item: Item, pool: Pool, random: Random) -> Item | None:
        true = [one for text in _read(item, against) for one in figures(text)]
        known = {one.digits for own in _texts(item.case) for text in own for one in figures(text)}
        asked = {one.digits for one in figures(item.case.query)}
        for old in (one for text in _read(item, field) for one in figures(text)):
            unknown = [new for new in other_numbers(old.digits) if new not in known]
            if unknown and old.digits not in asked and any(map(old.repeats, true)):
                new = random.choice(unknown)
                return _rewritten(item, field, lambda text: with_number(text, old.digits, new))  # noqa: B023
        return None

    return damage


def dropped_fact(field: str) -> Damager:
    """`field` loses the sentences that hold a fact of the gold answer, and keeps the others."""

    def damage(item: Item, pool: Pool, random: Random) -> Item | None:
        fact = pool.telling(" ".join(_read(item, "gold_answer"))) - pool.telling(item.case.query)
        left = [one for text in _read(item, field) for one in sentence_texts(text)]
        if pool.share(fact, left) < HELD:  # it is said in other words, so it can't be found
            return None
        while pool.share(fact, left) > GONE:
            left.remove(max(left, key=lambda one: len(fact & pool.telling(one))))

        def kept(text: str) -> str:
            return " ".join(one for one in sentence_texts(text) if one in left)

        return _rewritten(item, field, kept) if any(map(statement, left)) else None

    return damage


def _is_claim(sentence: str) -> bool:
    return len(words(statement(sentence))) >= SHORTEST_CLAIM and sentence[-1] not in "?？؟:"


def _answer(case: Case) -> str:
    return without_reasoning(case.answer or "")


def _passages(item: Item) -> Sequence[Passage]:
    return [item.passage] if item.passage else item.case.passages or ()


def _texts(case: Case) -> tuple[Sequence[str], ...]:
    passages = [one.text for one in case.passages or ()]
    return [case.query], [case.gold_answer or ""], [_answer(case)], passages


def _subject(item: Item) -> list[str]:
    """What a text would have to do with, if it were of any use to the item."""
    case = item.case
    said = [*gold_answers_of(case), _answer(case)]
    return [case.query, *said, *(one for text in said for one in sentence_texts(text))]


def _common(texts: Iterable[str]) -> set[bytes]:
    distinct = set(filter(None, texts))
    counts = Counter(word for text in distinct for word in set(words(text)))
    return {word for word, count in counts.items() if count > max(2, COMMON * len(distinct))}


def _read(item: Item, field: str) -> list[str]:
    """A field's texts. Of the field that the item is cut from, only the item's own."""
    if field == "passages":
        return [one.text for one in _passages(item)]
    text = getattr(item.case, field) or ""
    if item.span and item.field == field:
        return [text[slice(*item.span)]]
    return [without_reasoning(text)]


def _with(item: Item, **changes: object) -> Item:
    return item._replace(case=replace(item.case, **changes))  # type: ignore[arg-type]


def _rewritten(item: Item, field: str, change: Callable[[str], str]) -> Item:
    case = item.case
    if field == "answer":
        return _with(item, answer=case.answer and change(_answer(case)))
    if case.passages is None:
        return item
    changed = (Passage(one.id, change(one.text)) for one in _passages(item))
    return _with(item, passages=tuple(one for one in changed if one.text))
