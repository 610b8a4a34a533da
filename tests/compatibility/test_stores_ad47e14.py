"""Stores made by commit ad47e14 go on where they were, and nothing is paid for twice."""

from types import SimpleNamespace

import pytest

from relevance_assets import judge_answer
from tests.compatibility import internals
from tests.compatibility.support import (
    cli,
    evaluation_rows,
    every_rubric_samples,
    ledger_rows,
    read_json,
    recorded,
    runs_in_two_ticks,
    sql,
    stand_in,
)

RELEASE = "ad47e14"
ALL_LABELS = "FROM all_labels ORDER BY ALL"
SUPPORT_LABELS = "FROM all_labels WHERE dataset = 'support' ORDER BY ALL"


@pytest.fixture
def release():
    return RELEASE


@pytest.fixture(scope="module")
def used(upgraded, tmp_path_factory):
    """The old project after a whole run of `support`, and then two of `misgraded`."""
    root = upgraded(RELEASE, tmp_path_factory.mktemp("used")) / "project"
    found = SimpleNamespace(root=root, support_labels=sql(root, SUPPORT_LABELS))
    with stand_in() as served:
        found.support = cli(root, "run", "--dataset", "support", "--name", "today")
        found.sent_for_support = served.stats.copy()
        ((found.last_old_call,),) = ledger_rows(root, "SELECT max(call_id) FROM calls")
        with internals.steps_alone():
            found.misgraded = cli(root, "run", "--dataset", "misgraded")
            found.labels_after_one_run = sql(root, ALL_LABELS)
            cli(root, "run", "--dataset", "misgraded")
    return found


def test_a_run_sends_nothing_and_finds_what_the_release_found(used):
    project = used.root
    assert not used.sent_for_support
    assert used.support["cause"] == "system"
    for view, columns in {
        "scores": "case_id, rubric, item_id, level, raw_level, request_key",
        "case_metrics": "case_id, metric, value",
        "drift_reports": "metric, cause, baseline_mean, current_mean, system_effect",
        "judge_version": "rubric, version_id, epoch",
        "calibration_reports": "rubric, n, calibrated, round(alpha, 6)",
    }.items():
        today = evaluation_rows(project, view, columns, "today")
        assert today == evaluation_rows(project, view, columns, "worse"), view
    assert sql(project, SUPPORT_LABELS) == used.support_labels


def test_only_what_was_graded_wrongly_is_sent_again_and_the_system_is_not_blamed(used):
    project, printed, last = used.root, used.misgraded, used.last_old_call
    sent = f"SELECT case_id, rubric FROM calls WHERE call_id > {last} AND purpose = 'judge'"
    assert sorted(ledger_rows(project, sent)) == [
        ("citation", "faithfulness"),
        ("labelled-in-the-file", "faithfulness"),
        ("no-context", "answer"),
        ("one-as-two", "faithfulness"),
        ("reasoning", "answer"),
        ("reasoning", "faithfulness"),
        ("two-as-one", "faithfulness"),
    ]
    assert printed["metrics"]["correctness"]["mean"] == 1
    assert {row["system_effect"] for row in printed["drift"]["metrics"].values()} == {0}


def test_labels_follow_their_words_to_the_new_sentences(used):
    project = used.root
    answers = dict(sql(project, "SELECT case_id, answer FROM golden_dataset"))
    query = """SELECT case_id, start_char, end_char, level, reviewer FROM all_labels
        WHERE dataset = 'misgraded' AND standing ORDER BY ALL"""

    def labels(reviewer):
        own = (row for row in sql(project, query) if row[4] == reviewer)
        return {answers[case][start:end]: level for case, start, end, level, _ in own}

    assert labels("first") == {
        "Entry is free. [Source: The guide for visitors, second edition]": "supported",
        "Keys cost 2.": "unsupported",
        "Tours last an hour.": "supported",
        "They start at noon.": "supported",
        "Bring a hat, boots, etc.": "supported",
        "Maps are provided.": "supported",
        "Der Tee kostet 2 Euro zzgl. Saft und Kuchen.": "unsupported",  # the worse of two
        "<think>Perhaps at ten.</think>": "supported",  # kept, though no sentence now
        "It opens at eight.": "supported",
        "Line 4.": "supported",
        "The gate shuts at 9 p.m.": "supported",
        "Dogs stay outside.": "supported",
    }
    assert labels("second") == labels("first") | {"They start at noon.": "unsupported"}
    assert labels(None) == {"Maps are provided.": "unsupported"}
    assert sql(project, ALL_LABELS) == used.labels_after_one_run


def test_requests_keep_their_keys_under_every_rubric(project, served):
    assert every_rubric_samples(project) == recorded("requests", RELEASE)


@pytest.mark.parametrize(
    ("answer", "requests"),
    [
        ("At six. [[answer 5]]", 1),
        ("At six. [[answer 3]]", 2),
        ("I don't know. [[answer 5]]", 2),
        ("Das weiß ich leider auch nicht so genau. [[answer 5]]", 2),
    ],
)
def test_a_best_grade_given_as_if_the_context_were_empty_stands(project, served, answer, requests):
    judge_answer("When?", answer, [], project=project)  # the request that the release sent for both
    judge_answer("When?", answer, project=project)
    assert served.stats["requests"] == requests


def test_an_old_baseline_gets_credit_for_one_of_several_gold_answers(project, served):
    path = project / "misgraded.jsonl"
    path.write_text(path.read_text().replace('"answer": "Line 4."', '"answer": "It is line 4."'))
    found = cli(project, "run", "--dataset", "misgraded")["drift"]["metrics"]["correctness"]
    assert (found["judge_effect"], found["system_effect"]) == (0.25, 0)


def test_an_old_evaluation_keeps_its_own_sentences_for_calibration_and_reports(project, served):
    found = cli(project, "calibrate", "--evaluation", "worse")
    assert found["rubrics"]["faithfulness"]["n"] > 0
    assert cli(project, "report", "--evaluation", "misgraded")["path"]
    assert cli(project, "compare", "first", "worse")["cause"] == "both"
    assert not served.stats["faithfulness_requests"]


def test_the_sensors_stay_quiet(stores):
    for old in read_json(stores / "cursors.json"):
        assert not runs_in_two_ticks(stores / old["project"], old["dataset"], old["cursor"]), old


def test_a_sheet_of_sentences_still_names_its_items(stores, project):
    found = cli(project, "review", "--import", stores / "sheet.csv")
    assert (found["imported"], found["unchanged"]) == (0, 11)
