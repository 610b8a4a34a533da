"""A repeat takes over earlier results, and each change of an input makes it work them out anew."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from relevance_assets import quality, sources
from relevance_assets.domain import spool
from relevance_assets.drift.graded import Graded
from relevance_assets.engine.runner import Runner
from relevance_assets.evaluation import inputs, validation
from relevance_assets.warehouse import digests, to_validate
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Workspace, case

RESULTS = ("scores", "case_metrics", "diagnoses", "review_queue", "calibration_reports")


def cases(first=3):
    return [case("a", first, 4, 1, answer_label=4), case("b", 5, 2), case("c", 1, 5)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with ScriptedEndpoint() as endpoint:
        made = Workspace(tmp_path_factory.mktemp("original"), endpoint)
        made.write(cases())
        made.whole = True
        made.cli("run")
        yield made


@pytest.fixture
def done(monkeypatch):
    """The work that has been done, by name."""
    found = set()

    def watch(owner, name, work):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: (found.add(work), function(*a, **k))[1])

    watch(sources, "read", "read")
    watch(quality, "validate_dataset", "validate")
    watch(quality, "validate_scores", "validate")
    watch(Runner, "fill", "judge")
    watch(Graded, "load", "measure")
    return found


@pytest.fixture
def again(original, tmp_path):
    """The evaluated project, in its own place. It is put back as it was afterwards."""
    shutil.copytree(original.root, tmp_path / "saved", symlinks=True)
    original.endpoint.script(faults={})
    yield Workspace(original.root, original.endpoint)
    shutil.rmtree(original.root)
    shutil.move(tmp_path / "saved", original.root)


def rows(workspace, table, evaluation_id):
    query = f"SELECT * EXCLUDE evaluation_id FROM {table} WHERE evaluation_id = ? ORDER BY ALL"
    return workspace.sql(query, evaluation_id)


def test_a_repeat_gives_the_same_rows_without_reading_judging_or_validating(again, done):
    ((first,),) = again.sql("SELECT evaluation_id FROM evaluations")
    before = {table: rows(again, table, first) for table in (*RESULTS, "judge_scores")}
    os.utime(again.root / "golden.jsonl", (0, 0))
    again.whole = True
    repeat = again.cli("run", "--json")["evaluation_id"]
    assert done <= {"measure"}  # for the report's preview of the gate
    assert {table: rows(again, table, repeat) for table in before} == before
    assert again.sql("SELECT DISTINCT evaluation_id FROM judge_scores") == [(repeat,)]
    assert rows(again, "drift_reports", repeat) == rows(again, "drift_reports", first)


def test_a_file_of_the_same_size_and_time_is_read_if_its_content_differs(again):
    before = (again.root / "golden.jsonl").stat()
    os.utime(again.write(cases(first=5)), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert again.evaluate().grades["answer"] == [1, 0, 0, 0, 2]


def test_a_file_that_changes_while_it_is_read_is_not_remembered_as_it_was(again, monkeypatch):
    read, path = sources.read, again.write(cases(first=4))
    with monkeypatch.context() as racing:
        racing.setattr(sources, "read", lambda *a: (again.write(cases(first=5)), read(*a))[1])
        again.evaluate()
    assert again.evaluate(cases(first=4)).grades["answer"] == [1, 0, 0, 1, 1], path


def test_other_outputs_under_the_same_name_are_read(again):
    for grade, spread in ((2, [1, 1, 0, 0, 1]), (4, [1, 0, 0, 1, 1])):
        again.write(cases(first=grade), "outputs.jsonl")
        assert again.evaluate(outputs="outputs.jsonl").grades["answer"] == spread


def test_another_threshold_is_measured_but_not_judged(again, done):
    again.configure(answers={"threshold": 3})
    summary = again.evaluate()
    assert summary.means["answer_pass_rate"].mean == pytest.approx(2 / 3)
    assert summary.drift.reports[0].total_change == 0
    assert done == {"measure"}


def test_another_judge_and_another_epoch_each_grade_anew(again):
    again.configure(judge={"model": "judge-b"})
    assert again.evaluate().usage.requests == 7
    with again.project.ledger() as ledger:
        ledger.new_epoch("judge-b", "test")
    assert again.evaluate().usage.requests == 7


def test_other_code_reuses_nothing_but_the_ledger(again, done, monkeypatch):
    monkeypatch.setattr(digests, "CODE", "other")
    assert again.evaluate().usage.requests == 0
    assert done == {"read", "judge", "measure"}


def test_a_failed_item_is_asked_for_again(again):
    again.endpoint.script(faults={"refusal": 1})
    assert again.evaluate(cases(first=4)).evaluation.scored == 6
    again.endpoint.script(faults={})
    assert again.evaluate().evaluation.scored == 7


def test_a_verdict_that_the_ledger_has_lost_is_asked_for_again(again):
    again.evaluate(cases(first=4))
    with closing(sqlite3.connect(again.root / ".relevance" / "ledger.sqlite")) as db, db:
        db.execute("DELETE FROM verdicts WHERE judged_at = (SELECT max(judged_at) FROM verdicts)")
    assert again.evaluate().usage.requests == 1


def test_a_new_label_changes_what_a_comparison_is_kept_under(again, done):
    again.evaluate(cases(first=4))
    done.clear()
    again.evaluate()
    assert done == set()
    with again.project.warehouse.open() as db:
        db.execute(
            """INSERT INTO internal.labels
            SELECT * REPLACE ('new' AS label_id, 'audit' AS source) FROM internal.labels LIMIT 1"""
        )
    again.evaluate()
    assert done == {"measure"}


def test_stored_cases_that_have_changed_are_validated_again_in_batches(again, monkeypatch):
    monkeypatch.setattr(to_validate, "BATCH_ROWS", 2)
    with again.run() as run:
        evaluation = inputs.store_dataset(run)
        with run.warehouse() as db:
            db.execute("UPDATE internal.passages SET rank = 7 WHERE passage_id = 'd1'")
        (failed,) = [one for one in validation.check_dataset(run, evaluation) if not one.passed]
    assert failed.failing == 4
    assert {"a passage d1", "b passage d1", "c passage d1"} < set(failed.failing_rows)


def test_batches_change_no_result_and_a_shared_request_is_sent_once(again, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "BATCH", 1)
    (tmp_path / "batched").mkdir()
    batched = Workspace(tmp_path / "batched", again.endpoint)
    twins = [*cases(), *({**one, "id": f"{one['id']}2"} for one in cases())]
    summary = batched.evaluate(twins)
    assert summary.usage.requests == 7
    monkeypatch.undo()
    whole = again.evaluate(twins).evaluation.evaluation_id
    own = summary.evaluation.evaluation_id
    assert rows(batched, "case_metrics", own) == rows(again, "case_metrics", whole)
