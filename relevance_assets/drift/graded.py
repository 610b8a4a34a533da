"""One judge's grades of one snapshot, and the metrics that they add up to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import pandas as pd

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import KNOWN_RECALL, SIGNAL
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.stats.metrics import case_metrics
from relevance_assets.warehouse import comparisons, scores, snapshots
from relevance_assets.warehouse.database import Database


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
    def metrics(self) -> pd.DataFrame:
        """One row for each case and metric: case_id, metric, value, scored, total."""
        judged = case_metrics(
            self.cases,
            self.grades,
            self.rubrics,
            threshold=self.threshold,
            high_risk=self.high_risk,
            citations=self.citations,
        )
        unjudged = [
            rows.assign(metric=name, scored=0, total=0)[judged.columns]
            for rows, name in (
                (self.known_recall, KNOWN_RECALL),
                (self.signals, SIGNAL + self.signals["key"].astype("str")),
            )
            if len(rows)
        ]
        return pd.concat([judged, *unjudged], ignore_index=True) if unjudged else judged

    @cached_property
    def by_metric(self) -> dict[str, pd.DataFrame]:
        """Each metric's rows, indexed by the key that pairs a case across evaluations."""
        rows = self.metrics[["value", "scored", "total"]].set_index(self.keys_of(self.metrics))
        places = self.metrics.groupby("metric", sort=False).indices
        return {str(name): rows.iloc[at] for name, at in places.items()}

    def rows(self, name: str, keys: pd.Index) -> pd.DataFrame:
        """A metric's value, scored and total for these cases. All are NaN where it has no row."""
        if name not in self.by_metric:
            return pd.DataFrame(float("nan"), keys, ["value", "scored", "total"])
        return self.by_metric[name].reindex(keys)

    def keys_of(self, rows: pd.DataFrame) -> pd.Index:
        """The case key for each row of a frame that has `case_id`."""
        places = pd.Index(self.cases["case_id"]).get_indexer(rows["case_id"])
        return pd.Index(self.cases["case_key"]).take(places)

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
