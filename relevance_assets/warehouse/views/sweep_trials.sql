-- One row for each sweep and combination of settings: how it did, and whether it is recommended.
SELECT
    sweep_id,  -- The sweep.
    dataset,  -- The dataset's name.
    created_at,  -- When the sweep ended, in UTC.
    position,  -- The trial's place in the grid, from 0.
    settings,  -- The settings that were swept, as JSON.
    evaluation_id,  -- Its evaluation, which may since have been pruned. Null if the system gave no output. <- evaluations.evaluation_id
    outcome,  -- What the gate says of it against the best: pass, fail or inconclusive. Null with no evaluation.
    reason,  -- Why it does not pass or, if it does, how large a loss the cases can't rule out.
    best,  -- Whether it has the highest quality, of those with enough coverage that break no threshold.
    recommended,  -- Whether it has the least context, of those that pass.
    quality,  -- The mean of quality_metrics, each scaled from 0 to 1.
    gap_low,  -- The low end of the 95% interval of its quality less the best's.
    gap_high,  -- The high end of that interval.
    context_size,  -- The characters in a case's passages, on average.
    means,  -- Each metric's mean. Those of evidence_found and evidence_ranking are shares of the highest. <- case_metrics.value
    quality_metrics,  -- The metrics that quality is made of.
    cases,  -- The number of cases.
    failing_cases,  -- Those that fail in some way.
    coverage,  -- The share of items scored, times the share of cases present.
    outputs_key,  -- Equal for trials with the same answers and passages throughout.
    warnings  -- What to know before relying on it.
FROM internal.sweep_trials
ORDER BY created_at, position
