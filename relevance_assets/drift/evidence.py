"""The metrics of passages where one retrieval is set against another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from relevance_assets.drift.graded import Graded
from relevance_assets.drift.pairs import Pair
from relevance_assets.rubrics import Rubric, measures
from relevance_assets.stats import aligned, evidence
from relevance_assets.stats.paired import Values
from relevance_assets.text.pieces import pieces


@dataclass(frozen=True)
class Retrievals:
    keys: pd.Index  # of the cases
    sides: list[Graded]  # the baseline's first, if there is one
    changed: Sequence[Pair] = ()
    # What has been worked out, since many findings ask for the same.
    _units: dict[str, pd.DataFrame] = field(default_factory=dict)
    _all_values: dict[tuple[str, bool], list[dict[str, measures.Values]]] = field(
        default_factory=dict
    )
    _measured: dict[tuple[str, bool], list[pd.DataFrame]] = field(default_factory=dict)

    @cached_property
    def retrieved(self) -> list[np.ndarray]:
        """For each side, whether each case has a retrieval, even an empty one."""
        given = (side.cases.set_index("case_key").reindex(self.keys) for side in self.sides)
        return [cases["passage_count"].notna().to_numpy() for cases in given]

    def rubric_of(self, name: str) -> Rubric | None:
        """The rubric of a metric that rests on nothing but its grades of passages."""
        about = self.sides[-1].about[name]
        rubric = next((one for one in self.sides[-1].rubrics if one.name == about.rubric), None)
        return rubric if rubric and rubric.unit.name == "passage" and not about.reads_ids else None

    def measure(self, name: str, *, like_for_like: bool = False) -> list[pd.DataFrame]:
        """For each side, rows like those of `Graded.rows`.

        `like_for_like` takes units in place of passages, and for a mean, as many on each side.
        """
        about = self.sides[0].about[name]
        like_for_like |= about.depth is None  # only nDCG is measured both ways here
        if (name, like_for_like) not in self._measured:
            found = self._pooled(name, like_for_like) if about.pooled else self._of_units(name)
            self._measured[name, like_for_like] = [
                rows.mul(np.where(retrieved, 1, np.nan), axis=0)
                for rows, retrieved in zip(found, self.retrieved, strict=True)
            ]
        return self._measured[name, like_for_like]

    def _of_units(self, name: str) -> list[pd.DataFrame]:
        about, rubric = self.sides[0].about[name], self.rubric_of(name)
        assert rubric
        key = rubric.name, about.by_depth
        if key not in self._all_values:
            units = self.units(rubric)
            if about.by_depth:
                units = aligned.at_equal_depth(units, np.all(self.retrieved, axis=0))
            self._all_values[key] = [self._case_values(rubric, own) for own in self._by_side(units)]
        return [
            pd.DataFrame(own[name]._asdict(), self.keys).drop(columns="present")
            for own in self._all_values[key]
        ]

    def _case_values(self, rubric: Rubric, units: pd.DataFrame) -> dict[str, measures.Values]:
        values = {grade: rubric.scale.level(grade).value for grade in rubric.scale.grades}
        scores = units.assign(
            case_id=self.keys.take(units["case"]),
            value=units["grade"].map(values),
            status=np.where(units["grade"].isna(), "failed", "scored"),
            is_distractor=units["grade"].eq(1).where(units["assessed"]),
            duplicate_of=None,
        )
        cases = pd.DataFrame({"case_id": self.keys, "passage_count": 0})
        return rubric.case_values(measures.Grades(cases, scores, None, 0, False))

    def _pooled(self, name: str, like_for_like: bool) -> list[pd.DataFrame]:
        """A case counts as one item."""
        judged = self.sides[0].about[name].rubric is not None
        return [
            pd.DataFrame(
                {"value": values, "scored": ~np.isnan(values) | (not judged), "total": 1},
                index=self.keys,
                dtype=float,
            )
            for values in self._values(name, like_for_like)
        ]

    def _values(self, name: str, like_for_like: bool) -> list[Values]:
        cases, depth = len(self.keys), self.sides[0].about[name].depth
        rubric = self.rubric_of("evidence_found")
        if rubric is None:
            return [np.full(cases, np.nan)] * len(self.sides)
        if name == "labelled_recall":
            return evidence.labelled_recall(self._by_side(self._passages(rubric)), cases)
        if depth:
            rows = self.units(rubric) if like_for_like else self._passages(rubric)
            return evidence.pooled_ndcg(self._by_side(rows), cases, depth)
        ranked, units = name == "evidence_ranking", self._by_side(self.units(rubric))
        found = [evidence.found(rows, cases, ranked=ranked) for rows in units]
        known = found[0][self.retrieved[0] & ~np.isnan(found[0])]
        has_baseline = len(self.sides) > 1 and known.any()
        return [values / (known.mean() if has_baseline else np.nan) for values in found]

    def units(self, rubric: Rubric) -> pd.DataFrame:
        if rubric.name not in self._units:
            self._units[rubric.name] = aligned.units(
                self._passages(rubric), *self._pieces, rubric.scale.passing, rubric.misleads
            )
        return self._units[rubric.name]

    @cached_property
    def _pieces(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        joined: list[tuple[int, ...]] = []
        held: list[tuple[int, ...]] = []
        places = {key: place for place, key in enumerate(self.keys)}
        for key, *sides in self.changed:
            if key in places:
                found = pieces(*([one.text for one in side.passages or ()] for side in sides))
                joined += [(places[key], *ranks) for ranks in found.joined]
                held += [(places[key], *place) for place in found.held]
        return (
            pd.DataFrame(joined, columns=["case", "old", "new"], dtype=int),
            pd.DataFrame(held, columns=aligned.PLACE, dtype=int),
        )

    def _by_side(self, rows: pd.DataFrame) -> list[pd.DataFrame]:
        return [rows[rows["side"] == side] for side in range(len(self.sides))]

    def _passages(self, rubric: Rubric) -> pd.DataFrame:
        """The rows that `aligned.units` takes, with `labelled`."""
        found = []
        for number, side in enumerate(self.sides):
            grades = side.grades[side.grades["rubric"] == rubric.name]
            twin, own = (grades[name].astype("str") for name in ("duplicate_of", "passage_id"))
            graded = pd.DataFrame(
                {
                    "case": side.places_in(self.keys, grades),
                    "side": number,
                    "rank": grades["rank"].to_numpy(int),
                    "grade": grades["score"].astype("Float64").to_numpy(float, na_value=np.nan),
                    "assessed": grades["is_distractor"].notna().to_numpy(),
                    "twins": twin.where(twin.notna(), own).factorize()[0],
                }
            )
            texts = side.passages[["rank", "text", "labelled"]]
            places = side.places_in(self.keys, side.passages)
            found.append(graded.merge(texts.assign(case=places)))
        return pd.concat(found)
