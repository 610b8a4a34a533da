-- One row for each gated evaluation and condition that the gate tested.
SELECT
    evaluation_id,  -- The evaluation.
    name,  -- The condition.
    outcome,  -- pass, fail or inconclusive.
    concat_ws(' ', lead, nullif(rest, '')) AS reason  -- Why, in words.
FROM internal.gate_results
ORDER BY evaluation_id, position
