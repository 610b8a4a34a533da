"""The list of cases: its filters and orders, and which cases a page holds."""

from collections.abc import Sequence
from itertools import accumulate

from pydantic import TypeAdapter, ValidationError

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.comparison import compared_snapshot, new_rubrics
from relevance_assets.drift.pairs import renamed_cases
from relevance_assets.present import wording
from relevance_assets.present.page import Cases, Choice
from relevance_assets.present.report import case_view
from relevance_assets.present.report.case_view import CLIP, DEPTH
from relevance_assets.rubrics import rubrics_of
from relevance_assets.warehouse import results
from relevance_assets.warehouse.case_list import CaseList, ComparedWith, ListedCase, Selection
from relevance_assets.warehouse.database import Database

MAX_CASES, MAX_PASSAGES = 2_000, 12_000  # read for the one-file report, which takes as many as fit
TAG_VALUES = 100  # a tag with more is not offered as a filter
_TAG = TypeAdapter(tuple[str, str])
_FILTERS = {
    "all": "All",
    "fell": "Fell",
    "rose": "Rose",
    "lost": "Lost its answer or passages",
    "changed": "Outputs changed",
    "added": "New case",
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
_FLAGGED = ("fault:", "unfound", "failed")
_ORDERS = {
    "fall": "Largest fall first",
    "rise": "Largest rise first",
    "worst": "Worst first",
    "best": "Best first",
    "dataset": "Dataset order",
}


def case_list(
    db: Database, evaluation: Evaluation, baseline: Evaluation | None, only: str | None = None
) -> CaseList:
    rubrics = list(rubrics_of(evaluation.version).values())
    before = earlier(db, baseline, evaluation) if baseline else None
    return CaseList(db, evaluation, rubrics, before, only)


def earlier(db: Database, baseline: Evaluation, evaluation: Evaluation) -> ComparedWith:
    """Cases are paired as drift pairs them, and compared under one judge unless it is the cause."""
    snapshot_id = compared_snapshot(baseline, evaluation)
    renamed = renamed_cases(db, snapshot_id, evaluation.snapshot_id)
    rescored = {name for name in evaluation.version if not evaluation.same_judge(baseline, name)}
    if rescored and results.same_outputs(db, snapshot_id, evaluation.snapshot_id):
        rescored = set()
    if rescored and evaluation.baseline_id == baseline.evaluation_id:
        reports = results.drift(db, evaluation.evaluation_id)
        rescored -= {r.about.rubric for r in reports if r.is_mean_grade and r.cause == "judge"}
    rescored.update(new_rubrics(baseline, evaluation))
    return ComparedWith(baseline, snapshot_id, renamed, rescored)


def most_in_need(every: CaseList) -> Cases:
    chosen = every.most_in_need(MAX_CASES)
    passages = accumulate(min(one.passages, DEPTH) for one in chosen)
    fitting = [one for one, total in zip(chosen, passages, strict=True) if total <= MAX_PASSAGES]
    return _cases(every, fitting, every.counts(Selection()), "all")


def one_page(every: CaseList, selection: Selection, offset: int, limit: int) -> Cases:
    counts = every.counts(selection)
    return _cases(every, every.page(selection, offset, limit), counts, selection.show)


def one(db: Database, evaluation: Evaluation, before: Evaluation | None, case_id: str) -> Cases:
    return one_page(case_list(db, evaluation, before, case_id), Selection(), 0, 1)


def tag_of(choice: str) -> tuple[str, str] | None:
    """From the key of one of `tag_choices`, which is JSON since a tag may hold any character."""
    if not choice:
        return None
    try:
        return _TAG.validate_json(choice)
    except ValidationError:
        raise RelevanceError('Give the tag as a name and a value: ["topic","legal"].') from None


def tag_choices(every: CaseList, chosen: tuple[str, str] | None) -> list[Choice]:
    tags = dict.fromkeys([*([chosen] if chosen else []), *every.tags(TAG_VALUES)])
    return [Choice(_TAG.dump_json(tag).decode(), ": ".join(tag)) for tag in tags]


def _cases(
    every: CaseList, chosen: Sequence[ListedCase], counts: dict[str, int], show: str
) -> Cases:
    titles = {rubric.name: wording.mid_sentence(rubric.title) for rubric in every.rubrics}
    filters = _FILTERS | {f"fails:{name}": f"Fails {title}" for name, title in titles.items()}
    orders = dict(_ORDERS)
    if len(titles) > 1:
        orders |= {f"worst:{name}": f"Worst {title} first" for name, title in titles.items()}
    if not counts["fell"] and not counts["rose"]:
        del orders["fall"], orders["rise"]
    return Cases(
        total=counts.get(show, 0),
        rows=case_view.described(every.db, every.evaluation, every.earlier, chosen),
        rubrics=[case_view.described_rubric(rubric) for rubric in every.rubrics],
        filters=[
            Choice(key, filters[key], cases, key.startswith(_FLAGGED))
            for key, cases in counts.items()
            if cases or key in ("all", show)
        ],
        orders=[Choice(key, orders[key]) for key in every.orders if key in orders],
        text_limit=CLIP,
        passage_limit=DEPTH,
    )
