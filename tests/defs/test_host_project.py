"""Our assets among a team's own."""

import dagster as dg
import duckdb
import pandas as pd
import pytest

from relevance_assets import RelevanceError, build_definitions, read
from relevance_assets.evaluation.steps import STEPS
from tests.support import host
from tests.support.dagster_runs import Sensor, failure, key, launch, materialized, notice_failure
from tests.support.project import case

pytestmark = pytest.mark.usefixtures("no_charts")
TABLES = [name for step in STEPS for name in step.assets if name != "report"]


def merged(workspace, *assets, **arguments):
    theirs = dg.Definitions(assets, resources={"io_manager": dg.InMemoryIOManager()})
    return dg.Definitions.merge(theirs, build_definitions(workspace.root, **arguments))


def test_the_guides_project_reads_each_runs_own_rows(workspace, instance):
    host.save(workspace)
    for runs in (1, 2):
        result = launch(host.definitions(workspace.root), instance, None)
        own = result.asset_value(["rag", "support", "report"])
        assert list(result.asset_value("grades")["evaluation_id"]) == [own] * 6
        trend = list(result.asset_value("trend")["evaluation_id"])
        assert (len(trend), trend[-1]) == (runs, own)


def test_an_asset_after_any_of_ours_finds_its_rows_in_the_file_and_with_read(workspace, instance):
    workspace.configure(answers={"action": "review"})
    grades, seen = iter([5, 2]), {}

    @dg.asset
    def export():
        workspace.write([case("a", grade := next(grades), 4, answer_label=grade)])

    def reader(table):
        @dg.asset(name=f"after_{table}", ins={"made": dg.AssetIn(key(table))})
        def after(made: str):
            rows = read(table, made, workspace.root)
            with duckdb.connect(workspace.project.warehouse.published, read_only=True) as db:
                where = f"evaluation_id = '{made}'" if "evaluation_id" in rows else "true"
                in_file = db.sql(f"FROM {table} WHERE {where} ORDER BY ALL").df()
            pd.testing.assert_frame_equal(rows, in_file)
            seen[table] = rows

        return after

    definitions = merged(workspace, export, *map(reader, TABLES), deps={"support": [export]})
    for grade in (5, 2):
        assert launch(definitions, instance, None).success
        assert seen["scores"].query("rubric == 'answer'")["value"].tolist() == [grade]
    assert {name for name in TABLES if seen[name].empty} <= {"regenerations", "judge_canary"}


def test_read_has_a_table_from_its_step_on_and_refuses_it_before(workspace):
    workspace.configure(answers={"action": "review"})
    first = workspace.up_to("judge_scores", [case("a", 2, 4)]).evaluation_id
    assert list(read("judge_scores", first, workspace.root)["score"]) == [2, 4]
    with pytest.raises(RelevanceError, match="scores"):
        read("scores", first, workspace.root)
    workspace.steps("validated_scores", "review_queue")
    assert "below_threshold" in list(read("review_queue", first, workspace.root)["reason"])
    with pytest.raises(RelevanceError, match="drift_reports"):
        read("drift_reports", first, workspace.root)
    workspace.steps("case_metrics", "drift_reports")
    workspace.complete([case("a", 5, 5)])
    assert list(read("judge_scores", first, workspace.root)["score"]) == [2, 4]


@pytest.mark.parametrize(
    ("table", "evaluation", "folder", "named"),
    [
        ("scores; DROP TABLE x", "v1", ".", "case_metrics"),
        ("scores", "v2", ".", "v2"),
        ("scores", None, ".", "NoneType"),
        ("scores", "v1", "empty", "empty"),
    ],
)
def test_read_names_what_is_wrong(workspace, table, evaluation, folder, named):
    workspace.start_with([case("a", 5)], name="v1")
    (workspace.root / "empty").mkdir()
    with pytest.raises(RelevanceError, match=named):
        read(table, evaluation, workspace.root / folder)
    assert list((workspace.root / "empty").iterdir()) == []


