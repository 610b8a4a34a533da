"""All that was public in a release is still there. A later release may add to it."""

import pytest

from tests.compatibility import surface
from tests.compatibility.support import cli, recorded, unpack

# The keys that docs/commands.md promised. A dot leads into an object, or into each of a list's.
EVALUATION = """evaluation_id dataset name experiment baseline_id cause cases missing_cases items
    scored coverage meta warnings metrics.answer_score.mean metrics.answer_score.cases
    calibrated.answer calibrated.passage usage.requests usage.input_tokens usage.output_tokens
    usage.cost drift.baseline_id drift.cause drift.changes drift.metrics
    alerts.kind alerts.subject alerts.message"""
GATE = "outcome conditions.name conditions.outcome conditions.reason"
BASELINES = "baselines.dataset baselines.evaluation_id"


def has(value, path):
    if not path:
        return True
    if isinstance(value, list):
        return bool(value) and all(has(each, path) for each in value)
    return isinstance(value, dict) and path[0] in value and has(value[path[0]], path[1:])


def assert_keys(printed, keys):
    assert [key for key in keys.split() if not has(printed, key.split("."))] == []


def assert_figures(printed, view):
    """The object has the view's old columns, but for those that say which row it is."""
    lines = [line for line in recorded("surface")["views"] if line.startswith(f"{view}.")]
    columns = {line.removeprefix(f"{view}.").partition(":")[0] for line in lines}
    naming = {"evaluation_id", "rubric", "promotion_id", "created_at", "datasets"}
    assert columns - naming - printed.keys() == set()


@pytest.fixture(scope="module", params=["237b628", "ad47e14"])
def released(request, tmp_path_factory):
    return request.param, unpack(tmp_path_factory.mktemp("surface"), request.param) / "project"


@pytest.mark.parametrize("part", surface.PARTS)
def test_nothing_public_is_gone(released, part):
    release, project = released
    today = set(surface.PARTS[part](project))
    # This flag now takes any rubric's name, so it lists none. The last test passes it an old one.
    promised = set(recorded("surface", release)[part]) - {
        f"relevance promote --rubric {name}" for name in ("answer", "passage")
    }
    assert sorted(promised - today) == []


@pytest.mark.parametrize(("command", "more"), [("run", ""), ("drift", ""), ("gate", GATE)])
def test_commands_that_judge_keep_their_json_keys(used, command, more):
    printed = used.printed[command]
    assert_keys(printed, f"{EVALUATION} {more}")
    assert_keys(printed["evaluations"], f"{EVALUATION} {more}")
    assert_figures(printed["drift"]["metrics"]["answer_score"], "drift_reports")


def test_other_commands_keep_their_json_keys(stores, project, served, monkeypatch):
    """But for `ui` and the review page, which are servers that the system tests start."""
    monkeypatch.chdir(stores)
    for command, keys in {
        "run --dry-run --dataset support": "items cached requests input_tokens output_tokens cost",
        "compare steady worse": "evaluation_id baseline_id cause changes metrics.answer_score",
        "compare steady worse --metric answer_score": (
            "metric standings.evaluation_id standings.name standings.mean"
        ),
        "baseline show": BASELINES,
        "baseline history": BASELINES,
        "baseline export new.zip": BASELINES,
        "baseline import baseline.zip": BASELINES,
        "baseline pin steady": "dataset evaluation_id",
        "review --export new.csv --dataset support": "evaluation_id path items",
        "review --import sheet.csv --reviewer nobody": "imported unchanged blank",
        "report --dataset support": "evaluation_id path",
        "convert project/golden.jsonl": "cases",
        "sql SELECT(1)": "columns rows",
        "trace q1 --dataset support": "evaluation_id case_id scores",
        "export scores.csv --dataset support": "evaluation_id rows",
        "prune": "evaluation_ids deleted",
        "init new": "written kept",
    }.items():
        assert_keys(cli(project, *command.split()), keys)
    assert_keys(cli(project, "trace", "absent", status=2), "error")


def test_calibrate_and_promote_keep_their_json_keys(project, served):
    printed = cli(project, "calibrate", "--dataset", "support")
    assert_keys(printed, "evaluation_id rubrics.answer rubrics.passage")
    assert_figures(printed["rubrics"]["answer"], "calibration_reports")
    printed = cli(project, "promote", "--model", "judge-old", "--dataset", "support", status=1)
    assert_keys(printed, "accepted promotion_id written rubrics.answer rubrics.passage")
    assert_figures(printed["rubrics"]["answer"], "promotions")
    promote = "promote --model judge-old --dataset support --rubric answer"
    assert list(cli(project, *promote.split(), status=1)["rubrics"]) == ["answer"]
