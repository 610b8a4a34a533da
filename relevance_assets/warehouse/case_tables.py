"""The temporary tables behind a `CaseList`: each case's counterpart, values, filters and places.

A case's *merit* under a rubric is its mean grade, from 0 for the worst to 1 for the best. Its
*gain* is the change in that since the earlier evaluation.

A case is *removed* if the dataset has lost it, and the system was asked it all the same. It may
newly fail, but has no values, and is not among "all".
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.rubrics import Rubric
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

# One row for each rubric: see `_settings`.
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


def renamed_keys(renamed: pd.DataFrame | None) -> Row:
    """The values for `RENAMED`."""
    names = ("old_key", "new_key", "same_gold")
    return {name: [] if renamed is None else renamed[name].tolist() for name in names}


def label_slack(rubric: Rubric) -> int:
    """How many levels a grade may be from its label before it counts as far."""
    return (len(rubric.scale.levels) - 1) // 4


def create(
    db: Database,
    evaluation: Evaluation,
    snapshot_id: str | None,
    rubrics: Sequence[Rubric],
    earlier: ComparedWith | None,
    named: Mapping[str, Collection[str]],
) -> None:
    """`paired`, `by_rubric`, `listed` and `places`, for the cases of this snapshot."""
    settings = [_settings(rubric, evaluation, earlier) for rubric in rubrics]
    db.execute(
        _PAIRED,
        snapshot=snapshot_id,
        dataset_snapshot=evaluation.snapshot_id,
        earlier=earlier and earlier.snapshot_id,
        **renamed_keys(earlier.renamed if earlier else None),
    )
    db.execute(
        _BY_RUBRIC,
        id=evaluation.evaluation_id,
        baseline=earlier and earlier.evaluation.evaluation_id,
        rescored=earlier.snapshot_id if earlier and earlier.rescored else None,
        low_coverage=evaluation.coverage < MIN_COVERAGE,
        rubrics=settings,
        metrics=[one[key] for one in settings for key in ("mean_metric", "pass_metric")],
    )
    pairs = [(key, case_id) for key, ids in named.items() for case_id in ids]
    db.keep("named_cases", pd.DataFrame(pairs, columns=["key", "case_id"], dtype="str"))
    own = {"id": evaluation.evaluation_id, "snapshot": snapshot_id}
    db.execute(_LISTED, rubrics=settings, **own)
    db.execute(_PLACES)


def _settings(rubric: Rubric, evaluation: Evaluation, earlier: ComparedWith | None) -> Row:
    metrics = rubric.all_metrics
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
        and evaluation.same_judge(earlier.evaluation, rubric.name),
    }
