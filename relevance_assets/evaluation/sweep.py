"""A sweep: a trial for each combination of settings, on one budget, then a recommendation."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from relevance_assets import sources
from relevance_assets.domain.calls import Usage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, EvaluationId, new_id, now
from relevance_assets.domain.keys import digest
from relevance_assets.domain.sweeps import Choice, Sweep, Trial, name_of
from relevance_assets.drift import quality
from relevance_assets.drift.recommend import Standing, recommend
from relevance_assets.drift.settings import Settings
from relevance_assets.evaluation import dry_run, inputs
from relevance_assets.evaluation.pairing import remote_models
from relevance_assets.evaluation.run import Options, Run
from relevance_assets.present import sweep as words
from relevance_assets.present.caveats import caveats
from relevance_assets.present.summary import Summary, summarize
from relevance_assets.project.folder import Project
from relevance_assets.sources.systems import NoOutputsError
from relevance_assets.warehouse import snapshots, sweeps
from relevance_assets.warehouse.database import Database

Evaluate = Callable[[Project, Options], EvaluationId]


class Cost(NamedTuple):
    trials: int
    cases: int
    of_a_trial: Usage  # if none of its outputs has been judged
    rests_on: str | None  # what stood in for the system's outputs


@dataclass(frozen=True)
class Grid:
    project: Project
    dataset: str
    values: Mapping[str, Sequence[Any]]  # by setting
    options: Options

    @property
    def size(self) -> int:
        return math.prod(map(len, self.values.values()))

    def __iter__(self) -> Iterator[Choice]:
        return (dict(zip(self.values, one, strict=True)) for one in product(*self.values.values()))

    def trial(self, settings: Choice) -> tuple[Project, Options]:
        """It is compared with no baseline, whose outputs each trial would have judged again."""
        project, own = self.project.after_spending(), self.project.system
        system = replace(own, settings={**own.settings, **settings})
        changes = {"compare": False, "name": name_of(settings)}
        return replace(project, system=system), self.options.model_copy(update=changes)

    def cost(self) -> Cost:
        """It asks the system nothing, and sends nothing."""
        project, options = self.trial(next(iter(self)))
        run = Run(project, self.dataset, "", options)
        cases = len(inputs.sample(sources.read(run.source, project.root).cases, options.limit))
        if not remote_models(run.judge_version(weights=False)):
            return Cost(self.size, cases, Usage(), None)
        found = dry_run.estimate(run)
        return Cost(self.size, cases, found.if_all_new.total, found.rests_on)


def run_sweep(grid: Grid, evaluate: Evaluate, notify: Callable[[str], None]) -> tuple[Sweep, Usage]:
    """A setting with which the system fails on every query costs its own trial alone."""
    trials, summaries = [], []
    for number, settings in enumerate(grid, 1):
        notify(f"Trial {number} of {grid.size}: {name_of(settings)}")
        try:
            made = evaluate(*grid.trial(settings))
        except NoOutputsError as error:
            notify(str(error))
            trials.append(Trial(settings=settings, reason=f"Your system gave no output. {error}"))
            continue
        summaries.append(summarize(grid.project, made))
        _require_alike(summaries[0].evaluation, summaries[-1].evaluation)
        trials.append(Trial(settings=settings, evaluation_id=made))
    if not summaries:
        raise RelevanceError("Your system gave no output with any of these settings.")
    by_id = {one.evaluation.evaluation_id: one for one in summaries}
    with grid.project.warehouse.open() as db:
        rules = summaries[0].settings
        decided = _decided(db, rules, summaries)
        trials = [
            _completed(db, one, by_id[own], decided[own]) if (own := one.evaluation_id) else one
            for one in trials
        ]
        sweeps.save(db, sweep := Sweep(new_id(), grid.dataset, now(), trials))
    grid.project.warehouse.publish()
    paid = (one.usage for one in summaries)
    return sweep, sum(
        (Usage(p.requests, p.input_tokens, p.output_tokens, p.cost) for p in paid), Usage()
    )


def _require_alike(first: Evaluation, later: Evaluation) -> None:
    changed = "The judge" if not later.same_judge(first) else None
    if later.files_digest != first.files_digest:
        changed = "The dataset"
    if changed:
        raise RelevanceError(
            f"{changed} changed during the sweep, so its trials can't be compared. Run it again: "
            "every verdict that still holds is reused."
        )


def _decided(db: Database, rules: Settings, summaries: Sequence[Summary]) -> dict[str, Standing]:
    measured = quality.measure(db, rules, [one.evaluation for one in summaries])
    return {one.measured.evaluation.evaluation_id: one for one in recommend(db, rules, measured)}


def _completed(db: Database, trial: Trial, summary: Summary, standing: Standing) -> Trial:
    evaluation, measured, gap = summary.evaluation, standing.measured, standing.gap
    return replace(
        trial,
        outcome=standing.outcome,
        reason=words.reason(standing.findings, evaluation, measured.quality_metrics),
        best=standing.best,
        recommended=standing.recommended,
        quality=measured.quality,
        gap_low=gap.low if gap else None,
        gap_high=gap.high if gap else None,
        context_size=measured.context_size,
        means=measured.means,
        quality_metrics=measured.quality_metrics,
        cases=evaluation.cases,
        failing_cases=summary.fixes.failing,
        coverage=evaluation.coverage,
        outputs_key=digest(list(snapshots.cases(db, evaluation.snapshot_id)["outputs_key"])),
        warnings=[*caveats(summary), *evaluation.warnings],
    )
