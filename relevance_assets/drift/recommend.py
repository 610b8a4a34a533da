"""Which of a sweep's trials is the best, and which is the least that the gate would pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding, Outcome, worst
from relevance_assets.drift.decide import decide
from relevance_assets.drift.facts import Facts
from relevance_assets.drift.quality import FOUND, RANKING, Measured
from relevance_assets.drift.settings import Settings
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.stats.paired import Effect, conversations, paired_effect
from relevance_assets.warehouse import findings, snapshots
from relevance_assets.warehouse.database import Database

SAME_SIZE = 1.05  # contexts that differ by less are no reason to give up any quality
# These are about the project's set-up, and alike for every trial.
_NOT_ABOUT_A_TRIAL = ("baseline", "calibration", "nothing_to_test")


@dataclass(frozen=True)
class Standing:
    measured: Measured
    findings: Sequence[Finding]  # the gate's, against the best
    gap: Effect | None = None  # its quality less the best's
    best: bool = False
    recommended: bool = False

    @property
    def outcome(self) -> Outcome:
        found = worst(one.outcome for one in self.findings)
        has_no_best = self.gap is None and not self.best
        return "inconclusive" if found == "pass" and has_no_best else found


def recommend(db: Database, settings: Settings, trials: Sequence[Measured]) -> list[Standing]:
    """In the same order. The trials were compared with no baseline."""
    alone = [
        Standing(one, _gating(findings.load(db, one.evaluation.evaluation_id))) for one in trials
    ]
    sound = [one.measured for one in alone if not any(map(_rules_out, one.findings))]
    highest = max((one.quality for one in sound), default=0)
    if not highest:  # where nothing works, the least of it is no advice
        return alone
    best = _least_context([one for one in sound if one.quality == highest])
    standings = [_against(db, settings, one, best) for one in trials]
    passing = [one.measured for one in standings if one.outcome == "pass"]
    chosen = _least_context(passing) if passing else None
    return [replace(one, recommended=one.measured is chosen) for one in standings]


def _gating(found: Sequence[Finding]) -> list[Finding]:
    return [one for one in found if one.gates and one.kind not in _NOT_ABOUT_A_TRIAL]


def _rules_out(found: Finding) -> bool:
    """A threshold that it breaks, or too few grades to go by."""
    return found.outcome == "fail" or (found.kind == "coverage" and found.outcome != "pass")


def _least_context(trials: Sequence[Measured]) -> Measured:
    least = min(one.context_size or 0 for one in trials)
    return max(
        (one for one in trials if (one.context_size or 0) <= least * SAME_SIZE),
        key=lambda one: (one.quality, one.means.get(RANKING) or 0, -(one.context_size or 0)),
    )


def _gate(db: Database, settings: Settings, trial: Measured, baseline: Evaluation) -> list[Finding]:
    as_a_release = replace(trial.evaluation, baseline_id=baseline.evaluation_id)
    return _gating(decide(Facts.load(db, settings, as_a_release)))


def _against(db: Database, settings: Settings, trial: Measured, best: Measured) -> Standing:
    found = _gate(db, settings, trial, best.evaluation)
    if trial is best:
        return Standing(trial, found, best=True)
    # Beside the best's larger chunk, one piece of it looks like all. A finer cut shows the loss.
    margin = settings.gate.margins.get(FOUND, Metrics()[FOUND].margin)
    own, most = (one.means.get(FOUND) or 0 for one in (trial, best))
    if FOUND in trial.quality_metrics and own < most * (1 - margin):
        finer = _gate(db, settings, trial, trial.fullest)
        found += [one for one in finer if one.subject == FOUND]
    cases = snapshots.cases(db, best.evaluation.snapshot_id)
    before, after = (one.by_case[cases["case_key"]].to_numpy() for one in (best, trial))
    return Standing(
        trial, found, paired_effect(before, after, conversations(cases["conversation_id"]))
    )
