"""`relevance compare` over one history."""

import re
from math import log2

import pytest

from tests.support.project import case

HIT, MISS = "5 judge-b=3", "2 judge-b=5"
NDCG = ("--metric", "ndcg_at_10")


def retrieved(*grades, answer=None):
    """Each case retrieves the same texts in every evaluation: one for each grade."""
    passages = [{"id": f"d{grade[0]}", "text": f"[[passage {grade}]]"} for grade in grades]
    return [case(f"q{number}", answer, passages=passages) for number in range(12)]


@pytest.fixture(scope="module")
def history(shared_workspace):
    def add(name, cases=None, **options):
        """As a trial, so that no run takes the time to compare itself with a baseline."""
        shared_workspace.complete(cases, name=name, trial=True, **options)

    add("late", retrieved(MISS, HIT))
    add("twin", retrieved(HIT, "1"))
    add("empty", retrieved())
    add("best", retrieved(HIT, MISS, answer=5))
    shared_workspace.write(retrieved(HIT, MISS, answer=5)[:9], "partial.jsonl")
    add("partial", outputs="partial.jsonl")
    add("poor", retrieved(HIT, MISS, answer=2))
    add("sample", retrieved(HIT, MISS, answer=3), limit=4)
    add("apart", [case("other", 4, 5)])
    shared_workspace.configure(judge={"model": "judge-b"})
    add("rejudged", retrieved(MISS, HIT))
    return shared_workspace


def board(history, *arguments):
    return history.cli("compare", *arguments, "--json")


def means(ranked):
    return {row["name"]: row["mean"] for row in ranked["standings"]}


def test_many_evaluations_are_ranked_by_ndcg_and_ties_are_called_ties(history):
    paid = "SELECT requests FROM evaluations ORDER BY created_at LIMIT 4"
    assert history.sql(paid) == [(24,), (12,), (0,), (12,)]  # 3 texts and an answer, 12 cases

    ranked = board(history, "late", "best", "twin")
    assert means(ranked) == pytest.approx({"best": 1, "twin": 1, "late": 1 / log2(3)})
    assert [row["rank"] for row in ranked["standings"]] == [1, 1, 3]
    assert "best" in ranked["finding"] and "twin" in ranked["finding"]

    ranked = board(history, "best", "empty", "late", "--metric", "ndcg_at_1")
    assert means(ranked) == {"best": 1, "late": 0, "empty": 0}
    shown = history.cli("compare", "late", "best", "twin", "--metric", "distractor_count").stdout
    assert [
        line.split()[1:3] + line.split()[-1:] for line in shown.splitlines() if "twin" in line
    ] == [["twin", "1.000", "1-2"]]


def test_a_sample_is_not_scored_on_cases_that_it_was_never_asked(history):
    ranked = board(history, "best", "sample", *NDCG)
    assert means(ranked) == {"best": 1, "sample": 1}
    left_out, alike = ranked["notes"]
    assert re.findall(r"\d+", left_out) == ["8"]
    assert all(name in alike for name in ("best", "sample", "--metric answer_score"))


def test_a_case_that_a_system_did_not_answer_scores_zero(history):
    ranked = board(history, "best", "partial", *NDCG)
    assert means(ranked) == {"best": 1, "partial": 0.75}
    assert re.match(r"partial\D+75%", ranked["notes"][0])


def test_two_judges_are_never_ranked_together_but_a_pair_gets_ndcg_under_one(history):
    assert "best" in history.cli("compare", "best", "rejudged", *NDCG, status=2).output
    ndcg = board(history, "best", "rejudged")["ndcg"]
    assert ndcg["before"] == pytest.approx((1 + 3 / log2(3)) / (3 + 1 / log2(3)))
    assert ndcg["after"] == 1
    assert re.search(r"0\.797\D+1\.000\D+12\b", history.cli("compare", "best", "rejudged").stdout)


def test_a_pair_with_no_case_in_common_gets_no_ndcg(history):
    assert board(history, "late", "apart")["ndcg"] is None


REFUSED = {
    ("late",): "two or more",
    ("late", "apart", "late"): "given twice",
    ("late", "apart", "--metric", "ndcg_at_0"): "is not a metric",
    ("late", "apart", "--metric", "answer_score"): "late has no answer_score",
    ("late", "apart", "--metric", "passage_score"): "no case in common",
    ("best", "rejudged", *NDCG): "best had another passage judge",
}


def test_what_cannot_be_ranked_is_refused(history):
    for arguments in REFUSED:
        history.cli("compare", *arguments, status=2)


def test_generators_that_share_a_retriever_are_ranked_on_their_answers(history):
    ranked = board(history, "poor", "best", "sample")
    assert ranked["metric"] == "answer_score"
    assert means(ranked) == {"best": 5, "sample": 3, "poor": 2}


@pytest.mark.wording
def test_refusals_and_notes_give_their_reasons(history):
    for arguments, reason in REFUSED.items():
        assert reason in history.cli("compare", *arguments, status=2).output
    left_out, alike = board(history, "best", "sample", *NDCG)["notes"]
    assert left_out == "Left out: 8 cases that not all were asked, under one id and gold answer."
    assert alike.startswith("best and sample retrieved the same passages")
    assert board(history, "best", "partial", *NDCG)["notes"][0].startswith("partial: Coverage is")
    assert "From 0.797 to 1.000 on 12 cases" in history.cli("compare", "best", "rejudged").stdout
