"""What a sensor decides on each tick: has the judge or the dataset changed, and held still?"""

import hashlib
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from relevance_assets import sources
from relevance_assets.config.systems import PACING
from relevance_assets.domain import keys
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, now
from relevance_assets.domain.versions import NEW_RULES, JudgeVersion
from relevance_assets.project import days
from relevance_assets.project.folder import Project
from relevance_assets.project.locks import dataset_is_locked
from relevance_assets.text.plain import listed
from relevance_assets.warehouse import alerts, evaluations

# A dataset's keys that change no case.
_NOT_ABOUT_CONTENT = {"path", "start_date", "schedule", "timezone", "gate", "rubrics"}
_NOT_ABOUT_CONTENT |= {"command_timeout", "function_timeout", "function_concurrency"}
REASON_LENGTH = 64  # it is a tag in Dagster's list of runs
ALERT_DELAY = timedelta(minutes=2)  # from a run's failure to its alert, at most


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
    broken_at: datetime = datetime.min  # the last tick at which no run could have used it
    mended_at: datetime | None = None  # only what is mended later makes up for a failed run


class Tick(BaseModel):
    cursor: Cursor
    reason: str
    run_key: str | None = None
    day: date | None = None  # for the run, if the dataset is daily


def skipped(cursor: Cursor, problem: str) -> Tick:
    broken = cursor.model_copy(update={"pending": None, "was_broken": True, "broken_at": now()})
    return Tick(cursor=broken, reason=problem)


def tick(
    project: Project,
    dataset: str,
    cursor: Cursor,
    *,
    failed: bool = False,
    running: bool = False,
    has_upstream: bool = False,
) -> Tick:
    """Raises RelevanceError for a bad config or prompt, or a file that is not there.

    `failed`: the sensor's last run did. `running`: Dagster has a run of the dataset under way.
    """
    if running or dataset_is_locked(project, dataset):
        # That run may be judging the very change. Its evaluation will say what it read.
        waiting = cursor.model_copy(update={"pending": None, "mended_at": now()})
        return Tick(cursor=waiting, reason="Waiting for the run that is under way.")
    if cursor.mended_at is None:  # a sensor that was already running has seen nothing mended
        cursor = cursor.model_copy(update={"mended_at": now() if cursor.settled else datetime.min})
    # A run from the command line or the UI counts as much as one of the sensor's own.
    with project.warehouse.open() as db:
        last = evaluations.latest_of_own_outputs(db, dataset)
        failures = alerts.failures(db, dataset)
    project, failure = _to_watch(project, dataset, failures)
    source, is_daily = project.dataset(dataset), project.day is not None
    # Traffic arrives all day, and a run for each new file would spend one budget after another.
    is_traffic = bool(source.sample and source.schedule and cursor.settled and not cursor.problem)
    is_started_elsewhere = is_daily or has_upstream
    files_wait = is_traffic or is_started_elsewhere
    if failure or not files_wait:
        cursor = _with_files(project, dataset, cursor)
        if cursor.problem:
            return skipped(cursor, cursor.problem)
    elif has_upstream:
        sources.sources(source, project.root)
    seen = Seen(judge=project.judge_version(dataset, weights=False), files=cursor.files)

    def result(reason: str, run_key: str | None = None, **changes: object) -> Tick:
        moved = cursor.model_copy(update={"pending": None, **changes})
        return Tick(cursor=moved, reason=reason, run_key=run_key, day=project.day)

    if last and last.created_at > cursor.since:
        done = {"settled": _seen_by(last), "since": last.created_at, "asked": None}
        # It has resolved its own failure. Those of other days may have been mended before it.
        done |= {"mended_at": datetime.min} if is_daily else {}
        cursor = cursor.model_copy(update=done)
    if files_wait and cursor.settled:
        seen = seen.model_copy(update={"files": cursor.settled.files})
    config = keys.config_digest(project.config.model_dump(mode="json", exclude_defaults=True))
    if cursor.asked and not cursor.asked.startswith(keys.CONFIG_DIGEST_PREFIX):
        cursor = cursor.model_copy(update={"asked": config})
    # Files that come by themselves are no sign that anything was mended.
    keep_coming = has_upstream or (is_traffic and not is_daily)
    paths = sources.sources(source, project.root) if failure and not keep_coming else []
    if cursor.settled and cursor.settled.key != seen.key:
        changed = _describe(cursor.settled, seen)
    elif failure and _is_mended(cursor, failure, paths):
        changed = "Making up for the run that failed."
    elif cursor.settled is None:
        if is_started_elsewhere or not cursor.was_broken:
            return result("Watching for a change.", settled=seen, since=now())
        changed = "The dataset can be read now."
    elif not (failed and cursor.asked):
        return result("Nothing has changed.")
    elif cursor.asked == config:  # unasked retries would spend one budget after another
        return result("The last change's run did not finish. Start it by hand, or mend the config.")
    else:
        changed = "Changed: the config, since the last change's run failed."
    if cursor.pending != (state := f"{seen.key} {cursor.files}"):
        return result(f"{changed} Waiting for it to hold still.", pending=state)
    count, at = cursor.count + 1, now()
    key = f"{at:%Y%m%d%H%M%S}-{count}-{seen.key}"
    return result(changed, key, count=count, settled=seen, since=at, mended_at=at, asked=config)


def _to_watch(
    project: Project, dataset: str, failures: list[alerts.Failure]
) -> tuple[Project, alerts.Failure | None]:
    """A daily dataset is watched at the first failed day that has a file, or else at its newest."""
    daily = project.section(dataset)
    if not daily.start_date:
        return project, next(reversed(failures), None)
    come = (one for one in failures if one.day and days.files(project.root, daily, one.day))
    failure = next(come, None)
    project = project.on(dataset, failure.day if failure else project.newest_day(dataset))
    project.require_file(dataset)
    return project, failure


def _is_mended(cursor: Cursor, failure: alerts.Failure, files: list[Path]) -> bool:
    """Whether the project could not be read when the run failed, or a file was put back since."""
    since = cursor.mended_at or datetime.min
    written = max((path.stat().st_ctime for path in files), default=0)
    written_at = datetime.fromtimestamp(written, UTC).replace(tzinfo=None)
    was_broken = cursor.broken_at > max(since, failure.raised_at - ALERT_DELAY)
    return was_broken or written_at > max(since, failure.raised_at)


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
    """With as much detail as fits."""
    changes = [one for one in after.judge.changes(before.judge) if one != NEW_RULES]
    if before.files != after.files:
        changes.append("the dataset")
    changes = changes or ["the judge"]
    brief = [change.partition(" (")[0] for change in changes]
    shorter = (
        [*brief[:kept], f"{len(brief) - kept} more"] for kept in range(len(brief) - 1, 0, -1)
    )
    reasons = [f"Changed: {listed(one)}." for one in (changes, brief, *shorter)]
    if changes[0].endswith(" prompt") and all(own.embedded for own in after.judge.values()):
        reasons.insert(0, f"{reasons[0]} The embedded judge reads no prompt.")
    return next((one for one in reasons if len(one) <= REASON_LENGTH), "Changed: the judge.")
