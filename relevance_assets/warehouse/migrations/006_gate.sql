-- What the gate keeps beside its findings.
ALTER TABLE internal.findings ADD COLUMN fixed_ids VARCHAR[] DEFAULT [];

ALTER TABLE internal.drift_tags ADD COLUMN stands_out BOOLEAN DEFAULT false;

-- A proof belongs to a judge, and outlives the evaluations that it graded.
CREATE TABLE internal.planted_faults (
    dataset VARCHAR NOT NULL,
    rubric VARCHAR NOT NULL,
    version_id VARCHAR NOT NULL,
    epoch INTEGER NOT NULL,
    position INTEGER NOT NULL,
    damage VARCHAR NOT NULL,
    gross BOOLEAN NOT NULL,
    planted INTEGER NOT NULL,
    caught INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    missed_ids VARCHAR[] NOT NULL,
    controls INTEGER NOT NULL,
    controls_fell INTEGER NOT NULL,
    p_value DOUBLE NOT NULL,
    seen BOOLEAN NOT NULL,
    planted_in VARCHAR NOT NULL,
    planted_at TIMESTAMP NOT NULL
);

-- As trust/verdict.py decides it. The first release stored no `labels_needed`.
CREATE OR REPLACE TABLE internal.calibration_reports AS
SELECT *, coalesce(
    NOT calibrated AND labelled_by = 'people' AND coalesce(labels_needed = 0, n >= 50)
    AND ((SELECT count(*) FROM unnest(confusion) t(counts) WHERE list_sum(counts) > 0) > 1
        OR agreement < 0.5), false) AS disagrees
FROM internal.calibration_reports;

ALTER TABLE internal.cases ADD COLUMN evidence_texts VARCHAR[];
ALTER TABLE internal.cases ADD COLUMN evidence_held DOUBLE;  -- the share that its passages hold
ALTER TABLE internal.evaluations ADD COLUMN asked_snapshot_id VARCHAR;
ALTER TABLE internal.evaluations ADD COLUMN twin_dataset VARCHAR;

-- Changed cases, for each rubric whose requests differ from the baseline's.
CREATE TABLE internal.pairs (
    evaluation_id VARCHAR NOT NULL,
    rubric VARCHAR NOT NULL,
    case_id VARCHAR NOT NULL,
    together BOOLEAN NOT NULL,
    looks INTEGER NOT NULL
);

-- The requests whose grades rest on repeats, with the key of each look.
CREATE TABLE internal.looks (
    evaluation_id VARCHAR NOT NULL,
    rubric VARCHAR NOT NULL,
    request_key VARCHAR NOT NULL,
    look_keys VARCHAR[] NOT NULL
);

ALTER TABLE internal.findings DROP COLUMN margin_needed;
