"""Hands an evaluation's id from each asset to its children.

The rows are in the warehouse, and the id is in the parent's materialization. So a child gets what
the UI shows for its parent, in any process and under any executor, and nothing is stored twice.
"""

import dagster as dg

from relevance_assets.defs.resources import as_dagster_failure
from relevance_assets.domain.evaluations import EvaluationId
from relevance_assets.evaluation.handover import Refusal

KEY = "evaluation_id_io_manager"  # our own, so that a team's default IO manager stays theirs
EVALUATION_ID = "evaluation_id"


class EvaluationIds(dg.IOManager):
    def __init__(self, instance: dg.DagsterInstance, run: dg.DagsterRun | None) -> None:
        self._instance, self._run = instance, run

    def handle_output(self, context: dg.OutputContext, obj: EvaluationId) -> None:
        """Nothing to write: the asset has put the id in its metadata."""

    def load_input(self, context: dg.InputContext) -> EvaluationId:
        key = context.asset_key
        found = self._materialization(key)
        if found is None or EVALUATION_ID not in found.metadata:
            with as_dagster_failure():
                raise Refusal(
                    f"{key.to_user_string()} has not been materialized yet.", key.path[-1]
                )
        return str(found.metadata[EVALUATION_ID].value)

    def _materialization(self, key: dg.AssetKey) -> dg.AssetMaterialization | None:
        """This run's, or that of a run which this one executes again, or else the last one."""
        last = self._instance.get_latest_materialization_event(key)
        run, kind = self._run, dg.DagsterEventType.ASSET_MATERIALIZATION
        while last and run and run.run_id != last.run_id:
            for record in self._instance.get_records_for_run(run.run_id, of_type=kind).records:
                if record.asset_key == key:
                    return record.asset_materialization
            run = self._instance.get_run_by_id(run.parent_run_id) if run.parent_run_id else None
        return last.asset_materialization if last else None


@dg.io_manager(description="Hands an evaluation's id from each asset to its children.")
def evaluation_ids(context: dg.InitResourceContext) -> EvaluationIds:
    assert context.instance
    return EvaluationIds(context.instance, context.run)
