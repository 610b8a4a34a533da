"""The test of a candidate judge against the current one, on the same labelled holdout items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from relevance_assets.domain.cases import Label
from relevance_assets.domain.review import FOR_TEST
from relevance_assets.domain.scales import Scale
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.rubrics import Rubric
from relevance_assets.stats import agreement
from relevance_assets.stats.agreement import Pairs

MARGIN = 0.05  # the loss in alpha that the interval must rule out


class LabelledGrade(NamedTuple):
    """A labelled item, with what a judge made of it."""

    group: str  # its conversation, or else its case
    label: Label
    grade: int | None  # None: the judge failed or abstained
    failed: bool = False
    by_rule: bool = False  # so no mapping applies to it


@dataclass(frozen=True)
class PromotionRow:
    """For one rubric. The table `promotions` has the same columns."""

    accepted: bool
    reason: str
    n: int = 0
    cases: int = 0
    current_agreement: float | None = None
    candidate_agreement: float | None = None
    current_alpha: float | None = None
    candidate_alpha: float | None = None
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    current_model: str = ""
    current_version_id: str = ""
    candidate_model: str = ""
    candidate_version_id: str = ""
    candidate_prompt: str | None = None
    candidate_fit: str | None = None


class Ground(Enum):
    """Why a candidate is accepted or refused. `present/promotion.py` words it."""

    BETTER = auto()
    AS_GOOD = auto()
    WORSE = auto()
    MAY_BE_WORSE = auto()
    NO_BETTER_THAN_CHANCE = auto()
    TOO_MANY_FAILURES = auto()
    FAULTS_PASSED_OVER = auto()
    TOO_FEW_ITEMS = auto()
    ONE_LABEL = auto()
    ONE_GRADE = auto()
    LABELS_ALIKE = auto()


@dataclass(frozen=True)
class Ruling:
    ground: Ground
    figures: PromotionRow  # as yet without its reason
    items: int  # all of the holdout's labelled ones
    failed: int  # those on which the candidate gave no valid verdict
    avoided: int  # how many more of the faults it abstained on than the current judge did
    grades: list[int]  # the different ones that it gave


def pairs_of(graded: Sequence[LabelledGrade], scale: Scale) -> Pairs:
    """Of items that all have a grade."""
    low, high = ([one.label[end] for one in graded] for end in (0, 1))
    grades = [one.grade or 0 for one in graded]
    return Pairs([one.group for one in graded], low, high, grades, scale)


def compare(
    rubric: Rubric, before: Sequence[LabelledGrade], after: Sequence[LabelledGrade]
) -> Ruling:
    """`before` and `after` are the two judges' grades of the same items, in the same order."""
    scale = rubric.scale
    both = [(old, new) for old, new in zip(before, after, strict=True) if old.grade and new.grade]
    current, candidate = (pairs_of([pair[side] for pair in both], scale) for side in (0, 1))
    gain = agreement.alpha_gain(current, candidate.grades)
    found = PromotionRow(
        accepted=False,
        reason="",
        n=len(both),
        cases=len({old.group for old, _ in both}),
        current_agreement=agreement.share_agreed(agreement.confusion(current), scale),
        candidate_agreement=agreement.share_agreed(agreement.confusion(candidate), scale),
        current_alpha=agreement.alpha(current),
        candidate_alpha=agreement.alpha(candidate),
        gain=gain.value,
        gain_low=gain.low,
        gain_high=gain.high,
    )
    failed, grades = sum(one.failed for one in after), np.unique(np.asarray(candidate.grades))
    avoided = _faults_passed_over(after, scale) - _faults_passed_over(before, scale)
    if len(after) - failed < MIN_COVERAGE * len(after):
        ground = Ground.TOO_MANY_FAILURES
    elif avoided > (1 - MIN_COVERAGE) * len(after):
        ground = Ground.FAULTS_PASSED_OVER
    elif FOR_TEST.missing([old.group for old, _ in both]):
        ground = Ground.TOO_FEW_ITEMS
    elif len({old.label for old, _ in both}) == 1:
        ground = Ground.ONE_LABEL
    elif len(grades) == 1:
        ground = Ground.ONE_GRADE
    elif found.candidate_alpha is None or gain.value is None or gain.low is None:
        ground = Ground.LABELS_ALIKE
    else:
        ground = _by_agreement(found.candidate_alpha, gain.value, gain.low)
    found = replace(found, accepted=ground in (Ground.BETTER, Ground.AS_GOOD))
    return Ruling(ground, found, len(after), failed, avoided, grades.tolist())


def _faults_passed_over(graded: Sequence[LabelledGrade], scale: Scale) -> int:
    """Items that a judge abstained on are in no statistic, so it could gain by avoiding them."""
    abstained = (one for one in graded if not one.grade and not one.failed)
    return sum(one.label.high < scale.passing for one in abstained)


def _by_agreement(alpha: float, gain: float, least_gain: float) -> Ground:
    if gain < 0:
        return Ground.WORSE
    if least_gain <= -MARGIN:
        return Ground.MAY_BE_WORSE
    if alpha <= 0:
        return Ground.NO_BETTER_THAN_CHANCE
    return Ground.BETTER if least_gain > 0 else Ground.AS_GOOD
