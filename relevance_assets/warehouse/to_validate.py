"""The rows that the suites see, in batches. All of a case's rows are in the same batch."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

import pandas as pd

from relevance_assets.rubrics import Rubric
from relevance_assets.warehouse import items
from relevance_assets.warehouse.database import Database

BATCH_ROWS = 25_000
Query = tuple[str, Mapping[str, object]]  # its rows have a case_id


@dataclass(frozen=True)
class Tables:
    """Two that are checked against each other."""

    queries: tuple[Query, Query]

    def batches(
        self, opening: Callable[[], AbstractContextManager[Database]]
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """At least one. The warehouse is free for others while a batch is checked."""
        with opening() as db:
            rows = max(db.value(f"SELECT count(*) FROM ({sql})", **v) for sql, v in self.queries)
        count = rows // BATCH_ROWS + 1
        for number in range(count):
            with opening() as db:
                first, second = (
                    db.frame(f"FROM ({sql}) WHERE hash(case_id) % {count} = {number}", **values)
                    for sql, values in self.queries
                )
            if len(first) or len(second) or not rows:
                yield first, second


def dataset(snapshot_id: str | None) -> Tables:
    cases = """SELECT case_id, text AS query, gold_answer_id IS NOT NULL AS has_gold_answer,
            answer_id IS NOT NULL AS has_answer, answer_label_low, answer_label_high,
            passage_count, missing
        FROM internal.cases LEFT JOIN internal.texts ON text_id = query_id
        WHERE snapshot_id = $id"""
    passages = """SELECT case_id, passage_id, rank, label_low, label_high, retriever_score
        FROM internal.passages WHERE snapshot_id = $id"""
    return Tables(((cases, {"id": snapshot_id}), (passages, {"id": snapshot_id})))


def scores(
    evaluation_id: str, snapshot_id: str, rubrics: Iterable[Rubric], accepted: bool
) -> Tables:
    """A snapshot's staged or `accepted` scores, and the items that should have one."""
    source = "scores JOIN internal.judgments USING (judgment_id)" if accepted else "staged_scores"
    staged = f"""SELECT case_id, rubric, item_id, passage_id, rank, start_char, status, failure,
            score, level, value, normalized_score, rationale, is_distractor, duplicate_of,
            prompt_version, model_version, judged_at
        FROM internal.{source} WHERE evaluation_id = $id AND snapshot_id = $snapshot"""
    sent = f"SELECT case_id, rubric, item_id FROM internal.items WHERE {items.CHOSEN}"
    reading = {"id": evaluation_id, "snapshot": snapshot_id}
    return Tables(((staged, reading), (sent, items.choice(snapshot_id, rubrics))))
