"""How the cases of two evaluations differ."""

from typing import NamedTuple

from relevance_assets.domain.metrics import SIGNAL
from relevance_assets.drift.comparison import Comparison


class Differences(NamedTuple):
    """How many cases differ in each way."""

    outputs: int
    signals: int
    ids: int
    queries: int
    gold_answers: int
    added: int
    removed: int


def differences(comparison: Comparison) -> Differences:
    old, new = comparison.stored.cases, comparison.current.cases
    both = old.merge(new, on="case_key")
    gone = old[~old["case_key"].isin([*both["case_key"], *comparison.edited.values()])]
    added = new[~new["case_key"].isin([*both["case_key"], *comparison.edited])]
    queries = int(gone["case_id"].isin(added["case_id"]).sum())
    signalled = {
        key
        for name in comparison.metrics
        if name.startswith(SIGNAL) and not comparison.about(name).jitter
        for key in comparison.readings(name).dropna().query("stored != current").index
    }
    return Differences(
        outputs=len(both) - int(comparison.cases["same"].sum()),
        signals=len(signalled),
        ids=int((both["case_id_x"] != both["case_id_y"]).sum()),
        queries=queries,
        gold_answers=len(comparison.edited),
        added=len(added) - queries,
        removed=len(gone) - queries,
    )
