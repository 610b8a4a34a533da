"""Whether a model changed behind its name, from stored requests that it judged again."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from relevance_assets.stats.paired import sign_flip

Grades = Sequence[Sequence[float]]  # for each request, the grades of its items


SPREAD_SHARE = 0.2  # of alpha; the mean has the rest
LEANS_FROM, LEANS_SHARE = 3, 0.75  # requests that moved one way, less those that moved the other


@dataclass(frozen=True)
class Shift:
    mean: float  # fresh minus stored, in grades an item; near 0 if only the spread moved
    p: float  # allows for each of the tests behind it
    moved: bool
    n: int  # the items compared


def judge_moved(stored: Grades, fresh: Grades, alpha: float) -> Shift:
    """Test one rubric's canary, for a change in the grades' mean or in their spread.

    An unchanged model makes a request's two replies interchangeable, however noisy it is. A
    request is flipped whole, since the grades in one reply may err together. One whose replay
    failed, and so lacks grades, is not compared.
    """
    pairs = [(old, new) for old, new in zip(stored, fresh, strict=True) if len(old) == len(new)]
    request = [number for number, (old, _) in enumerate(pairs) for _ in old]
    if not request:
        return Shift(0.0, 1.0, False, 0)
    before = np.array([grade for old, _ in pairs for grade in old])
    after = np.array([grade for _, new in pairs for grade in new])
    centre = round((before + after).mean()) / 2  # of both, so that no flip moves it
    p_mean, p_spread = (
        sign_flip(np.bincount(request, changes))
        for changes in (after - before, np.abs(after - centre) - np.abs(before - centre))
    )
    p = min(1.0, p_mean / (1 - SPREAD_SHARE), p_spread / SPREAD_SHARE)
    return Shift(float((after - before).mean()), p, p <= alpha, len(request))


def leans(canaries: Sequence[tuple[Grades, Grades]]) -> bool:
    """Whether nearly all requests, or of one rubric's, moved the same way.

    It is a hint, where they are too few for a test.
    """
    by_rubric = [
        [np.sign(sum(new) - sum(old)) for old, new in zip(*each, strict=True) if old]
        for each in canaries
    ]
    return any(
        abs(sum(ways)) >= max(LEANS_FROM, LEANS_SHARE * len(ways))
        for ways in (*by_rubric, list(chain(*by_rubric)))
    )


def model_moved(canaries: Sequence[tuple[Grades, Grades]], alpha: float) -> Shift:
    """Test the (stored, fresh) canaries of the rubrics that share a model. `alpha` is for all.

    Half of it goes to the pool, which sees a common shift best. The rubrics share the rest, so
    that a shift in one alone, or shifts that cancel, are still seen.
    """
    stored = [grades for each, _ in canaries for grades in each]
    fresh = [grades for _, each in canaries for grades in each]
    pool = judge_moved(stored, fresh, alpha)
    alone = [shift for each in canaries if (shift := judge_moved(*each, alpha)).n]
    if len(alone) < 2:
        return pool
    p = min(1.0, 2 * pool.p, *(2 * len(alone) * shift.p for shift in alone))
    return Shift(pool.mean, p, p <= alpha, pool.n)
