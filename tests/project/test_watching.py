from dataclasses import replace

import pytest

from relevance_assets.evaluation import alerts
from relevance_assets.evaluation.steps import run_steps
from relevance_assets.project import watching
from relevance_assets.warehouse import evaluations
from tests.support.project import case

PROMPT = "Grade it.\n[QUERY]\n[CONTEXT]\n[ANSWER]"


class Sensor:
    def __init__(self, workspace):
        self.workspace, self.cursor, self.keys = workspace, watching.Cursor(), []

    def ticks(self, count=3, **known):
        """The reasons of the runs that this many ticks start."""
        started = []
        for _ in range(count):
            self.last = watching.tick(self.workspace.project, "support", self.cursor, **known)
            self.cursor = watching.Cursor.model_validate_json(self.last.cursor.model_dump_json())
            if self.last.run_key:
                started.append(self.last.reason)
                self.keys.append(self.last.run_key)
        return started


def record_a_run(workspace, **options):
    """All that a sensor asks of an evaluation is which files and judge it read."""
    with workspace.run(**options) as run:
        run_steps(run, ["golden_dataset", "judge_version"])
        with run.warehouse() as db:
            evaluations.save(db, replace(evaluations.everything(db)[0], stage="complete"))


@pytest.fixture
def sensor(workspace):
    workspace.write([case("a", 5)])
    (workspace.root / "answer.md").write_text(PROMPT)
    workspace.configure(judge={"answer_prompt": "answer.md"})
    return Sensor(workspace)


def test_starting_up_touching_a_file_or_tuning_transport_is_no_run(workspace, sensor):
    assert sensor.ticks() == []
    workspace.write([case("a", 5)])
    workspace.configure(judge={"concurrency": 3}, support={"schedule": "0 7 * * *"})
    assert sensor.ticks() == []


def test_an_edit_is_one_run_and_so_is_its_revert(workspace, sensor):
    sensor.ticks()
    for model in ("judge-b", "judge-a", "judge-b"):
        workspace.configure(judge={"model": model})
        (reason,) = sensor.ticks()
        assert model in reason
    assert len(set(sensor.keys)) == 3


def test_a_change_fires_once_it_has_held_still_for_two_ticks(workspace, sensor):
    sensor.ticks()
    for grade in (1, 2, 3):
        workspace.write([case("a", grade)])
        assert sensor.ticks(1) == []
    workspace.configure(judge={"params": {"seed": 1}})
    assert sensor.ticks(1) == []
    assert len(sensor.ticks(1)) == 1


def test_a_change_made_before_the_first_tick_is_caught(workspace, sensor):
    record_a_run(workspace)
    (workspace.root / "answer.md").write_text("Strictly. " + PROMPT)
    assert len(sensor.ticks()) == 1


@pytest.mark.parametrize(("options", "runs"), [({}, 0), ({"limit": 1}, 1)])
def test_a_run_by_hand_settles_a_change_unless_it_is_an_experiment(
    workspace, sensor, options, runs
):
    sensor.ticks()
    workspace.write([case("a", 2)])
    record_a_run(workspace, **options)
    assert len(sensor.ticks()) == runs


def test_a_broken_file_is_skipped_with_its_reason_until_it_is_mended(workspace, sensor):
    sensor.ticks()
    workspace.write([case("a", 5, answer_label=7)])
    assert sensor.ticks() == []
    assert "answer_label" in sensor.last.reason
    workspace.write([case("a", 5)])
    assert sensor.ticks() == []
    workspace.write([case("a", 4)])
    assert len(sensor.ticks()) == 1


def test_under_the_embedded_judge_a_prompt_edit_is_a_run(workspace, sensor):
    workspace.configure(judge={"model": "embedded"})
    sensor.ticks()
    (workspace.root / "answer.md").write_text("Strictly. " + PROMPT)
    assert len(sensor.ticks()) == 1


def test_a_revert_of_what_was_run_by_hand_between_two_ticks_is_a_run(workspace, sensor):
    sensor.ticks()
    workspace.write([case("a", 1)])
    record_a_run(workspace)
    workspace.write([case("a", 5)])
    assert len(sensor.ticks()) == 1


