import pytest

from relevance_assets.domain.cases import Label
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.present.promotion import worded
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.trust.candidates import version_of, write
from relevance_assets.trust.promotion_test import Ground, LabelledGrade, compare

MAPPING = {("rubrics", "passage", "mapping"): {"3": 2}, ("judge", "model"): "b"}


def project_with(folder, text):
    (folder / "relevance.toml").write_text(text)
    return Project.load(folder)


@pytest.mark.parametrize(
    "text",
    [
        "",
        '[judge]\nmodel = "a"  # ours\n[rubrics.recall]\nmodel = "c"\n[budget]\nrequests = 1\n',
        'rubrics = { recall = { model = "c" } }\njudge.model = "a"\n',
        "[rubrics.passage.mapping]\n4 = 3\n",
    ],
)
def test_a_mapping_is_written_into_any_layout_and_changes_the_judge_but_no_request(tmp_path, text):
    write(project_with(tmp_path, text), MAPPING)
    mapped = version_of(Project.load(tmp_path), "passage")
    plain = version_of(project_with(tmp_path, '[judge]\nmodel = "b"'), "passage")
    assert mapped.mapping == (1, 2, 2, 4, 5)
    assert mapped.raw_id == plain.id != mapped.id
    assert len({JudgeVersion({"passage": one}).fingerprint for one in (mapped, plain)}) == 2
    assert len(list(mapped.changes(plain))) == 1


BAD_MAPPINGS = {
    "{ 3 = 7 }": "7 is not a level",
    "{ 5 = 3 }": "5 would count for less than 4",
    "{ 1 = 2 }": "misleading passage",
    "{ 2 = 1 }": "misleading passage",
}


@pytest.mark.parametrize(
    ("mapping", "problem"),
    [
        *((mapping, "passage") for mapping in BAD_MAPPINGS),
        *(pytest.param(*one, marks=pytest.mark.wording) for one in BAD_MAPPINGS.items()),
    ],
)
def test_a_bad_mapping_is_refused(tmp_path, mapping, problem):
    project = project_with(tmp_path, f"[rubrics.passage]\nmapping = {mapping}")
    with pytest.raises(RelevanceError, match=problem):
        version_of(project, "passage", weights=False)


def compared(rubric, labels, before, after):
    def graded(grades):
        return [
            LabelledGrade(str(n), Label(label, label), grade)
            for n, (label, grade) in enumerate(zip(labels, grades, strict=True))
        ]

    return compare(BUILT_IN[rubric], graded(before), graded(after))


RIGHT, WRONG, FAULTS = [2, 5] * 10, [5, 2] * 10, [1, 3] * 20
REFUSED = {
    Ground.WORSE: ("answer", RIGHT, RIGHT, WRONG),
    Ground.ONE_GRADE: ("answer", RIGHT, RIGHT, [4] * 20),
    # A gain that may be chance: it mends three grades, and spoils two.
    Ground.MAY_BE_WORSE: ("answer", RIGHT, WRONG[:3] + RIGHT[3:], RIGHT[:18] + WRONG[18:]),
    Ground.FAULTS_PASSED_OVER: (
        "faithfulness",
        FAULTS + [1] * 5,
        FAULTS + [3] * 5,
        FAULTS + [None] * 5,
    ),
}


@pytest.mark.parametrize("ground", REFUSED)
def test_a_candidate_must_be_shown_to_be_no_worse(ground):
    rubric, labels, before, after = REFUSED[ground]
    assert compared(rubric, labels, before, labels).figures.accepted
    ruling = compared(rubric, labels, before, after)
    assert (ruling.ground, ruling.figures.accepted) == (ground, False)


@pytest.mark.wording
@pytest.mark.parametrize(
    ("ground", "reason"),
    [
        (Ground.WORSE, "agrees with people less"),
        (Ground.ONE_GRADE, "every holdout answer the grade 4"),
        (Ground.MAY_BE_WORSE, "too few labels to rule out"),
        (Ground.FAULTS_PASSED_OVER, "no grade to 5 more sentences"),
    ],
)
def test_a_refusal_says_why(ground, reason):
    rubric = BUILT_IN[REFUSED[ground][0]]
    assert reason in worded(rubric, compared(*REFUSED[ground])).reason
