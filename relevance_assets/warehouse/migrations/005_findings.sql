-- See domain/findings.py and views/findings.sql. Earlier formats' evaluations get theirs from
-- drift/upgrade.py, which finds them by their null `settings`.
CREATE TABLE internal.findings (
    evaluation_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    why VARCHAR NOT NULL,
    gates BOOLEAN NOT NULL,
    alert BOOLEAN NOT NULL,
    case_ids VARCHAR[] NOT NULL,
    metric VARCHAR,
    before DOUBLE,
    after DOUBLE,
    change DOUBLE,
    bound DOUBLE,
    p_value DOUBLE,
    paired BOOLEAN,
    margin DOUBLE,
    threshold DOUBLE,
    low DOUBLE,
    high DOUBLE,
    counted BIGINT NOT NULL,
    out_of BIGINT NOT NULL,
    ambiguous BIGINT NOT NULL,
    gaps MAP(VARCHAR, BIGINT) NOT NULL,
    change_at_worst DOUBLE,
    judge_shift DOUBLE,
    cases_needed BIGINT,
    margin_needed DOUBLE
);

-- Earlier formats told the rest only by their words, which are read here for the last time.
CREATE OR REPLACE TABLE internal.evaluations AS
SELECT *, NULL::VARCHAR AS settings, coalesce(reason = 'relevance gate', false) AS gated
FROM internal.evaluations;

CREATE OR REPLACE TABLE internal.baselines AS
SELECT *, reason <> 'the dataset''s first evaluation' AS by_hand FROM internal.baselines;

CREATE OR REPLACE TABLE internal.gate_results AS
SELECT evaluation_id, position, name, outcome,
    CASE name
        WHEN 'other slices' THEN 'slice'
        WHEN 'must pass' THEN 'must_pass'
        WHEN 'conditions' THEN 'nothing_to_test'
        ELSE regexp_extract(name, '[^ ]+$')
    END AS kind,
    if(name IN ('other slices', 'must pass'), '', regexp_extract(name, '(?s)^(.*) ', 1)) AS subject,
    if(stop > 0, left(reason, stop), reason) AS lead,
    if(stop > 0, reason[stop + 2:], '') AS rest
FROM (SELECT *, strpos(reason, '. ') AS stop FROM internal.gate_results);

-- It served a way of publishing in parts.
DROP TABLE internal.journal;
