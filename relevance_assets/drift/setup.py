"""Whether the gate has what it needs to pass anything: a baseline, and something to test."""

from collections.abc import Sequence

from relevance_assets.domain.findings import Finding
from relevance_assets.drift.facts import Facts


def of_the_setup(facts: Facts, demands: Sequence[Finding], tested: Sequence[str]) -> list[Finding]:
    earlier = facts.with_earlier
    needs_baseline = facts.settings.gate.require_baseline or (tested and not demands)
    if needs_baseline and earlier is None:
        return [Finding("baseline", "", "inconclusive", "not_measured")]
    if needs_baseline and earlier and (facts.evaluation.twin_dataset or not facts.is_approved):
        return [Finding("baseline", earlier.baseline.evaluation_id, "inconclusive", "not_approved")]
    return [] if demands or tested else [Finding("nothing_to_test", "", "inconclusive")]
