"""The dataset of cases that a program gave no name. Unrelated calls must not share a baseline."""

import os
import re
from collections.abc import Sequence
from itertools import chain, count

from relevance_assets.domain.cases import Case
from relevance_assets.project.folder import Project
from relevance_assets.warehouse import evaluations, snapshots

FIRST = "python"
_TEST = "test"


class _Unnamed(str):
    """Tells the default from the same name given on purpose, which means that very dataset."""


UNNAMED = _Unnamed(FIRST)


def notes() -> dict[str, str]:
    """For the evaluation's `meta`: the test that pytest is running, if any."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]  # less its phase
    return {_TEST: test} if test else {}


def dataset_for(project: Project, cases: Sequence[Case]) -> str:
    """That of earlier calls by the same test with at least half of the same queries, or a new one.

    Hold a lock from here until the evaluation is stored.
    """
    queries = {case.query for case in cases}
    with project.warehouse.open() as db:
        taken = evaluations.datasets(db)
        for name in (name for name in taken if re.fullmatch(rf"{FIRST}(-\d+)?", name)):
            earlier = evaluations.baseline(db, name) or evaluations.find(db, None, name)
            if name in project.config.datasets or earlier.meta.get(_TEST) != notes().get(_TEST):
                continue
            asked = set(snapshots.queries(db, earlier.snapshot_id).values())
            if 2 * len(asked & queries) >= max(len(asked), len(queries)):
                return name
    names = chain([FIRST], (f"{FIRST}-{number}" for number in count(2)))
    return next(name for name in names if name not in (*taken, *project.config.datasets))
