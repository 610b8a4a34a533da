"""Celery on Redis: how shards are queued, and offered again when a worker dies."""

# Celery has no types, and is installed only with the extra.
# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-call, attr-defined"

import logging
import os
from typing import Any

from relevance_assets.config.workers import WorkersConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.project.folder import Project

QUEUE = "relevance"
REDELIVERY = 15  # seconds after which Redis offers an unfinished shard again
CELERY = {
    "task_default_queue": QUEUE,
    "task_acks_late": True,
    "task_reject_on_worker_lost": True,
    "worker_prefetch_multiplier": 1,
    "broker_connection_retry_on_startup": True,
    "broker_transport_options": {
        "visibility_timeout": REDELIVERY,
        "unacked_restore_interval": 5,
        "unacked_restore_throttle": 1,
    },
}


def reach_redis(workers: WorkersConfig) -> None:
    url = workers.redis_url()

    import redis

    try:
        with redis.Redis.from_url(url, socket_timeout=30) as client:
            client.ping()
    except (redis.RedisError, ValueError, TypeError) as error:
        raise RelevanceError(
            f"Redis can't be used: {error} Check {workers.redis_url_env}, and that it is running."
        ) from None


def task_class(project: Project) -> type:
    """The base of the task that runs a shard."""
    from celery import Task
    from celery.exceptions import Ignore

    class Once(Task):  # type: ignore[misc]
        """Redis can't tell a long shard from a dead worker's, and offers both again."""

        def __call__(self, *args: Any, **kwargs: Any) -> Any:
            with (
                project.ledger() as ledger,
                ledger.database.holding(self.request.id, wait=False) as free,
            ):
                if self.AsyncResult(self.request.id).ready():
                    raise Ignore
                if not free:  # this copy is now the only one in Redis, so it must come back
                    raise self.retry(countdown=REDELIVERY / 3)
                return self.run(*args, **kwargs)

    return Once


def serve(app: Any, processes: int) -> None:
    """Makes a Celery app work until it is told to end."""
    from kombu import Queue

    app.conf.update(task_queues=[Queue(QUEUE, routing_key=f"{QUEUE}.#")])
    # Celery's alone: the HTTP client would log each request, with the endpoint's address.
    logging.getLogger("celery").setLevel(logging.INFO)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    name = f"--hostname=relevance-{os.getpid()}@%h"
    app.worker_main(["worker", f"--concurrency={processes}", "--loglevel=WARNING", name, *alone])
