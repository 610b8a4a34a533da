"""The grades that a comparison of any two evaluations needs, beyond their own."""

import asyncio
from collections.abc import Sequence

from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.comparison import compared_snapshot
from relevance_assets.engine.runner import Runner
from relevance_assets.evaluation import canary, validation
from relevance_assets.evaluation.run import Run
from relevance_assets.present.compare import compare_stored, lacks_grades
from relevance_assets.present.drift import Drift
from relevance_assets.project.folder import Project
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
    with run.warehouse() as db:
        own, cases = (snapshots.load(db, one) for one in (evaluation.snapshot_id, snapshot_id))
    with run.judging(evaluation, charged=False) as (runner, _):
        lacking = _lacks_verdicts(runner, cases)
        if lacking and evaluation.version.id != run.judge_version().id:
            raise _judge_is_gone(evaluation)
        if _would_ask_otherwise(run, runner, evaluation):
            raise _judge_is_gone(evaluation)
        _require_epochs(evaluation, runner)
        work = dict.fromkeys(evaluation.version, cases)
        canary.check_before_comparing(run, runner, canary.Pools(own, cases))
        _require_epochs(evaluation, runner)
        if lacking and (requests := runner.estimate(work).requests):
            run.observer.notify(f"Grading the other outputs takes {requests:,} requests.")
        grading = asyncio.run(runner.grade(work))
        _require_epochs(evaluation, runner)
        validation.accept_for_comparison(run, evaluation, snapshot_id, grading.rows())


def _lacks_verdicts(runner: Runner, cases: Sequence[Case]) -> bool:
    return any(part.missing for part in runner.cache(cases).values())


def _would_ask_otherwise(run: Run, runner: Runner, evaluation: Evaluation) -> bool:
    """Whether an earlier release judged its cases with requests that this one does not make."""
    version = evaluation.version
    if all(own.rules == BUILT_IN.get(name, Rubric).rules for name, own in version.items()):
        return False
    with run.warehouse() as db:
        cases = snapshots.load(db, evaluation.snapshot_id)
    return _lacks_verdicts(runner, cases)


def _require_epochs(evaluation: Evaluation, runner: Runner) -> None:
    """The canary, or any reply, may show that the model has changed."""
    if runner.epochs != evaluation.epochs:
        raise _judge_is_gone(evaluation)


def _judge_is_gone(evaluation: Evaluation) -> RelevanceError:
    return RelevanceError(
        f"Telling the judge from the system takes the judge of {evaluation.title}, which is no "
        "longer the one in use. Run those outputs again, or end the comparison with an "
        "evaluation by today's judge."
    )
