"""The engine's Runner on a project's ledger and budget, and publishing the calls that it made."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.engine.budget import LocalBudgetCounter
from relevance_assets.engine.runner import Runner
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.project.epochs import leave_lost_epochs
from relevance_assets.project.folder import Project
from relevance_assets.project.locks import lock_models
from relevance_assets.project.observer import Observer
from relevance_assets.warehouse import calls


@contextmanager
def judging(
    project: Project,
    version: JudgeVersion,
    observer: Observer,
    *,
    charged_to: Evaluation | None = None,
    unattended: bool = False,
) -> Iterator[tuple[Runner, Ledger]]:
    """A runner to `grade` with. Its models stay locked, and its ledger open."""
    with lock_models(project, version.models, observer), project.ledger() as ledger:
        runner = new_runner(
            project, ledger, version, observer, charged_to=charged_to, unattended=unattended
        )
        yield runner, ledger


def new_runner(
    project: Project,
    ledger: Ledger,
    version: JudgeVersion,
    observer: Observer,
    *,
    charged_to: Evaluation | None = None,
    unattended: bool = False,
) -> Runner:
    """With `charged_to`, it may spend only what that evaluation has left of the budget."""
    with project.warehouse.open() as db:
        for model in leave_lost_epochs(db, ledger, version.models):
            observer.notify(
                f"The ledger lacks verdicts of {model} that earlier evaluations used, so it can't "
                "show that the model is still the same. The baseline's outputs are judged again."
            )
    runner = Runner(
        version,
        project.config.judge,
        ledger,
        root=project.root,
        evaluation_id=charged_to.evaluation_id if charged_to else None,
        budget=project.config.budget,
        unattended=unattended,
        may_wait_for_batch=True,
        progress=observer.progress,
        notify=observer.notify,
    )
    before = (charged_to.spent_dollars, charged_to.spent_requests) if charged_to else (0.0, 0)
    runner.context.meter.counter = LocalBudgetCounter(*before, total=project.spending)
    return runner


def charged(evaluation: Evaluation, runner: Runner) -> Evaluation:
    """With what the runner's requests have spent, shown of the models, and warned of."""
    dollars, requests = runner.context.meter.counter.spent()
    return replace(
        evaluation,
        spent_dollars=dollars,
        spent_requests=requests,
        epochs=runner.epochs,
        warnings=list(dict.fromkeys([*evaluation.warnings, *runner.warnings])),
    )


@contextmanager
def publishing(project: Project) -> Iterator[None]:
    """However the work ends, analysts see what it stored, and every call that it made."""
    with project.warehouse.kept_open():
        with project.warehouse.open():
            pass  # a warehouse from a newer version is refused before anything is paid
        try:
            yield
        finally:
            with project.ledger() as ledger, project.warehouse.open() as db:
                calls.copy_new(db, ledger)
            project.warehouse.publish()
