"""Diagnoses on their way in: each case's verdicts are read together, and its faults are stored."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from relevance_assets.domain.cases import RELEVANT
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.faults import Diagnosis
from relevance_assets.domain.spool import Spool
from relevance_assets.rubrics import rubrics_of
from relevance_assets.rubrics.builtin import faults
from relevance_assets.warehouse import snapshots
from relevance_assets.warehouse.database import BATCH_ROWS, Database
from relevance_assets.warehouse.evaluations import HISTORY, TIME

OPENING = 300  # characters of a text: enough to tell a refusal
COPIED = 0.6  # an answer repeats a passage that has this share of its words
_SCORES = """(
    FROM internal.scores JOIN internal.judgments USING (judgment_id)
    WHERE evaluation_id = $id AND snapshot_id = $snapshot)"""
_CASES = "(FROM internal.cases WHERE snapshot_id = $snapshot)"
_ASKED = "hash(query_id, nullif(history, []), gold_answer_id)"  # a case, whatever its id
_PASSAGES = "(FROM internal.passages WHERE snapshot_id = $snapshot)"


def words(text: str) -> str:
    """SQL for a text's distinct words. In Chinese and Japanese, any two characters are one."""
    ideograph = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
    spaced = f"regexp_replace(lower({text}), '{ideograph}', ' ', 'g')"
    shifted = f"regexp_replace({text}, '{ideograph}({ideograph}*)', '\\1', 'g')"
    return rf"""list_distinct(
        regexp_extract_all({spaced}, '[\p{{L}}\p{{M}}\p{{N}}]+')
        || regexp_extract_all({text} || ' ' || {shifted}, '{ideograph}{{2}}'))"""


def failing(db: Database, evaluation: Evaluation, threshold: int) -> set[str]:
    """Worked out afresh, so also for an evaluation that has no stored diagnoses."""
    return {case_id for case_id, _ in diagnosed(db, evaluation, threshold)}


def store(db: Database, evaluation: Evaluation, threshold: int) -> None:
    found = Spool(diagnosed(db, evaluation, threshold))  # to its end, before the next query
    rows = ({"case_id": case_id, **vars(one)} for case_id, one in found)
    db.replace("diagnoses", evaluation.evaluation_id, rows)
    if any(one.passage_id for _, one in found):
        _blame_passages(db, evaluation)


def diagnosed(
    db: Database, evaluation: Evaluation, threshold: int, only: list[str] | None = None
) -> Iterator[tuple[str, Diagnosis]]:
    rubrics, high_risk = rubrics_of(evaluation.version), evaluation.version.high_risk
    copied_from = _copied_from(db, evaluation)
    for part in snapshots.parts(db, evaluation.snapshot_id, only):
        for case_id, case in _judged_cases(db, evaluation, part, copied_from):
            for one in faults.diagnose(case, rubrics, threshold, high_risk=high_risk):
                yield case_id, one


def _judged_cases(
    db: Database, evaluation: Evaluation, part: dict[str, Any], copied_from: dict[str, str]
) -> Iterator[tuple[str, faults.JudgedCase]]:
    """One at a time. Each case's own row comes first, then a row for each of its verdicts."""
    result = db.execute(
        f"""SELECT case_id, left(a.text, {OPENING}) AS answer, left(g.text, {OPENING}) AS gold,
            passage_count, missing IS NOT NULL AS is_missing
        FROM {snapshots.PART} LEFT JOIN internal.texts a ON a.text_id = answer_id
        LEFT JOIN internal.texts g ON g.text_id = gold_answer_id
        UNION ALL BY NAME
        SELECT case_id, rubric, item_id, status, score, level, start_char, end_char,
            evidence_passage_id, evidence_start_char, context_misuse
        FROM (
            FROM internal.scores SEMI JOIN {snapshots.PART} USING (snapshot_id, case_id)
            WHERE evaluation_id = $evaluation) JOIN internal.judgments USING (judgment_id)
        ORDER BY case_id, rubric NULLS FIRST, start_char, item_id""",
        evaluation=evaluation.evaluation_id,
        **part,
    )
    rows = (row for batch in iter(lambda: result.fetchmany(BATCH_ROWS), []) for row in batch)
    for case_id, (own, *verdicts) in groupby(rows, itemgetter(0)):
        scores = [faults.ItemGrade._make(row[5:]) for row in verdicts]
        _, answer, gold, passage_count, is_missing = own[:5]
        source = copied_from.get(case_id)
        yield case_id, faults.JudgedCase(scores, answer, gold, passage_count, is_missing, source)


