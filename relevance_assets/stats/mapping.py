"""Takes a judge's steady bias out, by giving its grades the same spread as the labels have.

It is equipercentile equating. If the judge's 4s are the middle of its grades, a 4 counts as the
label in the middle of the labels. No two items ever change places.
"""

import numpy as np
from numpy.typing import ArrayLike

from relevance_assets.domain.review import FOR_FIT
from relevance_assets.stats import agreement
from relevance_assets.stats.agreement import Grades, Pairs

FEWEST_ITEMS, FEWEST_CASES = FOR_FIT
ENOUGH_ITEMS = 100  # more labels than this add little
# A grade given less often stays. The labels of a good system say nothing of its worst grade,
# which must still show when the system breaks.
FEWEST_OF_A_GRADE = 3
FOLDS = 5
CUT_STEP = 0.01


def can_fit(pairs: Pairs) -> bool:
    cases = np.asarray(pairs.cases)
    return len(cases) >= FEWEST_ITEMS and len(np.unique(cases)) >= FEWEST_CASES


def fit(pairs: Pairs, lowest: int = 1) -> tuple[int, ...]:
    """What each grade should count as. Nothing moves to or from a grade below `lowest`.

    Where that would not bring the grades closer to these labels, each grade stays.
    """
    levels, grades = pairs.scale.grades, np.asarray(pairs.grades, dtype=int)
    free = grades >= lowest
    labels = np.sort(pairs.nearest[free].clip(min=lowest))
    counts = np.bincount(grades[free], minlength=len(levels) + 1)
    middles = counts.cumsum() - counts + (counts - 1) // 2
    seen = {g: int(labels[middles[g]]) for g in levels if counts[g] >= FEWEST_OF_A_GRADE}
    mapping = []
    for grade in levels:
        floor = max((to for other, to in seen.items() if other <= grade), default=1)
        ceiling = min((to for other, to in seen.items() if other >= grade), default=len(levels))
        mapping.append(min(max(grade, floor), ceiling))
    mapped = apply(tuple(mapping), grades)
    gain = _gain(pairs, mapped)
    return tuple(mapping if gain and gain > 0 and len(set(mapped)) > 1 else levels)


def apply(mapping: tuple[int, ...], grades: ArrayLike) -> Grades:
    return np.asarray(np.take(mapping, np.asarray(grades, dtype=int) - 1), dtype=np.int64)


def expected_gain(raw: Pairs, current: ArrayLike, lowest: int = 1) -> float | None:
    """How much higher alpha would be with a fitted mapping than with the `current` grades.

    Each case is mapped by what the other cases' labels say, so luck in the fit earns nothing.
    """
    if not can_fit(raw):
        return None
    folds = np.unique(np.asarray(raw.cases), return_inverse=True)[1] % FOLDS
    mapped = np.array(raw.grades, dtype=int)
    for fold in range(FOLDS):
        own = folds == fold
        mapped[own] = apply(fit(raw.only(~own), lowest), mapped[own])
    return _gain(raw._replace(grades=current), mapped)


def fit_cuts(
    scores: ArrayLike, floors: ArrayLike, labels: ArrayLike, cuts: tuple[float, ...], lowest: int
) -> tuple[float, ...]:
    """Rising cuts of a score, at which each grade is given as often as people gave it.

    The first cut leads from the grade `lowest` to the next. An item's grade is at least its floor,
    whatever its score. One of today's `cuts` stays if the labels are all on one side of it.
    """
    values, least, said = np.asarray(scores, float), np.asarray(floors), np.asarray(labels)
    found: dict[int, float] = {}
    for place in range(len(cuts)):
        grade = lowest + place + 1
        ordered, below = np.sort(values[least < grade]), int((said < grade).sum())
        if len(ordered) and FEWEST_OF_A_GRADE <= below <= len(said) - FEWEST_OF_A_GRADE:
            ordered = np.append(ordered, ordered[-1] + 1)
            below = min(below, len(ordered) - 1)
            found[place] = float(ordered[below - 1] + ordered[below]) / 2
    rising: list[float] = []
    for place, cut in enumerate(cuts):
        room = [
            later - (other - place) * CUT_STEP for other, later in found.items() if other > place
        ]
        wanted = found.get(place, min([cut, *room]))
        rising.append(round(max([wanted, *(last + CUT_STEP for last in rising[-1:])]), 2))
    return tuple(rising)


def _gain(pairs: Pairs, grades: ArrayLike) -> float | None:
    before, after = agreement.alpha(pairs), agreement.alpha(pairs._replace(grades=grades))
    return None if before is None or after is None else after - before
