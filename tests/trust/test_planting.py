"""Which judges stand on planted faults, from their grades alone."""

from random import Random

import pytest

from relevance_assets.present.planted import blind_spots, catches
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.stats.planted import chance_of_falls
from relevance_assets.trust.planting import Planted, tally

PASSAGE = BUILT_IN["passage"]


def proof(gross, controls, subtle=()):
    """From the grades that each item lost."""
    kinds = {"other_passages": gross, "altered_number": subtle, None: controls}
    planted = [Planted(kind, f"q{n}", 5, None) for kind in kinds for n in range(len(kinds[kind]))]
    return tally(PASSAGE, planted, [fall for falls in kinds.values() for fall in falls])


def share_standing(read, damaged_grade, size=20):
    """`read` grades an item of a true grade. As in a run, those read as good are picked."""
    random, standing = Random(0), 0
    for _ in range(300):
        readings = ((true, read(true, random)) for true in random.choices([3, 4, 5], k=400))
        good = [(true, before) for true, before in readings if before >= 4][:size]
        gross = [before - read(damaged_grade, random) for _, before in good]
        standing += proof(gross, [before - read(true, random) for true, before in good]).stands
    return standing / 300


def off_by_one(true, random):
    return min(5, true + random.choice((-1, 1))) if random.random() < 0.15 else true


def test_the_chance_is_that_of_the_falls_being_dealt_out_at_random():
    assert chance_of_falls([3, 3], [0, 0]) == 1 / 6
    assert chance_of_falls([2, 1], [1, 0]) == 2 / 6
    assert chance_of_falls([0, 0], [0, 0]) == chance_of_falls([], [1]) == 1


@pytest.mark.parametrize("weights", [(1, 1, 1, 1, 1), (4, 0, 0, 0, 1), (0, 0, 0, 0, 1)])
def test_a_judge_that_does_not_read_does_not_stand_however_often_its_grades_fall(weights):
    def read(true, random):
        return random.choices(range(1, 6), weights)[0]

    assert share_standing(read, 2) < 0.005


def test_a_noisy_judge_that_reads_stands():
    assert share_standing(off_by_one, 2) == 1
    assert share_standing(off_by_one, 2, size=10) > 0.95


def test_a_judge_that_has_turned_harsher_must_mark_damage_down_further():
    assert not proof([1] * 20, [1] * 20).stands
    assert proof([3] * 20, [1] * 20).stands


def test_it_takes_three_in_four_and_a_failure_is_not_caught():
    assert proof([3] * 15 + [0] * 5, [0] * 20).stands
    found = proof([3] * 14 + [None] * 5 + [0], [0] * 20)
    assert not found.stands
    assert (found.gross.caught, found.gross.failed, found.gross.missed_ids) == (14, 5, ("q19",))


def test_too_few_items_or_no_control_prove_nothing():
    assert proof([3] * 6, [0] * 6).stands
    assert not proof([3] * 5, [0] * 20).stands
    assert not proof([3] * 20, [None] * 20).stands


@pytest.mark.wording
def test_what_is_caught_and_missed_is_told_in_counts():
    found = proof([3] * 19 + [None], [0] * 20, [1] * 6 + [0] * 14)
    assert str(catches(PASSAGE, found)) == (
        "Passage relevance: the judge catches 19 of 20 passages for other questions (1 got no "
        "verdict). Blind spots: it catches 6 of 20 altered numbers."
    )
    assert blind_spots({"passage": found, "recall": proof([3] * 20, [0] * 20)}) == (
        "Blind spots: the judge may miss altered numbers (passage catches 6 of 20), and is "
        "untested on altered numbers (recall)."
    )
    assert blind_spots({"passage": proof([3] * 20, [0] * 20, [3] * 20)}) == ""
    assert "also marks down 20 of 20 harmless" in str(catches(PASSAGE, proof([1] * 20, [1] * 20)))
    assert "too few items" in str(catches(PASSAGE, proof([], [])))
