"""What a dataset's assets are given: the run's options and lock, and their parents' evaluation."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import dagster as dg
from pydantic import ValidationError

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation.run import Options, Run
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


class RunOptions(dg.Config, Options):
    """The options, as the Launchpad shows them."""


@dataclass(frozen=True)
class Dataset:
    """What a dataset's definitions are built from."""

    name: str
    project: Project  # as it was when the definitions were loaded
    reload: Callable[[], Project]  # as it is now
    observer: Observer | None = None  # by default, the run's log
    browsed: bool = True  # False where no UI loads these definitions

    @property
    def slug(self) -> str:
        """The name as Dagster allows it for a group, job or sensor."""
        return self.name.replace("-", "_")

    @property
    def resource(self) -> str:
        return f"relevance_{self.slug}"

    def key(self, table: str) -> dg.AssetKey:
        return dg.AssetKey([self.name, table])

    def job_name(self, *, drift: bool) -> str:
        return f"{self.slug}_{'drift' if drift else 'evaluate'}"

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[Run]:
        """The run that an asset is part of."""
        run: Run | RelevanceError = getattr(context.resources, self.resource)
        with as_dagster_failure():
            if isinstance(run, RelevanceError):
                raise run
            yield run


def run_resource(dataset: Dataset) -> dg.ResourceDefinition:
    @dg.resource(
        config_schema=RunOptions.to_config_schema().as_field(),
        description=f"One run of {dataset.name}. Its options try another judge or other outputs.",
    )
    def run(context: dg.InitResourceContext) -> Iterator[Run | RelevanceError]:
        with ExitStack() as held:
            made: Run | RelevanceError
            try:
                made = held.enter_context(_requested(dataset, context).exclusive())
            except RelevanceError as error:
                # Left for the step to raise: the UI buries a resource's error in a stack trace.
                made = error
            yield made

    return run


def _requested(dataset: Dataset, context: dg.InitResourceContext) -> Run:
    assert context.run and context.log
    given, tags = dict(context.resource_config), context.run.tags
    if given.get("trial") is None:
        given["trial"] = bool(given.get("outputs"))
    if context.run.job_name == dataset.job_name(drift=True):
        given["probe"] = "always"
    if reason := tags.get(REASON):
        context.log.info(reason)
    return Run(
        dataset.reload(),
        dataset.name,
        context.run.run_id,
        _options(given),
        dataset.observer or Observer(notify=context.log.info),
        reason=reason,
        unattended=UNATTENDED in tags,
        gated=GATED in tags,
    )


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
