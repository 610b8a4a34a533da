"""Units: the ways to divide a case into the items that a rubric grades."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from relevance_assets.domain.cases import Case, Passage
from relevance_assets.domain.versions import UnitName
from relevance_assets.rubrics.gold_answers import gold_answers_of
from relevance_assets.text.reasoning import reasoning_blanked
from relevance_assets.text.sentences import Span, sentences

WHOLE_CASE = "case"  # the id of a case's only item


class Item(NamedTuple):
    """What gets one verdict under one rubric: a case, one of its passages, or a sentence."""

    rubric: str
    case: Case
    id: str  # within its case and rubric
    rank: int | None = None  # of a passage or a sentence, from 1
    passage: Passage | None = None
    span: Span | None = None
    gold_answer: int = 0  # which of several gold answers a sentence is from, counted from 0
    field: str | None = None  # of the case, that a sentence is cut from


@dataclass(frozen=True)
class Unit:
    name: UnitName
    noun: str
    items: Callable[[str, Case], Iterator[Item]]
    field: Literal["passages", "answer", "gold_answer"] | None = None  # that holds the items
    placeholder: str | None = None  # lists the items in a prompt
    prefix: str = ""  # of the ids that a judge sees in place of the user's

    @property
    def is_sentence(self) -> bool:
        return self.placeholder == "SENTENCES"

    def ids(self, size: int) -> list[str]:
        return [f"{self.prefix}{number}" for number in range(1, size + 1)]


def _whole(rubric: str, case: Case) -> Iterator[Item]:
    yield Item(rubric, case, WHOLE_CASE)


def _passages(rubric: str, case: Case) -> Iterator[Item]:
    for rank, passage in enumerate(case.passages or (), 1):
        yield Item(rubric, case, passage.id, rank, passage)


def _answer_sentences(rubric: str, case: Case) -> Iterator[Item]:
    for rank, span in enumerate(sentences(reasoning_blanked(case.answer or "")), 1):
        yield Item(rubric, case, f"s{rank}", rank, span=span, field="answer")


def _gold_sentences(rubric: str, case: Case) -> Iterator[Item]:
    rank = offset = 0
    for number, text in enumerate(gold_answers_of(case)):
        for start, end in sentences(text):
            rank, span = rank + 1, Span(offset + start, offset + end)
            yield Item(
                rubric, case, f"s{rank}", rank, span=span, gold_answer=number, field="gold_answer"
            )
        offset += len(text) + 1


CASE = Unit("case", "case", _whole)
PASSAGE = Unit("passage", "passage", _passages, "passages", "PASSAGES", "p")
ANSWER_SENTENCE = Unit("answer_sentence", "sentence", _answer_sentences, "answer", "SENTENCES", "s")
GOLD_SENTENCE = Unit("gold_sentence", "sentence", _gold_sentences, "gold_answer", "SENTENCES", "s")
UNITS = {unit.name: unit for unit in (CASE, PASSAGE, ANSWER_SENTENCE, GOLD_SENTENCE)}
