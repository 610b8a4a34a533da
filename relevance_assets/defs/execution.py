"""Runs a dataset's job in this process: the same graph that the UI and the daemon run."""

import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import dagster as dg

from relevance_assets.defs.build import of_dataset
from relevance_assets.defs.event_log import staying_connected
from relevance_assets.defs.instance import explaining_damage, open_instance
from relevance_assets.defs.resources import GATED, REASON, Dataset
from relevance_assets.domain.errors import RelevanceError, causes
from relevance_assets.evaluation.run import Options
from relevance_assets.present.summary import Summary
from relevance_assets.project.folder import Project
from relevance_assets.project.observer import Observer


def execute(
    project: Project,
    name: str,
    options: Options,
    observer: Observer,
    reason: str,
    *,
    gated: bool = False,
) -> Summary:
    """Materializes the dataset's assets."""
    project, found = project.on(name, project.day), list[Summary]()
    project.require_file(name)
    dataset = Dataset(
        name, project, lambda: project, observer, browsed=False, on_summary=found.append
    )
    run_job(dataset, options, {REASON: reason} | ({GATED: "true"} if gated else {}))
    return found[0]


def run_job(
    dataset: Dataset, options: Options, tags: Mapping[str, str], only: Sequence[str] = ()
) -> None:
    """With `only`, just those assets."""
    project = dataset.project
    job = of_dataset(dataset).resolve_job_def(dataset.job_name(drift=options.probe == "always"))
    # Only in the Launchpad do outputs make a trial unasked.
    given = options.model_dump(exclude_none=True) | {"trial": bool(options.trial)}
    config = {
        "resources": {dataset.resource: {"config": given}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    with (
        explaining_damage(project),
        open_instance(project) as instance,
        staying_connected(instance),
        _keeping_sigterm(),
    ):
        try:
            job.execute_in_process(
                config,
                instance,
                asset_selection=[dataset.key(table) for table in only] or None,
                partition_key=project.day.isoformat() if project.day else None,
                tags=tags,
            )
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
        except (dg.Failure, dg.DagsterError) as error:
            if own := _own_error(error):
                raise own from None
            raise


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Dagster would leave the caller's SIGTERM with SIGINT's handler, which may be to ignore it."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _own_error(error: BaseException) -> BaseException | None:
    """The user's problem that Dagster wrapped, if that is what this is."""
    return next((one for one in causes(error) if isinstance(one, RelevanceError | OSError)), None)
