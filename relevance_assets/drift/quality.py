"""One figure for each of a sweep's trials, by which the best is found and the rest are plotted.

It rests on outcomes alone. The passages' mean grade has no part, since it favours the fewest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from relevance_assets.domain.cases import RELEVANT
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import KNOWN_RECALL, Metric
from relevance_assets.drift.comparison import Comparison, decided
from relevance_assets.drift.loading import load_comparison
from relevance_assets.drift.settings import Settings
from relevance_assets.rubrics.builtin.faults import GRADES_PASSAGES
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.warehouse import results, snapshots
from relevance_assets.warehouse.database import Database

FOUND, RANKING = "evidence_found", "evidence_ranking"


@dataclass(frozen=True)
class Measured:
    evaluation: Evaluation
    context_size: float | None
    means: Mapping[str, float | None]
    quality_metrics: Sequence[str]
    by_case: pd.Series  # by case key. Their mean is the quality
    fullest: Evaluation  # the trial that its evidence was measured against

    @property
    def quality(self) -> float:
        return round(float(self.by_case.mean()), 9)


def measure(db: Database, settings: Settings, trials: Sequence[Evaluation]) -> list[Measured]:
    stored = [results.means(db, one.evaluation_id) for one in trials]
    sizes = [snapshots.context_size(db, one.snapshot_id) for one in trials]
    known = [own.get(KNOWN_RECALL) for own in stored]
    is_known = any(
        own and 2 * own.cases >= one.cases for own, one in zip(known, trials, strict=True)
    )

    # Evidence is text, however it is cut, so each is set against the one that shows the most of
    # it. A large chunk is one relevant passage, and would hide how many of its pieces are missing.
    def evidence_shown(at: int) -> float:
        if is_known:
            return (own.mean or 0) * own.cases if (own := known[at]) else 0
        grades = results.spread(db, trials[at].evaluation_id).get(GRADES_PASSAGES, [])
        return sum(grades[RELEVANT - 1 :])

    fullest = trials[max(range(len(trials)), key=evidence_shown)]
    about = Metrics.of(fullest.version)
    graded = [name for name in about if about[name].mean_grade and not about[name].by_depth]
    names = [*graded, KNOWN_RECALL, FOUND, RANKING]
    tables = [_values(load_comparison(db, settings, fullest, one), names) for one in trials]
    for name in (FOUND, RANKING):
        most = pd.Series([table[name].mean() for table in tables]).max()
        tables = [table.assign(**{name: table[name] / most}) for table in tables]

    every = pd.concat(tables)
    parts = [n for n in (*graded, KNOWN_RECALL if is_known else FOUND) if every[n].notna().any()]
    found = []
    for trial, size, own, table in zip(trials, sizes, stored, tables, strict=True):
        means = {name: one.mean for name, one in own.items()}
        means |= table[[KNOWN_RECALL, FOUND, RANKING]].mean().dropna().to_dict()
        scaled = pd.DataFrame(
            {name: _scaled(table, name, about[name]) for name in parts}, table.index
        )
        found.append(Measured(trial, size, means, parts, scaled.mean(axis=1).fillna(0), fullest))
    return found


def _values(comparison: Comparison, names: Sequence[str]) -> pd.DataFrame:
    """The later side's, a row for each case."""
    values = {
        name: decided(comparison.rows(name)[-1], comparison.about(name)).astype(float)
        for name in names
    }
    return pd.DataFrame(values).assign(no_outputs=comparison.cases["no_outputs"])


def _scaled(table: pd.DataFrame, name: str, about: Metric) -> pd.Series:
    """From 0 to 1, with a value for each case, whose mean is that of the metric.

    What the system failed to give counts as 0, or failing on the hard cases would pay.
    """
    about = replace(about, bounds=(0, 1)) if about.pooled else about
    values = (table[name] - about.worst) / (about.best - about.worst)
    values = values.mask(values.isna() & table["no_outputs"], 0.0)
    if not (share := values.notna().mean()):
        return values.fillna(0)
    return (values - values.mean()).fillna(0) / share + values.mean()
