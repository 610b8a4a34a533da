-- One row for each evaluation, rubric and kind of damage: how often its judge caught faults that
-- were planted in the baseline's outputs. Evaluations by one judge, in one epoch, share their rows.
SELECT
    e.evaluation_id,  -- The evaluation.
    p.rubric,  -- The rubric's name. <- judge_version.rubric
    p.damage,  -- other_answer, other_passages, invented_sentence, altered_number, dropped_fact or refusal.
    p.gross,  -- Whether it is the kind that this rubric's judge must see, to gate without labels.
    p.planted,  -- The items damaged, each in another case.
    p.caught,  -- Those whose grade fell.
    p.failed,  -- Those that the judge gave no verdict on. They are not caught.
    p.missed_ids,  -- The cases of the rest. In judge_calls their case_id is CASE@DAMAGE.
    p.controls,  -- Items that were graded again after a harmless change.
    p.controls_fell,  -- Those whose grade fell all the same.
    p.p_value,  -- How likely the damaged items are to fall this much further than the controls by chance.
    p.seen,  -- Whether the judge reliably catches it. If not, it is a blind spot, or too few were planted.
    p.planted_in,  -- The baseline whose outputs were damaged.
    p.planted_at  -- When, in UTC.
FROM internal.evaluations e
JOIN internal.judges j USING (evaluation_id)
JOIN internal.planted_faults p USING (dataset, rubric, version_id, epoch)
WHERE e.stage = 'complete'
ORDER BY e.evaluation_id, p.rubric, p.position
