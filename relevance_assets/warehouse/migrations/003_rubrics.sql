-- One row for each evaluation and alert that it showed, with that evaluation's own figures.
CREATE TABLE internal.alert_messages (
    evaluation_id VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    message VARCHAR NOT NULL
);

-- Earlier formats kept these two as tags alone.
CREATE OR REPLACE TABLE internal.cases AS
SELECT *, tags['conversation_id'] AS conversation_id, tags['trace_id'] AS trace_id
FROM internal.cases;

-- These are null in the rows of earlier formats.
ALTER TABLE internal.cases
    ADD COLUMN labels STRUCT(rubric VARCHAR, level VARCHAR, start INTEGER, "end" INTEGER)[];
ALTER TABLE internal.cases ADD COLUMN history STRUCT(role VARCHAR, content VARCHAR)[];
ALTER TABLE internal.cases ADD COLUMN evidence_ids VARCHAR[];
ALTER TABLE internal.passages
    ADD COLUMN labels STRUCT(rubric VARCHAR, level VARCHAR, start INTEGER, "end" INTEGER)[];

-- What a rubric grades in a snapshot. `cut_id` names the rubric and the way it cuts up a case.
CREATE TABLE internal.items (
    snapshot_id VARCHAR NOT NULL,
    cut_id VARCHAR NOT NULL,
    rubric VARCHAR NOT NULL,
    case_id VARCHAR NOT NULL,
    item_id VARCHAR NOT NULL,
    passage_id VARCHAR,
    rank INTEGER,
    start_char INTEGER,
    end_char INTEGER,
    text_key VARCHAR NOT NULL,  -- what a grade or a label is about
    low INTEGER,                -- the dataset's label, as grades
    high INTEGER,
    level VARCHAR               -- the same by name, where it is a single level
);
INSERT INTO internal.items BY NAME
SELECT *, rubric AS cut_id, if(low = high, low::VARCHAR, NULL) AS level FROM (
    SELECT snapshot_id, 'answer' AS rubric, case_id, 'case' AS item_id, NULL AS passage_id,
        NULL AS rank, text_key, answer_label_low AS low, answer_label_high AS high
    FROM internal.cases WHERE answer_id IS NOT NULL
    UNION ALL
    SELECT snapshot_id, 'passage', case_id, passage_id, passage_id, rank, text_key, label_low,
        label_high
    FROM internal.passages);

-- From here on, `score` is a grade on any rubric's scale: its level's place, from 1 for the worst.
CREATE OR REPLACE TABLE internal.scores AS
SELECT *, rubric AS cut_id, coalesce(passage_id, 'case') AS item_id,
    NULL::INTEGER AS start_char, NULL::INTEGER AS end_char, NULL::VARCHAR AS judge_duplicate_of,
    NULL::VARCHAR AS evidence_passage_id,
    NULL::INTEGER AS evidence_start_char, NULL::INTEGER AS evidence_end_char
FROM internal.scores;

CREATE OR REPLACE TABLE internal.judgments AS
SELECT *, score::VARCHAR AS level, score::DOUBLE AS value, NULL::BOOLEAN AS judge_is_distractor,
    NULL::VARCHAR AS evidence_quote, NULL::VARCHAR AS unfound_quote
FROM internal.judgments;

CREATE OR REPLACE TABLE internal.staged_scores AS
SELECT *, rubric AS cut_id, coalesce(passage_id, 'case') AS item_id,
    NULL::INTEGER AS start_char, NULL::INTEGER AS end_char, NULL::VARCHAR AS judge_duplicate_of,
    NULL::VARCHAR AS evidence_passage_id,
    NULL::INTEGER AS evidence_start_char, NULL::INTEGER AS evidence_end_char,
    score::INTEGER::VARCHAR AS level, score AS value, NULL::BOOLEAN AS judge_is_distractor,
    NULL::VARCHAR AS evidence_quote, NULL::VARCHAR AS unfound_quote
FROM internal.staged_scores;

CREATE OR REPLACE TABLE internal.labels AS
SELECT *, coalesce(passage_id, 'case') AS item_id, if(low = high, low::VARCHAR, NULL) AS level,
    NULL::INTEGER AS start_char, NULL::INTEGER AS end_char
FROM internal.labels;

CREATE OR REPLACE TABLE internal.review_queue AS
SELECT *, coalesce(passage_id, 'case') AS item_id FROM internal.review_queue;

-- What one step of a run hands to the next, which may be in another process.
ALTER TABLE internal.evaluations ADD COLUMN spent_dollars DOUBLE DEFAULT 0;
ALTER TABLE internal.evaluations ADD COLUMN spent_requests INTEGER DEFAULT 0;
ALTER TABLE internal.evaluations ADD COLUMN threshold INTEGER;
ALTER TABLE internal.evaluations ADD COLUMN dataset_warnings VARCHAR[];

ALTER TABLE internal.evaluations ADD COLUMN lost_models VARCHAR[];

