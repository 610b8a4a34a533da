"""The cases that newly fail: under a rubric, by a needless refusal, or by citing nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from relevance_assets.domain.cases import Case
from relevance_assets.domain.findings import Finding
from relevance_assets.domain.metrics import HITS
from relevance_assets.drift.accounting import todays
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.graded import Graded
from relevance_assets.rubrics import Rubric
from relevance_assets.rubrics.builtin.faults import ANSWERS, GRADES_PASSAGES
from relevance_assets.rubrics.gold_answers import gold_answers_of
from relevance_assets.stats.paired import Values
from relevance_assets.stats.readings import can_pair
from relevance_assets.stats.regression import check_newly_failing
from relevance_assets.text.refusals import gives_no_answer, is_refusal


@dataclass(frozen=True)
class Fault:
    """One way to fail."""

    kind: Literal["failing", "refusals", "citations"]
    rubric: Rubric | None
    changes: Values  # for each of `comparison.cases`: 1 is worse, -1 better, NaN unknown

    @property
    def metric(self) -> str | None:
        return self.rubric.mean_metric if self.rubric else None


def faults(comparison: Comparison) -> list[Fault]:
    """Those of the rubrics that the gate tests."""
    gated = {comparison.about(name).rubric for name in comparison.tested}
    rubrics = [one for one in comparison.current.rubrics if one.name in gated]
    found = list(_under_rubrics(comparison, rubrics))
    if of_answers := [one for one in rubrics if "answer" in one.needs]:
        found.append(Fault("refusals", None, _needless_refusals(comparison, of_answers)))
        before, after = (_cites_nothing(comparison, side) for side in _sides(comparison))
        if len(comparison.current.citations) or len(comparison.rescored.citations):
            found.append(Fault("citations", None, _changes(comparison, before, after)))
    # The few questions that two samples of traffic share can't speak for the rest.
    sizes = len(comparison.stored.cases), len(comparison.current.cases)
    shared = comparison.cases["in_baseline"] & todays(comparison, comparison.cases)["in_current"]
    is_paired = can_pair(int(shared.sum()), *sizes)
    return [one for one in found if is_paired and not np.isnan(one.changes).all()]


def tested(comparison: Comparison, fault: Fault) -> Finding:
    changes, ids = fault.changes, comparison.cases["case_id"].to_numpy()
    cases, net = int((~np.isnan(changes)).sum()), float(np.nansum(changes))
    margin, groups = allowed(comparison, fault), comparison.groups
    outcome, p = check_newly_failing(changes, margin, strict=comparison.is_strict, groups=groups)
    found = Finding(
        fault.kind,
        fault.rubric.name if fault.rubric else "",
        outcome,
        case_ids=tuple(ids[changes > 0]),
        fixed_ids=tuple(ids[changes < 0]),
        metric=fault.metric,
        change=net / cases,
        p_value=p,
        margin=margin,
        counted=int((changes > 0).sum()),
        out_of=cases,
    )
    excused = _judges_part(comparison, fault)
    if found.outcome != "pass" and excused and (net - excused) / cases <= margin:
        shift = comparison.shifts[found.subject]
        return replace(found, outcome="inconclusive", why="judge_shifted", judge_shift=shift)
    return found


def _judges_part(comparison: Comparison, fault: Fault) -> float:
    """The most cases that a harsher judge, which the canary saw, can have made fail."""
    if fault.metric is None:
        return 0
    items = comparison.current.rows(fault.metric, comparison.cases.index)["total"]
    return float(-(comparison.judges_part(fault.metric).clip(upper=0) * items).sum())


def allowed(comparison: Comparison, fault: Fault) -> float:
    """Who allows a rubric's mean to fall further allows as many more of its cases to fail."""
    rubric = fault.rubric.name if fault.rubric else ""
    own = (name for name in comparison.tested if comparison.about(name).rubric == rubric)
    widened = (comparison.margin(name) / comparison.about(name).margin for name in own)
    return comparison.gate.newly_failing * max([1, *widened])


def _sides(comparison: Comparison) -> tuple[Graded, Graded]:
    return comparison.rescored, comparison.current


def _changes(comparison: Comparison, before: Values, after: Values) -> Values:
    """From how many faults each case has. A case whose gold answer changed counts too."""
    now = todays(comparison, pd.DataFrame({"faults": after}, comparison.cases.index))["faults"]
    return np.asarray(np.sign(now.to_numpy() - before))


def _under_rubrics(comparison: Comparison, rubrics: list[Rubric]) -> Iterator[Fault]:
    for rubric in rubrics:
        if rubric.unit.name != "passage":
            before, after = (_failing(comparison, side, rubric) for side in _sides(comparison))
        elif rubric.name == GRADES_PASSAGES and HITS in comparison.guards:
            hits = comparison.rows(HITS, like_for_like=True)[1:]
            before, after = (1 - rows["value"].to_numpy() for rows in hits)
        else:
            continue  # most retrievals hold a weak passage
        before = np.where(comparison.cases["same"], after, before)
        yield Fault("failing", rubric, _changes(comparison, before, after))


def _failing(comparison: Comparison, side: Graded, rubric: Rubric) -> Values:
    """How many of each case's items fail. Unknown where the judge failed on one."""
    passing = side.threshold if rubric.threshold_key else rubric.scale.passing
    own = side.grades[side.grades["rubric"] == rubric.name]
    grades = own["score"].astype("Float64").to_numpy(float, na_value=np.nan)
    fails = np.where(own["status"] == "failed", np.nan, grades < passing)
    places, cases = side.places_in(comparison.cases.index, own), len(comparison.cases)
    is_judged = np.bincount(places, minlength=cases) > 0
    return np.where(is_judged, np.bincount(places, fails, cases), np.nan)


def _cites_nothing(comparison: Comparison, side: Graded) -> Values:
    keys, dangling = comparison.cases.index, side.citations["passage_id"].isna()
    # With no passages on record, a citation can't be checked.
    can_check = keys.isin(side.cases.loc[side.cases["passage_count"].notna(), "case_key"])
    return np.where(can_check, keys.isin(side.keys_of(side.citations[dangling])), np.nan)


def _needless_refusals(comparison: Comparison, rubrics: list[Rubric]) -> Values:
    """A query can be answered if the other side answered it well, or had a passage that does."""
    cases = comparison.cases
    answered = [
        np.nansum([_failing(comparison, side, one) for one in rubrics], axis=0) == 0
        for side in _sides(comparison)
    ]
    has_evidence = np.zeros(len(cases), dtype=bool)
    for side in _sides(comparison):
        passages = side.grades[side.grades["rubric"] == GRADES_PASSAGES]
        has_evidence |= cases.index.isin(side.keys_of(passages[passages["score"] == ANSWERS]))
    changes = np.where(cases["in_baseline"] & todays(comparison, cases)["in_current"], 0.0, np.nan)
    places = {key: place for place, key in enumerate(cases.index)}
    for key, before, after in comparison.changed:
        if key in places and before.answer != after.answer and after.answer:
            change, at = _declines(after) - _declines(before), places[key]
            can_be_answered = change and (has_evidence[at] or answered[change < 0][at])
            if can_be_answered and not any(map(is_refusal, gold_answers_of(after))):
                changes[at] = change
    return changes


def _declines(case: Case) -> bool:
    sources = [case.gold_answer or "", *(one.text for one in case.passages or ())]
    return gives_no_answer(case.answer or "", case.query, sources)
