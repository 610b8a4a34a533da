"""In words: whether the gate can believe the judge."""

from collections.abc import Sequence

from relevance_assets.domain.findings import Finding, Why
from relevance_assets.present.context import Context
from relevance_assets.present.planted import catches
from relevance_assets.present.wording import Statement
from relevance_assets.rubrics import rubric_of
from relevance_assets.warehouse.findings import Condition

WAIVER = "To gate without that, set require_calibration = false under [gate]."
WILL_TEST = "The first gate that could pass will test it with planted faults, and needs no labels."
_LABELS_NEEDED: dict[Why, str] = {
    "high_risk": "the risk level is high",
    "threshold": "a threshold rests on its scale",
    "must_pass": "the cases that must pass rest on its scale",
    "not_plantable": "there is no way to plant faults for a criterion of your own",
}


def statement(found: Finding, context: Context) -> Statement:
    name = found.subject
    rubric, trust = rubric_of(context.evaluation.version[name]), context.calibration[name]
    if trust.calibrated:
        return Statement(trust.verdict)
    if trust.disagrees:
        overruled = "Labels overrule planted faults. " if trust.proof and trust.proof.stands else ""
        return Statement(trust.verdict, overruled + WAIVER)
    if found.why in _LABELS_NEEDED:
        lead = f"The rubric {name} needs people's labels, since {_LABELS_NEEDED[found.why]}."
        return Statement(lead, f"{trust.verdict} {WAIVER}")
    if found.why == "judge_shifted":
        return Statement(
            f"The judge now grades the baseline's {rubric.subject} more kindly, so it may no "
            "longer see damage.",
            "To test it afresh: relevance gate --judge-again",
        )
    if found.why != "plantable":  # an earlier release decided it
        return Statement(trust.verdict, WAIVER)
    if trust.proof is None:
        return Statement(f"The judge is not yet tested on {name}.", WILL_TEST)
    if trust.proof.stands:
        return catches(rubric, trust.proof)
    first = "Use a stronger judge" if trust.proof.gross.is_tested else "Add cases to the baseline"
    advice = f"{first}, or check this one against people: relevance review. {WAIVER}"
    return Statement(catches(rubric, trust.proof).lead, advice)


def together(lacking: Sequence[Condition]) -> list[Statement]:
    """For the conditions of the rubrics whose judge can't be believed. Advice is given once."""
    if not lacking:
        return []
    advice, *others = dict.fromkeys(one.rest for one in lacking)
    if others:
        advice = f"To see what is missing: relevance calibrate. {WAIVER}"
    return [Statement(" ".join(one.lead for one in lacking), advice)]
