"""Copies chosen evaluations from one warehouse to another, with all that they rest on."""

from collections.abc import Collection
from pathlib import Path

from relevance_assets.warehouse.database import Database

# The record of what happened, which outlives the evaluations that it names.
_HISTORY = ("calls", "ledger_position", "alerts", "baselines", "review_claims")
_SNAPSHOTS = """
    SELECT unnest([snapshot_id, baseline_snapshot_id, asked_snapshot_id]) FROM internal.evaluations
    UNION SELECT snapshot_id FROM internal.scores
    UNION SELECT snapshot_id FROM internal.staged_scores
    UNION SELECT snapshot_id FROM internal.labels"""
_TEXTS = """
    SELECT unnest([query_id, gold_answer_id, answer_id]) FROM internal.cases
    UNION SELECT text_id FROM internal.passages
    UNION SELECT head_id FROM internal.calls"""
# Tables that evaluations share: their key, and the values wanted of its first column
# (None: all). Order matters.
_SHARED = {
    "labels": ("label_id", None),
    "promotions": ("promotion_id", None),
    "planted_faults": ("dataset, rubric, version_id, epoch", None),
    "sweep_trials": ("sweep_id", None),
    "judgments": ("judgment_id", "SELECT judgment_id FROM internal.scores"),
    "cases": ("snapshot_id", _SNAPSHOTS),
    "passages": ("snapshot_id", _SNAPSHOTS),
    "items": ("snapshot_id, cut_id", _SNAPSHOTS),
    "citations": ("snapshot_id", _SNAPSHOTS),
    "texts": ("text_id", _TEXTS),
}


def copy(
    db: Database,
    source: Path,
    evaluation_ids: Collection[str],
    *,
    history: bool,
    all_calls: bool = True,
) -> None:
    """What `db` has already stays as it is. Both warehouses have today's format.

    Without `all_calls`, the history has only the calls that the evaluations made or rest on.
    """
    other = db.attach(source, read_only=True)
    present = {row["evaluation_id"] for row in db.rows("FROM internal.evaluations")}
    listed = db.rows(
        """SELECT table_name FROM duckdb_tables()
        WHERE database_name = current_database() AND schema_name = 'internal'"""
    )
    for table in sorted({row["table_name"] for row in listed} - {"format", *_SHARED}):
        insert = f"INSERT INTO internal.{table} BY NAME FROM {other}.internal.{table}"
        if table not in _HISTORY:
            chosen = "evaluation_id IN (SELECT unnest($ids::VARCHAR[]))"
            db.execute(f"{insert} WHERE {chosen}", ids=sorted(set(evaluation_ids) - present))
        elif history and (all_calls or table != "calls"):
            db.execute(insert)
    if history and not all_calls:
        needed = _needed_calls(f"{other}.internal")
        db.execute(
            f"INSERT INTO internal.calls BY NAME FROM {other}.internal.calls WHERE {needed}",
            ids=sorted(evaluation_ids),
        )
    for table, (key, wanted) in _SHARED.items():
        chosen = f"{key.split(',')[0]} IN ({wanted})" if wanted else "true"
        db.execute(
            f"""INSERT INTO internal.{table} BY NAME FROM {other}.internal.{table}
            ANTI JOIN internal.{table} own USING ({key}) WHERE {chosen}"""
        )


def unneeded_calls(db: Database, evaluation_ids: Collection[str]) -> int:
    """How many calls these evaluations neither made nor rest on."""
    sql = f"SELECT count(*) - count(*) FILTER ({_needed_calls('internal')}) FROM internal.calls"
    return int(db.value(sql, ids=sorted(evaluation_ids)))


def _needed_calls(schema: str) -> str:
    chosen = "evaluation_id IN (SELECT unnest($ids::VARCHAR[]))"
    return f"""{chosen} OR (purpose <> 'canary' AND request_key IN (
        SELECT request_key FROM {schema}.judgments
        SEMI JOIN (FROM {schema}.scores WHERE {chosen}) USING (judgment_id)
        UNION SELECT request_key FROM {schema}.regenerations WHERE {chosen}))"""
