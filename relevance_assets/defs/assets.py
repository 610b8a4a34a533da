"""A dataset's assets: one for each step in `evaluation/steps.py`, with what Dagster shows of it.

An asset takes the evaluation's id from its parents, and hands it on to its children.
"""

# Dagster reads a return type as the only output, and so refuses one on an asset with a check.
# mypy: disable-error-code="no-untyped-def"

from dataclasses import replace
from typing import Any

import dagster as dg

from relevance_assets.defs import io_manager, metadata, reports, sharding
from relevance_assets.defs.freshness import freshness_policy
from relevance_assets.defs.resources import Dataset
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.domain.keys import digest
from relevance_assets.evaluation.run import Run
from relevance_assets.evaluation.steps import STEPS, Step
from relevance_assets.project.reports import report_path
from relevance_assets.warehouse.tables import tables

_REPORT = "One page to read or send: the finding first, then the evidence, down to the passage."
_SUITES = {
    "golden_dataset": "The cases and their passages have the expected schema, keys and labels.",
    "judge_scores": (
        "Every item sent has one row, with a valid grade and a rationale, or a failure's cause."
    ),
}
_NO_ALERTS = "No drift, changed judge, crossed threshold or low coverage stands."
_GATE = "The gate's verdict. Unless a gate started the run, it asks for no baseline or calibration."
_KINDS = {"judge_canary": "openai", "judge_scores": "openai", "report": "html"}


def assets(dataset: Dataset) -> list[dg.AssetsDefinition]:
    return [_asset(dataset, step) for step in STEPS]


def _asset(dataset: Dataset, step: Step) -> dg.AssetsDefinition:
    table = tables().get(step.name)
    kinds = ("duckdb" if table else None, step.suite and "greatexpectations", _KINDS.get(step.name))

    define = dg.asset(
        key=dataset.key(step.name),
        ins={parent: dg.AssetIn(dataset.key(parent), dagster_type=str) for parent in step.parents},
        deps=[dataset.key(name) for name in step.after],
        group_name=dataset.slug,
        description=table.description if table else _REPORT,
        kinds={kind for kind in kinds if kind},
        metadata=metadata.of_table(dataset, step.name) if table else None,
        required_resource_keys={dataset.resource},
        io_manager_key=io_manager.KEY,
        **_settings(dataset, step),
    )

    def asset(context: dg.AssetExecutionContext, **parents):
        with dataset.step(context) as run:
            run = replace(run, workers=sharding.workers_of(run))
            made, checks = step.perform(run, parents)
            if step.name == "judge_version":
                context.instance.add_run_tags(run.run_id, metadata.run_tags(made))
            return _result(run, step, made, [metadata.of_checks(checks)] if step.suite else [])

    defined: dg.AssetsDefinition = define(asset)
    return defined


def _settings(dataset: Dataset, step: Step) -> dict[str, Any]:
    key = dataset.key(step.name)
    if step.suite:
        suite = dg.AssetCheckSpec(
            "great_expectations", asset=key, description=_SUITES[step.name], blocking=True
        )
        return {"check_specs": [suite]}
    if step.stage == "complete":
        return {
            "check_specs": [dg.AssetCheckSpec("no_alerts", asset=key, description=_NO_ALERTS)],
            "freshness_policy": freshness_policy(dataset.project.dataset(dataset.name)),
            # The evaluation shows once it is complete, so its other tables go first.
            "op_tags": {"dagster/priority": -1},
        }
    if step.name == "report":
        return {"check_specs": [dg.AssetCheckSpec("gate", asset=key, description=_GATE)]}
    return {"dagster_type": str}


def _result(
    run: Run, step: Step, made: Evaluation, checks: list[dg.AssetCheckResult]
) -> dg.MaterializeResult[EvaluationId]:
    if step.name == "report":
        path = report_path(run.project, made)
        link = dg.MetadataValue.url(reports.link(run.project, path))
        shown = {"report": link, "path": dg.MetadataValue.path(path)}
        return metadata.result(made, shown, checks=[metadata.of_gate(run, made)])
    if step.stage == "complete":
        checks = [metadata.of_alerts(run, made)]
    return metadata.materialized(run, made, step.name, _data_version(step, made), checks)


def _data_version(step: Step, made: Evaluation) -> str | None:
    """For the assets whose content can be the same in two evaluations."""
    match step.name:
        case "golden_dataset" | "labels":
            return made.snapshot_id
        case "judge_version":
            return made.version.id
        case "judge_canary":
            return digest(made.version.id, made.epochs)[:12]
    return None
