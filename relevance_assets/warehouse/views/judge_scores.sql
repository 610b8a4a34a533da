-- One row for each answer and passage of a dataset's last run, as the judge gave it, before
-- validation. Look here when a check fails; for results, read validated_scores.
SELECT
    e.evaluation_id,  -- The evaluation.
    s.case_id,  -- The case. <- golden_dataset.case_id
    s.rubric,  -- answer or passage. <- judge_version.rubric
    s.passage_id,  -- The passage. Null for an answer. <- passages.passage_id
    s.status,  -- scored or failed.
    s.failure,  -- The cause of a failure.
    s.score,  -- The grade. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text, judge_version.prompt, judge_version.model
    s.normalized_score,  -- The grade on a scale of 0 to 1. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text, judge_version.prompt, judge_version.model
    coalesce(s.raw_score, s.score) AS raw_score,  -- The judge's own grade, before any mapping. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text, judge_version.prompt, judge_version.model
    s.rationale,  -- The judge's reason. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text, judge_version.prompt, judge_version.model
    s.is_distractor,  -- Whether the passage misleads. <- golden_dataset.gold_answer, passages.text, judge_version.model
    s.duplicate_of,  -- The passage that this one nearly repeats. <- passages.text
    s.prompt_version,  -- The prompt that judged. <- judge_version.prompt_version
    s.model_version,  -- The model that judged. <- judge_version.model_version
    s.judged_at  -- When the verdict was given, in UTC.
FROM internal.evaluations e
JOIN (
    FROM internal.staged_scores
    UNION ALL BY NAME
    FROM internal.reused_scores JOIN internal.scores USING (evaluation_id, snapshot_id)
    JOIN internal.judgments USING (judgment_id)
) s USING (evaluation_id, snapshot_id)
WHERE s.rubric IN ('answer', 'passage')
