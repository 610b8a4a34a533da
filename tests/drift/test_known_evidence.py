"""Recall of known evidence goes by text, and by the same evidence on both sides."""

import pandas as pd
import pytest

from relevance_assets.domain.cases import Case, Passage
from relevance_assets.drift.known_evidence import recall
from tests.support.project import case

A, B, JUNK = "A day pass lasts 24 hours.", "Bikes travel free after seven.", "Helmets are optional."


def side(passages, texts=(), ids=()):
    found = tuple(Passage(*one) for one in passages.items())
    return Case("q", "Q?", passages=found, evidence_texts=tuple(texts), evidence_ids=tuple(ids))


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        (side({"a": A}), side({"x": JUNK}, [A]), (1, 0)),  # evidence that the baseline lacked
        (side({"a": A}, [A]), side({"a": A}, [A, B]), (0.5, 0.5)),
        (side({"a": A}, [A, B]), side({"a": A}, [A]), (1, 1)),
        (side({"a": A}, [A]), side({"a": A}), None),
        (side({"a": A}, [A]), side({"x": JUNK}), (1, 0)),  # taken out to hide its loss
        (side({"a": A, "b": B}, [A, B]), side({"a": A}, [A]), (1, 0.5)),
        (side({"a": A}, ids="a"), side({"x": JUNK}, [B], "x"), (0, 0)),  # texts before ids
        (side({"a": A}, ids="a"), side({"x": "hours.", "y": A[:-7]}, ids="a"), (1, 1)),
        (side({"x": f"{B} {A}"}, ids="ab"), side({"a": A}, ids="ab"), (0.5, 0.5)),
        (side({"a": A}, ids="a"), side({"x": A.replace("24", "12")}, ids="a"), (1, 0)),
        (side({"a": A}, ids="a"), side({"x": JUNK}, ids="z"), (0.5, 0)),
    ],
)
def test_both_sides_are_measured_alike(before, after, found):
    assert recall(before, after) == found


def test_a_dataset_that_gains_evidence_is_compared_at_once_and_pays_nothing(workspace):
    def release(text, **more):
        passages = [{"id": text[0], "text": f"{text} [[passage 5]]"}]
        return [case(f"q{n}", 5) | {"passages": passages} | more for n in range(12)]

    def compared(evaluation):
        sql = """SELECT baseline_mean, current_mean FROM drift_reports
            WHERE evaluation_id = ? AND metric = 'known_recall'"""
        return workspace.sql(sql, evaluation.evaluation_id)

    workspace.complete(release(A))
    sent = workspace.sql("SELECT count(*) FROM judge_calls")
    gained = workspace.complete(release(A, reference_contexts=[A, B]))
    assert compared(gained) == [(0.5, 0.5)]
    assert workspace.sql("SELECT count(*) FROM judge_calls") == sent
    shown = "SELECT DISTINCT evidence_texts FROM golden_dataset WHERE evaluation_id = ?"
    assert workspace.sql(shown, gained.evaluation_id) == [([A, B],)]
    for kind, read in (("csv", pd.read_csv), ("parquet", pd.read_parquet)):
        workspace.cli("export", path := workspace.root / f"scores.{kind}")
        assert B in read(path)["evidence_texts"][0]

    lost = workspace.complete(release(JUNK, evidence_texts=[A, B]))
    assert compared(lost) == [(0.5, 0)]
    assert workspace.sql("FROM findings WHERE metric = 'known_recall' AND outcome = 'fail'")
