"""Each case's metrics, from its validated scores. docs/reference/metrics.md defines them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from relevance_assets.rubrics import Rubric
from relevance_assets.rubrics.measures import Grades, Values


def case_metrics(
    cases: pd.DataFrame,
    scores: pd.DataFrame,
    rubrics: Iterable[Rubric],
    *,
    threshold: int,
    high_risk: bool,
    citations: pd.DataFrame | None = None,
) -> dict[str, pd.DataFrame]:
    """By metric: the value, scored and total of the cases that have it, indexed by their places.

    `scores` has a row for every item, failed ones too. A value that can't be known is NaN.
    `citations` has a row for each citation: case_id, and passage_id or null.
    """
    found: dict[str, Values] = {}
    for rubric in rubrics:
        own = scores[scores["rubric"].isin([rubric.name])]
        found |= rubric.case_values(Grades(cases, own, citations, threshold, high_risk))
    return {name: _rows(values) for name, values in found.items() if values.present.any()}


def _rows(values: Values) -> pd.DataFrame:
    places = np.flatnonzero(values.present)
    columns = {
        "value": values.value[places].astype(float),
        "scored": values.scored[places].astype(np.int32),
        "total": values.total[places].astype(np.int32),
    }
    return pd.DataFrame(columns, places)
