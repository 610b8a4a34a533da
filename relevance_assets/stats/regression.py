"""The gate's test of one metric: no worse than the baseline, worse, or too few cases to say."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from relevance_assets.domain.findings import Outcome
from relevance_assets.domain.metrics import Metric
from relevance_assets.stats.paired import (
    Groups,
    Values,
    among,
    differences,
    mean,
    mean_spread,
    sign_flip,
    units,
    unpaired_drop,
    unpaired_spread,
    variance,
)
from relevance_assets.stats.readings import align, can_pair

# The levels at which a loss counts as shown.
FALSE_FAILURES = 0.04  # the gated metrics together
GUARD_ALPHA = 0.001  # each of the guards on evidence
SLICE_ALPHA = 0.005  # all slices together
NEWLY_FAILING_ALPHA = 0.01  # each way to fail
# The p of four, and of three, cases that got worse while none got better.
FOUR_IN_A_ROW, THREE_IN_A_ROW = 1 / 16, 1 / 8
CONFIDENCE = 0.95
POWER = 0.8  # how surely `cases_needed` would decide


@dataclass(frozen=True)
class Regression:
    """`change` and `bound` are in the metric's own direction, and None with nothing to compare."""

    outcome: Outcome
    change: float | None
    bound: float | None  # the worst change that is plausible: an upper bound if lower is better
    p: float | None  # one-sided, for a loss
    n: int  # the pairs; unpaired, the cases of the smaller reading
    paired: bool
    cases_needed: int | None = None  # in all, not more; unpaired, in each reading


def gate_alpha(number_of_metrics: int) -> float:
    """The level for each gated metric."""
    return FALSE_FAILURES / max(number_of_metrics, 1)


def check(
    rescored: pd.Series,
    current: pd.Series,
    *,
    metric: Metric,
    margin: float,
    alpha: float,
    identical: bool = False,
    strict: bool = False,
    groups: Groups = None,
) -> Regression:
    """Pass by `_passes`; if not, fail if some loss is shown.

    `rescored` is the baseline's outputs under today's judge. `identical` says that the current
    outputs are those very ones. With `groups`, both must list the same cases in the same order.
    """
    sign = 1 if metric.higher_is_better else -1
    before, after = (sign * values for values in align(rescored, current))
    in_before, in_after = ~np.isnan(before), ~np.isnan(after)
    shared = in_before & in_after
    paired = can_pair(int(shared.sum()), int(in_before.sum()), int(in_after.sum()))

    # The bound counts one imagined collapse, since a small sample often holds none of a rare one.
    if paired:
        gains = differences(before[shared], after[shared])
        together = among(groups, shared)
        n, gain, noise = len(gains), mean(gains), variance(gains, together)
        p, turns = sign_flip(gains, "less", together), n / units(gains, together)
        wary = _with_collapse(gains, together, -metric.collapse)
        bound = mean(wary[0]) - mean_spread(*wary).reach(CONFIDENCE)
    else:
        before, after = before[in_before], after[in_after]
        old, new = among(groups, in_before), among(groups, in_after)
        n = min(len(before), len(after))
        if min(units(before, old), units(after, new)) < 2:
            change = sign * (mean(after) - mean(before)) + 0.0 if n else None
            if identical:
                return Regression("pass", change, None, None, n, paired)
            fewest = _cases_needed(0, 0, n, metric.collapse, margin, alpha, strict)
            return Regression("inconclusive", change, None, None, n, paired, fewest)
        gain, noise = mean(after) - mean(before), variance(before, old) + variance(after, new)
        p, turns = unpaired_drop(before, after, old, new), len(after) / units(after, new)
        after, new = _with_collapse(after, new, mean(before) - metric.collapse)
        doubt = unpaired_spread(before, after, old, new).reach(CONFIDENCE)
        bound = mean(after) - mean(before) - doubt

    if identical:
        bound = gain  # nothing was sampled, so there is no doubt to allow for
    outcome: Outcome = "inconclusive"
    if identical or _passes(gain, bound, margin, strict):
        outcome = "pass"
    elif p <= alpha:
        outcome = "fail"
    needed = None
    if outcome == "inconclusive":
        have = round(n / turns)  # in conversations, and so is the noise below
        needed = math.ceil(
            turns * _cases_needed(gain, noise / turns, have, metric.collapse, margin, alpha, strict)
        )
    # Adding zero turns -0.0 into 0.0.
    return Regression(outcome, sign * gain + 0.0, sign * bound + 0.0, p, n, paired, needed)


def _passes(
    gain: float | Values, bound: float | Values, margin: float, strict: bool
) -> NDArray[np.bool_]:
    """A loss of the margin is ruled out. Or, unless strict: half is measured, and twice ruled out.

    Fifty cases seldom rule out the margin itself, even where nothing got worse.
    """
    is_small = np.round(gain, 9) >= -margin / 2
    return np.asarray(np.greater(bound, np.where(is_small & (not strict), -2 * margin, -margin)))


def check_newly_failing(
    changes: Values, allowed: float, *, strict: bool, groups: Groups = None
) -> tuple[Outcome, float]:
    """The outcome and its p. A change is 1 for a case that got worse, and -1 for a better one."""
    share, p = round(float(np.nanmean(changes)), 9), sign_flip(-changes, "less", groups)
    if share <= round(allowed, 9):
        return "pass", p
    # Noise goes both ways. Where no case got better, there is little of it, and few cases tell.
    if p <= (NEWLY_FAILING_ALPHA if (changes < 0).any() else FOUR_IN_A_ROW):
        return "fail", p
    may_be_chance = round(p, 9) > THREE_IN_A_ROW and share <= round(2 * allowed, 9)
    return "pass" if may_be_chance and not strict else "inconclusive", p


def _with_collapse(values: Values, groups: Groups, collapse: float) -> tuple[Values, Groups]:
    """With one more case, or one more conversation of the usual length, that has this value."""
    if groups is None:
        return np.append(values, collapse), None
    turns = round(len(values) / units(values, groups))
    return np.append(values, [collapse] * turns), np.append(groups, [groups.max() + 1] * turns)


def _likely_bound(gain: float, noise: float, n: Values, collapse: float) -> Values:
    """The bound that `n` cases with this mean and variance would reach 80% of the time."""
    wary_mean = (n * gain - collapse) / (n + 1)
    wary_variance = noise * (n - 1) / n + (gain + collapse) ** 2 / (n + 1)
    bound = wary_mean - special.stdtrit(n, CONFIDENCE) * np.sqrt(wary_variance / (n + 1))
    return np.asarray(bound - special.ndtri(POWER) * np.sqrt(noise / n))


def _cases_needed(
    gain: float, noise: float, have: int, collapse: float, margin: float, alpha: float, strict: bool
) -> int:
    """The fewest cases that would probably pass or fail, if they had this mean and variance."""
    n = np.unique(np.ceil((have + 1) * 1.01 ** np.arange(2000)))
    luck = special.ndtri(POWER) * np.sqrt(noise / n)
    passes = _passes(gain - luck, _likely_bound(gain, noise, n, collapse), margin, strict)
    fails = gain + luck < special.ndtri(alpha) * math.sqrt(noise + gain**2) / np.sqrt(n)
    fails &= n >= -math.log2(alpha)  # fewer signs can't reach alpha, even if all are losses
    decided = n[passes | fails]
    return int(decided[0] if len(decided) else n[-1])
