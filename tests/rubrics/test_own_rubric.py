"""A pass/fail rubric that exists only here, through the real commands and the Python API."""

import dagster as dg
import pytest

import relevance_assets
from tests.support.batch_endpoint import BatchEndpoint
from tests.support.project import case
from tests.support.reviewing import exported, imported, reviewing

RUBRIC = """+++
title = "Brevity"
scale = { fail = "It rambles.", pass = "It is brief." }
+++
Is the answer brief?
[SCALE]
Answer: [ANSWER]
"""


def cases(failing=(), count=40, mark="fail", **more):
    def one(number):
        marked = f" [[brief {mark}]]" if number in failing else ""
        return {"id": f"q{number}", "query": f"Why {number}?", "answer": f"So {number}.{marked}"}

    return [one(number) | more for number in range(count)]


@pytest.fixture
def brief(workspace, no_charts):
    (workspace.root / "brief.md").write_text(RUBRIC)
    workspace.configure(
        rubrics={"brief": {"file": "brief.md"}},
        support={"rubrics": ["brief"]},
        gate={"require_calibration": False},
    )
    workspace.write(cases(failing=range(4)))
    return workspace


def test_it_is_estimated_budgeted_and_never_paid_for_twice(brief, endpoint):
    assert brief.cli("run", "--dry-run", "--json")["requests"] == 40
    brief.configure(budget={"requests": 25})
    brief.cli("run", status=3)
    found = brief.cli("run", "--json")
    assert (endpoint.stats["brief_requests"], found["metrics"]["brief"]["mean"]) == (40, 0.9)
    assert brief.sql("SELECT level, value, count(*) FROM scores GROUP BY ALL ORDER BY 2") == [
        ("fail", 0, 4),
        ("pass", 1, 36),
    ]
    assert brief.sql("FROM validated_scores") == []
    assert "Is the answer brief?" in brief.cli("trace", "q0").output

    (brief.root / "brief.md").unlink()
    page = brief.cli("report", "--json")["path"]
    assert "Brevity" in (brief.root / page).read_text()


def test_a_worse_release_is_blamed_on_the_system_and_stopped(brief):
    brief.start_with(cases(failing=range(4)))
    brief.write(cases(failing=range(30)))
    found = brief.cli("gate", "--json", status=1)
    assert found["drift"]["metrics"]["brief"]["system_effect"] == pytest.approx(-0.65)
    assert found["cause"] == "system"
    stopped = {
        one["name"]: one["outcome"] for one in found["conditions"] if one["outcome"] != "pass"
    }
    assert stopped == {"brief regression": "fail", "brief failing cases": "fail"}


def test_the_canary_finds_its_changed_judge(brief, endpoint):
    brief.start_with(cases(failing=range(4)))
    endpoint.script(harsher=0.9)
    found = brief.cli("drift", "--json", status=1)
    assert (found["cause"], [alert["kind"] for alert in found["alerts"]]) == ("judge", ["judge"])
    assert brief.sql("SELECT rubric, moved FROM judge_canary") == [("brief", True)]


def test_adding_it_grades_the_baseline_under_it_alone(brief, endpoint):
    def release(failing):
        return [one | {"answer": f"{one['answer']} [[answer 4]]"} for one in cases(failing, 10)]

    brief.configure(support={"rubrics": ["answer"]})
    brief.complete(release(failing=[0]))
    brief.configure(support={"rubrics": ["answer", "brief"]})
    endpoint.script()
    brief.complete(release(failing=[0, 1, 2]))
    # Two answers changed, and the baseline's go beside them.
    assert (endpoint.stats["answer_requests"], endpoint.stats["brief_requests"]) == (4, 12)
    assert brief.sql(
        """SELECT baseline_mean, judge_effect, round(system_effect, 9) FROM drift_reports
        WHERE metric = 'brief'"""
    ) == [(0.9, None, -0.2)]


def test_an_edit_starts_one_run_that_pays_for_it_alone(brief, endpoint):
    brief.configure(
        rubrics={"brief": {"file": "brief.md", "model": "judge-b"}},
        support={"rubrics": ["brief", "answer", "passage"]},
    )
    brief.complete([case("a", 4, 5), case("b", 5, 3)])
    assert brief.sql("SELECT rubric FROM judge_version WHERE model = 'judge-b'") == [("brief",)]
    defs = relevance_assets.build_definitions(brief.root)
    (brief.root / "brief.md").write_text(RUBRIC.replace("brief?", "short?"))
    with dg.DagsterInstance.ephemeral() as instance:
        context = dg.build_sensor_context(instance=instance, definitions=defs)
        ticks = [defs.resolve_sensor_def("support_changes")(context) for _ in range(3)]
    (request,) = (tick for tick in ticks if isinstance(tick, dg.RunRequest))
    assert "brief" in request.tags["relevance/reason"]
    endpoint.script()
    brief.up_to("judge_scores")
    assert (endpoint.stats["requests"], endpoint.stats["brief_requests"]) == (2, 2)


