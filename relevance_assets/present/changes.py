"""What differs between two evaluations, in a user's words: the judge, the cases, the outputs."""

from dataclasses import replace

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.differences import differences
from relevance_assets.present.wording import count


def since_baseline(comparison: Comparison) -> list[str]:
    before, after, cases = comparison.baseline, comparison.evaluation, differences(comparison)
    if after.asked_snapshot_id:  # its removed cases have outputs, but are no part of the dataset
        own = differences(replace(comparison, current=comparison.own))
        cases = own._replace(outputs=cases.outputs)
    counted = {
        "the outputs of {}": cases.outputs,
        "the signals of {}": cases.signals,
        "the ids of {}": cases.ids,
        "the queries of {}": cases.queries,
        "the gold answers of {}": cases.gold_answers,
        "{} added": cases.added,
        "{} removed": cases.removed,
    }
    return [
        *after.version.changes(before.version),
        *silent(before, after),
        *(text.format(count(number, "case")) for text, number in counted.items() if number),
    ]


def silent(before: Evaluation, after: Evaluation) -> list[str]:
    """The changes of judge that no config shows."""
    models = {
        version.model
        for rubric, version in after.version.items()
        if rubric in before.version
        and version.model == before.version[rubric].model
        and after.epochs[rubric] != before.epochs[rubric]
    }
    return [
        f"the ledger (it lost earlier verdicts of {model})"
        if model in (after.lost_models or ())
        else f"the verdicts of {model} (another model has its name, or it was told to judge again)"
        for model in sorted(models)
    ]
