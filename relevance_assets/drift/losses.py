"""What a release lost that its means can hide: slices, cases that now fail, and evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from relevance_assets.domain.findings import Finding, Kind
from relevance_assets.domain.metrics import MISLEADING
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift import new_faults, regressions
from relevance_assets.drift.accounting import Mask, account, may_leave, removed, todays, too_few
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.new_faults import Fault
from relevance_assets.stats.regression import SLICE_ALPHA
from relevance_assets.stats.slices import COLLAPSE, FEWEST, collapses, gathered

SLICE_DOUBT = 0.02  # a collapse at this level is not shown, but keeps the gate from passing


def losses(comparison: Comparison) -> list[Finding]:
    """Also where one was looked for and not found."""
    faults, missing = new_faults.faults(comparison), list(_missing(comparison))
    found = [
        *_slices(comparison, faults, is_short=any(one.outcome != "pass" for one in missing)),
        *_newly_failing(comparison, faults),
        *_misleading(comparison),
        *_evidence(comparison),
        *missing,
    ]
    if comparison.evaluation.coverage < MIN_COVERAGE:  # which has an alert of its own
        return [replace(one, alert=False) for one in found]
    return found


def _is_sure(comparison: Comparison, p: float | None, tests: int = 1) -> bool:
    """Enough for an alert. Slices, cases that now fail and evidence share one metric's level."""
    return (p or 0) <= comparison.alpha / 3 / tests


def _slices(comparison: Comparison, faults: Sequence[Fault], *, is_short: bool) -> list[Finding]:
    """Each slice once, with what shows its collapse best. The surest comes first."""
    if not comparison.slices or comparison.is_repeat:
        return []
    names = [name for name in (*comparison.tested, *comparison.guards) if comparison.has(name)]
    found = [one for name in names for one in _collapsed(comparison, name, len(names), is_short)]
    faults = [one for one in faults if (one.changes > 0).sum() >= FEWEST]
    found += [each for fault in faults for each in _gathered(comparison, fault, len(faults))]
    first: dict[str, Finding] = {}
    for one in sorted(
        found, key=lambda f: (f.outcome != "fail", not f.alert, f.before is None, f.p_value)
    ):
        first.setdefault(one.subject, one)
    return list(first.values())


def _gathered(comparison: Comparison, fault: Fault, tests: int) -> Iterator[Finding]:
    ids = comparison.cases["case_id"].to_numpy()
    for name, p in gathered(fault.changes, comparison.slices, comparison.groups):
        places = comparison.slices[name]
        changes, level = fault.changes[places], p * tests
        if level <= SLICE_DOUBT and np.nanmean(changes) > new_faults.allowed(comparison, fault):
            yield Finding(
                "slice",
                name,
                "fail" if level <= SLICE_ALPHA else "inconclusive",
                fault.kind,
                alert=_is_sure(comparison, level, 2),
                case_ids=tuple(ids[places[changes > 0]]),
                metric=fault.metric,
                p_value=level,
                counted=int((changes > 0).sum()),
                out_of=len(places),
            )


def _collapsed(comparison: Comparison, name: str, tests: int, is_short: bool) -> Iterator[Finding]:
    about, (old, new) = comparison.about(name), comparison.compared(name)
    books = account(comparison, name)
    harsher = -min(comparison.judges_part(name).min(), 0)
    margin = max(comparison.margin(name), COLLAPSE * about.margin) + harsher
    views = [(old.to_numpy(), new.to_numpy(), True)]
    # With more gaps than this, the gate does not pass in any case.
    if books.gaps and not (is_short or books.is_short):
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
                    alert=bool(measured and _is_sure(comparison, p, 2)),
                    case_ids=tuple(ids[one.fallen]),
                    metric=name,
                    before=one.before,
                    after=one.after,
                    change=one.after - one.before,
                    p_value=p,
                    margin=margin,
                    counted=one.cases,
                )


def _newly_failing(comparison: Comparison, faults: Sequence[Fault]) -> Iterator[Finding]:
    for fault in faults:
        found = new_faults.tested(comparison, fault)
        is_sure = _is_sure(comparison, found.p_value, len(faults))
        yield replace(found, alert=found.outcome == "fail" and is_sure)


def _misleading(comparison: Comparison) -> Iterator[Finding]:
    """Its alert is that of its metric's drift."""
    gated = {comparison.about(name).rubric for name in comparison.tested}
    is_watched = comparison.about(MISLEADING).rubric in gated and comparison.has(MISLEADING)
    if is_watched and MISLEADING not in comparison.tested:
        yield regressions.guard(comparison, "misleading", MISLEADING)


def _evidence(comparison: Comparison) -> list[Finding]:
    guards = comparison.guards
    found = [
        replace(one, alert=one.outcome == "fail" and _is_sure(comparison, one.p_value, len(guards)))
        for name in guards
        if not comparison.is_repeat
        and (one := regressions.guard(comparison, "evidence", name)).outcome != "pass"
    ]
    return found or ([Finding("evidence", "", "pass")] if guards else [])


def _missing(comparison: Comparison) -> Iterator[Finding]:
    """A few may go missing, if each metric holds with those cases at their worst."""
    ids, gone = comparison.cases["case_id"].to_numpy(), removed(comparison)

    def finding(kind: Kind, subject: str, lost: Mask, total: int) -> Finding:
        is_short = too_few(total - (lost & ~may_leave(comparison)).sum(), total)
        return Finding(
            kind,
            subject,
            "inconclusive" if is_short else "pass",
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
