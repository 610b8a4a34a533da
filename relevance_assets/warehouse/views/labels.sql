-- One row for each version of each label of an answer or a passage: these rubrics' part of
-- all_labels.
SELECT
    label_id,  -- This version of the label.
    dataset,  -- The dataset's name.
    rubric,  -- answer or passage.
    case_id,  -- The case in which the text was labelled. <- golden_dataset.case_id
    passage_id,  -- The passage. Null for an answer. <- passages.passage_id
    text_key,  -- Names the text that was judged, whatever its ids. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text
    label_low,  -- The lowest grade expected. Null where a label was withdrawn. <- golden_dataset.answer_label_low, passages.label_low
    label_high,  -- The highest grade expected. <- golden_dataset.answer_label_high, passages.label_high
    source,  -- dataset, audit, flagged or objection, as in all_labels.
    labelled_by,  -- people or model.
    reviewer,  -- Who gave it in review.
    note,  -- The reviewer's note.
    created_at,  -- When it was stored, in UTC.
    current  -- Whether it is the text's label now.
FROM all_labels
WHERE rubric IN ('answer', 'passage')
