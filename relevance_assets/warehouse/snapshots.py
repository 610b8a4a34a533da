"""Snapshots: a dataset as it was read, named after its content. Each text is stored once."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from statistics import fmean
from typing import Any

import pandas as pd

from relevance_assets.domain import keys
from relevance_assets.domain.cases import Case, Label, NamedLabel, Passage, Turn
from relevance_assets.domain.spool import Spool
from relevance_assets.text.citations import cited
from relevance_assets.text.overlap import shares_held
from relevance_assets.warehouse.database import Database, Row

_STORED_AS_THEY_ARE = (
    *("query", "gold_answer", "answer", "tags", "signals", "split", "missing"),
    *("conversation_id", "trace_id", "time"),
)
_CHOSEN = "snapshot_id = $id AND ($only IS NULL OR case_id IN (SELECT unnest($only::VARCHAR[])))"

PART = f"(FROM internal.cases WHERE {_CHOSEN} AND position BETWEEN $first AND $last)"
CASES_AT_ONCE = 10_000


def save_texts(db: Database, texts: Iterable[str | None]) -> None:
    rows = ({"text_id": keys.text_id(text), "text": text} for text in texts if text is not None)
    db.insert("texts", rows, key="text_id")


def save(db: Database, cases: Sequence[Case]) -> str:
    snapshot_id = keys.snapshot_id(cases)
    if not db.value("SELECT 1 FROM internal.cases WHERE snapshot_id = $id LIMIT 1", id=snapshot_id):
        save_texts(db, (text for case in cases for text in _texts(case)))
        db.insert("cases", (_case_row(snapshot_id, *numbered) for numbered in enumerate(cases)))
        db.insert("passages", (row for case in cases for row in _passage_rows(snapshot_id, case)))
        citations = (
            {"snapshot_id": snapshot_id, "case_id": case.id, "marker": marker, "passage_id": found}
            for case in cases
            for marker, found in cited(case.answer or "", case.passages or ())
        )
        db.insert("citations", citations)
    return snapshot_id


def load(
    db: Database, snapshot_id: str | None, only: Collection[str] | None = None
) -> Sequence[Case]:
    """The cases exactly as they were saved; with `only`, those with these ids."""
    return Spool(case for part in parts(db, snapshot_id, only) for case in _load(db, part))


def parts(
    db: Database, snapshot_id: str | None, only: Collection[str] | None = None
) -> list[dict[str, Any]]:
    """The values for `PART`, for each run of cases. DuckDB holds a query's whole result."""
    values = _choice(snapshot_id, only)
    sql = f"SELECT position FROM internal.cases WHERE {_CHOSEN} ORDER BY position"
    places = [place for (place,) in db.execute(sql, **values).fetchall()]
    runs = (places[at : at + CASES_AT_ONCE] for at in range(0, len(places), CASES_AT_ONCE))
    return [values | {"first": run[0], "last": run[-1]} for run in runs]


def _load(db: Database, values: Mapping[str, Any]) -> Iterator[Case]:
    rows = db.rows(
        f"""SELECT c.* EXCLUDE (case_key, outputs_key, text_key),
            q.text AS query, g.text AS gold_answer, a.text AS answer
        FROM {PART} c JOIN internal.texts q ON q.text_id = query_id
        LEFT JOIN internal.texts g ON g.text_id = gold_answer_id
        LEFT JOIN internal.texts a ON a.text_id = answer_id ORDER BY position""",
        **values,
    )
    found = db.execute(
        f"""SELECT passage_id, text, label_low, label_high, retriever_score, p.labels
        FROM internal.passages p JOIN {PART} USING (snapshot_id, case_id)
        JOIN internal.texts USING (text_id) ORDER BY position, rank""",
        **values,
    )
    ranked = (
        Passage(passage_id, text, _label(low, high), score, _named_labels(labels))
        for passage_id, text, low, high, score, labels in iter(found.fetchone, None)
    )
    yield from (
        Case(
            id=row["case_id"],
            answer_label=_label(row["answer_label_low"], row["answer_label_high"]),
            passages=None
            if row["passage_count"] is None
            else tuple(islice(ranked, row["passage_count"])),
            labels=_named_labels(row["labels"]),
            history=tuple(Turn(**turn) for turn in row["history"] or ()),
            evidence_ids=tuple(row["evidence_ids"] or ()),
            evidence_texts=tuple(row["evidence_texts"] or ()),
            gold_answers=tuple(row["gold_answers"] or ()),
            **{name: row[name] for name in _STORED_AS_THEY_ARE},
        )
        for row in rows
    )
    assert next(ranked, None) is None  # the dataset's suite checks that the counts are right


