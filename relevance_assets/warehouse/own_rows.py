"""One evaluation's rows of a public table. Unlike the views, these don't wait for its end."""

from typing import Any

import pandas as pd

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, Stage
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.tables import PublicTable, tables

_FEW = 10_000  # rows. Of more, a preview shows those of one case
# The stage from which a table has an evaluation's rows. Any other has them once it is complete.
_FILLED: dict[Stage, tuple[str, ...]] = {
    "probed": ("judge_canary",),
    "judged": ("judge_scores", "judge_pairs"),
    "validated": (
        *("scores", "validated_scores", "calibration_reports", "regenerations"),
        *("review_queue", "all_review_items"),
    ),
    "measured": ("case_metrics", "diagnoses"),
}
_OF_THE_CASES = ("golden_dataset", "passages", "citations", "labels", "all_labels")
# The next run drops these, but scores that passed validation are the same rows.
_NO_LONGER_STAGED = """(SELECT evaluation_id, snapshot_id FROM internal.evaluations
    ANTI JOIN internal.staged_scores USING (evaluation_id, snapshot_id))"""


def frame(db: Database, name: str, evaluation: Evaluation) -> pd.DataFrame:
    known = {own: table for own, table in tables().items() if _owner(table)}
    if name not in known:
        raise RelevanceError(
            f"An evaluation has no table {name!r}. Its tables: {', '.join(known)}."
        )
    if not _is_filled(name, evaluation):
        raise RelevanceError(
            f"Evaluation {evaluation.evaluation_id} has no {name} yet: its run has not come that "
            "far. In Dagster, read it in an asset that is downstream of that table's."
        )
    rows, owner = _rows(known[name], evaluation)
    order = "" if "\nORDER BY" in known[name].query else "ORDER BY ALL"
    return db.frame(f"{rows} {order}", owner=owner)


def preview(db: Database, name: str, evaluation: Evaluation) -> tuple[int, list[dict[str, Any]]]:
    """How many there are, and the first few."""
    table = tables()[name]
    rows, owner = _rows(table, evaluation)
    count = db.value(f"SELECT count(*) {rows}", owner=owner)
    if count > _FEW and any(column.name == "case_id" for column in table.columns):
        # Otherwise DuckDB would join all of them to their texts, and only then stop.
        rows += f" AND case_id = (SELECT case_id {rows} LIMIT 1)"
    return count, db.rows(
        f"SELECT * EXCLUDE {_owner(table)} {rows} LIMIT 5", owner=owner
    ) if count else []


def _is_filled(name: str, evaluation: Evaluation) -> bool:
    if name in _OF_THE_CASES:
        return evaluation.snapshot_id is not None
    if name == "judge_version":
        return evaluation.judge is not None
    stages = (stage for stage, names in _FILLED.items() if name in names)
    return evaluation.has_reached(next(stages, "complete"))


def _owner(table: PublicTable) -> str | None:
    """Labels belong to the evaluation's dataset."""
    columns = {column.name for column in table.columns}
    return next((name for name in ("evaluation_id", "dataset") if name in columns), None)


def _rows(table: PublicTable, evaluation: Evaluation) -> tuple[str, str]:
    """A query from FROM on, and the value of its parameter."""
    items, owner = tables()["all_review_items"].query, _owner(table) or ""
    query = (
        table.query.replace("\nFROM all_review_items", f"\nFROM ({items}\n)")
        .replace("internal.reused_scores", _NO_LONGER_STAGED)
        .replace("e.stage = 'complete'", "true")
    )
    return f"FROM ({query}\n) WHERE {owner} = $owner", getattr(evaluation, owner)
