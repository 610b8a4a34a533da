"""The test of cases that newly fail, which gains in other cases can hide in a mean.

`changes` has 1 for each case that got worse, -1 for one that got better, 0 for one that stayed,
and NaN for one that can't be compared.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from relevance_assets.domain.findings import Outcome
from relevance_assets.stats.paired import Groups, Values
from relevance_assets.stats.slices import FEWEST

SHOWN, LIKELY = 1 / 16, 1 / 8  # the p of four, and of three, cases that got worse and none better


def outcome(share: float, p: float, allowed: float, *, strict: bool) -> Outcome:
    """`share`: the cases that got worse, less those that got better, of all."""
    if round(share - allowed, 9) <= 0:
        return "pass"
    if round(p - SHOWN, 9) <= 0:
        return "fail"
    may_be_chance = round(p - LIKELY, 9) > 0 and round(share - 2 * allowed, 9) <= 0
    return "pass" if may_be_chance and not strict else "inconclusive"


def gathered(
    changes: Values, slices: Mapping[str, NDArray[np.intp]], groups: Groups = None
) -> Iterator[tuple[str, float]]:
    """The slices in which half of the cases newly fail, and over twice the share of the others.

    Each comes with the chance that as many of all such cases would fall into any one slice.
    """
    known = ~np.isnan(changes)
    unit = np.arange(len(changes)) if groups is None else groups
    signs = np.sign(np.bincount(unit[known], changes[known], unit.max(initial=0) + 1))
    total, worse = len(np.unique(unit[known])), int((signs > 0).sum())
    if worse < FEWEST:
        return
    members = {name: np.unique(unit[places[known[places]]]) for name, places in slices.items()}
    looked_at = {name: own for name, own in members.items() if FEWEST <= len(own) <= 2 * worse}
    for name, own in looked_at.items():
        size, net, inside = len(own), signs[own].sum(), int((signs[own] > 0).sum())
        others = (signs.sum() - net) / max(total - size, 1)
        if net >= FEWEST and size <= min(2 * net, total / 2) and net / size > 2 * others:
            yield name, min(1.0, len(looked_at) * _at_least(inside, size, worse, total))


def _at_least(inside: int, size: int, worse: int, total: int) -> float:
    """The hypergeometric tail: of `size` cases drawn from `total`, `inside` among the `worse`."""

    def log_ways(among: int, chosen: int) -> float:
        return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)

    return sum(
        math.exp(log_ways(worse, n) + log_ways(total - worse, size - n) - log_ways(total, size))
        for n in range(inside, min(size, worse) + 1)
    )