def cases(db: Database, snapshot_id: str | None) -> pd.DataFrame:
    """One row for each case, without its texts."""
    return db.frame(
        """SELECT case_id, case_key, outputs_key, query_id,
            gold_answer_id IS NOT NULL AS has_gold_answer, answer_id IS NOT NULL AS has_answer,
            answer_label_low, answer_label_high, passage_count, split, missing, conversation_id
        FROM internal.cases WHERE snapshot_id = $id ORDER BY position""",
        id=snapshot_id,
    )


def queries(
    db: Database, snapshot_id: str | None, only: Collection[str] | None = None
) -> dict[str, str]:
    """By case id; with `only`, of the cases with these ids."""
    found = db.execute(
        f"""SELECT case_id, text FROM internal.cases JOIN internal.texts ON text_id = query_id
        WHERE {_CHOSEN}""",
        **_choice(snapshot_id, only),
    )
    return dict(found.fetchall())


def gold_answers(db: Database, snapshot_id: str | None) -> dict[str | None, tuple[str, ...]]:
    """Of the cases that have several, by the text that joins them."""
    sql = "SELECT gold_answers FROM internal.cases WHERE snapshot_id = $id AND gold_answers <> []"
    found = db.execute(sql, id=snapshot_id).fetchall()
    return {"\n".join(several): tuple(several) for (several,) in found}


def citations(db: Database, snapshot_id: str | None) -> pd.DataFrame:
    return db.frame(
        "SELECT case_id, passage_id FROM internal.citations WHERE snapshot_id = $id", id=snapshot_id
    )


def entries(db: Database, snapshot_id: str | None, column: str) -> pd.DataFrame:
    """The cases' `tags` or `signals`, as rows of case_id, key and value."""
    return db.frame(
        f"""SELECT case_id, unnest(map_keys({column})) AS key, unnest(map_values({column})) AS value
        FROM internal.cases WHERE snapshot_id = $id""",
        id=snapshot_id,
    )


def context_size(db: Database, snapshot_id: str | None) -> float | None:
    """The characters in a case's passages, on average over the cases that have a retrieval."""
    size: float | None = db.value(
        """SELECT coalesce(sum(length(text)), 0) / nullif((
            SELECT count(passage_count) FROM internal.cases WHERE snapshot_id = $snapshot), 0)
        FROM internal.passages JOIN internal.texts USING (text_id) WHERE snapshot_id = $snapshot""",
        snapshot=snapshot_id,
    )
    return size


def knows_evidence_by_text(db: Database, snapshot_id: str | None) -> bool:
    """Whether it has evidence, none of which rests on ids that a new chunking would change."""
    sql = """SELECT bool_and(evidence_held NOT NULL) FROM internal.cases WHERE snapshot_id = $id
        AND passage_count NOT NULL AND (evidence_held NOT NULL OR len(evidence_ids) > 0)"""
    return bool(db.value(sql, id=snapshot_id))


def known_recall(db: Database, snapshot_id: str | None) -> pd.DataFrame:
    """For each case with known evidence and a retrieval, the share that it retrieved."""
    return db.frame(
        """WITH chosen AS (FROM internal.cases WHERE snapshot_id = $id AND passage_count NOT NULL)
        SELECT case_id, evidence_held AS value FROM chosen WHERE evidence_held IS NOT NULL
        UNION ALL
        SELECT case_id, avg((p.rank IS NOT NULL)::INTEGER)
        FROM (
            SELECT DISTINCT snapshot_id, case_id, unnest(evidence_ids) AS passage_id
            FROM chosen WHERE evidence_held IS NULL)
        LEFT JOIN internal.passages p USING (snapshot_id, case_id, passage_id)
        GROUP BY case_id ORDER BY case_id""",
        id=snapshot_id,
    )


def retrievals(db: Database, snapshot_id: str | None) -> pd.DataFrame:
    """For each case that has one, numbers that stand for its passages and for its evidence."""
    return db.frame(
        """SELECT case_id, case_key, coalesce(passages, 0) AS passages,
            evidence_held IS NULL AND coalesce(evidence_ids, []) <> [] AS by_id,
            hash(coalesce(nullif(evidence_texts, []), evidence_ids, []), by_id) AS evidence
        FROM internal.cases LEFT JOIN (
            SELECT case_id, bit_xor(hash(passage_id, text_id)) AS passages FROM internal.passages
            WHERE snapshot_id = $id GROUP BY case_id) USING (case_id)
        WHERE snapshot_id = $id AND passage_count IS NOT NULL""",
        id=snapshot_id,
    )


