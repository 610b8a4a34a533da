"""Thresholds, and what the gate needs before it passes anything, on releases as arrays."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.releases import ABSENT, Release, facts, gate_outcome
from relevance_assets.config import Config
from relevance_assets.drift.decide import decide
from tests.support.findings import only, stops

GOOD = Release.of(np.full((60, 1), 5.0))


def alone(release, **settings):
    """With no baseline."""
    found = facts(release, release, **{"require_baseline": False} | settings)
    return decide(replace(found, comparison=None))


def test_an_empty_runner_never_passes_by_itself():
    assert stops(alone(GOOD, require_baseline=True)) == {"baseline": "inconclusive"}


def test_a_baseline_that_nobody_approved_can_fail_a_release_but_not_pass_one():
    for grade, outcome in ((5.0, "inconclusive"), (2.0, "fail")):
        new = Release.of(np.full((60, 1), grade))
        found = decide(replace(facts(GOOD, new), is_approved=False))
        assert (gate_outcome(found), only(found, "baseline").why) == (outcome, "not_approved")


@pytest.mark.parametrize(
    ("limits", "outcome"),
    [
        ({}, "inconclusive"),
        ({"min": {"answer_score": 4}}, "pass"),
        ({"min": {"answer_score": 4.01}}, "fail"),
        ({"min": {"answer_pass_rate": 0.6}}, "fail"),
        ({"max": {"noise_ratio": 0.5, "distractor_count": 1}}, "pass"),
        ({"max": {"distractor_count": 0.5}}, "fail"),
        ({"min": {"signal:absent": 0}}, "inconclusive"),
    ],
)
def test_thresholds_alone(limits, outcome):
    found = alone(Release.of([[5, 5, 1], [3, 4, 1]]), **limits)
    assert gate_outcome(found) == outcome
    assert any(one.alert for one in found) == (outcome == "fail")


@pytest.mark.parametrize(
    ("limit", "outcome"), [(0.5, "pass"), (0.7, "inconclusive"), (0.8, "fail")]
)
def test_an_ambiguous_answer_neither_passes_nor_fails(limit, outcome):
    release = Release.of([[5], [5], [3], [1]], high_risk=True)
    found = only(alone(release, min={"answer_pass_rate": limit}), "minimum")
    assert (found.outcome, found.ambiguous) == (outcome, 1)
    assert (found.low, found.high) == pytest.approx((0.5, 0.75))


def test_failed_answers_cannot_hide_among_passages():
    grades = np.full((5, 11), 5.0)
    grades[0, 0] = np.nan
    assert stops(alone(Release.of(grades), min={"answer_score": 4})) == {
        "answer_score minimum": "inconclusive",
        "answer coverage": "inconclusive",
    }


def test_a_limit_is_not_met_by_dropping_the_failing_answers():
    old = Release.of(np.repeat([[5.0], [2.0]], [140, 60], axis=0))
    new = replace(old, grades=np.where(old.grades == 2, ABSENT, old.grades))
    limit = only(decide(facts(old, new, metrics=[], min={"answer_pass_rate": 0.9})), "minimum")
    assert (limit.outcome, limit.low, limit.high) == ("inconclusive", 0.7, 1)


def test_an_entry_of_must_pass_that_names_no_case_is_no_pass():
    found = alone(GOOD, must_pass=["q1", "typo"])
    assert stops(found) == {"typo must_pass": "inconclusive"}


def test_a_regression_fails_and_outranks_what_is_inconclusive():
    found = decide(replace(facts(GOOD, Release.of(GOOD.grades - 2)), calibrated=[]))
    assert gate_outcome(found) == "fail"
    assert stops(found) == {
        "answer_score regression": "fail",
        "answer failing": "fail",
        "answer calibration": "inconclusive",
    }


def test_a_dataset_overrides_the_gate_key_by_key():
    own = {"min": {"answer_score": 3}, "max": {}, "require_baseline": True}
    config = Config(
        gate={
            "min": {"answer_score": 4, "passage_score": 4},
            "max": {"noise_ratio": 0.1},
            "require_baseline": False,
            "require_calibration": False,
        },
        datasets={"a": {"path": "a.csv", "gate": own}, "b": {"path": "b.csv"}},
    )
    found = config.gate_for("a")
    assert found.thresholds() == [("answer_score", 3, True), ("passage_score", 4, True)]
    assert (found.require_baseline, found.require_calibration) == (True, False)
    assert config.gate_for("b") == config.gate
