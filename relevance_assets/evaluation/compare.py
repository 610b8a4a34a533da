"""The grades that a comparison of any two evaluations needs, beyond their own."""

import asyncio

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.comparison import compared_snapshot
from relevance_assets.engine.rows import score_rows
from relevance_assets.evaluation import canary, validation
from relevance_assets.evaluation.run import Run
from relevance_assets.present.compare import compare_stored, lacks_grades
from relevance_assets.present.drift import Drift
from relevance_assets.project.folder import Project
from relevance_assets.project.locks import lock_models
from relevance_assets.project.observer import Observer
from relevance_assets.rubrics import BUILT_IN, Rubric
from relevance_assets.warehouse import snapshots


def compare(project: Project, before: Evaluation, after: Evaluation, observer: Observer) -> Drift:
    """Where the judges differ, this first has the later one grade the earlier outputs."""
    if lacks_grades(project, before, after):
        with Run(project, after.dataset, "", observer=observer).exclusive() as run:
            _rescore(run, after, compared_snapshot(before, after))
    return compare_stored(project, before, after)


def _rescore(run: Run, evaluation: Evaluation, snapshot_id: str) -> None:
    """Have a past evaluation's judge grade other outputs, and keep the scores beside its own."""
    project, version = run.project, evaluation.version
    with run.warehouse() as db:
        cases = snapshots.load(db, snapshot_id)
    with lock_models(project, version.models, run.observer), project.ledger() as ledger:
        runner = run.runner(ledger, version)
        lacking = any(part.missing for part in runner.cache(cases).values())
        in_use = not lacking or version.id == run.judge_version().id
        if any(own.rules != BUILT_IN.get(name, Rubric).rules for name, own in version.items()):
            # An earlier release judged it. That matters if we would ask otherwise about its cases.
            with run.warehouse() as db:
                own_cases = snapshots.load(db, evaluation.snapshot_id)
            in_use &= not any(part.missing for part in runner.cache(own_cases).values())
        if in_use and runner.epochs == evaluation.epochs:
            canary.probe(
                run, runner, dict.fromkeys(version, cases), evaluation.snapshot_id, compares=True
            )
        if in_use and runner.epochs == evaluation.epochs:
            if lacking and (requests := runner.estimate(cases).requests):
                run.observer.notify(f"Grading the other outputs takes {requests:,} requests.")
            judged = asyncio.run(runner.judge(cases))
            if runner.epochs == evaluation.epochs:
                rows = score_rows(judged, version)
                return validation.accept_for_comparison(run, evaluation, snapshot_id, rows)
    raise RelevanceError(
        f"Telling the judge from the system takes the judge of {evaluation.title}, which is no "
        "longer the one in use. Run those outputs again, or end the comparison with an "
        "evaluation by today's judge."
    )