def test_a_dataframe_is_saved_over_its_own_file_alone(workspace, instance):
    @dg.asset
    def log():
        return (
            pd.DataFrame([case("a", 5, 4), case("b", None, 2)])
            .set_index("id")
            .assign(time=pd.Timestamp("2025-03-01 08:00"))
        )

    definitions = merged(workspace, log, cases={"support": log})
    for _ in range(2):
        made = launch(definitions, instance, None).asset_value(key("report"))
    cases = read("golden_dataset", made, workspace.root)
    assert (list(cases["case_id"]), list(cases["answer"].isna())) == (["a", "b"], [False, True])
    assert set(cases["time"]) == {pd.Timestamp("2025-03-01 08:00")}
    edited = workspace.write([case("a", 5, 4, answer_label=1)]).read_text()
    assert "golden.jsonl" in failure(launch(definitions, instance, None))
    assert (workspace.root / "golden.jsonl").read_text() == edited


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        (pd.DataFrame([{"query": "Why?", "answer": b"So."}]), "row 1, column answer"),
        (pd.DataFrame([{"query": "Why?", "passages": {"a", "b"}}]), "row 1, column passages"),
        (pd.DataFrame([["Why?", "a", "b"]], columns=["query", "answer", "answer"]), "answer"),
    ],
)
def test_what_a_dataframe_holds_in_place_of_text_is_refused(workspace, instance, frame, named):
    log = dg.asset(name="log")(lambda: frame)
    assert named in failure(launch(merged(workspace, log, cases={"support": log}), instance, None))
    assert not (workspace.root / "golden.jsonl").exists()


def test_a_dataset_whose_name_is_mistyped_later_still_loads(workspace, instance):
    build_definitions(workspace.root, deps={"support": ["export"]})
    file = workspace.root / "relevance.toml"
    file.write_text(file.read_text().replace("support", "suport"))
    for _ in range(2):
        definitions = build_definitions(workspace.root, deps={"support": ["export"]})
    assert "suport" in failure(launch(definitions, instance))


def test_the_report_alone_needs_no_dataframe(workspace, instance):
    @dg.asset
    def log():
        return pd.DataFrame([case("a", 5)])

    launch(merged(workspace, log, cases={"support": log}), instance, None)
    forgetful = merged(workspace, log, cases={"support": log})
    assert materialized(launch(forgetful, instance, asset_selection=[key("report")])) == {"report"}


def test_a_selection_from_before_scores_was_an_asset_still_works(workspace, instance):
    workspace.write([case("a", 5)])
    chosen = [key(step.name) for step in STEPS]
    result = launch(build_definitions(workspace.root), instance, asset_selection=chosen)
    assert materialized(result) == {step.name for step in STEPS}


def test_automation_follows_the_upstream_asset_in_place_of_the_sensor(workspace, instance):
    workspace.write([case("a", 5)])

    @dg.asset
    def export(): ...

    @dg.asset(deps=[key("scores")], automation_condition=dg.AutomationCondition.eager())
    def dashboard(): ...

    definitions = merged(workspace, export, dashboard, deps={"support": ["export"]})
    sensor, cursor = Sensor(definitions, instance, "support_judge_changes"), None

    def requested():
        nonlocal cursor
        found = dg.evaluate_automation_conditions(definitions, instance, cursor=cursor)
        cursor = found.cursor
        return found.total_requested

    assert (requested(), sensor.requests()) == (0, [])
    workspace.write([case("a", 4)])
    instance.report_runless_asset_event(dg.AssetMaterialization("export"))
    assert (requested(), requested(), sensor.requests()) == (len(TABLES) + 2, 0, [])
    launch(definitions, instance, None)
    assert requested() == 0
    workspace.configure(judge={"model": "judge-b"})
    assert len(sensor.requests()) == 1


