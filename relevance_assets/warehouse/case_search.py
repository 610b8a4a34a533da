"""Finds the cases that have every given word in one of their texts, ids, tags or rationales.

A search ignores letter case, the kind of apostrophe, and marks that people leave out as they type:
accents, and the vowel points of Arabic and Hebrew. In other scripts, such as Hindi, Thai or
Japanese, a mark makes another word, and so it counts. `web/report/search.js` follows these rules.
"""

from collections.abc import Sequence
from functools import reduce

from relevance_assets.warehouse.database import Database

_APOSTROPHES = "‘’‛ʼ`´′＇"
_SPELLINGS = {"ß": "ss", "ς": "σ", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
_MARKS_COUNT = r"[^\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}\p{Common}\p{Inherited}]"
_RESPELLED = reduce(
    lambda sql, pair: f"replace({sql}, '{pair[0]}', '{pair[1]}')",
    _SPELLINGS.items(),
    f"regexp_replace(nfc_normalize(lower(text)), '[{_APOSTROPHES}]', '''', 'g')",
)
# Most texts are ASCII, and need next to nothing.
_FOLDED = f"""CREATE OR REPLACE TEMP MACRO folded(text) AS
    if(strlen(text) = length(text), replace(lower(text), '`', ''''), {_RESPELLED})"""


def find(db: Database, evaluation_id: str, snapshot_id: str | None, words: Sequence[str]) -> None:
    """Fills the temporary table `found_cases`."""
    db.execute(_FOLDED)
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE found_cases AS
        WITH words AS (
            SELECT regexp_matches(typed, '{_MARKS_COUNT}') AS marks_count,
                if(marks_count, folded(typed), strip_accents(folded(typed))) AS word
            FROM unnest($words::VARCHAR[]) given(typed)),
        own AS NOT MATERIALIZED (FROM internal.cases WHERE snapshot_id = $snapshot),
        retrieved AS NOT MATERIALIZED (FROM internal.passages WHERE snapshot_id = $snapshot),
        shared_texts AS (
            SELECT case_id, unnest([query_id, answer_id, gold_answer_id]) AS text_id FROM own
            UNION ALL SELECT case_id, text_id FROM retrieved),
        texts AS (
            SELECT NULL AS case_id, text_id, text
            FROM internal.texts SEMI JOIN shared_texts USING (text_id)
            UNION ALL SELECT case_id, NULL, concat_ws(' ', case_id, trace_id, conversation_id,
                array_to_string([key || ': ' || tags[key] FOR key IN map_keys(tags)], ' '),
                array_to_string([turn.content FOR turn IN history], ' ')) FROM own
            UNION ALL SELECT case_id, NULL, passage_id FROM retrieved
            UNION ALL SELECT case_id, NULL, rationale
                FROM internal.scores JOIN internal.judgments USING (judgment_id)
                WHERE evaluation_id = $id AND snapshot_id = $snapshot),
        found AS MATERIALIZED (
            SELECT case_id, text_id, word FROM (
                SELECT case_id, text_id, folded(text) AS marked, strip_accents(marked) AS bare
                FROM texts)
            JOIN words ON contains(if(marks_count, marked, bare), word))
        SELECT case_id FROM (
            SELECT case_id, word FROM found WHERE case_id NOT NULL UNION ALL
            SELECT shared_texts.case_id, word FROM shared_texts JOIN found USING (text_id))
        GROUP BY case_id HAVING count(DISTINCT word) = (SELECT count(DISTINCT word) FROM words)""",
        words=list(words),
        id=evaluation_id,
        snapshot=snapshot_id,
    )
