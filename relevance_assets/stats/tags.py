"""Which tags a loss may be put down to: those whose cases lost more than the other cases did."""

import math
from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import special

from relevance_assets.stats.paired import (
    Groups,
    Values,
    among,
    differences,
    rarest_split,
    units,
    unpaired_drop,
    variance,
)

CHANCE = 0.05  # that any tag stands out, where all cases lose alike
MOST = 0.8  # of the cases. A tag on more of them tells nobody where to look
_TESTED = 20  # the likeliest tags, since each test reads every case


def standing_out(
    before: Values,
    after: Values,
    tags: Mapping[Hashable, NDArray[np.intp]],
    *,
    paired: bool,
    groups: Groups = None,
) -> set[Hashable]:
    """Higher values are better, and NaN is no value. `tags` has the places of each one's cases."""
    # The change of a mean is a sum of signed means: one if the cases are paired, or else two.
    parts = [differences(before, after)] if paired else [-before, after]
    known = [~np.isnan(part) for part in parts]
    counts = [int(each.sum()) for each in known]
    means = [float(np.nansum(part)) / max(n, 1) for part, n in zip(parts, counts, strict=True)]
    excess: dict[Hashable, float] = {}
    for name, places in tags.items():
        own = [part[places[each[places]]] for part, each in zip(parts, known, strict=True)]
        if all(2 <= len(values) <= MOST * n for values, n in zip(own, counts, strict=True)):
            gap = sum(values.mean() - mean for values, mean in zip(own, means, strict=True))
            excess[name] = gap * math.sqrt(len(own[-1]))
    found = set()
    for name in sorted(excess, key=excess.__getitem__)[:_TESTED]:
        inside = np.zeros(len(before), dtype=bool)
        inside[tags[name]] = True
        if excess[name] < 0 and _chance(parts, inside, groups) * len(excess) <= CHANCE:
            found.add(name)
    return found


def _chance(parts: list[Values], inside: NDArray[np.bool_], groups: Groups) -> float:
    """That the cases inside would fall so far behind the rest, if the tag made no difference."""
    gap = noise = floor = 0.0
    for part in parts:
        known = ~np.isnan(part)
        own, rest = known & inside, known & ~inside
        sides = among(groups, rest), among(groups, own)
        if len(parts) == 1:
            floor = unpaired_drop(part[rest], part[own], *sides)
        floor = max(floor, rarest_split(units(part[rest], sides[0]), units(part[own], sides[1])))
        gap += part[own].mean() - part[rest].mean()
        noise += variance(part[known], among(groups, known)) * (1 / own.sum() + 1 / rest.sum())
    return max(floor, float(special.ndtr(gap / math.sqrt(noise)))) if noise else 1.0
