"""From a day's traces to a report, exported scores and a golden dataset."""

import json
import os

import pandas as pd
import pytest

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case, Label, Turn
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources import golden
from relevance_assets.sources.cases import query_id
from tests.support.traced import App


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def ids(reading):
    return {case.id for case in reading.cases}


TURNS = [{"id": f"q{n}", "query": f"{n}?", "conversation_id": f"c{n // 3}"} for n in range(60)]


def test_a_sample_depends_on_its_seed_and_not_on_the_files_order(read):
    drawn = ids(read("a.jsonl", lines(TURNS), sample=10))
    assert len(drawn) == 10
    assert ids(read("b.jsonl", lines(TURNS[::-1]), sample=10)) == drawn
    assert ids(read("a.jsonl", sample=20)) > drawn
    assert ids(read("a.jsonl", sample={"size": 10, "seed": 1})) != drawn


def test_a_sample_of_conversations_keeps_each_one_whole(read):
    cases = read("a.jsonl", lines(TURNS), sample={"size": 4, "of": "conversations"}).cases
    assert (len(cases), len({case.conversation_id for case in cases})) == (12, 4)


def test_logs_that_overlap_or_reuse_ids_lose_no_case_and_repeat_none(read, tmp_path):
    days = [TURNS[:2], [TURNS[1], {"id": "q0", "query": "New?"}]]
    for day, records in enumerate(days):
        (tmp_path / f"{day}.jsonl").write_text(lines(records))
        os.utime(tmp_path / f"{day}.jsonl", (day, day))
    found = [(case.id, case.query) for case in read("*.jsonl", files=7).cases]
    assert found == [("q0", "0?"), ("q1", "1?"), ("q0-2", "New?")]


def test_an_instrumented_app_goes_from_its_traces_to_a_report_and_a_golden_dataset(workspace):
    app, root = App(), workspace.root
    good = app.ask("When?", "6:40. [[answer 5]]", ["Times. [[passage 5]]"], ["Weak."], session="s")
    poor = app.ask("And why?", "Eh. [[answer 2]]", ["Tides. [[passage 4]]"], session="s")
    failed = app.ask("Dogs?", None, ["Leads. [[passage 5]]"])
    (root / "monday.pb").write_bytes(app.protobuf())

    found = workspace.cli("run", root / "monday.pb", "--json", status=3)  # a third has no answer
    assert (found["cases"], found["missing_cases"]) == (3, 1)
    workspace.cli("report")
    assert "And why?" in (root / ".relevance" / "reports" / "monday.html").read_text()

    workspace.cli("export", root / "items.csv")
    assert pd.read_csv(root / "items.csv")["trace_id"].value_counts()[poor] == 2
    workspace.cli("export", root / "traces.csv", "--by-trace")
    scores = pd.read_csv(root / "traces.csv", index_col="trace_id")
    assert scores.loc[[good, poor], "answer_score"].tolist() == [5, 2]
    assert scores["missing"].dropna().index.tolist() == [failed]

    assert workspace.cli("add", "support", "--failing", "--json")["added_from"] == [poor, failed]
    before = (root / "golden.jsonl").read_text()
    again = workspace.cli("add", "support", "--failing", "--case", good, "--json")
    assert (again["added_from"], again["duplicates"]) == ([good], 2)
    assert (root / "golden.jsonl").read_text().startswith(before)
    first = json.loads(before.splitlines()[0])
    assert (first["history"][0]["content"], first.get("gold_answer")) == ("When?", None)
    assert "nope" in workspace.cli("add", "support", "--case", "nope", status=2).output


def test_a_sample_of_each_days_traffic_is_a_real_evaluation(workspace):
    workspace.configure(support={"path": "*.pb", "sample": 20})
    for day, grade in enumerate((5, 2)):
        app = App()
        for n in range(30):
            app.ask(f"Day {day}, {n}?", f"[[answer {grade - n % 2}]]", ["[[passage 4]]"])
        (workspace.root / f"{day}.pb").write_bytes(app.protobuf())
        os.utime(workspace.root / f"{day}.pb", (day, day))
        workspace.evaluate()
    assert workspace.sql("SELECT cases, experiment FROM evaluations") == [(20, False)] * 2
    assert ("answer_score",) in workspace.sql("SELECT subject FROM alerts WHERE kind = 'drift'")


def add(path, *cases):
    return list(golden.add(cases, path, DatasetConfig(path=path)))


def test_adding_passes_over_known_questions_and_takes_no_id_or_label(tmp_path):
    (path := tmp_path / "golden.jsonl").write_text('{"id": "a", "query": "Why  so?"}')
    later = Case("c", "Why so?", history=(Turn("user", "Dogs?"), Turn("assistant", "No.")))
    labelled = Case("a", "When?", answer="Soon.", answer_label=Label(5, 5))
    assert add(path, Case("b", "why so?"), labelled, Case("d", "When?"), later) == ["a", "c"]
    assert json.loads(path.read_text().splitlines()[1]) == {
        "id": query_id("When?"),
        "query": "When?",
        "answer": "Soon.",
    }


