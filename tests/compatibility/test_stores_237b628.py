"""Stores made by commit 237b628 go on where they were, and nothing is paid for twice."""

import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from relevance_assets import judge_answer, judge_passages
from tests.compatibility import internals
from tests.compatibility.support import (
    assert_figures,
    assert_keys,
    cli,
    documented_keys,
    evaluation_rows,
    ledger_rows,
    read_json,
    runs_in_two_ticks,
    sql,
    stand_in,
    unpack,
)

# The keys that docs/commands.md promised.
EVALUATION = """evaluation_id dataset name experiment baseline_id cause cases missing_cases items
    scored coverage meta warnings metrics.answer_score.mean metrics.answer_score.cases
    calibrated.answer calibrated.passage usage.requests usage.input_tokens usage.output_tokens
    usage.cost drift.baseline_id drift.cause drift.changes drift.metrics
    alerts.kind alerts.subject alerts.message"""
GATE = "outcome conditions.name conditions.outcome conditions.reason"


def grades(root, dataset):
    return sql(
        root,
        f"""SELECT case_id, rubric, score FROM validated_scores WHERE evaluation_id IN (
            SELECT evaluation_id FROM evaluations WHERE dataset = '{dataset}') ORDER BY ALL""",
    )


@pytest.fixture(scope="module")
def used(upgraded, tmp_path_factory):
    """The old project after `run`, `gate` and `drift`.

    For each command, `printed` has its JSON, `requests` how many the endpoint got, and `sent` the
    key and purpose of each new call in the ledger.
    """
    stores = upgraded("237b628", tmp_path_factory.mktemp("used"))
    root = stores / "project"
    found = SimpleNamespace(root=root, printed={}, sent={}, requests={})
    found.labels_before = sql(root, "FROM labels ORDER BY ALL")
    with stand_in(stores) as served:
        # The stored outputs are worse than the baseline's, so the gate fails and an alert stands.
        for command, status in (("run", 0), ("gate", 1), ("drift", 1)):
            ((last,),) = ledger_rows(root, "SELECT max(call_id) FROM calls")
            served.stats.clear()
            arguments = command, "--dataset", "support", "--name", command
            with nullcontext() if command == "run" else internals.steps_alone():
                found.printed[command] = cli(root, *arguments, status=status)
            found.requests[command] = served.stats["requests"]
            found.sent[command] = ledger_rows(
                root, f"SELECT request_key, purpose FROM calls WHERE call_id > {last}"
            )
    return found


def test_a_run_sends_nothing_and_finds_what_the_release_found(used):
    project = used.root
    assert (used.requests["run"], used.sent["run"]) == (0, [])
    assert used.printed["run"]["cause"] == "system"
    for view, columns in {
        "validated_scores": "case_id, passage_id, score, request_key",
        "judge_version": "rubric, version_id, epoch, model_version, prompt_version",
        "golden_dataset": "case_id, query, tags, signals",
        "citations": "case_id, marker, passage_id",
    }.items():
        today = evaluation_rows(project, view, columns, "run")
        assert today == evaluation_rows(project, view, columns, "worse"), view
    # Labels are bound to their text's key. Under another key, the file's would be added again.
    assert sql(project, "FROM labels ORDER BY ALL") == used.labels_before


@pytest.mark.parametrize(("command", "more"), [("run", ""), ("drift", ""), ("gate", GATE)])
def test_commands_that_judge_keep_their_json_keys(used, command, more):
    printed = used.printed[command]
    assert_keys(printed, f"{EVALUATION} {more}")
    assert_keys(printed, documented_keys("`run`, `drift`, `gate`"))
    if command == "gate":
        assert_keys(printed, documented_keys("`gate`"))
    assert_keys(printed["evaluations"], f"{EVALUATION} {more}")
    assert_figures(printed["drift"]["metrics"]["answer_score"], "drift_reports")


