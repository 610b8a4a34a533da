"""A dataset's evaluations as a list, for the terminal and the app. It reads no case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import Metric
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.present import wording
from relevance_assets.present.gate import Gate
from relevance_assets.rubrics import rubrics_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.warehouse import evaluations, findings, means, report_queries, results
from relevance_assets.warehouse.database import Database


@dataclass(frozen=True)
class Entry:
    evaluation: Evaluation
    means: Mapping[str, float]  # of the headline metrics
    gate: str | None  # its outcome, if it was gated
    is_baseline: bool
    notes: Sequence[str]  # what to know before comparing its means with the others'

    def as_json(self) -> dict[str, Any]:
        kept = (
            "evaluation_id",
            "dataset",
            "name",
            "created_at",
            "day",
            "experiment",
            "baseline_id",
            "cases",
            "coverage",
        )
        return {name: getattr(self.evaluation, name) for name in kept} | {
            "is_baseline": self.is_baseline,
            "gate": self.gate,
            "means": self.means,
        }


@dataclass(frozen=True)
class Listing:
    dataset: str
    total: int
    columns: Mapping[str, Metric]  # each rubric's mean grade
    entries: Sequence[Entry]  # the newest first


def listing(db: Database, dataset: str, limit: int, offset: int = 0) -> Listing:
    every = report_queries.of_dataset(db, dataset)
    shown, baseline = every[offset : offset + limit], evaluations.baseline(db, dataset)
    found: dict[str, dict[str, float]] = {one.evaluation_id: {} for one in shown}
    for row in means.of(db, shown):
        found[row.evaluation_id][row.metric] = row.mean
    gates = findings.recorded_gates(db, list(found))
    doubted = {doubt.evaluation_id for doubt in results.doubts(db, dataset)}
    entries, history = [], evaluations.history_ids(db)
    for place, one in enumerate(shown, offset):
        own = one.evaluation_id
        previous = next((old for old in every[place + 1 :] if old.evaluation_id in history), None)
        entries.append(
            Entry(
                one,
                found[own],
                Gate(gates[own]).outcome if own in gates else None,
                baseline is not None and baseline.evaluation_id == own,
                notes(one, previous, history, doubted),
            )
        )
    measured = {name for own in found.values() for name in own}
    columns = {name: about for name, about in mean_grades(shown).items() if name in measured}
    return Listing(dataset, len(every), columns, entries)


def mean_grades(newest_first: Sequence[Evaluation]) -> dict[str, Metric]:
    """The metric that is each rubric's mean grade, as the newest evaluation that has it does."""
    versions = list({one.judge: one for one in newest_first}.values())
    about = Metrics.of(*(one.version for one in reversed(versions)))
    names = (r.mean_metric for one in versions for r in rubrics_of(one.version).values())
    return {name: about[name] for name in names}


def notes(
    evaluation: Evaluation, previous: Evaluation | None, history: set[str], doubted: set[str]
) -> list[str]:
    """`history` and `doubted` hold evaluations' ids."""
    found = []
    if evaluation.evaluation_id not in history:
        kind = "candidate" if evaluation.gated else "replaced"
        found.append("experiment" if evaluation.experiment else kind)
    if previous and not _judged_alike(evaluation, previous):
        found.append("judge changed")
    if evaluation.evaluation_id in doubted:
        found.append("judge may have changed")
    if evaluation.coverage < MIN_COVERAGE:
        found.append(f"only {wording.percent(evaluation.coverage)} scored")
    return found


def _judged_alike(one: Evaluation, other: Evaluation) -> bool:
    if (one.judge, one.epochs) == (other.judge, other.epochs):
        return True
    return all(one.same_judge(other, name) for name in one.version if name in other.version)
