"""Any evaluation's own values of the cases in a `CaseList`, as columns to show and to sort by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.warehouse.case_tables import RENAMED, renamed_keys
from relevance_assets.warehouse.database import Database, Row

_VALUES = f"""
    SELECT paired.case_id, own.missing NOT NULL AS missing, metric, value, scored, total
    FROM paired LEFT JOIN ({RENAMED}) ON new_key = paired.case_key
    JOIN (FROM internal.cases WHERE snapshot_id = $snapshot) own
        ON own.case_key = coalesce(old_key, paired.case_key)
    LEFT JOIN (
        FROM internal.case_metrics WHERE evaluation_id = $id AND metric IN $metrics::VARCHAR[]
    ) measured ON measured.case_id = own.case_id"""


class Value(NamedTuple):
    value: float | None
    scored: int  # items
    total: int


class CaseValues(NamedTuple):
    missing: bool  # whether the system left out its outputs
    by_metric: dict[str, Value]


@dataclass(frozen=True)
class CaseColumns:
    """Use it only beside the list, whose temporary tables it reads."""

    db: Database
    evaluation: Evaluation
    renamed: pd.DataFrame  # as in `ComparedWith`

    def values(self, metrics: Sequence[str], case_ids: Sequence[str]) -> dict[str, CaseValues]:
        """For those of the listed cases that the evaluation has, under whatever id."""
        found: dict[str, CaseValues] = {}
        rows = self.db.execute(
            f"{_VALUES} WHERE paired.case_id IN $ids::VARCHAR[]",
            ids=list(case_ids),
            **self._given(metrics),
        )
        for case_id, missing, metric, *value in rows.fetchall():
            own = found.setdefault(case_id, CaseValues(missing, {}))
            if metric:
                own.by_metric[metric] = Value(*value)
        return found

    def add_order(self, key: str, metric: str, *, highest_first: bool) -> None:
        """Cases without a value come last."""
        self.db.execute(
            f"""INSERT INTO places SELECT case_id, $key, round($sign * value, 9) FROM ({_VALUES})
            WHERE value NOT NULL""",
            key=key,
            sign=-1 if highest_first else 1,
            **self._given([metric]),
        )

    def _given(self, metrics: Sequence[str]) -> Row:
        own = {"id": self.evaluation.evaluation_id, "snapshot": self.evaluation.snapshot_id}
        return {**own, "metrics": list(metrics), **renamed_keys(self.renamed)}
