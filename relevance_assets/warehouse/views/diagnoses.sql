-- One row for each evaluation, failing case and fault. Evaluations from before this table existed have none.
SELECT
    e.evaluation_id,  -- The evaluation.
    d.case_id,  -- The case. <- scores.case_id
    d.fault,  -- not_retrieved, not_used, made_up, misled or needless_refusal. <- scores.level
    d.caused_by,  -- Another fault of the case that explains this one, and is the one to fix.
    d.passage_id,  -- For misled, the passage that misled. For not_retrieved, a relevant passage that was lost.
    d.found_by  -- For not_retrieved, the latest evaluation in the dataset's history that retrieved that passage.
FROM internal.evaluations e
JOIN internal.diagnoses d USING (evaluation_id)
WHERE e.stage = 'complete' AND d.fault IS NOT NULL
