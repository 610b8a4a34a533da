"""How an evaluation's changed cases were judged, and which repeats its grades rest on."""

from collections.abc import Iterable

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.warehouse.database import Database, Row

_TABLES = ("pairs", "looks")


def save(db: Database, evaluation_id: str, pairs: Iterable[Row], looks: Iterable[Row]) -> None:
    db.replace("pairs", evaluation_id, pairs)
    db.replace("looks", evaluation_id, looks)


def reuse(db: Database, evaluation_id: str, earlier_id: str) -> None:
    for table in _TABLES:
        db.replace(table, evaluation_id, [])
        db.execute(
            f"""INSERT INTO internal.{table} SELECT * REPLACE ($id AS evaluation_id)
            FROM internal.{table} WHERE evaluation_id = $earlier""",
            id=evaluation_id,
            earlier=earlier_id,
        )


def of_baseline(db: Database, evaluation: Evaluation) -> dict[RubricName, dict[str, list[str]]]:
    """For each rubric that is in the baseline's epoch: by a request's key, those of its looks."""
    rows = db.execute(
        """SELECT rubric, epoch, request_key, look_keys
        FROM internal.looks JOIN internal.judges USING (evaluation_id, rubric)
        WHERE evaluation_id = $id""",
        id=evaluation.baseline_id,
    )
    found: dict[RubricName, dict[str, list[str]]] = {}
    for rubric, epoch, key, looks in rows.fetchall():
        if evaluation.epochs.get(rubric) == epoch:
            found.setdefault(rubric, {})[key] = looks
    return found


def close_calls(db: Database, evaluation_id: str) -> int:
    """How many cases were looked at again."""
    sql = """SELECT count(DISTINCT case_id) FROM internal.pairs
        WHERE evaluation_id = $id AND looks > 1"""
    return int(db.value(sql, id=evaluation_id))
