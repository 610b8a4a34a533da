"""A gate that did not pass, as the message of a test's failure."""

from collections.abc import Sequence
from pathlib import Path

from relevance_assets.present.case_changes import clipped
from relevance_assets.present.changed_cases import IN_FULL, title
from relevance_assets.present.gate import OUTCOMES
from relevance_assets.present.summary import Summary

_NAMED = 200  # cases


def message(summary: Summary, warnings: Sequence[str], report: Path) -> str:
    gate, worse = summary.explicit_gate, summary.newly_failing
    assert gate
    lines = [f"The gate {OUTCOMES[gate.outcome]} for dataset {summary.evaluation.dataset}."]
    lines += [f"  - {reason}" for reason in gate.reasons]
    if worse:
        lines.append(f"{title(worse)}:")
    for one in worse[:IN_FULL]:
        lines.append(f"  {clipped(one.case_id, 100)}: {clipped(one.query or '', 200)}")
        lines += [f"    {change.in_a_line(300)}" for change in one.changes[:3]]
    if rest := [clipped(one.case_id, 100) for one in worse[IN_FULL:]]:
        more = f" and {len(rest) - _NAMED:,} more" if rest[_NAMED:] else ""
        lines.append(f"  Also {', '.join(rest[:_NAMED])}{more}.")
    return "\n".join([*lines, *warnings, f"Every case is in {report}"])