def test_adding_copies_no_id_and_only_the_named_tags_and_keeps_turns_together(workspace):
    who = {"user_id": "u-17", "trace_id": "t-17", "conversation_id": "s-17", "topic": "dogs"}
    history = [{"role": "user", "content": "Dogs?"}, {"role": "assistant", "content": "No."}]
    workspace.evaluate(
        [
            {"id": "r-17", "query": "Dogs?", "answer": "[[answer 1]]", "Must Pass": "Y"} | who,
            {"id": "r-17b", "query": "Why?", "answer": "[[answer 1]]", "history": history} | who,
        ]
    )
    path = workspace.root / "new.jsonl"
    said = workspace.cli("add", path, "--case", "r-17").stdout
    assert "conversation_id, topic, trace_id, user_id" in said
    found = workspace.cli("add", path, "--failing", "--tag", "topic", "--json")
    first, second = map(json.loads, path.read_text().splitlines())
    assert (found["added"], found["added_from"]) == ([second["id"]], ["r-17b"])
    assert (first["tags"], second["tags"]) == ({"must_pass": "true"}, {"topic": "dogs"})
    assert first["conversation_id"] == second["conversation_id"]
    assert '-17"' not in path.read_text()
    assert "topik" in workspace.cli("add", path, "--all", "--tag", "topik", status=2).output


@pytest.mark.parametrize(
    "name, content",
    [("a.csv", "query\nWhy?\n"), ("a.jsonl", '{"user_input": "Why?", "response": "So."}\n')],
)
def test_a_file_in_another_format_is_left_as_it_is(tmp_path, name, content):
    (path := tmp_path / name).write_text(content)
    with pytest.raises(RelevanceError, match="relevance convert"):
        add(path, Case("b", "When?", answer="Soon."))
    assert path.read_text() == content


def test_another_rubrics_verdicts_are_exported_and_make_a_case_fail(workspace):
    scale = 'scale = { fail = "Rude.", pass = "Courteous." }'
    prompt = "Is it polite?\n[SCALE]\n[QUERY]\n[ANSWER]"
    (workspace.root / "polite.md").write_text(f'+++\nunit = "case"\n{scale}\n+++\n{prompt}\n')
    workspace.configure(
        rubrics={"polite": {"file": "polite.md"}}, support={"rubrics": ["answer", "polite"]}
    )
    workspace.evaluate(
        {"id": level, "query": f"{level}?", "answer": f"[[answer 5]] [[polite {level}]]"}
        for level in ("fail", "pass")
    )
    workspace.cli("export", workspace.root / "scores.parquet")
    rows = pd.read_parquet(workspace.root / "scores.parquet")
    assert rows[["rubric", "level", "value"]].values.tolist() == [
        ["answer", "5", 5],
        ["polite", "fail", 0],
        ["answer", "5", 5],
        ["polite", "pass", 1],
    ]
    added = workspace.cli("add", workspace.root / "new.jsonl", "--failing", "--json")["added_from"]
    assert added == ["fail"]


def test_a_requests_own_id_and_time_are_kept_as_such(workspace):
    row = {"request_id": "r26-3", "timestamp": "2026-03-01T11:00:00+01:00", "question": "When?"}
    workspace.evaluate([row | {"answer": "[[answer 1]]"}])
    stored = workspace.sql("SELECT case_id, time::VARCHAR, cardinality(tags) FROM golden_dataset")
    assert stored == [("r26-3", "2026-03-01 10:00:00", 0)]
    path = workspace.root / "new.jsonl"
    assert workspace.cli("add", path, "--case", "r26-3", "--json")["added_from"] == ["r26-3"]
    assert "2026" not in path.read_text()


def test_a_request_id_that_repeats_is_the_traces_and_a_duration_is_no_time(read):
    found = read("a.csv", "request_id,question,time\nr1,When?,1.5\nr1,Why?,2\n").cases
    assert [(case.trace_id, case.time, case.tags) for case in found] == [
        ("r1", None, {"time": "1.5"}),
        ("r1", None, {"time": "2"}),
    ]


@pytest.mark.parametrize(
    "typed",
    [
        ("04/03/2026 09:30", "14/03/2026"),
        ("3/4/2026 9:30 AM", "3/14/2026"),
        ("4 Mar 2026 09:30", "2026/03/14"),
        ("2026/03/04 09:30", "14/03/2026"),
        ("Wed 04/03/2026 09:30", "00:00 14/03/2026"),
        ("1772616600", "1773446400000"),
    ],
)
def test_a_time_may_be_spelled_in_many_ways(read, typed):
    found = read("a.csv", "question,timestamp\nWhen?,{}\nWhy?,{}\n".format(*typed)).cases
    assert [str(case.time) for case in found] == ["2026-03-04 09:30:00", "2026-03-14 00:00:00"]


@pytest.mark.parametrize("typed", ["04/03/2026", "Wed 04/03/2026", "09:30 4.3.2026"])
def test_a_time_with_two_readings_is_not_guessed(read, typed):
    reading = read("a.csv", f"question,timestamp\nWhen?,{typed}\n")
    assert reading.cases[0].time is None and "timestamp" in reading.warnings[0]
