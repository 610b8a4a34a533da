"""What an evaluation found, gathered once for the terminal, JSON, Markdown and the report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding
from relevance_assets.domain.metrics import KNOWN_RECALL, Metric
from relevance_assets.domain.proofs import Proof
from relevance_assets.drift.settings import Settings
from relevance_assets.present import alerts, planted, requests, wording
from relevance_assets.present.changed_cases import ChangedCase, changed_cases
from relevance_assets.present.drift import SHOWN_CASES, Drift
from relevance_assets.present.fixes import Fixes, fixes
from relevance_assets.present.gate import Gate, gate_of
from relevance_assets.present.trust import JudgeCheck
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import rubric_of, rubrics_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.stats.paired import conversations, mean_interval
from relevance_assets.trust.calibration import Trust, trust
from relevance_assets.warehouse import (
    evaluations,
    findings,
    looks,
    results,
    review_queue,
    snapshots,
)
from relevance_assets.warehouse.alerts import Alert
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.results import Failure, Mean, Paid, WorstCase

SHOWN_DETAILS = 3


@dataclass(frozen=True)
class Summary:
    evaluation: Evaluation
    metrics: Metrics
    means: dict[str, Mean]
    intervals: dict[str, tuple[float, float] | None]  # of the means that are shown
    grades: dict[RubricName, list[int]]
    failures: list[Failure]
    mean_grades: list[str]  # the metric that is each rubric's mean grade
    worst: list[WorstCase]  # each with its values of those
    below_threshold: int  # answers
    regenerated: tuple[int, int]  # cases asked again, and those that then passed
    usage: Paid
    close_calls: int  # cases that were looked at again
    trust: dict[RubricName, Trust]
    checks: list[JudgeCheck]  # what `trust` comes to
    findings: list[Finding]
    gate: Gate | None  # None if it was not run, and what it would say is in doubt or off the point
    alerts: list[Alert]
    drift: Drift | None  # None for a baseline itself, and where there is none
    fixes: Fixes
    newly_failing: list[ChangedCase]  # with any others that stop the gate; those that do come first
    fixed: list[ChangedCase]

    @property
    def settings(self) -> Settings:
        return Settings.stored(self.evaluation)

    @property
    def explicit_gate(self) -> Gate | None:
        return self.gate if self.gate and self.gate.was_run else None

    @property
    def proofs(self) -> dict[RubricName, Proof]:
        return {name: one.proof for name, one in self.trust.items() if one.proof}

    @property
    def blind_spots(self) -> str:
        """One sentence, or none."""
        return planted.blind_spots(self.proofs)

    @property
    def cost(self) -> str:
        usage = self.usage
        paid = requests.cost(usage.purposes, usage.input_tokens + usage.output_tokens, usage.cost)
        calls = wording.count(self.close_calls, "close call")
        return f"{paid}; {calls} looked at again" if self.close_calls else paid

    @property
    def judge(self) -> str:
        rubrics = defaultdict(list)
        for name, version in self.evaluation.version.items():
            rubrics[version.model].append(name)
        if len(rubrics) == 1:
            return next(iter(rubrics))
        return ", ".join(f"{model} ({wording.listed(own)})" for model, own in rubrics.items())

    @property
    def failing(self) -> str:
        cases = wording.count(self.evaluation.cases, "case")
        verb = "fails" if self.fixes.failing == 1 else "fail"
        return f"{self.fixes.failing:,} of {cases} {verb} in some way."

    @property
    def other_alerts(self) -> list[Alert]:
        """Those that the comparison with the baseline does not already tell of."""
        if self.drift is None:
            return self.alerts
        told = {
            (loss.found.kind, loss.found.subject or self.evaluation.dataset)
            for loss in self.drift.losses
        } | {
            ("drift", row.metric)
            for row in self.drift.headlines
            if row.by_system or row.judge_in_doubt
        }
        return [alert for alert in self.alerts if alert.key not in told]

    @property
    def unscored(self) -> list[str]:
        """A sentence for each cause of failure."""
        return [_unscored(failure) for failure in self.failures]

    def standing(self) -> str | None:
        """What to know about the baseline, beyond the comparison itself."""
        evaluation = self.evaluation
        if evaluation.baseline_id == evaluation.evaluation_id:
            return (
                f"This is now the baseline of {evaluation.dataset}: later runs are compared to it."
            )
        if evaluation.experiment:
            return "This is an experiment (a trial, sample or other judge): it moves no baseline."
        if self.drift is None:
            return "There is no baseline yet. The first evaluation with 98% coverage becomes it."
        if evaluation.version.id != self.drift.baseline.version.id:
            return (
                "The judge was changed in the config. If it is to stay, pin a new baseline: "
                f"relevance baseline pin {evaluation.evaluation_id}"
            )
        return None

    def as_json(self) -> dict[str, Any]:
        evaluation = self.evaluation
        kept = (
            "evaluation_id",
            "dataset",
            "name",
            "day",
            "experiment",
            "baseline_id",
            "cause",
            "cases",
            "missing_cases",
            "items",
        )
        return {
            **{name: getattr(evaluation, name) for name in kept},
            "scored": evaluation.scored,
            "coverage": evaluation.coverage,
            "meta": evaluation.meta,
            "metrics": {name: vars(mean) for name, mean in self.means.items()},
            "grades": self.grades,
            "failures": {failure.code: failure.items for failure in self.failures},
            "calibrated": {rubric: found.calibrated for rubric, found in self.trust.items()},
            "planted_faults": {name: proof.as_json() for name, proof in self.proofs.items()},
            "usage": asdict(self.usage),
            "close_calls": self.close_calls,
            "drift": self.drift and self.drift.as_json(),
            "failing_cases": self.fixes.failing,
            "newly_failing": [one.as_json() for one in self.newly_failing],
            "fixed": [one.as_json() for one in self.fixed],
            "faults": self.fixes.faults,
            "fixes": [asdict(fix) for fix in self.fixes.all],
            "alerts": [asdict(alert) for alert in self.alerts],
            "warnings": evaluation.warnings,
            **(self.explicit_gate.as_json() if self.explicit_gate else {}),
        }


def summarize(project: Project, evaluation_id: str, drift: Drift | None = None) -> Summary:
    """With `drift`, against that evaluation in place of its own baseline."""
    with project.warehouse.open() as db:
        evaluation = evaluations.get(db, evaluation_id)
        settings, found = Settings.stored(evaluation), findings.load(db, evaluation_id)
        is_about_today = not (evaluation.experiment or evaluation.backfilled)
        if not found:  # see drift/upgrade.py
            raise RelevanceError(
                f"Evaluation {evaluation.title} is from an earlier release, and its findings could "
                "not be worked out. Its grades are in the tables: relevance sql"
            )
        newly_failing, fixed = ([], []) if drift else changed_cases(db, evaluation, found)
        gate = None
        if drift is None:
            drift, gate = _drift(db, settings, evaluation, found), gate_of(db, evaluation, found)
            if drift and drift.doubts and not gate.was_run:
                gate = None
        means, grades = results.means(db, evaluation_id), results.spread(db, evaluation_id)
        metrics = Metrics.of(evaluation.version, lower_is_better=settings.lower_is_better)
        rubrics = [
            one for one in rubrics_of(evaluation.version).values() if one.mean_metric in means
        ]
        trusted = trust(db, evaluation)
        has_evidence = snapshots.knows_evidence_by_text(db, evaluation.snapshot_id)
        return Summary(
            evaluation=evaluation,
            metrics=metrics,
            means=means,
            intervals={
                name: _interval(db, evaluation, name, metrics[name])
                for name in means
                if metrics[name].headline or (name == KNOWN_RECALL and has_evidence)
            },
            grades=grades,
            failures=results.failures(db, evaluation_id),
            mean_grades=[rubric.mean_metric for rubric in rubrics],
            worst=results.worst_cases(db, evaluation_id, rubrics, SHOWN_CASES),
            below_threshold=len(review_queue.below(db, evaluation, settings.answer_threshold)),
            regenerated=results.regenerated(db, evaluation_id, settings.answer_threshold),
            usage=results.usage(db, evaluation_id),
            close_calls=looks.close_calls(db, evaluation_id),
            trust=trusted,
            checks=[
                JudgeCheck.of(rubric_of(evaluation.version[name]), one)
                for name, one in trusted.items()
            ],
            findings=found,
            gate=gate,
            alerts=alerts.standing_at(db, evaluation) if is_about_today else [],
            drift=drift,
            fixes=_fixes(db, evaluation, found),
            newly_failing=newly_failing,
            fixed=fixed,
        )


def _fixes(db: Database, evaluation: Evaluation, found: Sequence[Finding]) -> Fixes:
    """Where only the model changed, and by itself, the judge is the thing to check."""
    is_judges = evaluation.cause == "judge" and any(one.kind == "judge" for one in found)
    own = fixes(db, evaluation, found)
    return replace(own, all=[]) if is_judges else own


def _interval(
    db: Database, evaluation: Evaluation, name: str, about: Metric
) -> tuple[float, float] | None:
    rows = results.values(db, evaluation, name)
    return about.within(mean_interval(rows["value"], conversations(rows["conversation_id"])))


def _drift(
    db: Database, settings: Settings, evaluation: Evaluation, found: Sequence[Finding]
) -> Drift | None:
    own = evaluation.evaluation_id
    if evaluation.baseline_id in (None, own):
        return None
    return Drift.of(
        db,
        settings,
        evaluations.get(db, evaluation.baseline_id),
        evaluation,
        results.drift(db, own),
        results.moved_cases(db, own),
        results.moved_tags(db, own),
        found,
    )


def _unscored(failure: Failure) -> str:
    start = f"{wording.count(failure.items, 'item')} got no grade ({failure.code})"
    if len(failure.details) == 1:
        return f"{start}: {failure.details[0][0]}"
    shown = failure.details[:SHOWN_DETAILS]
    parts = [f"{items:,} of them: {detail.rstrip('.')}." for detail, items in shown]
    if rest := failure.items - sum(items for _, items in shown):
        parts.append(f"The other {rest:,}: see failure_detail in the table scores.")
    return f"{start}. {' '.join(parts)}"
