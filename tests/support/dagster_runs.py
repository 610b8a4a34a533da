"""Runs and sensor ticks, as Dagster's UI and daemon would make them."""

import dagster as dg

from tests.support.project import without_suites


def key(table, dataset="support"):
    return dg.AssetKey([dataset, table])


def launch(definitions, instance, job="support_evaluate", options=None, **more):
    """A job by its name, or with None, the whole graph."""
    config = {"resources": {"relevance_support": {"config": options}}} if options else None
    found = (
        definitions.resolve_job_def(job)
        if job
        else definitions.resolve_implicit_global_asset_job_def()
    )
    with without_suites():
        return found.execute_in_process(config, instance, raise_on_error=False, **more)


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data.description


def materialized(result):
    return {event.asset_key.path[-1] for event in result.get_asset_materialization_events()}


def notice_failure(definitions, instance, result):
    event = next(event for event in result.all_events if event.is_job_failure)
    run = instance.get_run_by_id(result.run_id)
    context = dg.build_run_status_sensor_context("support_failures", event, instance, run)
    definitions.resolve_sensor_def("support_failures")(context.for_run_failure())


class Sensor:
    def __init__(self, definitions, instance, name="support_changes"):
        self.definitions, self.instance, self.name, self.cursor = definitions, instance, name, None

    def requests(self, ticks=3):
        found = []
        for _ in range(ticks):
            context = dg.build_sensor_context(
                self.instance, cursor=self.cursor, definitions=self.definitions
            )
            tick = self.definitions.resolve_sensor_def(self.name).evaluate_tick(context)
            self.cursor = tick.cursor
            found += tick.run_requests
        return found
