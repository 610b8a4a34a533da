"""A daily dataset from the command line."""

import os
from datetime import UTC, date, datetime, timedelta

import pytest

from relevance_assets import RelevanceError, evaluate
from relevance_assets.present.report import gather
from relevance_assets.project.reports import latest_report_path
from tests.support.days import day, make_daily, traffic, write_day

pytestmark = pytest.mark.usefixtures("no_charts")
POINTS = """SELECT day(day), avg(value) FROM evaluations JOIN case_metrics USING (evaluation_id)
    WHERE in_history AND metric = 'answer_score' GROUP BY ALL ORDER BY ALL"""


@pytest.fixture
def daily(workspace):
    make_daily(workspace, gate={"min": {"answer_score": 4}})
    return workspace


def run(workspace, first, last=None, *more, status=0):
    days = "--from", day(first), "--to", day(last or first)
    return workspace.cli("run", "--dataset", "support", *days, *more, "--json", status=status)


def plotted(workspace, evaluation_id):
    history = gather(workspace.project, evaluation_id).history
    return [(history.times[p.place].day, p.place, p.mean.value) for p in history.trends[0].points]


def test_a_range_judges_each_day_and_names_the_one_without_a_file(daily):
    for number, grade in {1: 5, 2: 2, 4: 5}.items():
        write_day(daily, number, grade)
    printed = run(daily, 1, 4, status=3)
    assert [one["day"] for one in printed["evaluations"]] == [day(1), day(2), day(4)]
    assert [one["day"] for one in printed["not_judged"]] == [day(3)]
    assert daily.sql(POINTS) == [(1, 5), (2, 2), (4, 5)]
    assert plotted(daily, printed["evaluation_id"]) == [(1, 0, 5), (2, 1, 2), (4, 3, 5)]
    assert daily.sql("FROM alerts") == []
    (daily.root / "logs" / f"{day(3)}.jsonl").write_text("{")
    shown = daily.cli("run", "--from", day(3), "--to", day(4), status=2)
    assert f"{day(3)}.jsonl, line 1" in shown.stderr and day(4) in shown.stdout


def test_a_day_run_again_replaces_its_point_and_pays_nothing_twice(daily):
    for number in (3, 1, 2):
        write_day(daily, number, 5)
        run(daily, number)
    (newest,) = daily.sql(f"SELECT evaluation_id FROM evaluations WHERE day = '{day(3)}'")[0]
    sent = daily.endpoint.stats["requests"]
    daily.cli("report", "--evaluation", newest)
    run(daily, 1, 2)
    assert daily.endpoint.stats["requests"] == sent
    write_day(daily, 2, 3)
    run(daily, 2)
    run(daily, 1, 1, "--limit", "1")
    assert daily.sql(POINTS) == [(1, 5), (2, 3), (3, 5)]
    assert plotted(daily, newest) == [(1, 0, 5), (2, 1, 3), (3, 2, 5)]
    latest = latest_report_path(daily.project, "support").read_text()
    assert newest in latest and "last 3 days" in latest
    listed = daily.cli("list", "--json")["evaluations"]
    assert [int(one["day"][-1]) for one in listed] == [3, 2, 2, 2, 1, 1, 1]


def test_only_the_newest_day_raises_and_resolves_alerts(daily):
    write_day(daily, 2, 5)
    run(daily, 2)
    write_day(daily, 4, 2)
    assert "threshold" in [one["kind"] for one in run(daily, 4)["alerts"]]
    before = daily.sql("FROM alerts")
    for number, grade in {3: 5, 1: 1}.items():
        write_day(daily, number, grade)
        assert run(daily, number)["alerts"] == []
    assert daily.sql("FROM alerts") == before
    write_day(daily, 5, 5)
    run(daily, 5)
    assert daily.sql("FROM alerts WHERE current AND state = 'raised'") == []


def test_without_days_it_takes_yesterday_and_all_of_its_files(daily):
    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    daily.configure(support={"path": "logs/{date}-*.jsonl"})
    assert str(yesterday) in daily.cli("drift", "--json", status=2)["error"]
    assert daily.sql("SELECT subject FROM alerts") == [(str(yesterday),)]
    for hour in ("08", "09"):
        daily.write(traffic(hour, 5), f"logs/{yesterday}-{hour}.jsonl")
    printed = daily.cli("drift", "--json")
    assert (printed["day"], printed["cases"], printed["alerts"]) == (str(yesterday), 6, [])


@pytest.mark.parametrize("named", [(), ("--dataset", "support")])
def test_an_old_days_file_is_that_day(daily, named):
    old, _ = write_day(daily, 1, 5), write_day(daily, 2, 5)
    printed = daily.cli("run", old, *named, "--json")
    assert (printed["dataset"], printed["day"], printed["missing_cases"]) == ("support", day(1), 0)


