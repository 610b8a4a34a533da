"""What a release lost that its means can hide: slices, evidence, cases and outputs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from relevance_assets.domain.findings import Finding, Kind
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift import regressions
from relevance_assets.drift.accounting import Mask, account, removed, todays, too_few
from relevance_assets.drift.comparison import Comparison
from relevance_assets.stats.regression import SLICE_ALPHA
from relevance_assets.stats.slices import COLLAPSE, collapses

SLICE_DOUBT = 0.02  # a collapse at this level is not shown, but keeps the gate from passing


def losses(comparison: Comparison) -> list[Finding]:
    if comparison.is_repeat:
        return []
    found = [*_slices(comparison), *_evidence(comparison), *_missing(comparison)]
    if comparison.evaluation.coverage < MIN_COVERAGE:  # which has an alert of its own
        return [replace(one, alert=False) for one in found]
    return found


def _slices(comparison: Comparison) -> list[Finding]:
    """Each slice once, with the metric that shows its collapse best. The surest comes first."""
    if not comparison.slices:
        return []
    guards = comparison.guards
    if guards and comparison.retrievals.is_advised_cut:
        guards = ()
    names = [name for name in (*comparison.tested, *guards) if comparison.has(name)]
    found = [each for name in names for each in _collapsed(comparison, name, len(names))]
    first: dict[str, Finding] = {}
    for one in sorted(found, key=lambda one: (one.outcome != "fail", one.p_value)):
        first.setdefault(one.subject, one)
    return list(first.values())


def _collapsed(comparison: Comparison, name: str, tests: int) -> Iterator[Finding]:
    about, values = comparison.about(name), comparison.readings(name)
    books = account(comparison, name)
    harsher = -min(comparison.judges_part(name).min(), 0)
    margin = max(comparison.margin(name), COLLAPSE * about.margin) + harsher
    views = [(values["rescored"].to_numpy(), values["current"].to_numpy(), True)]
    # With more gaps than this, the gate does not pass in any case.
    if books.gaps and not books.is_short:
        views.append((books.before, books.after, False))
    ids = comparison.cases["case_id"].to_numpy()
    for before, after, measured in views:
        for one in collapses(
            before, after, comparison.slices, metric=about, margin=margin, groups=comparison.groups
        ):
            if (p := one.p * tests) <= SLICE_DOUBT:
                yield Finding(
                    "slice",
                    one.name,
                    "fail" if measured and p <= SLICE_ALPHA else "inconclusive",
                    "measured" if measured else "gaps_at_worst",
                    alert=bool(measured and p <= comparison.alpha / 2),
                    case_ids=tuple(ids[one.places]),
                    metric=name,
                    before=one.before,
                    after=one.after,
                    change=one.after - one.before,
                    p_value=p,
                    margin=margin,
                    counted=len(one.places),
                )


def _evidence(comparison: Comparison) -> Iterator[Finding]:
    for name in comparison.guards:
        if found := regressions.guard(comparison, name):
            values = comparison.readings(name)
            gains = comparison.about(name).sign * (values["current"] - values["rescored"])
            cases = comparison.cases["case_id"][gains[gains < 0].sort_values(kind="stable").index]
            level = comparison.alpha / 2 / len(comparison.guards)
            alert = found.outcome == "fail" and (found.p_value or 0) <= level
            yield replace(found, alert=bool(alert), case_ids=tuple(cases))


def _missing(comparison: Comparison) -> Iterator[Finding]:
    """Up to 2% may go missing, if each metric holds with those cases at their worst."""
    ids, gone = comparison.cases["case_id"].to_numpy(), removed(comparison)

    def finding(kind: Kind, subject: str, lost: Mask, total: int) -> Finding:
        return Finding(
            kind,
            subject,
            "inconclusive" if too_few(total - lost.sum(), total) else "pass",
            case_ids=tuple(ids[lost]),
            counted=int(lost.sum()),
            out_of=total,
        )

    if gone.any():  # never an alert: each day's sample of traffic has cases of its own
        yield finding("cases", "", gone, len(comparison.stored.cases))
    for name in comparison.stored.by_metric:
        about = comparison.about(name)
        if not about.mean_grade or about.optional or not about.rubric:
            continue
        old, _, new = comparison.rows(name)
        had = old["total"].notna().to_numpy()
        lost = had & ~gone & np.asarray(todays(comparison, new)["total"].isna())
        if lost.any():
            found = replace(finding("outputs", about.rubric, lost, int(had.sum())), metric=name)
            if name in comparison.current.by_metric:
                yield replace(found, alert=found.outcome != "pass")
            else:
                yield replace(found, why="all_lost", alert=True)
