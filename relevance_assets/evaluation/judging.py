"""The judging step: grade what the plan names, and stage the scores for validation."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.engine.plan import Judged
from relevance_assets.engine.plan import Plan as Requests
from relevance_assets.engine.rows import score_rows
from relevance_assets.engine.runner import Runner
from relevance_assets.evaluation import handover, reuse
from relevance_assets.evaluation.plan import Loaded, Plan, plan
from relevance_assets.evaluation.run import Run
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.project import runners
from relevance_assets.project.epochs import lost_models
from relevance_assets.warehouse import calls, digests, evaluations, scores
from relevance_assets.warehouse.database import Database


def judge(run: Run, evaluation_id: EvaluationId, *inputs: EvaluationId) -> Evaluation:
    """`inputs`: what golden_dataset and judge_version hand on, which the canary must have seen."""
    with run.warehouse() as db:
        evaluation = handover.to_continue(db, run, evaluation_id, "probed")
        for other in set(inputs) - {evaluation_id}:
            if handover.to_read(db, other, "started").created_at > evaluation.created_at:
                _require_same_inputs(evaluation, evaluations.get(db, other))
    with run.judging(evaluation) as (runner, ledger):
        runner.delegate = run.workers(run, runner, ledger) if run.workers else None
        runner.recover()
        # A reply may show a new model, and then earlier outputs need grading by that one too.
        while True:
            planned, found = _prepare(run, evaluation, runner, ledger)
            if isinstance(found, reuse.Scores):
                run.observer.progress(found.items, found.items)
                return _store(run, evaluation, runner, ledger, planned, found)
            runner.require_gold(found.today)
            filled = _Filled(found, asyncio.run(runner.fill(found.work)))
            if planned.epochs == runner.epochs:
                return _store(run, evaluation, runner, ledger, planned, filled)


class _Filled(NamedTuple):
    loaded: Loaded
    requests: dict[str, Requests]  # by rubric


def _prepare(
    run: Run, evaluation: Evaluation, runner: Runner, ledger: Ledger
) -> tuple[Plan, reuse.Scores | Loaded]:
    """The plan, with the earlier scores that meet it, or else with its cases."""
    with run.warehouse() as db:
        planned = plan(db, evaluation, runner.epochs)
        return planned, reuse.find(db, run, evaluation, planned, ledger) or planned.load(db)


def _store(
    run: Run,
    evaluation: Evaluation,
    runner: Runner,
    ledger: Ledger,
    planned: Plan,
    found: reuse.Scores | _Filled,
) -> Evaluation:
    evaluation_id = evaluation.evaluation_id
    lost = lost_models(ledger, evaluation.version, runner.epochs)
    evaluation = replace(charged(evaluation, runner), lost_models=lost)
    with run.warehouse() as db:
        scores.unstage(db, run.dataset, evaluation_id)
        if isinstance(found, reuse.Scores):
            for part in planned.parts:
                scores.reuse(db, evaluation_id, part.snapshot_id, found.evaluation_id)
            items, failed, cautions = found.items, [0], found.cautions
        else:
            judged = {rubric: own.by_case() for rubric, own in found.requests.items()}
            items, failed = _stage(db, evaluation, found.loaded.by_snapshot(judged))
            cautions = list(runner.cautions(found.requests))
        warnings = list(dict.fromkeys([*evaluation.warnings, *cautions]))
        if others := sum(failed[1:]):
            warnings.append(
                f"Today's judge failed on {others:,} items of earlier outputs, which drift and "
                "calibration leave out. Run again to ask for them."
            )
        evaluation = handover.advance(
            db, evaluation, "judged", items=items, scored=items - failed[0], warnings=warnings
        )
        if any(failed):
            digests.forget(db, evaluation_id, "judge")
        else:
            reuse.record(db, run, evaluation, planned, ledger, cautions)
        evaluations.save_judges(db, evaluation)
        calls.copy_new(db, ledger)
    return evaluation


def _stage(
    db: Database, evaluation: Evaluation, parts: Iterable[tuple[str, Iterable[Judged]]]
) -> tuple[int, list[int]]:
    """Returns how many items today's outputs have, and for each part how many failed."""
    own, counts = evaluation.evaluation_id, []
    for snapshot_id, judged in parts:
        scores.stage(db, own, snapshot_id, score_rows(judged, evaluation.version))
        counts.append(scores.staged_items(db, own, snapshot_id))
    return counts[0][0], [failed for _, failed in counts]


def charged(evaluation: Evaluation, runner: Runner) -> Evaluation:
    """With what a step's requests have spent, shown of the models, and warned of."""
    dollars, requests = runners.spent(runner)
    return replace(
        evaluation,
        spent_dollars=dollars,
        spent_requests=requests,
        epochs=runner.epochs,
        warnings=list(dict.fromkeys([*evaluation.warnings, *runner.warnings])),
    )


def _require_same_inputs(evaluation: Evaluation, newer: Evaluation) -> None:
    same_cases = newer.snapshot_id in (None, evaluation.snapshot_id)
    if not same_cases or newer.judge not in (None, evaluation.judge):
        problem = "The cases or the judge are newer than the canary's check of them."
        raise handover.Refusal(problem, "judge_canary")
