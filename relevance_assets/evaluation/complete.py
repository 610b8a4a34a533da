"""The steps that end an evaluation: its drift, findings and alerts, and an explicit gate."""

from dataclasses import replace
from datetime import date

from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift.decide import decide
from relevance_assets.drift.facts import Facts
from relevance_assets.drift.moved import moved_cases, moved_tags
from relevance_assets.drift.settings import Settings
from relevance_assets.evaluation import alerts, handover
from relevance_assets.evaluation.planting import prove_judge
from relevance_assets.evaluation.run import Run
from relevance_assets.present import changes
from relevance_assets.present.gate import gate_of
from relevance_assets.project import days
from relevance_assets.warehouse import evaluations, findings
from relevance_assets.warehouse.database import Database


def report_drift(run: Run, evaluation_id: EvaluationId) -> Evaluation:
    project = run.project
    with run.warehouse() as db:
        evaluation = handover.to_continue(db, run, evaluation_id, "measured")
        if evaluation.threshold != project.config.answers.threshold:
            problem = "answers.threshold has changed since case_metrics was measured."
            raise handover.Refusal(problem, "case_metrics")
        is_first = (
            not evaluation.experiment
            and evaluation.coverage >= MIN_COVERAGE
            and evaluations.baseline(db, run.dataset) is None
        )
        if is_first:
            evaluation = replace(evaluation, baseline_id=evaluation_id)
        if day := evaluation.day:
            is_candidate = evaluation.experiment or evaluation.gated
            name = evaluation.name or (None if is_candidate else day.isoformat())
            evaluation = replace(evaluation, name=name, backfilled=_is_past(db, run, day))
        facts = Facts.load(db, Settings.today(project.config, evaluation), evaluation)
    found, tables = decide(facts), {}
    if comparison := facts.comparison:
        changed = changes.since_baseline(comparison)
        evaluation = replace(evaluation, cause=comparison.cause, changes=changed)
        tables = {
            "drift_reports": comparison.reports,
            "drift_cases": moved_cases(comparison),
            "drift_tags": moved_tags(comparison),
        }
    if not evaluation.outputs_from:
        run.kept_outputs.unlink(missing_ok=True)  # the next run asks the system afresh
    # One transaction: the evaluation shows in the tables whole, or not at all.
    with run.warehouse() as db:
        for table, rows in tables.items():
            db.replace(table, evaluation_id, rows)
        findings.save(db, evaluation_id, found)
        settings = facts.settings.model_dump_json()
        evaluation = handover.advance(db, evaluation, "complete", settings=settings)
        if is_first:
            evaluations.pin(db, evaluation, "the dataset's first evaluation", by_hand=False)
        # Alerts are about the system that is running, which a gate's candidate is not.
        if not (evaluation.experiment or evaluation.gated):
            alerts.update(db, project.config, evaluation, found)
    alerts.deliver(project, run.observer.notify)
    return evaluation


def _is_past(db: Database, run: Run, day: date) -> bool:
    """Whether a later day shows, or will show, how the system is doing now."""
    daily = run.project.section(run.dataset)
    last = evaluations.latest(db, run.dataset)
    newest = days.yesterday(daily) if run.in_backfill else run.project.newest_day(run.dataset)
    return day < newest or bool(last and last.day and day < last.day)


def record_gate(db: Database, evaluation: Evaluation) -> None:
    """Once its calibration is known too. Labels that come later don't change what it said."""
    own = evaluation.evaluation_id
    findings.record_gate(db, own, gate_of(db, evaluation, findings.load(db, own)).conditions)


def to_report(run: Run, drift: EvaluationId, calibration: EvaluationId) -> Evaluation:
    """The complete evaluation that both of a report's parents are about, gated if asked."""
    with run.warehouse() as db:
        evaluation = handover.to_read(db, drift, "complete")
        if calibration != drift:
            is_ahead = (
                handover.to_read(db, calibration, "started").created_at > evaluation.created_at
            )
            problem = "drift_reports and calibration_reports are about different evaluations."
            raise handover.Refusal(problem, "drift_reports" if is_ahead else "calibration_reports")
        if not run.gated:
            return evaluation
        found = findings.load(db, drift)
    # Proving the judge can't save a release that fails, or a sample.
    if not any(one.gates and (one.outcome == "fail" or one.kind == "sample") for one in found):
        prove_judge(run, evaluation)
    with run.warehouse() as db:
        record_gate(db, evaluation)
    return evaluation
