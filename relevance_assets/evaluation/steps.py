"""The steps of an evaluation, in one table. Dagster's assets are made from it.

A step takes its evaluation's id from its parents. Its results pass through the warehouse.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from relevance_assets.domain.evaluations import Evaluation, EvaluationId, Stage
from relevance_assets.evaluation import canary, complete, inputs, judging, labels, validation
from relevance_assets.evaluation.handover import Refusal
from relevance_assets.evaluation.measure import measure
from relevance_assets.evaluation.regeneration import regenerate
from relevance_assets.evaluation.run import Run
from relevance_assets.quality import Check
from relevance_assets.quality.failures import require
from relevance_assets.warehouse.database import release_memory
from relevance_assets.web.report.files import update_reports


@dataclass(frozen=True)
class Step:
    name: str  # of its asset, and of the table that it fills
    function: Callable[..., Evaluation]  # takes the run, then each parent's evaluation id
    parents: tuple[str, ...] = ()
    after: tuple[str, ...] = ()  # steps that come first, but hand it nothing
    also: tuple[str, ...] = ()  # further tables that it fills, each an asset too
    stage: Stage | None = None  # to which it brings the evaluation
    suite: Callable[..., list[Check]] | None = None  # a failure stops the run

    @property
    def assets(self) -> tuple[str, ...]:
        return self.name, *self.also

    def perform(self, run: Run, ids: Mapping[str, EvaluationId]) -> tuple[Evaluation, list[Check]]:
        """`ids` has the evaluation that each parent handed on."""
        release_memory()
        with _naming_steps():
            evaluation = self.function(run, *(ids[parent] for parent in self.parents))
        release_memory()
        return evaluation, self.suite(run, evaluation) if self.suite else []


def _report(run: Run, drift: EvaluationId, calibration: EvaluationId) -> Evaluation:
    """It draws no page. That is left to whoever wants to see one."""
    evaluation = complete.to_report(run, drift, calibration)
    update_reports(run.project, evaluation)
    return evaluation


# Each comes after its parents.
STEPS = (
    Step(
        "golden_dataset", inputs.store_dataset, also=("passages",), suite=validation.check_dataset
    ),
    Step("judge_version", inputs.store_judge),
    Step("labels", labels.store_labels, ("golden_dataset",), also=("all_labels",)),
    Step("judge_canary", canary.check_judge, ("golden_dataset", "judge_version"), stage="probed"),
    Step(
        "judge_scores",
        judging.judge,
        ("judge_canary", "golden_dataset", "judge_version"),
        stage="judged",
        suite=validation.check_scores,
    ),
    Step(
        "validated_scores",
        validation.accept_scores,
        ("judge_scores",),
        also=("scores",),
        stage="validated",
    ),
    Step("case_metrics", measure, ("validated_scores",), stage="measured"),
    # Labels belong to the dataset, not to an evaluation, so these two need no id from `labels`.
    Step("calibration_reports", labels.calibrate, ("validated_scores",), after=("labels",)),
    Step("review_queue", labels.build_queue, ("validated_scores",), after=("labels",)),
    Step("regenerations", regenerate, ("validated_scores",)),
    Step("drift_reports", complete.report_drift, ("case_metrics",), stage="complete"),
    Step("report", _report, ("drift_reports", "calibration_reports")),
)


def run_steps(
    run: Run, only: Collection[str] = (), ids: dict[str, EvaluationId] | None = None
) -> Evaluation:
    """Every step, or `only` these, in order and without Dagster. Returns the last one's evaluation.

    `ids` has the evaluation that each step last handed on, and is kept up to date.
    """
    ids = {} if ids is None else ids
    for step in STEPS:
        if step.name in only or not only:
            evaluation, checks = step.perform(run, ids)
            ids[step.name] = evaluation.evaluation_id
            require(checks)
    return evaluation


@contextmanager
def _naming_steps() -> Iterator[None]:
    """A refusal knows which stages its evaluation lacks, and this table which steps reach them."""
    try:
        yield
    except Refusal as refused:
        names = [s.name for s in STEPS if s.name in refused.steps or s.stage in refused.stages]
        raise Refusal(refused.problem, *names) from None
