"""The gate's test of one metric against the baseline."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from relevance_assets.domain.findings import Finding, Kind
from relevance_assets.drift.accounting import account, too_few
from relevance_assets.drift.comparison import Comparison
from relevance_assets.stats.regression import GUARD_ALPHA, Regression, check


def regression(comparison: Comparison, name: str, alpha: float) -> Finding:
    """Passes only if a loss of the margin is ruled out, over all of the baseline's cases."""
    if not comparison.has(name):
        return Finding("regression", name, "inconclusive", "not_measured", metric=name)
    values, test = comparison.readings(name), _test(comparison, name, alpha)
    before, after = values["rescored"], values["current"]
    identical = comparison.identical and not (after - before).abs().gt(0).any()
    tested = test(before, after, identical=identical)
    found = _finding("regression", comparison, name, tested)
    if found.outcome == "fail":
        return _unless_the_judge_did_it(comparison, found, alpha)

    unsure = partial(replace, found, outcome="inconclusive")
    books, earlier = account(comparison, name), comparison.rows(name)[1]
    scored, total = int(earlier["scored"].sum()), int(earlier["total"].sum())
    if comparison.judge_changed(name) and too_few(scored, total):
        return unsure(why="baseline_not_graded", counted=scored, out_of=total)
    if books.is_short:
        return unsure(why="too_many_gaps", gaps=books.gaps, out_of=books.cases)
    if found.outcome == "inconclusive":
        needed = tested.cases_needed
        return unsure(why="too_few_cases", cases_needed=needed, margin_needed=_decidable(tested))

    before, after = pd.Series(books.before, before.index), pd.Series(books.after, before.index)
    if books.gaps:
        wary = test(before, after, identical=identical and not (after - before).abs().gt(0).any())
        found = replace(found, gaps=books.gaps, out_of=books.cases, change_at_worst=wary.change)
        if wary.outcome != "pass":
            return replace(found, outcome="inconclusive", why="gaps_at_worst")
    kinder = comparison.judges_part(name)
    without_the_judges_part = after - comparison.about(name).sign * kinder
    if kinder.gt(0).any() and test(before, without_the_judges_part).outcome != "pass":
        return _shifted(comparison, found)
    return replace(found, why="identical" if identical else "measured")


def guard(comparison: Comparison, name: str) -> Finding | None:
    """A loss of evidence, if one is seen. A guard asks for no proof that there is none."""
    if comparison.retrievals.is_advised_cut:
        return None
    values = comparison.readings(name)
    tested = _test(comparison, name, GUARD_ALPHA)(values["rescored"], values["current"])
    found = _finding("evidence", comparison, name, tested)
    if found.outcome == "fail":
        return _unless_the_judge_did_it(comparison, found, GUARD_ALPHA)
    loss = -comparison.about(name).sign * (found.change or 0)
    if found.paired and loss > comparison.margin(name) + 1e-9:
        return replace(found, outcome="inconclusive", why="too_few_cases")
    return None


def _test(comparison: Comparison, name: str, alpha: float) -> Callable[..., Regression]:
    about, margin = comparison.about(name), comparison.margin(name)
    return partial(check, metric=about, margin=margin, alpha=alpha, groups=comparison.groups)


def _finding(kind: Kind, comparison: Comparison, name: str, tested: Regression) -> Finding:
    """Both sides are as today's judge grades them, so this is the system's part of the change."""
    values = comparison.readings(name)[["rescored", "current"]]
    means = (values.dropna() if tested.paired else values).mean()
    before, after = (None if math.isnan(mean) else mean for mean in means)
    return Finding(
        kind,
        name,
        tested.outcome,
        metric=name,
        before=before,
        after=after,
        change=tested.change,
        bound=tested.bound,
        p_value=tested.p,
        paired=tested.paired,
        margin=comparison.margin(name),
        counted=tested.n,
    )


def _unless_the_judge_did_it(comparison: Comparison, failed: Finding, alpha: float) -> Finding:
    """A shift that the canary saw may explain the loss."""
    name = failed.subject
    values, harsher = comparison.readings(name), comparison.judges_part(name)
    if harsher.lt(0).any():
        forgiven = values["current"] - comparison.about(name).sign * harsher
        if _test(comparison, name, alpha)(values["rescored"], forgiven).outcome != "fail":
            return _shifted(comparison, failed)
    return failed


def _shifted(comparison: Comparison, found: Finding) -> Finding:
    shift = comparison.shifts[comparison.about(found.subject).rubric or ""]
    return replace(found, outcome="inconclusive", why="judge_shifted", judge_shift=shift)


def _decidable(tested: Regression) -> float | None:
    """A margin that these cases can decide. Rounded up, so that it works on this evaluation."""
    if tested.bound is None or tested.margin_needed is None:
        return None
    widest = max(abs(tested.bound), tested.margin_needed)
    step = 10.0 ** (math.floor(math.log10(widest)) - 1)
    return round((math.floor(widest / step) + 1) * step, 12)
