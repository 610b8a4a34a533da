"""The gate's result as its conditions: an evaluation's findings, grouped and worded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding, Kind, Outcome, worst
from relevance_assets.present import judge_trust
from relevance_assets.present.context import Context
from relevance_assets.present.findings import assurance, statement
from relevance_assets.present.wording import Statement, some
from relevance_assets.trust.calibration import trust
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.findings import Condition, recorded_gates

SLICES_NAMED = 5
OUTCOMES = {"pass": "passes", "fail": "fails", "inconclusive": "is inconclusive"}
# Findings that make one condition together, and the kind of that condition.
_TOGETHER: dict[Kind, Kind] = {"cases": "cases", "outputs": "cases", "must_pass": "must_pass"}
# A condition's name is public. By default it is the subject, if any, and the kind.
_NAMES: dict[Kind, str] = {
    "sample": "cases",
    "must_pass": "must pass",
    "baseline": "baseline",
    "nothing_to_test": "conditions",
    "canary": "canary",
    "refusals": "needless refusals",
    "misleading": "misleading passages",
}


@dataclass(frozen=True)
class Gate:
    conditions: Sequence[Condition]
    was_run: bool = False  # if not, this is what `relevance gate` would have said
    assurance: str = ""  # how large a loss the cases can't rule out, if its regressions all pass

    @classmethod
    def of(cls, findings: Sequence[Finding], context: Context) -> "Gate":
        conditions = _conditions([one for one in findings if one.gates], context)
        return cls(list(conditions), assurance=assurance(findings, context))

    @property
    def outcome(self) -> Outcome:
        return worst(one.outcome for one in self.conditions)

    @property
    def deciding(self) -> list[Condition]:
        """Why it does not pass. Once it fails, what it can't tell no longer matters."""
        outcome = self.outcome
        return [one for one in self.conditions if one.outcome == outcome != "pass"]

    @property
    def reasons(self) -> list[Statement]:
        """Those of `deciding`, with one for all the rubrics that lack calibration."""
        deciding = self.deciding
        lacking = [one for one in deciding if one.kind == "calibration"]
        others = [Statement(one.lead, one.rest) for one in deciding if one not in lacking]
        return [*others, *judge_trust.together(lacking)]

    def as_json(self) -> dict[str, Any]:
        keys = ("name", "outcome", "reason", "kind", "subject")
        conditions = [{key: getattr(one, key) for key in keys} for one in self.conditions]
        return {"outcome": self.outcome, "conditions": conditions}


def gate_of(db: Database, evaluation: Evaluation, findings: Sequence[Finding]) -> Gate:
    """As it was recorded, or else from the findings."""
    own = evaluation.evaluation_id
    if recorded := recorded_gates(db, [own]):
        return Gate(recorded[own], True, assurance(findings, Context(evaluation)))
    baseline = evaluations.get(db, evaluation.baseline_id) if evaluation.baseline_id else None
    return Gate.of(findings, Context(evaluation, baseline, calibration=trust(db, evaluation)))


def is_told(found: Finding, conditions: Sequence[Condition]) -> bool:
    """Whether one of these conditions has the finding in its reason."""
    key = (_TOGETHER[found.kind], "") if found.kind in _TOGETHER else (found.kind, found.subject)
    return found.gates and any((one.kind, one.subject) == key for one in conditions)


def _conditions(findings: Sequence[Finding], context: Context) -> Iterator[Condition]:
    for kind, run in groupby(findings, _kind_of_condition):
        group = list(run)
        if kind in _TOGETHER:
            yield _together(kind, group, context)
            continue
        named = group[:SLICES_NAMED] if kind == "slice" else group
        for one in named:
            said = statement(one, context)
            yield Condition(kind, one.subject, _name(one), one.outcome, said.lead, said.rest)
        if others := group[len(named) :]:
            lead = f"More slices fell as well: {some([one.subject for one in others])}."
            yield Condition(kind, "", "other slices", others[0].outcome, lead, "")


def _kind_of_condition(found: Finding) -> Kind:
    return _TOGETHER.get(found.kind, found.kind)


def _name(found: Finding) -> str:
    kind = "regression" if found.kind == "evidence" and found.is_loss else found.kind
    name = "failing cases" if kind == "failing" else kind
    return _NAMES.get(found.kind) or f"{found.subject} {name}".lstrip()


def _together(kind: Kind, group: Sequence[Finding], context: Context) -> Condition:
    outcome = worst(one.outcome for one in group)
    lead, *rest = (str(statement(one, context)) for one in group)
    if kind == "cases" and outcome == "pass":
        rest.append("They count at their worst.")
    elif kind == "cases":
        rest.append(
            "If that is a mistake, restore them. If it is meant, run your released system on the "
            "changed dataset, pin that evaluation (relevance baseline pin), and gate again."
        )
    return Condition(kind, "", _NAMES.get(kind, kind), outcome, lead, " ".join(rest))
