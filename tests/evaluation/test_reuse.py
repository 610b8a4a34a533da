"""A repeat takes over earlier results, and each change of an input makes it work them out anew."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from relevance_assets import quality, sources
from relevance_assets.domain import spool
from relevance_assets.engine.runner import Runner
from relevance_assets.warehouse import digests, scores
from tests.support.project import Workspace, case

RESULTS = ("scores", "case_metrics", "diagnoses", "review_queue", "calibration_reports")


def cases(first=3):
    return [case("a", first, 4, 1, answer_label=4), case("b", 5, 2), case("c", 1, 5)]


@pytest.fixture(scope="module")
def original(shared_workspace):
    shared_workspace.up_to("drift_reports", cases())
    return shared_workspace


@pytest.fixture
def done(again, monkeypatch):
    """The work that has been done, by name."""
    found = set()

    def watch(owner, name, work, function):
        def watched(*arguments, **named):
            found.add(work)
            return function(*arguments, **named)

        monkeypatch.setattr(owner, name, watched)

    watch(sources, "read", "read", sources.read)
    watch(Runner, "grade_in_epoch", "judge", Runner.grade_in_epoch)
    watch(quality, "validate_dataset", "check cases", lambda *_: [])
    watch(quality, "validate_scores", "check scores", lambda *_: [])
    again.whole = True  # so that the suites stay as they are here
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


def answers(workspace, cases=None, **options):
    """The answers' grades, as a run judges them."""
    made = workspace.up_to("validated_scores", cases, **options)
    with workspace.project.warehouse.open() as db:
        grades = scores.grades(db, made.evaluation_id, made.snapshot_id)
    return list(grades[grades["rubric"] == "answer"].sort_values("case_id")["score"])


def test_a_repeat_gives_the_same_rows_without_reading_judging_or_validating(again, done):
    ((first,),) = again.sql("SELECT evaluation_id FROM evaluations")
    before = {table: rows(again, table, first) for table in (*RESULTS, "judge_scores")}
    os.utime(again.root / "golden.jsonl", (0, 0))
    with again.project.warehouse.open() as db:  # as the last release left it
        for step in ("dataset suite", "measure", "compare"):
            db.insert(
                "digests", [{"evaluation_id": first, "step": step, "digest": "0", "note": ""}]
            )
    repeat = again.up_to("drift_reports").evaluation_id
    assert done == set()
    assert {table: rows(again, table, repeat) for table in before} == before
    assert again.sql("SELECT DISTINCT evaluation_id FROM judge_scores") == [(repeat,)]
    assert rows(again, "drift_reports", repeat) == rows(again, "drift_reports", first)


def test_the_same_cases_from_another_file_are_only_read(again, done):
    again.write(cases(), "outputs.jsonl")
    again.up_to("judge_scores", outputs="outputs.jsonl")
    assert done == {"read"}


def test_a_file_of_the_same_size_and_time_is_read_if_its_content_differs(again):
    before = (again.root / "golden.jsonl").stat()
    os.utime(again.write(cases(first=5)), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert answers(again) == [5, 5, 1]


def test_a_file_that_changes_while_it_is_read_is_not_remembered_as_it_was(again, monkeypatch):
    read = sources.read
    with monkeypatch.context() as racing:
        racing.setattr(sources, "read", lambda *a: (again.write(cases(first=5)), read(*a))[1])
        again.complete(cases(first=4))
    assert answers(again, cases(first=4)) == [4, 5, 1]


def test_other_outputs_under_the_same_name_are_read(again):
    again.write(cases(first=2), "outputs.jsonl")
    again.complete(outputs="outputs.jsonl")
    again.write(cases(first=4), "outputs.jsonl")
    assert answers(again, outputs="outputs.jsonl") == [4, 5, 1]


def test_another_threshold_is_measured_but_not_judged(again, done):
    again.configure(answers={"threshold": 3})
    made = again.up_to("drift_reports").evaluation_id
    rate = """SELECT current_mean, total_change FROM drift_reports
        WHERE metric = 'answer_pass_rate' AND evaluation_id = ?"""
    assert again.sql(rate, made) == [(pytest.approx(2 / 3), 0)]
    assert done == set()


def test_another_judge_and_another_epoch_each_grade_anew(again):
    assert again.up_to("judge_scores", model="judge-b").spent_requests == 7
    with again.project.ledger() as ledger:
        ledger.new_epoch("judge-a", "test")
    assert again.up_to("judge_scores").spent_requests == 7


def test_other_code_reuses_nothing_but_the_ledger(again, done, monkeypatch):
    monkeypatch.setattr(digests, "CODE", "other")
    assert again.up_to("judge_scores").spent_requests == 0
    assert done == {"read", "check cases", "judge", "check scores"}


def test_a_failed_item_is_asked_for_again(again):
    again.endpoint.script(faults={"refusal": 1})
    assert again.complete(cases(first=4)).scored == 6
    again.endpoint.script(faults={})
    assert again.up_to("judge_scores").scored == 7


def test_a_verdict_that_the_ledger_has_lost_is_asked_for_again(again):
    again.complete(cases(first=4))
    with closing(sqlite3.connect(again.root / ".relevance" / "ledger.sqlite")) as db, db:
        db.execute("DELETE FROM verdicts WHERE judged_at = (SELECT max(judged_at) FROM verdicts)")
    assert again.up_to("judge_scores").spent_requests == 2  # with the other side of its case


def test_batches_change_no_result_and_a_shared_request_is_sent_once(again, tmp_path, monkeypatch):
    ((whole,),) = again.sql("SELECT evaluation_id FROM evaluations")
    monkeypatch.setattr(spool, "BATCH", 1)
    (tmp_path / "batched").mkdir()
    batched = Workspace(tmp_path / "batched", again.endpoint)
    made = batched.complete([*cases(), *(c | {"id": f"{c['id']}2"} for c in cases())])
    assert made.spent_requests == 7
    metrics = """SELECT case_id[1], metric, value FROM case_metrics
        WHERE evaluation_id = ? ORDER BY ALL"""
    assert batched.sql(metrics, made.evaluation_id) == sorted(2 * again.sql(metrics, whole))
