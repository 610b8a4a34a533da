"""What is said of a judge's calibration."""

import pytest

from relevance_assets.present.calibration import (
    Audit,
    details,
    disagreement,
    untitled_verdict,
    worded,
)
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.trust.report import Disagreement, Trust
from relevance_assets.trust.verdict import (
    Calibration,
    FaultsPassedOver,
    LabelsAlike,
    LowAlpha,
    OneGrade,
    TooFewLabels,
)

ANSWER = BUILT_IN["answer"]
FIFTY = {"n": 50, "cases": 50, "labelled_by": "people", "agreement": 0.9, "alpha": 0.8}


def report(*problems, **figures):
    return worded(Calibration(ANSWER, Trust(not problems, "", **figures), problems, 0.4))


@pytest.mark.wording
@pytest.mark.parametrize(
    ("problem", "figures", "said"),
    [
        (TooFewLabels(50, 5, False), {}, "label 50 answers with relevance review, and add cases"),
        (TooFewLabels(50, 50, False), {"model_n": 50}, "labels that don't count: 50 by a model"),
        (
            TooFewLabels(1, 9, True),
            FIFTY,
            "label 1 more answer with relevance review, and first set calibration.audit_cases",
        ),
        (OneGrade(4), FIFTY, "it gave every labelled answer the grade 4"),
        (FaultsPassedOver(6, 10), FIFTY, "no grade to 6 of the 10 answers"),
        (LabelsAlike(), FIFTY | {"alpha": None}, "the labels don't tell good answers from bad"),
        (LowAlpha(-0.98), FIFTY, "alpha -0.98, where 0 is chance; 0.4 is needed"),
        (LowAlpha(0.3999), FIFTY, "alpha 0.3999, where"),
    ],
)
def test_the_verdict_says_what_is_missing(problem, figures, said):
    verdict = report(problem, **figures).verdict
    assert said in verdict
    assert "nan" not in verdict


@pytest.mark.wording
def test_the_verdict_gives_the_agreement_and_then_the_advice():
    found = report(**FIFTY, people_n=4, people_agreement=0.75)
    said = (
        "judge agrees with your reviewers on 90% of 50 answers, and they agree with each other on "
        "75% of the 4 that two of them labelled. It is calibrated (alpha 0.80; 0.4 is needed)."
    )
    assert found.verdict == f"Answer relevance: the {said}"
    assert untitled_verdict(ANSWER, found) == f"The {said}"


@pytest.mark.parametrize(("gain", "is_advised"), [(0.04, False), (0.05, True)])
def test_fitting_is_advised_only_for_a_clear_gain(gain, is_advised):
    assert ("promote --fit" in report(**FIFTY, fit_gain=gain).verdict) == is_advised


@pytest.mark.wording
@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ({}, "The labels come from 50 cases."),
        ({"corrected_mean": 3}, "People would have given a mean of 3.00, going by"),
        ({"best_threshold": 5, "best_threshold_kappa": 1}, "threshold = 5"),
    ],
)
def test_the_details_say_what_the_figures_mean(figures, said):
    found = details(ANSWER, report(**FIFTY, **figures), has_cuts=False, audit=Audit(50, 0))
    assert said in " ".join(found)


@pytest.mark.wording
@pytest.mark.parametrize(
    ("audit", "said"),
    [
        (Audit(draws=12, waiting=8), "there are only 12 to draw. Add cases."),
        (Audit(draws=60, waiting=46), "label 26 more cases of the random audit."),
        (Audit(draws=60, waiting=3), "label the 3 items left in the random audit"),
        (Audit(draws=60, waiting=0), "with calibration.audit_cases above 0"),
    ],
)
def test_the_details_say_what_a_corrected_mean_still_takes(audit, said):
    figures = report(**FIFTY, random_cases=4, random_conversations=4)
    assert said in " ".join(details(ANSWER, figures, has_cuts=False, audit=audit))


@pytest.mark.wording
@pytest.mark.parametrize(
    ("rubric", "label", "grade", "said"),
    [
        ("answer", 1, 2, "q answer: labelled 1, graded 2. Why."),
        ("faithfulness", 2, None, 'q "Open.": labelled unsupported, not graded. Why.'),
    ],
)
def test_a_disagreement_is_told_on_its_rubrics_scale(rubric, label, grade, said):
    row = Disagreement("q", None, label, label, grade, "Why.", "When?", "Open.")
    assert disagreement(BUILT_IN[rubric], row) == said