def test_a_trial_of_a_dataframe_starts_no_automated_run(workspace, instance):
    host.save(workspace)
    definitions, cursor = host.definitions(workspace.root), None

    def requested():
        nonlocal cursor
        found = dg.evaluate_automation_conditions(definitions, instance, cursor=cursor)
        cursor = found.cursor
        return found.total_requested

    files = {"io_manager": dg.FilesystemIOManager(base_dir=str(workspace.root))}
    definitions = dg.Definitions.merge(definitions, dg.Definitions(resources=files))
    launch(definitions, instance, None)
    assert requested() == 0
    trial = {"resources": {"relevance_rag_support": {"config": {"trial": True}}}}
    definitions.resolve_job_def("rag_support_evaluate").execute_in_process(trial, instance)
    assert requested() == 0
    launch(definitions, instance, None, asset_selection=[dg.AssetKey("support_log")])
    assert requested() == len(TABLES) + 4


def test_an_automated_run_has_a_budget_and_its_failure_raises_an_alert(workspace, instance):
    workspace.write([case("a", 5, 4)])
    workspace.configure(budget={"unattended_requests": 1})
    definitions = build_definitions(workspace.root)
    result = launch(definitions, instance, None, tags={"dagster/auto_materialize": "true"})
    notice_failure(definitions, instance, result)
    assert workspace.sql("SELECT kind, state FROM alerts") == [("run", "raised")]


def test_two_projects_live_side_by_side_under_their_prefixes(workspace):
    both = dg.Definitions.merge(
        build_definitions(workspace.root, key_prefix="eu/rag", owners=["team:search"]),
        build_definitions(workspace.root, key_prefix=["us"], group_name="quality"),
    )
    dg.Definitions.validate_loadable(both)
    graph = both.resolve_asset_graph()
    eu = graph.get(dg.AssetKey(["eu", "rag", "support", "scores"]))
    us = graph.get(dg.AssetKey(["us", "support", "scores"]))
    assert (eu.owners, eu.group_name, us.group_name) == (
        ["team:search"],
        "eu_rag_support",
        "quality",
    )
    lineage = us.metadata["dagster/column_lineage"].deps_by_column
    assert {dep.asset_key.path[0] for deps in lineage.values() for dep in deps} == {"us"}


def test_deps_for_an_unknown_dataset_are_refused(workspace):
    with pytest.raises(RelevanceError, match="suport"):
        build_definitions(workspace.root, deps={"suport": ["export"]})


@pytest.mark.parametrize("was_loaded", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("model", "modle", "modle"),
        ("path", "pth", "pth"),
        ("path = ", "path ", "TOML"),
        ("path", 'schedule = "0 6 31 2 *"\npath', "schedule"),
        ("[datasets.", "[dataset.", "dataset"),
    ],
)
def test_a_mistake_in_the_config_fails_only_our_assets(
    workspace, instance, was_loaded, old, new, named
):
    @dg.asset
    def export(): ...

    if was_loaded:
        build_definitions(workspace.root)
    file = workspace.root / "relevance.toml"
    file.write_text(file.read_text().replace(old, new))
    definitions = merged(workspace, export, deps={"support": [export]})
    dg.Definitions.validate_loadable(definitions)
    result = launch(definitions, instance, None)
    assert (materialized(result), named in failure(result)) == ({"export"}, True)
    assert named in definitions.resolve_asset_graph().get(key("report")).description


def test_a_report_has_a_link_only_where_the_app_is_served(workspace, instance):
    from relevance_assets.web.app.server import in_background
    from tests.support.processes import free_port

    def shown():
        launch(build_definitions(workspace.root), instance)
        return instance.get_latest_materialization_event(key("report")).asset_materialization

    workspace.write([case("a", 5)])
    assert {"report", "finding", "path"} & set(shown().metadata) == {"finding", "path"}
    with in_background(workspace.project, free_port()) as url:
        assert shown().metadata["report"].value.startswith(url)
