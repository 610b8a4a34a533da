import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.stats.regression import check, check_newly_failing, gate_alpha

METRICS = Metrics()


def gate(before, after, name="answer_score", first=0, **options):
    return check(
        pd.Series(before, dtype=float),
        pd.Series(after, index=range(first, first + len(after)), dtype=float),
        metric=METRICS[name],
        margin=METRICS[name].margin,
        alpha=gate_alpha(2),
        **options,
    )


def test_equal_grades_pass_once_a_collapse_would_not_matter():
    # With the imagined case, the mean is -3/100 and its standard error 3/100.
    result = gate([4] * 99, [4] * 99)
    assert (result.outcome, result.change, result.n, result.paired) == ("pass", 0, 99, True)
    assert result.bound == pytest.approx(-0.03 - 1.660 * 0.03, abs=1e-4)


@pytest.mark.parametrize(("strict", "needed"), [(True, 40), (False, 20)])
def test_too_few_cases_are_inconclusive_and_say_how_many_would_do(strict, needed):
    result = gate([4] * 10, [4] * 10, strict=strict)
    assert (result.outcome, result.cases_needed) == ("inconclusive", needed)
    outcomes = [gate([4] * n, [4] * n, strict=strict).outcome for n in (needed - 1, needed)]
    assert outcomes == ["inconclusive", "pass"]


@pytest.mark.parametrize(
    ("after", "outcome"), [([3, 5, 4, 4], "pass"), ([2, 3, 4, 5], "fail"), ([3, 3], "fail")]
)
def test_the_cases_asked_for_do_decide(after, outcome):
    needed = gate([4] * len(after) * 2, after * 2).cases_needed
    assert gate([4] * needed, np.resize(after, needed)).outcome == outcome


@pytest.mark.parametrize("grades", [[2], [5, 3], [math.nan]])
def test_the_baselines_own_outputs_pass_however_few(grades):
    assert gate(grades, grades).outcome == "inconclusive"
    assert gate(grades, grades, identical=True).outcome == "pass"


def test_six_losses_fail_and_five_are_too_few():
    result = gate([4] * 6, [3] * 6)
    assert (result.outcome, result.change, result.p) == ("fail", -1, 1 / 64)
    result = gate([4] * 5, [3] * 5)
    assert (result.outcome, result.cases_needed) == ("inconclusive", 6)


def test_a_sure_loss_within_the_margin_passes():
    result = gate([4] * 1000, [3] * 100 + [4] * 900)
    assert (result.outcome, result.change) == ("pass", -0.1)
    assert result.p < 1e-20


def test_more_noise_is_a_regression_and_less_is_not():
    worse = gate([0.25] * 50, [0.5] * 50, "noise_ratio")
    assert (worse.outcome, worse.change) == ("fail", 0.25)
    assert worse.bound > 0.25
    assert gate([0.5] * 50, [0.25] * 50, "noise_ratio").outcome == "pass"


def test_a_failed_judgment_is_not_a_loss():
    result = gate([4] * 100, [4] * 99 + [math.nan])
    assert (result.outcome, result.change, result.n) == ("pass", 0, 99)


@pytest.mark.parametrize(
    ("repeats", "loss", "outcome"), [(100, 0, "pass"), (5, 0, "inconclusive"), (5, 1, "fail")]
)
def test_new_questions_are_compared_unpaired(repeats, loss, outcome):
    grades = np.tile([3, 4, 5], repeats)
    result = gate(grades, grades - loss, first=1000)
    assert (result.outcome, result.change, result.paired) == (outcome, -loss, False)


def test_nothing_to_compare_is_inconclusive():
    result = gate([4, 5], [])
    assert (result.outcome, result.change, result.bound, result.n) == (
        "inconclusive",
        None,
        None,
        0,
    )


@pytest.mark.parametrize(("strict", "loss"), [(True, 0.2), (False, 0.4)])
def test_rare_collapses_seldom_pass_at_the_loss_that_is_ruled_out(strict, loss):
    random = np.random.default_rng(0)
    drawn = (5 - 3 * (random.random(40) < loss / 3) for _ in range(500))
    assert np.mean([gate([5] * 40, one, strict=strict).outcome == "pass" for one in drawn]) < 0.08


@pytest.mark.parametrize(
    ("worse", "better", "usually", "at_high_risk"),
    [
        (3, 0, "pass", "pass"),
        (4, 0, "fail", "fail"),
        (6, 1, "inconclusive", "inconclusive"),
        (10, 6, "pass", "inconclusive"),
        (20, 13, "inconclusive", "inconclusive"),
        (12, 2, "fail", "fail"),
    ],
)
def test_of_sixty_cases_three_may_newly_fail(worse, better, usually, at_high_risk):
    changes = np.repeat([1.0, -1, 0, np.nan], [worse, better, 60 - worse - better, 5])
    outcomes = [check_newly_failing(changes, 0.05, strict=strict)[0] for strict in (False, True)]
    assert outcomes == [usually, at_high_risk]


@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=1), st.sampled_from([0, 99])
)
def test_a_lower_is_better_metric_is_the_mirror_image(pairs, first):
    before, after = np.array(pairs).T
    up = gate(before, after, first=first)
    down = gate(-before, -after, "distractor_count", first=first)
    assert (down.outcome, down.p, down.change) == (up.outcome, up.p, -up.change)
    assert (up.outcome == "inconclusive") == (
        up.cases_needed is not None and up.cases_needed > up.n
    )