-- Why each failing case fails. Mirrors domain.faults.Diagnosis, so `fault` may be null.
CREATE TABLE internal.diagnoses (
    evaluation_id VARCHAR NOT NULL,
    case_id VARCHAR NOT NULL,
    fault VARCHAR,
    rubric VARCHAR,
    caused_by VARCHAR,
    passage_id VARCHAR,  -- the passage that misled, or that was lost
    text_id VARCHAR,     -- its text
    found_by VARCHAR,    -- the latest earlier evaluation that retrieved what is now not retrieved
    never_found BOOLEAN  -- no earlier evaluation had that evidence
);

-- The judge's own grade, where a mapping gave the item another.
ALTER TABLE internal.judgments ADD COLUMN raw_score INTEGER;
ALTER TABLE internal.judgments ADD COLUMN raw_level VARCHAR;
ALTER TABLE internal.staged_scores ADD COLUMN raw_score INTEGER;
ALTER TABLE internal.staged_scores ADD COLUMN raw_level VARCHAR;

-- `raw_version_id` leaves the mapping out, which the canary never sees.
CREATE OR REPLACE TABLE internal.judges AS
SELECT *, version_id AS raw_version_id, NULL::MAP(VARCHAR, VARCHAR) AS mapping FROM internal.judges;

-- These are null in the rows of earlier formats.
ALTER TABLE internal.calibration_reports ADD COLUMN agreement DOUBLE;
ALTER TABLE internal.calibration_reports ADD COLUMN abstained INTEGER;
ALTER TABLE internal.calibration_reports ADD COLUMN abstained_failing INTEGER;
ALTER TABLE internal.calibration_reports ADD COLUMN random_conversations INTEGER;
ALTER TABLE internal.calibration_reports ADD COLUMN people_n INTEGER;
ALTER TABLE internal.calibration_reports ADD COLUMN people_agreement DOUBLE;
ALTER TABLE internal.calibration_reports ADD COLUMN people_alpha DOUBLE;
ALTER TABLE internal.calibration_reports ADD COLUMN labels_needed INTEGER;
ALTER TABLE internal.calibration_reports ADD COLUMN fit_gain DOUBLE;
ALTER TABLE internal.calibration_reports ADD COLUMN advice VARCHAR;
ALTER TABLE internal.promotions ADD COLUMN candidate_fit VARCHAR;
ALTER TABLE internal.promotions ADD COLUMN current_agreement DOUBLE;
ALTER TABLE internal.promotions ADD COLUMN candidate_agreement DOUBLE;

-- Mirrors warehouse.means.Moments. drift/upgrade.py fills it for earlier formats.
CREATE TABLE internal.means (
    evaluation_id VARCHAR NOT NULL,
    metric VARCHAR NOT NULL,
    mean DOUBLE NOT NULL,
    variance_of_mean DOUBLE NOT NULL,
    units INTEGER NOT NULL
);

-- From here on, each reviewer's newest label of a text stands, beside other reviewers'.
-- `kind` is null for a file's or a reviewer's own label, 'settlement' for one that ends a
-- disagreement, and 'undone' for the following. Undo used to store the label before once more,
-- whoever had given that, and a label that was taken back in this way must not stand again.
CREATE OR REPLACE TABLE internal.labels AS
SELECT * EXCLUDE (said),
    CASE WHEN source <> 'dataset'
        AND lag(said) OVER versions = lead(said) OVER versions
        AND reviewer IS DISTINCT FROM lead(reviewer) OVER versions THEN 'undone' END AS kind,
    -- Null for a label from the page. Earlier labels may be from sheets, which carried no date.
    CASE WHEN source <> 'dataset' THEN TIMESTAMP '1970-01-01' END AS sheet_exported_at
FROM (SELECT *, to_json((low, high, reviewer, note))::VARCHAR AS said FROM internal.labels)
WINDOW versions AS (PARTITION BY dataset, text_key, source = 'dataset' ORDER BY created_at);

-- The items that each person has on their page or in their sheet, which others are not given.
CREATE TABLE internal.review_claims (
    dataset VARCHAR NOT NULL,
    text_key VARCHAR NOT NULL,
    person VARCHAR NOT NULL,  -- the reviewer's name in lower case
    place INTEGER,            -- on their page, from 1. Null in a sheet
    expires_at TIMESTAMP NOT NULL
);

-- See warehouse/digests.py.
CREATE TABLE internal.digests (
    evaluation_id VARCHAR NOT NULL,
    step VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    note VARCHAR NOT NULL  -- JSON
);

-- Scores that an evaluation took over from another, valid as they were, in place of staging any.
-- Like staged scores, these rows are kept for each dataset's latest evaluation.
CREATE TABLE internal.reused_scores (evaluation_id VARCHAR NOT NULL, snapshot_id VARCHAR NOT NULL);

-- Format 5 drops this table.
CREATE TABLE internal.journal (
    token VARCHAR NOT NULL,  -- tells it from the entry in that place of any other warehouse
    name VARCHAR NOT NULL,
    added BIGINT,
    amended VARCHAR
);
