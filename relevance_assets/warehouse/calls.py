"""The ledger's calls, copied into the warehouse so that a score can be traced in SQL."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC
from itertools import accumulate
from typing import Any, NamedTuple

from relevance_assets.domain import keys
from relevance_assets.domain.versions import RubricVersion
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.warehouse.database import Database, Row
from relevance_assets.warehouse.snapshots import save_texts


class Sittings(NamedTuple):
    """When evaluations sent a rubric's requests, in seconds since 1970."""

    began: Sequence[float]  # in order
    ended: Sequence[float]  # the latest end of those that had begun by then
    probed_until: float  # the end of the last one whose canary got its verdicts

    def are_one(self, oldest: float, newest: float) -> bool:
        """Whether one evaluation sent for the verdicts that were given between these times."""
        place = bisect_right(self.began, oldest)
        return place > 0 and self.ended[place - 1] >= newest

    def cover(self, oldest: float, newest: float) -> bool:
        """Whether these verdicts are known to come from one unchanged model."""
        return newest <= self.probed_until or self.are_one(oldest, newest)


def sittings(db: Database, version: RubricVersion, epoch: int) -> Sittings:
    """An import brings the calls of evaluations that it leaves behind. Where one of those went on
    to judge after its canary, that had found the model unchanged."""
    rows = db.execute(
        """WITH known AS (
            SELECT evaluation_id, head_id, created_at
            FROM internal.calls JOIN internal.judges USING (evaluation_id, rubric)
            WHERE raw_version_id = $version)
        SELECT min(created_at), max(created_at), evaluation_id IN (
            SELECT evaluation_id FROM internal.probes
            WHERE rubric = $rubric AND epoch = $epoch AND requests > failed)
        FROM known GROUP BY evaluation_id
        UNION ALL
        SELECT min(created_at), max(created_at), arg_max(purpose, created_at) <> 'canary'
            AND bool_or(purpose = 'canary' AND error IS NULL)
        FROM internal.calls SEMI JOIN known USING (head_id)
        ANTI JOIN internal.evaluations USING (evaluation_id)
        WHERE epoch = $epoch AND evaluation_id IS NOT NULL GROUP BY evaluation_id
        ORDER BY 1""",
        version=version.raw_id,
        rubric=version.rubric,
        epoch=epoch,
    ).fetchall()
    began, ended = ([row[at].replace(tzinfo=UTC).timestamp() for row in rows] for at in (0, 1))
    probed = (end for end, row in zip(ended, rows, strict=True) if row[2])
    return Sittings(began, list(accumulate(ended, max)), max(probed, default=0))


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
