import pandas as pd
import pytest

from relevance_assets.stats.tuning import Point, cutoff_curve, top_k_curve


def passages(*cases, scores=(None,) * 4):
    rows = [
        (f"q{case}", at + 1, grade, scores[at])
        for case, grades in enumerate(cases)
        for at, grade in enumerate(grades)
    ]
    columns = ["case_id", "rank", "grade", "retriever_score"]
    return pd.DataFrame(rows, columns=columns).convert_dtypes()


def test_each_top_k_keeps_some_relevant_passages_and_lets_in_some_noise():
    assert top_k_curve(passages([5, 4, 2], [1, 3, 4])).points == (
        Point(1, 1, relevant_kept=1 / 3, noise_let_in=0.5, hits_kept=0.5),
        Point(2, 2, relevant_kept=2 / 3, noise_let_in=0.5, hits_kept=0.5),
        Point(3, 3, relevant_kept=1, noise_let_in=1, hits_kept=1),
    )


@pytest.mark.parametrize(("late", "k"), [(1, 1), (2, 3)])
def test_the_smallest_k_that_keeps_95_percent_is_recommended(late, k):
    curve = top_k_curve(passages(*[[5, 2, 2, 2]] * (20 - 2 * late), *[[5, 2, 5, 2]] * late))
    assert curve.recommended.value == k


@pytest.mark.parametrize(("late", "k"), [(2, 1), (3, 3)])
def test_the_advice_leaves_few_cases_without_a_relevant_passage(late, k):
    curve = top_k_curve(passages(*[[5, 2, 2, 2]] * (100 - late), *[[2, 2, 5, 2]] * late))
    assert curve.recommended.value == k


def test_few_relevant_passages_give_no_advice():
    curve = top_k_curve(passages(*[[5, 2]] * 19))
    assert curve.recommended is None
    assert curve.relevant == 19


def test_a_failed_passage_is_counted_but_is_neither_relevant_nor_noise():
    curve = top_k_curve(passages([None, 3]))
    assert (curve.failed, curve.points[0]) == (1, Point(1, 1, None, None, None))


@pytest.mark.parametrize(
    ("scores", "keeps_higher"), [((0.9, 0.7, 0.2), True), ((0.1, 0.7, 0.8), False)]
)
def test_a_cut_off_works_on_similarities_and_on_distances(scores, keeps_higher):
    curve = cutoff_curve(passages(*[[5, 4, 2]] * 10, scores=scores)[::-1])
    assert (curve.recommended, curve.keeps_higher) == (Point(0.7, 2, 1, 0, 1), keeps_higher)
    assert tuple(point.value for point in curve.points) == scores


def test_passages_without_a_retriever_score_are_counted_as_left_out():
    curve = cutoff_curve(passages([5, 4, 2], scores=(0.9, None, 0.2)))
    assert (curve.passages, curve.left_out) == (2, 1)


def test_nothing_to_tune_gives_no_curve():
    assert cutoff_curve(passages([5, 2])) is None
    assert top_k_curve(passages()) is None
    assert cutoff_curve(passages()) is None


def test_a_long_curve_is_thinned_but_its_recommendation_is_exact():
    curve = cutoff_curve(passages([5] * 1000, scores=range(1000, 0, -1)))
    assert (curve.recommended.value, curve.recommended.relevant_kept) == (51, 0.95)
    assert curve.recommended in curve.points
    assert len(curve.points) <= 101
    assert curve.points[-1].relevant_kept == 1


def single(*pairs):
    """One passage for each case, given as its grade and its retriever score."""
    rows = [(f"q{number}", 1, *pair) for number, pair in enumerate(pairs)]
    return pd.DataFrame(rows, columns=["case_id", "rank", "grade", "retriever_score"])


def test_the_shares_are_those_of_the_cut_off_as_it_is_printed():
    rows = single(*((5 if n > 300 else 2 + 3 * (n % 7 == 0), 1.8 + n / 17001) for n in range(850)))
    best = cutoff_curve(rows).recommended
    kept = rows["retriever_score"] >= best.value
    assert len(repr(best.value)) <= 7
    assert best.relevant_kept == kept[rows["grade"] == 5].mean()
    assert best.noise_let_in == kept[rows["grade"] == 2].mean()


def test_with_one_passage_for_each_case_the_grades_tell_a_distance_from_a_similarity():
    distances = cutoff_curve(single(*[(5, 0.2), (2, 0.9)] * 20))
    assert (distances.keeps_higher, distances.recommended.value) == (False, 0.2)
    assert cutoff_curve(single(*[(5, 0.9), (2, 0.2)] * 20)).keeps_higher
    assert cutoff_curve(single(*[(5, 0.9), (2, 0.9), (5, 0.2), (2, 0.2)] * 20)).recommended is None
