"""A dataset's jobs, and what starts them: a sensor for changes, a schedule for drift."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from relevance_assets.defs.instance import fail_dead_runs
from relevance_assets.defs.resources import DATASET, REASON, UNATTENDED, Dataset
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation import alerts
from relevance_assets.project import watching

TICK_SECONDS = 10
_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def automation(dataset: Dataset, assets: list[dg.AssetsDefinition]) -> dg.Definitions:
    evaluate, drift = (
        dg.define_asset_job(
            dataset.job_name(drift=probes),
            selection=assets,
            description=description,
            tags={DATASET: dataset.name},
            # Steps are short and share their texts: a process for each takes 30 times as long.
            executor_def=dg.in_process_executor,
        )
        for probes, description in (
            (False, "Judge the dataset, and compare it with its baseline."),
            (True, "Check whether the judge's model has changed, then do the same."),
        )
    )

    sensor_name = f"{dataset.slug}_changes"

    @dg.sensor(
        name=sensor_name,
        description="Runs when a prompt, the model, its parameters or the dataset change.",
        job=evaluate,
        minimum_interval_seconds=TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def changes(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        fail_dead_runs(context.instance, dataset.project)
        cursor = watching.Cursor.model_validate_json(context.cursor or "{}")
        own = dg.RunsFilter(tags={"dagster/sensor_name": sensor_name})
        last = context.instance.get_runs(own, limit=1) if cursor.asked else []
        failed = any(run.is_failure_or_canceled for run in last)
        running = _is_running(context.instance, dataset)
        try:
            tick = watching.tick(
                dataset.reload(), dataset.name, cursor, failed=failed, running=running
            )
        except (RelevanceError, OSError) as error:
            tick = watching.skipped(cursor, str(error))
        context.update_cursor(tick.cursor.model_dump_json())
        if tick.run_key is None:
            return dg.SkipReason(tick.reason)
        return dg.RunRequest(tick.run_key, tags={REASON: tick.reason, UNATTENDED: "true"})

    @dg.run_failure_sensor(
        name=f"{dataset.slug}_failures",
        description="Raises an alert when a run fails that a sensor or the schedule started.",
        monitored_jobs=[evaluate, drift],
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def failures(context: dg.RunFailureSensorContext) -> None:
        if UNATTENDED in context.dagster_run.tags:
            # The loaded config, since a broken one may be the very cause.
            alerts.run_failed(
                dataset.project, dataset.name, _cause(context, dataset), context.log.warning
            )

    source, schedules = dataset.project.dataset(dataset.name), []
    if source.schedule:
        schedule = dg.ScheduleDefinition(
            name=f"{dataset.slug}_drift_schedule",
            job=drift,
            cron_schedule=source.schedule,
            execution_timezone=source.timezone,
            tags={REASON: "The drift schedule.", UNATTENDED: "true"},
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
        schedules.append(schedule)
    return dg.Definitions(jobs=[evaluate, drift], sensors=[changes, failures], schedules=schedules)


def _is_running(instance: dg.DagsterInstance, dataset: Dataset) -> bool:
    """Finds a run that has yet to take the dataset's lock. An old one may have been killed."""
    since = datetime.now(UTC) - timedelta(minutes=10)
    runs = dg.RunsFilter(statuses=_UNFINISHED, tags={DATASET: dataset.name}, updated_after=since)
    return bool(instance.get_run_records(runs, limit=1))


def _cause(context: dg.RunFailureSensorContext, dataset: Dataset) -> str:
    for event in context.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data and failure.user_failure_data.description:
            return failure.user_failure_data.description
    try:  # a run that can't load its definitions fails before any step
        dataset.reload().dataset(dataset.name)
    except RelevanceError as error:
        return str(error)
    return context.failure_event.message or "see its log in Dagster."
