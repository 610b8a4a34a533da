"""The digests of what each step of an evaluation was given. Equal inputs need no second pass.

A digest belongs to the evaluation that holds the step's result, and is pruned with it.
"""

import json
from typing import Any, Literal, NamedTuple

from relevance_assets.domain.code import CODE
from relevance_assets.domain.keys import digest
from relevance_assets.warehouse.database import Database

Step = Literal["read", "judge", "audit"]


class Inputs(NamedTuple):
    step: Step
    digest: str

    @classmethod
    def of(cls, step: Step, *parts: object) -> "Inputs":
        """`parts` must name all that the step's result depends on, but for the code."""
        return cls(step, f"{CODE}/{digest(step, parts)}")


class Recorded(NamedTuple):
    evaluation_id: str
    note: Any  # what the step has to know of its result, beyond that evaluation's rows


def record(db: Database, evaluation_id: str, inputs: Inputs, note: object = None) -> None:
    forget(db, evaluation_id, inputs.step)
    db.execute(
        "INSERT INTO internal.digests VALUES ($id, $step, $digest, $note)",
        id=evaluation_id,
        note=json.dumps(note),
        **inputs._asdict(),
    )


def forget(db: Database, evaluation_id: str, step: Step) -> None:
    sql = "DELETE FROM internal.digests WHERE evaluation_id = $id AND step = $step"
    db.execute(sql, id=evaluation_id, step=step)


def note(db: Database, evaluation_id: str, step: Step) -> Any:
    sql = "SELECT note FROM internal.digests WHERE evaluation_id = $id AND step = $step"
    return json.loads(db.value(sql, id=evaluation_id, step=step) or "null")


def find(db: Database, inputs: Inputs) -> Recorded | None:
    """The last complete evaluation with these inputs. Another's rows may yet change."""
    found = db.execute(
        """SELECT evaluation_id, note FROM internal.digests
        JOIN internal.evaluations USING (evaluation_id)
        WHERE digest = $digest AND stage = 'complete' ORDER BY created_at DESC LIMIT 1""",
        digest=inputs.digest,
    ).fetchall()
    return Recorded(found[0][0], json.loads(found[0][1])) if found else None


def was_judged(db: Database, snapshot_id: str | None) -> bool:
    """Whether this very code has made a complete evaluation of these cases, with no failed item."""
    sql = """SELECT 1 FROM internal.digests JOIN internal.evaluations USING (evaluation_id)
        WHERE snapshot_id = $id AND stage = 'complete' AND step = 'judge'
            AND starts_with(digest, $code) LIMIT 1"""
    return bool(db.value(sql, id=snapshot_id, code=CODE))


def of_rows(db: Database, query: str, **values: Any) -> str:
    """Names a query's rows, in any order."""
    sql = f"SELECT count(*) || '/' || coalesce(sum(hash(found)), 0) FROM ({query}) found"
    return str(db.value(sql, **values))
