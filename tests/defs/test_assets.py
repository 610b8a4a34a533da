import base64
import os
import re
import signal
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

import dagster as dg
import pytest

from relevance_assets import build_definitions
from relevance_assets.defs.execution import run_job
from relevance_assets.defs.instance import open_instance
from relevance_assets.defs.resources import Dataset
from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation import judging
from relevance_assets.evaluation.handover import Refusal
from relevance_assets.evaluation.run import Options
from relevance_assets.project import watching
from relevance_assets.project.observer import Observer
from relevance_assets.warehouse import evaluations
from tests.support.project import case, without_suites

UP_TO_JUDGING = ("golden_dataset", "judge_version", "judge_canary", "judge_scores")


def materialize(workspace, *only, observer=None, **options):
    """Returns the id of the evaluation that the run worked on."""
    project = workspace.project
    dataset = Dataset("support", project, lambda: project, observer or Observer(), browsed=False)
    run_job(dataset, Options(**options), {}, only)
    with project.warehouse.open() as db:
        return evaluations.everything(db)[0].evaluation_id


def test_the_graph(workspace):
    graph = build_definitions(workspace.root).resolve_asset_graph()
    parents = {
        key.path[1]: sorted(parent.path[1] for parent in graph.get(key).parent_keys)
        for key in graph.get_all_asset_keys()
    }
    assert parents == {
        "golden_dataset": [],
        "judge_version": [],
        "passages": ["golden_dataset"],
        "labels": ["golden_dataset", "passages"],
        "all_labels": ["golden_dataset", "labels", "passages"],
        "judge_canary": ["golden_dataset", "judge_version"],
        "judge_scores": ["golden_dataset", "judge_canary", "judge_version", "passages"],
        "validated_scores": ["judge_scores"],
        "scores": ["golden_dataset", "judge_version", "passages", "validated_scores"],
        "case_metrics": ["golden_dataset", "passages", "scores"],
        "calibration_reports": ["all_labels", "scores"],
        "review_queue": ["labels", "validated_scores"],
        "regenerations": ["validated_scores"],
        "drift_reports": ["case_metrics"],
        "report": ["calibration_reports", "drift_reports"],
    }


def test_our_definitions_merge_with_a_teams_own(workspace):
    other = {"path": "other.jsonl", "schedule": "30 7 * * 1", "timezone": "Asia/Tokyo"}
    workspace.configure(datasets={"support-eu": other})

    @dg.asset(deps=[dg.AssetKey(["support-eu", "drift_reports"])])
    def dashboard(): ...

    theirs = dg.Definitions(assets=[dashboard], executor=dg.multiprocess_executor)
    merged = dg.Definitions.merge(theirs, build_definitions(workspace.root))
    dg.Definitions.validate_loadable(merged)
    schedule = merged.resolve_schedule_def("support_eu_drift_schedule")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 7 * * 1", "Asia/Tokyo")
    assert {sensor.default_status for sensor in merged.sensors} == {dg.DefaultSensorStatus.RUNNING}


def test_a_run_leaves_history_with_numbers_to_plot_and_true_data_versions(workspace):
    workspace.write([case("a", 5, 4, 2)])
    workspace.whole = True
    first = workspace.cli("run", "--json")["evaluation_id"]
    # Only from the parents' materializations can it know which evaluation to go on with.
    with without_suites():
        second = materialize(workspace, "judge_version", "judge_canary", "judge_scores")
    assert first != second
    assert materialize(workspace, "golden_dataset") not in (first, second)
    with open_instance(workspace.project) as instance:

        def history(table):
            found = instance.fetch_materializations(dg.AssetKey(["support", table]), 5).records
            return [record.asset_materialization for record in found]

        def versions(table):
            return len({one.tags["dagster/data_version"] for one in history(table)})

        assert [run.is_success for run in instance.get_runs()] == [True] * 3
        metrics = history("case_metrics")[0].metadata
        assert [metrics[name].value for name in ("passage_score", "noise_ratio")] == [3, 0.5]
        scores = history("validated_scores")[0].metadata
        assert (scores["dagster/row_count"].value, scores["coverage"].value) == (3, 1)
        tables = ("golden_dataset", "judge_version", "judge_scores")
        assert [versions(table) for table in tables] == [1, 1, 2]
        shown = history("report")[0].metadata
        assert shown["finding"].value and shown["report"].value.endswith(f"/{first}.html")
        picture = history("scores")[0].metadata["grades"].value.partition("base64,")[2]
        svg = ElementTree.fromstring(base64.b64decode(picture.rstrip(")")))
        passages = [list(line.itertext())[1] for line in svg[-5:]]
        assert passages == ["0", "1", "0", "1", "0"]


