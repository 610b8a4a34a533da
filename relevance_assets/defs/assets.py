"""A dataset's assets: the tables that the steps in `evaluation/steps.py` fill, and the report.

One op makes them all. So under any executor an evaluation has one process and holds its lock
throughout, and a team's own assets start only once its rows are published.
"""

# Dagster reads a return type as the op's outputs.
# mypy: disable-error-code="no-untyped-def"

import inspect
import warnings
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd

from relevance_assets import config
from relevance_assets.defs import checks, io_manager, metadata
from relevance_assets.defs.freshness import freshness_policy
from relevance_assets.defs.materializing import materialize
from relevance_assets.defs.resources import CASES_FILE, JOBS_OF, Dataset, as_dagster_failure
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation.steps import STEPS, Step
from relevance_assets.project.frames import save_cases
from relevance_assets.text.plain import prose
from relevance_assets.warehouse.tables import VIEWS, tables

_REPORT = "One page to read or send: the finding first, then the evidence, down to the passage."
_KINDS = {"judge_canary": "openai", "judge_scores": "openai", "report": "html"}


def assets(dataset: Dataset) -> list[dg.AssetsDefinition]:
    @dg.multi_asset(
        name=dataset.op_name,
        description=f"Evaluates dataset {dataset.name}.",
        specs=[_spec(dataset, step, name) for step in STEPS for name in step.assets],
        check_specs=checks.specs(dataset),
        can_subset=True,
        required_resource_keys={dataset.resource},
    )
    def evaluation(context: dg.AssetExecutionContext):
        with as_dagster_failure():
            yield from materialize(dataset, context)

    return [_cases_file(dataset, dataset.cases), evaluation] if dataset.cases else [evaluation]


def _cases_file(dataset: Dataset, upstream: dg.AssetKey) -> dg.AssetsDefinition:
    """An op of its own, so that a run of our later assets need not load the DataFrame."""

    @dg.asset(
        key=dataset.key(CASES_FILE),
        ins={"cases": dg.AssetIn(upstream)},
        description="The upstream asset's rows, saved as the dataset's file.",
        group_name=dataset.group,
        owners=dataset.owners,
        kinds={"file"},
        partitions_def=dataset.partitions,
        automation_condition=dg.AutomationCondition.eager(),
    )
    def save(context: dg.AssetExecutionContext, cases: pd.DataFrame) -> None:
        with as_dagster_failure():
            if dataset.partitions and not _has_same_days(context):
                raise RelevanceError(
                    f"Dataset {dataset.name} is daily, so {upstream.to_user_string()} needs a "
                    "partition for each day too, or every day would get the same cases."
                )
            project = dataset.reload().on(dataset.name, dataset.day_of(context.run))
            path = save_cases(project, dataset.name, cases)
        shown = {"path": dg.MetadataValue.path(path), "dagster/row_count": len(cases)}
        context.add_output_metadata(shown)

    return save


def _has_same_days(context: dg.AssetExecutionContext) -> bool:
    try:
        given = context.asset_partitions_time_window_for_input("cases")
    except ValueError:  # it has no partitions, or not by time
        return False
    return bool(given == context.partition_time_window)


def _spec(dataset: Dataset, step: Step, name: str) -> dg.AssetSpec:
    table, own = tables().get(name), [dataset.key(parent) for parent in _parents(step, name)]
    description = table.description if table else _REPORT
    if dataset.mistake:
        description = f"**It can't run until this is mended:** {prose(dataset.mistake)}"
    is_validated = step.suite and name == step.name
    kinds = ("duckdb" if table else None, is_validated and "greatexpectations", _KINDS.get(name))
    shown = {}
    if dataset.browsed:  # the columns' types take most of a second to work out
        shown = metadata.of_table(dataset, name) if table else {}
        shown["dagster/code_references"] = _code(dataset, step, name)
    policy = None
    if step.stage == "complete":
        policy = freshness_policy(dataset.schedule, dataset.config.timezone)
    return dg.AssetSpec(
        dataset.key(name),
        deps=own or dataset.upstream,
        description=description,
        group_name=dataset.group,
        owners=dataset.owners,
        kinds={kind for kind in kinds if kind},
        metadata=shown,
        partitions_def=dataset.partitions,
        automation_condition=_condition(dataset, is_first=not own) if dataset.upstream else None,
        freshness_policy=policy,
        skippable=True,
    ).with_io_manager_key(io_manager.KEY)


def _parents(step: Step, name: str) -> list[str]:
    """The tables that its columns come from, and the steps that must come first."""
    table = tables().get(name)
    sources = {source for column in table.columns for source, _ in column.sources} if table else ()
    earlier = (*step.parents, *step.after) if name == step.name else (step.name,)
    # A step's further tables come after its first, which so needs no edge of its own.
    implied = {one.name for one in STEPS if set(one.also) & set(sources)}
    return sorted({*sources, *(set(earlier) - implied)})


def _condition(dataset: Dataset, *, is_first: bool) -> dg.AutomationCondition[Any]:
    """The later assets only join the run of the first. Alone, they would have nothing new."""
    when = dg.AutomationCondition
    if not is_first:
        return when.any_deps_match(when.will_be_requested()).with_label("with its parents")
    # Our own jobs save the cases too. After a trial, that must not start a real run.
    by_our_jobs = when.all_new_updates_have_run_tags(tag_values={JOBS_OF: dataset.slug})
    return when.eager().replace(
        "newly_updated_without_root",
        when.newly_updated() & ~when.executed_with_root_target() & ~by_our_jobs,
    )


def _code(dataset: Dataset, step: Step, name: str) -> dg.CodeReferencesMetadataValue:
    places = {
        "step": (Path(inspect.getfile(step.function)), step.function.__code__.co_firstlineno),
        "view": (VIEWS / f"{name}.sql", 1),
        "config": (dataset.project.root / config.FILE_NAME, 1),
    }
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        return dg.CodeReferencesMetadataValue(
            code_references=[
                dg.LocalFileCodeReference(file_path=str(path), line_number=line, label=label)
                for label, (path, line) in places.items()
                if path.exists()
            ]
        )
