from math import log2

import pytest

from tests.support.project import case


def retriever(workspace, name, *grades, count=12, **options):
    """Each case retrieves the same texts in every evaluation: one for each grade."""
    cases = [case(f"q{number}", None) for number in range(count)]
    for one in cases:
        one["passages"] = [{"id": f"d{str(g)[0]}", "text": f"[[passage {g}]]"} for g in grades]
    return workspace.evaluate(cases, name=name, **options)


def means(board):
    return {row["name"]: row["mean"] for row in board["standings"]}


def test_many_evaluations_are_ranked_by_ndcg_and_ties_are_called_ties(workspace):
    for name, grades in {"late": (2, 5), "best": (5, 2), "twin": (5, 1), "empty": ()}.items():
        retriever(workspace, name, *grades)
    assert workspace.sql("SELECT sum(requests) FROM evaluations") == [(36,)]  # 3 texts, 12 cases

    board = workspace.cli("compare", "late", "best", "twin", "--json")
    assert means(board) == pytest.approx({"best": 1, "twin": 1, "late": 1 / log2(3)})
    assert [row["rank"] for row in board["standings"]] == [1, 1, 3]
    assert "best" in board["finding"] and "twin" in board["finding"]

    board = workspace.cli("compare", "best", "empty", "late", "--metric", "ndcg_at_1", "--json")
    assert means(board) == {"best": 1, "late": 0, "empty": 0}
    shown = workspace.cli("compare", "late", "best", "twin", "--metric", "distractor_count").stdout
    assert [
        line.split()[1:3] + line.split()[-1:] for line in shown.splitlines() if "twin" in line
    ] == [["twin", "1.000", "1-2"]]


def test_a_sample_is_not_scored_on_cases_that_it_was_never_asked(workspace):
    retriever(workspace, "whole", 5)
    retriever(workspace, "sample", 5, limit=4)
    board = workspace.cli("compare", "whole", "sample", "--metric", "ndcg_at_10", "--json")
    assert means(board) == {"whole": 1, "sample": 1}
    left_out, alike = board["notes"]
    assert left_out == "Left out: 8 cases that not all were asked."
    assert alike.startswith("whole and sample retrieved the same passages")


def test_a_case_that_a_system_did_not_answer_scores_zero(workspace):
    cases = [case(name, None, 5) for name in "abcd"]
    workspace.evaluate(cases, name="whole")
    workspace.write(cases[:3], "partial.jsonl")
    workspace.evaluate(outputs="partial.jsonl", name="partial")
    board = workspace.cli("compare", "whole", "partial", "--metric", "ndcg_at_10", "--json")
    assert means(board) == {"whole": 1, "partial": 0.75}
    assert board["notes"][0].startswith("partial: Coverage is 75%")


def test_two_judges_are_never_ranked_together_but_a_pair_gets_ndcg_under_one(workspace):
    retriever(workspace, "old", "5 judge-b=3", "3 judge-b=5")
    retriever(workspace, "new", "3 judge-b=5", "5 judge-b=3", model="judge-b")
    refusal = workspace.cli("compare", "old", "new", "--metric", "ndcg_at_10", status=2).output
    assert "old had another passage judge" in refusal

    ndcg = workspace.cli("compare", "old", "new", "--json")["ndcg"]
    assert ndcg["before"] == pytest.approx((1 + 3 / log2(3)) / (3 + 1 / log2(3)))
    assert ndcg["after"] == 1
    assert "From 0.797 to 1.000 on 12 cases" in workspace.cli("compare", "old", "new").stdout


def test_what_cannot_be_ranked_is_refused_with_the_reason(workspace):
    retriever(workspace, "a", 5, count=2)
    workspace.evaluate([case("other", 4, 5)], name="b")
    for arguments, reason in {
        ("a",): "two or more",
        ("a", "b", "a"): "given twice",
        ("a", "b", "--metric", "ndcg_at_0"): "is not a metric",
        ("a", "b", "--metric", "answer_score"): "a has no answer_score",
        ("a", "b", "--metric", "passage_score"): "no case in common",
    }.items():
        assert reason in workspace.cli("compare", *arguments, status=2).output
    assert workspace.cli("compare", "a", "b", "--json")["ndcg"] is None


def test_generators_that_share_a_retriever_are_ranked_on_their_answers(workspace):
    for name, grade in {"poor": 2, "best": 5, "fair": 3}.items():
        workspace.evaluate([case(f"q{n}", grade, 5) for n in range(9)], name=name)
    board = workspace.cli("compare", "poor", "best", "fair", "--json")
    assert (board["metric"], means(board)) == ("answer_score", {"best": 5, "fair": 3, "poor": 2})
    board = workspace.cli("compare", "poor", "best", "--metric", "ndcg_at_10", "--json")
    assert board["notes"][0].startswith("poor and best retrieved the same passages")
