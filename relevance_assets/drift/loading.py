"""Reads the two sides of a comparison from the warehouse."""

from dataclasses import replace

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.comparison import Comparison, compared_snapshot, new_rubrics
from relevance_assets.drift.graded import Graded
from relevance_assets.drift.known_evidence import compared_recalls
from relevance_assets.drift.pairs import changed_cases
from relevance_assets.drift.settings import Settings
from relevance_assets.warehouse import comparisons, scores, snapshots
from relevance_assets.warehouse.database import Database

CANARY_ALPHA = 0.05  # a shift that the canary saw at this level is not blamed on a release


def load_comparison(
    db: Database, settings: Settings, baseline: Evaluation, evaluation: Evaluation
) -> Comparison:
    """If the judge changed, `evaluation` must have stored its scores of the old outputs."""
    threshold, earlier = settings.answer_threshold, compared_snapshot(baseline, evaluation)
    later = evaluation.snapshot_beside(baseline.evaluation_id)
    current = Graded.load(db, evaluation, later, threshold)
    stored = current  # a first evaluation is its own baseline
    if baseline.evaluation_id != evaluation.evaluation_id and not _is_repeat(
        db, baseline, evaluation
    ):
        stored = Graded.load(db, baseline, baseline.snapshot_id, threshold)
    if earlier != baseline.snapshot_id:
        stored = stored.only(snapshots.cases(db, earlier)["case_id"])
    if earlier == later:
        rescored = stored if evaluation.same_judge(baseline) else current
    elif scores.has(db, evaluation.evaluation_id, earlier):
        rescored = Graded.load(db, evaluation, earlier, threshold)
    else:
        assert stored.grades.empty or evaluation.same_judge(baseline)
        rescored = stored
    if list(evaluation.version) != list(baseline.version) or new_rubrics(baseline, evaluation):
        is_same = rescored is stored
        rescored = replace(rescored, rubrics=current.rubrics)
        stored = rescored if is_same else stored.under(rescored, new_rubrics(baseline, evaluation))
    shifts = comparisons.canary_shifts(db, baseline, evaluation, CANARY_ALPHA)
    changed = changed_cases(db, earlier, later)
    found = Comparison.of(
        settings, baseline, evaluation, (stored, rescored, current), shifts, changed
    )
    if shifts:
        found = replace(found, apart=comparisons.judged_apart(db, baseline, evaluation))
    if later != evaluation.snapshot_id:
        own = found.current.only(snapshots.cases(db, evaluation.snapshot_id)["case_id"])
        found = replace(found, as_measured=own)
    if recalls := compared_recalls(db, earlier, later):
        before, after = recalls
        found = replace(
            found,
            stored=replace(stored, known_recall=before),
            rescored=replace(rescored, known_recall=before),
            current=replace(found.current, known_recall=after),
            as_measured=found.own,
        )
    return found


def _is_repeat(db: Database, baseline: Evaluation, evaluation: Evaluation) -> bool:
    """Whether both hold the very same scores of the same cases."""

    def given(one: Evaluation) -> tuple[object, ...]:
        return one.dataset, one.snapshot_id, one.judge, dict(one.epochs)

    def scored(one: Evaluation) -> str:
        return scores.digest(db, one.evaluation_id, one.snapshot_id)

    return given(baseline) == given(evaluation) and scored(baseline) == scored(evaluation)
