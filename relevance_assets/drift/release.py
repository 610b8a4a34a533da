"""What a release did, against the baseline. No threshold or doubt about the judge is among it."""

from collections.abc import Iterator

import numpy as np

from relevance_assets.domain.changes import VISIBLE
from relevance_assets.domain.findings import Finding
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.losses import losses
from relevance_assets.drift.regressions import regression
from relevance_assets.stats.paired import among, paired_effect
from relevance_assets.stats.regression import gate_alpha


def of_the_release(comparison: Comparison) -> list[Finding]:
    return [*tests(comparison), *_moved_with_depth(comparison)]


def tests(comparison: Comparison) -> list[Finding]:
    alpha = gate_alpha(len(comparison.tested))
    regressions = (regression(comparison, name, alpha) for name in comparison.tested)
    return [*losses(comparison), *regressions]


def _moved_with_depth(comparison: Comparison) -> Iterator[Finding]:
    """The means of passages that moved mostly since there are more or fewer, or other cuts."""
    for row in comparison.reports:
        name, effect = row["metric"], row["system_effect"] or 0
        if not (row["paired"] and abs(effect) >= VISIBLE and comparison.retrievals.rubric_of(name)):
            continue
        before, after = (side.to_numpy() for side in comparison.compared(name))
        if (both := ~np.isnan(after - before)).any():
            own = paired_effect(before[both], after[both], among(comparison.groups, both))
            share = (own.value or 0) / effect
            if share <= 0 or (share < 0.5 and not own.moved(comparison.alpha)):
                yield Finding("depth", name, "pass", gates=False, metric=name, change=own.value)
