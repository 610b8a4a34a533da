"""An evaluation's cases as a list to count, filter, sort and page, beside an earlier one's.

A case's *merit* under a rubric is its mean grade, from 0 for the worst to 1 for the best. Its
*gain* is the change in that since the earlier evaluation.

A case is *removed* if the dataset has lost it, and the system was asked it all the same. It may
newly fail, but has no values, and is not among "all".
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

import pandas as pd

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.faults import Fault
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.rubrics import Rubric
from relevance_assets.warehouse import case_search
from relevance_assets.warehouse.database import Database, Row

_LOST = -0.25  # the merit of an output that a case no longer has
RENAMED = """SELECT unnest($old_key::VARCHAR[]) AS old_key, unnest($new_key::VARCHAR[]) AS new_key,
    unnest($same_gold::BOOLEAN[]) AS same_gold"""

# One row for each case, with its counterpart in the earlier evaluation.
_PAIRED = f"""CREATE OR REPLACE TEMP TABLE paired AS
    WITH renamed AS ({RENAMED})
    SELECT new.case_id, new.case_key, new.position, new.conversation_id,
        new.missing NOT NULL AS missing, new.case_id NOT IN (
            SELECT case_id FROM internal.cases WHERE snapshot_id = $dataset_snapshot) AS removed,
        coalesce(new.passage_count, 0) AS passages, old.case_id AS old_id, same_gold,
        $earlier NOT NULL AND old.case_id IS NULL AS added,
        coalesce(old.outputs_key <> new.outputs_key, false) AS changed
    FROM (FROM internal.cases WHERE snapshot_id = $snapshot) new
    LEFT JOIN renamed ON new_key = new.case_key
    LEFT JOIN (FROM internal.cases WHERE snapshot_id = $earlier) old
        ON old.case_key = coalesce(old_key, new.case_key)"""

# One row for each rubric: see `CaseList._settings`.
_RUBRICS = """SELECT unnest($rubrics::STRUCT(
    rubric VARCHAR, mean_metric VARCHAR, worst DOUBLE, span DOUBLE, pass_metric VARCHAR,
    pass_mark DOUBLE, sign INTEGER, slack INTEGER, can_lose BOOLEAN, rescored BOOLEAN,
    same_judge BOOLEAN)[], recursive := true)"""

# One row for each case and rubric. As in drift, a mean over part of a case's items is not paired.
_BY_RUBRIC = f"""CREATE OR REPLACE TEMP TABLE by_rubric AS
    WITH rubrics AS ({_RUBRICS}),
    measured AS NOT MATERIALIZED (
        FROM internal.case_metrics WHERE metric IN $metrics::VARCHAR[]),
    own AS MATERIALIZED (FROM measured WHERE evaluation_id = $id),
    base AS (FROM measured WHERE evaluation_id = $baseline),
    regraded AS (
        SELECT case_id, rubric, avg(value) AS value, bool_or(status = 'failed') AS partial
        FROM internal.scores JOIN internal.judgments USING (judgment_id)
        WHERE evaluation_id = $id AND snapshot_id = $rescored GROUP BY ALL),
    joined AS (
        SELECT p.case_id, r.rubric, own.value AS now, worst, span,
            sign * (marked.value - pass_mark) < -1e-9 AS fails,
            can_lose AND base.value NOT NULL AND own.total IS NULL AS lost,
            base.value AS stored,
            -- A case without items has a value that no judge gave, as for an empty retrieval.
            if(rescored, coalesce(regraded.value, if(base.total = 0, stored, NULL)), stored)
                AS earlier,
            if(rescored, regraded.partial, base.scored < base.total)
                OR ($low_coverage AND own.scored < own.total)
                OR ((rescored OR same_judge) AND NOT changed)
                OR NOT same_gold AS incomparable
        FROM (FROM paired WHERE NOT removed) p CROSS JOIN rubrics r
        LEFT JOIN own ON own.case_id = p.case_id AND own.metric = mean_metric
        LEFT JOIN own marked ON marked.case_id = p.case_id AND marked.metric = pass_metric
        LEFT JOIN base ON base.case_id = old_id AND base.metric = mean_metric
        LEFT JOIN regraded ON regraded.case_id = old_id AND regraded.rubric = r.rubric)
    SELECT case_id, rubric, now, fails, lost, (now - worst) / span AS merit,
        CASE WHEN lost THEN coalesce(earlier, stored) WHEN incomparable THEN NULL ELSE earlier END
            AS was,
        round(if(lost, {_LOST}, merit) - (was - worst) / span, 9) AS gain
    FROM joined"""

# One row for each case, with the keys of the filters that select it. Sums are rounded, so that
# the order in which DuckDB adds breaks no tie.
_LISTED = f"""CREATE OR REPLACE TEMP TABLE listed AS
    WITH rubrics AS ({_RUBRICS}),
    graded AS (
        SELECT case_id, round(sum(gain), 9) AS gain, round(avg(merit), 9) AS merit,
            bool_or(gain < 0) AS fell, bool_or(gain > 0) AS rose, bool_or(lost) AS lost,
            list('fails:' || rubric) FILTER (fails) AS fails
        FROM by_rubric GROUP BY case_id),
    labelled AS (
        SELECT case_id, cut_id, item_id, low - slack AS lowest, high + slack AS highest
        FROM internal.items JOIN rubrics USING (rubric)
        WHERE snapshot_id = $snapshot AND low NOT NULL),
    flagged AS (
        SELECT case_id, bool_or(status = 'failed') AS unscored,
            bool_or(is_distractor) AS distractor, bool_or(duplicate_of NOT NULL) AS duplicate,
            bool_or(unfound_quote NOT NULL) AS unfound,
            bool_or(score NOT BETWEEN lowest AND highest) AS far
        FROM internal.scores JOIN internal.judgments USING (judgment_id)
        LEFT JOIN labelled USING (case_id, cut_id, item_id)
        WHERE evaluation_id = $id AND snapshot_id = $snapshot GROUP BY case_id),
    diagnosed AS (
        SELECT case_id, list(DISTINCT 'fault:' || fault) AS faults FROM internal.diagnoses
        WHERE evaluation_id = $id AND fault NOT NULL GROUP BY case_id),
    named AS (SELECT case_id, list(key) AS names FROM named_cases GROUP BY case_id)
    SELECT case_id, position, old_id, passages, coalesce(graded.gain, 0) AS gain, merit,
        coalesce(unscored, false) OR missing AS failed, names NOT NULL AS is_named,
        list_concat(names, if(removed, ['removed'], list_concat(faults, fails, [
            'all', if(fell, 'fell', NULL), if(rose, 'rose', NULL), if(lost, 'lost', NULL),
            if(changed, 'changed', NULL), if(added, 'added', NULL),
            if(same_gold IS FALSE, 'edited', NULL),
            if(distractor, 'distractor', NULL), if(duplicate, 'duplicate', NULL),
            if(unfound, 'unfound', NULL), if(far, 'far', NULL), if(failed, 'failed', NULL)
        ]))) AS filters
    FROM paired LEFT JOIN graded USING (case_id) LEFT JOIN flagged USING (case_id)
    LEFT JOIN diagnosed USING (case_id) LEFT JOIN named USING (case_id)"""

# One row for each case and order. The case with the lowest `place` comes first.
_PLACES = """CREATE OR REPLACE TEMP TABLE places AS (
    UNPIVOT (
        SELECT case_id, gain AS fall, -gain AS rise, coalesce(merit, -1) AS worst,
            -coalesce(merit, -1) AS best, position::DOUBLE AS dataset FROM listed)
        ON fall, rise, worst, best, dataset INTO NAME sorted_by VALUE place)
    UNION ALL SELECT case_id, 'worst:' || rubric, coalesce(merit, 2) FROM by_rubric"""


@dataclass(frozen=True)
class ComparedWith:
    """The earlier evaluation, and how its cases are paired with the listed ones."""

    evaluation: Evaluation
    snapshot_id: str  # its cases, or a sample of them
    renamed: pd.DataFrame  # old_key, new_key, same_gold: the pairs whose keys differ
    rescored: Collection[str]  # the rubrics to compare under the later judge, not its own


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


def renamed_keys(renamed: pd.DataFrame | None) -> Row:
    """The values for `RENAMED`."""
    names = ("old_key", "new_key", "same_gold")
    return {name: [] if renamed is None else renamed[name].tolist() for name in names}


def label_slack(rubric: Rubric) -> int:
    """How many levels a grade may be from its label before it counts as far."""
    return (len(rubric.scale.levels) - 1) // 4


@dataclass
class CaseList:
    """It lives in temporary tables, so use it only while `db` is open, and one at a time."""

    db: Database
    evaluation: Evaluation
    rubrics: Sequence[Rubric]
    earlier: ComparedWith | None
    named: Mapping[str, Collection[str]] = field(default_factory=dict)  # more filters, as case ids

    def __post_init__(self) -> None:
        evaluation, earlier = self.evaluation, self.earlier
        rubrics = [self._settings(rubric) for rubric in self.rubrics]
        self.db.execute(
            _PAIRED,
            snapshot=self.snapshot_id,
            dataset_snapshot=evaluation.snapshot_id,
            earlier=earlier and earlier.snapshot_id,
            **renamed_keys(earlier.renamed if earlier else None),
        )
        self.db.execute(
            _BY_RUBRIC,
            id=evaluation.evaluation_id,
            baseline=earlier and earlier.evaluation.evaluation_id,
            rescored=earlier.snapshot_id if earlier and earlier.rescored else None,
            low_coverage=evaluation.coverage < MIN_COVERAGE,
            rubrics=rubrics,
            metrics=[one[key] for one in rubrics for key in ("mean_metric", "pass_metric")],
        )
        pairs = [(key, case_id) for key, ids in self.named.items() for case_id in ids]
        self.db.keep("named_cases", pd.DataFrame(pairs, columns=["key", "case_id"], dtype="str"))
        own = {"id": evaluation.evaluation_id, "snapshot": self.snapshot_id}
        self.db.execute(_LISTED, rubrics=rubrics, **own)
        self.db.execute(_PLACES)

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

    def _settings(self, rubric: Rubric) -> Row:
        metrics, earlier = rubric.all_metrics, self.earlier
        mean = metrics[rubric.mean_metric]
        marked = (name for name, metric in metrics.items() if metric.pass_mark is not None)
        pass_metric = next(marked, rubric.mean_metric)
        return {
            "rubric": rubric.name,
            "mean_metric": rubric.mean_metric,
            "worst": mean.worst,
            "span": mean.best - mean.worst,
            "pass_metric": pass_metric,
            "pass_mark": metrics[pass_metric].pass_mark,
            "sign": metrics[pass_metric].sign,
            "slack": label_slack(rubric),
            "can_lose": not rubric.unit.is_sentence,
            "rescored": earlier is not None and rubric.name in earlier.rescored,
            "same_judge": earlier is not None
            and self.evaluation.same_judge(earlier.evaluation, rubric.name),
        }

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
