"""When an earlier evaluation's scores are what judging would give again, word for word."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.settings import Settings
from relevance_assets.evaluation.pairing import remote_models
from relevance_assets.evaluation.plan import Plan
from relevance_assets.evaluation.run import Run
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.warehouse import digests, looks, scores
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.digests import Inputs


class Repeat(NamedTuple):
    """An evaluation that judged the same plan, in which no item failed."""

    evaluation_id: str
    items: int  # of today's outputs
    cautions: Sequence[str]
    snapshot_ids: Sequence[str]


def find(
    db: Database, run: Run, evaluation: Evaluation, planned: Plan, ledger: Ledger
) -> Repeat | None:
    """Only while the ledger still holds the verdicts behind them."""
    earlier = digests.find(db, _inputs(db, run, evaluation, planned))
    if earlier is None or not ledger.reaches(*earlier.note["ledger"]):
        return None
    note = earlier.note
    return Repeat(earlier.evaluation_id, note["items"], note["cautions"], note["snapshots"])


def record(
    db: Database,
    run: Run,
    evaluation: Evaluation,
    planned: Plan,
    ledger: Ledger,
    cautions: Sequence[str],
) -> None:
    note = {"ledger": ledger.extent(), "items": evaluation.items, "cautions": cautions}
    own = evaluation.evaluation_id
    judged = scores.staged_snapshots(db, own) | scores.reused_snapshots(db, own)
    note["snapshots"] = sorted(judged | {part.snapshot_id for part in planned.parts})
    digests.record(db, own, _inputs(db, run, evaluation, planned), note)


def _inputs(db: Database, run: Run, evaluation: Evaluation, planned: Plan) -> Inputs:
    """The judge holds the models, prompts, settings, rubrics and mappings."""
    parts = [(part.snapshot_id, [one.name for one in part.rubrics]) for part in planned.parts]
    embedded = run.project.config.judge.embedded.model_dump(mode="json")  # for its cautions
    inherited = looks.of_baseline(db, replace(evaluation, epochs=planned.epochs))
    compares = evaluation.baseline_snapshot_id not in (None, evaluation.snapshot_id)
    beside = None
    if compares and remote_models(
        evaluation.version
    ):  # the gate's settings decide what is a close call
        settings = Settings.today(run.project.config, evaluation).model_dump(mode="json")
        beside = evaluation.baseline_id, settings
    return Inputs.of(
        "judge", evaluation.judge, dict(planned.epochs), parts, embedded, inherited, beside
    )
