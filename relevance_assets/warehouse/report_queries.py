"""What the report and the leaderboard read, beyond an evaluation's summary."""

from collections.abc import Mapping, Sequence

import pandas as pd

from relevance_assets.domain.cases import HOLDOUT
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.database import Database, Row
from relevance_assets.warehouse.results import Rows

# Tuning and nDCG are about passage relevance, whatever else grades the passages.
_GRADES = """(FROM internal.scores
    WHERE evaluation_id = $id AND snapshot_id = $snapshot AND rubric = 'passage')
    JOIN internal.judgments USING (judgment_id)"""
_CHOSEN = "case_id IN (SELECT unnest($cases::VARCHAR[]))"


def of_dataset(db: Database, dataset: str) -> list[Evaluation]:
    """The complete ones, the newest first."""
    where = f"{evaluations.COMPLETE} AND dataset = $dataset"
    return evaluations.select(db, where, by=evaluations.TIME, dataset=dataset)


def evaluations_until(db: Database, last: Evaluation, limit: int) -> list[Evaluation]:
    """The end of the dataset's history, up to this one unless it is an experiment. Oldest first."""
    return evaluations.select(
        db,
        f"""{evaluations.COMPLETE} AND dataset = $dataset AND (
            {evaluations.HISTORY} AND {evaluations.TIME} < $at
            OR evaluation_id = $id AND (NOT experiment OR {evaluations.HISTORY}))""",
        limit,
        evaluations.TIME,
        dataset=last.dataset,
        id=last.evaluation_id,
        at=last.time,
    )[::-1]


def keys_of_case(
    db: Database, snapshot_ids: Sequence[str | None], own: str | None, case_id: str
) -> dict[str | None, Row]:
    """For each snapshot that has the case, its id, and what stands for its question and outputs.

    It is known by its question, whatever its id. Failing that, it is known by its id.
    """
    rows = db.rows(
        """WITH cases AS NOT MATERIALIZED (
            SELECT *, hash(query_id, nullif(history, [])) AS question FROM internal.cases),
        wanted AS (FROM cases WHERE snapshot_id = $own AND case_id = $case)
        SELECT c.snapshot_id, c.case_id, c.question, c.gold_answer_id, c.outputs_key, c.missing
        FROM cases c, wanted w
        WHERE list_contains($ids::VARCHAR[], c.snapshot_id)
            AND (c.question = w.question OR c.case_id = $case)
        QUALIFY row_number() OVER (
            PARTITION BY c.snapshot_id ORDER BY c.question <> w.question,
                c.gold_answer_id IS DISTINCT FROM w.gold_answer_id, c.case_id <> $case,
                c.outputs_key <> w.outputs_key, c.position) = 1""",
        ids=list(snapshot_ids),
        own=own,
        case=case_id,
    )
    return {row["snapshot_id"]: row for row in rows}


def values_of_case(
    db: Database, shown: Sequence[Evaluation], metrics: Sequence[str], ids: Mapping[str, str]
) -> dict[str, dict[str, float]]:
    """By evaluation and metric. `ids` has the case's id in each evaluation."""
    found = {}
    for one in shown:  # each apart, so that DuckDB skips the other evaluations' rows
        rows = db.execute(
            """SELECT metric, value FROM internal.case_metrics
            WHERE evaluation_id = $id AND case_id = $case AND value NOT NULL""",
            id=one.evaluation_id,
            case=ids[one.evaluation_id],
        ).fetchall()
        found[one.evaluation_id] = {name: value for name, value in rows if name in metrics}
    return found


def case_texts(db: Database, snapshot_id: str | None, cases: Sequence[str], clip: int) -> Rows:
    return db.rows(
        f"""WITH chosen AS MATERIALIZED (
            FROM internal.cases WHERE snapshot_id = $snapshot AND {_CHOSEN}),
        used AS MATERIALIZED (SELECT text_id, left(text, $clip) AS text FROM internal.texts
            WHERE text_id IN (SELECT unnest([query_id, gold_answer_id, answer_id]) FROM chosen))
        SELECT case_id, outputs_key, q.text AS query, g.text AS gold, a.text AS answer,
            gold_answer_id, passage_count, tags, split, missing, history, conversation_id, trace_id,
            time
        FROM chosen JOIN used q ON q.text_id = query_id
        LEFT JOIN used g ON g.text_id = gold_answer_id LEFT JOIN used a ON a.text_id = answer_id""",
        snapshot=snapshot_id,
        cases=list(cases),
        clip=clip,
    )


