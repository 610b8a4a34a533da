-- One row for each evaluation and rubric: how well its judge agrees with the dataset's labels.
-- Intervals resample cases, or whole conversations.
-- A grade is a level's place on its scale, from 1 for the worst.
-- A statistic is null where the labels and grades can't give one.
SELECT
    e.evaluation_id,  -- The evaluation.
    c.rubric,  -- The rubric's name. <- scores.rubric
    c.calibrated,  -- Whether enough of people's labels agree well enough with the judge. <- all_labels.labelled_by, all_labels.label_low, all_labels.label_high, scores.level
    c.disagrees,  -- Whether enough of them show that it does not. Planted faults then count for nothing.
    c.verdict,  -- The same in words, with what is missing.
    c.labelled_by,  -- Whose labels the statistics rest on: people, or model if people gave none. <- all_labels.labelled_by
    c.n,  -- Labelled texts that this judge has graded, from the dataset and the random audit. <- all_labels.text_key, all_labels.source
    c.cases,  -- The cases that they belong to. <- all_labels.case_id
    c.ranges,  -- How many of those labels are ranges.
    c.ungraded,  -- Labelled texts left out of n, since this judge failed on them or never saw them.
    c.abstained,  -- Labelled sentences left out of n, since the judge found that they state nothing.
    c.abstained_failing,  -- Those of them whose label fails: faults that the judge passed over.
    c.confusion,  -- Counts: a list for each level of the labels, with an entry for each of the judge's. <- all_labels.label_low, all_labels.label_high, scores.level
    c.agreement,  -- The share of n that the judge and the labels both pass, or both fail. <- all_labels.label_low, all_labels.label_high, scores.level
    c.alpha,  -- Krippendorff's ordinal alpha. <- all_labels.label_low, all_labels.label_high, scores.level
    c.alpha_low,  -- The lower end of its 95% interval.
    c.alpha_high,  -- The upper end of its 95% interval.
    c.kappa,  -- Cohen's kappa. <- all_labels.label_low, all_labels.label_high, scores.level
    c.kappa_low,  -- The lower end of its 95% interval.
    c.kappa_high,  -- The upper end of its 95% interval.
    c.binary_kappa,  -- Cohen's kappa on whether a grade passes: 4 or more on a scale of 1 to 5. <- all_labels.label_low, all_labels.label_high, scores.level
    c.binary_kappa_low,  -- The lower end of its 95% interval.
    c.binary_kappa_high,  -- The upper end of its 95% interval.
    c.weighted_kappa,  -- Cohen's kappa with quadratic weights. <- all_labels.label_low, all_labels.label_high, scores.level
    c.weighted_kappa_low,  -- The lower end of its 95% interval.
    c.weighted_kappa_high,  -- The upper end of its 95% interval.
    c.spearman,  -- Spearman's rank correlation. <- all_labels.label_low, all_labels.label_high, scores.level
    c.spearman_low,  -- The lower end of its 95% interval.
    c.spearman_high,  -- The upper end of its 95% interval.
    c.mean_error,  -- The mean distance from grade to label. <- all_labels.label_low, all_labels.label_high, scores.level
    c.mean_error_low,  -- The lower end of its 95% interval.
    c.mean_error_high,  -- The upper end of its 95% interval.
    c.bias,  -- The mean of grade minus label: above 0, the judge is too kind. <- all_labels.label_low, all_labels.label_high, scores.level
    c.bias_low,  -- The lower end of its 95% interval.
    c.bias_high,  -- The upper end of its 95% interval.
    c.distractor_precision,  -- Of passages graded 1, the share labelled 1. <- all_labels.label_low, all_labels.label_high, scores.level
    c.distractor_precision_low,  -- The lower end of its 95% interval.
    c.distractor_precision_high,  -- The upper end of its 95% interval.
    c.distractor_recall,  -- Of passages labelled 1, the share graded 1. <- all_labels.label_low, all_labels.label_high, scores.level
    c.distractor_recall_low,  -- The lower end of its 95% interval.
    c.distractor_recall_high,  -- The upper end of its 95% interval.
    c.best_threshold,  -- The lowest passing grade that best matches the labels that pass, outside the holdout. <- all_labels.label_low, all_labels.label_high, scores.level
    c.best_threshold_kappa,  -- Cohen's kappa at that threshold.
    c.random_cases,  -- This evaluation's cases that people labelled in full, and that are a random sample.
    c.random_conversations,  -- The conversations that they are turns of. A case outside any counts as one.
    c.corrected_mean,  -- The mean that people would have given all cases, in the metric's values. Null under 30 random cases or conversations. <- all_labels.label_low, all_labels.label_high, scores.level
    c.corrected_low,  -- The lower end of its 95% interval.
    c.corrected_high,  -- The upper end of its 95% interval.
    c.flagged_n,  -- Labels of items that were reviewed for being hard, and objections. They are kept out of n. <- all_labels.source
    c.flagged_alpha,  -- Ordinal alpha on those alone.
    c.model_n,  -- Labels that a model wrote. <- all_labels.labelled_by
    c.model_alpha,  -- Ordinal alpha on those alone.
    c.people_n,  -- Items that two or more people labelled in review.
    c.people_agreement,  -- The share of their pairs of labels in which both pass, or both fail.
    c.people_alpha,  -- Ordinal alpha between those people.
    c.labels_needed,  -- How many more items people must label before the judge can be calibrated.
    c.fit_gain,  -- How much alpha would rise with promote --fit, by cross-validation outside the holdout.
    c.advice,  -- The end of the verdict: what the agreement means, and what to do.
    c.disagreements  -- The ten worst outside the holdout, with the judge's rationale. <- scores.rationale, all_labels.label_low, all_labels.label_high, scores.level
FROM internal.evaluations e
JOIN internal.calibration_reports c USING (evaluation_id)
WHERE e.stage = 'complete'
