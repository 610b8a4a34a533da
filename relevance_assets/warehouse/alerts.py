"""Alerts: each change of state, each evaluation's own message, and what waits for the webhook."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import date, datetime
from typing import Literal

from relevance_assets.domain.evaluations import Evaluation, now
from relevance_assets.warehouse.database import Database

State = Literal["raised", "resolved"]
# What concerns some of the cases comes first, since no mean shows it.
_ORDER = "list_position(['slice', 'evidence', 'outputs'], kind) NULLS LAST, kind, subject"


@dataclass(frozen=True)
class Alert:
    kind: str
    subject: str
    message: str

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.subject


@dataclass(frozen=True)
class Pending:
    dataset: str
    state: State
    message: str
    created_at: datetime


@dataclass(frozen=True)
class Failure:
    raised_at: datetime
    day: date | None


def raised(db: Database, dataset: str) -> list[Alert]:
    """Those that stand now, each with the message that raised it."""
    rows = db.rows(
        f"""SELECT kind, subject, message FROM alerts
        WHERE dataset = $dataset AND current AND state = 'raised' ORDER BY {_ORDER}""",
        dataset=dataset,
    )
    return [Alert(**row) for row in rows]


def failed_day(alert: Alert, dataset: str) -> date | None:
    """A failed run's subject is its day, or else its dataset."""
    has_day = alert.kind == "run" and alert.subject != dataset
    return date.fromisoformat(alert.subject) if has_day else None


def failures(db: Database, dataset: str) -> list[Failure]:
    """The failed runs whose alert stands, the oldest first."""
    rows = db.rows(
        """SELECT created_at, kind, subject, message FROM alerts
        WHERE dataset = $dataset AND current AND state = 'raised' AND kind = 'run'
        ORDER BY created_at""",
        dataset=dataset,
    )
    return [Failure(row.pop("created_at"), failed_day(Alert(**row), dataset)) for row in rows]


def standing_at(db: Database, evaluation: Evaluation) -> list[tuple[Alert, str | None]]:
    """Those that stood once this evaluation was complete, with their latest figures.

    Each comes with the id of the evaluation that those figures are from.
    """
    rows = db.rows(
        f"""WITH states AS (
            SELECT DISTINCT ON (kind, subject) a.* FROM alerts a
            LEFT JOIN internal.evaluations e USING (evaluation_id)
            WHERE a.dataset = $dataset AND coalesce(e.created_at, a.created_at) <= $created_at
            ORDER BY a.created_at DESC),
        seen AS (
            SELECT DISTINCT ON (kind, subject) m.* FROM internal.alert_messages m
            JOIN internal.evaluations USING (evaluation_id)
            WHERE dataset = $dataset AND created_at <= $created_at ORDER BY created_at DESC)
        SELECT kind, subject, coalesce(seen.message, s.message) AS message,
            coalesce(seen.evaluation_id, s.evaluation_id) AS seen_in
        FROM states s LEFT JOIN seen USING (kind, subject)
        WHERE state = 'raised' ORDER BY {_ORDER}""",
        dataset=evaluation.dataset,
        created_at=evaluation.created_at,
    )
    return [(Alert(row["kind"], row["subject"], row["message"]), row["seen_in"]) for row in rows]


def save_messages(db: Database, evaluation: Evaluation, found: Iterable[Alert]) -> None:
    db.replace("alert_messages", evaluation.evaluation_id, map(asdict, found))


def record(
    db: Database, dataset: str, evaluation_id: str | None, alert: Alert, state: State, *, send: bool
) -> None:
    row = {"dataset": dataset, "evaluation_id": evaluation_id, "created_at": now(), "state": state}
    db.insert("alerts", [row | asdict(alert) | {"delivery": "pending" if send else "none"}])


def pending(db: Database) -> list[Pending]:
    rows = db.rows(
        """SELECT dataset, state, message, created_at FROM alerts
        WHERE delivery = 'pending' ORDER BY created_at"""
    )
    return [Pending(**row) for row in rows]


def set_delivery(db: Database, delivery: str, until: datetime) -> None:
    db.execute(
        """UPDATE internal.alerts SET delivery = $delivery
        WHERE delivery = 'pending' AND created_at <= $until""",
        delivery=delivery,
        until=until,
    )
