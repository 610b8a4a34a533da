"""A daily dataset in Dagster: its partitions, its schedule, and a day that failed."""

from datetime import UTC, datetime

import dagster as dg
import pandas as pd
import pytest

from relevance_assets import build_definitions, read
from tests.support.dagster_runs import Sensor, failure, key, launch, notice_failure
from tests.support.days import day, make_daily, traffic, write_day
from tests.support.project import case

pytestmark = pytest.mark.usefixtures("no_charts")
ALERTS = "SELECT kind, subject FROM alerts WHERE current AND state = 'raised'"


def scheduled(definitions, instance, at):
    context = dg.build_schedule_context(
        instance, at, repository_def=definitions.get_repository_def()
    )
    schedule = definitions.resolve_schedule_def("support_drift_schedule")
    return schedule.evaluate_tick(context).run_requests


def run(definitions, instance, request, job="support_evaluate"):
    return launch(
        definitions, instance, job, tags=request.tags, partition_key=request.partition_key
    )


def test_the_schedule_takes_yesterday_in_the_datasets_time_zone(workspace, instance):
    make_daily(workspace, timezone="Asia/Tokyo")
    definitions = build_definitions(workspace.root)
    (request,) = scheduled(definitions, instance, datetime(2025, 3, 4, 21, tzinfo=UTC))
    assert request.partition_key == day(4)
    assert not scheduled(definitions, instance, datetime(2025, 2, 28, 21, tzinfo=UTC))


def test_each_day_gets_its_own_dataframe_and_hands_on_its_own_rows(workspace, instance):
    make_daily(workspace, gate={"min": {"answer_score": 4}})
    days, seen = dg.DailyPartitionsDefinition(day(1)), {}

    @dg.asset(partitions_def=days)
    def log(context):
        return pd.DataFrame(traffic(context.partition_key, int(context.partition_key[-1])))

    @dg.asset(partitions_def=days, ins={"made": dg.AssetIn(key("scores"))})
    def daily(context, made):
        seen[context.partition_key] = set(read("scores", made, workspace.root)["value"])

    @dg.asset(ins={"made": dg.AssetIn(key("report"))})
    def overall(made):
        return made

    theirs = dg.Definitions([log, daily, overall])
    both = dg.Definitions.merge(theirs, build_definitions(workspace.root, cases={"support": log}))
    chosen = list(both.resolve_asset_graph().get_all_asset_keys() - {overall.key})
    for number in (2, 5, 3):
        more = {"partition_key": day(number), "tags": {"dagster/backfill": "b"}}
        assert launch(both, instance, None, asset_selection=chosen, **more).success
    assert launch(both, instance, None, asset_selection=[daily.key], partition_key=day(2)).success
    assert seen == {day(number): {number} for number in (2, 3, 5)}
    ids = launch(both, instance, None, asset_selection=[overall.key]).asset_value("overall")
    assert ids == dict(workspace.sql("SELECT day::VARCHAR, evaluation_id FROM evaluations"))
    assert (workspace.sql("FROM alerts"), both.schedules) == ([], [])


@pytest.mark.parametrize(
    "partitions", [None, dg.MonthlyPartitionsDefinition(day(1))], ids=["none", "months"]
)
def test_a_dataframe_that_is_not_of_one_day_is_refused(workspace, instance, partitions):
    make_daily(workspace)

    @dg.asset(partitions_def=partitions)
    def log():
        return pd.DataFrame(traffic("all", 5))

    files = {"io_manager": dg.FilesystemIOManager(base_dir=str(workspace.root))}
    theirs = dg.Definitions([log], resources=files)
    both = dg.Definitions.merge(theirs, build_definitions(workspace.root, cases={"support": log}))
    dg.materialize([log], resources=files, partition_key=partitions and day(1))
    assert "each day" in failure(launch(both, instance, partition_key=day(1)))


def test_a_late_file_is_judged_when_it_comes_and_its_alert_clears(workspace, instance):
    make_daily(workspace)
    definitions = build_definitions(workspace.root)
    sensor = Sensor(definitions, instance)
    for number in (1, 2):
        write_day(workspace, number, 5)
    launch(definitions, instance, partition_key=day(2))
    (request,) = scheduled(definitions, instance, datetime(2025, 3, 4, 6, tzinfo=UTC))
    result = run(definitions, instance, request, "support_drift")
    assert f"no file for {day(3)}" in failure(result)
    notice_failure(definitions, instance, result)
    launch(definitions, instance, partition_key=day(1))
    assert (workspace.sql(ALERTS), sensor.requests()) == ([("run", day(3))], [])
    write_day(workspace, 3, 5)
    (request,) = sensor.requests()
    assert run(definitions, instance, request).success
    assert (request.partition_key, workspace.sql(ALERTS)) == (day(3), [])
    write_day(workspace, 4, 5)
    assert sensor.requests() == []
    workspace.configure(judge={"model": "judge-b"})
    assert [request.partition_key for request in sensor.requests()] == [day(4)]


def test_late_files_that_come_together_are_each_judged(workspace, instance):
    make_daily(workspace)
    definitions = build_definitions(workspace.root)
    sensor = Sensor(definitions, instance)
    for number in (2, 3, 4):
        (request,) = scheduled(definitions, instance, datetime(2025, 3, number, 6, tzinfo=UTC))
        notice_failure(definitions, instance, run(definitions, instance, request, "support_drift"))
    for number in (1, 2):
        write_day(workspace, number, 5)
    for number in (1, 2):
        (request,) = sensor.requests(2)
        assert run(definitions, instance, request).success
        assert request.partition_key == day(number)
    assert (workspace.sql(ALERTS), sensor.requests()) == ([("run", day(3))], [])


@pytest.mark.parametrize("more", [{}, {"sample": 5}])
def test_a_restored_file_makes_up_for_the_scheduled_run_once(workspace, instance, more):
    workspace.configure(support={"schedule": "@daily", **more})
    file = workspace.write([case("a", 5)])
    definitions = build_definitions(workspace.root)
    sensor = Sensor(definitions, instance)
    launch(definitions, instance)
    assert sensor.requests() == []
    moved = file.rename(file.with_name("moved"))
    (request,) = scheduled(definitions, instance, datetime.now(UTC))
    notice_failure(definitions, instance, run(definitions, instance, request, "support_drift"))
    assert (workspace.sql(ALERTS), sensor.requests()) == ([("run", "support")], [])
    moved.rename(file)
    (request,) = sensor.requests(6)
    assert run(definitions, instance, request).success
    assert (workspace.sql(ALERTS), sensor.requests()) == ([], [])


def test_a_day_that_ran_out_of_budget_is_not_tried_again_unasked(workspace, instance):
    make_daily(workspace)
    workspace.configure(budget={"unattended_requests": 1})
    write_day(workspace, 1, 5)
    definitions = build_definitions(workspace.root)
    sensor = Sensor(definitions, instance)
    sensor.requests()
    (request,) = scheduled(definitions, instance, datetime(2025, 3, 2, 6, tzinfo=UTC))
    notice_failure(definitions, instance, run(definitions, instance, request, "support_drift"))
    assert (workspace.sql(ALERTS), sensor.requests()) == ([("run", day(1))], [])
