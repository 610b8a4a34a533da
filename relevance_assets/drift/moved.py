"""Where a comparison's headline scores moved: in which cases, and under which tags."""

from typing import Any

import pandas as pd

from relevance_assets.drift.comparison import Comparison
from relevance_assets.stats.tags import standing_out


def moved_cases(comparison: Comparison) -> pd.DataFrame:
    """The rows of `drift_cases`."""
    ids, frames = comparison.cases["case_id"], []
    for row in _headlines(comparison):
        values = comparison.readings(row["metric"]).dropna()
        moved = values[values.max(axis=1) - values.min(axis=1) > 1e-12]
        moved = moved.rename(columns={"stored": "baseline"}).add_suffix("_value")
        frames.append(moved.assign(case_id=ids.reindex(moved.index), metric=row["metric"]))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def moved_tags(comparison: Comparison) -> pd.DataFrame:
    """The rows of `drift_tags`."""
    tags, frames = comparison.tags.drop_duplicates(["case_key", "key"]), []
    places = comparison.cases.index.get_indexer(tags["case_key"])
    members = {name: places[rows] for name, rows in tags.groupby(["key", "value"]).indices.items()}
    for row in _headlines(comparison):
        values = comparison.readings(row["metric"])
        merits = values * comparison.about(row["metric"]).sign
        named = standing_out(
            merits["rescored"].to_numpy(),
            merits["current"].to_numpy(),
            members,
            paired=row["paired"],
            groups=comparison.groups,
        )
        values = values.dropna() if row["paired"] else values
        groups = tags.join(values, on="case_key", how="inner").groupby(["key", "value"])
        found = pd.DataFrame(
            {
                "cases": groups["current"].count(),
                "change": groups["current"].mean() - groups["rescored"].mean(),
            }
        )
        share = found["cases"] / len(values) if row["paired"] else float("nan")
        found = found.assign(metric=row["metric"], contribution=found["change"] * share)
        found["stands_out"] = [name in named for name in found.index]
        frames.append(found[found["change"].abs() > 1e-12].reset_index(names=["tag", "value"]))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _headlines(comparison: Comparison) -> list[dict[str, Any]]:
    return [row for row in comparison.reports if comparison.about(row["metric"]).headline]
