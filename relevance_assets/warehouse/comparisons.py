"""What drift and the gate read beside the grades: questions, evidence and canaries."""

import pandas as pd

from relevance_assets.domain.cases import RELEVANT
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.warehouse.database import Database


def questions(db: Database, snapshot_id: str | None) -> pd.DataFrame:
    """For each case, numbers that stand for what was asked and expected, whatever its id."""
    return db.frame(
        """SELECT case_id, hash(query_id, nullif(history, [])) AS question,
            hash(gold_answer_id) AS gold
        FROM internal.cases WHERE snapshot_id = $id""",
        id=snapshot_id,
    )


def keys_differ(db: Database, before: str | None, after: str | None) -> bool:
    """Whether each snapshot has a case that the other lacks, so that one may have been renamed."""
    return (
        before != after
        and db.value(
            """SELECT count(DISTINCT is_old) FROM (
            SELECT bool_or(snapshot_id = $before) AS is_old FROM internal.cases
            WHERE snapshot_id IN ($before, $after) GROUP BY case_key HAVING count(*) = 1)""",
            before=before,
            after=after,
        )
        == 2
    )


def passages(db: Database, dataset: str, snapshot_id: str | None) -> pd.DataFrame:
    """Each passage's place, a number for its text, and whether it is labelled relevant."""
    return db.frame(
        """SELECT p.case_id, rank, hash(text_id) AS text,
            coalesce(retriever_score, 'NaN'::DOUBLE) AS retriever_score,
            coalesce(l.label_low, p.label_low, 0) >= $relevant AS labelled
        FROM internal.passages p LEFT JOIN (
            SELECT text_key, min(label_low) AS label_low FROM labels
            WHERE dataset = $dataset AND current GROUP BY text_key) l USING (text_key)
        WHERE snapshot_id = $id""",
        id=snapshot_id,
        dataset=dataset,
        relevant=RELEVANT,
    )


def canary_shifts(
    db: Database, baseline: Evaluation, evaluation: Evaluation, alpha: float
) -> dict[str, float]:
    """By rubric, a shift in grades that the last canary since the baseline saw, and let stand.

    It may be an earlier evaluation's: a run that finds all of its verdicts cached has no canary.
    """
    rows = db.rows(
        """SELECT DISTINCT ON (p.rubric) p.rubric, shift, p_value, moved
        FROM internal.probes p JOIN internal.evaluations e USING (evaluation_id)
        JOIN internal.judges theirs USING (evaluation_id, rubric)
        JOIN internal.judges own ON own.evaluation_id = $id
            AND (own.rubric, own.epoch) = (p.rubric, p.epoch)
            AND own.raw_version_id = theirs.raw_version_id
        WHERE e.created_at > $since AND e.created_at <= $until AND shift IS NOT NULL
        ORDER BY p.rubric, e.created_at DESC""",
        id=evaluation.evaluation_id,
        since=baseline.created_at,
        until=evaluation.created_at,
    )
    return {r["rubric"]: r["shift"] for r in rows if r["p_value"] <= alpha and not r["moved"]}


def judged_apart(
    db: Database, baseline: Evaluation, evaluation: Evaluation
) -> dict[str, list[str]] | None:
    """By rubric, the changed cases that met the baseline's stored verdicts. None if all did."""
    rows = db.execute(
        """SELECT rubric, coalesce(list(case_id) FILTER (NOT together), []) FROM internal.pairs
        WHERE evaluation_id = $id GROUP BY rubric""",
        id=evaluation.evaluation_id,
    ).fetchall()
    return dict(rows) if rows and evaluation.baseline_id == baseline.evaluation_id else None
