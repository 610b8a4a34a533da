"""The judging step: grade what the plan names, and stage the scores for validation."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.drift.close_calls import close_calls
from relevance_assets.drift.loading import load_comparison
from relevance_assets.drift.settings import Settings
from relevance_assets.engine.openai.endpoint import EndpointError
from relevance_assets.engine.rows import score_rows
from relevance_assets.engine.runner import Runner
from relevance_assets.evaluation import canary, handover, reuse
from relevance_assets.evaluation.pairing import Changes, Difference, Pairing
from relevance_assets.evaluation.plan import Plan, plan
from relevance_assets.evaluation.run import Run
from relevance_assets.project.epochs import lost_models
from relevance_assets.project.runners import charged
from relevance_assets.text.plain import count
from relevance_assets.warehouse import calls, digests, evaluations, looks, scores, snapshots
from relevance_assets.warehouse.database import Database

FURTHER_ROUNDS = 2  # of two looks each: a median of three, then of five


class Tally(NamedTuple):
    items: int  # of today's outputs
    failed: int = 0  # of those
    failed_earlier: int = 0  # items of earlier outputs
    cautions: Sequence[str] = ()
    cut_short: bool = False  # close calls were left without a look that was due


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
        tally = None
        while tally is None:  # a reply may show a new model, which must then grade everything
            evaluation = replace(evaluation, epochs=runner.epochs)
            with run.warehouse() as db:
                planned = plan(db, evaluation, runner.epochs)
                repeat = reuse.find(db, run, evaluation, planned, ledger)
            if repeat:
                tally = _take_over(run, evaluation, repeat)
            else:
                tally = _grade(run, evaluation, runner, planned)
        lost = lost_models(ledger, evaluation.version, runner.epochs)
        evaluation = replace(charged(evaluation, runner), lost_models=lost)
        with run.warehouse() as db:
            evaluation = _as_judged(db, evaluation, tally)
            if tally.failed or tally.failed_earlier or tally.cut_short:  # the next run goes on
                digests.forget(db, evaluation_id, "judge")
            else:
                reuse.record(db, run, evaluation, planned, ledger, tally.cautions)
            evaluations.save_judges(db, evaluation)
            calls.copy_new(db, ledger)
    return evaluation


def _take_over(run: Run, evaluation: Evaluation, repeat: reuse.Repeat) -> Tally:
    run.observer.progress(repeat.items, repeat.items)
    with run.warehouse() as db:
        own = _make_room(db, evaluation)
        for snapshot_id in repeat.snapshot_ids:
            scores.reuse(db, own, snapshot_id, repeat.evaluation_id)
        looks.reuse(db, own, repeat.evaluation_id)
    return Tally(repeat.items, cautions=repeat.cautions)


def _grade(run: Run, evaluation: Evaluation, runner: Runner, planned: Plan) -> Tally | None:
    """The changed cases side by side, then the rest, then close calls. None if an epoch moves."""
    with run.warehouse() as db:
        changes = Changes.load(db, evaluation)
        probed = canary.probed_models(db, evaluation)
        if evaluation.version.high_risk:
            runner.require_gold(snapshots.load(db, evaluation.snapshot_id))
    pairing = Pairing(runner, changes)
    pairing.rely_on_canary(probed)
    if due := [one for one in pairing if one.due]:
        if _send(runner, pairing, due):
            canary.check_repeats(run, runner, evaluation, pairing, due)
        if runner.epochs != planned.epochs:
            return None
    tally = _stage(run, evaluation, runner, planned, pairing)
    for _ in range(FURTHER_ROUNDS):
        if tally is None or not (again := _close_calls(run, evaluation, pairing, tally)):
            break
        try:
            _require_budget(runner, pairing, again)
            if not _send(runner, pairing, again):
                return None
        except (BudgetSpent, EndpointError) as error:
            runner.context.warn(_without_looks(again, error))
            return tally._replace(cut_short=True) if runner.epochs == planned.epochs else None
        pairing.take(again)
        tally = _stage(run, evaluation, runner, planned, pairing)
    return tally


def _send(runner: Runner, pairing: Pairing, chosen: Sequence[Difference]) -> bool:
    """False if an epoch moves."""
    work, own = pairing.side_by_side(chosen)
    return asyncio.run(runner.grade_in_epoch(work, looks=own)) is not None


def _stage(
    run: Run, evaluation: Evaluation, runner: Runner, planned: Plan, pairing: Pairing
) -> Tally | None:
    with run.warehouse() as db:
        work = planned.load(db, evaluation, pairing)
    grading = asyncio.run(runner.grade_in_epoch(work.by_rubric, looks=work.looks))
    if grading is None:
        return None
    with run.warehouse() as db:
        own, counts = _make_room(db, evaluation), []
        for snapshot_id, judged in work.by_snapshot(grading.by_case()):
            scores.stage(db, own, snapshot_id, score_rows(judged, evaluation.version))
            counts.append(scores.staged_items(db, own, snapshot_id))
        looks.save(db, own, *pairing.rows())
    (items, failed), *earlier = counts
    twice = failed if evaluation.asked_snapshot_id else 0  # it holds today's cases too
    return Tally(items, failed, sum(n for _, n in earlier) - twice, list(grading.cautions()))


def _make_room(db: Database, evaluation: Evaluation) -> EvaluationId:
    """If it was judged before, a run that stops from here on must not leave it so."""
    scores.unstage(db, evaluation.dataset, evaluation.evaluation_id)
    return handover.advance(db, evaluation, "probed").evaluation_id


def _close_calls(
    run: Run, evaluation: Evaluation, pairing: Pairing, tally: Tally
) -> list[Difference]:
    """Those that the staged scores leave, each with two more looks."""
    if not pairing.differences:
        return []
    own, settings = evaluation.evaluation_id, Settings.today(run.project.config, evaluation)
    judged = replace(evaluation, items=tally.items, scored=tally.items - tally.failed)
    # A comparison reads accepted scores, which these may become only through their suite.
    with run.warehouse() as db, db.rolled_back():
        for snapshot_id in scores.staged_snapshots(db, own):
            scores.accept(db, own, snapshot_id)
        evaluations.save_judges(db, judged)
        baseline = evaluations.get(db, evaluation.baseline_id)
        comparison = load_comparison(db, settings, baseline, judged)
    named = ((rubric, key) for rubric, keys in close_calls(comparison).items() for key in keys)
    return [one.looked_at_again() for one in map(pairing.differences.get, named) if one]


def _require_budget(runner: Runner, pairing: Pairing, chosen: Sequence[Difference]) -> None:
    """Half of a round would be paid for, and not used."""
    work, own = pairing.side_by_side(chosen)
    wanted = runner.estimate(work, looks=own).total
    if not runner.context.meter.affords(wanted):
        raise BudgetSpent


def _without_looks(chosen: Sequence[Difference], error: RelevanceError) -> str:
    calls = count(len({one.key for one in chosen}), "close call")
    look = "second" if min(one.looks for one in chosen) == 3 else "further"
    if isinstance(error, EndpointError):
        return f"The run went on without a {look} look at {calls}. {error.problem}"
    return (
        f"The budget did not cover a {look} look at {calls}, so the run went on without it. "
        "Run again, or raise the budget."
    )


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
