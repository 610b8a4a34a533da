"""What an evaluation found, read back for summaries, alerts and the gate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from relevance_assets.domain.calls import Purpose
from relevance_assets.domain.changes import MetricChange
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.database import Database

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Mean:
    """A metric's mean over cases, and how much it rests on."""

    mean: float | None
    cases: int  # with a value
    of_cases: int  # that should have one
    scored: int
    total: int


@dataclass(frozen=True)
class Failure:
    """The items that got no grade for one cause."""

    code: str
    items: int
    details: list[tuple[str, int]]  # each wording of the cause and its items, commonest first


@dataclass(frozen=True)
class WorstCase:
    case_id: str
    query: str
    values: list[float | None]  # one for each metric that was asked for


@dataclass(frozen=True)
class Paid:
    requests: int
    input_tokens: int
    output_tokens: int
    cost: float | None  # in dollars; None if a price is unknown
    purposes: dict[Purpose, int]  # the requests, by why they were sent


@dataclass(frozen=True)
class Doubt:
    """A rubric's grades may come from a model that had already changed behind its name."""

    evaluation_id: str
    rubric: str
    model: str
    found_by: str  # the later evaluation that noticed the change


def means(db: Database, evaluation_id: str) -> dict[str, Mean]:
    rows = db.rows(
        """SELECT metric, favg(value) AS mean, count(value) AS cases, count(*) AS of_cases,
            sum(scored)::BIGINT AS scored, sum(total)::BIGINT AS total
        FROM internal.case_metrics WHERE evaluation_id = $id GROUP BY metric""",
        id=evaluation_id,
    )
    return {row.pop("metric"): Mean(**row) for row in _in_metric_order(rows)}


def spread(db: Database, evaluation_id: str) -> dict[str, list[int]]:
    """For each rubric that has items, how many got each grade, the worst first."""
    rubrics = rubrics_of(evaluations.get(db, evaluation_id).version)
    rows = db.execute(
        """SELECT rubric, histogram(score) FROM internal.evaluations
        JOIN internal.scores USING (evaluation_id, snapshot_id)
        JOIN internal.judgments USING (judgment_id) WHERE evaluation_id = $id GROUP BY rubric""",
        id=evaluation_id,
    )
    counts = {name: found or {} for name, found in rows.fetchall()}
    return {
        name: [counts[name].get(grade, 0) for grade in rubric.scale.grades]
        for name, rubric in rubrics.items()
        if name in counts
    }


def failures(db: Database, evaluation_id: str) -> list[Failure]:
    """The commonest cause first."""
    rows = db.execute(
        """SELECT failure, coalesce(failure_detail, failure) AS detail, count(*) AS items
        FROM scores WHERE evaluation_id = $id AND status = 'failed'
        GROUP BY ALL ORDER BY items DESC, failure, detail""",
        id=evaluation_id,
    )
    details = defaultdict(list)
    for code, detail, items in rows.fetchall():
        details[code].append((detail, items))
    found = [Failure(code, sum(items for _, items in own), own) for code, own in details.items()]
    return sorted(found, key=lambda one: -one.items)


def worst_cases(
    db: Database, evaluation_id: str, rubrics: Sequence[Rubric], limit: int
) -> list[WorstCase]:
    """Ordered by the first rubric's mean grade, then the next. Good cases are left out."""
    if not rubrics:
        return []
    signs = [rubric.all_metrics[rubric.mean_metric].sign for rubric in rubrics]
    rows = db.execute(
        """WITH by_case AS (
            SELECT case_id, map(list(metric), list(value)) AS own FROM case_metrics
            WHERE evaluation_id = $id AND list_contains($metrics::VARCHAR[], metric)
            GROUP BY case_id HAVING bool_or(
                value * $signs[list_position($metrics, metric)]
                    < $good[list_position($metrics, metric)])),
        worst AS (
            SELECT case_id, [own[name] FOR name IN $metrics::VARCHAR[]] AS grades,
                [own[name] * $signs[place] FOR name, place IN $metrics::VARCHAR[]] AS merits
            FROM by_case ORDER BY merits, case_id LIMIT $limit)
        SELECT worst.case_id, g.query, grades FROM worst
        JOIN golden_dataset g ON g.evaluation_id = $id AND g.case_id = worst.case_id
        ORDER BY merits, worst.case_id""",
        id=evaluation_id,
        metrics=[rubric.mean_metric for rubric in rubrics],
        signs=signs,
        good=[
            sign * one.scale.level(one.scale.passing).value
            for sign, one in zip(signs, rubrics, strict=True)
        ],
        limit=limit,
    )
    return [WorstCase(*row) for row in rows.fetchall()]


