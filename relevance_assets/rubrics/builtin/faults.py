"""Whether a case fails, and why: what the built-in rubrics' verdicts say when read together.

Only a grade is evidence. A failed judgment proves nothing, and no weaker sign stands in for it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from relevance_assets.domain.cases import RELEVANT
from relevance_assets.domain.faults import Diagnosis, Fault
from relevance_assets.domain.verdicts import AMBIGUOUS
from relevance_assets.rubrics.builtin import BUILT_IN, answer, passage, recall
from relevance_assets.rubrics.rubric import Rubric
from relevance_assets.text.refusals import is_refusal

# The rubrics whose verdicts tell that a retrieval held the evidence.
GRADES_EVIDENCE, GRADES_PASSAGES = recall.RUBRIC.name, passage.RUBRIC.name
MISLEADS, ANSWERS = 1, 5  # grades of a passage
FOUND = recall.SCALE.passing
# An answer that repeats the wrong passage is the generator's slip. A passage that draws so many
# answers away from the evidence, and more than it is evidence for, misleads whatever its grade.
HABITUAL = 3


class ItemGrade(NamedTuple):
    """One item's verdict, as far as a diagnosis reads it."""

    rubric: str
    item_id: str
    status: str
    grade: int | None = None
    level: str | None = None
    start: int | None = None  # of a sentence, in its text
    end: int | None = None
    evidence_passage_id: str | None = None
    evidence_start: int | None = None
    context_misuse: bool | None = None


@dataclass(frozen=True)
class JudgedCase:
    scores: Sequence[ItemGrade]
    answer: str | None = None  # of both texts, the opening is enough
    gold_answer: str | None = None
    passage_count: int | None = None
    is_missing: bool = False  # the system gave no output
    copied_from: str | None = None  # the passage that has most of the answer's words


def diagnose(
    case: JudgedCase, rubrics: Mapping[str, Rubric], threshold: int, *, high_risk: bool = False
) -> list[Diagnosis]:
    """Empty for a case that does not fail."""
    if case.is_missing:
        return [Diagnosis(None, None)]
    verdicts = _Verdicts(case, threshold, high_risk)
    found = list(verdicts.faults()) or list(verdicts.unexplained())
    for name, scores in verdicts.of.items():
        if name not in BUILT_IN and _fails(rubrics[name], scores):
            found.append(Diagnosis(None, name))
    return found


def _fails(rubric: Rubric, scores: Sequence[ItemGrade]) -> bool:
    """Most retrievals hold a weak passage, so only one at the worst level fails its case."""
    passing = 2 if rubric.unit.field == "passages" else rubric.scale.passing
    return any(one.grade is not None and one.grade < passing for one in scores)


