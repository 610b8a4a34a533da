"""How far each of an evaluation's judges can be trusted, and the one thing to do next about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from relevance_assets.config.review import CalibrationConfig
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.proofs import Catch
from relevance_assets.domain.review import FOR_TEST
from relevance_assets.present import planted, wording
from relevance_assets.present.calibration import disagreement, worded
from relevance_assets.present.page import Agreement
from relevance_assets.present.promotion import missing_for_test
from relevance_assets.present.report.agreement import agreement
from relevance_assets.present.report.overview import JUDGE_STATES
from relevance_assets.present.trust import JudgeCheck, State
from relevance_assets.trust.calibration import calibrations
from relevance_assets.trust.verdict import Calibration, TooFewLabels
from relevance_assets.warehouse import findings, promotions, proofs, remarks, snapshots
from relevance_assets.warehouse.database import Database


@dataclass(frozen=True)
class Step:
    urgency: int  # the lowest comes first
    title: str
    reason: str
    command: str | None = None
    label: str | None = None  # the rubric whose items to label


@dataclass(frozen=True)
class Judge:
    """Of one rubric."""

    model: str
    state: str
    agreement: Agreement
    catches: Sequence[tuple[str, Catch]]  # each with its kind of damage, in words
    disagreements: Sequence[tuple[str | None, str]]  # the case, if the evaluation has it, and how


@dataclass(frozen=True)
class JudgePage:
    judges: Sequence[Judge]
    step: Step
    objected: int  # the cases in which somebody said that a grade is wrong


def judge_page(db: Database, evaluation: Evaluation, config: CalibrationConfig) -> JudgePage:
    proved, found = proofs.load(db, evaluation), findings.load(db, evaluation.evaluation_id)
    plantable = {one.subject for one in found if one.why == "plantable" and evaluation.baseline_id}
    judges, steps = [], []
    for calibration in calibrations(db, evaluation, config):
        rubric = calibration.rubric
        trust = replace(worded(calibration), proof=proved.get(rubric.name))
        check, catches = JudgeCheck.of(rubric, trust), trust.proof.catches if trust.proof else ()
        ids = [one.case_id for one in trust.disagreements]
        present = snapshots.queries(db, evaluation.snapshot_id, ids)
        judges.append(
            Judge(
                model=evaluation.version[rubric.name].model,
                state=JUDGE_STATES[check.state][1],
                agreement=agreement(check, trust),
                catches=[(planted.DAMAGES[one.damage], one) for one in catches],
                disagreements=[
                    (one.case_id if one.case_id in present else None, disagreement(rubric, one))
                    for one in trust.disagreements
                ],
            )
        )
        can_plant = rubric.name in plantable and not trust.proof
        steps.append(_step(db, evaluation, calibration, check.state, can_plant=can_plant))
    done = Step(9, "Nothing to do.", "There was nothing for the judge to grade.")
    step = min(steps, key=lambda one: one.urgency, default=done)
    return JudgePage(judges, step, len(remarks.objected_cases(db, evaluation)))


def _step(
    db: Database, evaluation: Evaluation, found: Calibration, state: State, *, can_plant: bool
) -> Step:
    title = wording.mid_sentence(found.rubric.title)
    tried = promotions.of(db, evaluation, found.rubric.name)
    if tried.is_replaced:
        reason = f"A better judge of {title} was accepted, and has yet to grade your cases."
        return Step(-1, "Run again.", reason, f"relevance run --dataset {evaluation.dataset}")
    if state == "disagrees":
        return _improve(evaluation, found, tried.refused_fit, 0)
    if state == "agrees" and found.is_worth_fitting and not tried.refused_fit:
        return _improve(evaluation, found, None, 4)
    if state == "agrees":
        return Step(9, "Nothing to do.", "The judge agrees with your reviewers on every rubric.")
    if state == "misses_faults":
        return Step(
            1,
            "Choose a stronger model for the judge.",
            f"On {title}, it is not shown to see gross damage, so it could pass a worse release. "
            "Set model under [judge] in relevance.toml, run again, and then test it.",
            f"relevance calibrate --plant --dataset {evaluation.dataset}",
        )
    if can_plant:
        return Step(
            2,
            "Test the judge with planted faults.",
            "That needs no labels, and shows whether it sees damage. It takes 40 to 120 judgments "
            "for each rubric, once.",
            f"relevance calibrate --plant --evaluation {evaluation.evaluation_id}",
        )
    noun, aim = found.rubric.item_noun, f"To check the judge on {title}"
    few = next((one for one in found.problems if isinstance(one, TooFewLabels)), None)
    if few is None:
        reason = f"{aim} takes labels of both good and bad {noun}s, and so far all are alike."
        return Step(5, "Add harder cases, and label them.", reason)
    wanted = wording.count(few.needed, f"more {noun}" if found.figures.by_people else noun)
    if evaluation.day and not few.unlabelled:  # the labels of all days count together
        reason = f"{aim} takes labels of {wanted}. Choose a day under Evaluations, and then Review."
        return Step(5, "Label another day's cases.", reason)
    if few.unlabelled < few.needed and not evaluation.day:
        left = f"only {few.unlabelled:,}" if few.unlabelled else "none"
        reason = f"{aim} takes labels of {wanted}, and {left} can be labelled now."
        return Step(5, "Add cases to the dataset.", reason)
    if few.audit_is_off:
        reason = f"{aim} takes a random audit. Set calibration.audit_cases above 0, and run again."
        return Step(5, "Turn the audit on.", reason)
    reason = f"That shows whether the judge grades {title} as your reviewers do."
    return Step(3, f"Label {wanted}.", reason, label=found.rubric.name)


def _improve(
    evaluation: Evaluation, found: Calibration, refused_fit: str | None, urgency: int
) -> Step:
    """A better judge must prove itself on the holdout, so that comes first."""
    rubric, dataset = found.rubric, f"--dataset {evaluation.dataset}"
    title = wording.mid_sentence(rubric.title)
    if missing := missing_for_test(rubric, found.holdout, found.holdout_left):
        reason = f"The judge could do better on {title}, and a change is tested first. {missing}"
        if FOR_TEST.missing([*found.holdout, *found.holdout_left]):
            return Step(urgency, "Hold out more cases.", reason)
        return Step(urgency, "Label the holdout's cases.", reason, label=rubric.name)
    if found.is_worth_fitting and not refused_fit:
        return Step(
            urgency,
            "Fit the judge to your labels.",
            f"On {title}, that would raise its agreement with your reviewers. It costs nothing, "
            "and is kept only if the labels of your holdout cases confirm it.",
            f"relevance promote --fit {dataset}",
        )
    tried = f" Fitting it was refused: {refused_fit}" if refused_fit else ""
    return Step(
        urgency,
        "Try another model or prompt for the judge.",
        f"On {title}, it disagrees with your reviewers. Read where they differ, below. A candidate "
        f"is kept only if it agrees with them at least as well.{tried}",
        f"relevance promote --model NAME {dataset}",
    )
