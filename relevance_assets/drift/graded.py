"""One judge's grades of one snapshot, and the metrics that they add up to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import KNOWN_RECALL, SIGNAL
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.rubrics.measures import places_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.stats.metrics import case_metrics
from relevance_assets.warehouse import comparisons, scores, snapshots
from relevance_assets.warehouse.database import Database, release_memory


@dataclass(frozen=True)
class Graded:
    """Loaded at once and computed on demand, so that the warehouse is held only briefly."""

    cases: pd.DataFrame  # those of `snapshots.cases`, with question and gold
    grades: pd.DataFrame
    citations: pd.DataFrame
    signals: pd.DataFrame
    tags: pd.DataFrame
    passages: pd.DataFrame  # case_id, rank, text, retriever_score, labelled
    known_recall: pd.DataFrame  # case_id, value
    threshold: int
    high_risk: bool
    rubrics: Sequence[Rubric]

    @classmethod
    def load(
        cls, db: Database, judged_in: Evaluation, snapshot_id: str | None, threshold: int
    ) -> "Graded":
        return cls(
            snapshots.cases(db, snapshot_id).merge(comparisons.questions(db, snapshot_id)),
            scores.grades(db, judged_in.evaluation_id, snapshot_id),
            snapshots.citations(db, snapshot_id),
            snapshots.entries(db, snapshot_id, "signals"),
            snapshots.entries(db, snapshot_id, "tags"),
            comparisons.passages(db, judged_in.dataset, snapshot_id),
            snapshots.known_recall(db, snapshot_id),
            threshold,
            judged_in.version.high_risk,
            tuple(rubrics_of(judged_in.version).values()),
        )

    @cached_property
    def about(self) -> Metrics:
        return Metrics(self.rubrics)

    @cached_property
    def _by_place(self) -> dict[str, pd.DataFrame]:
        """Each metric's value, scored and total, indexed by the case's place in `cases`."""
        release_memory()  # of the queries that loaded the grades
        found = case_metrics(
            self.cases,
            self.grades,
            self.rubrics,
            threshold=self.threshold,
            high_risk=self.high_risk,
            citations=self.citations,
        )
        signals = self.signals.groupby("key", sort=False)
        unjudged = {KNOWN_RECALL: self.known_recall} | {f"{SIGNAL}{k}": rows for k, rows in signals}
        for name, rows in unjudged.items():
            if len(rows):
                values = rows[["value"]].assign(scored=0, total=0)
                found[name] = values.set_index(self._places_of(rows)).sort_index()
        return found

    def metric_rows(self) -> pd.DataFrame:
        """The rows of `case_metrics`. As categories, their texts take next to no memory."""
        if not self._by_place:
            return pd.DataFrame()
        rows = pd.concat(self._by_place)
        places = rows.index.get_level_values(1)
        return rows.reset_index(drop=True).assign(
            case_id=pd.Categorical.from_codes(places, self.cases["case_id"]),
            metric=pd.Categorical.from_codes(rows.index.codes[0], rows.index.levels[0]),
        )

    @cached_property
    def by_metric(self) -> dict[str, pd.DataFrame]:
        """Each metric's rows, indexed by the key that pairs a case across evaluations."""
        keys = pd.Index(self.cases["case_key"])  # shared by the metrics that every case has
        every = pd.RangeIndex(len(keys))
        return {
            name: rows.set_index(keys if rows.index.equals(every) else keys.take(rows.index))
            for name, rows in self._by_place.items()
        }

    def rows(self, name: str, keys: pd.Index) -> pd.DataFrame:
        """A metric's value, scored and total for these cases. All are NaN where it has no row."""
        if name not in self.by_metric:
            return pd.DataFrame(float("nan"), keys, ["value", "scored", "total"])
        return self.by_metric[name].reindex(keys)

    def keys_of(self, rows: pd.DataFrame) -> pd.Index:
        """The case key for each row of a frame that has `case_id`."""
        return pd.Index(self.cases["case_key"]).take(self._places_of(rows))

    def places_in(self, keys: pd.Index, rows: pd.DataFrame) -> NDArray[np.intp]:
        """Where each row's case key is in `keys`."""
        return np.asarray(keys.get_indexer(self.cases["case_key"])[self._places_of(rows)])

    def _places_of(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        return places_of(rows["case_id"], pd.Index(self.cases["case_id"]))

    def spread(self, rubric: str) -> list[int]:
        """How many items got each grade."""
        counts = self.grades.loc[self.grades["rubric"] == rubric, "score"].value_counts()
        scale = next(one.scale for one in self.rubrics if one.name == rubric)
        return [int(counts.get(grade, 0)) for grade in scale.grades]

    def under(self, other: "Graded", borrowed: Collection[str]) -> "Graded":
        """With the rubrics of `other`, a grading of the same cases, and its grades for some."""
        own = self.grades[~self.grades["rubric"].isin(borrowed)]
        grades = (
            pd.concat([own, other.grades[other.grades["rubric"].isin(borrowed)]])
            if borrowed
            else own
        )
        return replace(self, grades=grades, rubrics=other.rubrics)

    def only(self, case_ids: pd.Series) -> "Graded":
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        frames = {name: rows for name, rows in parts.items() if isinstance(rows, pd.DataFrame)}
        return replace(
            self, **{name: rows[rows["case_id"].isin(case_ids)] for name, rows in frames.items()}
        )
