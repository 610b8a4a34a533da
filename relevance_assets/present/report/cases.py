"""The list of cases: its filters and orders, and which cases the one-file report holds."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.comparison import compared_snapshot, new_rubrics
from relevance_assets.drift.pairs import renamed_cases
from relevance_assets.present import wording
from relevance_assets.present.changed_cases import ChangedCase
from relevance_assets.present.page import Cases, Choice
from relevance_assets.present.report import case_view
from relevance_assets.present.report.side_view import CLIP, DEPTH
from relevance_assets.rubrics import rubrics_of
from relevance_assets.warehouse import results
from relevance_assets.warehouse.case_list import CaseList, Selection
from relevance_assets.warehouse.case_tables import ComparedWith
from relevance_assets.warehouse.database import Database

MAX_CASES, MAX_PASSAGES = 2_000, 12_000  # read for the one-file report, which takes as many as fit
TAG_VALUES = 100  # a tag with more is not offered as a filter
NEWLY_FAILING, AGAINST_RELEASE, FIXED = "newly_failing", "against_release", "fixed"
CHANGES = {NEWLY_FAILING: "Newly failing", AGAINST_RELEASE: "Against the release", FIXED: "Fixed"}
OBJECTED = "objected"
_TAG = TypeAdapter(tuple[str, str])
_FILTERS = {
    "all": "All",
    "fell": "Fell",
    "rose": "Rose",
    "lost": "Lost its answer or passages",
    "changed": "Outputs changed",
    "edited": "New gold answer",
    "added": "New case",
    "removed": "No longer in the dataset",
    "fault:not_retrieved": "Evidence not retrieved",
    "fault:not_used": "Evidence not used",
    "fault:made_up": "Made up",
    "fault:misled": "Misled",
    "fault:needless_refusal": "Needless refusal",
    "distractor": "Misleading passage",
    "duplicate": "Duplicate",
    "unfound": "Quote not found",
    "far": "Far from its label",
    "failed": "Not scored",
}
# The filters that a case's row names, if they select it.
FLAGS = CHANGES | {OBJECTED: "Grade objected to"}
FLAGS |= {
    key: title
    for key, title in _FILTERS.items()
    if key.startswith(("lost", "edited", "removed", "fault:", "unfound", "failed"))
}
_ORDERS = {
    "fall": "Largest fall first",
    "rise": "Largest rise first",
    "worst": "Worst first",
    "best": "Best first",
    "dataset": "Dataset order",
}


class Named(NamedTuple):
    """A filter whose cases were decided elsewhere, so that it selects just what was counted."""

    title: str
    ids: Sequence[str]


def by_change(
    worse: Sequence[ChangedCase], fixed: Sequence[ChangedCase]
) -> dict[str, Sequence[ChangedCase]]:
    """By the keys of `CHANGES`. The overview counts these, and the filters select them."""
    return {
        NEWLY_FAILING: [one for one in worse if one.is_new],
        AGAINST_RELEASE: [one for one in worse if not one.is_new],
        FIXED: fixed,
    }


def changed(worse: Sequence[ChangedCase], fixed: Sequence[ChangedCase]) -> dict[str, Named]:
    groups = by_change(worse, fixed).items()
    return {key: Named(CHANGES[key], [one.case_id for one in own]) for key, own in groups}


def case_list(
    db: Database,
    evaluation: Evaluation,
    baseline: Evaluation | None,
    named: Mapping[str, Named] | None = None,
) -> CaseList:
    rubrics = list(rubrics_of(evaluation.version).values())
    before = earlier(db, baseline, evaluation) if baseline else None
    ids = {key: one.ids for key, one in (named or {}).items()}
    return CaseList(db, evaluation, rubrics, before, ids)


def earlier(db: Database, baseline: Evaluation, evaluation: Evaluation) -> ComparedWith:
    """Cases are paired as drift pairs them, and compared under one judge unless it is the cause."""
    snapshot_id = compared_snapshot(baseline, evaluation)
    renamed = renamed_cases(db, snapshot_id, evaluation.snapshot_beside(baseline.evaluation_id))
    rescored = {name for name in evaluation.version if not evaluation.same_judge(baseline, name)}
    if rescored and results.same_outputs(db, snapshot_id, evaluation.snapshot_id):
        rescored = set()
    if rescored and evaluation.baseline_id == baseline.evaluation_id:
        reports = results.drift(db, evaluation.evaluation_id)
        rescored -= {r.about.rubric for r in reports if r.is_mean_grade and r.cause == "judge"}
    rescored.update(new_rubrics(baseline, evaluation))
    return ComparedWith(baseline, snapshot_id, renamed, rescored)


def most_in_need(every: CaseList, named: Mapping[str, Named]) -> Cases:
    chosen = every.most_in_need(MAX_CASES)
    passages = accumulate(min(one.passages, DEPTH) for one in chosen)
    fitting = [one for one, total in zip(chosen, passages, strict=True) if total <= MAX_PASSAGES]
    counts = every.counts(Selection())
    return Cases(
        total=counts["all"] + counts["removed"],
        rows=case_view.described(every, fitting),
        rubrics=every.rubrics,
        filters=filters(every, counts, named, "all"),
        orders=orders(every, counts),
        text_limit=CLIP,
        passage_limit=DEPTH,
    )


def filters(
    every: CaseList, counts: Mapping[str, int], named: Mapping[str, Named], chosen: str
) -> list[Choice]:
    titles = _FILTERS | {key: one.title for key, one in named.items()}
    titles |= {f"fails:{r.name}": f"Fails {wording.mid_sentence(r.title)}" for r in every.rubrics}
    return [
        Choice(key, titles[key], cases)
        for key, cases in counts.items()
        if cases or key in ("all", chosen)
    ]


def orders(every: CaseList, counts: Mapping[str, int]) -> list[Choice]:
    titles = dict(_ORDERS)
    for rubric in every.rubrics if len(every.rubrics) > 1 else ():
        titles[f"worst:{rubric.name}"] = f"Worst {wording.mid_sentence(rubric.title)} first"
    if not counts["fell"] and not counts["rose"]:
        del titles["fall"], titles["rise"]
    return [Choice(key, titles[key]) for key in every.orders if key in titles]


def tag_key(name: str, value: str) -> str:
    """JSON, since a tag may hold any character."""
    return _TAG.dump_json((name, value)).decode()


def tag_of(key: str) -> tuple[str, str] | None:
    if not key:
        return None
    try:
        return _TAG.validate_json(key)
    except ValidationError:
        raise RelevanceError('Give the tag as a name and a value: ["topic","legal"].') from None


def tag_choices(every: CaseList, chosen: tuple[str, str] | None) -> list[Choice]:
    tags = dict.fromkeys([*every.tags(TAG_VALUES), *([chosen] if chosen else [])])
    return [Choice(tag_key(*tag), ": ".join(tag)) for tag in tags]
