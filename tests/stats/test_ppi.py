import numpy as np
import pytest

from relevance_assets.stats.agreement import Figure
from relevance_assets.stats.paired import mean_interval
from relevance_assets.stats.ppi import corrected_mean

BOUNDS = (1, 5)


def test_a_judge_a_grade_too_kind_is_corrected():
    labels = np.array([2, 3, 4] * 10)
    found = corrected_mean(labels, labels + 1, [3, 5, 5, 5] * 1000, BOUNDS)
    assert found.value == pytest.approx(3.5, abs=0.05)


def test_a_judge_that_tells_nothing_leaves_the_labels_alone():
    labels = [2, 3, 4] * 10
    assert corrected_mean(labels, [5] * 30, [5] * 100, BOUNDS) == Figure(3, *mean_interval(labels))
    assert corrected_mean(labels, labels, [], BOUNDS) == Figure(3, *mean_interval(labels))


def test_equal_labels_claim_no_interval():
    assert corrected_mean([5] * 30, [4, 5] * 15, [3] * 10, BOUNDS) == Figure(5)


def test_the_interval_covers_and_is_narrower_than_the_labels_alone():
    random, covered, saved = np.random.default_rng(0), 0, 0
    for _ in range(500):
        labels = random.integers(2, 5, 300)
        grades = labels + random.integers(0, 2, 300)
        found = corrected_mean(labels[:30], grades[:30], grades[30:], BOUNDS)
        covered += found.low <= 3 <= found.high
        saved += found.high - found.low < np.ptp(mean_interval(labels[:30]))
    assert covered >= 460
    assert saved >= 490


def test_repeating_each_turn_of_a_conversation_does_not_narrow_the_interval():
    labels = np.array([0, 1, 1] * 10)
    once = corrected_mean(labels, labels, [], (0, 1))
    turns = labels.repeat(5)
    found = corrected_mean(turns, turns, [], (0, 1), np.arange(30).repeat(5))
    assert (found.low, found.high) == pytest.approx((once.low, once.high))