def _copied_from(db: Database, evaluation: Evaluation) -> dict[str, str]:
    """For the cases with a misleading passage. If two passages fit equally, neither is named."""
    rows = db.execute(
        f"""WITH answers AS (
            SELECT case_id, {words("text")} AS own FROM {_CASES}
            SEMI JOIN (FROM {_SCORES} WHERE rubric = $rubric AND score = $misleads) USING (case_id)
            JOIN internal.texts ON text_id = answer_id),
        shares AS (
            SELECT case_id, passage_id,
                len(list_intersect(own, {words("text")})) / len(own) AS share
            FROM answers JOIN {_PASSAGES} USING (case_id) JOIN internal.texts USING (text_id)
            WHERE len(own) > 0)
        SELECT case_id, min(passage_id) FROM (
            FROM shares WHERE share >= {COPIED}
            QUALIFY share = max(share) OVER (PARTITION BY case_id))
        GROUP BY case_id HAVING count(*) = 1""",
        rubric=faults.GRADES_PASSAGES,
        misleads=faults.MISLEADS,
        **_of(evaluation),
    )
    return dict(rows.fetchall())


def _blame_passages(db: Database, evaluation: Evaluation) -> None:
    """Note each passage's text. One that habitually draws answers from the evidence has misled."""
    db.execute(
        f"""UPDATE internal.diagnoses d SET text_id = p.text_id FROM {_PASSAGES} p
        WHERE evaluation_id = $id AND p.case_id = d.case_id AND p.passage_id = d.passage_id""",
        **_of(evaluation),
    )
    unused = "evaluation_id = $id AND fault = 'not_used'"
    db.execute(
        f"""WITH drawn AS (
            SELECT text_id, count(DISTINCT query_id) AS drawn
            FROM internal.diagnoses JOIN {_CASES} USING (case_id) WHERE {unused} GROUP BY text_id),
        useful AS (
            SELECT text_id, count(DISTINCT s.case_id) AS useful FROM {_SCORES} s JOIN {_PASSAGES} p
                ON p.case_id = s.case_id AND p.passage_id = s.evidence_passage_id
            WHERE rubric = $evidence AND score >= {faults.FOUND} GROUP BY text_id)
        UPDATE internal.diagnoses SET fault = 'misled' WHERE {unused} AND text_id IN (
            SELECT text_id FROM drawn LEFT JOIN useful USING (text_id)
            WHERE drawn >= {faults.HABITUAL} AND drawn > coalesce(useful, 0))""",
        evidence=faults.GRADES_EVIDENCE,
        **_of(evaluation),
    )
    db.execute(
        f"UPDATE internal.diagnoses SET passage_id = NULL, text_id = NULL WHERE {unused}",
        id=evaluation.evaluation_id,
    )


