"""The ledger's calls, copied into the warehouse so that a score can be traced in SQL."""

from collections.abc import Iterator
from typing import Any

from relevance_assets.domain import keys
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.warehouse.database import Database, Row
from relevance_assets.warehouse.snapshots import save_texts


def copy_new(db: Database, ledger: Ledger) -> None:
    last: list[Row] = []

    def rows() -> Iterator[Row]:
        heads: dict[str, str] = {}
        for batch in ledger.calls_after(_position(db, ledger)):
            known = heads
            heads = {head: keys.text_id(head) for head in {call["request_head"] for call in batch}}
            save_texts(db, heads.keys() - known.keys())
            for call in batch:
                last[:] = [call | {"call_key": _key(call), "head_id": heads[call["request_head"]]}]
                yield last[0]

    db.insert("calls", rows(), key="call_key")
    if last:
        db.execute("DELETE FROM internal.ledger_position")
        db.insert("ledger_position", last)


def behind(db: Database, evaluation_id: str, case_id: str) -> list[dict[str, Any]]:
    """A case's scores, each with the calls that were made for it, oldest first."""
    found = db.rows(
        """SELECT rubric, item_id, passage_id, status, score, level, rationale, failure,
            failure_detail, request_key, epoch
        FROM internal.evaluations JOIN internal.scores USING (evaluation_id, snapshot_id)
        JOIN internal.judgments USING (judgment_id) JOIN judge_version USING (evaluation_id, rubric)
        WHERE evaluation_id = $id AND case_id = $case
        ORDER BY list_position(map_keys(epochs), rubric), rank""",
        id=evaluation_id,
        case=case_id,
    )
    calls = db.rows(
        """FROM judge_calls WHERE purpose <> 'canary'
        AND request_key IN (SELECT unnest($keys::VARCHAR[])) ORDER BY created_at""",
        keys=[score["request_key"] for score in found],
    )
    for score in found:
        asked = score["request_key"], score["epoch"]
        score["calls"] = [call for call in calls if (call["request_key"], call["epoch"]) == asked]
    return found


def _position(db: Database, ledger: Ledger) -> int:
    """Where to go on from. A ledger that was replaced numbers its calls anew: then from 0."""
    for last in db.rows("FROM internal.ledger_position"):
        batch = next(ledger.calls_after(last["call_id"] - 1), None)
        if batch and _key(batch[0]) == last["call_key"]:
            return int(last["call_id"])
    return 0


def _key(call: Row) -> str:
    return keys.call_key(call["request_hash"], call["attempt"], call["created_at"])