class _Verdicts:
    def __init__(self, case: JudgedCase, threshold: int, high_risk: bool) -> None:
        self.case = case
        self.of: dict[str, list[ItemGrade]] = defaultdict(list)
        for score in case.scores:
            self.of[score.rubric].append(score)
        self.passages = {one.item_id: one.grade for one in self.of["passage"]}
        self.best_passage = max(filter(None, self.passages.values()), default=0)
        # The level of each sentence of the gold answer: in the passages, and in the answer.
        self.found = {one.item_id: one.level for one in self.of["recall"]}
        self.stated = {one.item_id: one.level for one in self.of["correctness"]}
        self.lacking = {key for key, level in self.stated.items() if level not in (None, "stated")}
        self.is_correct = set(self.stated.values()) == {"stated"}
        self.supported = [one for one in self.of["faithfulness"] if one.level == "supported"]
        self.claims = {one.level for one in self.of["faithfulness"]}
        grade = next((one.grade for one in self.of["answer"]), None)
        self.answer_fails = False
        if grade is not None:
            is_ambiguous = AMBIGUOUS[0] <= answer.SCALE.normalized(grade) <= AMBIGUOUS[1]
            self.answer_fails = grade < threshold and not (high_risk and is_ambiguous)
        self.is_wrong = bool(self.lacking) if self.stated else self.answer_fails

    @cached_property
    def refuses(self) -> bool:
        return is_refusal(self.case.answer or "")

    @cached_property
    def is_unanswerable(self) -> bool:
        return is_refusal(self.case.gold_answer or "")

    @cached_property
    def found_nothing(self) -> bool:
        """Every passage has a grade, and none is relevant."""
        if not self.passages:
            return self.case.passage_count == 0
        return None not in self.passages.values() and self.best_passage < RELEVANT

    def faults(self) -> Iterator[Diagnosis]:
        """Where one fault says more exactly what another says, only that one is named."""
        if not_retrieved := self._not_retrieved():
            yield Diagnosis("not_retrieved", self._evidence_rubric)
        if self._refuses_needlessly():
            yield Diagnosis("needless_refusal", self._evidence_rubric)
        if misleading := self._misleading():
            yield Diagnosis("misled", "passage", misleading)
        made_up_by = self._made_up_by()
        not_used = not misleading and self._not_used(is_made_up=made_up_by is not None)
        if not_used:
            yield Diagnosis("not_used", "correctness" if self.stated else "answer", self._decoy())
        if made_up_by:
            # A generator fills a gap with guesses. So does one that never reads its passages.
            reads_passages = self.claims & {"supported", "contradicted"}
            cause: Fault | None = None
            if not_retrieved:
                cause = "not_retrieved"
            elif not_used and not reads_passages:
                cause = "not_used"
            yield Diagnosis("made_up", made_up_by, caused_by=cause)

    def unexplained(self) -> Iterator[Diagnosis]:
        """For a case without a fault: the verdict that fails it all the same."""
        is_empty_handed = self.found_nothing and not any(self.found.values())
        if not (self.lacking or self.answer_fails or is_empty_handed):
            return
        if self.is_unanswerable and (self.refuses or not (self.lacking or self.answer_fails)):
            return
        if is_empty_handed and not self.is_unanswerable:
            yield Diagnosis(None, "passage")
        else:
            yield Diagnosis(None, "correctness" if self.lacking else "answer")

    @property
    def _evidence_rubric(self) -> str:
        return "recall" if self.found else "passage"

    def _not_retrieved(self) -> bool:
        if self.found:
            is_short = any(
                level == "missing"
                or (level == "partly" and (key in self.lacking or not self.stated))
                for key, level in self.found.items()
            )
            return is_short and not self.is_unanswerable
        if not self.found_nothing:
            return False
        if self.case.gold_answer is not None:
            return not self.is_unanswerable
        # Nobody has said that there is an answer to find, so declining may be right.
        return (self.answer_fails or self.case.answer is None) and not self.refuses

    def _refuses_needlessly(self) -> bool:
        if self.case.answer is None or self.is_correct:
            return False
        if self.found:
            could_answer = any(
                level == "found" and (key in self.lacking or not self.stated)
                for key, level in self.found.items()
            )
        elif self.is_wrong:
            could_answer = self.best_passage >= RELEVANT
        else:
            could_answer = self.best_passage == ANSWERS and not (self.of["answer"] or self.stated)
        return could_answer and self.refuses and not self.is_unanswerable

    def _misleading(self) -> str | None:
        """The id of a misleading passage that the answer repeats."""
        if self.is_correct:
            return None
        sources = [one.evidence_passage_id or self.case.copied_from for one in self.supported]
        if not self.claims and self.is_wrong:
            sources = [self.case.copied_from]
        for source in sources:
            if source and self.passages.get(source) == MISLEADS:
                return source
        # So does one that supports the very sentence that contradicts the gold answer, unless it
        # also holds the right facts: then the generator chose the wrong ones.
        wrong_at = [
            one.evidence_start
            for one in self.of["correctness"]
            if one.level == "contradicted" and one.evidence_start is not None
        ]
        for one in self.supported if wrong_at else ():
            source = one.evidence_passage_id
            is_wrong = any((one.start or 0) <= at < (one.end or 0) for at in wrong_at)
            if source and is_wrong and not self._holds_evidence(source):
                return source
        return None

    def _decoy(self) -> str | None:
        """A passage without the evidence, which the answer repeats while it misses every fact."""
        if not self.found or not self.stated or set(self.stated.values()) & {"stated", "partly"}:
            return None
        if any(one.level == "found" and not one.evidence_passage_id for one in self.of["recall"]):
            return None  # the evidence could be in any passage
        sources = (one.evidence_passage_id for one in self.supported)
        return next((one for one in sources if one and not self._holds_evidence(one)), None)

    def _holds_evidence(self, passage_id: str) -> bool:
        if not self.found:
            return self.passages.get(passage_id) == ANSWERS
        return any(
            one.evidence_passage_id == passage_id and one.level != "missing"
            for one in self.of["recall"]
        )

    def _made_up_by(self) -> str | None:
        """The rubric that shows it."""
        if self.claims:
            return "faithfulness" if self.claims & {"contradicted", "unsupported"} else None
        distorts = self.answer_fails and self.of["answer"][0].context_misuse
        return "answer" if distorts and not self.refuses else None

    def _not_used(self, *, is_made_up: bool) -> bool:
        if not self.is_wrong:
            return False
        # What an invention has replaced, or a low grade that it explains, is no second fault.
        lacking = {k for k in self.lacking if not (is_made_up and self.stated[k] == "contradicted")}
        if is_made_up and not lacking:
            return False
        if not self.found:
            was_there = self.best_passage >= RELEVANT
        elif self.stated:
            was_there = any(self.found.get(key) == "found" for key in lacking)
        else:
            was_there = set(self.found.values()) == {"found"}
        return was_there and not self.refuses and not self.is_unanswerable
