"""Slices: the cases that share a tag's value, which can collapse while the whole mean holds."""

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
    places: NDArray[np.intp]  # of its cases, the largest loss first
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
        worst_first = places[np.argsort(own, kind="stable")]
        yield Collapse(name, worst_first, before[places].mean(), after[places].mean(), p)


def _rest_held(own: Values, others: Values) -> bool:
    others = others[~np.isnan(others)]
    return 4 * len(others) >= len(own) and unpaired_drop(others, own) <= 0.01
