-- One row for each evaluation and judged item, of any rubric. Every row has passed validation.
SELECT
    e.evaluation_id,  -- The evaluation.
    s.case_id,  -- The case. <- golden_dataset.case_id
    s.rubric,  -- The rubric's name. Rubrics have scales of their own: never pool them. <- judge_version.rubric
    s.item_id,  -- Within the case and rubric: case, a passage's id, or s1, s2 and so on for sentences. <- passages.passage_id
    s.rank,  -- A passage's or a sentence's place, from 1. <- passages.rank
    j.status,  -- scored, failed, or abstained for a sentence that states nothing.
    j.level,  -- The name of the level that the judge chose, after any mapping. Null unless scored. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text, judge_version.prompt, judge_version.model
    j.value,  -- What that level is worth in a mean. Null unless scored. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text, judge_version.prompt, judge_version.model, judge_version.mapping
    coalesce(j.raw_level, j.level) AS raw_level,  -- The judge's own level, before any mapping. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text, judge_version.prompt, judge_version.model
    j.rationale,  -- The judge's reason. <- golden_dataset.query, golden_dataset.answer, golden_dataset.gold_answer, passages.text, judge_version.prompt, judge_version.model
    s.start_char,  -- Where a sentence starts in the answer or the gold answer, counted from 0.
    s.end_char,  -- Where it ends: the first character after it.
    s.evidence_passage_id,  -- The passage that holds the evidence. Null if that is in the answer, or there is none. <- passages.passage_id
    j.evidence_quote,  -- The evidence that the judge quoted, exactly as it stands in the text. <- golden_dataset.answer, passages.text
    s.evidence_start_char,  -- Where the evidence starts in its text.
    s.evidence_end_char,  -- Where it ends.
    j.unfound_quote,  -- What the judge quoted, if it is not in the text. Doubt such a verdict.
    j.failure,  -- The cause of a failure, as a short code.
    j.failure_detail,  -- The same in words.
    j.prompt_version,  -- The prompt that judged. <- judge_version.prompt_version
    j.model_version,  -- The model that judged. <- judge_version.model_version
    j.served_model,  -- The model that the endpoint said it used.
    j.request_key,  -- Leads to the attempts in judge_calls. Null for a grade given by rule.
    j.judged_at,  -- When the verdict was given, in UTC; earlier than the run if it was reused.
    j.is_distractor,  -- Whether a passage misleads. Null if not assessed. <- golden_dataset.gold_answer, passages.text, judge_version.model
    s.duplicate_of  -- The passage of the same case that this one nearly repeats. <- passages.text
FROM internal.evaluations e
JOIN internal.scores s USING (evaluation_id, snapshot_id)
JOIN internal.judgments j USING (judgment_id)
WHERE e.stage = 'complete'
