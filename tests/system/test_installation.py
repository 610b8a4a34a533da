"""The package as users get it, in environments of their own."""

import json
import subprocess
from pathlib import Path

import pytest

from relevance_assets.warehouse.tables import tables
from tests.support import host
from tests.support.processes import UV, environment, graphql, ui, until
from tests.support.project import case

pytestmark = pytest.mark.system
CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_run_and_ui_work_outside_the_checkout(tmp_path, source):
    requirement = f"relevance-assets @ git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        subprocess.run([*UV, "build", "--out-dir", tmp_path, CHECKOUT], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    pinned = ["--constraint", CHECKOUT / "constraints.txt"]
    relevance = environment(tmp_path / "env", requirement, *pinned) / "relevance"
    subprocess.run([relevance, "init", project := tmp_path / "my project"], check=True)
    printed = subprocess.check_output([relevance, "run", "--limit", "3", "--json"], cwd=project)
    assert (json.loads(printed)["cases"], json.loads(printed)["coverage"]) == (3, 1)
    with ui(project, relevance) as url:
        nodes = until(lambda: graphql(url, "{ assetNodes { assetKey { path } } }")["assetNodes"])
        assert {"assetKey": {"path": ["sample", "drift_reports"]}} in nodes
        runs = graphql(url, "{ runsOrError { ... on Runs { results { status } } } }")
        assert runs["runsOrError"]["results"] == [{"status": "SUCCESS"}]


def test_a_new_dg_project_needs_only_the_wheel_and_the_guides_defs_yaml(
    workspace, tmp_path_factory, monkeypatch
):
    folder = tmp_path_factory.mktemp("dg")
    subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, CHECKOUT], check=True)
    tools = "dagster-dg-cli", "create-dagster", "--constraint", CHECKOUT / "constraints.txt"
    programs = environment(folder / "env", *folder.glob("*.whl"), *tools)
    (folder / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    monkeypatch.setenv("DAGSTER_HOME", str(folder))
    monkeypatch.setenv("DAGSTER_DG_UPDATE_CHECK_ENABLED", "0")
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    monkeypatch.setenv("PYTHONPATH", str(folder / "team" / "src"))
    subprocess.run(["create-dagster", "project", folder / "team", "--no-uv-sync"], check=True)
    workspace.root = folder / "team"
    host.save(workspace)
    defs = workspace.root / "src" / "team" / "defs"
    source = (workspace.root / "definitions.py").rename(defs / "log.py").read_text()
    (defs / "log.py").write_text(source.partition("@dg.asset(\n")[0])  # their own upstream asset
    (defs / "relevance").mkdir()
    (defs / "relevance" / "defs.yaml").write_text(host.FILES["defs.yaml"])
    listed = subprocess.check_output(["dg", "list", "components", "--json"], cwd=workspace.root)
    assert b'"relevance_assets.RelevanceComponent"' in listed
    subprocess.run(["dg", "launch", "--assets", "*"], cwd=workspace.root, check=True)
    assert workspace.sql("SELECT dataset, cases, coverage FROM evaluations") == [("support", 2, 1)]


def test_duckdb_1_1_reads_every_table_as_the_newest_does(workspace, tmp_path):
    workspace.evaluate([case("a", 5, 4, answer_label=1, tags={"lang": "en"})])
    workspace.evaluate([case("a", 2, 1, tags={"lang": "en"})], probe="always")
    script = """import duckdb, json, sys
db = duckdb.connect(sys.argv[1], config={"autoload_known_extensions": False})
names = db.execute("SELECT view_name FROM duckdb_views WHERE comment IS NOT NULL").fetchall()
print(json.dumps({name: len(db.execute(f"FROM {name}").fetchall()) for (name,) in names}))"""
    python = environment(tmp_path / "env", "duckdb==1.1.0") / "python"
    printed = subprocess.check_output([python, "-c", script, workspace.project.warehouse.published])
    assert json.loads(printed) == {name: len(workspace.sql(f"FROM {name}")) for name in tables()}
