"""All that was public in a release is still there. A later release may add to it."""

import pytest

from tests.compatibility import surface
from tests.compatibility.support import assert_figures, assert_keys, cli, documented_keys, recorded

# The keys written here are those that 237b628 promised. Today's reference may add to them.
BASELINES = "baselines.dataset baselines.evaluation_id"
# A command's row in the reference, where that is not its first word.
ROWS = {
    "run --dry-run": "`run --dry-run`",
    "compare steady worse --metric": "`compare`, a leaderboard",
    "baseline pin": "`baseline pin`",
    "baseline": "`baseline show`",
    "review --export": "`review --export`",
    "review --import": "`review --import`",
}


def documented(command):
    rows = (row for start, row in ROWS.items() if command.startswith(start))
    return documented_keys(next(rows, f"`{command.split()[0]}`"))


@pytest.mark.parametrize("part", surface.PARTS)
@pytest.mark.parametrize("release", ["237b628", "ad47e14"])
def test_nothing_public_is_gone(release, project, part):
    today = set(surface.PARTS[part](project))
    # This flag now takes any rubric's name, so it lists none. The last test passes it an old one.
    promised = set(recorded("surface", release)[part]) - {
        f"relevance promote --rubric {name}" for name in ("answer", "passage")
    }
    assert sorted(promised - today) == []


def test_other_commands_keep_their_json_keys(stores, project, served, monkeypatch):
    """But for `ui` and the review page, which are servers that the system tests start.

    Those of `run`, `gate` and `drift` are in test_stores_237b628.py, which has their output.
    """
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
        assert_keys(cli(project, *command.split()), f"{keys} {documented(command)}")
    assert_keys(cli(project, "trace", "absent", status=2), "error")


def test_calibrate_and_promote_keep_their_json_keys(project, served):
    printed = cli(project, "calibrate", "--dataset", "support")
    assert_keys(printed, f"evaluation_id rubrics.answer rubrics.passage {documented('calibrate')}")
    assert_figures(printed["rubrics"]["answer"], "calibration_reports")
    printed = cli(project, "promote", "--model", "judge-old", "--dataset", "support", status=1)
    assert_keys(printed, "accepted promotion_id written rubrics.answer rubrics.passage")
    assert_keys(printed, documented("promote"))
    assert_figures(printed["rubrics"]["answer"], "promotions")
    promote = "promote --model judge-old --dataset support --rubric answer"
    assert list(cli(project, *promote.split(), status=1)["rubrics"]) == ["answer"]
