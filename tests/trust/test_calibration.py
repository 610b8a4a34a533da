import pytest

from relevance_assets.config.review import CalibrationConfig
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.rubrics.replies import NO_CLAIM
from relevance_assets.stats.agreement import Figure, Pairs, alpha, confusion, share_agreed
from relevance_assets.trust.labels import read_labels
from relevance_assets.trust.report import Trust
from relevance_assets.trust.verdict import (
    FaultsPassedOver,
    LabelsAlike,
    LowAlpha,
    OneGrade,
    TooFewLabels,
    decide,
)
from tests.support.labelled import (
    answers,
    calibrated,
    polite,
    stored,
    with_labels,
    with_politeness,
)
from tests.support.project import case

SPREAD = [1, 2, 3, 4, 5] * 10
ANSWER = BUILT_IN["answer"]


@pytest.mark.parametrize(
    ("grades", "labels", "more", "problems"),
    [
        (SPREAD, SPREAD, {}, []),
        ([], [], {}, [TooFewLabels(50, 7, False)]),
        (SPREAD[1:], SPREAD[1:], {}, [TooFewLabels(1, 7, False)]),
        (SPREAD, SPREAD, {"labelled_by": "model"}, [TooFewLabels(50, 7, False)]),
        ([4] * 50, SPREAD, {"alpha": 0.0}, [OneGrade(4), LowAlpha(0)]),
        ([4] * 50, [4] * 50, {}, [OneGrade(4), LabelsAlike()]),
        (SPREAD, [(1, 5)] * 50, {}, [LabelsAlike()]),
        (SPREAD, SPREAD[::-1], {}, [LowAlpha(pytest.approx(-0.98))]),
        (SPREAD, SPREAD, {"abstained_failing": 29}, []),
        (SPREAD, SPREAD, {"abstained_failing": 30}, [FaultsPassedOver(30, 60)]),
    ],
)
def test_a_judge_is_calibrated_if_nothing_is_missing(grades, labels, more, problems):
    ranges = [label if isinstance(label, tuple) else (label, label) for label in labels]
    low, high = [low for low, _ in ranges], [high for _, high in ranges]
    pairs = Pairs(range(len(grades)), low, high, grades, ANSWER.scale)
    agreed = share_agreed(confusion(pairs), ANSWER.scale)
    figures = {
        "n": len(grades),
        "labelled_by": "people",
        "alpha": alpha(pairs),
        "agreement": agreed,
    } | more
    found = decide(Trust(False, "", **figures), ANSWER, CalibrationConfig(), pairs, 7)
    assert (list(found.problems), found.figures.calibrated) == (problems, not problems)
    cannot_tell = any(isinstance(one, TooFewLabels | LabelsAlike) for one in problems)
    assert found.figures.disagrees == (bool(problems) and not cannot_tell)


def test_calibration_carries_over_to_new_outputs_but_the_corrected_mean_does_not(workspace):
    (first,) = calibrated(workspace, answers([2, 3, 4, 5, 5] * 10, SPREAD)).values()
    assert (first.calibrated, first.n, first.corrected_mean) == (True, 50, 3)
    assert first.confusion[1] == [0, 0, 10, 0, 0]
    workspace.write(answers([5], [None], version="b"), "new.jsonl")
    second = calibrated(workspace, None, outputs="new.jsonl")["answer"]
    assert (second.calibrated, second.n, second.alpha) == (True, 50, first.alpha)
    assert second.corrected_mean is None

    workspace.configure(support={"labelled_by": "model"})  # it holds for earlier outputs too
    third = calibrated(workspace, answers([5], [None], version="b"))["answer"]
    assert (third.calibrated, third.labelled_by, third.alpha) == (False, "model", first.alpha)
    assert third.model_n == 50


def test_a_new_judge_grades_the_labelled_text_of_earlier_outputs(workspace):
    workspace.write([with_labels(case("q", "5 judge-b=2", 3, version="b", answer_label=5), 3)])
    read_labels(workspace.project, "support")
    workspace.configure(judge={"model": "judge-b"})
    calibrated(workspace, [case("q", 5, 5)])
    found = stored(workspace, "SELECT rubric, n, bias FROM internal.calibration_reports ORDER BY 1")
    assert found == [("answer", 1, -3), ("passage", 1, 0)]


