"""Scores on their way in: staged as the judge gave them, then accepted once they are valid."""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from relevance_assets.warehouse import digests
from relevance_assets.warehouse.database import Database, Row

_ITEM = """evaluation_id, snapshot_id, case_id, rubric, cut_id, item_id, passage_id, rank,
    start_char, end_char, duplicate_of, judge_duplicate_of, evidence_passage_id,
    evidence_start_char, evidence_end_char"""
_FIRST = """status, failure, failure_detail, score, normalized_score, rationale, is_distractor,
    uncertain, distracted, distraction_rationale, off_topic, context_misuse, partial_relevance,
    had_gold_answer, prompt_version, model_version, served_model, request_key, judged_at"""
_LATER = "level, value, judge_is_distractor, evidence_quote, unfound_quote"
_JUDGMENT = f"{_FIRST}, {_LATER}, raw_score, raw_level"
# The later columns enter the id only where they add something, so that stored ids stay.
_JUDGMENT_ID = f"""left(sha256(row({_FIRST})::VARCHAR || if(
    level IS DISTINCT FROM try_cast(score AS INTEGER)::VARCHAR OR value IS DISTINCT FROM score
        OR coalesce(judge_is_distractor::VARCHAR, evidence_quote, unfound_quote) IS NOT NULL,
    row({_LATER})::VARCHAR, '') || coalesce(raw_level, '')), 32) AS judgment_id"""
_READING = "evaluation_id = $id AND snapshot_id = $snapshot"


def stage(db: Database, evaluation_id: str, snapshot_id: str, rows: Iterable[Row]) -> None:
    db.execute(
        f"DELETE FROM internal.staged_scores WHERE {_READING}",
        id=evaluation_id,
        snapshot=snapshot_id,
    )
    reading = {"evaluation_id": evaluation_id, "snapshot_id": snapshot_id}
    db.insert("staged_scores", ({**row, **reading} for row in rows))


def unstage(db: Database, dataset: str, evaluation_id: str) -> None:
    """Make room for the scores of a dataset's evaluation, which may have been judged before."""
    owners = db.execute(
        """SELECT evaluation_id FROM internal.evaluations
        WHERE dataset = $dataset AND (stage = 'complete' OR evaluation_id = $id)
            AND evaluation_id IN (
                SELECT evaluation_id FROM internal.staged_scores
                UNION SELECT evaluation_id FROM internal.reused_scores)""",
        dataset=dataset,
        id=evaluation_id,
    ).fetchall()
    for (owner,) in owners:
        db.replace("staged_scores", owner, [])
        db.replace("reused_scores", owner, [])
        if owner == evaluation_id:
            db.replace("scores", owner, [])


def reuse(db: Database, evaluation_id: str, snapshot_id: str, earlier_id: str) -> None:
    """Take over the validated scores that a complete evaluation has of the snapshot."""
    reading = {"id": evaluation_id, "snapshot": snapshot_id}
    db.execute(f"DELETE FROM internal.scores WHERE {_READING}", **reading)
    db.execute(
        """INSERT INTO internal.scores SELECT * REPLACE ($id AS evaluation_id)
        FROM internal.scores WHERE evaluation_id = $earlier AND snapshot_id = $snapshot""",
        earlier=earlier_id,
        **reading,
    )
    db.execute("INSERT INTO internal.reused_scores VALUES ($id, $snapshot)", **reading)


def staged_snapshots(db: Database, evaluation_id: str) -> set[str]:
    sql = "SELECT DISTINCT snapshot_id FROM internal.staged_scores WHERE evaluation_id = $id"
    return {row["snapshot_id"] for row in db.rows(sql, id=evaluation_id)}


def reused_snapshots(db: Database, evaluation_id: str) -> set[str]:
    sql = "SELECT snapshot_id FROM internal.reused_scores WHERE evaluation_id = $id"
    return {row["snapshot_id"] for row in db.rows(sql, id=evaluation_id)}


def staged_items(db: Database, evaluation_id: str, snapshot_id: str) -> tuple[int, int]:
    """How many there are, and how many of them failed."""
    (found,) = db.execute(
        f"""SELECT count(*), count(*) FILTER (status = 'failed')
        FROM internal.staged_scores WHERE {_READING}""",
        id=evaluation_id,
        snapshot=snapshot_id,
    ).fetchall()
    return found


def digest(db: Database, evaluation_id: str, snapshot_id: str | None) -> str:
    """Names an evaluation's validated scores of a snapshot. A judgment's id names its content."""
    sql = f"SELECT * EXCLUDE evaluation_id FROM internal.scores WHERE {_READING}"
    return digests.of_rows(db, sql, id=evaluation_id, snapshot=snapshot_id)


def accept(db: Database, evaluation_id: str, snapshot_id: str) -> None:
    """Only `evaluation.validation` calls this, for scores that have just passed their suite."""
    reading = {"id": evaluation_id, "snapshot": snapshot_id}
    source = f"FROM internal.staged_scores WHERE {_READING}"
    db.execute(f"DELETE FROM internal.scores WHERE {_READING}", **reading)
    db.execute(
        f"INSERT INTO internal.scores BY NAME SELECT {_ITEM}, {_JUDGMENT_ID} {source}", **reading
    )
    db.execute(
        f"""INSERT INTO internal.judgments BY NAME SELECT DISTINCT *
        FROM (SELECT {_JUDGMENT}, {_JUDGMENT_ID} {source})
        ANTI JOIN internal.judgments USING (judgment_id)""",
        **reading,
    )


def has(db: Database, evaluation_id: str, snapshot_id: str | None) -> bool:
    sql = f"SELECT 1 FROM internal.scores WHERE {_READING} LIMIT 1"
    return bool(db.value(sql, id=evaluation_id, snapshot=snapshot_id))


def grades(db: Database, evaluation_id: str, snapshot_id: str | None) -> pd.DataFrame:
    """What an evaluation's judge made of a snapshot: the validated scores, without their texts."""
    result = db.connection.sql(
        f"""SELECT case_id, rubric, passage_id, rank, status, score, value, normalized_score,
            is_distractor, duplicate_of
        FROM internal.scores JOIN internal.judgments USING (judgment_id) WHERE {_READING}""",
        params={"id": evaluation_id, "snapshot": snapshot_id},
    )
    # Through Arrow, since `frame` makes a Python object of every text on the way.
    nullable = {pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}
    return result.to_arrow_table().to_pandas(types_mapper=nullable.get)
