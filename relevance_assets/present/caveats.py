"""What to know before relying on a summary's figures."""

from collections.abc import Iterator, Sequence

from relevance_assets.present import planted, wording
from relevance_assets.present.judge_trust import WILL_TEST
from relevance_assets.present.summary import Summary
from relevance_assets.present.trust import JudgeCheck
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
    gate = summary.explicit_gate
    if details or (gate and gate.outcome != "fail"):
        for one in summary.checks:
            name = one.rubric.name
            is_told = one not in checks and one.lacks_labels and name in _plantable(summary)
            if name in summary.proofs and not is_told:
                yield str(planted.catches(one.rubric, summary.proofs[name]))
    elif summary.blind_spots:
        yield summary.blind_spots
    if details:
        yield from (summary.trust[one.rubric.name].verdict for one in checks)
        return
    yield from (one.finding for one in checks if one.state == "disagrees")
    yield from _unchecked(summary, [one for one in checks if one.lacks_labels])


def _plantable(summary: Summary) -> set[str]:
    return {one.subject for one in summary.findings if one.why == "plantable"}


def _unchecked(summary: Summary, checks: Sequence[JudgeCheck]) -> Iterator[str]:
    """Labels are asked for only where planted faults can't stand in for them."""

    def on(names: Sequence[str]) -> str:
        return "" if len(names) == len(summary.checks) else f" on {', '.join(names)}"

    plantable = _plantable(summary)
    standing = {name for name, proof in summary.proofs.items() if proof.stands}
    names = [one.rubric.name for one in checks if one.rubric.name not in plantable & standing]
    if untested := [name for name in names if name in plantable and name not in summary.proofs]:
        yield f"The judge is not yet tested{on(untested)}. {WILL_TEST}"
    if others := [name for name in names if name not in untested]:
        yield f"The judge is not yet checked against people{on(others)}. To do so: relevance review"


def open_alerts(summary: Summary) -> str:
    """For a gate, which neither raises nor resolves one."""
    return f"Earlier runs left {wording.count(len(summary.alerts), 'alert')} open."
