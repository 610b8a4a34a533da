"""The gate's test of one metric against the baseline."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from relevance_assets.domain.cases import Case
from relevance_assets.domain.findings import NEW_FAULTS, Finding, Kind
from relevance_assets.drift.accounting import account, may_leave, too_few
from relevance_assets.drift.comparison import Comparison
from relevance_assets.stats.regression import GUARD_ALPHA, Regression, check


def regression(comparison: Comparison, name: str, alpha: float) -> Finding:
    """Passes only once it has accounted for all of the baseline's cases."""
    if not comparison.has(name):
        return Finding("regression", name, "inconclusive", "not_measured", metric=name)
    (before, after), test = comparison.compared(name), _test(comparison, name, alpha)
    identical = _is_identical(comparison, name) and not (after - before).abs().gt(0).any()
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
        return unsure(why="too_few_cases", cases_needed=tested.cases_needed)

    before, after = pd.Series(books.before, before.index), pd.Series(books.after, before.index)
    if books.gaps:
        at_worst = float((after - before).mean())
        found = replace(found, gaps=books.gaps, out_of=books.cases, change_at_worst=at_worst)
        if not comparison.is_strict:  # a removed case shows no loss, so it adds no doubt
            before, after = (side.mask(may_leave(comparison)) for side in (before, after))
        wary = test(before, after, identical=identical and not (after - before).abs().gt(0).any())
        if wary.outcome != "pass" or is_past_margin(comparison, name, at_worst):
            return replace(found, outcome="inconclusive", why="gaps_at_worst")
    kinder = comparison.judges_part(name)
    without_the_judges_part = after - comparison.about(name).sign * kinder
    if kinder.gt(0).any() and test(before, without_the_judges_part).outcome != "pass":
        return _shifted(comparison, found)
    return replace(found, why="identical" if identical else "measured")


def _is_identical(comparison: Comparison, name: str) -> bool:
    """Whether today's cases are all the baseline's, and the same in all that the metric reads."""
    if comparison.identical:
        return True
    about = comparison.about(name)
    if about.reads_ids or not comparison.changed or not comparison.cases["in_baseline"].all():
        return False
    shown = next(
        (one.shows for one in comparison.current.rubrics if one.name == about.rubric), None
    )
    return shown is not None and all(
        ("answer" not in shown or before.answer == after.answer)
        and ("passages" not in shown or _texts(before) == _texts(after))
        for _, before, after in comparison.changed
    )


def _texts(case: Case) -> list[str]:
    return [one.text for one in case.passages or ()]


def guard(comparison: Comparison, kind: Kind, name: str) -> Finding:
    """It passes unless a loss is seen: a guard asks for no proof that there is none."""
    tested = _test(comparison, name, GUARD_ALPHA)(*comparison.compared(name))
    found = _finding(kind, comparison, name, tested)
    if found.outcome == "fail":
        return _unless_the_judge_did_it(comparison, found, GUARD_ALPHA)
    if found.paired and is_past_margin(comparison, name, found.change or 0):
        return replace(found, outcome="inconclusive", why="too_few_cases")
    return replace(found, outcome="pass")


def could_pass(comparison: Comparison, name: str) -> bool:
    """Whether there are enough cases to pass, if no value had changed."""
    before, _ = comparison.compared(name)
    return _test(comparison, name, GUARD_ALPHA)(before, before).outcome == "pass"


def is_past_margin(comparison: Comparison, name: str, change: float) -> bool:
    return -comparison.about(name).sign * change > comparison.margin(name) + 1e-9


def _test(comparison: Comparison, name: str, alpha: float) -> Callable[..., Regression]:
    return partial(
        check,
        metric=comparison.about(name),
        margin=comparison.margin(name),
        alpha=alpha,
        strict=comparison.is_strict,
        groups=comparison.groups,
    )


def _finding(kind: Kind, comparison: Comparison, name: str, tested: Regression) -> Finding:
    """Both sides are as today's judge grades them, so this is the system's part of the change."""
    values = pd.concat(comparison.compared(name), axis=1)
    gains = comparison.about(name).sign * (values["current"] - values["rescored"])
    ids, ordered = comparison.cases["case_id"], gains.round(9).sort_values(kind="stable")
    means = (values.dropna() if tested.paired else values).mean()
    before, after = (None if math.isnan(mean) else mean for mean in means)
    return Finding(
        kind,
        name,
        tested.outcome,
        case_ids=tuple(ids[ordered.index[ordered < 0]]),
        fixed_ids=tuple(ids[ordered.index[ordered > 0]]) if kind in NEW_FAULTS else (),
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
    (before, after), harsher = comparison.compared(name), comparison.judges_part(name)
    if harsher.lt(0).any():
        forgiven = after - comparison.about(name).sign * harsher
        if _test(comparison, name, alpha)(before, forgiven).outcome != "fail":
            return _shifted(comparison, failed)
    return failed


def _shifted(comparison: Comparison, found: Finding) -> Finding:
    shift = comparison.shifts[comparison.about(found.subject).rubric or ""]
    return replace(found, outcome="inconclusive", why="judge_shifted", judge_shift=shift)
