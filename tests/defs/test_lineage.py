"""The columns' lineage names what exists, and what holds the rows."""

from pathlib import Path

import pytest

from relevance_assets import build_definitions, read
from relevance_assets.warehouse.schema import column_types
from relevance_assets.warehouse.tables import tables
from tests.support.dagster_runs import key
from tests.support.project import case

RUBRICS = ["answer", "passage", "faithfulness", "correctness", "recall"]


@pytest.fixture
def graph(workspace):
    workspace.configure(support={"rubrics": RUBRICS})
    return build_definitions(workspace.root).resolve_asset_graph()


def sources(graph, table, column=None):
    lineage = graph.get(key(table)).metadata.get("dagster/column_lineage")
    by_column = lineage.deps_by_column if lineage else {}
    deps = by_column.get(column, []) if column else [d for own in by_column.values() for d in own]
    return {(dep.asset_key.path[-1], dep.column_name) for dep in deps}


def test_every_column_exists_in_a_parent(graph):
    for table in tables().values():
        for source, column in (source for one in table.columns for source in one.sources):
            assert column in column_types()[source], (table.name, source, column)
    for own in graph.get_all_asset_keys():
        assert {key(name) for name, _ in sources(graph, own.path[-1])} <= graph.get(own).parent_keys


def test_a_source_holds_every_rubric_of_the_table_that_comes_from_it(workspace, graph):
    labels = {"faithfulness": [{"start": 0, "end": 14, "label": "supported"}]}
    made = workspace.evaluate([case("a", 5, 4, answer_label=5, labels=labels)]).evaluation

    def rubrics(table):
        rows = read(table, made.evaluation_id, workspace.root)
        if table in ("case_metrics", "drift_reports"):
            return {name for name in RUBRICS if rows["metric"].str.startswith(name).any()}
        return set(rows["rubric"]) if "rubric" in rows else None

    assert rubrics("case_metrics") == rubrics("scores") == set(RUBRICS)
    assert "faithfulness" in rubrics("calibration_reports")
    for table in {own.path[-1] for own in graph.get_all_asset_keys()} - {"report"}:
        wanted = rubrics(table) or set()
        for source in {name for name, _ in sources(graph, table)}:
            held = rubrics(source)
            # A rubric without labels still has a row of calibration, which says so.
            needs = {"answer", "faithfulness"} if source == "all_labels" else wanted
            assert held is None or needs <= held, (table, source)


def test_a_metric_descends_from_every_rubrics_grades_and_these_from_the_passages(graph):
    assert ("scores", "value") in sources(graph, "case_metrics", "value")
    assert ("passages", "text") in sources(graph, "scores", "value")
    assert ("passages", "text") in sources(graph, "judge_scores", "score")


def test_every_asset_refers_to_its_code(graph):
    for own in graph.get_all_asset_keys():
        step, *_ = graph.get(own).metadata["dagster/code_references"].code_references
        line = Path(step.file_path).read_text().splitlines()[step.line_number - 1]
        assert line.startswith("def "), own
