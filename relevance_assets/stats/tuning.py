"""What a smaller top-k, or a cut-off on the retriever's score, would keep and let in.

Both functions take one evaluation's passages: case_id, rank, grade (null: failed), and for the
cut-off retriever_score.
"""

from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np
import pandas as pd

from relevance_assets.domain.cases import NOISE, RELEVANT

KEEP = 0.95
KEEP_HITS = 0.98  # of the cases that have a relevant passage, since the gate stops a greater loss
MIN_RELEVANT = 20  # with fewer, 95% means all of them, and one passage decides
_POINTS = 100
_SORTED = 0.9  # the share of steps down the ranks that must go one way to show a score's direction


@dataclass(frozen=True)
class Point:
    """One setting. A share is None where there was nothing of that kind to keep."""

    value: float  # k, or the cut-off, which itself is kept
    passages_per_case: float  # among the cases that retrieved any
    relevant_kept: float | None  # the share of the relevant passages retrieved
    noise_let_in: float | None  # the share of the noise retrieved
    hits_kept: float | None  # of the cases with a relevant passage, the share that keep one


@dataclass(frozen=True)
class Curve:
    points: tuple[Point, ...]  # the strictest first; at most about 100
    recommended: Point | None  # None with too few relevant passages, or a score of unclear meaning
    relevant: int  # passages
    keeps_higher: bool  # False for k and for a distance: what is at or under the value stays
    passages: int
    failed: int  # counted in passages_per_case, and in none of the shares
    left_out: int  # passages with no retriever_score


def top_k_curve(passages: pd.DataFrame) -> Curve | None:
    """None if there are no passages."""
    return _curve(passages, _floats(passages["rank"]), keeps_higher=False)


def cutoff_curve(passages: pd.DataFrame) -> Curve | None:
    """None if no passage has a retriever_score, which may be a similarity or a distance."""
    higher_is_better = _higher_is_better(passages)
    score = _floats(passages["retriever_score"])
    curve = _curve(passages, score, keeps_higher=higher_is_better is not False)
    if curve and higher_is_better is None:
        return replace(curve, recommended=None)
    return curve


def _higher_is_better(passages: pd.DataFrame) -> bool | None:
    """From the order of each case's passages or, where that doesn't tell, from their grades."""
    score, rank = _floats(passages["retriever_score"]), _floats(passages["rank"])
    ordered = pd.DataFrame({"score": score, "case": passages["case_id"].to_numpy()})
    steps = ordered.iloc[np.argsort(rank)].groupby("case")["score"].diff()
    falls, rises = int((steps < 0).sum()), int((steps > 0).sum())
    if falls + rises and max(falls, rises) >= _SORTED * (falls + rises):
        return falls > rises
    ranks = pd.DataFrame({"score": score, "grade": _floats(passages["grade"])}).dropna().rank()
    if ranks.nunique().min() < 2:
        return None
    correlation = float(ranks["score"].corr(ranks["grade"]))
    # By chance alone, Spearman's correlation stays within about 2 / sqrt(n) of zero.
    return correlation > 0 if abs(correlation) * np.sqrt(len(ranks) - 1) > 2 else None


def _rounded_up(limit: float, below: float) -> float:
    """`limit` in as few digits as keep it under the next value, so that it keeps the same."""
    for digits in range(4, 17):
        if (short := float(Context(digits, ROUND_CEILING).plus(Decimal(repr(limit))))) < below:
            return short
    return limit


def _floats(column: pd.Series) -> np.ndarray:
    return np.asarray(column.astype("Float64").to_numpy(float, na_value=np.nan))


def _curve(passages: pd.DataFrame, values: np.ndarray, *, keeps_higher: bool) -> Curve | None:
    known = np.isfinite(values)
    if not known.any():
        return None
    sign = -1 if keeps_higher else 1
    cost, grade = sign * values[known], _floats(passages["grade"])[known]
    case, cases = pd.factorize(passages["case_id"][known])
    is_relevant = grade >= RELEVANT
    everything, relevant, noise = map(np.sort, (cost, cost[is_relevant], cost[grade <= NOISE]))
    hits = np.sort(pd.Series(cost[is_relevant]).groupby(case[is_relevant]).min())

    def point(limit: float) -> Point:
        def kept(among: np.ndarray) -> int:
            return int(np.searchsorted(among, limit, side="right"))

        shares = (kept(of) / len(of) if len(of) else None for of in (relevant, noise, hits))
        return Point(sign * float(limit), kept(everything) / len(cases), *shares)

    limits = np.unique(cost)
    if len(limits) > _POINTS:
        limits = np.quantile(limits, np.linspace(0, 1, _POINTS), method="nearest")
    recommended = None
    if len(relevant) >= MIN_RELEVANT:
        exact = best = max(
            float(np.quantile(costs, share, method="inverted_cdf"))
            for costs, share in ((relevant, KEEP), (hits, KEEP_HITS))
        )
        if exact < everything[-1]:
            best = _rounded_up(exact, below=everything[everything > exact][0])
        limits, recommended = np.union1d(limits[limits != exact], [best]), point(best)
    return Curve(
        points=tuple(map(point, limits)),
        recommended=recommended,
        relevant=len(relevant),
        keeps_higher=keeps_higher,
        passages=len(cost),
        failed=int(np.isnan(grade).sum()),
        left_out=int((~known).sum()),
    )