def passage_texts(
    db: Database, snapshot_id: str | None, cases: Sequence[str], clip: int, depth: int
) -> Rows:
    return db.rows(
        f"""WITH chosen AS MATERIALIZED (
            FROM internal.passages WHERE snapshot_id = $snapshot AND {_CHOSEN} AND rank <= $depth)
        SELECT case_id, passage_id, text_id, left(text, $clip) AS text, retriever_score
        FROM chosen JOIN internal.texts USING (text_id) ORDER BY rank""",
        snapshot=snapshot_id,
        cases=list(cases),
        clip=clip,
        depth=depth,
    )


def verdicts(
    db: Database, judged_in: str, snapshot_id: str | None, cases: Sequence[str], depth: int
) -> Rows:
    """With the dataset's labels, in the order of the passages or sentences."""
    return db.rows(
        f"""WITH chosen AS MATERIALIZED (
            FROM internal.scores WHERE evaluation_id = $id AND snapshot_id = $snapshot
                AND {_CHOSEN} AND coalesce(rank, 0) <= $depth),
        labelled AS (SELECT case_id, cut_id, item_id, text_key, low, high FROM internal.items
            WHERE snapshot_id = $snapshot AND {_CHOSEN})
        SELECT case_id, rubric, item_id, status, score, rationale, failure, failure_detail,
            is_distractor, duplicate_of, uncertain, distracted, distraction_rationale, off_topic,
            context_misuse, partial_relevance, start_char, end_char, evidence_passage_id,
            evidence_quote, evidence_start_char, evidence_end_char, unfound_quote, text_key, low,
            high
        FROM chosen JOIN internal.judgments USING (judgment_id)
        LEFT JOIN labelled USING (case_id, cut_id, item_id) ORDER BY rank""",
        id=judged_in,
        snapshot=snapshot_id,
        cases=list(cases),
        depth=depth,
    )


def tunable_passages(db: Database, evaluation: Evaluation) -> pd.DataFrame:
    """The passages that tuning may see. A case's position stands for its id, to save memory."""
    return db.frame(
        f"""SELECT c.position AS case_id, p.rank, g.score AS grade, p.retriever_score
        FROM (FROM internal.passages WHERE snapshot_id = $snapshot) p
        JOIN internal.cases c USING (snapshot_id, case_id)
        JOIN (SELECT case_id, passage_id, score FROM {_GRADES}) g USING (case_id, passage_id)
        WHERE c.split IS DISTINCT FROM $holdout""",
        id=evaluation.evaluation_id,
        snapshot=evaluation.snapshot_id,
        holdout=HOLDOUT,
    )


def held_out(db: Database, snapshot_id: str | None) -> int:
    sql = "SELECT count(*) FROM internal.cases WHERE snapshot_id = $snapshot AND split = $holdout"
    return int(db.value(sql, snapshot=snapshot_id, holdout=HOLDOUT))


def case_keys(db: Database, snapshot_id: str | None) -> pd.DataFrame:
    """Here and below, keys are 64-bit numbers: many evaluations' rows must fit in memory."""
    return db.frame(
        """SELECT hash(case_key) AS case_key, passage_count IS NOT NULL AS retrieved
        FROM internal.cases WHERE snapshot_id = $snapshot""",
        snapshot=snapshot_id,
    )


def retrievals(db: Database, snapshot_id: str | None) -> pd.Series:
    """By case key, a number that is equal wherever a case has the same passages in one order."""
    return db.frame(
        """SELECT hash(case_key) AS case_key, hash(list(p.text_key ORDER BY p.rank)) AS passages
        FROM (FROM internal.cases WHERE snapshot_id = $snapshot)
        LEFT JOIN internal.passages p USING (snapshot_id, case_id) GROUP BY case_key""",
        snapshot=snapshot_id,
    ).set_index("case_key")["passages"]


def rankings(db: Database, judged_in: str, snapshot_id: str | None) -> pd.DataFrame:
    """A row for each passage, and one with a null rank for a case that has none."""
    return db.frame(
        f"""SELECT hash(case_key) AS case_key, hash(p.text_key) AS text_key,
            p.rank, g.score AS grade
        FROM (FROM internal.cases WHERE snapshot_id = $snapshot)
        LEFT JOIN internal.passages p USING (snapshot_id, case_id)
        LEFT JOIN (SELECT case_id, passage_id, score FROM {_GRADES}) g
            USING (case_id, passage_id)""",
        id=judged_in,
        snapshot=snapshot_id,
    )


def keyed_values(db: Database, evaluation: Evaluation, metric: str) -> pd.DataFrame:
    """A row for each case, with a null value where it has none."""
    return db.frame(
        """SELECT hash(case_key) AS case_key, value
        FROM (FROM internal.cases WHERE snapshot_id = $snapshot)
        LEFT JOIN (FROM internal.case_metrics WHERE evaluation_id = $id AND metric = $metric)
            USING (case_id)""",
        id=evaluation.evaluation_id,
        snapshot=evaluation.snapshot_id,
        metric=metric,
    )
