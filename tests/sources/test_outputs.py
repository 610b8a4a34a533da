import json
import os
import sys
from pathlib import Path

import psutil
import pytest
from pydantic import ValidationError

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case, Label, Passage
from relevance_assets.domain.errors import RelevanceError, causes

FIVE = Label(5, 5)
GOLDEN = [
    Case("a", "A?", "gold", "old", FIVE, (Passage("d", "x", FIVE),), {"t": "1"}, {"up": 1}, "dev"),
    Case("b", "B?", "gold", "old", FIVE, signals={"up": 1}),
]
FIRST = "print(json.dumps({'id': 'a', 'answer': 'new'}))\n"


@pytest.fixture
def merged(tmp_path):
    def merged(*records, **config):
        (tmp_path / "out.jsonl").write_text("\n".join(map(json.dumps, records)))
        dataset = DatasetConfig(path="golden.csv", **config)
        return sources.with_outputs(GOLDEN, Path("out.jsonl"), dataset, tmp_path)

    return merged


@pytest.fixture
def told():
    """What went to the owner alone."""
    return []


@pytest.fixture
def ask(tmp_path, told):
    def ask(script, golden=GOLDEN, **config):
        command = [sys.executable, "-S", "-c", "import json, os, subprocess, sys, time\n" + script]
        dataset = DatasetConfig(path="x", command=command, **config)
        return sources.ask(golden, dataset, tmp_path, lambda text: told.append(text) or "Told.")

    return ask


def test_outputs_bring_signals_and_the_dataset_brings_the_rest(merged):
    output = {"id": "a", "answer": "new", "gold_answer": "no", "signals": {"ms": 3}}
    reading = merged(output, {"id": "z9", "answer": "?"})
    a, b = reading.cases
    assert a == Case("a", "A?", "gold", "new", tags={"t": "1"}, signals={"ms": 3}, split="dev")
    assert b == Case("b", "B?", "gold", missing=b.missing) and "out.jsonl" in b.missing
    assert "z9" in reading.warnings[0]


def test_labels_carry_over_only_to_identical_text(merged):
    passages = [{"id": "d", "text": "changed"}, {"id": "other", "text": "x"}]
    a, b = merged(
        {"id": "a", "answer": "old", "passages": passages}, {"query": "B?", "answer": "old"}
    ).cases
    assert [passage.label for passage in a.passages] == [None, FIVE]
    assert (a.answer_label, b.answer_label) == (None, FIVE)


def test_the_datasets_mapping_does_not_hide_an_outputs_answer(merged, ask):
    columns = {"gold_answer": "answer", "answer": "", "query": "Frage"}
    assert merged({"id": "a", "answer": "new"}, columns=columns).cases[0].answer == "new"
    assert ask(FIRST, columns=columns).cases[0].answer == "new"


@pytest.mark.wording
@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"id": "z", "answer": "?"}, "none of its cases is in the dataset"),
        ({"id": "a", "query": "B?", "answer": "?"}, "the query differs from the dataset's for a"),
        ({"id": "a"}, "holds no outputs"),
    ],
)
def test_outputs_that_do_not_belong_are_refused(merged, record, cause):
    with pytest.raises(RelevanceError, match=cause):
        merged(record)


def test_a_command_sees_only_ids_and_queries_in_the_projects_folder(ask, tmp_path):
    reading = ask(
        "for line in sys.stdin:\n"
        " print(json.dumps({'id': json.loads(line)['id'], 'answer': line + os.getcwd()}))"
    )
    assert reading.cases[0].answer == f'{{"id": "a", "query": "A?"}}\n{tmp_path}'
    assert reading.warnings == []


def test_full_pipes_do_not_deadlock(ask):
    golden = [Case(str(n), "q" * 1000) for n in range(500)]
    script = (
        "for line in sys.stdin:\n print(line, file=sys.stderr)\n"
        " print(json.dumps({**json.loads(line), 'answer': ''}))"
    )
    assert [case.answer for case in ask(script, golden).cases] == [""] * 500


def test_a_crash_keeps_what_arrived_and_tells_only_the_owner_its_last_words(ask, told):
    reading = ask(FIRST + "print('refused', file=sys.stderr); sys.exit(17)")
    assert reading.cases[0].missing is None and "17" in reading.cases[1].missing
    assert told[0].endswith("refused")
    assert "refused" not in repr(reading) and reading.warnings[-1].endswith("Told.")


