"""Pinning, exporting and pruning. One history is made, and copied for the tests that change it."""

import shutil
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation import baselines
from relevance_assets.project import archive
from relevance_assets.project.observer import Observer
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.tables import tables
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Workspace, case

GRADES = [2, 3, 4, 5] * 13
LABELLED = [case(f"q{n}", grade, answer_label=grade) for n, grade in enumerate(GRADES)]


def outputs(version):
    """Only the answer to `a` differs between versions."""
    return [case("a", 3, version=version, tags={"lang": "en"}), case("reused", 3, 4, 2)]


def counts(workspace):
    listed = "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'internal'"
    each = (f"SELECT '{t}', count(*) FROM internal.{t}" for (t,) in workspace.sql(listed))
    return dict(workspace.sql(" UNION ALL ".join(each)))


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    with ScriptedEndpoint() as endpoint:
        workspace = Workspace(tmp_path_factory.mktemp("history"), endpoint)
        workspace.configure(gate={"min": {"answer_score": 5}})
        made = SimpleNamespace(workspace=workspace, evaluations={}, counts={})
        first = case("a", 5, 4, answer_label=1, tags={"lang": "en"}, signals={"up": 1})
        for name, cases, options in (
            ("baseline", [first], {"meta": {"commit": "1f"}}),
            ("labelled", LABELLED, {}),
            ("old", outputs("old"), {"probe": "always"}),
            ("last", outputs("last"), {}),
        ):
            made.evaluations[name] = workspace.up_to("drift_reports", cases, name=name, **options)
            made.counts[name] = counts(workspace)
        yield made


@pytest.fixture
def copy(history, tmp_path):
    shutil.copytree(history.workspace.root, tmp_path / "copy", symlinks=True)
    history.workspace.endpoint.script()
    return Workspace(tmp_path / "copy", history.workspace.endpoint)


def names(workspace):
    return [name for (name,) in workspace.sql("SELECT name FROM evaluations ORDER BY created_at")]


def test_the_published_tables_are_the_private_ones(history):
    workspace = history.workspace
    with workspace.project.warehouse.open() as db, workspace.project.warehouse.analyst() as public:
        for name in tables():
            rows = f"FROM {name} ORDER BY ALL"
            assert public.execute(rows).fetchall() == db.execute(rows).fetchall(), name


def test_an_unchanged_text_or_verdict_is_stored_once(history):
    before, after = history.counts["old"], history.counts["last"]
    # One text is new, and the baseline's was graded again beside it.
    assert [after[table] - before[table] for table in ("texts", "judgments")] == [1, 2]


def test_only_a_person_moves_the_baseline(history, copy):
    first, last = history.evaluations["baseline"], history.evaluations["last"]
    assert {one.baseline_id for one in history.evaluations.values()} == {first.evaluation_id}
    baselines.pin(copy.project, last, "accepted")
    assert copy.sql("SELECT current FROM baselines ORDER BY pinned_at") == [(False,), (True,)]
    sample = copy.up_to("drift_reports", limit=1)
    assert sample.baseline_id == last.evaluation_id
    with pytest.raises(RelevanceError, match="--limit"):
        baselines.pin(copy.project, sample, "")


def test_an_empty_runner_gates_from_an_exported_file_and_pays_nothing(history, copy, tmp_path):
    labelled = history.evaluations["labelled"]
    baselines.pin(copy.project, labelled, "")
    archive.export_baselines(copy.project, tmp_path / "baseline.zip")
    (tmp_path / "runner's").mkdir()
    runner = Workspace(tmp_path / "runner's", copy.endpoint)
    for _ in range(2):
        archive.import_baselines(runner.project, tmp_path / "baseline.zip")
    assert runner.sql("SELECT evaluation_id FROM baselines") == [(labelled.evaluation_id,)]
    scores = "SELECT count(*) FROM validated_scores WHERE evaluation_id = ?"
    assert runner.sql(scores, labelled.evaluation_id) == [(len(LABELLED),)]
    runner.write(LABELLED)
    runner.cli("gate", status=0)
    assert not copy.endpoint.stats


def test_a_file_that_is_no_export_is_refused(workspace):
    with pytest.raises(RelevanceError, match=r"golden\.jsonl"):
        archive.import_baselines(workspace.project, workspace.write(LABELLED))


@pytest.mark.wording
def test_refusals_say_why(history, copy):
    with pytest.raises(RelevanceError, match="not written by"):
        archive.import_baselines(copy.project, copy.root / "golden.jsonl")
    with pytest.raises(RelevanceError, match="only a sample"):
        baselines.pin(copy.project, replace(history.evaluations["last"], sample_size=1), "")


def test_pruning_keeps_the_baseline_the_last_ones_and_what_calibrates_the_judge(copy):
    gone = archive.prune(copy.project, 1, Observer(), delete=False).evaluations
    assert [one.name for one in gone] == ["old"]
    assert len(names(copy)) == 4
    archive.prune(copy.project, 1, Observer(), delete=True)
    assert names(copy) == ["baseline", "labelled", "last"]
    assert copy.sql("FROM internal.texts WHERE text LIKE 'aold%'") == []


def test_calls_are_pruned_only_on_request_and_never_those_behind_a_kept_score(history, copy):
    old = history.evaluations["old"].evaluation_id
    query = "SELECT purpose, case_id FROM judge_calls WHERE evaluation_id = ? ORDER BY ALL"
    before = copy.sql(query, old)
    reused = [call for call in before if call == ("judge", "reused")]
    assert reused and ("judge", "a") in before

    copy.cli("prune", "--keep", 1, "--yes")
    assert copy.cli("prune", "--calls", "--json")["calls"] == len(before) - len(reused)
    assert copy.sql(query, old) == before
    copy.cli("prune", "--calls", "--yes")
    summary = copy.evaluate(outputs("old"))
    assert summary.trust["answer"].calibrated
    assert not copy.endpoint.stats  # the ledger keeps every verdict
    assert copy.sql(query, old) == reused
    assert counts(copy)["calls"] == history.counts["last"]["calls"] - len(before) + len(reused)


def test_experiments_push_no_evaluation_out(history, copy):
    last = history.evaluations["last"]
    with copy.project.warehouse.open() as db:
        for number in (1, 2, 3):
            name, later = f"try {number}", last.created_at + timedelta(seconds=number)
            trial = replace(last, evaluation_id=name, name=name, created_at=later, experiment=True)
            evaluations.save(db, trial)
    gone = archive.prune(copy.project, 2, Observer(), delete=False).evaluations
    assert [one.name for one in gone] == ["try 1"]


def test_rewriting_the_warehouse_loses_no_row_of_any_table(history, copy):
    copy.project.warehouse.drop([])
    copy.project.warehouse.publish()
    assert counts(copy) == history.counts["last"]
