"""In words: the cases that newly fail."""

from relevance_assets.domain.findings import Finding
from relevance_assets.present.context import Context
from relevance_assets.present.wording import Statement, count, mid_sentence, share, some

# What such cases did, by a finding's kind or by its rubric's mean.
_DID = {
    "refusals": "began to decline a query that can be answered",
    "citations": "began to cite a passage that was not retrieved",
    "misleading": "gained a misleading passage",
    "answer_score": "went from a passing answer to a failing one",
    "passage_score": "lost every relevant passage",
    "faithfulness": "gained a sentence that the passages don't support",
    "correctness": "lost a part of the right answer",
    "recall": "lost the evidence for a part of the right answer",
}


def did(found: Finding, context: Context) -> str:
    way = found.why if found.kind == "slice" else found.kind
    known = _DID.get(found.metric or "" if way == "failing" else way)
    return known or f"began to fail on {mid_sentence(context.title(found))}"


def statement(found: Finding, context: Context) -> Statement:
    worse, fixed = len(found.case_ids), len(found.fixed_ids)
    if not worse and found.outcome != "pass" and found.change:  # the questions are other ones
        return Statement(
            f"{context.title(found)} rose by {found.change:.2f}.", _against_margin(found)
        )
    if not worse:
        return Statement(f"No case {did(found, context)}.")
    cases = count(found.out_of or found.counted, "case")
    lead = f"{worse:,} of {cases} {did(found, context)}: {some(found.case_ids)}."
    others = f"{count(fixed, 'case')} got better in that way. " if fixed else ""
    return Statement(lead, others + _against_margin(found))


def _against_margin(found: Finding) -> str:
    margin, change = found.margin or 0, found.change or 0
    allowed = f"the {share(margin)} of the cases that may newly fail"
    if found.kind == "misleading":
        allowed = f"the {margin:g} more such passages allowed for each case"
    if round(change - margin, 9) <= 0:
        if found.outcome == "pass":
            return f"That is within {allowed}."
        return f"That is more than chance, and could be past {allowed}."
    if found.outcome == "fail":
        return f"That is past {allowed}."
    if found.why == "judge_shifted":
        return (
            f"That is past {allowed}, but the judge now grades unchanged texts more harshly too. "
            "To have today's model grade both sides: relevance gate --judge-again"
        )
    if found.outcome == "pass":
        return f"That is a little past {allowed}, which chance could well explain."
    return f"That is past {allowed}, but could be chance. Read those cases."
