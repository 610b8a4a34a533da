"""Recall of known evidence on two sides, by the same evidence, and by its text.

Each side's own value may rest on other evidence, or on ids that a new chunking has changed.
"""

from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from relevance_assets.domain.cases import Case
from relevance_assets.drift.pairs import in_both, with_texts
from relevance_assets.text.overlap import shares_held
from relevance_assets.warehouse import snapshots
from relevance_assets.warehouse.database import Database

Found = tuple[float, float]  # how much the earlier side holds, and the later one


def recall(before: Case, after: Case) -> Found | None:
    """By the later case's evidence. None if there is no evidence to measure.

    Evidence that was taken out of the case still counts where the later side has lost it.
    """
    sides = before, after
    if after.evidence_texts:
        found = _by_text(after.evidence_texts, sides)
    else:
        found = _by_id(after.evidence_ids, sides)
    if before.evidence_texts:
        dropped = _by_text(
            [t for t in before.evidence_texts if t not in after.evidence_texts], sides
        )
    else:
        ids = () if after.evidence_texts else before.evidence_ids  # texts come before ids
        dropped = _by_id([id_ for id_ in ids if id_ not in after.evidence_ids], sides)
    found += [(was, now) for was, now in dropped if now < was]
    return (fmean(was for was, _ in found), fmean(now for _, now in found)) if found else None


def compared_recalls(
    db: Database, before: str | None, after: str | None
) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """What to compare in place of each snapshot's `known_recall`. None if those will do."""
    if before == after:
        return None
    old, new = (snapshots.known_recall(db, own) for own in (before, after))
    if old.empty and new.empty:
        return None
    values = [dict(zip(side["case_id"], side["value"], strict=True)) for side in (old, new)]
    both = in_both(db, before, after, snapshots.retrievals)
    rests_on_ids = both["by_id_y"] & (both["passages_x"] != both["passages_y"])
    to_measure = both[rests_on_ids | (both["evidence_x"] != both["evidence_y"])]
    for one in with_texts(db, before, after, to_measure):
        pair = one.before, one.after
        for own, case, value in zip(values, pair, recall(*pair) or (None, None), strict=True):
            own[case.id] = value
    was, now = (
        pd.DataFrame(own.items(), columns=old.columns).dropna().astype(old.dtypes) for own in values
    )
    return None if was.equals(old) and now.equals(new) else (was, now)


def _by_text(texts: Sequence[str], sides: Sequence[Case]) -> list[Found]:
    was, now = (shares_held(texts, (p.text for p in side.passages or ())) for side in sides)
    return list(zip(was, now, strict=True))


def _by_id(ids: Sequence[str], sides: Sequence[Case]) -> list[Found]:
    """A passage that one side retrieved shows the text to look for on the other."""
    old, new = ({p.id: p.text for p in side.passages or ()} for side in sides)

    def held(own: dict[str, str], other: dict[str, str]) -> list[float]:
        sought = [id_ for id_ in ids if id_ in other and id_ not in own]
        shares = dict(
            zip(sought, shares_held(map(other.__getitem__, sought), own.values()), strict=True)
        )
        return [shares.get(id_, float(id_ in own)) for id_ in ids]

    return list(zip(held(old, new), held(new, old), strict=True))
