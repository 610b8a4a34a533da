"""Calibration's queries: the labels in force beside the judge's grades, and the stored reports."""

from typing import Any

import pandas as pd

from relevance_assets.domain.cases import HOLDOUT
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.rubrics import Rubric
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.labels import CURRENT, DRAW, DRAWS, SCORED_ITEMS, SCORES, values_of

# Each of a dataset's cases as it was last seen. Its `unit` is its conversation, or else itself.
# A conversation is in the holdout as a whole, if any of its turns is.
SIDES = f"""(
    SELECT case_id, coalesce(' ' || conversation_id, case_id) AS unit,
        bool_or(held) OVER (PARTITION BY unit) AS holdout
    FROM (
        SELECT case_id, arg_max(coalesce(split, ''), seen) = '{HOLDOUT}' AS held,
            nullif(arg_max(coalesce(conversation_id, ''), seen), '') AS conversation_id
        FROM internal.cases JOIN (
            SELECT snapshot_id, max(created_at) AS seen FROM (
                SELECT snapshot_id, created_at FROM internal.evaluations WHERE dataset = $dataset
                UNION ALL
                SELECT snapshot_id, created_at FROM internal.labels
                WHERE dataset = $dataset AND source = 'dataset')
            GROUP BY ALL) USING (snapshot_id)
        GROUP BY case_id))"""


def graded(db: Database, evaluation: Evaluation, rubric: str) -> pd.DataFrame:
    """Each label in force, with the verdict that this evaluation's judge gave its text, if any.

    The verdict may come from any of the dataset's evaluations by that judge version and epoch.
    """
    return db.frame(
        f"""WITH own AS (FROM internal.evaluations WHERE dataset = $dataset),
        labelled AS (FROM {CURRENT} WHERE rubric = $rubric),
        readings AS (
            SELECT s.snapshot_id, arg_max(evaluation_id, created_at) AS evaluation_id,
                max(created_at) AS read_at
            FROM (SELECT DISTINCT evaluation_id, snapshot_id FROM internal.scores) s
            JOIN own USING (evaluation_id) JOIN internal.judges j USING (evaluation_id)
            WHERE (j.rubric, version_id, epoch) = ($rubric, $version, $epoch) GROUP BY ALL),
        grades AS (
            SELECT text_key, arg_max(judgment_id, (read_at, judgment_id)) AS judgment_id
            FROM {SCORED_ITEMS} JOIN readings USING (evaluation_id, snapshot_id)
            SEMI JOIN (FROM internal.judgments WHERE status <> 'failed') USING (judgment_id)
            SEMI JOIN internal.labels USING (text_key) WHERE rubric = $rubric GROUP BY text_key)
        SELECT label_id, text_key, case_id, coalesce(unit, case_id) AS unit, low, high,
            labelled_by = 'people' AS by_people, picked, score, judgment_id,
            coalesce(raw_score, score) AS raw_score, request_key IS NULL AS by_rule,
            holdout IS TRUE AS holdout
        FROM labelled LEFT JOIN grades USING (text_key)
        LEFT JOIN internal.judgments USING (judgment_id) LEFT JOIN {SIDES} USING (case_id)
        ORDER BY case_id, text_key""",
        dataset=evaluation.dataset,
        rubric=rubric,
        version=evaluation.version[rubric].id,
        epoch=evaluation.epochs[rubric],
    )


def drawn(db: Database, evaluation: Evaluation, rubric: Rubric) -> pd.DataFrame:
    """An evaluation's cases in the audit's order, with the mean values of grades and of labels.

    The label is null unless people labelled all of the case's items. An empty retrieval has none.
    As in the metric, an item on which the judge abstained is left out. A text that several
    cases share makes only the first of them `audited`.
    """
    return db.frame(
        f"""WITH scored AS (
            SELECT case_id, text_key, value,
                draw = min(draw) OVER (PARTITION BY text_key) AS is_first
            FROM {SCORES} JOIN {DRAWS} USING (case_id)
            WHERE rubric = $rubric AND status <> 'abstained'),
        means AS (
            SELECT s.case_id, count(*) AS items, favg(value) AS grade,
                CASE WHEN count(l.low) = count(*) THEN favg(
                    (($worth::DOUBLE[])[l.low] + ($worth::DOUBLE[])[l.high]) / 2) END AS label,
                bool_or(l.audited AND is_first) AS audited, list(text_key) FILTER (picked) AS picked
            FROM scored s LEFT JOIN (
                FROM {CURRENT} WHERE rubric = $rubric AND labelled_by = 'people' AND NOT objection
            ) l USING (text_key)
            GROUP BY s.case_id)
        SELECT {DRAW} AS draw, conversation_id, holdout, coalesce(items, 0) AS items, grade, label,
            picked, coalesce(audited, false) AS audited
        FROM internal.cases JOIN {SIDES} USING (case_id) LEFT JOIN means USING (case_id)
        WHERE snapshot_id = $snapshot AND (items > 0 OR ($counts_empty AND passage_count = 0))
        ORDER BY draw, case_id""",
        dataset=evaluation.dataset,
        rubric=rubric.name,
        worth=[level.value for level in rubric.scale.levels],
        counts_empty=rubric.empty_grade is not None,
        **values_of(evaluation),
    )


def graded_texts(db: Database, evaluation: Evaluation, rubric: str) -> int:
    sql = f"SELECT count(DISTINCT text_key) FROM {SCORES} WHERE rubric = $name AND score > 0"
    return int(db.value(sql, name=rubric, **values_of(evaluation)))


def described(db: Database, pairs: pd.DataFrame, rubric: Rubric) -> list[dict[str, Any]]:
    """A few rows of `graded`, in their order, with the item's text and the judge's rationale."""
    if pairs.empty:
        return []
    return db.rows(
        """WITH chosen AS (
            SELECT unnest($labels) AS label_id, unnest($judgments) AS judgment_id),
        found AS MATERIALIZED (
            SELECT DISTINCT label_id, l.case_id, l.passage_id, l.low AS label_low,
                l.high AS label_high, score, rationale, query_id, l.start_char, l.end_char,
                coalesce(p.text_id, if($of_gold, gold_answer_id, answer_id), query_id) AS text_id
            FROM chosen JOIN internal.labels l USING (label_id)
            JOIN internal.judgments USING (judgment_id)
            JOIN internal.cases USING (snapshot_id, case_id)
            LEFT JOIN internal.passages p USING (snapshot_id, case_id, passage_id))
        SELECT case_id, passage_id, label_low, label_high, score, rationale, q.text AS query,
            coalesce(substring(t.text, start_char + 1, end_char - start_char), t.text) AS text
        FROM found JOIN internal.texts t USING (text_id)
        JOIN internal.texts q ON q.text_id = query_id ORDER BY list_position($labels, label_id)""",
        labels=pairs.label_id.tolist(),
        judgments=pairs.judgment_id.tolist(),
        of_gold=rubric.unit.field == "gold_answer",
    )


def reports(db: Database, evaluation_id: str) -> dict[str, dict[str, Any]]:
    rows = db.rows(
        """SELECT * EXCLUDE evaluation_id FROM internal.calibration_reports
        WHERE evaluation_id = $id ORDER BY rubric""",
        id=evaluation_id,
    )
    return {row.pop("rubric"): row for row in rows}
