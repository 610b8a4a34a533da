"""When a dataset's last evaluation counts as overdue."""

from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import dagster as dg
from croniter import croniter

TICKS = 200  # of the schedule, among which its longest gap is looked for


def freshness_policy(schedule: str | None, timezone: str) -> dg.FreshnessPolicy:
    """Warn when one scheduled run is overdue, and fail at two. Unscheduled, count in weeks."""
    gap = _longest_gap(schedule, timezone) if schedule else timedelta(weeks=1)
    slack = min(gap / 2, timedelta(hours=2))
    return dg.FreshnessPolicy.time_window(fail_window=2 * gap + slack, warn_window=gap + slack)


def _longest_gap(schedule: str, timezone: str) -> timedelta:
    times = croniter(schedule, datetime.now(ZoneInfo(timezone)))
    ticks = [times.get_next(float) for _ in range(TICKS)]
    return timedelta(seconds=max(later - earlier for earlier, later in pairwise(ticks)))
