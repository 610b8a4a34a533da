"""Slices: the cases that share a tag's value, which can collapse while the whole mean holds."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from relevance_assets.domain.metrics import Metric
from relevance_assets.stats.paired import (
    Groups,
    Values,
    among,
    differences,
    sign_flip,
    unpaired_drop,
    variance,
)

FEWEST = 3  # cases; a tag that names single cases is no slice
COLLAPSE = 2.5  # times the metric's default margin: half a grade


@dataclass(frozen=True)
class Collapse:
    name: str  # TAG=VALUE
    cases: int
    fallen: NDArray[np.intp]  # the places of those that lost, the largest loss first
    before: float
    after: float
    p: float  # allows for every slice that was looked at


def collapses(
    before: Values,
    after: Values,
    slices: Mapping[str, NDArray[np.intp]],
    *,
    metric: Metric,
    margin: float,
    groups: Groups = None,
) -> Iterator[Collapse]:
    """The slices that lost far more than the margin, and over twice what the other cases did."""
    gains = metric.sign * differences(before, after)
    known, limit = ~np.isnan(gains), max(COLLAPSE * metric.margin, margin)
    scored = {name: places[known[places]] for name, places in slices.items()}
    # A slice that moved too little to collapse, whichever way its cases went, can raise no false
    # alarm, and so takes no share of the level.
    moved = {
        name: places
        for name, places in scored.items()
        if FEWEST <= len(places) < known.sum() and np.abs(gains[places]).mean() >= limit
    }
    total, squares = np.nansum(gains), np.nansum(gains**2)
    by_count = dict(gathered(np.sign(-gains) * (np.abs(gains) >= limit), slices, groups))
    redrawn = 2 * variance(before[known]) if moved else 0.0
    for name, places in moved.items():
        own, together, others = gains[places], among(groups, places), known.sum() - len(places)
        # Where everything fell, naming the slices that chance put lowest would mislead.
        if own.mean() > min(-limit, 2 * (total - own.sum()) / others - limit / 2):
            continue
        # Nor does a tag on most cases explain a loss, unless enough others show that they held.
        if others < len(own) and not _rest_held(own, np.delete(gains, places)):
            continue
        # Signs alone can't single out a few cases among many slices. Their size can: it is set
        # against outputs drawn anew from the baseline's, the most that a harmless release changes.
        noise = max(redrawn, (squares - (own**2).sum()) / others, (metric.collapse / 3) ** 2)
        lengths = np.ones(len(own)) if together is None else np.bincount(together)
        by_size = float(special.ndtr(own.sum() / np.sqrt(noise * (lengths**2).sum())))
        p = min(1.0, 2 * len(moved) * min(by_size, sign_flip(own, "less", together)))
        if own.mean() <= -metric.collapse / 2 or own.max() <= -limit:  # too grave to ask that much
            p = min(p, by_count.get(name, 1.0))
        fallen = places[np.argsort(own, kind="stable")][: (own < 0).sum()]
        yield Collapse(name, len(own), fallen, before[places].mean(), after[places].mean(), p)


def _rest_held(own: Values, others: Values) -> bool:
    others = others[~np.isnan(others)]
    return 4 * len(others) >= len(own) and unpaired_drop(others, own) <= 0.01


def gathered(
    changes: Values, slices: Mapping[str, NDArray[np.intp]], groups: Groups = None
) -> Iterator[tuple[str, float]]:
    """The slices in which half of the cases newly fail, and over twice the share of the others.

    `changes` has 1 for a case that got worse, -1 for one that got better, and NaN if unknown.
    Each slice comes with the chance that as many of the worse cases would gather in any one.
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
