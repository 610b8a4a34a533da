"""An evaluation's rows of a public table, from Python."""

from pathlib import Path
from typing import TYPE_CHECKING

from relevance_assets.api.request import Folder
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.project.folder import Project
from relevance_assets.warehouse import evaluations, own_rows

if TYPE_CHECKING:
    import pandas as pd


def read(table: str, evaluation_id: str, project: Folder = ".") -> "pd.DataFrame":
    """One evaluation's rows of a public table, from the moment that its asset is materialized.

    In Dagster, an asset that takes one of ours as an input gets the `evaluation_id`. Rows that
    are not there yet raise `RelevanceError`, so an empty DataFrame means that there are none.

    >>> from relevance_assets import evaluate
    >>> case = {"query": "How long is a day pass?", "passages": ["A day pass lasts 24 hours."]}
    >>> result = evaluate([case], dataset="read")
    >>> list(read("scores", result.evaluation_id)["rubric"])
    ['passage']
    """
    if not isinstance(evaluation_id, str):
        kind = type(evaluation_id).__name__
        raise RelevanceError(f"evaluation_id is of type {kind}. Give one evaluation's id.")
    loaded = Project.load(project)
    if not Path(loaded.root, ".relevance").is_dir():
        raise RelevanceError(
            f"{loaded.root} has no evaluation. Give the folder of relevance.toml as project."
        )
    with loaded.warehouse.open() as db:
        evaluation = evaluations.stored(db, evaluation_id) or evaluations.find(db, evaluation_id)
        return own_rows.frame(db, table, evaluation)
