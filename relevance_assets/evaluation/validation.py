"""The suites, run on what is stored. Scores reach `validated_scores` through here alone.

Rows that have passed a suite are not put through it again, which spares a repeat its import.
Only a check that is run alone asks for that, with `again`.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from relevance_assets import quality
from relevance_assets.config.judge import EMBEDDED
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.engine.openai.endpoint import import_client
from relevance_assets.evaluation import handover
from relevance_assets.evaluation.run import Run
from relevance_assets.quality import Check
from relevance_assets.quality.checks import (
    DATASET_SUITES,
    NAMED_ROWS,
    SCORES_SUITES,
    combined,
    passed,
)
from relevance_assets.quality.failures import require
from relevance_assets.rubrics import rubrics_of
from relevance_assets.sources.reading import BadRows
from relevance_assets.warehouse import digests, items, scores, to_validate
from relevance_assets.warehouse.database import Database, Row


def check_dataset(run: Run, evaluation: Evaluation, again: bool = False) -> list[Check]:
    with run.warehouse() as db:
        if not again and digests.was_judged(db, evaluation.snapshot_id):
            return passed(DATASET_SUITES)
    batches = to_validate.dataset(evaluation.snapshot_id).batches(run.warehouse)
    with ThreadPoolExecutor(1) as meanwhile:
        if run.with_options().config.judge.model != EMBEDDED:
            meanwhile.submit(import_client)
        return combined(quality.validate_dataset(cases, passages) for cases, passages in batches)


def check_refused(refused: BadRows) -> list[Check]:
    """Why a file was not stored: the expectations that its rows fail, and what else is wrong."""
    log = refused.log
    rows = [
        (id_ or f"{log.unit} {row}", query, f"{log.unit} {row}" + (f" ({id_})" if id_ else ""))
        for row, id_, query in sorted(log.bad_keys, key=lambda key: key.row)
    ]
    frame = pd.DataFrame(rows, columns=["case_id", "query", "place"])
    places = [f"{log.unit} {row}" for row in sorted({problem.row for problem in log.problems})]
    unread = Check("file", "Every row can be read", False, len(places), (*places[:NAMED_ROWS],))
    return [*(quality.validate_keys(frame) if rows else ()), unread]


def check_scores(run: Run, evaluation: Evaluation, again: bool = False) -> list[Check]:
    """Today's scores, and those of any earlier outputs that were judged again with them."""
    if evaluation.has_reached("validated"):
        own = evaluation.snapshot_id or ""
        return _check(run, evaluation, own, accepted=True) if again else passed(SCORES_SUITES)
    with run.warehouse() as db:
        staged = _staged(db, evaluation)
    # What was taken over from a complete evaluation passed this very suite in that one.
    checks = [check for one in staged for check in _check(run, evaluation, one)]
    checks = checks or passed(SCORES_SUITES)
    if all(check.passed for check in checks):
        with run.warehouse() as db:
            handover.advance(db, evaluation, "checked")
    return checks


def accept_scores(run: Run, evaluation_id: EvaluationId) -> Evaluation:
    with run.warehouse() as db:
        evaluation = handover.to_continue(db, run, evaluation_id, "judged")
        if evaluation.has_reached("checked"):
            return _accept(db, evaluation)
    # Dagster's blocking check stops only its own run, so a later one must be stopped here.
    require(check_scores(run, evaluation))
    with run.warehouse() as db:
        return _accept(db, evaluation)


def accept_for_comparison(
    run: Run, evaluation: Evaluation, snapshot_id: str, rows: Iterable[Row]
) -> None:
    """Keep a judge's scores of other outputs. The evaluation's own rows stay as they are."""
    evaluation_id = evaluation.evaluation_id
    with run.warehouse() as db:
        scores.stage(db, evaluation_id, snapshot_id, rows)
        items.save(db, snapshot_id, rubrics_of(evaluation.version).values())
    checks = _check(run, evaluation, snapshot_id)
    with run.warehouse() as db:
        if all(check.passed for check in checks):
            scores.accept(db, evaluation_id, snapshot_id)
        scores.stage(db, evaluation_id, snapshot_id, [])
    require(checks)


def _check(
    run: Run, evaluation: Evaluation, snapshot_id: str, *, accepted: bool = False
) -> list[Check]:
    rubrics = rubrics_of(evaluation.version).values()
    tables = to_validate.scores(evaluation.evaluation_id, snapshot_id, rubrics, accepted)
    specs = [rubric.spec for rubric in rubrics]
    batches = tables.batches(run.warehouse)
    return combined(quality.validate_scores(found, sent, specs) for found, sent in batches)


def _accept(db: Database, evaluation: Evaluation) -> Evaluation:
    if evaluation.items > to_validate.BATCH_ROWS:
        quality.release()  # the steps to come need its memory more than a later run needs its start
    for snapshot_id in _staged(db, evaluation):
        scores.accept(db, evaluation.evaluation_id, snapshot_id)
    return handover.advance(db, evaluation, "validated")


def _staged(db: Database, evaluation: Evaluation) -> list[str]:
    """Its own snapshot even if no row of it was staged: missing rows must fail the suite."""
    own = evaluation.evaluation_id
    found = scores.staged_snapshots(db, own) | {evaluation.snapshot_id or ""}
    return sorted(found - scores.reused_snapshots(db, own))
