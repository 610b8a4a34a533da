"""The alerts that findings raise, in words."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding
from relevance_assets.present.context import Context
from relevance_assets.present.findings import against_limit, statement
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.warehouse import alerts
from relevance_assets.warehouse.alerts import Alert
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.results import Mean

_ORDER = (
    *("slice", "evidence", "outputs", "drift", "failing", "refusals", "citations"),
    *("canary", "judge", "threshold", "coverage"),
)


def raised_by(findings: Iterable[Finding], context: Context) -> list[Alert]:
    """In the order in which they are told."""
    found = (_alert(one, context) for one in findings if one.alert)
    return sorted(found, key=lambda alert: _ORDER.index(alert.kind))


def _alert(found: Finding, context: Context) -> Alert:
    if found.kind in ("minimum", "maximum"):
        return Alert("threshold", found.subject, against_limit(found, context.title(found)))
    message = str(statement(found, context))
    if found.why == "all_lost":
        advice = "Check your system; if that is meant, pin a new baseline."
        return Alert("drift", found.metric or "", f"{message} {advice}")
    return Alert(found.kind, found.subject or context.evaluation.dataset, message)


def failed_run(dataset: str, day: date | None, error: str) -> Alert:
    if day:
        return Alert("run", day.isoformat(), f"The run for {day} failed: {error}")
    return Alert("run", dataset, f"A run failed: {error}")


def resolved(alert: Alert, means: Mapping[str, Mean], metrics: Metrics) -> Alert:
    """The old figures are marked as old, and today's come first."""
    message = f"This no longer holds: {alert.message}"
    today = means.get(alert.subject) if alert.kind in ("drift", "threshold") else None
    if today and today.mean is not None:
        message = f"{metrics[alert.subject].title} is now {today.mean:.2f}. {message}"
    return replace(alert, message=message)


def standing_now(db: Database, dataset: str, latest: Evaluation | None) -> list[Alert]:
    """With their latest figures; but a run may also have failed since that evaluation."""
    figures = {alert.key: alert for alert in standing_at(db, latest)} if latest else {}
    return [figures.get(alert.key, alert) for alert in alerts.raised(db, dataset)]


def standing_at(db: Database, evaluation: Evaluation) -> list[Alert]:
    """Those that stood once the evaluation was complete. Older figures are marked as such."""
    return [
        alert
        if seen_in in (None, evaluation.evaluation_id)
        else replace(alert, message=f"As last seen, in {seen_in}: {alert.message}")
        for alert, seen_in in alerts.standing_at(db, evaluation)
    ]
