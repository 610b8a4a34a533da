"""The corrected mean: what people would have said of all cases, from their labels of a few.

It is PPI++ (Angelopoulos, Duchi and Zrnic, 2023), with a t interval.
"""

import numpy as np
from numpy.typing import ArrayLike

from relevance_assets.stats.agreement import Figure
from relevance_assets.stats.paired import Groups, Spread, among, mean, units, variance


def corrected_mean(
    labels: ArrayLike,
    grades: ArrayLike,
    others: ArrayLike,
    bounds: tuple[float, float],
    groups: Groups = None,
) -> Figure:
    """From cases' mean labels, the same cases' mean grades, and the other cases' mean grades.

    `groups` has the conversation of each labelled case, and then of each of the others.
    """
    said, judged, rest = (np.asarray(values, dtype=float) for values in (labels, grades, others))
    count, everything = len(said), np.concatenate([judged, rest])
    labelled, spread = among(groups, np.arange(count)), variance(everything)
    weight = 0.0  # how far the judge is leaned on: not at all, if it tells nothing
    if len(rest) and spread:
        covariance = float(np.cov(said, judged)[0, 1])
        weight = min(max(covariance / ((1 + count / len(rest)) * spread), 0.0), 1.0)
    value = mean(said) + (weight * (mean(rest) - mean(judged)) if weight else 0.0)
    error = variance(said - weight * judged, labelled) / count
    error += weight**2 * variance(everything, groups) / max(len(rest), 1)
    ends = Spread(error**0.5, units(said, labelled) - 1 - (weight > 0)).interval(value) or ()
    return Figure(*(float(np.clip(number, *bounds)) for number in (value, *ends)))