def test_a_new_datasets_first_readable_file_is_a_run(workspace, sensor):
    workspace.write([case("a", 5, answer_label=7)])
    assert sensor.ticks() == []
    workspace.write([case("a", 5)])
    assert len(sensor.ticks()) == 1


def test_a_failed_run_is_tried_again_once_the_config_is_edited(workspace, sensor):
    sensor.ticks()
    workspace.configure(judge={"model": "judge-b"})
    assert len(sensor.ticks()) == 1
    assert sensor.ticks(failed=True) == []
    workspace.configure(judge={"api_key_env": "OTHER_KEY"})
    assert len(sensor.ticks(5, failed=True)) == 1
    record_a_run(workspace)
    assert sensor.ticks(failed=True) == []
    assert sensor.cursor.asked is None


def test_an_edit_that_a_run_under_way_is_judging_starts_no_second_run(workspace, sensor):
    sensor.ticks()
    workspace.write([case("a", 2)])
    assert sensor.ticks(running=True) == []
    with workspace.run():
        assert sensor.ticks() == []
    workspace.evaluate()
    assert sensor.ticks() == []


def test_a_key_with_its_default_changes_no_digest(workspace, sensor):
    sensor.ticks()
    workspace.configure(judge={"model": "judge-b"})
    sensor.ticks()
    before = sensor.cursor
    workspace.configure(answers={"threshold": 4}, support={"labelled_by": "people"})
    assert (sensor.ticks(failed=True), sensor.cursor) == ([], before)


def test_new_traffic_waits_for_the_schedule_but_a_new_judge_does_not(workspace, sensor):
    workspace.configure(support={"sample": 10, "schedule": "@daily"})
    sensor.ticks()
    workspace.write([case("b", 5)])
    assert sensor.ticks() == []
    workspace.configure(judge={"model": "judge-b"})
    assert len(sensor.ticks()) == 1


@pytest.mark.wording
def test_a_tick_says_why_it_runs_or_waits(workspace, sensor):
    workspace.write([case("a", 5, answer_label=7)])
    sensor.ticks(1)
    workspace.write([case("a", 5)])
    assert sensor.ticks() == ["The dataset can be read now."]
    assert sensor.last.reason == "Nothing has changed."

    workspace.write([case("a", 4)])
    assert sensor.ticks(2) == ["Changed: the dataset."]
    sensor.ticks(1, failed=True)
    assert "did not finish" in sensor.last.reason

    workspace.write([case("a", 3)])
    workspace.configure(judge={"params": {"seed": 1}})
    assert sensor.ticks(2) == ["Changed: the parameters and the dataset."]
    (workspace.root / "answer.md").write_text("Strictly. " + PROMPT)
    assert sensor.ticks(2) == ["Changed: the answer prompt."]

    workspace.configure(judge={"model": "embedded", "params": {}})
    assert "to embedded)" in sensor.ticks(2)[0]
    (workspace.root / "answer.md").write_text(PROMPT)
    assert "reads no prompt" in sensor.ticks(2)[0]


def test_a_reason_names_one_change_once_and_is_short(workspace, sensor):
    rubrics = ["answer", "passage", "faithfulness", "correctness", "recall"]
    workspace.configure(support={"rubrics": rubrics})
    sensor.ticks()
    workspace.configure(judge={"model": "judge-b"})
    (reason,) = sensor.ticks()
    assert (reason.count("model"), reason.count("judge-b")) == (1, 1)
    workspace.configure(judge={"model": "long-" * 20, "max_tokens": 500}, support={"sample": 1})
    workspace.configure(support={"rubrics": rubrics[:2]})
    (workspace.root / "answer.md").write_text("Strictly. " + PROMPT)
    (reason,) = sensor.ticks()
    assert "model" in reason and len(reason) <= watching.REASON_LENGTH


def test_an_upgrade_makes_up_for_no_run_that_failed_before_it(workspace, sensor):
    sensor.ticks()
    alerts.run_failed(workspace.project, "support", "It is gone.", print)
    workspace.write([case("a", 5)])
    stored = sensor.cursor.model_dump(exclude={"broken_at", "mended_at"})
    sensor.cursor = watching.Cursor(**stored | {"was_broken": True})
    assert sensor.ticks() == []
    workspace.write([case("a", 5)])
    assert len(sensor.ticks(6)) == 1
