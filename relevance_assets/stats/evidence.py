"""Evidence: the relevant passages that a retrieval found, and where it ranked them.

Each function takes a retrieval's passages or units, a row for each: case (a position), rank, text,
and grade (NaN: failed).
"""

import numpy as np
import pandas as pd

from relevance_assets.domain.cases import NOISE, RELEVANT
from relevance_assets.stats.paired import Values
from relevance_assets.stats.ranking import ndcg


def found(passages: pd.DataFrame, cases: int, *, ranked: bool) -> Values:
    """How many relevant units each case has. `ranked` weighs them by grade and rank."""
    relevant = passages[passages["grade"] >= RELEVANT]
    weights = (relevant["grade"] - NOISE) / np.log2(relevant["rank"] + 1) if ranked else None
    values = np.bincount(relevant["case"], weights, cases).astype(float)
    values[passages.loc[passages["grade"].isna(), "case"]] = np.nan
    return values


def pooled_ndcg(retrievals: list[pd.DataFrame], cases: int, k: int) -> list[Values]:
    """Each case's nDCG in each retrieval, against the best ranking of all their passages."""
    every_case = pd.DataFrame({"case": np.arange(cases), "text": np.uint64(0)})
    rows = pd.concat(
        part.assign(evaluation=number, text=part["text"].astype(np.uint64))
        for number, passages in enumerate(retrievals)
        for part in (every_case, passages)
    )
    values = ndcg(rows.rename(columns={"case": "case_key", "text": "text_key"}), k)["value"]
    return list(values.to_numpy().reshape(len(retrievals), cases))


def labelled_recall(retrievals: list[pd.DataFrame], cases: int) -> list[Values]:
    """Of the passages labelled relevant in any retrieval, the share in each. NaN with none."""
    key = ["case", "text"]
    known = pd.concat(rows.loc[rows["labelled"], key] for rows in retrievals).drop_duplicates()
    total = np.bincount(known["case"], minlength=cases)
    hits = (known.merge(rows[key].drop_duplicates())["case"] for rows in retrievals)
    return [np.bincount(hit, minlength=cases) / np.where(total, total, np.nan) for hit in hits]
