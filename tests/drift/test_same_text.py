"""Evidence is text: how it is cut, named, ordered among equals or repeated decides nothing."""

import random
from itertools import chain

import numpy as np
import pytest

from benchmarks.releases import ABSENT, Release, compare, findings, gate_outcome
from relevance_assets.domain.cases import Case, Passage
from relevance_assets.drift.pairs import Pair
from relevance_assets.text.pieces import pieces
from tests.support.findings import only, stops

LIKE_FOR_LIKE = ["passage_score", "noise_ratio", "distractor_count", "evidence_found"]
LIKE_FOR_LIKE += ["evidence_ranking", "hit_rate_at_10", "precision_at_3", "ndcg_at_10"]


def sentence(draw, grade):
    """A chunk is a list of these: words of its own, and its worth."""
    return " ".join(f"w{draw.randrange(10**6)}" for _ in range(draw.randint(2, 9))) + ".", grade


def chunk(draw, grade):
    sentences = [sentence(draw, grade), *(sentence(draw, 2) for _ in range(draw.randint(0, 3)))]
    return draw.sample(sentences, len(sentences))


def retrievals(draw, cases=60):
    found = [
        [chunk(draw, draw.choice([1, 2, 3, 3, 4, 5, 5])) for _ in range(5)] for _ in range(cases)
    ]
    for chunks in found[::3]:
        chunks.insert(draw.randint(1, 5), chunks[0])
    return found


def grade_of(sentences):
    """A judge that marks a long chunk down, and is put off by anything that misleads."""
    grades = [grade for _, grade in sentences]
    return 1 if 1 in grades else max(max(grades) - (len(grades) > 4), 2)


def text_of(sentences):
    return " ".join(text for text, _ in sentences)


def release(retrieved, wording):
    grades = np.full((len(retrieved), 1 + max(map(len, retrieved))), float(ABSENT))
    texts = np.zeros(grades[:, 1:].shape, dtype=int)
    for number, chunks in enumerate(retrieved):
        grades[number, 1 : len(chunks) + 1] = list(map(grade_of, chunks))
        texts[number, : len(chunks)] = [hash(text_of(one)) % 2**62 for one in chunks]
    return Release.of(grades, texts=texts, wording=np.full(len(grades), wording))


def both(before, after):
    def case(chunks):
        return Case("", "", passages=tuple(Passage("", text_of(one)) for one in chunks))

    sides = enumerate(zip(before, after, strict=True))
    changed = [Pair(f"{n}/{n}", case(old), case(new)) for n, (old, new) in sides]
    return {"old": release(before, 0), "new": release(after, 1), "changed": changed}


def split(draw, chunks):
    cuts = ((one, draw.randint(1, len(one))) for one in chunks)
    return [part for one, at in cuts for part in (one[:at], one[at:]) if part]


def merge(draw, chunks):
    size = draw.randint(2, 3)
    return [list(chain(*chunks[at : at + size])) for at in range(0, len(chunks), size)]


def swap_equals(draw, chunks):
    chunks = without_copies(draw, chunks)
    shuffled = draw.sample(chunks, len(chunks))
    equals = {g: iter([one for one in shuffled if grade_of(one) == g]) for g in range(1, 6)}
    return [next(equals[grade_of(one)]) for one in chunks]


def without_copies(draw, chunks):
    return [one for at, one in enumerate(chunks) if one not in chunks[:at]]


def append(draw, chunks):
    return [*chunks, *(chunk(draw, draw.randint(2, 5)) for _ in range(draw.randint(1, 4)))]


HARMLESS = [split, merge, swap_equals, without_copies, append]


@pytest.mark.parametrize("change", HARMLESS)
def test_a_harmless_change_makes_no_case_worse(change):
    draw = random.Random(0)
    before = retrievals(draw, 150)
    found = compare(**both(before, [change(draw, chunks) for chunks in before]))
    for name in LIKE_FOR_LIKE:
        old, new = found.compared(name)
        gains = found.about(name).sign * (new - old)
        assert gains.notna().all() and gains.min() > -1e-9, name


@pytest.mark.parametrize("seed", range(5))
def test_harmless_changes_pass_together_and_hide_no_harm(seed):
    draw = random.Random(seed)
    before, changes = retrievals(draw), [one for one in HARMLESS if draw.random() < 0.6]

    def disguised(chunks):
        for change in sorted(
            changes, key=[without_copies, swap_equals, split, merge, append].index
        ):
            chunks = change(draw, chunks)
        return chunks

    assert stops(findings(**both(before, list(map(disguised, before))))) == {}
    changes = [one for one in changes if one is not append]  # which may bring new evidence
    for harm in (
        lambda chunks: [*chunks, chunk(draw, 1)],
        lambda chunks: [one if grade_of(one) < 4 else chunk(draw, 3) for one in chunks],
    ):
        after = [disguised(harm(chunks)) for chunks in before]
        assert gate_outcome(findings(**both(before, after))) == "fail", changes


def test_a_mean_that_fell_with_depth_raises_no_alert_and_says_why():
    draw = random.Random(0)
    before = [[chunk(draw, 5), chunk(draw, 5)] for _ in range(40)]
    found = findings(**both(before, [[*chunks, chunk(draw, 2)] for chunks in before]))
    assert (gate_outcome(found), any(one.alert for one in found)) == ("pass", False)
    assert {one.subject: one.change for one in found if one.kind == "depth"} == {
        "passage_score": 0,
        "noise_ratio": 0,
    }


def test_a_passage_with_one_word_falsified_is_not_the_same_text():
    true = [("A ride costs 2 euros for each half hour on any day of the week.", 5)]
    false = [(true[0][0].replace("2", "9"), 1)]
    found = findings(**both([[true]] * 30, [[false]] * 30))
    assert only(found, "regression").change == -4
    assert (only(found, "misleading").outcome, only(found, "failing").counted) == ("fail", 30)


def test_passages_that_share_only_a_header_are_not_joined_to_each_other():
    header = "Help centre of the city bike scheme, last updated in spring. "
    before, after = ([f"{header}{name} {n}" for n in range(4)] for name in ("old", "new"))
    found = pieces(before, after)
    assert found.held == []
    assert [len(set(ranks)) for ranks in zip(*found.joined, strict=True)] == [len(found.joined)] * 2