def test_a_daily_dataset_stops_no_other_datasets_run_or_gate(daily):
    daily.configure(datasets={"golden": {"path": "golden.jsonl"}})
    daily.write(traffic("golden", 5))
    assert "no file" in daily.cli("run").stderr
    gated = daily.cli("gate", "--json", status=3)["evaluations"]
    assert [one["dataset"] for one in gated] == ["golden"]


def test_other_questions_than_the_baselines_are_no_finding_of_a_day(daily):
    daily.configure(support={"gate": {}})
    write_day(daily, 1, 5, cases=30)
    write_day(daily, 2, 1, cases=30)
    own = run(daily, 1, 2)["evaluation_id"]
    found = daily.sql(
        "SELECT kind FROM findings WHERE evaluation_id = ? AND outcome <> 'pass'", own
    )
    assert ("drift",) in found and ("cases",) not in found


def test_a_day_means_its_last_real_evaluation_whatever_its_name(daily):
    write_day(daily, 1, 2)
    run(daily, 1)
    write_day(daily, 1, 5)
    fixed = run(daily, 1, 1, "--name", "fixed")["evaluation_id"]
    run(daily, 1, 1, "--trial")
    assert daily.cli("report", "--evaluation", day(1), "--json")["evaluation_id"] == fixed


def test_a_ranges_dry_run_counts_the_baseline_once_and_passes_over_a_bad_day(daily):
    for number in (1, 2, 3):
        write_day(daily, number, 5)
    run(daily, 1)
    daily.write([], f"logs/{day(4)}.jsonl")
    daily.configure(judge={"model": "judge-b"})
    expected, sent = run(daily, 2, 5, "--dry-run")["requests"], daily.endpoint.stats["requests"]
    run(daily, 2, 5, status=2)
    assert expected == daily.endpoint.stats["requests"] - sent == 18


def test_other_outputs_need_their_day_and_are_a_trial(daily):
    write_day(daily, 1, 5)
    other = daily.write(traffic(day(1), 2), "other.jsonl")
    assert "--from" in daily.cli("run", other, "--dataset", "support", status=2).stderr
    with pytest.raises(RelevanceError, match="--from"):
        evaluate(traffic(day(1), 2), dataset="support", project=daily.root)
    assert run(daily, 1, 1, other)["experiment"]


def test_an_earlier_file_of_a_pattern_is_no_output_unless_it_has_the_same_questions(workspace):
    workspace.configure(support={"path": "log-*.jsonl"})
    old, same = workspace.write(traffic("a", 5), "log-1.jsonl"), workspace.root / "log-2.jsonl"
    workspace.write(traffic("b", 4), same.name)
    for path in (old, same):
        os.utime(path, (0, 0))
    workspace.write(traffic("b", 5), "log-3.jsonl")
    for path, is_trial in ((old, True), (same, False)):
        printed = workspace.cli("run", path, "--dataset", "support", "--json")
        assert (printed["missing_cases"], printed["experiment"]) == (0, is_trial)


def test_one_days_labels_are_not_withdrawn_by_anothers_with_the_same_ids(daily):
    for number in (1, 2):
        cases = [one | {"answer_label": 5} for one in traffic(day(number), 5)]
        daily.write(cases, f"logs/{day(number)}.jsonl")
    assert run(daily, 1, 2)["warnings"] == []
    assert daily.sql("SELECT count(*) FROM labels WHERE current") == [(6,)]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--from", "03/01/2025"), "YEAR-MONTH-DAY"),
        (("--to", day(2)), "--from"),
        (("--from", day(3), "--to", day(2)), "after"),
        (("--from", "2025-02-28", "--to", day(2)), "start_date"),
        (("--from", day(1), "--to", "9999-12-31"), "9999-12-31"),
        (("--from", day(5), "--to", day(6)), day(6)),
    ],
)
def test_days_that_cannot_be_judged_are_refused(daily, flags, named):
    write_day(daily, 2, 5)
    assert named in daily.cli("run", *flags, status=2).stderr
    assert daily.endpoint.stats["requests"] == 0


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"path": "logs/{date}.jsonl"}, "start_date"),
        ({"start_date": date(2025, 3, 1)}, "{date}"),
        ({"path": "{date}.jsonl", "start_date": "1.3.2025"}, "start_date"),
        ({}, "not daily"),
    ],
)
def test_a_daily_dataset_needs_both_keys(workspace, keys, named):
    workspace.configure(support=keys)
    assert named in workspace.cli("run", "--from", day(1), status=2).stderr
