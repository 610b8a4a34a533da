-- One row for each evaluation and case: the query, the system's answer, and what was expected.
SELECT
    e.evaluation_id,  -- The evaluation.
    c.case_id,  -- The case.
    q.text AS query,  -- What was asked.
    g.text AS gold_answer,  -- The right answer, if known.
    a.text AS answer,  -- The system's answer.
    c.answer_label_low,  -- The lowest grade expected for the answer.
    c.answer_label_high,  -- The highest grade expected for the answer.
    c.passage_count,  -- Passages retrieved; see the table passages. Null if none were given.
    c.tags,  -- Names and values to slice by.
    c.signals,  -- Numbers from elsewhere, such as users' feedback.
    c.split,  -- holdout for a case that tuning must not see.
    c.missing,  -- Why its answer, its passages or both are missing, if the system should have given them.
    coalesce(c.history, []) AS history,  -- What was said before the query, oldest first.
    c.conversation_id,  -- The conversation that this case is a turn of.
    c.trace_id,  -- The trace that this case was read from.
    coalesce(c.evidence_ids, []) AS evidence_ids,  -- The passages known to be relevant, retrieved or not.
    coalesce(c.evidence_texts, []) AS evidence_texts,  -- The texts that answer the query, however they are chunked.
    c.time  -- When the request was made, in UTC, if its trace or its log says.
FROM internal.evaluations e
JOIN internal.cases c USING (snapshot_id)
JOIN internal.texts q ON q.text_id = c.query_id
LEFT JOIN internal.texts g ON g.text_id = c.gold_answer_id
LEFT JOIN internal.texts a ON a.text_id = c.answer_id
WHERE e.stage = 'complete'
