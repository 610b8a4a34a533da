-- One row for each evaluation, item of any rubric that awaits a person's label, and reason.
-- A reviewed item leaves, and doesn't return while its text is the same.
SELECT
    e.evaluation_id,  -- The evaluation.
    q.case_id,  -- The case. <- scores.case_id
    q.rubric,  -- The rubric's name. <- scores.rubric
    q.item_id,  -- The item, as in scores.
    q.passage_id,  -- The passage, if the item is one. <- scores.item_id
    q.reason,  -- ambiguous, below_threshold, off_label, gold_evidence, uncertain, failed or audit. <- scores.level, scores.status
    q.text_key  -- Names the item's text, as in labels.
FROM internal.evaluations e
JOIN internal.review_queue q USING (evaluation_id)
ANTI JOIN (
    SELECT dataset, text_key FROM all_labels
    WHERE standing AND source IN ('audit', 'flagged') AND NOT settles
) reviewed ON reviewed.dataset = e.dataset AND reviewed.text_key = q.text_key
WHERE e.stage = 'complete'
