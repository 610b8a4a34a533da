"""What came of the attempts to replace an evaluation's judge."""

from typing import NamedTuple

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.warehouse.database import Database


class Attempts(NamedTuple):
    is_replaced: bool  # one was accepted since the evaluation
    refused_fit: str | None  # why the last fit was refused, if no label has come since


def of(db: Database, evaluation: Evaluation, rubric: str) -> Attempts:
    (row,) = db.execute(
        """SELECT coalesce(bool_or(accepted AND created_at > $made), false),
            arg_max(reason, created_at) FILTER (
                NOT accepted
                AND (candidate_fit NOT NULL OR candidate_version_id = current_version_id)
                AND created_at > (
                    SELECT max(created_at) FROM internal.labels
                    WHERE dataset = $dataset AND rubric = $rubric AND source <> 'objection'))
        FROM internal.promotions WHERE rubric = $rubric AND current_version_id = $version""",
        made=evaluation.created_at,
        dataset=evaluation.dataset,
        rubric=rubric,
        version=evaluation.version[rubric].id,
    ).fetchall()
    return Attempts(*row)
