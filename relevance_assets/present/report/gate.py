"""What the report says of the gate, whether or not it was run."""

from relevance_assets.domain.findings import Kind, Outcome
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.present import wording
from relevance_assets.present.gate import Gate
from relevance_assets.present.page import Status, Tone
from relevance_assets.rubrics import rubric_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.warehouse.findings import Condition

# Why the gate does not pass, by a condition's outcome and kind.
_OBSTACLES: dict[Outcome, dict[Kind, str]] = {
    "fail": {
        "failing": "cases that newly fail",
        "refusals": "new refusals",
        "citations": "citations of nothing",
        "misleading": "misleading passages",
        "regression": "a regression",
        "evidence": "lost evidence",
        "slice": "a collapsed slice",
        "must_pass": "a case that must pass",
        "minimum": "a mean below its limit",
        "maximum": "a mean above its limit",
    },
    "inconclusive": {
        "baseline": "the lack of an approved baseline",
        "calibration": "a judge that is not yet proven",
        "canary": "an unchecked judge",
        "coverage": "low coverage",
        "failing": "cases that newly fail",
        "refusals": "new refusals",
        "citations": "citations of nothing",
        "misleading": "misleading passages",
        "regression": "a loss that can't be ruled out",
        "evidence": "a loss that can't be ruled out",
        "nothing_to_test": "nothing to test",
        "slice": "a slice that may have collapsed",
        "cases": "missing cases",
        "sample": "missing cases",
        "must_pass": "a case that must pass",
        "minimum": "a limit that may not hold",
        "maximum": "a limit that may not hold",
    },
}
_TONES: dict[Outcome, Tone] = {"pass": "good", "fail": "bad", "inconclusive": "doubt"}
_ANSWERS: dict[Outcome, str] = {"pass": "Passed", "fail": "Failed", "inconclusive": "Inconclusive"}


def status(gate: Gate | None) -> Status:
    if gate is None:
        return Status("Gate", "plain", "Not run", "To test an evaluation: relevance gate")
    outcome = gate.outcome
    reason = "Every condition holds." if outcome == "pass" else f"Because of {obstacles(gate)}."
    if gate.was_run:
        return Status("Gate", _TONES[outcome], _ANSWERS[outcome], reason)
    if any((one.kind, one.subject) == ("baseline", "") for one in gate.deciding):
        return Status(
            "Gate", "plain", "Not run", "It has no earlier baseline to be tested against."
        )
    if outcome == "inconclusive":
        return Status("Gate", "plain", "Would be inconclusive", reason)
    return Status("Gate", _TONES[outcome], f"Would {outcome}", reason)


def obstacles(gate: Gate) -> str:
    """Why it does not pass, such as "a regression and a collapsed slice"."""
    named = (_OBSTACLES[gate.outcome].get(one.kind, "another check") for one in gate.deciding)
    return wording.listed(list(dict.fromkeys(named)))


def conditions(gate: Gate, version: JudgeVersion) -> list[Status]:
    return [
        Status(_title(one, version), _TONES[one.outcome], one.outcome, one.reason)
        for one in gate.conditions
    ]


def _title(condition: Condition, version: JudgeVersion) -> str:
    kind, subject = condition.kind, condition.subject
    match kind:
        case "regression" | "evidence" if subject:
            return f"{Metrics.of(version)[subject].title}, regression"
        case "minimum" | "maximum":
            return f"{Metrics.of(version)[subject].title}, {kind}"
        case "failing":
            return f"{rubric_of(version[subject]).title}, failing cases"
        case "calibration" | "coverage" if subject:
            return f"{rubric_of(version[subject]).title}, {kind}"
        case "slice" if subject:
            return condition.name
    return condition.name.capitalize()
