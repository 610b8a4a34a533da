"""Asks about one passage after another, in waves, until enough questions have passed the checks.

The outcome is that of going through the passages one by one. So a larger number of cases begins
with the same requests, and the same cases, as a smaller one.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle

from relevance_assets.domain.calls import Usage
from relevance_assets.domain.cases import Case
from relevance_assets.generation.corpus import LEAST, Corpus, Excerpt
from relevance_assets.generation.documents import Progress
from relevance_assets.generation.drafts import Assignment, Drop, Kind, case_from
from relevance_assets.generation.model import Ask, Failure, Model, Unpaid
from relevance_assets.generation.questions import Asked
from relevance_assets.generation.terms import content_terms
from relevance_assets.rubrics import writing
from relevance_assets.rubrics.replies import Json
from relevance_assets.text.overlap import share_held

TRIES_A_CASE = 3  # the most passages that are asked about, for each case wanted
FIRST_WAVE = 20  # passages: if they give no answerable question, the model is not up to it
MATCHES = 5  # passages that are looked at, of those that match a question or another passage
RELATED = 0.25  # of their terms: passages of two documents that share fewer have other subjects

_RUBRICS = {
    Kind.FACT: writing.FACT,
    Kind.SEVERAL: writing.SEVERAL,
    Kind.HURRIED: writing.HURRIED,
    Kind.UNANSWERABLE: writing.UNANSWERABLE,
}
_HALF = Kind.FACT, Kind.HURRIED, Kind.SEVERAL, Kind.FACT
_MIX = *_HALF, Kind.UNANSWERABLE, *_HALF, Kind.FACT


class Waves:
    def __init__(self, corpus: Corpus, model: Model, wanted: int) -> None:
        self._corpus, self._model, self._wanted = corpus, model, wanted
        self._drawn = list(zip(cycle(_MIX), corpus.drawn(TRIES_A_CASE * wanted)))
        self._asked = Asked()
        self.tried = 0
        self.cases: list[Case] = []
        self.dropped = Counter[Drop]()
        self.failures = Counter[str]()  # what was wrong, where a request got no usable reply

    @property
    def works(self) -> bool:
        """Whether a question has evidence. One that needs none shows nothing of the model."""
        return any(case.evidence_texts for case in self.cases)

    def run(self, progress: Progress) -> None:
        while size := self._next_size():
            self._wave(self._assignments(size), progress)

    def estimate(self) -> tuple[Usage, Usage]:
        """What is still to pay if no further question is dropped, and if every passage is tried."""
        left = self._assignments(len(self._drawn))
        return self._estimate(left[: self._wanted - len(self.cases)]), self._estimate(left)

    def _next_size(self) -> int:
        last = len(self._drawn) if self.works else min(FIRST_WAVE, len(self._drawn))
        return min(self._wanted - len(self.cases), last - self.tried)

    def _wave(self, wave: Sequence[Assignment], progress: Progress) -> None:
        total = min(self.tried + self._wanted - len(self.cases), len(self._drawn))
        replies = self._model.ask(
            list(map(_ask, wave)), lambda done: progress(self.tried + done, total)
        )
        outcomes = list(map(self._outcome, wave, replies))
        checks = {at: own for at, own in enumerate(map(self._checks, wave, replies)) if own}
        findings = iter(self._model.ask([ask for both in checks.values() for ask in both]))
        for at in checks:
            outcomes[at] = _doubt(next(findings), next(findings)) or outcomes[at]
        for outcome in outcomes:
            if isinstance(outcome, Drop):
                self.dropped[outcome] += 1
            elif self._asked.add(outcome):
                self.cases.append(outcome)
            else:
                self.dropped[Drop.REPEAT] += 1
        self.tried += len(wave)

    def _outcome(self, assignment: Assignment, reply: Json | Failure) -> Case | Drop:
        if isinstance(reply, Failure):
            self.failures[reply.detail] += 1
            return Drop.UNUSABLE if reply.is_the_models else Drop.NO_REPLY
        return case_from(assignment, reply, self._model.name)

    def _assignments(self, size: int) -> list[Assignment]:
        return [self._assignment(*one) for one in self._drawn[self.tried : self.tried + size]]

    def _assignment(self, kind: Kind, passage: Excerpt) -> Assignment:
        if kind != Kind.SEVERAL:
            return Assignment(kind, (passage,))
        matches = self._corpus.matching(_titled(passage), MATCHES, besides=passage)
        for other in sorted(matches, key=lambda one: one.source != passage.source):
            if _go_together(passage, other):
                return Assignment(kind, (passage, other))
        return Assignment(Kind.FACT, (passage,))

    def _checks(self, assignment: Assignment, reply: Json | Failure) -> list[Ask]:
        """Those of an unanswerable question that is otherwise sound."""
        if assignment.kind != Kind.UNANSWERABLE or isinstance(reply, Failure):
            return []
        if isinstance(case := case_from(assignment, reply, self._model.name), Drop):
            return []
        return self._is_answered(assignment.passages[0], case.query, reply["answered_question"])

    def _is_answered(self, passage: Excerpt, question: str, answered: str) -> list[Ask]:
        """The second shows whether the model can tell at all: one that can't says no to both."""
        found = self._corpus.matching(question, MATCHES, besides=passage)
        texts = tuple(map(_titled, [passage, *found]))
        return [Ask(writing.CHECK.name, passage.source, one, texts) for one in (question, answered)]

    def _estimate(self, assignments: Sequence[Assignment]) -> Usage:
        asks = list(map(_ask, assignments))
        for one in (one for one in assignments if one.kind == Kind.UNANSWERABLE):
            try:
                asks += self._checks(one, *self._model.ask([_ask(one)]))
            except Unpaid:  # its passage stands in for the questions to come
                passage = one.passages[0]
                asks += self._is_answered(passage, passage.text[:80], passage.text[1:80])
        return self._model.estimate(asks)


def _go_together(passage: Excerpt, other: Excerpt) -> bool:
    """Whether they are on one subject, and don't just overlap as chunks do."""
    own, its = content_terms(passage.text), content_terms(other.text)
    related = other.source == passage.source or len(own & its) >= RELATED * min(len(own), len(its))
    adds = len(other.text.encode()) >= LEAST and share_held(other.text, [passage.text]) < 0.5
    return related and adds


def _ask(assignment: Assignment) -> Ask:
    first, *others = assignment.passages
    texts = first.text, *(one.text if one.title == first.title else _titled(one) for one in others)
    return Ask(_RUBRICS[assignment.kind].name, first.source, first.title, texts)


def _titled(passage: Excerpt) -> str:
    is_shown = passage.title in passage.text[: len(passage.title) + 10]
    return passage.text if is_shown else f"{passage.title}\n{passage.text}"


def _doubt(of_question: Json | Failure, of_answered: Json | Failure) -> Drop | None:
    if isinstance(of_question, Failure) or isinstance(of_answered, Failure):
        return Drop.UNCHECKED
    if of_question["answered"]:
        return Drop.ANSWERED
    return None if of_answered["answered"] else Drop.UNCHECKED
