-- One row for each evaluation, changed case and rubric whose requests differ from the baseline's:
-- how its two sides were judged. The embedded judge has no rows.
SELECT
    e.evaluation_id,  -- The evaluation.
    p.case_id,  -- The case. <- golden_dataset.case_id
    p.rubric,  -- The rubric's name. <- judge_version.rubric
    p.together,  -- Whether the baseline's output was graded beside the new one. If not, its stored verdicts were used.
    p.looks  -- 1; or 3 or 5 for a close call, whose grades are the medians of that many.
FROM internal.evaluations e
JOIN internal.pairs p USING (evaluation_id)
WHERE e.stage = 'complete'
