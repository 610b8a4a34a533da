"""A case: one query, what the RAG system made of it, and what people expect."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

RubricName = str
GRADES = (1, 2, 3, 4, 5)
RELEVANT = 4  # a passage at this grade or above
NOISE = 2  # a passage at this grade or below
HOLDOUT = "holdout"


class Label(NamedTuple):
    """An expected range of grades. A single grade has equal ends."""

    low: int
    high: int


class NamedLabel(NamedTuple):
    """A label from a case's `labels`. With `start` and `end`, it is for that part of a text."""

    rubric: str
    level: str  # the level's name, as the file wrote it
    start: int | None = None
    end: int | None = None


class Turn(NamedTuple):
    """One earlier message of a conversation."""

    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Passage:
    id: str
    text: str
    label: Label | None = None
    score: float | None = None  # the retriever's own
    labels: tuple[NamedLabel, ...] = ()

    def __reduce__(self) -> tuple[object, ...]:
        """As for a case."""
        return Passage, _PASSAGE_FIELDS(self)


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    query: str
    gold_answer: str | None = None
    answer: str | None = None  # None: nothing to judge; blank: graded 1
    answer_label: Label | None = None
    passages: tuple[Passage, ...] | None = None  # None: not given; (): an empty retrieval
    tags: Mapping[str, str] = field(default_factory=dict)
    signals: Mapping[str, float] = field(default_factory=dict)
    split: str | None = None
    missing: str | None = None  # why it lacks outputs that the system should have given
    labels: tuple[NamedLabel, ...] = ()
    history: tuple[Turn, ...] = ()  # what was said before the query, oldest first
    conversation_id: str | None = None
    trace_id: str | None = None
    evidence_ids: tuple[str, ...] = ()  # the passages known to be relevant, retrieved or not
    # Where there are several, each right alone. `gold_answer` then has each on a line of its own.
    gold_answers: tuple[str, ...] = ()
    evidence_texts: tuple[str, ...] = ()  # texts that answer the query, however they are chunked
    time: datetime.datetime | None = None  # when the request was made, in UTC

    def __reduce__(self) -> tuple[object, ...]:
        """A spool is read many times over, and the default is slow for a class with slots."""
        return Case, _CASE_FIELDS(self)


_PASSAGE_FIELDS = attrgetter(*Passage.__match_args__)
_CASE_FIELDS = attrgetter(*Case.__match_args__)
