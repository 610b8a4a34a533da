import random

import duckdb
import ir_measures
import pandas as pd
import pytest

from relevance_assets.domain.metrics import RANK_CUTOFFS
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.stats.metrics import case_metrics

RUBRICS = BUILT_IN["answer"], BUILT_IN["passage"]
COLUMNS = ["case_id", "rubric", "passage_id", "rank", "value", "is_distractor", "duplicate_of"]


def through_duckdb(rows, columns):
    """An all-null column comes back as integers, whatever it should hold."""
    with duckdb.connect() as connection:
        return connection.from_df(pd.DataFrame(rows, columns=columns, dtype=object)).df()


def measure(*cases, citations=None, threshold=4, high_risk=False):
    """{(case, metric): (value, scored, total)}. A grade of None is a failure."""
    heads, rows = [], []
    for number, case in enumerate(cases):
        name, grades = f"q{number}", case.get("passages")
        heads.append((name, None if grades is None else len(grades), case.get("missing")))
        if "answer" in case:
            rows.append((name, "answer", None, None, case["answer"], None, None))
        for rank, grade in enumerate(grades or [], 1):
            distractor = grade == 1 if grade and case.get("assessed", True) else None
            twin = case.get("twins", {}).get(rank)
            rows.append((name, "passage", f"d{rank}", rank, grade, distractor, twin))
    if citations is not None:
        citations = through_duckdb(citations, ["case_id", "passage_id"])
    found = case_metrics(
        through_duckdb(heads, ["case_id", "passage_count", "missing"]),
        through_duckdb(
            [(*row, "scored" if row[4] else "failed") for row in rows], [*COLUMNS, "status"]
        ),
        RUBRICS,
        threshold=threshold,
        high_risk=high_risk,
        citations=citations,
    )
    return {
        (heads[place][0], metric): (None if pd.isna(value) else value, scored, total)
        for metric, frame in found.items()
        for place, value, scored, total in frame.itertuples()
    }


def test_a_full_case_has_every_metric():
    case = {"answer": 4, "passages": [2, 5, 1, 4], "twins": {3: "d2"}}
    got = measure(case, citations=[("q0", "d2")])
    assert {metric for _, metric in got} == {
        name for rubric in RUBRICS for name, about in rubric.metrics.items() if not about.pooled
    }
    assert got["q0", "answer_score"] == (4, 1, 1)
    assert got["q0", "passage_score"] == (3, 4, 4)
    assert got["q0", "noise_ratio"] == (0.5, 4, 4)
    assert got["q0", "distractor_count"] == (1, 4, 4)
    assert got["q0", "duplicate_share"] == (0.25, 4, 4)
    assert got["q0", "precision_at_5"] == (0.4, 4, 4)
    assert got["q0", "reciprocal_rank_at_3"] == (0.5, 3, 3)


def test_means_rest_on_the_scored_passages_and_counts_are_null():
    got = measure({"passages": [2, None, 4], "twins": {2: "d1"}})
    assert got["q0", "passage_score"] == (3, 2, 3)
    assert got["q0", "noise_ratio"] == (0.5, 2, 3)
    assert got["q0", "distractor_count"] == (None, 2, 3)
    assert got["q0", "duplicate_share"] == (1 / 3, 3, 3)


@pytest.mark.parametrize(
    ("grades", "precision", "hit_rate", "reciprocal_rank"),
    [
        ([2, None, 5], None, 1, None),
        ([2, 5, None], None, 1, 0.5),
        ([2, 2, None], None, None, None),
        ([2, 2, 2, None], 0, 0, 0),
    ],
)
def test_a_rank_metric_is_null_where_a_failure_could_alter_it(
    grades, precision, hit_rate, reciprocal_rank
):
    got = measure({"passages": grades})
    values = [got["q0", f"{name}_at_3"][0] for name in ("precision", "hit_rate", "reciprocal_rank")]
    assert values == [precision, hit_rate, reciprocal_rank]


def test_a_case_that_failed_wholly_keeps_its_rows():
    got = measure({"answer": None, "passages": [None]})
    for metric in ("answer_score", "answer_pass_rate", "passage_score", "noise_ratio"):
        assert got["q0", metric] == (None, 0, 1)


def test_an_empty_retrieval_counts_as_one_passage_graded_2():
    got = measure({"passages": []}, {"passages": [2]})
    assert got["q0", "passage_score"] == (2, 0, 0)
    assert all(got["q0", metric][0] == got["q1", metric][0] for _, metric in got)


def test_no_passages_key_and_missing_outputs_give_no_passage_rows():
    got = measure({"answer": 5}, {"missing": "timed out"})
    assert set(got) == {("q0", "answer_score"), ("q0", "answer_pass_rate")}
    assert measure({}, citations=[]) == {}


def test_distractors_that_were_not_assessed_are_not_zero():
    got = measure({"passages": [2, 5], "assessed": False}, {"passages": []})
    assert [got[case, "distractor_count"][0] for case in ("q0", "q1")] == [None, None]


@pytest.mark.parametrize(
    ("threshold", "high_risk", "passes"),
    [(4, False, [0, 0, 1]), (3, False, [0, 1, 1]), (3, True, [0, None, 1])],
)
def test_an_ambiguous_answer_neither_passes_nor_fails_at_high_risk(threshold, high_risk, passes):
    got = measure(*({"answer": n} for n in (2, 3, 4)), threshold=threshold, high_risk=high_risk)
    assert [got[f"q{n}", "answer_pass_rate"][0] for n in range(3)] == passes


def test_citations_are_measured_for_the_cases_that_cite():
    case = {"answer": 4, "passages": [5, 2, None]}
    got = measure(case, case, citations=[("q0", name) for name in ("d1", "d2", "d3", None)])
    assert got["q0", "citations_found"] == (0.75, 4, 4)
    assert got["q0", "citations_relevant"] == (1 / 3, 3, 4)
    assert ("q1", "citations_found") not in got
    assert measure({"answer": 4}, citations=[("q0", None)])["q0", "citations_relevant"][0] == 0


def test_rank_metrics_agree_with_ir_measures():
    draw = random.Random(0)
    cases = [draw.choices(range(1, 6), k=draw.randint(1, 12)) for _ in range(200)]
    got = measure(*({"passages": grades} for grades in cases))
    qrels = {f"q{n}": {f"d{r}": g for r, g in enumerate(case)} for n, case in enumerate(cases)}
    run = {case: {name: -float(at) for at, name in enumerate(qrels[case])} for case in qrels}
    theirs = {"precision": "P", "hit_rate": "Success", "reciprocal_rank": "RR"}
    names = {
        getattr(ir_measures, their)(rel=4) @ k: f"{our}_at_{k}"
        for our, their in theirs.items()
        for k in RANK_CUTOFFS
    }
    results = list(ir_measures.iter_calc(list(names), qrels, run))
    assert len(results) == len(names) * len(cases)
    for result in results:
        assert got[result.query_id, names[result.measure]][0] == pytest.approx(result.value)
