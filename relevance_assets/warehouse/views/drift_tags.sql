-- One row for each evaluation, headline metric and tag value whose cases the system moved.
SELECT
    e.evaluation_id,  -- The evaluation.
    d.metric,  -- The metric.
    d.tag,  -- The tag's name.
    d.value,  -- The tag's value.
    d.cases,  -- Cases that carry it, among those compared.
    d.change,  -- Their mean change, under today's judge.
    d.contribution,  -- Their part of the metric's system effect. Null when the cases are unpaired.
    d.stands_out  -- Whether they lost more than the other cases, beyond chance. Only then is the tag named.
FROM internal.evaluations e
JOIN internal.drift_tags d USING (evaluation_id)
WHERE e.stage = 'complete'
