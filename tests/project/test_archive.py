import pytest

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.drift import baselines, gate
from relevance_assets.project import archive
from relevance_assets.project.observer import Observer
from tests.support.project import Workspace, case

GRADES = [2, 3, 4, 5] * 13
LABELLED = [case(f"q{n}", grade, answer_label=grade) for n, grade in enumerate(GRADES)]


def counts(workspace):
    listed = "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'internal'"
    return {
        t: workspace.sql(f"SELECT count(*) FROM internal.{t}")[0][0]
        for (t,) in workspace.sql(listed)
    }


def test_only_a_person_moves_the_baseline(workspace):
    first, second = (workspace.evaluate([case("a", grade)]).evaluation for grade in (5, 3))
    assert workspace.evaluate().evaluation.baseline_id == first.evaluation_id
    baselines.pin(workspace.project, second, "accepted")
    assert workspace.evaluate().evaluation.baseline_id == second.evaluation_id
    assert workspace.sql("SELECT current FROM baselines ORDER BY pinned_at") == [(False,), (True,)]
    with pytest.raises(RelevanceError, match="only a sample"):
        baselines.pin(workspace.project, workspace.evaluate(limit=1).evaluation, "")


def test_an_empty_runner_gates_from_an_exported_file_and_pays_nothing(workspace, tmp_path):
    baseline = workspace.evaluate(LABELLED).evaluation
    archive.export_baselines(workspace.project, tmp_path / "baseline.zip")
    (tmp_path / "runner's").mkdir()
    runner = Workspace(tmp_path / "runner's", workspace.endpoint)
    for _ in range(2):
        archive.import_baselines(runner.project, tmp_path / "baseline.zip")
    workspace.endpoint.script()
    evaluation = runner.evaluate(LABELLED, probe="mixed").evaluation
    assert gate.decide(runner.project, evaluation).outcome == "pass"
    assert not workspace.endpoint.stats
    assert runner.sql("SELECT evaluation_id FROM baselines") == [(baseline.evaluation_id,)]
    assert runner.sql("SELECT count(*) FROM validated_scores") == [(104,)]


def test_a_file_that_is_no_export_is_refused(workspace):
    with pytest.raises(RelevanceError, match="not written by"):
        archive.import_baselines(workspace.project, workspace.write(LABELLED))


def test_pruning_keeps_the_baseline_the_last_ones_and_what_calibrates_the_judge(workspace):
    workspace.evaluate([case("a", 5)], name="baseline")
    workspace.evaluate(LABELLED, name="labelled")
    for name in ("old", "last"):
        workspace.evaluate([case("a", 4, version=name)], name=name)
    project = workspace.project
    gone = archive.prune(project, 1, Observer(), delete=False).evaluations
    assert [one.name for one in gone] == ["old"]
    assert len(workspace.sql("FROM evaluations")) == 4
    archive.prune(project, 1, Observer(), delete=True)
    names = workspace.sql("SELECT name FROM evaluations ORDER BY created_at")
    assert names == [("baseline",), ("labelled",), ("last",)]
    assert workspace.sql("FROM internal.texts WHERE text LIKE 'aold%'") == []
    workspace.endpoint.script()
    assert workspace.evaluate([case("a", 4, version="old")]).trust["answer"].calibrated
    assert not workspace.endpoint.stats


def test_experiments_push_no_evaluation_out(workspace):
    for name in ("baseline", "one", "two"):
        workspace.evaluate([case("a", 5)], name=name)
    for name in ("first try", "second try", "third try"):
        workspace.evaluate(name=name, limit=1)
    gone = archive.prune(workspace.project, 2, Observer(), delete=False).evaluations
    assert [one.name for one in gone] == ["first try"]


def test_rewriting_the_warehouse_loses_no_row_of_any_table(workspace):
    workspace.configure(gate={"min": {"answer_score": 5}})
    workspace.evaluate([case("a", 5, 4, answer_label=1, tags={"lang": "en"})])
    workspace.evaluate([case("a", 3, 2, tags={"lang": "en"})], probe="always")
    before = counts(workspace)
    workspace.project.warehouse.drop([])
    workspace.project.warehouse.publish()
    assert counts(workspace) == before


def test_an_unchanged_text_or_verdict_is_stored_once(workspace):
    workspace.evaluate([case("a", 5, 4, 3), case("b", 5, 4)])
    before = counts(workspace)
    workspace.evaluate([case("a", 2, 4, 3), case("b", 5, 4)])
    after = counts(workspace)
    assert [after[table] - before[table] for table in ("texts", "judgments")] == [1, 1]


def test_calls_are_pruned_only_on_request_and_never_those_behind_a_kept_score(workspace):
    workspace.evaluate([case("base", 5)])
    workspace.evaluate([case("gone", 4), case("reused", 3)])
    workspace.evaluate([case("reused", 3), case("new", 2)])
    calls = "SELECT list(case_id ORDER BY case_id) FROM judge_calls"
    workspace.cli("prune", "--keep", 1, "--yes")
    assert workspace.cli("prune", "--calls", "--json")["calls"] == 1
    assert workspace.sql(calls) == [(["base", "gone", "new", "reused"],)]
    workspace.cli("prune", "--calls", "--yes")
    assert workspace.evaluate().usage.requests == 0  # the ledger keeps them all
    assert workspace.sql(calls) == [(["base", "new", "reused"],)]