def test_a_corrected_mean_takes_labels_throughout_and_counts_an_empty_retrieval_as_2(workspace):
    cases = [with_labels(case(f"q{n}", 2, 5, answer_label=2), 4) for n in range(30)]
    cases += [case(f"empty{n}", 5) for n in range(30)]
    trust = calibrated(workspace, cases)
    assert (trust["answer"].n, trust["answer"].corrected_mean) == (30, None)
    assert trust["passage"].corrected_mean == 3


def test_the_holdout_is_measured_but_never_tuned_on_and_a_conversation_counts_once(workspace):
    cases = answers([3, 4, 5, 5], [2, 3, 4, 5], passages=None)
    held = {"split": "holdout", "passages": None}
    cases += [case(f"h{n}", 4, answer_label=4, **held) for n in range(9)]
    cases += [case("worst", 1, answer_label=5, **held)]
    for talk, (grade, label) in enumerate([(5, 3), (5, 5), (2, 2), (2, 2)]):
        turns = [case(f"c{talk}-{n}", None, grade, conversation_id=f"c{talk}") for n in range(8)]
        cases += [with_labels(turn, label) for turn in turns]
    cases[14]["split"] = "holdout"  # and with it the whole conversation, the only one that is off
    answer, passage = calibrated(workspace, cases).values()
    assert (answer.n, answer.best_threshold) == (14, 5)
    assert [(row.case_id, row.rationale) for row in answer.disagreements] == [
        (name, "Scripted.") for name in ("q0", "q1", "q2")
    ]
    assert (passage.random_cases, passage.random_conversations) == (32, 4)
    assert (passage.corrected_mean, passage.disagreements) == (None, [])
    assert passage.statistics["bias"] == Figure(0.5)  # four conversations give no interval


def test_each_rubric_is_calibrated_on_its_own_scale_and_abstentions_are_counted_apart(workspace):
    with_politeness(workspace, "faithfulness")
    workspace.configure(calibration={"min_items": 30})
    given = [("pass", "pass")] * 18 + [("fail", "fail")] * 9 + [("pass", "fail")] * 3
    cases = [polite(f"q{n}", grade, label) for n, (grade, label) in enumerate(given)]
    said = [
        f"Caf\u00e9 {n} is [[faithfulness {level}]] open."
        for n, level in enumerate(["supported", "supported", NO_CLAIM])
    ]
    answer = " ".join(said)
    spans = [
        {"start": answer.index(text), "end": answer.index(text) + len(text), "label": label}
        for text, label in zip(said, ["supported", "contradicted", "unsupported"], strict=True)
    ]
    labels = {"polite": "pass", "faithfulness": spans}
    cases[0] = case("q", None, 5) | {"answer": answer, "labels": labels}
    trust = calibrated(workspace, cases)
    assert (trust["polite"].calibrated, trust["polite"].confusion) == (True, [[9, 3], [0, 18]])
    assert (trust["polite"].agreement, trust["polite"].corrected_mean) == (0.9, 0.6)
    found = trust["faithfulness"]
    assert (found.n, found.ungraded, found.abstained, found.abstained_failing) == (2, 0, 1, 1)
    assert [(row.text, row.score) for row in found.disagreements] == [(said[1], 3), (said[2], None)]


def test_calibrate_reads_the_files_new_labels_and_asks_no_judge(workspace):
    workspace.start_with([case("pool", 1), case("gym", 5)])
    workspace.write([case("pool", 1, answer_label=2), case("gym", 5, answer_label=5)])
    workspace.endpoint.script()
    assert workspace.cli("calibrate", "--json")["rubrics"]["answer"]["bias"] == -0.5
    shown = workspace.cli("calibrate").stdout
    assert all(part in shown for part in ("-0.50", "pool", "Scripted."))
    assert not workspace.endpoint.stats
