"""Tests a judge that has no labels, with faults planted in the baseline's outputs.

Only the counts are kept. The damaged items are in no snapshot, and so in no mean or queue.
"""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import islice

from relevance_assets.domain.cases import Case, RubricName
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.judge_trust import grounds_for_dry_run
from relevance_assets.engine.runner import Runner
from relevance_assets.evaluation.run import Run
from relevance_assets.rubrics import Item, Rubric, rubric_of
from relevance_assets.text.plain import listed
from relevance_assets.trust.calibration import trust
from relevance_assets.trust.planting import POOL, Planted, fall, plant, tally
from relevance_assets.warehouse import calls, evaluations, findings, proofs, snapshots
from relevance_assets.warehouse.database import Database

Plantings = Mapping[RubricName, Sequence[Planted]]


def prove_judge(run: Run, evaluation: Evaluation, *, charged: bool = True) -> None:
    """For the rubrics of a complete evaluation whose gate waits for that. See `Run.judging`."""
    if evaluation.baseline_id is None:
        return
    with run.warehouse() as db:
        found = findings.load(db, evaluation.evaluation_id)
        names = [one.subject for one in found if one.why == "plantable"]
        due = {
            rubric.name: plant(rubric, _graded_well(db, evaluation, rubric))
            for rubric in _unsettled(db, evaluation, names, evaluation)
        }
    if not due:
        return
    if sent := [name for name, planted in due.items() if planted]:
        run.observer.notify(f"Testing the judge with planted faults: {listed(sent)}.")
    with run.judging(evaluation, charged=charged) as (runner, ledger):
        _require_same_model(evaluation, runner, due)
        grading = asyncio.run(runner.grade(_work(due), "planted"))
        _require_same_model(evaluation, runner, due)
        with run.warehouse() as db:
            for name, judged in grading.by_case().items():
                version, planted = evaluation.version[name], due[name]
                falls = [fall(*pair, version) for pair in zip(planted, judged, strict=True)]
                proofs.save(db, evaluation, name, tally(rubric_of(version), planted, falls))
            calls.copy_new(db, ledger)  # so that the report counts their cost


def planted_work(db: Database, run: Run, evaluation: Evaluation) -> dict[RubricName, list[Case]]:
    """What a gate would have graded, for an evaluation that is planned and not yet judged."""
    if evaluation.sample_size:
        return {}
    grounds = grounds_for_dry_run(db, run.project.config.gate_for(run.dataset), evaluation)
    names = [name for name, why in grounds.items() if why == "plantable"]
    baseline = evaluations.get(db, evaluation.baseline_id) if evaluation.baseline_id else None
    due = {}
    for rubric in _unsettled(db, evaluation, names, evaluations.latest(db, run.dataset)):
        if baseline and evaluation.same_judge(baseline, rubric.name):
            good = _graded_well(db, evaluation, rubric)
        else:  # this judge has graded nothing yet, so any item may turn out good
            cases = snapshots.load(db, evaluation.baseline_snapshot_id or evaluation.snapshot_id)
            items = (item for case in islice(cases, POOL) for item in rubric.items(case))
            good = [(item, rubric.scale.passing) for item in items]
        due[rubric.name] = plant(rubric, good)
    return _work(due)


def _unsettled(
    db: Database, evaluation: Evaluation, names: Sequence[RubricName], calibrated: Evaluation | None
) -> list[Rubric]:
    """Those that neither a stored proof nor the labels, as `calibrated` found them, have settled.

    A judge that did not stand is tested again, which the ledger answers until the baseline moves.
    """
    if not names:
        return []
    settled = {name for name, proof in proofs.load(db, evaluation).items() if proof.stands}
    if calibrated:
        for name, own in trust(db, calibrated).items():
            if (own.calibrated or own.disagrees) and evaluation.same_judge(calibrated, name):
                settled.add(name)
    return [rubric_of(evaluation.version[name]) for name in names if name not in settled]


def _graded_well(db: Database, evaluation: Evaluation, rubric: Rubric) -> list[tuple[Item, int]]:
    """Of the baseline's items, by today's judge. If it can, from a reading that never changes."""
    baseline = evaluations.get(db, evaluation.baseline_id or "")
    reading = evaluation.evaluation_id, evaluation.baseline_snapshot_id
    if evaluation.same_judge(baseline, rubric.name):
        reading = baseline.evaluation_id, baseline.snapshot_id
    return proofs.graded_well(db, *reading, rubric, POOL)


def _work(due: Plantings) -> dict[RubricName, list[Case]]:
    return {name: [one.case for one in planted] for name, planted in due.items()}


def _require_same_model(evaluation: Evaluation, runner: Runner, due: Plantings) -> None:
    for name in due:
        if runner.epochs[name] != evaluation.epochs[name]:
            raise RelevanceError(
                f"{evaluation.version[name].model} has changed since it graded evaluation "
                f"{evaluation.title}, so planted faults can't test that judge. Run the gate again."
            )
