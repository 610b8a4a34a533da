-- One row for each evaluation: one dataset's outputs, read by one judge version.
SELECT
    e.evaluation_id,  -- The evaluation.
    e.dataset,  -- The dataset's name.
    e.name,  -- The name given with --name, or else its day.
    e.created_at,  -- When its run started, in UTC.
    e.cause,  -- What moved the scores: none, judge, system, both or mix. Null with no baseline.
    e.baseline_id,  -- The evaluation that it was compared with.
    e.changes,  -- What differs from the baseline: prompt, model, outputs, cases.
    e.reason,  -- Why its run started.
    e.meta,  -- The pairs given with --meta.
    e.experiment,  -- True for a trial, a sample or another judge than the config's: it moves no baseline or alert.
    e.released AND (e.day IS NULL OR e.created_at = max(e.created_at) FILTER (e.released) OVER (PARTITION BY e.dataset, e.day))
        AS in_history,  -- Whether it shows the system as it ran. An experiment or a gate's candidate does only once it is pinned. Of one day's evaluations, only the last does.
    e.cases,  -- The number of cases.
    e.missing_cases,  -- Cases for which the system left out the answer, the passages or both.
    e.items,  -- Answers and passages to judge.
    e.scored,  -- Items that got a grade.
    (1 - e.missing_cases / e.cases) * CASE WHEN e.items = 0 THEN 1 ELSE e.scored / e.items END
        AS coverage,  -- The share of items scored, times the share of cases present.
    coalesce(paid.requests, 0) AS requests,  -- Requests that it sent; reused verdicts cost none.
    coalesce(paid.input_tokens, 0) AS input_tokens,  -- Prompt tokens, as the endpoint counted them.
    coalesce(paid.output_tokens, 0) AS output_tokens,  -- Reply tokens, as the endpoint counted them.
    CASE WHEN paid.unpriced THEN NULL ELSE coalesce(paid.cost, 0) END
        AS cost,  -- In dollars, for the replies that gave token counts. Null if a price is unknown.
    e.warnings,  -- What to know before relying on it.
    e.run_id,  -- The Dagster run that made it.
    e.day  -- The day that it judged, whenever it ran. Null unless the dataset is daily.
FROM (
    SELECT *, NOT (experiment OR gated)
        OR evaluation_id IN (SELECT evaluation_id FROM internal.baselines) AS released
    FROM internal.evaluations
) e
LEFT JOIN (
    SELECT evaluation_id, count(*) AS requests, sum(cost) AS cost,
        sum(input_tokens)::BIGINT AS input_tokens, sum(output_tokens)::BIGINT AS output_tokens,
        bool_or(cost IS NULL AND input_tokens + output_tokens > 0)
            OR (count(cost) = 0 AND bool_or(http_status = 200)) AS unpriced
    FROM internal.calls WHERE epoch > 0 GROUP BY evaluation_id
) paid USING (evaluation_id)
WHERE e.stage = 'complete'
