"""From one rubric's grades to a value for each case. Arrays have an entry for each case or item."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Values(NamedTuple):
    """One metric."""

    value: Floats  # NaN where it can't be known
    scored: Floats  # the items behind it that have a verdict
    total: Floats
    present: Flags  # whether the case has this metric at all


class Items(NamedTuple):
    """The items of some cases."""

    cases: int
    case: NDArray[np.intp]  # its case's position
    value: Floats  # its level's; NaN if the judge failed or abstained
    failed: Flags
    rank: Floats

    @classmethod
    def of(cls, case_ids: pd.Index, scores: pd.DataFrame) -> "Items":
        case = places_of(scores["case_id"], case_ids)
        if (case < 0).any():
            raise ValueError(f"{scores['case_id'][case < 0].iloc[0]} has scores, but is not a case")
        failed = (scores["status"] == "failed").to_numpy()
        return cls(len(case_ids), case, floats(scores["value"]), failed, floats(scores["rank"]))

    def sum(self, values: NDArray[np.generic]) -> Floats:
        """For each case. One NaN makes its case's sum NaN."""
        return np.bincount(self.case, values.astype(float), self.cases).astype(float)

    def top(self, k: int) -> "Items":
        keep = self.rank <= k
        return Items(
            self.cases, self.case[keep], self.value[keep], self.failed[keep], self.rank[keep]
        )

    def test(self, passes: Flags) -> Floats:
        """1 or 0, and NaN for an item without a value."""
        return np.where(np.isnan(self.value), np.nan, passes)

    def values(self, value: Floats) -> Values:
        total = self.sum(np.ones(len(self.case)))
        return Values(value, self.sum(~self.failed), total, total > 0)

    def mean(self, values: Floats, *, empty: float = np.nan) -> Values:
        """Over the items that have a value. `empty` is for a case without items."""
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            result = self.values(self.sum(np.where(known, values, 0)) / self.sum(known))
        return result._replace(value=np.where(result.total == 0, empty, result.value))


@dataclass(frozen=True)
class Grades:
    """All that one rubric's metrics are computed from."""

    cases: pd.DataFrame  # case_id, passage_count, missing
    scores: pd.DataFrame  # a row for each of the rubric's items, failed ones too
    citations: pd.DataFrame | None  # case_id, and passage_id or null
    threshold: int  # `answers.threshold`
    high_risk: bool

    @cached_property
    def case_ids(self) -> pd.Index:
        return pd.Index(self.cases["case_id"].astype("str"))

    @cached_property
    def items(self) -> Items:
        return Items.of(self.case_ids, self.scores)


def places_of(ids: pd.Series, among: pd.Index) -> NDArray[np.intp]:
    """-1 where it is not there. Each distinct id is looked up once, since many rows share one."""
    codes, distinct = pd.factorize(ids, use_na_sentinel=False)
    return np.asarray(among.get_indexer(distinct)[codes])


def floats(column: pd.Series) -> Floats:
    return np.asarray(column.to_numpy(float, na_value=np.nan))