def older_twin(db: Database, dataset: str, snapshot_id: str | None) -> str | None:
    """An older dataset whose baseline asks most of this snapshot's questions, whatever their ids.

    So does one that the snapshot has grown out of, unless it is tiny. Of several, it is one whose
    baseline somebody chose, or else the oldest.
    """
    found: str | None = db.value(
        r"""WITH older AS (
            SELECT b.dataset, any_value(snapshot_id) FILTER (current) AS snapshot_id,
                min(pinned_at) AS since,
                b.dataset IN (SELECT dataset FROM internal.baselines WHERE by_hand) AS chosen
            FROM baselines b LEFT JOIN internal.evaluations USING (evaluation_id) GROUP BY b.dataset
            HAVING since < ALL (SELECT pinned_at FROM baselines WHERE dataset = $own)),
        asked AS (
            SELECT DISTINCT snapshot_id, hash(regexp_replace(lower(text), '\s', '', 'g')) AS query
            FROM internal.cases JOIN internal.texts ON text_id = query_id
            WHERE snapshot_id = $id OR snapshot_id IN (SELECT snapshot_id FROM older)),
        own AS (SELECT query FROM asked WHERE snapshot_id = $id)
        SELECT dataset FROM older JOIN asked USING (snapshot_id) LEFT JOIN own USING (query)
        GROUP BY dataset, chosen, since
        HAVING 2 * count(own.query) > least((SELECT count(*) FROM own), greatest(count(*), 18))
        ORDER BY chosen DESC, since""",
        id=snapshot_id,
        own=dataset,
    )
    return found


def _choice(snapshot_id: str | None, only: Collection[str] | None) -> dict[str, Any]:
    return {"id": snapshot_id, "only": None if only is None else list(only)}


def _label(low: int | None, high: int | None) -> Label | None:
    return None if low is None or high is None else Label(low, high)


def _named_labels(stored: Sequence[Row] | None) -> tuple[NamedLabel, ...]:
    return tuple(NamedLabel(**label) for label in stored or ())


def _text_id(text: str | None) -> str | None:
    return None if text is None else keys.text_id(text)


def _texts(case: Case) -> list[str | None]:
    return [case.query, case.gold_answer, case.answer, *(p.text for p in case.passages or ())]


def _case_row(snapshot_id: str, position: int, case: Case) -> Row:
    low, high = case.answer_label or (None, None)
    return {
        "snapshot_id": snapshot_id,
        "position": position,
        "case_id": case.id,
        "case_key": keys.case_key(case),
        "outputs_key": keys.outputs_key(case),
        "text_key": None if case.answer is None else keys.answer_key(case),
        "query_id": keys.text_id(case.query),
        "gold_answer_id": _text_id(case.gold_answer),
        "answer_id": _text_id(case.answer),
        "answer_label_low": low,
        "answer_label_high": high,
        "passage_count": None if case.passages is None else len(case.passages),
        "tags": list(case.tags.items()),
        "signals": list(case.signals.items()),
        "split": case.split,
        "missing": case.missing,
        "labels": [label._asdict() for label in case.labels],
        "history": [turn._asdict() for turn in case.history],
        "conversation_id": case.conversation_id,
        "trace_id": case.trace_id,
        "time": case.time,
        "evidence_ids": list(case.evidence_ids),
        "evidence_texts": list(case.evidence_texts),
        "evidence_held": _evidence_held(case),
        "gold_answers": list(case.gold_answers),
    }


def _evidence_held(case: Case) -> float | None:
    """Worked out once, since every reading of the case's metrics needs it."""
    if not case.evidence_texts or case.passages is None:
        return None
    return fmean(shares_held(case.evidence_texts, (passage.text for passage in case.passages)))


def _passage_rows(snapshot_id: str, case: Case) -> Iterator[Row]:
    for rank, passage in enumerate(case.passages or (), start=1):
        low, high = passage.label or (None, None)
        yield {
            "snapshot_id": snapshot_id,
            "case_id": case.id,
            "rank": rank,
            "passage_id": passage.id,
            "text_id": keys.text_id(passage.text),
            "text_key": keys.passage_key(case, passage),
            "label_low": low,
            "label_high": high,
            "retriever_score": passage.score,
            "labels": [label._asdict() for label in passage.labels],
        }
