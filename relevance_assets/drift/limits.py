"""The gate's fixed demands: a limit on a metric's mean, and the cases that must pass."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from relevance_assets.domain.findings import Finding
from relevance_assets.domain.marks import is_marked
from relevance_assets.domain.metrics import Metric
from relevance_assets.drift.accounting import abstained, may_leave, removed, todays, too_few
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.evidence import Retrievals
from relevance_assets.drift.graded import Graded


def within(mean: float, limit: float, is_floor: bool) -> bool:
    """A mean that is at the limit but for rounding is within it."""
    return math.isclose(mean, limit, abs_tol=1e-12) or (mean > limit) == is_floor


def threshold(
    current: Graded, comparison: Comparison | None, name: str, limit: float, is_floor: bool
) -> Finding:
    """The limit must hold whatever the cases without a value would have had."""
    about, holds = current.about[name], partial(within, limit=limit, is_floor=is_floor)
    rows, lacking = _lacking(current, comparison, name)
    values = rows["value"].dropna()
    ambiguous = 0
    if about.undecided is not None:
        ambiguous = int((rows["value"].isna() & (rows["scored"] == rows["total"])).sum())
    mean, total = math.fsum(values) / max(len(values), 1), len(values) + lacking
    found = Finding(
        "minimum" if is_floor else "maximum",
        name,
        "pass" if holds(mean) else "fail",
        alert=not (values.empty or about.pooled or holds(mean)),
        metric=name,
        after=None if values.empty else mean,
        threshold=limit,
        counted=len(values),
        out_of=total,
        ambiguous=ambiguous,
    )
    if values.empty and not ambiguous:
        return replace(found, outcome="inconclusive", why="not_measured")
    if not lacking:
        return found

    low, high = ((mean * len(values) + end * lacking) / total for end in _ends(about, values))
    ranged = replace(found, why="range", low=low, high=high)
    if not holds(low) and not holds(high):
        return replace(ranged, outcome="fail")
    if not ambiguous and not holds(mean):
        return found
    excused = ambiguous + (int(may_leave(comparison).sum()) if comparison else 0)
    is_short = too_few(total - lacking + excused, total) and not abstained(rows, about).any()
    is_sure = holds(low) and holds(high) and not is_short
    return replace(ranged, outcome="pass" if is_sure else "inconclusive")


def _ends(about: Metric, values: pd.Series) -> tuple[float, float]:
    """The least and the most that a case can have. On an open scale, the extremes seen."""
    low, high = about.bounds
    return (
        low if math.isfinite(low) else values.min(),
        high if math.isfinite(high) else values.max(),
    )


def _lacking(current: Graded, comparison: Comparison | None, name: str) -> tuple[pd.DataFrame, int]:
    """Today's rows, and how many cases should have a value and have none."""
    about = current.about[name]
    if comparison is None:
        keys = pd.Index(current.cases["case_key"])
        rows = (
            Retrievals(keys, [current]).measure(name)[0]
            if about.pooled
            else current.rows(name, keys)
        )
        due = (
            rows["total"].notna()
            | (not about.optional)
            | current.cases["missing"].notna().to_numpy()
        )
        return rows, int((due & rows["value"].isna()).sum())
    cases, (old, _, rows) = comparison.cases, comparison.rows(name)
    had, gone = old["total"].notna().to_numpy(), removed(comparison)
    added = (~cases["in_baseline"] & ~cases.index.isin(list(comparison.edited))).to_numpy()
    now = todays(comparison, rows)
    judged = now["total"].notna().to_numpy() & (cases["in_baseline"].to_numpy() | added)
    lacking = (had | judged | (added & (not about.optional))) & now["value"].isna().to_numpy()
    # The judge may abstain as often as it did in the baseline, on whichever cases.
    silent = int((lacking & abstained(now, about) & ~gone).sum())
    was_silent = abstained(old, about) & cases["in_baseline"].to_numpy() & ~gone
    allowed = int((was_silent & (had | judged)).sum())
    return rows, int(lacking.sum()) - min(silent, allowed)


def must_pass(
    current: Graded, comparison: Comparison | None, wanted: tuple[str, ...]
) -> list[Finding]:
    """The baseline's marks count too, so that dropping a case or its mark doesn't excuse it."""
    sides = [current, *([comparison.stored] if comparison else [])]
    keys, unknown = _marked(sides, wanted)
    if keys.empty and not unknown:
        return []
    today = current.cases.set_index("case_key")["case_id"]
    ids = comparison.cases["case_id"] if comparison else today
    if comparison:
        new_keys = {old: new for new, old in comparison.edited.items()}
        keys = pd.Index([new_keys.get(key, key) for key in keys]).unique()
    failed, unsure, tested = np.zeros((3, len(keys)), dtype=bool)
    marks = {name: current.about[name] for side in sides for name in side.by_metric}
    # A guard's mark is for the cases that have no other, as when only the retriever is judged.
    for as_guard in (False, True):
        open_cases = ~tested
        for name, about in marks.items():
            if about.pass_mark is not None and about.guard == as_guard:
                rows = [side.rows(name, keys) for side in sides]
                due = open_cases & np.any([each["total"].notna() for each in rows], axis=0)
                value = rows[0]["value"].to_numpy()
                failed |= due & (about.sign * (value - about.pass_mark) < 0)
                unsure |= due & np.isnan(value)
                tested = tested | due
    unsure = (unsure | ~tested) & ~failed
    marked = partial(Finding, "must_pass", "", out_of=len(keys))
    found = [
        marked("fail", case_ids=tuple(ids[keys[failed]])),
        marked("inconclusive", "not_measured", case_ids=tuple(ids[keys[unsure]])),
    ]
    return [
        *(replace(one, counted=len(one.case_ids)) for one in found if one.case_ids),
        *(Finding("must_pass", entry, "inconclusive", "unknown_entry") for entry in unknown),
    ] or [marked("pass")]


def _marked(sides: list[Graded], wanted: tuple[str, ...]) -> tuple[pd.Index, list[str]]:
    """The keys of the cases that must pass, and the entries that name no case."""
    keys: list[str] = []
    matched: set[str] = set()
    for side in sides:
        tags = side.tags["key"].astype("str") + "=" + side.tags["value"].astype("str")
        distinct = side.tags[["key", "value"]].drop_duplicates().itertuples(index=False)
        marks = [f"{key}={value}" for key, value in distinct if is_marked({key: value})]
        for rows, names, entries in (
            (side.cases, side.cases["case_id"], wanted),
            (side.tags, tags, (*wanted, *marks)),
        ):
            chosen = names.isin(entries)
            if chosen.any():
                keys += list(side.keys_of(rows[chosen]))
                matched |= set(names[chosen])
    return pd.Index(keys).unique(), [entry for entry in wanted if entry not in matched]
