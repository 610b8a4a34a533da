"""A tag is named only where its cases lost more than the rest, beyond chance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.releases import Release
from relevance_assets.drift.diagnosis import weak_kinds
from relevance_assets.present.report.scores import tags
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.stats.tags import standing_out
from relevance_assets.warehouse.diagnosis_queries import Group
from tests.support.scenes import drift_of

PLACES = np.arange(60)
TAGS = {
    "lang": np.where(PLACES < 58, "en", "de"),
    "topic": np.array(["tax", "bikes", "rooms"])[PLACES % 3],
}


def named(losses):
    """The values that the terminal and JSON name, and those that the report marks."""
    old = Release.of(np.full((60, 1), 5.0), tags=TAGS)
    drift, _ = drift_of(old, replace(old, grades=old.grades - losses[:, None]))
    values = pd.DataFrame({"case_id": old.graded.cases["case_id"], "value_0": 5 - losses})
    values["conversation_id"] = None
    shown, _ = tags([BUILT_IN["answer"]], values, old.graded.tags, drift.moved_tags)
    marked = [one.value for tag in shown for one in tag.slices if one.stands_out]
    assert marked == [one.value for one in drift.tags]
    return marked


@pytest.mark.parametrize("last_two", [0, 1, 2])
def test_a_loss_across_the_board_is_put_down_to_no_tag(last_two):
    losses = np.random.default_rng(0).choice([1.0, 2.0, 3.0], 60)
    losses[58:] = last_two
    assert named(losses) == []


def test_a_tag_that_lost_more_than_the_rest_is_named():
    assert named(np.where(TAGS["topic"] == "tax", 3.0, PLACES % 2)) == ["tax"]


def test_a_tag_on_nearly_all_cases_is_no_weak_kind():
    assert weak_kinds([Group("lang", "en", 1940, 1900, ["q1"])], 2000, 1900) == []


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("share", [0.1, 0.5])
def test_chance_seldom_singles_out_a_tag_and_a_real_loss_does(paired, share):
    draw = np.random.default_rng(0)
    places = dict(enumerate(np.split(np.arange(120), [3, 10, 30, 60, 90])))

    def standing(extra):
        before = draw.choice([4.0, 5.0], 120)
        after = before - 2 * (draw.random(120) < share) - extra * np.isin(range(120), places[2])
        return standing_out(before, after, places, paired=paired)

    assert sum(bool(standing(0)) for _ in range(300)) <= 15
    assert sum(standing(1.5) == {2} for _ in range(50)) >= 45


def test_one_bad_conversation_singles_out_no_tag():
    after, places = np.where(PLACES < 10, 1.0, 5.0), {"tax": PLACES[:10]}
    assert standing_out(np.full(60, 5.0), after, places, paired=True) == {"tax"}
    assert not standing_out(np.full(60, 5.0), after, places, paired=True, groups=PLACES // 10)
