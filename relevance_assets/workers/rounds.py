"""A round: orders that a run hands to workers, its budget, and their reports. Postgres only."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import sqlalchemy as sa

from relevance_assets.domain.calls import Order, Request
from relevance_assets.ledger import schema as t
from relevance_assets.ledger.database import add
from relevance_assets.ledger.ledger import Ledger

PAGE = 500


class Round:
    """It counts the workers' budget too. Its writes are atomic, and don't wait for the ledger's."""

    def __init__(self, ledger: Ledger, round_id: str) -> None:
        self._database, self.id = ledger.database, round_id
        self._own = t.rounds.c.round == round_id
        self._owed, self._owed_requests = 0.0, 0  # adjustments that go with the next write

    @classmethod
    @contextmanager
    def open(cls, ledger: Ledger, terms: str, spent: tuple[float, int]) -> Iterator["Round"]:
        """It is on for as long as this block, and this process, last."""
        made = cls(ledger, uuid.uuid4().hex)
        row = {"round": made.id, "terms": terms, "dollars": spent[0], "requests": spent[1]}
        try:
            with ledger.database.holding(made.id):
                with ledger.database.writing() as db:
                    add(db, t.rounds, [row | {"stopped": False}])
                try:
                    yield made
                finally:
                    made._write(t.rounds.delete().where(made._own))
        finally:
            made._sweep()

    def _sweep(self) -> None:
        """Removes the rounds that are over, those of killed runs too."""
        with self._database.writing() as db:
            for other in db.scalars(sa.select(t.rounds.c.round)).all():
                if not self._database.is_held(other):
                    db.execute(t.rounds.delete().where(t.rounds.c.round == other))
            for table in (t.round_orders, t.round_reports):
                db.execute(table.delete().where(table.c.round.not_in(sa.select(t.rounds.c.round))))

    def terms(self) -> str | None:
        """None once the round is over: stopped, or left by its run."""
        with self._database.connection() as db:
            found = db.scalar(sa.select(t.rounds.c.terms).where(self._own, ~t.rounds.c.stopped))
        return str(found) if found and self._database.is_held(self.id) else None

    def stop(self) -> None:
        self._write(t.rounds.update().where(self._own).values(stopped=True))

    def put(self, orders: Iterable[tuple[int, Order]]) -> list[int]:
        """Each order with its shard. Returns the shards that have any."""
        rows = (
            {"round": self.id, "shard": shard, "serial": serial, "order": order}
            for serial, (shard, order) in enumerate(orders)
        )
        shards = set()
        while page := list(islice(rows, PAGE)):
            shards |= {row["shard"] for row in page}
            with self._database.writing() as db:
                add(db, t.round_orders, page)
        return sorted(shards)  # type: ignore[arg-type]

    def orders(self, shard: int) -> Iterator[list[Order]]:
        """A page at a time."""
        c, last = t.round_orders.c, -1
        query = sa.select(c.serial, c.order).where(c.round == self.id, c.shard == shard)
        while True:
            with self._database.connection() as db:
                rows = db.execute(query.where(c.serial > last).order_by(c.serial).limit(PAGE)).all()
            if not rows:
                return
            yield [(Request(*request), positions) for _, (request, positions) in rows]
            last = rows[-1].serial

    def report(self, shard: int, report: str) -> None:
        with self._database.writing() as db:  # in turn, so that they show in the order of their ids
            add(db, t.round_reports, [{"round": self.id, "shard": shard, "report": report}])

    def reports(self, after: int = 0, shard: int | None = None) -> list[tuple[int, str]]:
        c = t.round_reports.c
        query = sa.select(c.report_id, c.report).where(c.round == self.id, c.report_id > after)
        if shard is not None:
            query = query.where(c.shard == shard)
        with self._database.connection() as db:
            return [(number, text) for number, text in db.execute(query.order_by(c.report_id))]

    def take(self, dollars: float, most_dollars: float | None, most_requests: int | None) -> bool:
        c, limits = t.rounds.c, []
        if most_dollars is not None:
            limits.append(c.dollars + (self._owed + dollars) <= most_dollars)
        if most_requests is not None:
            limits.append(c.requests + self._owed_requests < most_requests)
        if limits:
            return self._charge(dollars, 1, *limits)
        self.adjust(dollars, 1)
        return True

    def adjust(self, dollars: float, requests: int = 0) -> None:
        self._owed += dollars
        self._owed_requests += requests

    def spent(self) -> tuple[float, int]:
        self._charge(0, 0)
        with self._database.connection() as db:
            row = db.execute(t.rounds.select().where(self._own)).first()
        return (row.dollars, row.requests) if row else (0, 0)

    def _charge(self, dollars: float, requests: int, *limits: sa.ColumnElement[bool]) -> bool:
        c = t.rounds.c
        totals = {
            "dollars": c.dollars + (self._owed + dollars),
            "requests": c.requests + (self._owed_requests + requests),
        }
        if charged := self._write(t.rounds.update().where(self._own, *limits).values(totals)):
            self._owed, self._owed_requests = 0.0, 0
        return charged

    def _write(self, statement: sa.Executable) -> bool:
        with self._database.connection() as db, db.begin():
            return bool(db.execute(statement).rowcount)
