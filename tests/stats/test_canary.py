import pytest

from relevance_assets.stats.canary import Shift, judge_moved, leans, model_moved

STORED = [[4]] * 100


def replay(lower=0, higher=0):
    return [[3]] * lower + [[5]] * higher + [[4]] * (100 - lower - higher)


def test_the_same_grades_are_no_shift():
    assert judge_moved(STORED, STORED, 1e-5) == Shift(0, 1, False, 100)


def test_a_harsher_model_is_found():
    shift = judge_moved(STORED, replay(lower=30, higher=2), 1e-5)
    assert (shift.mean, shift.moved) == (-0.28, True)


def test_noise_in_both_readings_is_no_shift():
    assert not judge_moved(replay(10, 10), replay(12, 9)[::-1], 0.05).moved


def test_a_model_that_drifts_to_one_grade_is_found_though_its_mean_holds():
    shift = judge_moved([[1], [5]] * 20, [[3]] * 40, 1e-5)
    assert (shift.mean, shift.moved) == (0, True)


def test_the_grades_of_one_reply_count_as_one_piece_of_evidence():
    shift = judge_moved([[4] * 10] * 3, [[3] * 10] * 3, 0.05)
    assert shift == Shift(-1, pytest.approx(2 / 8 / 0.8), False, 30)


def test_a_failed_replay_is_not_a_low_grade():
    assert judge_moved(STORED, [[]] * 60 + STORED[60:], 0.05) == Shift(0, 1, False, 40)
    assert judge_moved(STORED, [[]] * 100, 0.05).n == model_moved([], 0.05).n == 0


def test_two_rubrics_together_show_what_neither_shows_alone():
    canary = (STORED, replay(lower=12))
    assert not model_moved([canary], 1e-5).moved
    assert model_moved([canary, canary], 1e-5).moved


def test_opposite_shifts_in_two_rubrics_do_not_cancel():
    shift = model_moved([(STORED, replay(lower=30)), (replay(lower=30), STORED)], 1e-5)
    assert (shift.mean, shift.moved) == (0, True)


def test_one_rubric_that_leans_is_a_hint_though_the_others_hold():
    holds, rose = ([[1.0]] * 4, [[1.0]] * 4), ([[4.0]] * 4, [[5.0]] * 4)
    assert leans([rose, holds, holds])
    assert not leans([([[4.0]] * 4, [[5.0], [5.0], [3.0], [4.0]]), holds])
