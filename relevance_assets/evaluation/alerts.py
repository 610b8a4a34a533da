"""Alerts: what is wrong with a dataset now. A row is stored, and sent, when that changes."""

import os
from collections.abc import Callable, Sequence

from filelock import FileLock

from relevance_assets.config import Config
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import NEW_FAULTS, Finding
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.evaluation import webhook
from relevance_assets.present.alerts import failed_run, raised_by, resolved
from relevance_assets.present.context import Context
from relevance_assets.project.folder import Project
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.warehouse import alerts as stored
from relevance_assets.warehouse import results
from relevance_assets.warehouse.database import Database


def update(
    db: Database, config: Config, evaluation: Evaluation, findings: Sequence[Finding]
) -> None:
    """Raise what this evaluation shows, and resolve what it no longer does."""
    dataset, own = evaluation.dataset, evaluation.evaluation_id
    send = config.alerts.webhook_url_env is not None
    before = {
        alert.key: alert for alert in stored.raised(db, dataset) if _can_resolve(evaluation, alert)
    }
    context = Context(evaluation, changes={row.metric: row for row in results.drift(db, own)})
    found = {alert.key: alert for alert in raised_by(findings, context)}
    if evaluation.backfilled:
        found = {}
    stored.save_messages(db, evaluation, found.values())
    for key, alert in found.items():
        if key not in before:
            stored.record(db, dataset, own, alert, "raised", send=send)
    # Scores with holes in them can't show that a problem has gone.
    has_holes = evaluation.coverage < MIN_COVERAGE
    has_lost = any(alert.kind == "outputs" for alert in found.values())
    gone = []
    for key, alert in before.items():
        rests_on_scores = alert.kind in ("drift", "threshold", "slice", "evidence", *NEW_FAULTS)
        if key in found or (has_holes and alert.kind != "run") or (has_lost and rests_on_scores):
            continue
        gone.append(alert)
    if gone:
        means, metrics = results.means(db, own), Metrics.of(evaluation.version)
        for alert in gone:
            stored.record(db, dataset, own, resolved(alert, means, metrics), "resolved", send=send)


def _can_resolve(evaluation: Evaluation, alert: stored.Alert) -> bool:
    """A past day only makes up for the failed run of that day, or of an earlier one."""
    if evaluation.day and (failed := stored.failed_day(alert, evaluation.dataset)):
        return failed <= evaluation.day
    return not evaluation.backfilled


def run_failed(project: Project, dataset: str, error: str, notify: Callable[[str], None]) -> None:
    """For a run that nobody was watching. The next complete evaluation resolves it."""
    alert = failed_run(dataset, project.day, error)
    send = project.config.alerts.webhook_url_env is not None
    with project.warehouse.open() as db:
        if all(standing.key != alert.key for standing in stored.raised(db, dataset)):
            stored.record(db, dataset, None, alert, "raised", send=send)
    deliver(project, notify)
    project.warehouse.publish()


def deliver(project: Project, notify: Callable[[str], None]) -> None:
    """Send what is pending, as one message. What can't be sent waits for the next run."""
    variable = project.config.alerts.webhook_url_env
    if variable is None:
        return
    with FileLock(project.state / "locks" / "webhook"):
        with project.warehouse.open() as db:
            pending = stored.pending(db)
        if not pending:
            return
        lines = [f"{one.dataset}, alert {one.state}: {one.message}" for one in pending]
        try:
            delivery = webhook.post(os.environ.get(variable, ""), lines)
        except webhook.NotDelivered as problem:
            notify(f"The webhook in ${variable} {problem}. The next run will try it again.")
            return
        with project.warehouse.open() as db:
            stored.set_delivery(db, delivery, until=pending[-1].created_at)
        if delivery == "accepted":
            notify(
                f"The webhook in ${variable} accepted the alerts (202), but doesn't say whether "
                "it posted them. If they are not in your channel, see its workflow's run history."
            )
