-- One row for each attempt at a verdict: the exact request, and the raw reply. It includes the
-- calls of runs that were stopped.
SELECT
    c.evaluation_id,  -- The evaluation that made the call. Later ones reuse its verdict.
    c.request_key,  -- Joins validated_scores. Retries and splits share their first attempt's key. A repeat has its own.
    c.epoch,  -- The judge's epoch; 0 for the embedded judge.
    c.attempt,  -- From 1.
    c.purpose,  -- Why it was sent: judge; baseline, for its output again beside a changed one; second_look, for a close call; canary, for a replay that replaces no verdict; planted, for a planted fault; or generate, to write or check a question.
    c.rubric,  -- The rubric's name.
    c.case_id,  -- The case that first asked.
    c.passage_ids,  -- Its passages, in the order in which they were sent as p1, p2 and so on.
    c.request_hash,  -- Names the request's body.
    t.text || c.request_tail AS request,  -- The JSON body, with the settings really used.
    c.http_status,  -- Null if no reply came.
    c.raw_reply,  -- The reply's body, as it came.
    c.error,  -- Why the reply gave no verdict. Null if it gave one.
    c.served_model,  -- The model that the endpoint said it used.
    c.input_tokens,  -- As the endpoint counted them.
    c.output_tokens,  -- As the endpoint counted them.
    c.cost,  -- In dollars. Null if unknown.
    c.created_at  -- When, in UTC.
FROM internal.calls c
JOIN internal.texts t ON t.text_id = c.head_id
