-- One row for each evaluation and rubric that may have been graded by a model that had changed
-- unnoticed: its verdicts came after the last canary that found nothing, and before one that found
-- a change. What drift_reports gives to the system may then be the judge's doing. Cases that were
-- graded beside the baseline's outputs raise no doubt.
SELECT
    e.evaluation_id,  -- The evaluation in doubt.
    e.rubric,  -- The rubric whose grades are in doubt. <- judge_version.rubric
    e.model,  -- The model, as configured. <- judge_version.model
    e.found_by  -- The later evaluation that found the model changed.
FROM (
    WITH judged AS (
        FROM internal.evaluations JOIN internal.judges USING (evaluation_id)
        WHERE stage = 'complete'
    ),
    ended AS (
        SELECT a.evaluation_id, a.snapshot_id, a.baseline_id, a.rubric, a.model, a.epoch,
            arg_min(later.evaluation_id, later.created_at) AS found_by,
            min(later.created_at) AS found_at
        FROM judged a JOIN judged later
            ON later.model = a.model AND later.epoch > a.epoch AND later.created_at > a.created_at
        GROUP BY ALL
    ),
    cleared AS (
        SELECT evaluation_id, model, epoch, created_at
        FROM internal.probes JOIN internal.evaluations USING (evaluation_id)
        GROUP BY ALL
        HAVING sum(requests) > sum(failed) AND NOT bool_or(moved) AND min(p_value) > 0.05
    ),
    last_cleared AS (
        SELECT a.*, greatest(b.created_at, coalesce(max(c.created_at), b.created_at)) AS cleared_at
        FROM ended a JOIN internal.evaluations b ON b.evaluation_id = a.baseline_id
        LEFT JOIN cleared c ON c.model = a.model AND c.epoch = a.epoch AND c.created_at < a.found_at
        GROUP BY a.evaluation_id, a.snapshot_id, a.baseline_id, a.rubric, a.model, a.epoch,
            a.found_by, a.found_at, b.created_at
    ),
    unchecked AS (
        SELECT a.evaluation_id, a.snapshot_id, a.rubric, a.model, a.found_by,
            min(later.created_at) AS since
        FROM last_cleared a JOIN internal.evaluations later ON later.created_at > a.cleared_at
        GROUP BY ALL
    ),
    served AS (
        SELECT s.evaluation_id, j.model_version, max(j.served_model) AS name
        FROM internal.scores s JOIN internal.judgments j USING (judgment_id)
        WHERE s.evaluation_id IN (SELECT found_by FROM unchecked)
        GROUP BY ALL
    )
    SELECT DISTINCT a.evaluation_id, a.rubric, a.model, a.found_by
    FROM unchecked a
    JOIN internal.scores s USING (evaluation_id, snapshot_id, rubric)
    JOIN internal.judgments j USING (judgment_id)
    LEFT JOIN served ON served.evaluation_id = a.found_by AND served.model_version = j.model_version
    WHERE j.request_key IS NOT NULL AND j.judged_at >= a.since
        AND NOT EXISTS (
            FROM internal.pairs p WHERE together
                AND (p.evaluation_id, p.rubric, p.case_id) = (s.evaluation_id, s.rubric, s.case_id))
        AND coalesce(served.name = j.served_model, true)
) e