def test_a_run_reads_the_unread_replies(used):
    assert not ledger_rows(used.root, "SELECT * FROM unread_calls")
    query = "SELECT rubric, error FROM judge_calls WHERE request LIKE '%About u1?%' ORDER BY ALL"
    assert sql(used.root, query) == [["answer", None], ["passage", None]]


def test_the_stored_canary_set_is_replayed_and_finds_the_same_model(project, used):
    notes = ledger_rows(project, "SELECT value FROM notes WHERE name LIKE 'canary/%/2'")
    canary = {request[0] for (value,) in notes for request in json.loads(value)}
    assert canary
    assert {key for key, _ in used.sent["drift"]} >= canary
    assert {purpose for _, purpose in used.sent["gate"] + used.sent["drift"]} == {"canary"}
    epochs = "SELECT model, epoch, uid FROM epochs ORDER BY uid"
    assert ledger_rows(used.root, epochs) == ledger_rows(project, epochs)


def test_history_and_polite_label_are_still_tags(project):
    for dataset, file in (("support", "golden.jsonl"), ("from-command", "queries.csv")):
        case = cli(project, "convert", project / file, "--dataset", dataset)["cases"][0]
        assert case["tags"].keys() >= {"history", "polite_label"}


def test_unread_replies_give_their_grades_and_are_not_sent_again(project, served):
    assert len(ledger_rows(project, "SELECT * FROM unread_calls")) == 2
    case = read_json(project / "unread.jsonl")
    answer = judge_answer(case["query"], case["answer"], case["passages"], project=project)
    (passage,) = judge_passages(case["query"], case["passages"], "Gold.", project=project)
    assert (answer.score, passage.score) == (3, 5)
    assert not served.stats


def test_the_open_batch_is_collected_and_not_sent_again(project, served):
    assert len(ledger_rows(project, "SELECT * FROM batched_calls")) == 4
    cli(project, "run", "--dataset", "batched")
    assert served.endpoint.sizes == [4]
    assert not served.stats["synchronous"]
    assert grades(project, "batched") == [
        ["b1", "answer", 5],
        ["b1", "passage", 4],
        ["b2", "answer", 2],
        ["b2", "passage", 1],
    ]
    assert not ledger_rows(project, "SELECT * FROM batches")


def test_an_old_review_sheet_still_names_its_items(stores, project):
    found = cli(project, "review", "--import", stores / "sheet.csv", "--reviewer", "nobody")
    assert (found["imported"], found["unchanged"]) == (0, 4)


def test_a_sensor_that_is_the_first_to_open_the_stores_stays_quiet(tmp_path):
    old = read_json(unpack(tmp_path) / "cursors.json")["behind the last run"]
    assert not runs_in_two_ticks(tmp_path / "project", old["dataset"], old["cursor"])


@pytest.mark.parametrize("state", ["settled", "with a command"])
def test_the_sensor_stays_quiet(stores, project, state):
    old = read_json(stores / "cursors.json")[state]
    assert not runs_in_two_ticks(project, old["dataset"], old["cursor"])


def test_the_sensor_does_not_retry_a_run_that_failed_before_the_upgrade(stores, project):
    """The cursor holds a digest of the whole config with its defaults, so a new key moves it."""
    cursor = read_json(stores / "cursors.json")["after a failed run"]["cursor"]
    assert not runs_in_two_ticks(project, "batched", cursor, last_run_failed=True)


def test_the_sensor_stays_quiet_under_every_kind_of_judge(stores):
    for root in (stores / "judges").iterdir():
        assert not runs_in_two_ticks(root, "support", (root / "cursor.json").read_text()), root.name


def test_the_sensor_with_an_old_cursor_still_sees_a_change(stores, project):
    with (project / "golden.jsonl").open("a") as file:
        file.write('{"query": "New?", "answer": "Yes."}\n')
    cursor = read_json(stores / "cursors.json")["settled"]["cursor"]
    assert len(runs_in_two_ticks(project, "support", cursor)) == 1
