-- One row for each version of each label, of any rubric, from a dataset's file or from review.
-- A label belongs to the text that it judged: new outputs don't inherit it.
SELECT
    label_id,  -- This version of the label.
    dataset,  -- The dataset's name.
    rubric,  -- The rubric's name.
    case_id,  -- The case in which the text was labelled. <- golden_dataset.case_id
    item_id,  -- The item within it, as in scores.
    passage_id,  -- The passage, if the item is one. <- passages.passage_id
    start_char,  -- Where a sentence starts.
    end_char,  -- Where it ends.
    level,  -- The name of the level expected. Null for a range, a withdrawn label, or a note alone.
    text_key,  -- Names the text that was judged, whatever its ids. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text
    low AS label_low,  -- The lowest level expected, counted from 1 for the worst. Null where a label was withdrawn. <- golden_dataset.answer_label_low, passages.label_low
    high AS label_high,  -- The highest level expected. <- golden_dataset.answer_label_high, passages.label_high
    source,  -- dataset; audit for review of a random case; flagged for review of a hard item; objection for one given with the judge's grade in view.
    labelled_by,  -- people or model.
    reviewer,  -- Who gave it in review.
    note,  -- The reviewer's note.
    created_at,  -- When it was stored, in UTC.
    standing AND row_number() OVER (
        PARTITION BY text_key, dataset, rubric
        ORDER BY standing DESC, corrects_review DESC, settles DESC, in_the_middle DESC,
            source = 'objection', created_at DESC, label_id
    ) = 1
        AS current,  -- Whether it is the text's label now: a settlement, else the middle one of the reviewers' labels, else the file's, else the latest objection. People's later change to the file comes before all.
    standing,  -- Whether it is its reviewer's or its file's last word on the text.
    settles  -- Whether it was given to settle a disagreement between reviewers.
FROM (
    /* The one rule for which label stands. Every other query reads `standing` and `current`. */
    SELECT *,
        (source = 'dataset' AND labelled_by = 'people'
            AND max(created_at) FILTER (source = 'dataset' AND differs) OVER same_text
                > max(created_at) FILTER (opinion OR standing AND settles) OVER same_text
        ) IS TRUE AS corrects_review,
        /* Of two middle labels, the text's hash picks one. Always the lower would bias means. */
        opinion AND row_number() OVER (
            same_text ORDER BY opinion DESC, low + high, low, lower(reviewer)
        ) = (count(*) FILTER (opinion) OVER same_text + 1 + ascii(text_key) % 2) // 2
            AS in_the_middle
    FROM (
        SELECT *, kind IS NOT DISTINCT FROM 'settlement' AS settles,
            low IS NOT NULL AND kind IS DISTINCT FROM 'undone'
                AND row_number() OVER newest_first = 1 AS standing,
            standing AND source IN ('audit', 'flagged') AND NOT settles AS opinion,
            /* A file's label is also stored anew when only its case's id changes. */
            low IS DISTINCT FROM lead(low) OVER newest_first
                OR high IS DISTINCT FROM lead(high) OVER newest_first
                OR labelled_by IS DISTINCT FROM lead(labelled_by) OVER newest_first AS differs
        FROM internal.labels
        /* A text has a line of versions for its file, for settlements, and two for each reviewer:
           their labels and their objections. */
        WINDOW newest_first AS (
            PARTITION BY text_key, dataset, rubric, source = 'dataset', source = 'objection',
                kind, CASE WHEN kind IS NULL THEN lower(coalesce(reviewer, '')) ELSE '' END
            ORDER BY created_at DESC, label_id)
    )
    WINDOW same_text AS (PARTITION BY text_key, dataset, rubric)
)
