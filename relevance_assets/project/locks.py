"""File locks between runs. The system frees one when its holder dies, so a kill blocks nobody."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from filelock import AsyncFileLock, FileLock, Timeout

from relevance_assets.domain.keys import digest
from relevance_assets.project.folder import Project
from relevance_assets.project.observer import Observer


def lock_dataset(
    project: Project, dataset: str, observer: Observer
) -> AbstractContextManager[None]:
    """One run of a dataset at a time."""
    return _hold(_lock(project, "dataset", dataset), f"dataset {dataset}", observer)


def dataset_is_locked(project: Project, dataset: str) -> bool:
    return is_held(_lock(project, "dataset", dataset))


def is_held(lock: FileLock) -> bool:
    try:
        with lock.acquire(timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def lock_models(project: Project, models: Iterable[str], observer: Observer) -> Iterator[None]:
    """Runs take turns at a model, so that a request which they share is sent once."""
    with ExitStack() as held:
        for model in sorted(set(models)):
            lock = _lock(project, "model", model)
            held.enter_context(_hold(lock, f"the model {model}", observer))
        yield


def lock_call(project: Project, *texts: str | None) -> AsyncFileLock:
    """Equal calls of the Python API share a lock, so that their request is sent once.

    There are as many locks as requests may be in flight.
    """
    number = int(digest(*texts), 16) % project.config.judge.concurrency
    return AsyncFileLock(project.state / "locks" / f"call-{number}")


@contextmanager
def _hold(lock: FileLock, name: str, observer: Observer) -> Iterator[None]:
    try:
        lock.acquire(timeout=0)
    except Timeout:
        observer.notify(f"Waiting for another run that is using {name}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _lock(project: Project, kind: str, name: str) -> FileLock:
    return FileLock(project.state / "locks" / digest(kind, name), thread_local=False)
