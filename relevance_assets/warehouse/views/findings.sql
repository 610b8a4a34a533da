-- One row for each evaluation and thing found. The gate, the alerts and the headline rest on these.
-- They are decided once, and a later change to the config does not touch them.
SELECT
    f.evaluation_id,  -- The evaluation.
    f.position,  -- The order in which they are shown, from 0.
    f.kind,  -- slice, failing, refusals, citations, misleading, evidence, cases, outputs, sample, must_pass, minimum, maximum, regression, baseline, nothing_to_test, coverage, canary, calibration, drift, depth or judge.
    f.subject,  -- The TAG=VALUE, metric, rubric, model or baseline concerned. Empty if there is none.
    CASE WHEN f.kind <> 'calibration' THEN f.outcome
        WHEN c.calibrated OR (f.why = 'plantable' AND p.seen AND NOT c.disagrees) THEN 'pass'
        ELSE 'inconclusive' END
        AS outcome,  -- pass, fail or inconclusive. That of calibration follows calibration_reports and planted_faults, as they change.
    f.why,  -- What settled it: measured, or a special cause such as too_few_cases or judge_shifted.
    f.gates,  -- Whether it counts towards the gate's outcome, which is the worst of those that do.
    f.alert,  -- Whether it is sure enough for an alert. A gate or an experiment raises none.
    f.case_ids,  -- The cases behind a loss, the largest loss first; or those that must pass and don't.
    f.fixed_ids,  -- For failing, refusals, citations and misleading: the cases that got better in that way.
    f.metric,  -- The metric that the figures are of.
    f.before,  -- Its mean in the baseline. In the gate's tests, under today's judge and on the cases compared.
    f.after,  -- Its mean in this evaluation, likewise; or the coverage.
    f.change,  -- The system's part of the change.
    f.bound,  -- The worst change that is plausible, at 95%.
    f.p_value,  -- How likely so large a change is by chance.
    f.paired,  -- False when too few cases are in common, and the means are compared unpaired.
    f.margin,  -- The loss that is tolerated.
    f.threshold,  -- The limit from [gate.min] or [gate.max].
    f.low,  -- The least that the mean can be, whatever the cases without a value would have had.
    f.high,  -- The most that it can be.
    f.counted,  -- The cases compared, measured or lost; or the items scored.
    f.out_of,  -- How many there are in all. 0 where that is not counted.
    f.ambiguous,  -- Cases without a value because their answer is ambiguous.
    f.gaps,  -- How many of the baseline's cases can't be compared, by why not.
    f.change_at_worst,  -- The change if those cases count at their worst.
    f.judge_shift,  -- The shift in grades that the canary saw.
    f.cases_needed,  -- How many cases in all would probably decide it.
    e.settings  -- What decided it, as JSON: the dataset's [gate], the answer threshold, and the keys of [alerts].
FROM internal.findings f
JOIN internal.evaluations e USING (evaluation_id)
LEFT JOIN internal.calibration_reports c ON (c.evaluation_id, c.rubric) = (f.evaluation_id, f.subject)
LEFT JOIN internal.judges j ON (j.evaluation_id, j.rubric) = (f.evaluation_id, f.subject)
LEFT JOIN internal.planted_faults p
    ON p.gross AND (p.dataset, p.rubric, p.version_id, p.epoch) = (e.dataset, j.rubric, j.version_id, j.epoch)
WHERE e.stage = 'complete'
ORDER BY f.evaluation_id, f.position
