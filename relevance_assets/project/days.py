"""The days of a daily dataset: which there are, and which of them have a file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.errors import RelevanceError

ONE_DAY = timedelta(days=1)


class NoFile(RelevanceError):
    """A day has none."""


def yesterday(daily: DatasetConfig, at: datetime | None = None) -> date:
    """The last day that is over, in the dataset's time zone."""
    return (at or datetime.now(UTC)).astimezone(ZoneInfo(daily.timezone)).date() - ONE_DAY


def between(daily: DatasetConfig, first: date, last: date) -> list[date]:
    """Both ends included."""
    assert daily.start_date
    if max(first, last) > yesterday(daily):
        raise RelevanceError(
            f"{max(first, last)} is not over yet in the time zone {daily.timezone}. "
            f"The last day to judge is {yesterday(daily)}."
        )
    if min(first, last) < daily.start_date:
        raise NoFile(f"{min(first, last)} is before the dataset's start_date, {daily.start_date}.")
    if first > last:
        raise RelevanceError(f"The first day, {first}, is after the last, {last}. Swap them.")
    return [first + ONE_DAY * later for later in range((last - first).days + 1)]


def files(root: Path, daily: DatasetConfig, day: date) -> list[Path]:
    try:
        return sources.sources(daily.on(day), root)
    except RelevanceError:
        return []


def with_files(root: Path, daily: DatasetConfig) -> Iterator[date]:
    """Those that are over, the newest first."""
    day = yesterday(daily)
    while daily.start_date and day >= daily.start_date:
        if files(root, daily, day):
            yield day
        day -= ONE_DAY


def of_file(root: Path, daily: DatasetConfig, file: Path) -> date | None:
    """The day whose file this is. Either may be reached through a link."""
    for written in re.findall(r"\d{4}-\d\d-\d\d", str(file)):
        with suppress(ValueError):
            day = date.fromisoformat(written)
            if file in (path.resolve() for path in files(root, daily, day)):
                return day
    return None


def require_file(root: Path, name: str, daily: DatasetConfig, day: date) -> None:
    between(daily, day, day)
    try:
        sources.locate(root, daily.on(day).path)
    except RelevanceError as error:
        newest = next(with_files(root, daily), None)
        known = f" The newest day with a file is {newest}." if newest else ""
        raise NoFile(f"Dataset {name} has no file for {day}: {error}{known}") from None
