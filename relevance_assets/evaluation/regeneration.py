"""Answers below the threshold, asked for again. Scores stay with the first attempt."""

import asyncio
from collections.abc import Sequence
from typing import Any

from relevance_assets import sources
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.engine.rows import outcome
from relevance_assets.engine.runner import Runner
from relevance_assets.evaluation import handover
from relevance_assets.evaluation.run import Run
from relevance_assets.rubrics.builtin.answer import RUBRIC as ANSWER
from relevance_assets.text.plain import count
from relevance_assets.warehouse import calls, review_queue, snapshots


def regenerate(run: Run, evaluation_id: EvaluationId) -> Evaluation:
    """Only if the evaluation's outputs came from the system."""
    policy = run.project.config.answers
    with run.warehouse() as db:
        evaluation = handover.to_read(db, evaluation_id, "validated")
        # Where steps run side by side, its own run may have completed it a moment ago.
        if evaluation.run_id != run.run_id:
            evaluation = handover.to_continue(db, run, evaluation_id, "validated")
        if policy.action != "regenerate":
            return evaluation
        if not run.source.has_system or evaluation.outputs_from:
            run.observer.notify("No answer was regenerated: these outputs came from a file.")
            return evaluation
        db.replace("regenerations", evaluation_id, [])
        poor = review_queue.below(db, evaluation, policy.threshold)
        cases = snapshots.load(db, evaluation.snapshot_id, poor)
    with run.project.ledger() as ledger:
        runner = run.runner(ledger, evaluation.version, evaluation)
        for attempt in range(2, policy.max_regenerations + 2):
            if not cases:
                break
            run.observer.notify(f"Asking again for {count(len(cases), 'answer')}.")
            rows, stopped = _attempt(run, runner, evaluation, cases)
            with run.warehouse() as db:
                own = {"evaluation_id": evaluation_id, "attempt": attempt}
                db.insert("regenerations", [row | own for row in rows])
                calls.copy_new(db, ledger)  # so that the report counts their cost
            if stopped:
                run.observer.notify(f"Regeneration stopped. {stopped}")
                break
            scored = zip(cases, rows, strict=True)
            cases = [case for case, row in scored if (row.get("score") or 0) < policy.threshold]
    return evaluation


def _attempt(
    run: Run, runner: Runner, evaluation: Evaluation, cases: Sequence[Case]
) -> tuple[list[dict[str, Any]], str | None]:
    """A row for each case, and why to stop. A fault here must not cost the evaluation."""
    rows: dict[str, dict[str, Any]] = {
        case.id: {"case_id": case.id, "failure": "no_output"} for case in cases
    }
    try:
        again = sources.ask(cases, run.source, run.project.root, run.tell_owner).cases
        answered = [case for case in again if case.answer is not None]
        for case in answered:
            passages = [{"id": p.id, "text": p.text} for p in case.passages or ()]
            rows[case.id] |= {"answer": case.answer, "passages": passages, "failure": "not_judged"}
        judged = asyncio.run(runner.judge({ANSWER.name: answered}))
    except RelevanceError as error:
        return list(rows.values()), str(error)
    if runner.epochs[ANSWER.name] != evaluation.epochs[ANSWER.name]:
        return list(rows.values()), "The judge changed, so new grades would not compare."
    for item, judgment in judged:
        rows[item.case.id] |= outcome(judgment, ANSWER)
    return list(rows.values()), None
