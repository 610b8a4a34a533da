"""`judge_scores` on Celery: its step launches a run of shards, and a worker serves them.

The shards are a run of their own, so the step keeps its locks and the warehouse stays on its
machine, and workers need no shared disk.
"""

# Celery has no types, and is installed only with the extra.
# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-call, attr-defined"

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import dagster as dg

from relevance_assets.config.workers import WorkersConfig
from relevance_assets.defs.instance import home, name_storage, open_instance
from relevance_assets.defs.resources import DATASET, as_dagster_failure
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.evaluation.run import Run, Workers
from relevance_assets.project.folder import Project
from relevance_assets.workers import broker, dispatch
from relevance_assets.workers.shard import work_on

# Logs would go to a folder of the run's machine, which a worker may not have.
_NO_FILES = {
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
}


def workers_of(run: Run) -> Workers | None:
    config = run.project.config.workers
    return dispatch.through(run, partial(_launch, run, config)) if config else None


def shard_job(round_id: str, numbers: Sequence[int]) -> dg.JobDefinition:
    """Built by the run and by each worker, from the arguments alone."""
    from dagster_celery import celery_executor

    def shard(number: int) -> dg.OpDefinition:
        @dg.op(name=f"shard_{number}", out=dg.Out(dg.Nothing))
        def judge_shard() -> None:
            with as_dagster_failure():
                work_on(Project.load(os.environ["RELEVANCE_PROJECT"]), round_id, number)

        return judge_shard

    @dg.job(executor_def=celery_executor)
    def judge_scores_shards() -> None:
        for number in numbers:
            shard(number)()

    return judge_scores_shards


def _launch(run: Run, workers: WorkersConfig, round_id: str, numbers: Sequence[int]) -> None:
    broker.reach_redis(workers)
    redis = {"env": workers.redis_url_env}  # the run's config holds the name, never the URL
    config = {
        "execution": {
            "config": {"broker": redis, "backend": redis, "config_source": broker.CELERY}
        },
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    arguments: Any = round_id, list(numbers)
    job = dg.build_reconstructable_job(__name__, shard_job.__name__, arguments)
    tags = {DATASET: run.dataset, "relevance/shards_of": run.run_id}
    open_instance(run.project).dispose()
    with dg.DagsterInstance.local_temp(str(home(run.project)), _NO_FILES) as instance:
        result = dg.execute_job(job, instance, config, tags)
    for event in result.get_step_failure_events():
        if (own := event.step_failure_data.user_failure_data) and own.description:
            raise RelevanceError(f"On a worker: {own.description}")
    if not result.success:
        raise RelevanceError(
            f"The shards failed: see the workers' logs, or Dagster's run {result.run_id}. "
            "All verdicts so far are kept."
        )


def serve_shards(project: Project, processes: int) -> None:
    """Works until it is told to end."""
    if (workers := project.config.workers) is None:
        raise RelevanceError(f"The relevance.toml of {project.root} has no [workers]. Add it.")
    project.ledger().close()
    broker.reach_redis(workers)
    name_storage(workers)
    os.environ["RELEVANCE_PROJECT"] = str(project.root)

    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    app = make_app({"broker": workers.redis_url(), "backend": workers.redis_url()})
    app.conf.update(broker.CELERY)
    create_task(app, base=broker.task_class(project), max_retries=None, resultrepr_maxsize=20)
    broker.serve(app, processes)
