"""In words: that the gate has no baseline which it can rely on."""

import shlex

from relevance_assets.domain.findings import Finding
from relevance_assets.present.context import Context
from relevance_assets.present.wording import Statement


def lacking_baseline(found: Finding, context: Context) -> Statement:
    evaluation = context.evaluation
    if twin := evaluation.twin_dataset:
        file = shlex.quote(evaluation.outputs_from or evaluation.dataset_path or "")
        return Statement(
            f"Nothing here was compared with dataset {twin}, which is older and asks the same "
            f"questions. These cases became a dataset of their own, {evaluation.dataset}, and "
            "nobody has approved a baseline for it.",
            f"To compare them: relevance gate {file} --dataset {twin}. If they are another "
            f"system's: relevance baseline pin {found.subject or evaluation.evaluation_id}",
        )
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
    if evaluation.baseline_id:
        advice = f"To make this evaluation the baseline: relevance baseline pin. {advice}"
    return Statement("There is no earlier baseline to compare with.", advice)
