"""The cases whose grades are worth another look, since the judge's noise may decide the gate."""

from collections import defaultdict

import numpy as np

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.findings import NEW_FAULTS, Finding
from relevance_assets.domain.metrics import MISLEADING
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.regressions import could_pass
from relevance_assets.drift.release import tests
from relevance_assets.stats.paired import among, mean_spread

CLEAR = 0.001  # a loss with so small a p is no close call, and neither is one of twice the margin


def close_calls(comparison: Comparison) -> dict[RubricName, list[str]]:
    """By rubric, the keys of the cases that have other outputs and other grades.

    There are none where something else has settled that the gate fails.
    """
    findings = tests(comparison)
    if any(map(_is_clear, findings)):
        return {}
    cases, found = comparison.cases, defaultdict[RubricName, list[str]](list)
    flips = _many_flips(comparison, findings)
    for one in findings:
        rubric = comparison.about(one.metric).rubric if one.metric else None
        if rubric and one.metric and (one in flips or _may_be_noise(comparison, one)):
            before, after = comparison.compared(one.metric)
            named = cases["case_id"].isin([*one.case_ids, *one.fixed_ids])
            differs = ((after - before).abs().gt(1e-9) | named) & ~cases["same"]
            has_both = cases["in_baseline"] & comparison.rows(one.metric)[-1]["total"].notna()
            found[rubric] += list(cases.index[differs & has_both])
    return {rubric: list(dict.fromkeys(keys)) for rubric, keys in found.items() if keys}


def _many_flips(comparison: Comparison, findings: list[Finding]) -> list[Finding]:
    """Those that name cases which newly fail, if together they are more than may.

    Cases that only seem fixed would otherwise cancel real harm, and noise be named as harm.
    """
    naming = [one for one in findings if one.kind in NEW_FAULTS and one.metric and one.case_ids]
    named = {case_id for one in naming for case_id in one.case_ids}
    allowed = comparison.gate.newly_failing * len(comparison.stored.cases)
    is_many = len(named) > max(allowed, 1)
    return [one for one in naming if is_many and could_pass(comparison, one.metric or "")]


def _is_clear(found: Finding) -> bool:
    # Each added passage is one more chance of a slip to "misleading", so noise has a small p too.
    if found.outcome != "fail" or found.metric == MISLEADING:
        return False
    is_large = found.kind == "regression" and abs(found.change or 0) > 2 * (found.margin or 0)
    return is_large or (found.p_value or 0) <= CLEAR


def _may_be_noise(comparison: Comparison, found: Finding) -> bool:
    """No grade can make up for missing cases, or for too small a dataset."""
    if found.p_value is None or found.paired is False:
        return False
    if found.outcome == "pass":
        return found.kind == "regression" and _may_be_luck(comparison, found)
    if found.why not in ("measured", "too_few_cases", "gaps_at_worst", "failing"):
        return False
    return found.outcome == "fail" or could_pass(comparison, found.metric or "")


def _may_be_luck(comparison: Comparison, passed: Finding) -> bool:
    """Whether the grades vary so much that a loss of twice the margin could have passed."""
    before, after = (side.to_numpy() for side in comparison.compared(passed.subject))
    gains = comparison.about(passed.subject).sign * (after - before)
    known = ~np.isnan(gains)
    error = mean_spread(gains[known], among(comparison.groups, known)).error
    return bool(gains[known].mean() - 3 * error < -2 * (passed.margin or 0))
