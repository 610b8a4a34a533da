"""How a step takes over the evaluation that its parent hands it, and when it must refuse.

In a partial run, the parent's evaluation comes from an earlier run. Going on with it is honest
only while it is unfinished, and while its cases and its judge are still those of the project.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import STAGES, Evaluation, EvaluationId, Stage
from relevance_assets.evaluation.run import Run
from relevance_assets.project.watching import files_digest
from relevance_assets.text.plain import listed
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.database import Database

DATASET, JUDGE = "golden_dataset", "judge_version"


class Refusal(RelevanceError):
    """A step can't go on until the run has these `steps` too, and those that reach `stages`."""

    def __init__(self, problem: str, *steps: str, stages: Collection[Stage] = ()) -> None:
        advice = f" Run again with {listed(steps)} in the selection." if steps else ""
        super().__init__(problem + advice)
        self.problem, self.steps, self.stages = problem, steps, stages


def to_read(db: Database, evaluation_id: EvaluationId, stage: Stage) -> Evaluation:
    """For a step that may also work on a complete evaluation."""
    evaluation = evaluations.stored(db, evaluation_id)
    if evaluation is None:
        problem = f"Evaluation {evaluation_id} is no longer in the warehouse."
        raise Refusal(problem, DATASET, JUDGE, stages=_up_to(stage))
    if lacking := [at for at in _up_to(stage) if not evaluation.has_reached(at)]:
        raise Refusal(f"Evaluation {evaluation_id} has not been {stage} yet.", stages=lacking)
    return evaluation


def to_continue(db: Database, run: Run, evaluation_id: EvaluationId, stage: Stage) -> Evaluation:
    """For a step that adds to an evaluation which has reached `stage`."""
    evaluation, stages = to_read(db, evaluation_id, stage), _up_to(stage)
    if evaluation.stage == "complete":
        problem = f"Evaluation {evaluation.title} is complete, and so never changes."
        raise Refusal(problem, DATASET, JUDGE, stages=stages)
    if evaluation.run_id == run.run_id:
        return evaluation
    require_same_dataset(run, evaluation, stages)
    require_same_judge(run, evaluation, stages)
    last = evaluations.latest(db, run.dataset, evaluation.day)
    if last and last.created_at > evaluation.created_at:
        problem = f"Evaluation {evaluation.title} was left unfinished, and {last.title} is newer."
        raise Refusal(problem, DATASET, JUDGE, stages=stages)
    return adopted(run, evaluation)


def adopted(run: Run, evaluation: Evaluation) -> Evaluation:
    """An earlier run's evaluation as this run's, which has a budget of its own."""
    return replace(
        evaluation,
        run_id=run.run_id,
        name=run.options.name or evaluation.name,
        meta={**evaluation.meta, **run.options.meta},
        experiment=evaluation.experiment or bool(run.options.trial),
        spent_dollars=0.0,
        spent_requests=0,
    )


def advance(db: Database, evaluation: Evaluation, stage: Stage, **changes: Any) -> Evaluation:
    """Record that a step is done. If it was done again, the steps after it are due again too."""
    assert evaluation.stage != "complete"
    return evaluations.save(db, replace(evaluation, stage=stage, **changes))


def require_same_dataset(run: Run, evaluation: Evaluation, stages: Collection[Stage] = ()) -> None:
    """`stages`: those that a new evaluation would have to reach first."""
    outputs = run.outputs_from
    if (outputs, run.options.limit) != (evaluation.outputs_from, evaluation.sample_size):
        problem = f"{DATASET} was last read with other outputs or another limit than this run's."
        raise Refusal(problem, DATASET, stages=stages)
    if not outputs and evaluation.files_digest != files_digest(run.project, run.dataset):
        raise Refusal(f"The dataset has changed since {DATASET} read it.", DATASET, stages=stages)


def require_same_judge(run: Run, evaluation: Evaluation, stages: Collection[Stage] = ()) -> None:
    before, today = evaluation.version, run.judge_version()
    if before.fingerprint != today.fingerprint or today.changes(before):
        raise Refusal(f"The judge has changed since {JUDGE} recorded it.", JUDGE, stages=stages)


def _up_to(stage: Stage) -> tuple[Stage, ...]:
    return STAGES[: STAGES.index(stage) + 1]
