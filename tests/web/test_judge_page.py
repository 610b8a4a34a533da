"""The judge's page names one next step, and it is one that can be taken."""

import pytest

from tests.support.labelled import answers
from tests.support.pages import app, opened
from tests.support.reviewing import reviewing

SPREAD = [5, 4, 3, 2] * 16
HARSH = [grade - 1 for grade in SPREAD]
HARSHER = [3, 2, 1, 1] * 16


def step(workspace):
    with app(workspace) as client:
        page = opened(client, "/datasets/support/judge")
    return page.select_one(".step .headline").text, page


@pytest.mark.wording
@pytest.mark.parametrize(
    ("grades", "labels", "held_out", "title"),
    [
        (SPREAD, SPREAD, 0, "Nothing to do."),
        (HARSHER, SPREAD, 0, "Hold out more cases."),
        (HARSHER, SPREAD, 24, "Fit the judge to your labels."),
        (HARSH, [None] * 12 + SPREAD[12:], 24, "Label the holdout's cases."),
        ([5] * 64, SPREAD, 24, "Try another model or prompt for the judge."),
        (SPREAD, SPREAD[:44] + [None] * 20, 0, "Label 6 more answers."),
        (SPREAD[:8], [None] * 8, 0, "Add cases to the dataset."),
    ],
)
def test_the_next_step_follows_from_the_labels(workspace, grades, labels, held_out, title):
    workspace.configure(support={"rubrics": ["answer"]}, gate={"require_calibration": False})
    cases = answers(grades, labels, passages=None)
    workspace.complete([one | {"split": "holdout"} for one in cases[:held_out]] + cases[held_out:])
    assert step(workspace)[0] == title


@pytest.mark.wording
@pytest.mark.parametrize(
    ("holdout_grades", "status", "title"),
    [(HARSHER, 0, "Run again."), (SPREAD, 1, "Try another model or prompt for the judge.")],
)
def test_a_fit_is_not_asked_for_again(workspace, holdout_grades, status, title):
    workspace.configure(support={"rubrics": ["answer"]}, gate={"require_calibration": False})
    cases = answers(
        [*holdout_grades[:24], *HARSHER * 2], [*SPREAD[:24], *SPREAD * 2], passages=None
    )
    workspace.complete([one | {"split": "holdout"} for one in cases[:24]] + cases[24:])
    _, *command = step(workspace)[1].select_one(".step pre").text.split()
    workspace.cli(*command, status=status)
    assert step(workspace)[0] == title


def test_it_says_when_the_newest_labels_are_not_counted_yet(workspace, monkeypatch):
    monkeypatch.setattr("relevance_assets.web.review.refresher.PAUSE", 600)
    workspace.evaluate(answers(SPREAD[:8], [None] * 8))
    with app(workspace), reviewing(workspace, "ann") as (ann,):
        assert not opened(ann.client, "/datasets/support/judge").select(".notices")
        ann.label(ann.items()[0], 5)
        assert opened(ann.client, "/datasets/support/judge").select(".notices")


def test_its_command_plants_faults_and_the_page_then_counts_those_caught(workspace):
    workspace.configure(support={"rubrics": ["answer"]})
    workspace.evaluate(answers(SPREAD, [None] * 64))
    _, *command = step(workspace)[1].select_one(".step pre").text.split()
    workspace.cli(*command)
    _, page = step(workspace)
    assert "--plant --evaluation" not in page.select_one(".step").text
    counts = workspace.sql("SELECT caught || ' of ' || planted FROM planted_faults")
    assert counts and all(one in page.select_one(".judge table").text for (one,) in counts)
