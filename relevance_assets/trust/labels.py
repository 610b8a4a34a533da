"""Take a dataset's labels into the warehouse, and find their texts again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from relevance_assets import sources
from relevance_assets.domain.cases import Case
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import Rubric
from relevance_assets.warehouse import labels, snapshots
from relevance_assets.warehouse.database import Database


def read_labels(project: Project, dataset: str) -> Sequence[Case]:
    """Store the labels of the dataset's file as it is now, and return its cases."""
    source, rubrics = project.dataset(dataset), project.rubrics(dataset)
    cases = sources.read(source, project.root).cases
    with project.warehouse.open() as db:
        day = project.portable(source.path) if source.start_date else None  # as in a run
        labels.take_from(db, dataset, snapshots.save(db, cases), rubrics, source.labelled_by, day)
    return cases


def labelled_cases(db: Database, rubric: Rubric, chosen: pd.DataFrame) -> Iterator[Case]:
    """The least that a rubric must judge to grade these labels' texts."""
    wanted = set(chosen["text_key"])
    for snapshot_id, rows in chosen.groupby("snapshot_id"):
        for case in snapshots.load(db, snapshot_id, set(rows["case_id"])):
            items = list(rubric.items(case))
            keys = rubric.text_keys(items)
            own = [item for item, key in zip(items, keys, strict=True) if key in wanted]
            if passages := tuple(item.passage for item in own if item.passage):
                yield replace(case, passages=passages)
            elif own:
                yield case
