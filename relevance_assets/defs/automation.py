"""A dataset's jobs, and what starts them: a sensor for changes, a schedule for drift."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import dagster as dg

from relevance_assets.defs.instance import fail_dead_runs
from relevance_assets.defs.resources import (
    DATASET,
    JOBS_OF,
    REASON,
    UNATTENDED,
    Dataset,
    is_unattended,
)
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation import alerts
from relevance_assets.project import days, watching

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
            tags={DATASET: dataset.name} | ({JOBS_OF: dataset.slug} if dataset.cases else {}),
            executor_def=dg.in_process_executor,  # starting a second one takes seconds
        )
        for probes, description in (
            (False, "Judge the dataset, and compare it with its baseline."),
            (True, "Check whether the judge's model has changed, then do the same."),
        )
    )

    # With upstream assets, the automation condition answers for the dataset's files.
    sensor_name = f"{dataset.slug}_{'judge_changes' if dataset.upstream else 'changes'}"
    watched = "or its parameters" if dataset.upstream else "its parameters or the dataset"

    @dg.sensor(
        name=sensor_name,
        description=f"Runs when a prompt, the model, {watched} change.",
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
                dataset.reload(),
                dataset.name,
                cursor,
                failed=failed,
                running=running,
                has_upstream=bool(dataset.upstream),
            )
        except (RelevanceError, OSError) as error:
            tick = watching.skipped(cursor, str(error))
        context.update_cursor(tick.cursor.model_dump_json())
        if tick.run_key is None:
            return dg.SkipReason(tick.reason)
        return dg.RunRequest(
            tick.run_key,
            tags={REASON: tick.reason, UNATTENDED: "true"},
            partition_key=tick.day.isoformat() if tick.day and dataset.partitions else None,
        )

    @dg.run_failure_sensor(
        name=f"{dataset.slug}_failures",
        description="Raises an alert when a run fails that nobody started by hand.",
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def failures(context: dg.RunFailureSensorContext) -> None:
        run, ops = context.dagster_run, {one.op.name for one in assets}
        steps = [e for e in context.get_step_failure_events() if e.step_key in ops]
        if is_unattended(run) and (steps or run.job_name in (evaluate.name, drift.name)):
            # The loaded config, since a broken one may be the very cause.
            project = replace(dataset.project, day=dataset.day_of(run))
            cause = _cause(steps, dataset) or context.failure_event.message or "see its log."
            alerts.run_failed(project, dataset.name, cause, context.log.warning)

    def due(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        tags, first = {REASON: "The drift schedule.", UNATTENDED: "true"}, dataset.config.start_date
        if first is None:
            return dg.RunRequest(tags=tags)
        day = days.yesterday(dataset.config, context.scheduled_execution_time)
        if day < first:
            return dg.SkipReason(f"The dataset's first day, {first}, is not over yet.")
        return dg.RunRequest(tags=tags, partition_key=day.isoformat())

    schedules = []
    if dataset.schedule:
        schedule = dg.ScheduleDefinition(
            name=f"{dataset.slug}_drift_schedule",
            job=drift,
            cron_schedule=dataset.schedule,
            execution_timezone=dataset.config.timezone,
            execution_fn=due,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
        schedules.append(schedule)
    return dg.Definitions(jobs=[evaluate, drift], sensors=[changes, failures], schedules=schedules)


def _is_running(instance: dg.DagsterInstance, dataset: Dataset) -> bool:
    """Finds a run that has yet to take the dataset's lock. An old one may have been killed."""
    since = datetime.now(UTC) - timedelta(minutes=10)
    runs = dg.RunsFilter(statuses=_UNFINISHED, tags={DATASET: dataset.name}, updated_after=since)
    return bool(instance.get_run_records(runs, limit=1))


def _cause(failed_steps: list[dg.DagsterEvent], dataset: Dataset) -> str | None:
    for event in failed_steps:
        failure = event.step_failure_data
        if failure.user_failure_data and failure.user_failure_data.description:
            return failure.user_failure_data.description
    try:  # a run that can't load its definitions fails before any step
        dataset.reload().section(dataset.name)
    except RelevanceError as error:
        return str(error)
    return None
