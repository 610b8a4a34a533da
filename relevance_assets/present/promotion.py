"""A promotion in words: why a candidate was accepted or refused, and which labels are missing."""

from collections.abc import Sequence
from dataclasses import replace

from relevance_assets.domain.review import FOR_FIT, FOR_TEST, Enough
from relevance_assets.rubrics import Rubric
from relevance_assets.stats import mapping
from relevance_assets.text.plain import count, listed, share
from relevance_assets.trust.fitting import Fit
from relevance_assets.trust.promotion_test import Ground, PromotionRow, Ruling

NOTHING_TO_FIT = "Fitting finds nothing to change in the current judge."
_BY_AGREEMENT = {
    Ground.BETTER: "It agrees with people more.",
    Ground.AS_GOOD: "It agrees with people about as well.",
    Ground.WORSE: "It agrees with people less.",
    Ground.MAY_BE_WORSE: "There are too few labels to rule out that it agrees with people less.",
    Ground.NO_BETTER_THAN_CHANCE: "It agrees with people no more than chance would.",
}


def worded(rubric: Rubric, ruling: Ruling) -> PromotionRow:
    return replace(ruling.figures, reason=_reason(rubric, ruling))


def _reason(rubric: Rubric, ruling: Ruling) -> str:
    noun, found = rubric.item_noun, ruling.figures
    match ruling.ground:
        case Ground.TOO_MANY_FAILURES:
            return (
                f"It gave no valid verdict on {ruling.failed:,} of {ruling.items:,} holdout "
                f"{noun}s."
            )
        case Ground.FAULTS_PASSED_OVER:
            return (
                f"It gave no grade to {count(ruling.avoided, f'more {noun}')} that your reviewers "
                "failed than the current judge did."
            )
        case Ground.TOO_FEW_ITEMS:
            return (
                f"Both judges graded only {found.n} holdout {noun}s, in {found.cases} cases, and "
                f"the test takes {FOR_TEST.items} in {FOR_TEST.cases}. Label more with relevance "
                "review. If it offers none, raise calibration.audit_cases or enlarge the holdout."
            )
        case Ground.ONE_LABEL:
            return f"Every holdout {noun} has the same label. Add some good ones and some bad."
        case Ground.ONE_GRADE:
            level = rubric.scale.level(ruling.grades[0])
            return f"It gave every holdout {noun} the grade {level.name}."
        case Ground.LABELS_ALIKE:
            return f"The labels of the holdout {noun}s are too alike to compare two judges on."
    return f"{_BY_AGREEMENT[ruling.ground]} {_figures(found, noun)}"


def _figures(found: PromotionRow, noun: str) -> str:
    return (
        f"On pass or fail it agrees with your reviewers on {share(found.candidate_agreement or 0)} "
        f"of {found.n:,} holdout {noun}s, and the current judge on "
        f"{share(found.current_agreement or 0)}. Alpha, which counts every grade and decides, goes "
        f"from {found.current_alpha:.2f} to {found.candidate_alpha:.2f} (95% interval of the gain: "
        f"{found.gain_low:+.2f} to {found.gain_high:+.2f})."
    )


def leak(rubric: str, case_id: str) -> str:
    return f"Its {rubric} prompt or examples hold text of the holdout case {case_id}."


def fitted(fit: Fit) -> str:
    if fit.cuts:
        now, before = (listed([f"{cut:g}" for cut in own]) for own in (fit.cuts, fit.earlier_cuts))
        return f"Fitted to {count(fit.labels, 'label')}: the cuts are {now}, in place of {before}."
    if not fit.moves:
        return "Every grade stays as the judge gave it."
    moves = listed([f"{given} counts as {counted}" for given, counted in fit.moves.items()])
    return f"Fitted to {count(fit.labels, 'label')}: the judge's {moves}."


def missing_for_test(rubric: Rubric, groups: Sequence[str], left: Sequence[str]) -> str | None:
    """The case or conversation of each holdout item: `groups` if labelled, `left` if not yet."""
    if not (needed := FOR_TEST.missing(groups)):
        return None
    noun = rubric.item_noun
    has = f"only {count(len(groups), f'labelled {noun}')}" if groups else f"no labelled {noun}"
    remedy = 'give more cases "split": "holdout"'
    return (
        f'The holdout (the cases with "split": "holdout") has {has}. People must label '
        f"{needed:,}{' more' if groups else ''}, so that it has {FOR_TEST.items} or more in at "
        f"least {FOR_TEST.cases} cases or conversations."
    ) + _too_few(FOR_TEST, groups, left, remedy)


def missing_for_fit(rubric: Rubric, groups: Sequence[str], left: Sequence[str]) -> str | None:
    """The same for the items outside the holdout."""
    if not (needed := FOR_FIT.missing(groups)):
        return None
    return (
        f"People must label {count(needed, f'more {rubric.item_noun}')} outside the holdout, so "
        f"that there are {FOR_FIT.items} or more to fit to, in at least "
        f"{FOR_FIT.cases} cases or conversations. About {mapping.ENOUGH_ITEMS} are best."
    ) + _too_few(FOR_FIT, groups, left, "add cases outside the holdout")


def _too_few(enough: Enough, groups: Sequence[str], left: Sequence[str], remedy: str) -> str:
    if not enough.missing([*groups, *left]):
        return ""
    found = f"only {len(left):,}, in {count(len(set(left)), 'case')}," if left else "none"
    return f" The last run has {found} left to label, so first {remedy}, and run again."
