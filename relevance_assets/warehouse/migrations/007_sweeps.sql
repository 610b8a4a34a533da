-- A sweep is whole in itself, and outlives its trials' evaluations.
CREATE TABLE internal.sweep_trials (
    sweep_id VARCHAR NOT NULL,
    dataset VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    position INTEGER NOT NULL,
    settings VARCHAR NOT NULL,
    evaluation_id VARCHAR,
    outcome VARCHAR,
    reason VARCHAR NOT NULL,
    best BOOLEAN NOT NULL,
    recommended BOOLEAN NOT NULL,
    quality DOUBLE,
    gap_low DOUBLE,
    gap_high DOUBLE,
    context_size DOUBLE,
    means MAP(VARCHAR, DOUBLE) NOT NULL,
    quality_metrics VARCHAR[] NOT NULL,
    cases INTEGER NOT NULL,
    failing_cases INTEGER,
    coverage DOUBLE NOT NULL,
    outputs_key VARCHAR,
    warnings VARCHAR[] NOT NULL
);
