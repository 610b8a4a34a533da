"""Performs the steps that a Dagster run has selected, and then tells Dagster what came of them.

It tells only once the warehouse is published, so nothing reacts to rows that it can't read yet.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import dagster as dg

from relevance_assets.defs import checks, metadata, sharding
from relevance_assets.defs.io_manager import handed_on
from relevance_assets.defs.resources import DATASET, Dataset, requested
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.evaluation import handover
from relevance_assets.evaluation.run import Run
from relevance_assets.evaluation.steps import STEPS, Step
from relevance_assets.present.summary import summarize
from relevance_assets.quality.failures import require
from relevance_assets.sources.reading import BadRows
from relevance_assets.web.report.files import write_report

Result = dg.MaterializeResult[EvaluationId] | dg.AssetCheckResult
_STEPS = {step.name: step for step in STEPS}


def materialize(dataset: Dataset, context: dg.AssetExecutionContext) -> Iterator[Result]:
    context.instance.add_run_tags(context.run.run_id, {DATASET: dataset.name})
    run = requested(dataset, context)
    work = _Work(dataset, context, replace(run, workers=sharding.workers_of(run)))
    try:
        if steps := work.selected_steps():
            with run.exclusive():
                for step in steps:
                    work.perform(step)
    except Exception:
        yield from work.results()  # a later run can go on from these
        raise
    yield from work.results()
    yield from work.other_checks()
    work.tell_of_trial()


class _Work:
    def __init__(self, dataset: Dataset, context: dg.AssetExecutionContext, run: Run) -> None:
        self._dataset, self._context, self._run = dataset, context, run
        self._ids: dict[str, EvaluationId] = {}  # what this run's steps have handed on
        self._made: dict[str, dg.MaterializeResult[EvaluationId]] = {}  # by asset
        self._checked: dict[str, dg.AssetCheckResult] = {}  # by asset
        self._is_experiment = run.is_experiment()

    def selected_steps(self) -> list[Step]:
        return [step for step in STEPS if any(map(self._is_selected, step.assets))]

    def perform(self, step: Step) -> None:
        context, run = self._context, self._run
        context.log.info(f"Step {step.name}")
        ids = {parent: self._handed_on(_STEPS[parent]) for parent in step.parents}
        try:
            made, suite = step.perform(run, ids)
        except BadRows as refused:
            self._checked[handover.DATASET] = checks.of_refused(refused)
            raise
        self._ids[step.name] = made.evaluation_id
        if step.name == handover.JUDGE:
            context.instance.add_run_tags(run.run_id, metadata.run_tags(made))
        for name in filter(self._is_selected, step.assets):
            if name == "report":
                self._made[name] = self._report(made)
            elif self._shows(name):
                self._made[name] = metadata.of_rows(run, made, name)
        if step.name in checks.CHECKS and (step.suite or self._shows(step.name)):
            self._checked[step.name] = checks.of_step(run, step, made, suite)
        require(suite)

    def _report(self, made: Evaluation) -> dg.MaterializeResult[EvaluationId]:
        """A command has somebody waiting for it, who can ask for the file. Other runs write it."""
        dataset, run = self._dataset, self._run
        summary = summarize(run.project, made.evaluation_id)
        dataset.on_summary(summary)
        file = write_report(run.project, made.evaluation_id) if dataset.browsed else None
        return metadata.of_report(dataset, run, summary, file)

    def results(self) -> Iterator[Result]:
        for name, made in self._made.items():
            if self._shows(name):
                yield made._replace(asset_key=self._dataset.key(name))
        for name, check in self._checked.items():
            if self._shows(name) and self._is_wanted(name):
                yield self._named(check, name)
            elif not check.passed:
                self._context.log.warning(f"{name}: {check.metadata['problems'].value}")

    def tell_of_trial(self) -> None:
        if self._is_experiment and "report" in self._made:
            self._context.log.info("This was a trial, which leaves the assets as they are.")
            for line in metadata.as_lines(self._made["report"]):
                self._context.log.info(line)

    def other_checks(self) -> Iterator[dg.AssetCheckResult]:
        """Those that were selected alone, or that a trial would otherwise leave as "skipped"."""
        for name in checks.CHECKS:
            is_told = name in self._checked and self._shows(name)
            if is_told or not self._is_wanted(name):
                continue
            if not self._is_selected(name):
                yield self._named(self._alone(_STEPS[name]), name)
                continue
            with suppress(handover.Refusal):  # there has been no real run yet
                step, evaluation = _STEPS[name], self._materialized(_STEPS[name])
                # A blocking check would fail this run for another one's rows.
                if not step.suite or evaluation.has_reached("validated"):
                    yield self._named(self._again(step, evaluation, again=False), name)

    def _alone(self, step: Step) -> dg.AssetCheckResult:
        refused = checks.of_file(self._run) if step.name == handover.DATASET else None
        return refused or self._again(step, self._materialized(step), again=True)

    def _again(self, step: Step, evaluation: Evaluation, *, again: bool) -> dg.AssetCheckResult:
        suite = step.suite(self._run, evaluation, again) if step.suite else []
        found = checks.of_step(self._run, step, evaluation, suite)
        about = f"Of the asset's latest evaluation, {evaluation.evaluation_id}, not of this run:"
        return found if again else found._replace(description=f"{about}\n\n{found.description}")

    def _shows(self, name: str) -> bool:
        """An experiment is not what the assets hold. Of a gate's candidate, only the verdict is."""
        return not self._is_experiment and (name == "report" or not self._run.gated)

    def _materialized(self, step: Step) -> Evaluation:
        with self._run.warehouse() as db:
            return handover.to_read(db, self._last_id(step), "started")

    def _handed_on(self, step: Step) -> EvaluationId:
        return self._ids.get(step.name) or self._last_id(step)

    def _last_id(self, step: Step) -> EvaluationId:
        day = self._dataset.day_of(self._context.run)
        keys = [self._dataset.key(name) for name in step.assets]
        return handed_on(self._context.instance, self._context.run, keys, str(day) if day else None)

    def _is_selected(self, name: str) -> bool:
        return self._dataset.key(name) in self._context.selected_asset_keys

    def _is_wanted(self, name: str) -> bool:
        """Whether the run has selected this asset's check."""
        return self._check_key(name) in self._context.selected_asset_check_keys

    def _check_key(self, name: str) -> dg.AssetCheckKey:
        return dg.AssetCheckKey(self._dataset.key(name), checks.CHECKS[name][0])

    def _named(self, check: dg.AssetCheckResult, name: str) -> dg.AssetCheckResult:
        key = self._check_key(name)
        return check._replace(asset_key=key.asset_key, check_name=key.name)
