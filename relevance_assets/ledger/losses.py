"""What a ledger does once it has lost verdicts that evaluations rest on.

An emptied or replaced ledger would count its epochs from 1 again, and can't show that today's model
is the one that gave the lost verdicts. So it goes on in an epoch that no evaluation has had.
"""

from collections.abc import Collection
from datetime import UTC

import sqlalchemy as sa

from relevance_assets.domain.evaluations import Witness
from relevance_assets.ledger import epochs
from relevance_assets.ledger import schema as t
from relevance_assets.ledger.database import LedgerDatabase

# Ledgers hold this text, and it is how such an epoch is known. So it never changes.
_REASON = "the ledger lost earlier verdicts"
_ROUNDING = 0.001  # seconds


def holds(database: LedgerDatabase, witness: Witness) -> bool:
    at = witness.judged_at.replace(tzinfo=UTC).timestamp()

    def times(column: sa.Column[float]) -> list[float]:
        c = column.table.c
        own = c.request_key == witness.request_key, c.epoch == witness.epoch
        with database.connection() as db:
            return list(db.scalars(sa.select(column).where(*own)))

    def has_it(found: list[float]) -> bool:
        return any(abs(time - at) < _ROUNDING for time in found)

    # Where two merged copies both sent a request, one verdict stays, and both calls.
    verdicts = times(t.verdicts.c.judged_at)
    return has_it(verdicts) or (bool(verdicts) and has_it(times(t.calls.c.created_at)))


def leave(database: LedgerDatabase, model: str, lost: Collection[int], last_used: int) -> bool:
    """Never use the `lost` epochs again, nor begin one up to `last_used`. True if one began."""
    names = t.served_names.c

    def must_move(db: sa.Connection) -> bool:
        highest = max(epochs.highest(db, model, "epoch"), 1)
        return (epochs.current(db, model) or 1) in lost or highest < last_used

    with database.connection() as db:
        if not must_move(db) and set(lost).isdisjoint(epochs.names(db, model).values()):
            return False
    with database.writing() as db:
        if moves := must_move(db):  # another run may have been first
            epochs.succeed(db, model, _REASON, after=last_used)
        db.execute(t.served_names.delete().where(names.model == model, names.epoch.in_(lost)))
    return moves


def began_by_loss(database: LedgerDatabase, model: str, epoch: int) -> bool:
    c = t.epochs.c
    with database.connection() as db:
        reason = db.scalar(sa.select(c.reason).where(c.model == model, c.epoch == epoch))
    return bool(reason == _REASON)


def withdraw_unused(db: sa.Connection) -> None:
    """Before a merge, which may bring the lost verdicts back: they are then used again."""
    c, names = t.epochs.c, t.served_names.c
    for model, epoch in db.execute(sa.select(c.model, c.epoch).where(c.reason == _REASON)).all():
        calls = (sa.exists().where(table.c.epoch == epoch) for table in (t.calls, t.batched_calls))
        if not db.scalar(sa.select(sa.or_(*calls))):
            db.execute(t.epochs.delete().where(c.model == model, c.epoch == epoch))
            db.execute(t.served_names.delete().where(names.model == model, names.epoch == epoch))
