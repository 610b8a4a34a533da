"""A finding in words. Whatever shows one, from the gate to an alert, takes them from here."""

import math
from collections.abc import Sequence
from typing import assert_never

from relevance_assets.domain.findings import Finding, Gap
from relevance_assets.drift.limits import within
from relevance_assets.present import judge_trust, new_faults, wording
from relevance_assets.present.context import Context
from relevance_assets.present.setup import lacking_baseline
from relevance_assets.present.wording import Statement, count, some

_GAPS: dict[Gap, str] = {
    "removed": "no longer in the dataset",
    "no_outputs": "without the outputs to judge",
    "no_verdict": "without a verdict",
    "baseline_not_graded": "whose old outputs today's judge could not grade",
    "no_value": "that no longer have a value",
    "new_gold_answer": "with a new gold answer",
}


def statement(found: Finding, context: Context) -> Statement:
    subject = found.subject
    match found.kind:
        case "slice":
            return Statement(f"{subject} {got_worse(found)}.", _collapse(found, context))
        case "failing" | "refusals" | "citations" | "misleading":
            return new_faults.statement(found, context)
        case "evidence" if not found.is_loss:
            return Statement("No loss was seen in the relevant passages found, or in their rank.")
        case "evidence" | "regression":
            return _regression(found, context.tested_title(found))
        case "cases":
            return Statement(
                f"The {'sample' if context.evaluation.sample_size else 'dataset'} lacks "
                f"{found.counted:,} of the baseline's "
                f"{count(found.out_of, 'case')}, or asks another query in their place: "
                f"{some(found.case_ids)}."
            )
        case "outputs":
            return Statement(
                f"Of the {count(found.out_of, 'case')} with {subject}s in the baseline, "
                f"{found.counted:,} now {'has' if found.counted == 1 else 'have'} none: "
                f"{some(found.case_ids)}."
            )
        case "sample":
            return Statement(
                f"This sample covers {found.counted:,} of the baseline's {found.out_of:,} cases, "
                "so it can fail but not pass.",
                "Run the gate without --limit.",
            )
        case "must_pass":
            return Statement(_must_pass(found))
        case "minimum" | "maximum":
            return _limit(found, context.title(found))
        case "baseline":
            return lacking_baseline(found, context)
        case "nothing_to_test":
            return Statement(
                "There is nothing to test.", "Set a threshold under [gate.min] or [gate.max]."
            )
        case "coverage" if subject:
            return Statement(
                f"Only {found.counted:,} of the {found.out_of:,} {subject} items were scored."
            )
        case "coverage":
            return Statement(wording.coverage(context.evaluation))
        case "canary":
            return Statement(
                f"{subject} may have changed.",
                "The canary, which sends it old requests again to check that, got too few "
                "verdicts to tell.",
            )
        case "calibration":
            return judge_trust.statement(found, context)
        case "drift":
            return wording.explained(context.changes[subject])
        case "depth":
            return Statement(wording.like_for_like(found.change or 0))
        case "judge":
            return _changed_judge(found)
        case _:
            assert_never(found.kind)


def got_worse(collapsed: Finding) -> str:
    return f"{'got' if collapsed.outcome == 'fail' else 'may have got'} much worse"


def against_limit(found: Finding, title: str) -> str:
    """The mean of the cases that have a value, with enough digits to make the sentence true."""
    assert found.after is not None and found.threshold is not None
    mean, limit, is_floor = found.after, found.threshold, found.kind == "minimum"
    holds = within(mean, limit, is_floor)
    side = f"{'not ' if holds else ''}{'below' if is_floor else 'above'}"
    digits = next((d for d in range(2, 9) if holds or round(mean, d) != round(limit, d)), 9)
    return f"{title} is {mean:.{digits}f}, {side} the limit of {limit:g}."


def _collapse(found: Finding, context: Context) -> str:
    if found.before is None:
        cases = f"{found.counted:,} of its {count(found.out_of, 'case')}"
        return f"{cases} {new_faults.did(found, context)}: {some(found.case_ids)}."
    proviso = ""
    if found.why == "gaps_at_worst":
        proviso = ", with those that can't be compared at their worst"
    return (
        f"{context.tested_title(found)} went from {found.before:.2f} to {found.after:.2f} on its "
        f"{found.counted:,} cases{proviso}. The largest losses: {some(found.case_ids)}."
    )


def _regression(found: Finding, title: str) -> Statement:
    match found.why:
        case "not_measured":
            return Statement(f"{title} could not be measured both today and in the baseline.")
        case "baseline_not_graded":
            return Statement(
                f"Today's judge scored only {found.counted:,} of the baseline's "
                f"{found.out_of:,} items.",
                "Run the gate again to ask for the rest.",
            )
        case "too_many_gaps":
            return Statement(f"{title} can't be compared in full: {_gaps(found)}.")
        case "too_few_cases" if found.kind == "evidence":
            return Statement(
                _moved(found, title),
                f"That is more than the {found.margin:g} allowed, but with so few cases it could "
                "be chance.",
            )
        case "too_few_cases":
            lead = f"Too few cases to tell whether {wording.mid_sentence(title)} got worse."
            return Statement(lead, _what_would_tell(found))
        case "gaps_at_worst":
            return Statement(
                f"{title} may have lost more than the {found.margin:g} allowed.",
                f"It {wording.moved(found.change_at_worst or 0)} if these count at their worst: "
                f"{_gaps(found)}. Read those cases. If they are as they should be, pin a new "
                "baseline.",
            )
        case "judge_shifted":
            return Statement(
                _moved(found, title),
                "But the judge now grades unchanged texts differently too "
                f"({wording.signed(found.judge_shift or 0)} on average), which may be the cause or "
                "hide a loss. To have today's model grade both sides: relevance gate --judge-again",
            )
    if found.outcome == "fail":
        return Statement(_moved(found, title), _why_it_fails(found))
    holds = f"It holds even if these count at their worst: {_gaps(found)}." if found.gaps else ""
    if found.why == "identical":
        return Statement(f"{title}: what it grades is the same as in the baseline.", holds)
    doubt = f"That rules out a loss of the {found.margin:g} allowed."
    if _leaves_doubt(found):
        doubt = f"These cases can't rule out a loss of up to {_largest_loss(found):.2f}."
    return Statement(_moved(found, title), f"{doubt} {holds}".rstrip())


