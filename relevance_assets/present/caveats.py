"""What to know before relying on a summary's figures."""

from collections.abc import Iterator, Sequence

from relevance_assets.present import wording
from relevance_assets.present.summary import Summary
from relevance_assets.warehouse.findings import Condition


def caveats(
    summary: Summary, told: Sequence[Condition] = (), *, details: bool = False
) -> Iterator[str]:
    """Of coverage and of the judge, but for what the gate's conditions in `told` have said."""
    said = {(one.kind, one.subject) for one in told}
    if summary.evaluation.coverage < 1:
        if ("coverage", "") not in said:
            yield wording.coverage(summary.evaluation)
        yield from summary.unscored
    checks = [one for one in summary.checks if ("calibration", one.rubric.name) not in said]
    if details:
        yield from (summary.trust[one.rubric.name].verdict for one in checks)
        return
    yield from (one.finding for one in checks if one.state == "disagrees")
    unchecked = [
        one.rubric.name for one in checks if one.state in ("never_checked", "too_few_labels")
    ]
    if unchecked:
        which = "" if len(unchecked) == len(summary.checks) else f" on {', '.join(unchecked)}"
        yield f"The judge is not yet checked against people{which}. To do so: relevance review"


def open_alerts(summary: Summary) -> str:
    """For a gate, which neither raises nor resolves one."""
    return f"Earlier runs left {wording.count(len(summary.alerts), 'alert')} open."
