"""The baseline's cases that a dataset has lost. The system is asked them too, for the comparison.

So removing the cases that a release breaks hides nothing, and removing others stops nothing.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from relevance_assets.domain.cases import Case
from relevance_assets.domain.keys import case_key
from relevance_assets.domain.spool import Spool
from relevance_assets.evaluation.run import Run
from relevance_assets.sources.values import numbered
from relevance_assets.warehouse import evaluations, snapshots


def removed_cases(run: Run, golden: Sequence[Case]) -> Sequence[Case]:
    """Those to ask beside `golden`, under ids that it lacks."""
    gate = run.project.config.gate_for(run.dataset)
    by_thresholds = gate.metrics == () and not gate.require_baseline
    if run.options.limit or run.source.sample or by_thresholds or not run.options.compare:
        return []
    today = {case_key(case) for case in golden}
    with run.warehouse() as db:
        if (baseline := evaluations.baseline(db, run.dataset)) is None:
            return []
        old = snapshots.cases(db, baseline.snapshot_id)
        if not (unmatched := set(old.loc[~old["case_key"].isin(today), "case_id"])):
            return []
        earlier = snapshots.load(db, baseline.snapshot_id, unmatched)
    known = set(old["case_key"])
    gone = _without_partners(earlier, [case for case in golden if case_key(case) not in known])
    # A dataset with other questions throughout, such as another day's, has not lost cases.
    if 2 * (len(old) - len(gone)) < min(len(old), len(golden)):
        return []
    taken = {case.id for case in golden}
    return Spool(
        replace(case, id=_free_id(case.id, taken, gone)) for case in earlier if case.id in gone
    )


def _without_partners(old: Sequence[Case], new: Sequence[Case]) -> set[str]:
    """The ids of the old cases whose question no new one asks, under another id or gold answer."""
    left = {case.id for case in old}
    open_ = Counter((case.query, case.history) for case in new)
    alike = Counter((case.query, case.history, case.gold_answer) for case in new)
    for needs_gold in (True, False):  # where a question is asked twice, the gold answer tells
        for case in old:
            question = case.query, case.history
            fits = alike[*question, case.gold_answer] > 0 or not needs_gold
            if case.id in left and open_[question] and fits:
                left.remove(case.id)
                open_[question] -= 1
                alike[*question, case.gold_answer] -= 1
    return left


def _free_id(id_: str, taken: set[str], removed: set[str]) -> str:
    """Its own, unless that now stands for another query."""
    free, repeats = id_, dict[str, int]()
    while free in taken or (free != id_ and free in removed):
        free = numbered(f"{id_}-removed", repeats)
    return free
