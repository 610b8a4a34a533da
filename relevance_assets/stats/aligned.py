"""Retrievals as lists of distinct texts, so that two compare however each was cut into chunks.

Passages are one *unit* if they are copies, near-copies that the judge grades alike, or pieces of
one another. A unit takes the best grade among them. What misleads in it is listed apart, after it.
"""

import numpy as np
import pandas as pd

PLACE = ["case", "side", "rank"]
BATCH = 10_000  # cases at a time, since working them out takes many times their memory
_WORST = 1


def units(
    passages: pd.DataFrame, joined: pd.DataFrame, held: pd.DataFrame, passing: int, misleads: bool
) -> pd.DataFrame:
    """One row for each side's unit: case, side, rank (from 1), text, grade and assessed.

    `passages` has those columns and `twins`, which near-copies share. A failed grade is NaN.
    `joined` (case, old, new) has the ranks of pieces, and `held` the places of the passages whose
    whole text the other side has too. That text has its grade on both sides.
    """
    found = []
    for number in np.unique(passages["case"] // BATCH).tolist() or [0]:
        own, links, places = (
            rows[rows["case"] // BATCH == number] for rows in (passages, joined, held)
        )
        found.append(_units(own, links, places, passing, misleads))
    return pd.concat(found, ignore_index=True)


def _units(
    passages: pd.DataFrame, joined: pd.DataFrame, held: pd.DataFrame, passing: int, misleads: bool
) -> pd.DataFrame:
    rows = passages.reset_index(drop=True)
    same_text = rows.groupby(["case", "text"])
    rows["grade"] = same_text["grade"].transform("max")
    rows["misleads"] = (rows["grade"] == _WORST) & misleads
    rows["kind"] = (rows["grade"] >= passing).astype(int) - rows["misleads"]
    near_copies = rows.groupby(["case", "side", "twins", "kind"])
    rows["unit"] = _connected(rows, [same_text.ngroup(), near_copies.ngroup()], joined)

    partners = pd.concat(
        joined.rename(columns={own: "rank", other: "partner"}).assign(side=side)
        for side, (own, other) in enumerate((("old", "new"), ("new", "old")))
    ).drop_duplicates(PLACE, keep=False)
    # Text that is held counts on the other side too: at its place there, if that is one passage.
    lent = rows.merge(held, on=PLACE).dropna(subset="grade").merge(partners, "left", PLACE)
    parts = pd.concat([rows, lent.assign(side=1 - lent["side"], rank=lent["partner"])])
    # A unit stands where its best part first does.
    ranks = parts.dropna(subset="rank").sort_values(["kind", "rank"], ascending=[False, True])
    ranks = ranks.drop_duplicates(["unit", "side"])[["unit", *PLACE]]
    found = (
        parts.assign(failed=parts["grade"].isna())
        .groupby(["unit", "side", "misleads"], as_index=False)[["grade", "failed", "assessed"]]
        .max()
        .merge(ranks)
        .sort_values([*PLACE, "misleads"])
    )
    found["grade"] = found["grade"].mask(found["failed"])
    found["rank"] = found.groupby(["case", "side"]).cumcount() + 1
    found["text"] = found.groupby(["unit", "grade"], dropna=False).ngroup()
    return found[[*PLACE, "text", "grade", "assessed"]]


def at_equal_depth(rows: pd.DataFrame, compared: np.ndarray) -> pd.DataFrame:
    """As many of each side's units as the other has, for the cases marked in `compared`."""
    case, side = rows["case"].to_numpy(), rows["side"].to_numpy()
    counts = [np.bincount(case[side == own], minlength=len(compared)) for own in (0, 1)]
    depth = np.where(compared, np.minimum(*counts).clip(1), np.inf)
    return rows[rows["rank"] <= depth[case]]


def _connected(rows: pd.DataFrame, groups: list[pd.Series], joined: pd.DataFrame) -> np.ndarray:
    """A number for each row. Those that share a group or are joined get the same, in chains too."""
    numbers = pd.Series(rows.index, pd.MultiIndex.from_frame(rows[PLACE]))
    ends = (
        numbers.reindex(pd.MultiIndex.from_arrays([joined["case"], [side] * len(joined), ranks]))
        for side, ranks in enumerate((joined["old"], joined["new"]))
    )
    links = np.column_stack([end.to_numpy(float) for end in ends])
    edges = [links[~np.isnan(links).any(axis=1)].astype(int)]
    for group in groups:
        firsts = np.unique(group, return_index=True)[1]
        edges.append(np.column_stack([rows.index, firsts[group]]))
    left, right = np.concatenate(edges).T
    # Each row takes the least number among its neighbours, until none changes. Importing SciPy's
    # graphs for this would take a twentieth of a small run.
    least = np.arange(len(rows))
    while (least[left] != least[right]).any():
        np.minimum.at(least, least[left], least[right])
        np.minimum.at(least, least[right], least[left])
        while (least != least[least]).any():
            least = least[least]
    return least
