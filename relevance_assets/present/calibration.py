"""A calibration in words: the plain finding, what it means, and what to do."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from relevance_assets.domain.review import CASES_FOR_MEAN, MOST_SKIPPED
from relevance_assets.present.promotion import missing_for_test
from relevance_assets.present.trust import passing
from relevance_assets.rubrics import Rubric
from relevance_assets.text.plain import count, listed, one_line, share
from relevance_assets.trust.report import Disagreement, Trust
from relevance_assets.trust.verdict import (
    WORTH_FITTING,
    Calibration,
    FaultsPassedOver,
    LabelsAlike,
    LowAlpha,
    OneGrade,
    Problem,
    TooFewLabels,
)

SHOWN_CHARACTERS = 200
STATISTICS = {
    "alpha": "Alpha (1 is full agreement, 0 is chance)",
    "kappa": "Kappa, on the exact grade",
    "binary_kappa": "Kappa, on pass or fail",
    "weighted_kappa": "Kappa, quadratic weights",
    "spearman": "Spearman (the same order)",
    "mean_error": "Mean error, in levels",
    "bias": "Bias (above 0, the judge is kinder)",
    "distractor_precision": "Called misleading, and is",
    "distractor_recall": "Is misleading, and was caught",
}


class Audit(NamedTuple):
    """Of one rubric, in one evaluation."""

    draws: int  # the cases or conversations that it could draw
    waiting: int  # its items that await a label


def worded(calibration: Calibration) -> Trust:
    """With the sentences that the table `calibration_reports` holds."""
    rubric, figures, advice = calibration.rubric, calibration.figures, _advice(calibration)
    verdict = f"{rubric.title}: the judge {_agreement(rubric, figures)}. {advice}"
    return replace(figures, verdict=verdict, advice=advice)


def untitled_verdict(rubric: Rubric, report: Trust) -> str:
    """For a place that has named the rubric already."""
    return f"The judge {_agreement(rubric, report)}. {report.advice}"


def details(rubric: Rubric, report: Trust, *, has_cuts: bool, audit: Audit) -> list[str]:
    """What follows the verdict."""
    mean = _of_mean(report, audit)
    return [*_of_labels(rubric, report), mean, *_of_grades(rubric, report, has_cuts)]


def _agreement(rubric: Rubric, report: Trust) -> str:
    if report.agreement is None:
        return "has not been checked against people"
    whom = "your reviewers" if report.by_people else "a model's labels"
    labelled = count(report.n, rubric.item_noun)
    finding = f"agrees with {whom} on {share(report.agreement)} of {labelled}"
    if report.people_agreement is not None:
        finding += (
            f", and they agree with each other on {share(report.people_agreement)} of the "
            f"{report.people_n:,} that two of them labelled"
        )
    return finding


def _advice(calibration: Calibration) -> str:
    figures = calibration.figures
    if calibration.problems:
        problems = "; ".join(_problem(one, calibration) for one in calibration.problems)
        advice = f"It is not calibrated: {problems}."
    else:
        needed = calibration.min_alpha
        advice = f"It is calibrated (alpha {figures.alpha:.2f}; {needed:g} is needed)."
    if calibration.is_worth_fitting:
        advice += (
            f" Fitting it to your labels would raise alpha by about {figures.fit_gain:.2f}, at no "
            "cost: relevance promote --fit."
        )
        labelled, left = calibration.holdout, calibration.holdout_left
        if missing := missing_for_test(calibration.rubric, labelled, left):
            advice += f" {missing}"
    return advice


def _problem(problem: Problem, calibration: Calibration) -> str:
    noun, scale = calibration.rubric.item_noun, calibration.rubric.scale
    match problem:
        case OneGrade(grade):
            return f"it gave every labelled {noun} the grade {scale.level(grade).name}"
        case FaultsPassedOver(abstained, faults):
            return (
                f"it gave no grade to {abstained:,} of the {count(faults, noun)} that your "
                "reviewers failed"
            )
        case TooFewLabels():
            return _label_more(problem, calibration.figures, noun)
        case LabelsAlike():
            return f"the labels don't tell good {noun}s from bad, so label some of both"
        case LowAlpha(alpha):
            digits = 2 if round(alpha, 2) < calibration.min_alpha else 4
            return (
                f"its grades follow the labels too loosely (alpha {alpha:.{digits}f}, where 0 is "
                f"chance; {calibration.min_alpha:g} is needed)"
            )


def _label_more(problem: TooFewLabels, figures: Trust, noun: str) -> str:
    wanted = count(problem.needed, f"more {noun}" if figures.by_people else noun)
    advice = f"label {wanted} with relevance review"
    if problem.unlabelled < problem.needed:
        left = f"only {problem.unlabelled:,}" if problem.unlabelled else "none"
        advice += f", and add cases first, since {left} can be labelled now"
    elif problem.audit_is_off:
        advice += ", and first set calibration.audit_cases above 0"
    uncounted = {
        "by a model": figures.model_n,
        "of items that looked hard or wrongly graded": figures.flagged_n,
        "of text that it has not graded": figures.ungraded + figures.abstained,
    }
    apart = listed([f"{labels:,} {kind}" for kind, labels in uncounted.items() if labels])
    return f"{advice} (labels that don't count: {apart})" if apart else advice


def _of_labels(rubric: Rubric, report: Trust) -> Iterator[str]:
    noun = rubric.item_noun
    if report.n:
        ranges = f", and {report.ranges:,} of them are ranges" if report.ranges else ""
        cases = count(report.cases, "case")
        yield f"Agreement is on {passing(rubric)}. The labels come from {cases}{ranges}."
    if report.people_alpha is not None:
        yield (
            f"Two or more people labelled {count(report.people_n, noun)}, with an alpha of "
            f"{report.people_alpha:.2f} between them. A judge seldom does better than that."
        )
    if report.flagged_n:
        found = _with_alpha(report.flagged_n, report.flagged_alpha)
        yield f"Kept apart, since their items looked hard or wrongly graded: {found}."
    if report.model_n and report.by_people:
        found = _with_alpha(report.model_n, report.model_alpha)
        yield f"Kept apart, since a model wrote them: {found}."
    if report.ungraded:
        yield f"Left out, with no grade from this judge: {count(report.ungraded, 'label')}."
    if report.abstained:
        yield (
            f"Left out, since the judge found no claim in them: {count(report.abstained, noun)}, "
            f"of which your reviewers failed {report.abstained_failing or 'none'}."
        )


def _with_alpha(labels: int, alpha: float | None) -> str:
    figure = "-" if alpha is None else f"{alpha:.2f}"
    return f"{count(labels, 'label')} (alpha {figure})"


def _of_mean(report: Trust, audit: Audit) -> str:
    drawn = report.random_conversations
    unit = "case" if drawn == report.random_cases else "conversation"
    if report.corrected_mean is not None:
        ends = interval(report.corrected_low, report.corrected_high)
        within = f" (95% interval {ends})" if ends else ""
        return (
            f"People would have given a mean of {report.corrected_mean:.2f}{within}, going by "
            f"their labels of {count(drawn, unit)}."
        )
    aim, needed = "To estimate the mean that people would give", CASES_FOR_MEAN - drawn
    if audit.draws < CASES_FOR_MEAN:
        return (
            f"{aim} takes {CASES_FOR_MEAN} cases or conversations drawn at random, and there are "
            f"only {audit.draws} to draw. Add cases."
        )
    if not audit.waiting:
        return (
            f"{aim} takes more of the random audit, which is empty. Run again, with "
            "calibration.audit_cases above 0."
        )
    if audit.waiting < needed:
        return (
            f"{aim}, label the {count(audit.waiting, 'item')} left in the random audit: its "
            f"sample ends where more than {MOST_SKIPPED} cases lack a label."
        )
    return f"{aim}, label {count(needed, f'more {unit}' if drawn else unit)} of the random audit."


def _of_grades(rubric: Rubric, report: Trust, has_cuts: bool) -> Iterator[str]:
    scale = rubric.scale
    if report.fit_gain is not None and report.fit_gain < WORTH_FITTING:
        yield (
            "To look for cuts of its scores that suit your labels better: relevance promote --fit."
            if has_cuts
            else "Fitting it to your labels (promote --fit) would gain little or nothing."
        )
    if (lowest := report.best_threshold) and lowest != scale.passing:
        key = rubric.threshold_key
        advice = f" To pass by that, set {key} = {lowest}." if key else ""
        best = ", ".join(scale.names[lowest - 1 :])
        yield (
            "The judge's grades that best match what people call good: "
            f"{best} (kappa {report.best_threshold_kappa:.2f}).{advice}"
        )


def disagreement(rubric: Rubric, row: Disagreement) -> str:
    scale, item = rubric.scale, row.passage_id or rubric.item_noun
    if rubric.unit.is_sentence:
        text = one_line(row.text)
        if len(text) > SHOWN_CHARACTERS:
            text = text[:SHOWN_CHARACTERS] + "…"
        item = f'"{text}"'
    label = "-".join(scale.level(grade).name for grade in sorted({row.label_low, row.label_high}))
    graded = f"graded {scale.level(row.score).name}" if row.score else "not graded"
    return f"{row.case_id} {item}: labelled {label}, {graded}. {row.rationale}"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{low:.2f} to {high:.2f}"