@pytest.mark.usefixtures("no_charts")
def test_a_command_draws_no_report_and_leaves_no_older_one_as_the_latest(workspace):
    workspace.write([case("a", 5)])
    job = build_definitions(workspace.root).resolve_job_def("support_evaluate")
    with without_suites():
        (made,) = job.execute_in_process().get_asset_materialization_events()[-1:]
    drawn = Path(made.materialization.metadata["path"].value)
    latest = workspace.project.state / "reports" / "support.html"
    assert drawn.read_bytes() == latest.read_bytes()

    own = workspace.cli("run", "--json")["evaluation_id"]
    assert list(latest.parent.rglob("*.html")) == [drawn]
    workspace.cli("report")
    assert own in latest.read_text("utf-8")


def test_an_asset_whose_parent_was_never_materialized_names_it(workspace):
    workspace.write([case("a", 5)])
    with pytest.raises(Refusal) as raised:
        materialize(workspace, "case_metrics")
    assert raised.value.steps == ("validated_scores",)


def test_a_failed_check_stops_the_run_and_shows_an_id_as_text(workspace, monkeypatch):
    workspace.write([case("![a](b)", 5)])
    rows = judging.score_rows
    monkeypatch.setattr(
        judging, "score_rows", lambda *all_: (r | {"score": 9} for r in rows(*all_))
    )
    with pytest.raises(RelevanceError, match=re.escape("![a](b)")):
        materialize(workspace)
    with open_instance(workspace.project) as instance:
        key = dg.AssetCheckKey(dg.AssetKey(["support", "judge_scores"]), "great_expectations")
        shown = instance.get_latest_asset_check_evaluation_record(key).evaluation.description
    assert r"\!\[a\](b)" in shown
    assert workspace.sql("FROM internal.scores") == []


def test_a_run_leaves_the_callers_output_and_signal_handlers_alone(workspace):
    def shut_down(*_):
        pass

    workspace.write([case("a", 5)])
    stderr, during = os.fstat(2).st_ino, set()
    observer = Observer(progress=lambda *_: during.add(os.fstat(2).st_ino))
    before = signal.signal(signal.SIGTERM, shut_down)
    try:
        with without_suites():
            materialize(workspace, *UP_TO_JUDGING, observer=observer)
        assert signal.getsignal(signal.SIGTERM) is shut_down
    finally:
        signal.signal(signal.SIGTERM, before)
    assert during == {stderr}


def test_a_teams_own_io_manager_sees_only_their_assets(workspace):
    workspace.write([case("a", 4, 4)])
    theirs = dg.InMemoryIOManager()

    @dg.asset(ins={"made": dg.AssetIn(["support", "judge_version"])})
    def dashboard(made: str) -> str:
        return made

    own = dg.Definitions(assets=[dashboard], resources={"io_manager": theirs})
    job = dg.Definitions.merge(own, build_definitions(workspace.root))
    selection = [dg.AssetKey(["support", "judge_version"]), dashboard.key]
    job.resolve_implicit_global_asset_job_def().execute_in_process(asset_selection=selection)
    stored = workspace.sql("SELECT evaluation_id FROM internal.evaluations")
    assert [tuple(theirs.values.values())] == stored


def test_the_sensor_skips_a_broken_config_and_its_runs_have_a_budget(workspace):
    workspace.write([case("a", 5, 4)])
    definitions = build_definitions(workspace.root)
    sensor, cursor = definitions.resolve_sensor_def("support_changes"), None

    def tick():
        nonlocal cursor
        context = dg.build_sensor_context(instance, cursor=cursor, definitions=definitions)
        result = sensor.evaluate_tick(context)
        cursor = result.cursor
        return result

    with dg.DagsterInstance.ephemeral() as instance:
        tick()
        workspace.configure(budget={"unattended_requests": -1})
        assert "budget.unattended_requests" in tick().skip_message
        workspace.configure(judge={"model": "judge-b"}, budget={"unattended_requests": 1})
        tick()
        (request,) = tick().run_requests
        job = definitions.resolve_job_def("support_evaluate")
        with without_suites(), pytest.raises(dg.Failure) as raised:
            job.execute_in_process(instance=instance, tags=request.tags)
        assert isinstance(raised.value.__cause__, BudgetSpent)
        with patch.object(watching, "tick", wraps=watching.tick) as told:
            assert not tick().run_requests
        assert told.call_args.kwargs["failed"]
    assert workspace.endpoint.stats["requests"] == 1


@pytest.mark.parametrize(
    ("grades", "status", "passed", "severity"),
    [([5] * 40, 0, True, "WARN"), ([1] * 40, 1, False, "ERROR"), ([5] * 20, 3, False, "WARN")],
)
def test_the_gate_check_agrees_with_the_exit_status(workspace, grades, status, passed, severity):
    workspace.configure(gate={"require_calibration": False})
    workspace.start_with([case(f"q{n}", 5) for n in range(40)])
    workspace.write([case(f"q{n}", grade, version="b") for n, grade in enumerate(grades)])
    workspace.whole = True
    with without_suites():
        workspace.cli("gate", status=status)
    with open_instance(workspace.project) as instance:
        key = dg.AssetCheckKey(dg.AssetKey(["support", "report"]), "gate")
        check = instance.get_latest_asset_check_evaluation_record(key).evaluation
    assert (check.passed, check.severity.value) == (passed, severity)
