"""What a dataset's definitions are built from, and the run that its assets are part of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import dagster as dg
from pydantic import ValidationError

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation.run import Options, Run
from relevance_assets.present.summary import Summary
from relevance_assets.project.folder import Project
from relevance_assets.project.observer import Observer

# Run tags, which the UI shows in its lists of runs.
REASON = "relevance/reason"
DATASET = "relevance/dataset"
UNATTENDED = "relevance/unattended"
GATED = "relevance/gated"
NAME = "relevance/name"
MODEL = "relevance/model"
EXPERIMENT = "relevance/experiment"
JOBS_OF = "relevance/jobs_of"  # on the runs of a dataset's own jobs
# Dagster's own.
PARTITION, BACKFILL, AUTOMATED = "dagster/partition", "dagster/backfill", "dagster/auto_materialize"

CASES_FILE = "cases_file"
EACH_MORNING = "0 6 * * *"


class RunOptions(dg.Config, Options):
    """The options, as the Launchpad shows them."""


@dataclass(frozen=True)
class Dataset:
    name: str
    project: Project  # as it was when the definitions were loaded
    reload: Callable[[], Project]  # as it is now
    observer: Observer | None = None  # by default, the run's log
    browsed: bool = True  # False where no UI loads these definitions
    on_summary: Callable[[Summary], None] = lambda _: None  # told what a run found
    mistake: str | None = None  # in the config, when they were loaded
    # Its place in a team's own project.
    deps: Sequence[dg.AssetKey] = ()
    cases: dg.AssetKey | None = None  # the asset whose DataFrame has them
    key_prefix: Sequence[str] = ()
    group_name: str | None = None
    owners: Sequence[str] = ()

    @property
    def slug(self) -> str:
        """The name as Dagster allows it for a group, job or sensor."""
        return "_".join([*self.key_prefix, self.name]).replace("-", "_")

    @property
    def resource(self) -> str:
        return f"relevance_{self.slug}"

    @property
    def op_name(self) -> str:
        return f"relevance__{self.slug}"

    @property
    def group(self) -> str:
        return self.group_name or self.slug

    @property
    def upstream(self) -> list[dg.AssetKey]:
        """What an evaluation runs after."""
        return [*self.deps, self.key(CASES_FILE)] if self.cases else [*self.deps]

    @property
    def config(self) -> DatasetConfig:
        return self.project.section(self.name)

    @property
    def schedule(self) -> str | None:
        needs_one = self.config.start_date and not self.upstream
        return self.config.schedule or (EACH_MORNING if needs_one else None)

    @cached_property
    def partitions(self) -> dg.DailyPartitionsDefinition | None:
        if (first := self.config.start_date) is None:
            return None
        return dg.DailyPartitionsDefinition(first.isoformat(), timezone=self.config.timezone)

    def key(self, table: str) -> dg.AssetKey:
        return dg.AssetKey([*self.key_prefix, self.name, table])

    def job_name(self, *, drift: bool) -> str:
        return f"{self.slug}_{'drift' if drift else 'evaluate'}"

    def day_of(self, run: dg.DagsterRun) -> date | None:
        key = run.tags.get(PARTITION) if self.partitions else None
        return date.fromisoformat(key) if key else None


def run_resource(dataset: Dataset) -> dg.ResourceDefinition:
    return dg.ResourceDefinition(
        lambda context: context.resource_config,
        config_schema=RunOptions.to_config_schema().as_field(),
        description=f"One run of {dataset.name}. Its options try another judge or other outputs.",
    )


def is_unattended(run: dg.DagsterRun) -> bool:
    return UNATTENDED in run.tags or AUTOMATED in run.tags


def requested(dataset: Dataset, context: dg.AssetExecutionContext) -> Run:
    given, tags = dict(getattr(context.resources, dataset.resource)), context.run.tags
    if given.get("trial") is None:
        given["trial"] = bool(given.get("outputs"))
    if context.run.job_name == dataset.job_name(drift=True):
        given["probe"] = "always"
    reason = tags.get(REASON) or _dagsters_reason(tags)
    if reason:
        context.log.info(reason)
    project, day = dataset.reload(), dataset.day_of(context.run)
    if bool(project.section(dataset.name).start_date) != bool(dataset.partitions):
        raise RelevanceError(
            f"Dataset {dataset.name} has gained or lost its start_date. Reload the definitions."
        )
    if dataset.partitions and context.selected_asset_keys and not day:
        raise RelevanceError(f"Dataset {dataset.name} is daily. Choose one partition for each run.")
    return Run(
        project.on(dataset.name, day) if day else project,
        dataset.name,
        context.run.run_id,
        _options(given),
        dataset.observer or _in_the_log(context),
        reason=reason,
        unattended=is_unattended(context.run),
        gated=GATED in tags,
        in_backfill=BACKFILL in tags,
    )


def _dagsters_reason(tags: Mapping[str, str]) -> str | None:
    if AUTOMATED in tags:
        return "An upstream asset was materialized."
    return "A backfill." if BACKFILL in tags else None


def _in_the_log(context: dg.AssetExecutionContext) -> Observer:
    told = set[tuple[int, int]]()

    def progress(done: int, total: int) -> None:
        if total and (tenth := (done * 10 // total, total)) not in told:
            told.add(tenth)
            context.log.info(f"Judged {done:,} of {total:,}")

    return Observer(context.log.info, progress)


def _options(given: Mapping[str, Any]) -> Options:
    try:
        return Options(**given)
    except ValidationError as error:
        problems = [
            f"The run's config has {one['loc'][0]}: {one['input']}, but it "
            f"{one['msg'].removeprefix('Input ')}. Correct it in the Launchpad, or leave it out."
            for one in error.errors()
        ]
        raise RelevanceError("\n".join(problems)) from None


@contextmanager
def as_dagster_failure() -> Iterator[None]:
    """A user's problem is the failure's description. Retrying would only meet it again."""
    try:
        yield
    except RelevanceError as error:
        raise dg.Failure(str(error), allow_retries=False) from error
