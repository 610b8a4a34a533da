-- One row for each time that an alert was raised or resolved.
SELECT
    dataset,  -- The dataset's name.
    evaluation_id,  -- The evaluation that changed the state. Null for a failed run.
    created_at,  -- When, in UTC.
    kind,  -- What it is about, such as drift, slice or judge. The reference on drift lists them.
    subject,  -- The metric or model concerned, or the day of a failed run.
    state,  -- raised or resolved.
    message,  -- What happened, in words.
    delivery,  -- To the webhook: sent, accepted (queued there, and not confirmed), pending, or none if there was no webhook.
    row_number() OVER (PARTITION BY dataset, kind, subject ORDER BY created_at DESC) = 1
        AS current  -- Whether this is the alert's state now.
FROM internal.alerts
