"""Several gold answers, of which each is right alone: the one that is met best counts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING

from relevance_assets.domain.calls import Request
from relevance_assets.domain.cases import Case
from relevance_assets.domain.verdicts import Judgment, Verdict

if TYPE_CHECKING:
    from relevance_assets.rubrics.rubric import Rubric
    from relevance_assets.rubrics.units import Item

_NOT_COUNTED = Verdict(None, "It does not count, since another of the gold answers is met better.")


def gold_answers_of(case: Case | Request) -> Sequence[str]:
    """One or more. A case without a gold answer has a blank one."""
    return case.gold_answers or [case.gold_answer or ""]


def best_only(
    rubric: "Rubric", items: Sequence["Item"], judgments: Sequence[Judgment]
) -> Sequence[Judgment]:
    """For one case. The other gold answers' sentences get no value, and keep a raw grade."""
    if rubric.evidence is None or not any(item.gold_answer for item in items):
        return judgments
    grades = [one.verdict.score if one.verdict else None for one in judgments]
    values = defaultdict(list)
    for item, grade in zip(items, grades, strict=True):
        if grade:
            values[item.gold_answer].append(rubric.scale.level(grade).value)
    best = max(map(fmean, values.values()), default=0)
    return [
        replace(judgment, verdict=_NOT_COUNTED, raw_score=judgment.raw_score or grade)
        if grade and fmean(values[item.gold_answer]) < best
        else judgment
        for item, grade, judgment in zip(items, grades, judgments, strict=True)
    ]
