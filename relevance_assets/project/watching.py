"""What a sensor decides on each tick: has the judge or the dataset changed, and held still?"""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from relevance_assets import sources
from relevance_assets.config.systems import PACING
from relevance_assets.domain import keys
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, now
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.project.folder import Project
from relevance_assets.project.locks import dataset_is_locked
from relevance_assets.text.plain import listed
from relevance_assets.warehouse import evaluations

# A dataset's keys that change no case.
_NOT_ABOUT_CONTENT = {"path", "schedule", "timezone", "gate", "rubrics"}
_NOT_ABOUT_CONTENT |= {"command_timeout", "function_timeout", "function_concurrency"}


class Seen(BaseModel):
    judge: JudgeVersion
    files: str

    @property
    def key(self) -> str:
        return keys.change_key(self.judge, self.files)


class Cursor(BaseModel):
    """Run keys hold a count, since a hash alone would swallow a change that is reverted."""

    count: int = 0
    settled: Seen | None = None  # what the last run was for
    since: datetime = datetime.min
    pending: str | None = None  # a change seen on the last tick
    stamp: str = ""  # the files' sizes and times, so that large ones are not hashed on each tick
    files: str = ""
    problem: str | None = None  # why those files can't be read
    was_broken: bool = False  # at some tick, no run could have used the project
    asked: str | None = None  # the config of the last run requested, until an evaluation follows


class Tick(BaseModel):
    cursor: Cursor
    reason: str
    run_key: str | None = None


def skipped(cursor: Cursor, problem: str) -> Tick:
    broken = cursor.model_copy(update={"pending": None, "was_broken": True})
    return Tick(cursor=broken, reason=problem)


def tick(
    project: Project, dataset: str, cursor: Cursor, *, failed: bool = False, running: bool = False
) -> Tick:
    """Raises RelevanceError for a bad config or prompt.

    `failed`: the sensor's last run did. `running`: Dagster has a run of the dataset under way.
    """
    if running or dataset_is_locked(project, dataset):
        # That run may be judging the very change. Its evaluation will say what it read.
        waiting = cursor.model_copy(update={"pending": None})
        return Tick(cursor=waiting, reason="Waiting for the run that is under way.")
    # Traffic arrives all day, and a run for each new file would spend one budget after another.
    source = project.dataset(dataset)
    files_wait = bool(source.sample and source.schedule and cursor.settled and not cursor.problem)
    if not files_wait:
        cursor = _with_files(project, dataset, cursor)
    if cursor.problem:
        return skipped(cursor, cursor.problem)
    seen = Seen(judge=project.judge_version(dataset, weights=False), files=cursor.files)

    def result(reason: str, run_key: str | None = None, **changes: object) -> Tick:
        moved = cursor.model_copy(update={"pending": None, **changes})
        return Tick(cursor=moved, reason=reason, run_key=run_key)

    # A run from the command line or the UI counts as much as one of the sensor's own.
    with project.warehouse.open() as db:
        last = evaluations.latest_of_own_outputs(db, dataset)
    if last and last.created_at > cursor.since:
        done = {"settled": _seen_by(last), "since": last.created_at, "asked": None}
        cursor = cursor.model_copy(update=done)
    if files_wait and cursor.settled:
        seen = seen.model_copy(update={"files": cursor.settled.files})
    config = keys.config_digest(project.config.model_dump(mode="json", exclude_defaults=True))
    if cursor.asked and not cursor.asked.startswith(keys.CONFIG_DIGEST_PREFIX):
        cursor = cursor.model_copy(update={"asked": config})
    if cursor.settled is None:
        if not cursor.was_broken:
            return result("Watching for a change.", settled=seen, since=now())
        changed = "The dataset can be read now."
    elif cursor.settled.key != seen.key:
        changed = _describe(cursor.settled, seen)
    elif not (failed and cursor.asked):
        return result("Nothing has changed.")
    elif cursor.asked == config:  # unasked retries would spend one budget after another
        return result("The last change's run did not finish. Start it by hand, or mend the config.")
    else:
        changed = "Changed: the config, since the last change's run failed."
    if cursor.pending != seen.key:
        return result(f"{changed} Waiting for it to hold still.", pending=seen.key)
    count = cursor.count + 1
    key = f"{now():%Y%m%d%H%M%S}-{count}-{seen.key}"
    return result(changed, key, count=count, settled=seen, since=now(), asked=config)


def files_digest(project: Project, dataset: str) -> str:
    source = project.dataset(dataset)
    contents = [file_digest(path) for path in sources.sources(source, project.root)]
    unread: dict[str, Any] = dict.fromkeys(_NOT_ABOUT_CONTENT, True) | {"http": PACING}
    settings = source.model_dump(mode="json", exclude=unread, exclude_defaults=True)
    return keys.files_digest(contents, settings)


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise RelevanceError(f"{path} can't be read: {error.strerror}.") from None


def _with_files(project: Project, dataset: str, cursor: Cursor) -> Cursor:
    source = project.dataset(dataset)
    files = [(str(path), path.stat()) for path in sources.sources(source, project.root)]
    marks = [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in files]
    stamp = keys.digest(marks, source.model_dump(mode="json", exclude_defaults=True))
    if stamp == cursor.stamp:
        return cursor
    found, problem = files_digest(project, dataset), cursor.problem
    if found != cursor.files:
        problem = None
        try:
            sources.read(source, project.root)
        except RelevanceError as error:
            problem = str(error)
    return cursor.model_copy(update={"stamp": stamp, "files": found, "problem": problem})


def _seen_by(evaluation: Evaluation) -> Seen:
    judge = JudgeVersion.model_validate_json(evaluation.judge_as_configured or "")
    return Seen(judge=judge, files=evaluation.files_digest or "")


def _describe(before: Seen, after: Seen) -> str:
    changes = after.judge.changes(before.judge)
    if before.files != after.files:
        changes.append("the dataset")
    unread = any(
        own.embedded and own.prompt_version != before.judge[rubric].prompt_version
        for rubric, own in after.judge.items()
        if rubric in before.judge
    )
    note = " The embedded judge reads no prompt, so its grades stay as they are." if unread else ""
    return f"Changed: {listed(changes) or 'the judge'}.{note}"
