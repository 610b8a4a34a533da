"""How findings are worded, from plain values."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from benchmarks.releases import Release, compare
from relevance_assets.domain.changes import MetricChange
from relevance_assets.domain.findings import Finding, Kind
from relevance_assets.present import alerts, changes, wording
from relevance_assets.present.context import Context
from relevance_assets.present.findings import statement
from relevance_assets.present.gate import Gate, is_told
from relevance_assets.present.losses import Loss
from relevance_assets.present.report import gate as report_gate
from relevance_assets.present.report.tuning import _tuning
from relevance_assets.present.summary import _unscored
from relevance_assets.stats.tuning import top_k_curve
from relevance_assets.trust.report import Trust
from relevance_assets.warehouse.results import Failure

OLD, NEW = (Release.of(np.full((30, 1), grade)) for grade in (5, 3))
COMPARED = compare(OLD, NEW)
CHANGE = MetricChange.of(COMPARED.reports[0], COMPARED.about("answer_score"))
CONTEXT = Context(
    NEW.evaluation(),
    replace(OLD.evaluation(), name="v1"),
    {"answer_score": CHANGE},
    {"answer": Trust(False, "Not checked."), "passage": Trust(False, "Nor this.")},
)


def found(kind, subject="", outcome="inconclusive", why="measured", **figures):
    return Finding(kind, subject, outcome, why, **{"metric": "answer_score"} | figures)


def regression(outcome, why="measured", kind="regression", **more):
    figures = {"change": -0.1, "bound": -0.243, "margin": 0.2, "counted": 60, "paired": True}
    return found(kind, "answer_score", outcome, why, **figures | more)


SLICE = found("slice", "lang=de", "fail", before=5, after=1, counted=4, case_ids=tuple("abcd"))
LOST = found("outputs", "answer", counted=1, out_of=24, case_ids=("a",))
GONE = found("cases", counted=2, out_of=200, case_ids=("a", "b"))
FLOOR = found("minimum", "answer_score", "fail", after=3.9996, threshold=4, counted=9, out_of=9)
GAPS = {"gaps": {"no_value": 1, "removed": 2}, "out_of": 60}
FAILING = found(
    "failing", "answer", "fail", case_ids=("a", "b"), out_of=20, change=0.1, margin=0.05
)
SAID = [
    (SLICE, "lang=de got much worse. Answer relevance went from 5.00 to 1.00 on its 4 cases. The"),
    (replace(SLICE, outcome="inconclusive", why="gaps_at_worst"), "worst. The largest losses: a,"),
    (found("evidence", outcome="pass"), "No loss was seen"),
    (replace(SLICE, why="refusals", before=None, out_of=5), "4 of its 5 cases began to decline"),
    (FAILING, "2 of 20 cases went from a passing answer to a failing one: a and b. That is past"),
    (replace(FAILING, metric="polite"), "began to fail on polite"),
    (replace(FAILING, kind="refusals", outcome="pass", change=0.05), "That is within the 5%"),
    (replace(FAILING, kind="citations", outcome="inconclusive"), "but could be chance"),
    (found("misleading", outcome="pass"), "No case gained a misleading passage."),
    (found("depth", "passage_score", change=0), "Like for like, it held steady."),
    (regression("inconclusive", "too_few_cases", "evidence"), "so few cases it could be chance"),
    (GONE, "lacks 2 of the baseline's 200 cases"),
    (LOST, "Of the 24 cases with answers in the baseline, 1 now has none: a."),
    (found("sample", counted=5, out_of=60), "covers 5 of the baseline's 60 cases"),
    (found("must_pass", outcome="fail", case_ids=("a",)), "must pass, and do not: a."),
    (found("must_pass", case_ids=("a",)), "missing, ambiguous or not scored: a."),
    (found("must_pass", "typo", why="unknown_entry"), "this entry of must_pass: typo."),
    (found("must_pass", outcome="pass", out_of=3), "Every case that must pass does (3)."),
    (FLOOR, "Answer relevance is 3.9996, below the limit of 4."),
    (replace(FLOOR, kind="maximum", outcome="pass"), "is 4.00, not above the limit of 4."),
    (replace(FLOOR, out_of=10), "That leaves out 1 case without a value."),
    (replace(FLOOR, why="range", low=3, high=4.5, out_of=10), "between 3.00 and 4.50"),
    (replace(FLOOR, why="not_measured"), "could not be measured."),
    (regression("fail", p_value=0.02), "could be as large as 0.25, where 0.2 is allowed"),
    (regression("fail", change=-2, p_value=0), "by 2.00 on 60 cases. Only 0.2 is allowed (p < 0"),
    (regression("pass", bound=-0.19), "on 60 cases. That rules out a loss of the 0.2 allowed."),
    (regression("pass", change=0.5, bound=0.3), "That rules out a loss of the 0.2 allowed."),
    (regression("pass"), "These cases can't rule out a loss of up to 0.25."),
    (regression("pass", "identical", **GAPS), "2 no longer in the dataset and 1 that no longer"),
    (regression("inconclusive", "not_measured"), "both today and in the baseline"),
    (regression("inconclusive", "baseline_not_graded", out_of=70), "60 of the baseline's 70"),
    (regression("inconclusive", "too_many_gaps", **GAPS), "can't be compared in full"),
    (regression("inconclusive", "gaps_at_worst", change_at_worst=-1, **GAPS), "by 1.00 if these"),
    (regression("inconclusive", "judge_shifted", judge_shift=-0.2), "(-0.20 on average)"),
    (regression("inconclusive", "too_few_cases", cases_needed=437), "about 440 in all would tell."),
    (regression("inconclusive", "too_few_cases", case_ids=("a",)), "Read a, or add cases"),
    (found("baseline", why="not_measured"), "no earlier baseline"),
    (found("baseline", "id", why="not_approved"), 'Baseline "v1" is only what an earlier gate'),
    (found("nothing_to_test"), "Set a threshold"),
    (found("coverage", outcome="pass"), "Coverage is 100%: 30 of 30 items were scored."),
    (found("coverage", "answer", counted=4, out_of=5), "Only 4 of the 5 answer items"),
    (found("canary", "m"), "m may have changed."),
    (found("calibration", "answer"), "Not checked. To gate without that"),
    (found("calibration", "answer", why="plantable"), "will test it with planted faults"),
    (found("calibration", "answer", why="threshold"), "answer needs people's labels, since a thr"),
    (found("drift", "answer_score"), "fell from 5.00 to 3.00. Your system lowered it by 2.00. (30"),
    (found("judge", "m"), "the model behind the name m is another one"),
    (found("judge", "m", why="ledger_lost"), "lost earlier verdicts of m"),
]


def test_every_kind_of_finding_is_worded_here():
    assert {one.kind for one, _ in SAID} == set(get_args(Kind))


@pytest.mark.wording
@pytest.mark.parametrize(("finding", "words"), SAID)
def test_a_finding_in_words(finding, words):
    assert words in str(statement(finding, CONTEXT))


def test_conditions_have_their_public_names_and_the_findings_outcome():
    slices = [replace(SLICE, subject=f"topic={n}") for n in range(7)]
    evidence = regression("fail", kind="evidence", p_value=0)
    passing = [FLOOR, regression("pass"), evidence, found("evidence", outcome="pass")]
    marks = [found("must_pass", outcome="fail"), found("must_pass", "x", why="unknown_entry")]
    setup = [found("baseline"), found("nothing_to_test"), found("coverage", "answer")]
    judge = [found("canary", "m"), found("calibration", "answer"), found("judge", gates=False)]
    gate = Gate.of([*slices, GONE, LOST, *marks, *passing, *setup, *judge], CONTEXT)
    assert [one.name for one in gate.conditions[4:]] == [
        *("topic=4 slice", "other slices", "cases", "must pass", "answer_score minimum"),
        *("answer_score regression", "answer_score regression", "evidence", "baseline"),
        *("conditions", "answer coverage", "canary", "answer calibration"),
    ]
    assert (gate.outcome, {one.outcome for one in gate.deciding}) == ("fail", {"fail"})
    told = [is_told(one, gate.conditions) for one in (slices[4], slices[5], LOST, evidence)]
    assert told == [True, False, True, True]


def test_rubrics_that_lack_calibration_share_one_reason():
    gate = Gate.of([found("calibration", name) for name in ("answer", "passage")], CONTEXT)
    assert (len(gate.deciding), len(gate.reasons)) == (2, 1)


def test_alerts_have_their_public_kinds():
    raised = [found("coverage"), FLOOR, replace(LOST, why="all_lost"), LOST, SLICE]
    told = alerts.raised_by([GONE, *(replace(one, alert=True) for one in raised)], CONTEXT)
    assert [alert.key for alert in told] == [
        *(("slice", "lang=de"), ("outputs", "answer"), ("drift", "answer_score")),
        *(("threshold", "answer_score"), ("coverage", "support")),
    ]


@pytest.mark.wording
@pytest.mark.parametrize(
    ("finding", "was_run", "answer", "reason"),
    [
        (regression("pass"), True, "Passed", "Every condition holds."),
        (SLICE, True, "Failed", "Because of a collapsed slice."),
        (SLICE, False, "Would fail", "Because of a collapsed slice."),
        (GONE, True, "Inconclusive", "Because of missing cases."),
        (GONE, False, "Would be inconclusive", "Because of missing cases."),
    ],
)
def test_the_gates_status(finding, was_run, answer, reason):
    status = report_gate.status(replace(Gate.of([finding], CONTEXT), was_run=was_run))
    assert (status.answer, status.reason) == (answer, reason)


@pytest.mark.wording
def test_other_sentences():
    assert Loss.of(SLICE, CONTEXT).as_headline.lead == "Cases with lang=de got much worse."
    assert "relevance baseline pin" in Gate.of([GONE], CONTEXT).conditions[0].reason
    assert changes.since_baseline(compare(OLD.take(np.arange(29)), NEW)) == [
        "the outputs of 29 cases",
        "1 case added",
    ]
    likely = replace(CHANGE, cause="none", system_p_value=0.01, paired=False)
    assert "new questions probably lowered it by 2.00 (not sure" in wording.explained(likely).rest
    assert _unscored(Failure("invalid_reply", 23, [("No JSON.", 20), ("Grade 7.", 3)])) == (
        "23 items got no grade (invalid_reply). 20 of them: No JSON. 3 of them: Grade 7."
    )


@pytest.mark.wording
@pytest.mark.parametrize(
    ("cases", "advice"),
    [
        (
            [[2, 5, 3]] * 20,
            "little to gain: k = 2 keeps 100% of the relevant passages and removes 0",
        ),
        ([[5, 2]] * 23 + [[5, 2, 5], [2, 3, 2], [2, 3, 2]], "Use k = 1"),
        ([[2, 5]] * 23 + [[2, 5, 5], [2, 3, 2], [2, 3, 2]], "little to gain: k = 2 keeps 96%"),
    ],
)
def test_a_top_k_that_is_hardly_better_than_chance_is_not_urged(cases, advice):
    rows = [(n, rank, grade) for n, one in enumerate(cases) for rank, grade in enumerate(one, 1)]
    curve = top_k_curve(pd.DataFrame(rows, columns=["case_id", "rank", "grade"]))
    assert advice in _tuning(curve, 0, is_k=True).advice