@pytest.mark.parametrize(
    "line",
    [
        "SECRET",
        '{"id": "SECRET", "answer": "?"}',
        '{"id": "b", "passages": [{"text": "x", "score": "SECRET"}]}',
        '{"id": "b", "answer": "x", "SECRET": "SECRET"}',
        '{"id": "b", "error": "SECRET"}',
        '{"level": "error", "SECRET": 1}',
    ],
)
@pytest.mark.parametrize("before", [FIRST, ""])
def test_no_message_quotes_a_line_that_a_command_wrote(ask, line, before):
    try:
        said = repr(ask(f"{before}print({line!r})"))
    except RelevanceError as error:
        said = repr(causes(error))
    assert "SECRET" not in said


def test_half_an_output_is_kept_and_the_other_half_is_missing(merged):
    a, b = merged(
        {"id": "a", "answer": None, "passages": ["x"]}, {"id": "b", "answer": "", "passages": []}
    ).cases
    assert (a.answer, b.missing) == (None, None) and a.missing
    assert [(passage.text, passage.label) for passage in a.passages] == [("x", FIVE)]


def test_a_time_out_ends_the_commands_children_too(ask, tmp_path):
    child = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'])"
    script = FIRST + f"open('pid', 'w').write(str({child}.pid)); time.sleep(60)"
    a, b = ask(script, command_timeout=1).cases
    assert a.answer == "new" and "command_timeout" in b.missing
    pid = int((tmp_path / "pid").read_text())
    try:
        _, alive = psutil.wait_procs([psutil.Process(pid)], timeout=0.5)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    except psutil.NoSuchProcess:
        assert not psutil.pid_exists(pid)


bad_lines = pytest.mark.parametrize(
    ("script", "reason"),
    [
        ('print(\'{"id": "b", "ans\')', "no valid output"),
        ("print(json.dumps({'id': 'b', 'passages': [None]}))", "no valid output"),
        ("print(json.dumps({'id': 'b', 'query': 'A?', 'answer': ''}))", "no valid output"),
        ("os.write(1, b'\\xff\\n')", "no valid output"),
        ("", "gave no output"),
        ("while True: print('x' * 999)", "more than the limit"),
    ],
)


@bad_lines
def test_a_bad_line_costs_only_its_case(ask, script, reason):
    a, b = ask(FIRST + script).cases
    assert (a.answer, b.answer) == ("new", None) and b.missing


@pytest.mark.wording
@bad_lines
def test_a_case_with_a_bad_line_says_why_it_is_missing(ask, script, reason):
    assert reason in ask(FIRST + script).cases[1].missing


@pytest.mark.wording
def test_what_is_missing_or_left_over_is_explained(ask, merged):
    half = merged({"id": "a", "answer": None, "passages": ["x"]}, {"id": "b", "answer": ""})
    assert half.cases[0].missing == "its output has no answer"
    reading = merged({"id": "a", "answer": "new"}, {"id": "z", "answer": "?"})
    assert reading.cases[1].missing == "out.jsonl has no output for it"
    assert "1 not in the dataset, and left out: z" in " ".join(reading.warnings)
    assert ask(FIRST + "sys.exit(1)").cases[1].missing == "the command exited with status 1"
    with pytest.raises(RelevanceError, match="status 1 and gave no outputs"):
        ask("sys.exit(1)")
    with pytest.raises(RelevanceError, match=r"timed out after 0\.01 s"):
        ask("time.sleep(60)", command_timeout=0.01)


def test_a_command_that_yields_nothing_or_cannot_start_is_an_error(ask, tmp_path, told):
    with pytest.raises(RelevanceError, match=" 1 "):
        ask("sys.exit('no index')")
    assert told[0].endswith("no index")
    with pytest.raises(RelevanceError, match="absent"):
        sources.ask(GOLDEN, DatasetConfig(path="x", command=["./absent"]), tmp_path, str)


def test_a_pattern_finds_the_newest_file(tmp_path):
    for name, modified in [("b.csv", 1), ("a.csv", 2), ("~$a.csv", 3), (".a.csv", 4)]:
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (modified, modified))
    assert sources.locate(tmp_path, Path("*.csv")) == tmp_path / "a.csv"
    with pytest.raises(RelevanceError, match=r"\*\.json"):
        sources.locate(tmp_path, Path("*.json"))


@pytest.mark.parametrize(
    "config",
    [
        {"schedule": "0 6 * *"},
        {"schedule": "0 24 * * *"},
        {"timezone": "Paris"},
        {"command": "a b"},
    ],
)
def test_a_schedule_or_command_that_cannot_work_is_refused_on_loading(config):
    DatasetConfig(path="x", schedule="*/15 6-18 1,L * MON-FRI", timezone="Europe/Paris")
    with pytest.raises(ValidationError, match=next(iter(config))):
        DatasetConfig(path="x", **config)
