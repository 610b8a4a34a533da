"""What the tests of drift and of its presentation start from."""

from collections import defaultdict
from dataclasses import replace
from unittest.mock import patch

import pandas as pd

from benchmarks.releases import facts
from relevance_assets.domain.changes import MetricChange
from relevance_assets.drift.decide import decide
from relevance_assets.drift.moved import moved_cases, moved_tags
from relevance_assets.present.drift import Drift
from relevance_assets.warehouse import findings, results, snapshots
from tests.support.project import case

GOOD = "5 judge-b=4"


def answers(grade, version="", **more):
    """As many as the canary takes, and without passages."""
    return [case(f"q{n}", grade, version=version, passages=None, **more) for n in range(30)]


def start_with_good_answers(workspace):
    """One baseline for many tests, so that it is made once. Configure the project afterwards."""
    return workspace.start_with(answers(GOOD), name="first")


def findings_of(workspace, evaluation):
    with workspace.project.warehouse.open() as db:
        return findings.load(db, evaluation.evaluation_id)


def drift_of(old, new, **settings):
    """Of two releases as arrays, with its findings. The outputs differ, and nothing is in doubt."""
    known = facts(old, new, **settings)
    compared, found = known.comparison, decide(known)
    reports = [MetricChange.of(row, compared.about(row["metric"])) for row in compared.reports]
    with (
        patch.multiple(
            results,
            doubts=lambda *_: [],
            lost_values=lambda *_: pd.DataFrame(columns=["case_id", "metric", "value"]),
            same_outputs=lambda *_: False,
        ),
        patch.object(snapshots, "queries", lambda *_: defaultdict(str)),
    ):
        evaluation = replace(compared.evaluation, cause=compared.cause)
        moved = moved_cases(compared), moved_tags(compared)
        drift = Drift.of(
            None, known.settings, compared.baseline, evaluation, reports, *moved, found
        )
    return drift, found