def assurance(findings: Sequence[Finding], context: Context) -> str:
    """For a gate that passes: how large a loss its cases can't rule out."""
    tested = [one for one in findings if one.kind == "regression" and one.gates]
    if any(one.outcome != "pass" for one in tested) or all(o.why == "identical" for o in tested):
        return ""
    return doubt(findings, context) or "These cases rule out any loss past the margins."


def doubt(findings: Sequence[Finding], context: Context) -> str:
    """The losses past their margins that tests which pass can't rule out. Empty with none."""
    losses = [
        f"{_largest_loss(one):.2f} in {wording.mid_sentence(context.title(one))}"
        for one in findings
        if one.kind == "regression" and one.gates and _leaves_doubt(one)
    ]
    return f"These cases can't rule out a loss of up to {wording.listed(losses)}." if losses else ""


def _leaves_doubt(passed: Finding) -> bool:
    bound, change = passed.bound or 0, passed.change or 0
    is_loss = bound * (bound - change) > 0  # the bound lies on the side of a loss
    return is_loss and abs(bound) >= (passed.margin or 0)


def _largest_loss(found: Finding) -> float:
    """Rounded up, so that a bound just past the margin never reads as the margin itself."""
    return math.floor(round(abs(found.bound or 0) * 100, 6)) / 100 + 0.01


def _moved(found: Finding, title: str) -> str:
    if found.change is None or found.bound is None:
        return f"{title} has too few values to compare."
    cases = count(found.counted, "case") + ("" if found.paired else " with other questions")
    return f"{title} {wording.moved(found.change)} on {cases}."


def _why_it_fails(found: Finding) -> str:
    chance = "p < 0.001" if (found.p_value or 0) < 0.001 else f"p = {found.p_value:.2g}"
    if round(abs(found.change or 0), 2) > (found.margin or 0):
        return f"Only {found.margin:g} is allowed ({chance})."
    return f"That is more than chance ({chance}), and {_at_worst(found)}."


def _at_worst(found: Finding) -> str:
    return (
        f"the true loss could be as large as {_largest_loss(found):.2f}, where {found.margin:g} "
        "is allowed"
    )


def _what_would_tell(found: Finding) -> str:
    needed = float(f"{found.cases_needed or 0:.2g}")
    add = f"add cases: about {needed:,.0f} in all would tell."
    if found.change is None or found.bound is None:
        return add.capitalize()
    seen = f"It {wording.moved(found.change)} on {count(found.counted, 'case')}"
    if not found.case_ids:
        return f"{seen}, but {_at_worst(found)}. {add.capitalize()}"
    return f"{seen}, and {_at_worst(found)}. Read {some(found.case_ids)}, or {add}"


def _gaps(found: Finding) -> str:
    parts = [f"{found.gaps[gap]:,} {text}" for gap, text in _GAPS.items() if gap in found.gaps]
    return f"of the baseline's {count(found.out_of, 'case')}, {wording.listed(parts)}"


def _limit(found: Finding, title: str) -> Statement:
    lacking = found.out_of - found.counted
    if found.why == "not_measured":
        return Statement(f"{title} could not be measured.")
    if found.why == "range":
        ambiguous = f" ({found.ambiguous:,} ambiguous)" if found.ambiguous else ""
        return Statement(
            f"{title} is between {found.low:.2f} and {found.high:.2f}, against a limit of "
            f"{found.threshold:g}: there is no value for {lacking:,} of "
            f"{count(found.out_of, 'case')}{ambiguous}."
        )
    left_out = f"That leaves out {count(lacking, 'case')} without a value." if lacking else ""
    return Statement(against_limit(found, title), left_out)


def _must_pass(found: Finding) -> str:
    if found.why == "unknown_entry":
        return f"No case matches this entry of must_pass: {found.subject}."
    if found.outcome == "pass":
        return f"Every case that must pass does ({found.out_of:,})."
    if found.outcome == "fail":
        return f"These cases must pass, and do not: {some(found.case_ids)}."
    return f"These must pass, and are missing, ambiguous or not scored: {some(found.case_ids)}."


def _changed_judge(found: Finding) -> Statement:
    if found.why == "ledger_lost":
        return Statement(
            f"The ledger has lost earlier verdicts of {found.subject}, so the baseline's outputs "
            "were judged again.",
            "The judge's part of any change shows whether the model is still the same. Look at "
            "it, then pin a new baseline.",
        )
    return Statement(
        f"The judge changed by itself: the model behind the name {found.subject} is another one "
        "now.",
        "Check it against your labels (relevance calibrate), then pin a new baseline.",
    )
