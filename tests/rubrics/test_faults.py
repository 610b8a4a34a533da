"""One case's faults, from verdicts written by hand."""

import pytest

from relevance_assets.domain.scales import Scale
from relevance_assets.rubrics import BUILT_IN, Rubric
from relevance_assets.rubrics.builtin.faults import ItemGrade, JudgedCase, diagnose
from relevance_assets.rubrics.units import CASE

REFUSAL = "Sorry, I couldn't find that in the documents."
SWEARING = Rubric(
    name="swearing",
    title="Swearing",
    unit=CASE,
    scale=Scale.of({"2": "much", "1": "some", "0": "none"}),
    prompt="",
    needs=frozenset(),
    shows=frozenset(),
)
RUBRICS = BUILT_IN | {"swearing": SWEARING}


def diagnosed(text="At 7.", gold="At 7.", copied_from=None, **levels):
    """Each rubric's levels, such as "found@p1 missing". After @ stands the evidence's passage."""
    scores = []
    for name, given in levels.items():
        for place, word in enumerate(str(given).split(), 1):
            level, _, source = word.partition("@")
            item = f"{'p' if name == 'passage' else 's'}{place}"
            if level in ("failed", "abstained"):
                scores.append(ItemGrade(name, item, level))
            else:
                grade = RUBRICS[name].scale.grade_of(level)
                scores.append(
                    ItemGrade(name, item, "scored", grade, level, 0, 5, source or None, 0)
                )
    return diagnose(JudgedCase(scores, text, gold, 2, copied_from=copied_from), RUBRICS, 4)


@pytest.mark.parametrize(
    ("expected", "verdicts"),
    [
        (
            "",
            {
                "recall": "found",
                "correctness": "stated",
                "faithfulness": "supported",
                "passage": "5 1",
            },
        ),
        ("not_retrieved", {"recall": "missing", "correctness": "missing"}),
        ("", {"recall": "partly", "correctness": "stated"}),
        ("not_used", {"recall": "found", "correctness": "partly", "faithfulness": "supported"}),
        ("not_retrieved not_used", {"recall": "missing found", "correctness": "missing missing"}),
        ("made_up", {"recall": "found", "correctness": "stated", "faithfulness": "unsupported"}),
        (
            "made_up",
            {"recall": "found", "correctness": "contradicted", "faithfulness": "contradicted"},
        ),
        ("misled", {"correctness": "missing", "faithfulness": "supported@p2", "passage": "5 1"}),
        ("", {"correctness": "stated", "faithfulness": "supported@p2", "passage": "5 1"}),
        (
            "misled",
            {"recall": "found@p1", "correctness": "contradicted", "faithfulness": "supported@p2"},
        ),
        (
            "not_used",
            {"recall": "found@p1", "correctness": "contradicted", "faithfulness": "supported@p1"},
        ),
        ("needless_refusal", {"text": REFUSAL, "recall": "found", "correctness": "missing"}),
        ("not_retrieved", {"text": REFUSAL, "recall": "missing", "correctness": "missing"}),
        # With only the answer's and the passages' grades.
        ("not_retrieved", {"answer": 2, "passage": "2 3"}),
        ("not_used", {"answer": 2, "passage": "5 1"}),
        ("misled", {"answer": 2, "passage": "5 1", "copied_from": "p2"}),
        ("needless_refusal", {"text": REFUSAL, "answer": 1, "passage": "5 2"}),
        # Without gold answers.
        ("not_retrieved", {"gold": None, "answer": 2, "passage": "2 2"}),
        ("made_up", {"gold": None, "answer": 2, "passage": "5 2", "faithfulness": "unsupported"}),
        # A refusal that is right.
        ("", {"text": REFUSAL, "gold": None, "answer": 5, "passage": "2 2"}),
        ("", {"text": REFUSAL, "gold": None, "answer": 5, "passage": "5 2"}),
        (
            "",
            {"text": REFUSAL, "gold": REFUSAL, "answer": 1, "passage": "5 2", "recall": "missing"},
        ),
        # A judgment that failed.
        ("", {"answer": 2, "passage": "2 failed"}),
        ("", {"answer": "failed", "passage": "5 1", "copied_from": "p2"}),
        ("", {"recall": "failed", "correctness": "missing", "passage": "2 2"}),
        ("", {"recall": "found", "correctness": "failed", "faithfulness": "failed", "answer": 1}),
    ],
)
def test_the_faults_of_a_case(expected, verdicts):
    assert [one.fault for one in diagnosed(**verdicts) if one.fault] == expected.split()


def test_a_guess_is_put_down_to_what_left_the_generator_guessing():
    def cause(**verdicts):
        return diagnosed(correctness="missing", **verdicts)[-1].caused_by

    assert cause(recall="missing", faithfulness="unsupported") == "not_retrieved"
    assert cause(recall="found", faithfulness="unsupported") == "not_used"
    assert cause(recall="found", faithfulness="supported unsupported") is None


def test_on_a_scale_where_lower_is_better_zero_passes():
    assert diagnosed(swearing=0) == []
    assert [(one.fault, one.rubric) for one in diagnosed(swearing=2)] == [(None, "swearing")]


def test_a_case_with_only_failed_judgments_does_not_fail():
    assert diagnosed(**dict.fromkeys(RUBRICS, "failed")) == []
