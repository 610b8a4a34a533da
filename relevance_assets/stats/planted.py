"""Whether damage lowers a judge's grades more than a harmless change does."""

from collections import Counter
from collections.abc import Sequence
from math import comb


def chance_of_falls(damaged: Sequence[int], harmless: Sequence[int]) -> float:
    """How likely the damaged items are to lose this many grades, if the judge can't tell them.

    Items that were picked for a good grade fall by chance when they are read again, so the falls
    are held against those of a control, and not against zero. It is an exact permutation test.
    """
    size = len(damaged)
    # For each number of items, how many ways there are to choose them with each total.
    ways = [Counter({0: 1}), *(Counter[int]() for _ in damaged)]
    for fall in (*damaged, *harmless):
        for chosen in range(size, 0, -1):
            ways[chosen].update({total + fall: n for total, n in ways[chosen - 1].items()})
    as_large = sum(n for total, n in ways[size].items() if total >= sum(damaged))
    return as_large / comb(size + len(harmless), size)
