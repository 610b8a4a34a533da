"""Each evaluation's headline means, stored once, so that a trend reads no case's values."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.warehouse.database import Database


@dataclass(frozen=True)
class Moments:
    """A mean, and what its interval is made from."""

    evaluation_id: str
    metric: str
    mean: float
    variance_of_mean: float
    units: int  # conversations, and cases that are in none


def store(db: Database, evaluation: Evaluation) -> None:
    db.replace("means", evaluation.evaluation_id, map(asdict, _measured(db, evaluation)))


def of(db: Database, evaluations: Sequence[Evaluation]) -> list[Moments]:
    rows = db.rows(
        "FROM internal.means WHERE evaluation_id IN (SELECT unnest($ids::VARCHAR[]))",
        ids=[one.evaluation_id for one in evaluations],
    )
    return [Moments(**row) for row in rows]


def _measured(db: Database, evaluation: Evaluation) -> list[Moments]:
    """The turns of one conversation go well or badly together, so they count as one unit."""
    own, about = evaluation.evaluation_id, Metrics.of(evaluation.version)
    names = db.execute(
        "SELECT DISTINCT metric FROM internal.case_metrics WHERE evaluation_id = $id", id=own
    ).fetchall()
    rows = db.rows(
        """WITH units AS (
            SELECT metric, fsum(value) AS total, count(*) AS cases FROM internal.case_metrics
            JOIN (FROM internal.cases WHERE snapshot_id = $snapshot) c USING (case_id)
            WHERE evaluation_id = $id AND list_contains($metrics::VARCHAR[], metric)
                AND value IS NOT NULL
            GROUP BY metric, conversation_id, if(conversation_id IS NULL, c.position, NULL)),
        means AS (SELECT metric, fsum(total) / sum(cases) AS mean FROM units GROUP BY ALL)
        SELECT metric, mean, count(*) AS units,
            coalesce(var_samp(round(total - mean * cases, 10)), 0) * count(*) / sum(cases) ** 2
                AS variance_of_mean
        FROM units JOIN means USING (metric) GROUP BY ALL""",
        id=own,
        snapshot=evaluation.snapshot_id,
        metrics=[name for (name,) in names if about[name].headline],
    )
    return [Moments(own, **row) for row in rows]
