"""Hands an evaluation's id from each asset to its children.

The rows are in the warehouse, and the id is in the parent's materialization. So a child gets what
the UI shows for its parent, in any process and under any executor, and nothing is stored twice.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import dagster as dg

from relevance_assets.defs.resources import as_dagster_failure
from relevance_assets.domain.evaluations import EvaluationId
from relevance_assets.evaluation.handover import Refusal

KEY = "evaluation_id_io_manager"  # our own, so that a team's default IO manager stays theirs
EVALUATION_ID = "evaluation_id"


def handed_on(
    instance: dg.DagsterInstance,
    run: dg.DagsterRun | None,
    keys: Sequence[dg.AssetKey],
    day: str | None,
) -> EvaluationId:
    """The id that any of these assets was last materialized with, for this day if it has days.

    This run's comes first, and then that of a run which this one executes again.
    """
    filters = (dg.AssetRecordsFilter(key, asset_partitions=[day] if day else None) for key in keys)
    found = [
        record for one in filters for record in instance.fetch_materializations(one, 1).records
    ]
    last = max(found, key=lambda record: record.storage_id, default=None)
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION
    while last and run and run.run_id != last.run_id:
        records = instance.get_records_for_run(run.run_id, of_type=kind).records
        if own := [one for one in records if one.asset_key in keys and one.partition_key == day]:
            last = own[-1]
            break
        run = instance.get_run_by_id(run.parent_run_id) if run.parent_run_id else None
    shown = last.asset_materialization.metadata if last and last.asset_materialization else {}
    if EVALUATION_ID not in shown:
        asset = keys[0].to_user_string() + (f" of {day}" if day else "")
        raise Refusal(f"{asset} has not been materialized yet.", keys[0].path[-1])
    return str(shown[EVALUATION_ID].value)


class EvaluationIds(dg.IOManager):
    def __init__(self, instance: dg.DagsterInstance, run: dg.DagsterRun | None) -> None:
        self._instance, self._run = instance, run

    def handle_output(self, context: dg.OutputContext, obj: EvaluationId) -> None:
        """Nothing to write: the asset has put the id in its metadata."""

    def load_input(self, context: dg.InputContext) -> EvaluationId | dict[str, EvaluationId]:
        """An asset that spans several days gets the id of each that was judged, by its day."""
        id_of = partial(handed_on, self._instance, self._run, [context.asset_key])
        with as_dagster_failure():
            if not context.has_asset_partitions:
                return id_of(None)
            days = context.asset_partition_keys
            if len(days) == 1 and context.has_partition_key:
                return id_of(days[0])
        ids = {}
        for day in days:
            with suppress(Refusal):
                ids[day] = id_of(day)
        return ids


@dg.io_manager(description="Hands an evaluation's id from each asset to its children.")
def evaluation_ids(context: dg.InitResourceContext) -> EvaluationIds:
    assert context.instance
    return EvaluationIds(context.instance, context.run)
