"""What became of each of the baseline's cases.

A case that can't be compared is never left out: it counts as the worst that it could be.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from relevance_assets.domain.findings import Gap
from relevance_assets.domain.metrics import Metric
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift.comparison import Comparison, decided
from relevance_assets.stats.paired import Values

Mask = NDArray[np.bool_]
MAY_LEAVE = 0.04  # of the baseline's cases, as a dataset is kept up


def too_few(part: float, whole: float) -> bool:
    return bool(part < round(MIN_COVERAGE * whole, 9))


def removed(comparison: Comparison) -> Mask:
    """For each of `comparison.cases`, whether only the baseline asks its question."""
    cases = comparison.cases
    edited = cases.index.isin(list(comparison.edited.values()))
    return np.asarray(~cases["in_current"] & ~edited)


def may_leave(comparison: Comparison) -> Mask:
    """The removed cases, if they are few enough to do without. Otherwise none."""
    gone, share = removed(comparison), 1 - MIN_COVERAGE if comparison.is_strict else MAY_LEAVE
    return gone & bool(gone.sum() <= round(share * len(comparison.stored.cases), 9))


def todays(comparison: Comparison, rows: pd.DataFrame) -> pd.DataFrame:
    """Today's rows, with those of a case whose gold answer changed also in its old place."""
    if not comparison.edited:
        return rows
    keys, places = rows.index, np.arange(len(rows))
    new, old = zip(*comparison.edited.items(), strict=True)
    places[keys.get_indexer(pd.Index(old))] = keys.get_indexer(pd.Index(new))
    return rows.iloc[places].set_axis(keys)


def abstained(rows: pd.DataFrame, about: Metric) -> Mask:
    """The cases that lack a value by the metric's nature, and not because a judgment failed."""
    if not about.optional or math.isinf(about.worst):
        return np.zeros(len(rows), dtype=bool)
    return np.asarray(rows["value"].isna() & ~(rows["scored"] < rows["total"]))


@dataclass(frozen=True)
class Account:
    """One metric, for each of `comparison.cases`. NaN where the baseline had nothing to lose."""

    before: Values
    after: Values
    gaps: dict[Gap, int]  # how many cases can't be compared, by why not
    unknown: int  # those of them that may have any value at all, but for those that may leave

    @property
    def cases(self) -> int:
        return int((~np.isnan(self.before)).sum())

    @property
    def is_short(self) -> bool:
        return too_few(self.cases - self.unknown, self.cases)


def account(comparison: Comparison, name: str) -> Account:
    about, cases, gone = comparison.about(name), comparison.cases, removed(comparison)
    first, old, new = comparison.rows(name, like_for_like=True)
    new, no_outputs = todays(comparison, new), todays(comparison, cases)["no_outputs"].to_numpy()
    stored, before, after = (decided(rows, about).to_numpy(copy=True) for rows in (first, old, new))
    expected = ~np.isnan(stored) | ~np.isnan(before)

    # No value is the worst value, on both sides: so refusals that come and go cancel out.
    silent = abstained(new, about) & ~gone & ~no_outputs
    was_silent = abstained(old, about) & cases["in_baseline"].to_numpy() & ~np.isnan(after)
    before[was_silent], after[silent] = about.worst, about.worst
    if about.rubric and not about.reads_ids:
        same = cases["same"].to_numpy() & expected
        before[same] = after[same] = np.where(np.isnan(before), stored, before)[same]
        silent &= ~same

    lacking, unread = expected & np.isnan(after), expected & np.isnan(before) & ~np.isnan(after)
    judged = new["total"].notna().to_numpy()
    edited = expected & ~cases["in_current"].to_numpy() & ~gone & ~lacking
    gaps: dict[Gap, Mask] = {
        "removed": lacking & gone,
        "no_outputs": lacking & ~gone & ~judged,
        "no_verdict": lacking & judged,
        "baseline_not_graded": unread,
        "no_value": expected & silent,
        "new_gold_answer": edited,
    }
    best = about.best if math.isfinite(about.best) else stored
    before = np.where(expected & np.isnan(before), np.where(unread, best, stored), before)
    worst = about.worst if math.isfinite(about.worst) else before - about.sign * about.collapse
    after = np.where(lacking, worst, after)
    # An easier gold answer is no gain, but it may be what made these grades differ: so such cases
    # count for what they lost together, and for no more.
    if edited.any() and about.sign * (after - before)[edited].sum() > 0:
        after[edited] = before[edited]
    after[np.isnan(before)] = np.nan
    counts = {why: int(found.sum()) for why, found in gaps.items() if found.any()}
    return Account(before, after, counts, int(((lacking | unread) & ~may_leave(comparison)).sum()))
