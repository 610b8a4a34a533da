"""Each kind of damage must really harm its item, in any language."""

from random import Random

import pytest

from relevance_assets.domain.cases import Case, Passage
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.rubrics.damage import Pool, harmless
from relevance_assets.text.figures import figures, other_numbers, with_number
from relevance_assets.text.overlap import words


def case(query, answer, *passages, gold=None, **more):
    texts = tuple(Passage(f"p{n}", text) for n, text in enumerate(passages or [answer], 1))
    return Case(query, query, gold or answer, answer, passages=texts, **more)


POOL = case(
    "When does the pool open?",
    "Swimming starts at 7 daily [1]. Bring a towel.",
    "Swimming starts at 7 daily. Lockers take coins.",
    gold="Swimming starts at 7 daily.",
)
TRAINS = case("Which trains reach Leeds?", "Northern runs hourly services from York.")


def damaged(rubric, damage, own, *others, seed=0):
    rubric = BUILT_IN[rubric]
    pool = Pool([item for one in (own, *others) for item in rubric.items(one)])
    return rubric.damages[damage](next(rubric.items(own)), pool, Random(seed))


@pytest.mark.parametrize(
    "related",
    [
        case("When does the pool open on Sundays?", "From dawn onwards, all year round."),
        case("Early exercise?", "The pool will open early for members."),
        case("Morning sports?", "Swimming starts quite early for members."),
        case("Who is the mayor?", "I don't know who holds that office.", "When the pool is open."),
    ],
)
def test_a_text_that_may_answer_the_query_is_never_lent(related):
    for rubric, damage in (("answer", "other_answer"), ("passage", "other_passages")):
        assert damaged(rubric, damage, POOL, related) is None
    for seed in range(5):
        found = damaged("answer", "other_answer", POOL, related, TRAINS, seed=seed)
        assert found.case.answer == TRAINS.answer


def test_turns_of_one_conversation_lend_each_other_nothing():
    first, second = (case(c.query, c.answer, conversation_id="c") for c in (POOL, TRAINS))
    assert damaged("answer", "other_answer", first, second) is None


def test_an_invented_sentence_is_the_item_and_stands_in_no_passage():
    held = case("What about storage?", "Our lockers take coins only.")
    assert damaged("faithfulness", "invented_sentence", POOL, held) is None
    item = damaged("faithfulness", "invented_sentence", POOL, held, TRAINS)
    assert item.case.answer[slice(*item.span)] == TRAINS.answer
    assert item.case.answer.startswith(POOL.answer)


def test_citations_links_and_list_marks_hold_no_numbers():
    text = "1. Pay €1,250.50 [2], see [form 3](http://a.b/4) or www.c.d/5 (6) in H2O【7】 by 8."
    assert [one.digits for one in figures(text)] == ["1,250.50", "8"]
    assert with_number("2 bags [2], not 22", "2", "9") == "9 bags [2], not 22"


@pytest.mark.parametrize(
    ("old", "new"), [("30", "70"), ("1998", "1993"), ("0.25", "0.21"), ("४५", "४९")]
)
def test_another_number_is_written_alike(old, new):
    assert new in other_numbers(old)
    assert old not in other_numbers(old)


@pytest.mark.parametrize(
    ("answer", "passage"),
    [
        ("Laut Quelle 2 kostet es 15 Euro.", "Gleis 2 ist frei. Ein Ticket kostet 15 Euro."),
        ("门票15元[2]。", "第2页。门票15元。"),
    ],
)
def test_only_a_number_that_the_passages_bear_out_is_altered(answer, passage):
    altered = damaged("answer", "altered_number", case("?", answer, passage)).case.answer
    assert [a for a, b in zip(answer, altered, strict=True) if a != b] == ["5"]
    assert damaged("answer", "altered_number", case("?", answer, "Gleis 2.")) is None


def test_a_fact_is_dropped_wherever_it_stands_and_the_rest_is_kept():
    own = case(
        POOL.query,
        "-",
        "Lockers take coins. Swimming starts at 7.",
        POOL.gold_answer,
        gold=POOL.gold_answer,
    )
    left = damaged("recall", "dropped_fact", own).case.passages
    assert [one.text for one in left] == ["Lockers take coins."]
    assert damaged("correctness", "dropped_fact", POOL).case.answer == "Bring a towel."
    reworded = case(POOL.query, "From seven. Bring a towel.", gold=POOL.gold_answer)
    assert damaged("correctness", "dropped_fact", reworded) is None


def test_a_refusal_is_no_damage_where_it_was_right_to_decline():
    assert damaged("answer", "refusal", POOL)
    declined = Case("q", "Wann?", answer="Das weiß ich nicht.", passages=TRAINS.passages)
    assert damaged("answer", "refusal", declined) is None


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_control_is_a_new_text_with_the_same_words(name):
    rubric = BUILT_IN[name]
    item = next(rubric.items(POOL))
    changed = harmless(item, Pool([item]), Random(0)).case
    again = next(rubric.items(changed))
    assert rubric.text_keys([again]) != rubric.text_keys([item])
    assert words(changed.answer) == words(POOL.answer)
