"""When an earlier evaluation's scores are what judging would give again, word for word."""

from collections.abc import Sequence
from typing import NamedTuple

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.evaluation.plan import Plan
from relevance_assets.evaluation.run import Run
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.warehouse import digests
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.digests import Inputs


class Repeat(NamedTuple):
    """An evaluation that judged the same plan, in which no item failed."""

    evaluation_id: str
    items: int  # of today's outputs
    cautions: Sequence[str]


def find(
    db: Database, run: Run, evaluation: Evaluation, planned: Plan, ledger: Ledger
) -> Repeat | None:
    """Only while the ledger still holds the verdicts behind them."""
    earlier = digests.find(db, _inputs(run, evaluation, planned))
    if earlier is None or not ledger.reaches(*earlier.note["ledger"]):
        return None
    return Repeat(earlier.evaluation_id, earlier.note["items"], earlier.note["cautions"])


def record(
    db: Database,
    run: Run,
    evaluation: Evaluation,
    planned: Plan,
    ledger: Ledger,
    cautions: Sequence[str],
) -> None:
    note = {"ledger": ledger.extent(), "items": evaluation.items, "cautions": cautions}
    digests.record(db, evaluation.evaluation_id, _inputs(run, evaluation, planned), note)


def _inputs(run: Run, evaluation: Evaluation, planned: Plan) -> Inputs:
    """The judge holds the models, prompts, settings, rubrics and mappings."""
    parts = [(part.snapshot_id, [one.name for one in part.rubrics]) for part in planned.parts]
    embedded = run.project.config.judge.embedded.model_dump(mode="json")  # for its cautions
    return Inputs.of("judge", evaluation.judge, dict(planned.epochs), parts, embedded)