def trace_lost_evidence(db: Database, evaluation: Evaluation) -> None:
    """Look through the dataset's earlier evaluations for the evidence that this one lacks.

    Only what the history holds was lost. But any run that found it shows that it can be found.
    """
    lacks = "SELECT 1 FROM internal.diagnoses WHERE evaluation_id = $id AND fault = 'not_retrieved'"
    if not db.value(f"{lacks} LIMIT 1", id=evaluation.evaluation_id):
        return
    db.execute(
        f"""WITH earlier AS (
            SELECT evaluation_id, snapshot_id, {TIME} AS created_at,
                {HISTORY} OR evaluation_id IS NOT DISTINCT FROM $baseline AS in_history
            FROM internal.evaluations
            WHERE dataset = $dataset AND stage = 'complete' AND snapshot_id != $snapshot
                AND (day < $day) IS NOT FALSE
            QUALIFY row_number() OVER (
                PARTITION BY snapshot_id ORDER BY in_history DESC, {TIME} DESC) = 1),
        wanted AS (
            SELECT case_id, case_key, {_ASKED} AS asked FROM {_CASES} SEMI JOIN (
                FROM internal.diagnoses WHERE evaluation_id = $id AND fault = 'not_retrieved'
            ) USING (case_id)),
        past AS (
            SELECT snapshot_id, case_id AS past_id, case_key, {_ASKED} AS asked
            FROM internal.cases SEMI JOIN earlier USING (snapshot_id)),
        alike AS (
            SELECT snapshot_id, past_id, case_id FROM wanted JOIN past USING (case_key) UNION
            SELECT snapshot_id, past_id, case_id FROM wanted JOIN (
                FROM past QUALIFY count(*) OVER (PARTITION BY snapshot_id, asked) = 1
            ) USING (asked)),
        today AS (
            SELECT case_id, item_id, score AS today FROM {_SCORES} WHERE rubric = $evidence),
        verdicts AS (
            SELECT evaluation_id, snapshot_id, created_at, case_id, past_id, rubric, item_id,
                passage_id, evidence_passage_id, score
            FROM earlier JOIN alike USING (snapshot_id)
            JOIN (SELECT * RENAME (case_id AS past_id) FROM internal.scores)
                USING (evaluation_id, snapshot_id, past_id)
            JOIN internal.judgments USING (judgment_id) WHERE rubric IN ($evidence, $passages)),
        -- Where both evaluations sought the gold answer's sentences, those say which had more.
        compared AS (
            SELECT evaluation_id, case_id, bool_or(score > today) AS had_more
            FROM verdicts JOIN today USING (case_id, item_id) WHERE rubric = $evidence
            GROUP BY ALL),
        evidence AS (
            SELECT evaluation_id, snapshot_id, created_at, case_id, past_id, score,
                if(rubric = $passages, passage_id, evidence_passage_id) AS passage_id,
                rubric = $evidence AS is_quoted
            FROM verdicts LEFT JOIN compared USING (evaluation_id, case_id)
            LEFT JOIN today USING (case_id, item_id)
            WHERE if(rubric = $passages, score >= $relevant AND had_more IS NOT FALSE,
                score >= {faults.FOUND} AND coalesce(today, 0) < score)),
        lost AS (
            SELECT case_id, passage_id, text_id, evaluation_id AS found_by
            FROM evidence JOIN (SELECT * RENAME (case_id AS past_id) FROM internal.passages)
                USING (snapshot_id, past_id, passage_id)
            SEMI JOIN (FROM earlier WHERE in_history) USING (evaluation_id)
            ANTI JOIN {_PASSAGES} USING (case_id, text_id)
            QUALIFY row_number() OVER (
                PARTITION BY case_id
                ORDER BY created_at DESC, is_quoted DESC, score DESC, rank) = 1)
        UPDATE internal.diagnoses d
        SET passage_id = t.passage_id, text_id = t.text_id, found_by = t.found_by,
            never_found = t.never_found
        FROM (
            SELECT *, case_id NOT IN (SELECT case_id FROM evidence) AS never_found
            FROM wanted LEFT JOIN lost USING (case_id)) t
        WHERE d.evaluation_id = $id AND d.fault = 'not_retrieved' AND d.case_id = t.case_id""",
        dataset=evaluation.dataset,
        day=evaluation.day,
        baseline=evaluation.baseline_id,
        evidence=faults.GRADES_EVIDENCE,
        passages=faults.GRADES_PASSAGES,
        relevant=RELEVANT,
        **_of(evaluation),
    )


def _of(evaluation: Evaluation) -> dict[str, Any]:
    return {"id": evaluation.evaluation_id, "snapshot": evaluation.snapshot_id}
