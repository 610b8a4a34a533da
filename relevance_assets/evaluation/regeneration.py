"""Answers below the threshold, asked for again. Scores stay with the first attempt."""

import asyncio
from collections.abc import Sequence

from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.engine.rows import Row, outcome
from relevance_assets.evaluation import handover
from relevance_assets.evaluation.run import Run
from relevance_assets.project.runners import charged
from relevance_assets.rubrics.builtin.answer import RUBRIC as ANSWER
from relevance_assets.text.plain import count
from relevance_assets.warehouse import calls, review_queue, snapshots


def regenerate(run: Run, evaluation_id: EvaluationId) -> Evaluation:
    """Only if the evaluation's outputs came from the system."""
    policy = run.project.config.answers
    with run.warehouse() as db:
        evaluation = handover.to_continue(db, run, evaluation_id, "validated")
        if policy.action != "regenerate":
            return evaluation
        if not run.source.has_system or evaluation.outputs_from:
            run.observer.notify("No answer was regenerated: these outputs came from a file.")
            return evaluation
        db.replace("regenerations", evaluation_id, [])
        poor = review_queue.below(db, evaluation, policy.threshold)
        cases = snapshots.load(db, evaluation.snapshot_id, poor)
    spending = evaluation
    for attempt in range(2, policy.max_regenerations + 2):
        if not cases:
            break
        run.observer.notify(f"Asking again for {count(len(cases), 'answer')}.")
        own = {"evaluation_id": evaluation_id, "attempt": attempt, "failure": "no_output"}
        rows: dict[str, Row] = {case.id: own | {"case_id": case.id} for case in cases}
        try:
            spending = _attempt(run, spending, cases, rows)
        except RelevanceError as error:  # a fault here must not cost the evaluation
            run.observer.notify(f"Regeneration stopped. {error}")
            cases = []
        with run.project.ledger() as ledger, run.warehouse() as db:
            db.insert("regenerations", rows.values())
            calls.copy_new(db, ledger)  # so that the report counts their cost
        cases = [case for case in cases if (rows[case.id].get("score") or 0) < policy.threshold]
    return evaluation


def _attempt(
    run: Run, evaluation: Evaluation, cases: Sequence[Case], rows: dict[str, Row]
) -> Evaluation:
    """Fills in each case's row as far as it gets. Returns the evaluation with what it spent."""
    again = run.ask_system(cases).cases
    answered = [case for case in again if case.answer is not None]
    for case in answered:
        passages = [{"id": p.id, "text": p.text} for p in case.passages or ()]
        rows[case.id] |= {"answer": case.answer, "passages": passages, "failure": "not_judged"}
    with run.judging(evaluation) as (runner, _):
        grading = asyncio.run(runner.grade({ANSWER.name: answered}))
        if grading.epochs[ANSWER.name] != evaluation.epochs[ANSWER.name]:
            raise RelevanceError("The judge changed, so new grades would not compare.")
        for item, judgment in grading:
            rows[item.case.id] |= outcome(judgment, ANSWER)
        return charged(evaluation, runner)