def test_people_label_it_on_its_own_scale_which_calibrates_it(brief, endpoint):
    brief.configure(calibration={"min_items": 40})
    brief.write([one | {"labels": {"brief": "fail"}} for one in cases(range(4), 4)] + cases()[4:])
    brief.up_to("drift_reports")
    endpoint.script()
    with reviewing(brief, "ann") as (ann,):
        queue = ann.queue()
        assert [level["name"] for level in queue["rubrics"]["brief"]["levels"]] == ["fail", "pass"]
        assert ann.label(queue["items"][0], 1)["grade"] == 2  # she fails what the judge passed
    rows = exported(brief)
    assert (len(rows), rows[0]["scale"]) == (35, "pass: It is brief.\nfail: It rambles.")
    imported(brief, [row | {"label": "Pass"} for row in rows])
    found = brief.cli("calibrate", "--json")["rubrics"]["brief"]
    assert (found["calibrated"], found["confusion"]) == (True, [[4, 1], [0, 35]])
    assert found["corrected_mean"] == pytest.approx(35 / 40)
    assert not endpoint.stats


def test_a_judge_that_follows_its_labels_is_promoted_for_it_alone(brief):
    held = {"split": "holdout"}
    failing = cases(range(20), 20, mark="pass strict=fail", labels={"brief": "fail"}, **held)
    brief.write(failing + cases(labels={"brief": "pass"}, **held)[20:])
    found = brief.cli("promote", "--model", "strict", "--rubric", "brief", "--json")
    assert found["rubrics"]["brief"]["candidate_alpha"] == 1
    config = brief.project.config
    assert (config.judge.model, config.rubrics["brief"].model) == ("judge-a", "strict")


def test_it_can_be_judged_in_a_batch(brief):
    with BatchEndpoint() as provider:
        brief.configure(judge={"base_url": provider.url, "batch": True})
        assert brief.summarized().means["brief"].mean == 0.9
    assert provider.endpoint.batches


def test_python_grades_a_case_or_many_by_it(brief):
    """`evaluate` takes it through Dagster and the suites."""
    (score,) = relevance_assets.judge_case(cases([0])[0], "brief", project=brief.root)
    assert (score.level, score.value) == ("fail", 0)
    result = relevance_assets.evaluate(cases([0], 4), rubrics=["brief"], project=brief.root)
    assert (result.means, len(result.all_scores)) == ({"brief": 0.75}, 4)


# What is changed, the name that the error must give, and its words.
MISTAKES = [
    ({"support": {"rubrics": ["breif"]}}, "breif", "Did you mean brief"),
    ({"rubrics": {"brief": {"file": "gone.md"}}}, "gone.md", "gone.md can't be read"),
    ({"rubrics": {"recall": {"file": "brief.md"}}}, "rubrics.recall", "recall is built in"),
    ({"judge": {"model": "embedded"}}, "rubrics.brief", "can't grade the rubric brief"),
    ({"gate": {"min": {"brevity": 0.5}}}, "brevity", "brevity is not a metric"),
    ({"support": {"rubrics": ["recall"]}}, "gold_answer", "no case has gold_answer and passages"),
]


@pytest.mark.parametrize(("change", "name"), [one[:2] for one in MISTAKES])
def test_a_mistake_is_named_before_anything_is_sent(brief, endpoint, change, name):
    brief.configure(**change)
    assert name in brief.cli("run", "--json", status=2)["error"]
    assert not endpoint.stats


@pytest.mark.wording
@pytest.mark.parametrize(("change", "words"), [one[::2] for one in MISTAKES])
def test_a_mistake_is_explained(brief, change, words):
    brief.configure(**change)
    assert words in brief.cli("run", "--json", status=2)["error"]


def test_a_label_off_its_scale_names_the_file_case_and_field(brief, endpoint):
    brief.write(cases(count=2, labels={"brief": "yes"}))
    error = brief.cli("run", "--json", status=2)["error"]
    assert all(name in error for name in ("golden.jsonl", "q0", "labels.brief", "'yes'"))
    assert not endpoint.stats