def drift(db: Database, evaluation_id: str) -> list[MetricChange]:
    rows = db.rows("FROM drift_reports WHERE evaluation_id = $id", id=evaluation_id)
    metrics = Metrics.of(evaluations.get(db, evaluation_id).version)
    return [MetricChange.of(row, metrics[row["metric"]]) for row in _in_metric_order(rows)]


def moved_cases(db: Database, evaluation_id: str) -> pd.DataFrame:
    return db.frame("FROM drift_cases WHERE evaluation_id = $id", id=evaluation_id)


def moved_tags(db: Database, evaluation_id: str) -> pd.DataFrame:
    return db.frame("FROM drift_tags WHERE evaluation_id = $id", id=evaluation_id)


def lost_values(db: Database, baseline: Evaluation, evaluation: Evaluation) -> pd.DataFrame:
    """The baseline's values for cases that are still asked, but now lack that kind of output."""
    return db.frame(
        """SELECT case_id, metric, value FROM internal.case_metrics
        SEMI JOIN (FROM internal.cases WHERE snapshot_id = $snapshot) USING (case_id)
        ANTI JOIN (FROM internal.case_metrics WHERE evaluation_id = $id) USING (case_id, metric)
        WHERE evaluation_id = $baseline AND value IS NOT NULL AND list_contains($names, metric)""",
        names=[
            one.mean_metric
            for one in rubrics_of(evaluation.version).values()
            if not one.unit.is_sentence
        ],
        baseline=baseline.evaluation_id,
        id=evaluation.evaluation_id,
        snapshot=evaluation.snapshot_id,
    )


def same_outputs(db: Database, before: str | None, after: str | None) -> bool:
    """Whether two snapshots have the same cases, each with the same answer and passages."""
    return before == after or not db.value(
        """SELECT 1 FROM internal.cases WHERE snapshot_id IN ($before, $after)
        GROUP BY case_key, outputs_key, missing IS NULL HAVING count(*) = 1 LIMIT 1""",
        before=before,
        after=after,
    )


def doubts(db: Database, dataset: str) -> list[Doubt]:
    if not db.value("SELECT min(epoch) < max(epoch) FROM internal.judges"):
        return []  # no model has ever changed, and the view is slow to plan
    rows = db.rows(
        """FROM judge_doubts SEMI JOIN (FROM internal.evaluations WHERE dataset = $dataset)
        USING (evaluation_id) ORDER BY ALL""",
        dataset=dataset,
    )
    return [Doubt(**row) for row in rows]


def unchecked_models(db: Database, evaluation_id: str) -> list[str]:
    """Those whose canary was due, and got a verdict for half of its requests at most."""
    found = db.execute(
        """SELECT model FROM internal.probes WHERE evaluation_id = $id GROUP BY model
        HAVING sum(failed) >= sum(requests) AND NOT bool_or(moved) ORDER BY model""",
        id=evaluation_id,
    )
    return [model for (model,) in found.fetchall()]


def values(db: Database, evaluation: Evaluation, metric: str) -> pd.DataFrame:
    """Each case's value, and its conversation_id."""
    return db.frame(
        """SELECT value, conversation_id FROM internal.case_metrics
        JOIN (FROM internal.cases WHERE snapshot_id = $snapshot) USING (case_id)
        WHERE evaluation_id = $id AND metric = $metric""",
        id=evaluation.evaluation_id,
        snapshot=evaluation.snapshot_id,
        metric=metric,
    )


def usage(db: Database, evaluation_id: str) -> Paid:
    (row,) = db.rows(
        """SELECT requests, input_tokens, output_tokens, cost FROM evaluations
        WHERE evaluation_id = $id""",
        id=evaluation_id,
    )
    sent = db.execute(
        """SELECT purpose, count(*) FROM internal.calls
        WHERE evaluation_id = $id AND epoch > 0 GROUP BY purpose""",
        id=evaluation_id,
    )
    return Paid(**row, purposes=dict(sent.fetchall()))


def regenerated(db: Database, evaluation_id: str, threshold: int) -> tuple[int, int]:
    """How many cases were asked again, and how many of them then passed."""
    (found,) = db.execute(
        """SELECT count(DISTINCT case_id), count(DISTINCT case_id) FILTER (score >= $threshold)
        FROM internal.regenerations WHERE evaluation_id = $id""",
        id=evaluation_id,
        threshold=threshold,
    ).fetchall()
    return found


def _in_metric_order(rows: Rows) -> Rows:
    built_in = Metrics()
    return sorted(rows, key=lambda row: built_in.place(row["metric"]))
