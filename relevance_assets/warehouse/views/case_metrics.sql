-- One row for each evaluation, case and metric: mean grades, noise, distractors, ranks, signals.
SELECT
    e.evaluation_id,  -- The evaluation.
    m.case_id,  -- The case. <- scores.case_id
    m.metric,  -- Such as answer_score, passage_score, noise_ratio or distractor_count. <- scores.rubric
    m.value,  -- Null where a judgment failed, or the judge does not assess it. <- scores.value, scores.rank, scores.is_distractor, scores.duplicate_of, golden_dataset.signals, golden_dataset.evidence_ids, golden_dataset.evidence_texts, passages.text
    m.scored,  -- The case's items behind the value that got a grade. <- scores.status
    m.total  -- The case's items behind the value. <- scores.status
FROM internal.evaluations e
JOIN internal.case_metrics m USING (evaluation_id)
WHERE e.stage = 'complete'
