"""The guide's host project, under both of Dagster's executors."""

import pickle
from pathlib import Path

import dagster as dg
import pytest

from tests.support import host

pytestmark = pytest.mark.system
FORKED = {"forkserver": {"preload_modules": [__name__]}}  # so that it is imported once


@pytest.mark.parametrize(
    "executor", [{"in_process": {}}, {"multiprocess": {"start_method": FORKED}}]
)
def test_downstream_assets_read_the_rows_of_what_the_upstream_one_just_made(workspace, executor):
    host.save(workspace)
    file = workspace.root / "definitions.py"
    with dg.instance_for_test() as instance:
        for grades in ([5], [5, 2]):
            marked = f'"24 hours. [[answer {grades[-1]}]]"'
            source = host.FILES["definitions.py"].replace('"24 hours."', marked)
            file.write_text(source.replace("It is sunny.", f"No. [[answer {grades[-1]}]]"))
            given = str(workspace.root), len(grades)
            job = dg.build_reconstructable_job(host.__name__, "whole_graph", given)
            with dg.execute_job(job, instance, {"execution": {"config": executor}}) as result:
                assert result.success
            (evaluation_id,) = workspace.sql("SELECT max(evaluation_id) FROM evaluations")[0]
            scores, trend = (
                pickle.loads(Path(instance.storage_directory(), name).read_bytes())
                for name in ("grades", "trend")
            )
            assert list(scores["evaluation_id"]) == [evaluation_id] * 6
            assert list(scores.query("rubric == 'answer'")["value"]) == [grades[-1]] * 2
            assert list(trend["answers"]) == grades
            assert trend["evaluation_id"].iloc[-1] == evaluation_id
