-- One row for each evaluation and retrieved passage.
SELECT
    e.evaluation_id,  -- The evaluation.
    p.case_id,  -- The case. <- golden_dataset.case_id
    p.passage_id,  -- The passage, within its case.
    p.rank,  -- Its place in the retrieval, from 1.
    t.text,  -- Its text.
    p.label_low,  -- The lowest grade expected.
    p.label_high,  -- The highest grade expected.
    p.retriever_score  -- The retriever's own score, if given.
FROM internal.evaluations e
JOIN internal.passages p USING (snapshot_id)
JOIN internal.texts t USING (text_id)
WHERE e.stage = 'complete'
