"""The cases that two snapshots have in common, each side with its texts."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from relevance_assets.domain.cases import Case
from relevance_assets.domain.spool import Spool, batched
from relevance_assets.stats.matching import NO_MATCHES, match
from relevance_assets.warehouse import comparisons, snapshots
from relevance_assets.warehouse.database import Database


class Pair(NamedTuple):
    key: str  # the case's key in the earlier snapshot, which a `Comparison` goes by
    before: Case
    after: Case


def renamed_cases(db: Database, before: str | None, after: str | None) -> pd.DataFrame:
    """The cases that two snapshots have under different keys, as `match` gives them."""
    if not comparisons.keys_differ(db, before, after):
        return NO_MATCHES
    sides = (
        snapshots.cases(db, own).merge(comparisons.questions(db, own)) for own in (before, after)
    )
    return match(*sides)


def changed_cases(db: Database, before: str | None, after: str | None) -> Sequence[Pair]:
    """Those with other outputs than before, even if their id or gold answer is new too."""
    if before == after:
        return ()
    both = in_both(db, before, after, snapshots.cases)
    return Spool(
        with_texts(db, before, after, both[both["outputs_key_x"] != both["outputs_key_y"]])
    )


def in_both(
    db: Database,
    before: str | None,
    after: str | None,
    rows_of: Callable[[Database, str | None], pd.DataFrame],
) -> pd.DataFrame:
    """Each case's two rows as one, under its earlier key. Their columns end in _x and _y."""
    old, new = (rows_of(db, own) for own in (before, after))
    old_keys = renamed_cases(db, before, after).set_index("new_key")["old_key"]
    if len(old_keys):
        new = new.assign(case_key=new["case_key"].map(old_keys).fillna(new["case_key"]))
    return old.merge(new, on="case_key")


def with_texts(
    db: Database, before: str | None, after: str | None, rows: pd.DataFrame
) -> Iterator[Pair]:
    """For some of the rows of `in_both`."""
    for batch in batched(rows[["case_key", "case_id_x", "case_id_y"]].itertuples(index=False)):
        _, old_ids, new_ids = zip(*batch, strict=True)
        earlier = {case.id: case for case in snapshots.load(db, before, old_ids)}
        later = {case.id: case for case in snapshots.load(db, after, new_ids)}
        yield from (Pair(key, earlier[old_id], later[new_id]) for key, old_id, new_id in batch)
