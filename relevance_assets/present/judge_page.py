"""How far each of an evaluation's judges can be trusted, and the one thing to do next about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.proofs import Catch
from relevance_assets.present import calibration, planted, wording
from relevance_assets.present.page import Agreement
from relevance_assets.present.report.agreement import agreement
from relevance_assets.present.report.overview import JUDGE_STATES
from relevance_assets.present.trust import JudgeCheck
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.trust.calibration import Trust, trust
from relevance_assets.trust.verdict import WORTH_FITTING
from relevance_assets.warehouse import calibration as labelled
from relevance_assets.warehouse import findings, remarks, snapshots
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

    rubric: Rubric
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


def judge_page(db: Database, evaluation: Evaluation) -> JudgePage:
    rubrics = rubrics_of(evaluation.version)
    judges, steps = [], []
    for name, found in trust(db, evaluation).items():
        rubric = rubrics[name]
        check, catches = JudgeCheck.of(rubric, found), found.proof.catches if found.proof else ()
        ids = [one.case_id for one in found.disagreements]
        present = snapshots.queries(db, evaluation.snapshot_id, ids)
        judges.append(
            Judge(
                rubric=rubric,
                model=evaluation.version[name].model,
                state=JUDGE_STATES[check.state][1],
                agreement=agreement(check, found),
                catches=[(planted.DAMAGES[one.damage], one) for one in catches],
                disagreements=[
                    (
                        one.case_id if one.case_id in present else None,
                        calibration.disagreement(rubric, one),
                    )
                    for one in found.disagreements
                ],
            )
        )
        steps.append(_step(db, evaluation, check, found))
    done = Step(9, "Nothing to do.", "There was nothing for the judge to grade.")
    step = min(steps, key=lambda one: one.urgency, default=done)
    return JudgePage(judges, step, len(remarks.objected_cases(db, evaluation)))


def _step(db: Database, evaluation: Evaluation, check: JudgeCheck, found: Trust) -> Step:
    rubric, dataset = check.rubric, f"--dataset {evaluation.dataset}"
    title, noun = wording.mid_sentence(rubric.title), rubric.item_noun
    if not check.lacks_labels and (found.fit_gain or 0) >= WORTH_FITTING:
        return Step(
            0 if check.state == "disagrees" else 5,
            "Fit the judge to your labels.",
            f"On {title}, that would raise its agreement with your reviewers. It costs nothing, "
            "and is kept only if the labels of your holdout cases confirm it.",
            f"relevance promote --fit {dataset}",
        )
    if check.state == "disagrees":
        return Step(
            1,
            "Try another model or prompt for the judge.",
            f"On {title}, it disagrees with your reviewers. Read where they differ, below. A "
            "candidate is kept only if it agrees with them at least as well.",
            f"relevance promote --model NAME {dataset}",
        )
    if check.state == "misses_faults":
        return Step(
            2,
            "Choose a stronger model for the judge.",
            f"On {title}, it is not shown to see gross damage, so it could pass a worse release. "
            "Set judge.model in relevance.toml, run again, and then test it.",
            f"relevance calibrate --plant {dataset}",
        )
    if check.state == "agrees":
        return Step(9, "Nothing to do.", "The judge agrees with your reviewers on every rubric.")
    grounds = {(one.subject, one.why) for one in findings.load(db, evaluation.evaluation_id)}
    if not found.proof and evaluation.baseline_id and (rubric.name, "plantable") in grounds:
        return Step(
            3,
            "Test the judge with planted faults.",
            "That needs no labels, and shows whether it sees damage. It sends 40 to 120 requests "
            "for each rubric, once.",
            f"relevance calibrate --plant --evaluation {evaluation.evaluation_id}",
        )
    needed = max(found.labels_needed or 0, 1)
    wanted = wording.count(needed, f"more {noun}" if found.by_people else noun)
    if (left := labelled.unlabelled(db, evaluation, rubric.name)) < needed:
        return Step(
            6,
            "Add cases to the dataset.",
            f"To check the judge on {title} takes labels of {wanted}, and "
            f"{f'only {left:,}' if left else 'none'} can be labelled now.",
        )
    reason = f"That shows whether it grades {title} as your reviewers do."
    return Step(4, f"Label {wanted}.", reason, label=rubric.name)
