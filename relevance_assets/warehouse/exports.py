"""An evaluation's scores as files for other tools: CSV, Parquet and TREC qrels."""

import json
import re
from pathlib import Path

import pandas as pd

from relevance_assets.domain.cases import NOISE
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.warehouse.database import Database

# Also inside a cell: a spreadsheet that expects another delimiter starts a new cell there.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]{0,99}[=+\-@＝＋－＠])|^(?=\s)""")


def by_item(db: Database, evaluation_id: str) -> pd.DataFrame:
    """A row for each judged item, with its trace. `score` keeps to the rubrics graded 1 to 5.

    Where any case has evidence texts, each row has its case's.
    """
    rows = db.frame(
        """WITH graded AS (FROM validated_scores WHERE evaluation_id = $id),
        items AS (
            SELECT *, score::VARCHAR AS level, score::DOUBLE AS value FROM graded
            UNION ALL BY NAME
            SELECT * EXCLUDE (item_id) FROM scores
            WHERE evaluation_id = $id AND rubric NOT IN (SELECT rubric FROM graded)
        )
        SELECT items.*, c.trace_id, nullif(c.evidence_texts, []) AS evidence_texts
        FROM items JOIN golden_dataset c USING (evaluation_id, case_id)
        ORDER BY case_id, rubric NOT IN (SELECT rubric FROM graded), rubric, rank NULLS FIRST""",
        id=evaluation_id,
    )
    return rows if rows["evidence_texts"].count() else rows.drop(columns="evidence_texts")


def by_trace(db: Database, evaluation_id: str) -> pd.DataFrame:
    """A row for each traced request, failed ones too, with a column for each metric."""
    cases = db.frame(
        """SELECT trace_id, case_id, conversation_id, evaluation_id, missing FROM golden_dataset
        WHERE evaluation_id = $id AND trace_id IS NOT NULL ORDER BY case_id""",
        id=evaluation_id,
    )
    if cases.empty:
        raise RelevanceError("No case of this evaluation has a trace id. Leave out --by-trace.")
    metrics = db.frame(
        "SELECT case_id, metric, value FROM case_metrics WHERE evaluation_id = $id",
        id=evaluation_id,
    )
    return cases.join(
        metrics.pivot(index="case_id", columns="metric", values="value"), on="case_id"
    )


def write(scores: pd.DataFrame, path: Path, kind: str) -> int:
    """Returns the number of rows written."""
    if kind == "qrels":
        return _qrels(scores[scores["rubric"] == "passage"], path)
    if kind == "parquet":
        scores.to_parquet(path, index=False)
        return len(scores)
    for column in {"partial_relevance", "evidence_texts"}.intersection(scores):
        parts = scores[column].map(
            lambda found: json.dumps(list(found), ensure_ascii=False), na_action="ignore"
        )
        scores = scores.assign(**{column: parts})
    cells = scores.astype(object).map(as_text).rename(columns=as_text)
    cells.to_csv(path, index=False, encoding="utf-8-sig")  # the mark tells Excel that it is UTF-8
    return len(scores)


def as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def _qrels(passages: pd.DataFrame, path: Path) -> int:
    """TREC's 0 to 3 are our 2 to 5; a distractor is 0 too. A failed passage stays unjudged."""
    if passages.empty:
        raise RelevanceError("This evaluation has no passages, so there are no qrels to write.")
    ids = pd.concat([passages["case_id"], passages["passage_id"]])
    if len(spaced := ids[ids.str.contains(r"\s")]):
        raise RelevanceError(
            f"The id {spaced.iloc[0]!r} holds a space, which ends a field in qrels. "
            "Export CSV or Parquet, or change the ids."
        )
    scored = passages.dropna(subset="score")[["case_id", "passage_id", "score"]]
    with path.open("w", encoding="utf-8") as file:
        for case_id, passage_id, score in scored.itertuples(index=False):
            file.write(f"{case_id} 0 {passage_id} {max(int(score) - NOISE, 0)}\n")
    return len(scored)
