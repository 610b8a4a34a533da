"""Short ways to ask what the gate makes of findings."""

from benchmarks.releases import gate_outcome
from relevance_assets.drift.decide import decide
from relevance_assets.drift.facts import Facts
from relevance_assets.drift.settings import Settings


def stops(findings):
    """The outcome of each finding that keeps the gate from passing, by "SUBJECT KIND"."""
    return {
        f"{one.subject} {one.kind}".lstrip(): one.outcome
        for one in findings
        if one.gates and one.outcome != "pass"
    }


def only(findings, kind):
    (found,) = (one for one in findings if one.kind == kind)
    return found


def under_todays_config(workspace, evaluation):
    """The gate's outcome if the evaluation were made now, without the time that a run takes."""
    project = workspace.project
    with project.warehouse.open() as db:
        facts = Facts.load(db, Settings.today(project.config, evaluation), evaluation)
    return gate_outcome(decide(facts))
