"""In words: that the gate has no baseline which it can rely on."""

from relevance_assets.domain.findings import Finding
from relevance_assets.present.context import Context
from relevance_assets.present.wording import Statement


def lacking_baseline(found: Finding, context: Context) -> Statement:
    if found.why == "not_approved" and context.baseline:
        return Statement(
            f"Baseline {context.baseline.title} is only what an earlier gate saw first, and nobody "
            "has approved it.",
            f"If it is good enough: relevance baseline pin {found.subject}",
        )
    advice = (
        "On a CI runner, restore one (relevance baseline import), or set require_baseline = false "
        "to use thresholds alone."
    )
    if context.evaluation.baseline_id:
        advice = f"To make this evaluation the baseline: relevance baseline pin. {advice}"
    return Statement("There is no earlier baseline to compare with.", advice)
