"""Sweeps: saving them, and finding them again."""

import json
from dataclasses import fields

from relevance_assets.domain.sweeps import Sweep, Trial
from relevance_assets.warehouse.database import Database


def save(db: Database, sweep: Sweep) -> None:
    shared = {"sweep_id": sweep.sweep_id, "dataset": sweep.dataset, "created_at": sweep.created_at}
    rows = (
        {**vars(one), **shared, "position": place, "settings": json.dumps(one.settings)}
        for place, one in enumerate(sweep.trials)
    )
    db.insert("sweep_trials", rows)


def load(db: Database, sweep_id: str) -> Sweep | None:
    rows = db.rows("FROM internal.sweep_trials WHERE sweep_id = $id ORDER BY position", id=sweep_id)
    own = (row | {"settings": json.loads(row["settings"])} for row in rows)
    trials = [Trial(**{part.name: row[part.name] for part in fields(Trial)}) for row in own]
    return Sweep(sweep_id, rows[0]["dataset"], rows[0]["created_at"], trials) if rows else None


def recent(db: Database, dataset: str, limit: int) -> list[Sweep]:
    """The newest first."""
    rows = db.execute(
        """SELECT sweep_id FROM internal.sweep_trials WHERE dataset = $dataset AND position = 0
        ORDER BY created_at DESC LIMIT $limit""",
        dataset=dataset,
        limit=limit,
    ).fetchall()
    return [found for (sweep_id,) in rows if (found := load(db, sweep_id))]
