"""The judging step: grade what the plan names, and stage the scores for validation."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.engine.grades import Grading
from relevance_assets.engine.rows import score_rows
from relevance_assets.engine.runner import Runner
from relevance_assets.evaluation import handover, reuse
from relevance_assets.evaluation.plan import Plan, Workload, plan
from relevance_assets.evaluation.run import Run
from relevance_assets.project.epochs import lost_models
from relevance_assets.project.runners import charged
from relevance_assets.warehouse import calls, digests, evaluations, scores
from relevance_assets.warehouse.database import Database


class Tally(NamedTuple):
    items: int  # of today's outputs
    failed: int = 0  # of those
    failed_earlier: int = 0  # items of earlier outputs
    cautions: Sequence[str] = ()


def judge(run: Run, evaluation_id: EvaluationId, *inputs: EvaluationId) -> Evaluation:
    """`inputs`: what golden_dataset and judge_version hand on, which the canary must have seen."""
    with run.warehouse() as db:
        evaluation = handover.to_continue(db, run, evaluation_id, "probed")
        for other in set(inputs) - {evaluation_id}:
            if handover.to_read(db, other, "started").created_at > evaluation.created_at:
                _require_same_inputs(evaluation, evaluations.get(db, other))
    with run.judging(evaluation) as (runner, ledger):
        runner.delegate = run.workers(runner, ledger) if run.workers else None
        runner.recover()
        with run.warehouse() as db:
            planned = plan(db, evaluation, runner.epochs)
            repeat = reuse.find(db, run, evaluation, planned, ledger)
        if repeat:
            run.observer.progress(repeat.items, repeat.items)
        else:
            planned, work, grading = _grade(run, evaluation, runner, planned)
        lost = lost_models(ledger, evaluation.version, runner.epochs)
        evaluation = replace(charged(evaluation, runner), lost_models=lost)
        with run.warehouse() as db:
            scores.unstage(db, run.dataset, evaluation_id)
            if repeat:
                for part in planned.parts:
                    scores.reuse(db, evaluation_id, part.snapshot_id, repeat.evaluation_id)
                tally = Tally(repeat.items, cautions=repeat.cautions)
            else:
                tally = _stage(db, evaluation, work, grading)
            evaluation = _as_judged(db, evaluation, tally)
            if tally.failed or tally.failed_earlier:  # the next run must ask for them again
                digests.forget(db, evaluation_id, "judge")
            else:
                reuse.record(db, run, evaluation, planned, ledger, tally.cautions)
            evaluations.save_judges(db, evaluation)
            calls.copy_new(db, ledger)
    return evaluation


def _grade(
    run: Run, evaluation: Evaluation, runner: Runner, planned: Plan
) -> tuple[Plan, Workload, Grading]:
    """A reply may show a new model, and then earlier outputs need grading by that one too."""
    while True:
        with run.warehouse() as db:
            work = planned.load(db)
        runner.require_gold(work.today)
        grading = asyncio.run(runner.grade(work.by_rubric))
        if grading.epochs == planned.epochs:
            return planned, work, grading
        with run.warehouse() as db:
            planned = plan(db, evaluation, grading.epochs)


def _stage(db: Database, evaluation: Evaluation, work: Workload, grading: Grading) -> Tally:
    own, counts = evaluation.evaluation_id, []
    for snapshot_id, judged in work.by_snapshot(grading.by_case()):
        scores.stage(db, own, snapshot_id, score_rows(judged, evaluation.version))
        counts.append(scores.staged_items(db, own, snapshot_id))
    (items, failed), *earlier = counts
    return Tally(items, failed, sum(count for _, count in earlier), list(grading.cautions()))


def _as_judged(db: Database, evaluation: Evaluation, tally: Tally) -> Evaluation:
    warnings = list(dict.fromkeys([*evaluation.warnings, *tally.cautions]))
    if tally.failed_earlier:
        warnings.append(
            f"Today's judge failed on {tally.failed_earlier:,} items of earlier outputs, which "
            "drift and calibration leave out. Run again to ask for them."
        )
    scored = tally.items - tally.failed
    return handover.advance(
        db, evaluation, "judged", items=tally.items, scored=scored, warnings=warnings
    )


def _require_same_inputs(evaluation: Evaluation, newer: Evaluation) -> None:
    same_cases = newer.snapshot_id in (None, evaluation.snapshot_id)
    if not same_cases or newer.judge not in (None, evaluation.judge):
        problem = "The cases or the judge are newer than the canary's check of them."
        raise handover.Refusal(problem, "judge_canary")
