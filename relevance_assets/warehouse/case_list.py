"""An evaluation's cases as a list to count, filter, sort and page, beside an earlier one's."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

import pandas as pd

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.faults import Fault
from relevance_assets.rubrics import Rubric
from relevance_assets.warehouse import case_search, case_tables
from relevance_assets.warehouse.case_tables import ComparedWith
from relevance_assets.warehouse.database import Database, Row


@dataclass(frozen=True)
class Selection:
    """A key that the list does not know selects nothing, or leaves the default order."""

    show: str = "all"
    order: str = ""
    tag: tuple[str, str] | None = None
    search: str = ""


@dataclass(frozen=True)
class ListedCase:
    """How one case did. Values are by rubric."""

    case_id: str
    old_id: str | None  # its id in the earlier evaluation, if that has the case
    passages: int
    values: dict[str, float]
    earlier_values: dict[str, float]  # only those that moved
    lost: list[str]  # the rubrics whose outputs it no longer has
    filters: list[str]  # those that select it
    orders: dict[str, float]  # its place in each, the lowest first


@dataclass
class CaseList:
    """It lives in temporary tables, so use it only while `db` is open, and one at a time."""

    db: Database
    evaluation: Evaluation
    rubrics: Sequence[Rubric]
    earlier: ComparedWith | None
    named: Mapping[str, Collection[str]] = field(default_factory=dict)  # more filters, as case ids

    def __post_init__(self) -> None:
        case_tables.create(
            self.db, self.evaluation, self.snapshot_id, self.rubrics, self.earlier, self.named
        )

    @property
    def snapshot_id(self) -> str | None:
        """That of the listed cases."""
        beside = self.earlier.evaluation.evaluation_id if self.earlier else None
        return self.evaluation.snapshot_beside(beside)

    @property
    def filters(self) -> list[str]:
        """Their keys, in the order in which they are offered."""
        return [
            *("all", *self.named, "fell", "rose", "lost", "changed", "edited", "added", "removed"),
            *(f"fault:{fault}" for fault in get_args(Fault)),
            *(f"fails:{rubric.name}" for rubric in self.rubrics),
            *("distractor", "duplicate", "unfound", "far", "failed"),
        ]

    @property
    def orders(self) -> list[str]:
        by_rubric = [f"worst:{rubric.name}" for rubric in self.rubrics]
        return ["fall", "rise", "worst", "best", *by_rubric, "dataset"]

    def counts(self, selection: Selection) -> dict[str, int]:
        """How many cases each filter has, among those with the tag and the words searched for."""
        self.db.execute("CREATE OR REPLACE TEMP TABLE narrowed AS FROM listed")
        if selection.tag:
            self.db.execute(
                """DELETE FROM narrowed WHERE case_id NOT IN (
                    SELECT case_id FROM internal.cases
                    WHERE snapshot_id = $snapshot AND tags[$tag] = $value)""",
                snapshot=self.snapshot_id,
                tag=selection.tag[0],
                value=selection.tag[1],
            )
        if words := selection.search.split():
            case_search.find(self.db, self.evaluation.evaluation_id, self.snapshot_id, words)
            self.db.execute("DELETE FROM narrowed WHERE case_id NOT IN (FROM found_cases)")
        counted = self.db.execute(
            "SELECT key, count(*) FROM (SELECT unnest(filters) AS key FROM narrowed) GROUP BY key"
        )
        found = dict(counted.fetchall())
        return {key: found.get(key, 0) for key in self.filters}

    def sorted_ids(self, selection: Selection) -> list[str]:
        """Of the cases that `counts` last narrowed the list to."""
        found = self.db.execute(
            """SELECT case_id FROM narrowed
            LEFT JOIN (FROM places WHERE sorted_by = $order) USING (case_id)
            WHERE list_contains(filters, $show)
            ORDER BY if($order = 'id', case_id, NULL), if($order = '-id', case_id, NULL) DESC,
                place NULLS LAST, if(place IS NULL, gain, 0),
                if(place IS NULL, coalesce(merit, -1), 0), position""",
            show=selection.show,
            order=selection.order,
        )
        return [case_id for (case_id,) in found.fetchall()]

    def cases(self, ids: Sequence[str]) -> list[ListedCase]:
        """Those of them that the evaluation has, in this order."""
        chosen = self.db.rows(
            """FROM listed WHERE case_id IN $ids::VARCHAR[]
            ORDER BY list_position($ids::VARCHAR[], case_id)""",
            ids=list(ids),
        )
        return self._described(chosen)

    def most_in_need(self, limit: int) -> list[ListedCase]:
        """In turn: a named case, the one that fell furthest, the worst, and one not scored."""
        chosen = self.db.rows(
            """FROM listed ORDER BY least(
                if(is_named, row_number() OVER (ORDER BY is_named DESC, gain, position), NULL),
                if(gain < 0, row_number() OVER (ORDER BY gain, position), NULL),
                if(merit NOT NULL, row_number() OVER (ORDER BY merit NULLS LAST, position), NULL),
                if(failed, row_number() OVER (ORDER BY failed DESC, position), NULL)
            ) NULLS LAST, position LIMIT $limit""",
            limit=limit,
        )
        return self._described(chosen)

    def values(self) -> pd.DataFrame:
        """For each case: case_id, conversation_id, and value_N for the Nth rubric, from 0."""
        cases = self.db.frame(
            "SELECT case_id, conversation_id FROM paired WHERE NOT removed ORDER BY position"
        )
        for place, rubric in enumerate(self.rubrics):
            cases[f"value_{place}"] = self.db.frame(
                """SELECT now FROM paired JOIN by_rubric USING (case_id)
                WHERE rubric = $rubric ORDER BY position""",
                rubric=rubric.name,
            )["now"]
        return cases

    def tags(self, most_values: int) -> list[tuple[str, str]]:
        """The values of the tags that divide the cases, and have few enough of them to list."""
        found = self.db.execute(
            """SELECT key, value FROM (
                SELECT unnest(map_entries(tags), recursive := true) FROM internal.cases
                WHERE snapshot_id = $snapshot) GROUP BY key, value
            QUALIFY count(*) OVER (PARTITION BY key) <= $most AND count(*) < $cases ORDER BY ALL""",
            snapshot=self.evaluation.snapshot_id,
            most=most_values,
            cases=self.evaluation.cases,
        )
        return found.fetchall()

    def _described(self, chosen: Sequence[Row]) -> list[ListedCase]:
        found = self.db.rows(
            """WITH chosen AS (SELECT unnest($ids::VARCHAR[]) AS case_id)
            FROM (
                SELECT case_id, map(list(sorted_by), list(place)) AS places
                FROM places SEMI JOIN chosen USING (case_id) GROUP BY case_id)
            LEFT JOIN (
                SELECT case_id, map(list(rubric), list(now)) AS now,
                    map(list(rubric), list(if(gain <> 0, was, NULL))) AS was,
                    list(rubric) FILTER (lost) AS lost
                FROM by_rubric SEMI JOIN chosen USING (case_id) GROUP BY case_id)
            USING (case_id)""",
            ids=[case["case_id"] for case in chosen],
        )
        figures = {row["case_id"]: row for row in found}
        names, filters, orders = [one.name for one in self.rubrics], self.filters, self.orders
        return [
            ListedCase(
                case_id=case["case_id"],
                old_id=case["old_id"],
                passages=case["passages"],
                values=_known(names, figures[case["case_id"]]["now"]),
                earlier_values=_known(names, figures[case["case_id"]]["was"]),
                lost=figures[case["case_id"]]["lost"] or [],
                filters=[key for key in filters if key in case["filters"]],
                orders=_known(orders, figures[case["case_id"]]["places"]),
            )
            for case in chosen
        ]


def _known(keys: Iterable[str], values: Mapping[str, float | None] | None) -> dict[str, float]:
    given = values or {}
    return {key: round(value, 4) for key in keys if (value := given.get(key)) is not None}
