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
        "regression": "a regression",
        "evidence": "a regression",
        "slice": "a collapsed slice",
        "must_pass": "a case that must pass",
        "minimum": "a mean below its limit",
        "maximum": "a mean above its limit",
    },
    "inconclusive": {
        "baseline": "a missing baseline",
        "calibration": "an uncalibrated judge",
        "canary": "an unchecked judge",
        "coverage": "low coverage",
        "regression": "too little evidence",
        "evidence": "too little evidence",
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
    obstacles = (_OBSTACLES[outcome].get(one.kind, "another check") for one in gate.deciding)
    because = wording.listed(list(dict.fromkeys(obstacles)))
    reason = f"Because of {because}." if because else "Every condition holds."
    if gate.was_run:
        return Status("Gate", _TONES[outcome], _ANSWERS[outcome], reason)
    if outcome == "inconclusive":
        reason = f"It would be inconclusive, because of {because}."
        return Status("Gate", "plain", "Not run", reason)
    return Status("Gate", _TONES[outcome], f"Would {outcome}", f"{reason} The gate was not run.")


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
        case "calibration" | "coverage" if subject:
            return f"{rubric_of(version[subject]).title}, {kind}"
        case "slice" if subject:
            return condition.name
    return condition.name.capitalize()
