"""One evaluation's cases, with their values in up to six evaluations side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import pandas as pd

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.pairs import renamed_cases
from relevance_assets.present import wording
from relevance_assets.present.page import Choice
from relevance_assets.present.report import cases
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.warehouse import means, snapshots
from relevance_assets.warehouse.case_columns import CaseColumns, CaseValues
from relevance_assets.warehouse.case_list import CaseList, ListedCase, Selection

MOST = 6  # evaluations
SHORT_NAME = 10  # characters that fit above a column


@dataclass(frozen=True)
class Column:
    """One evaluation under one rubric."""

    evaluation: Evaluation
    rubric: Rubric  # as that evaluation had it
    heading: Rubric  # as the evaluation whose cases these are has it
    has_other_judge: bool  # than the evaluation whose cases these are
    is_first: bool  # of its rubric's

    def order(self, first: str) -> str:
        """The key of the order that has the `first`, "worst" or "best", of its values on top."""
        return f"{first}:{self.rubric.name}:{self.evaluation.evaluation_id}"


@dataclass(frozen=True)
class Cell:
    text: str
    merit: float | None = None  # from 0 for the worst value to 1 for the best
    note: str = ""  # why it has no value, or what its value leaves out


_LOST = Cell("?", note="It no longer has this output")


@dataclass(frozen=True)
class Row:
    listed: ListedCase
    query: str
    cells: Sequence[Cell]  # one for each column


@dataclass(frozen=True)
class Grid:
    headings: Mapping[str, str]  # by evaluation, the oldest first: its name, or else a letter
    evaluations: Sequence[Evaluation]
    columns: Sequence[Column]  # those of one rubric stand together
    filters: Sequence[Choice]
    orders: Sequence[Choice]
    tags: Sequence[Choice]
    tag: str | None  # the key of the chosen one
    ids: Sequence[str]  # of all the selected cases, in order
    page: int
    rows: Sequence[Row]


def page_within(page: int, total: int, size: int) -> int:
    """The last one, for a number past it."""
    return max(1, min(page, -(-total // size)))


def grid(
    every: CaseList,
    others: Sequence[Evaluation],
    named: Mapping[str, cases.Named],
    selection: Selection,
    size: int,
    page: int,
    case_id: str | None,
) -> Grid:
    """If the selection holds the case `case_id`, the page is the one that has it."""
    db, earlier = every.db, every.earlier
    shown = sorted([every.evaluation, *others], key=lambda one: (one.time, one.created_at))
    sources, renamed = {}, dict[str | None, pd.DataFrame]()
    if earlier:
        renamed[earlier.snapshot_id] = earlier.renamed
    for one in shown:
        if one.snapshot_id not in renamed:
            renamed[one.snapshot_id] = renamed_cases(db, one.snapshot_id, every.snapshot_id)
        sources[one.evaluation_id] = CaseColumns(db, one, renamed[one.snapshot_id])
    columns = list(_columns(every, shown))
    for column in columns:
        if selection.order in (column.order("worst"), column.order("best")):
            is_best = selection.order == column.order("best")
            sources[column.evaluation.evaluation_id].add_order(
                selection.order,
                column.rubric.mean_metric,
                highest_first=is_best == column.rubric.scale.higher_is_better,
            )
    counts = every.counts(selection)
    ids = every.sorted_ids(selection)
    page = ids.index(case_id) // size + 1 if case_id in ids else page_within(page, len(ids), size)
    on_page = ids[(page - 1) * size : page * size]
    metrics = [one.rubric.mean_metric for one in columns]
    values = {own: source.values(metrics, on_page) for own, source in sources.items()}
    queries = snapshots.queries(db, every.snapshot_id, on_page)
    rows = [
        Row(
            listed,
            queries[listed.case_id],
            [
                _LOST
                if one.evaluation is every.evaluation and one.rubric.name in listed.lost
                else _cell(one.rubric, values[one.evaluation.evaluation_id].get(listed.case_id))
                for one in columns
            ],
        )
        for listed in every.cases(on_page)
    ]
    return Grid(
        headings=_headings(shown),
        evaluations=shown,
        columns=columns,
        filters=cases.filters(every, counts, named, selection.show),
        orders=cases.orders(every, counts),
        tags=cases.tag_choices(every, selection.tag),
        tag=selection.tag and cases.tag_key(*selection.tag),
        ids=ids,
        page=page,
        rows=rows,
    )


def moved_by_judge(every: CaseList) -> str:
    """The rubrics whose grades are compared as two different judges gave them, in words."""
    earlier = every.earlier
    titles = [
        wording.mid_sentence(rubric.title)
        for rubric in every.rubrics
        if earlier
        and rubric.name not in earlier.rescored
        and not every.evaluation.same_judge(earlier.evaluation, rubric.name)
    ]
    return wording.listed(titles)


def _columns(every: CaseList, shown: Sequence[Evaluation]) -> Iterator[Column]:
    """A rubric that graded nothing in any of them has none."""
    measured = {row.metric for row in means.of(every.db, shown)}
    rubrics = {one.evaluation_id: rubrics_of(one.version) for one in shown}
    for rubric in (one for one in every.rubrics if one.mean_metric in measured):
        name = rubric.name
        having = [one for one in shown if name in one.version]
        for one in having:
            is_alike = every.evaluation.same_judge(one, name)
            yield Column(
                one, rubrics[one.evaluation_id][name], rubric, not is_alike, one is having[0]
            )


def _headings(shown: Sequence[Evaluation]) -> dict[str, str]:
    names = [one.label for one in shown]
    if len(set(names)) < len(names) or not all(0 < len(name) <= SHORT_NAME for name in names):
        names = list(ascii_uppercase[: len(shown)])
    return {one.evaluation_id: name for one, name in zip(shown, names, strict=True)}


def _cell(rubric: Rubric, case: CaseValues | None) -> Cell:
    if case is None:
        return Cell("", note="This evaluation does not have the case")
    value, scored, total = case.by_metric.get(rubric.mean_metric, (None, 0, 0))
    lacking = f"Of its {total:,} items, {total - scored:,} got no grade" if scored < total else ""
    if value is None and (case.missing or lacking):
        return Cell("?", note=lacking or "Your system left out its outputs")
    if value is None:
        return Cell("–", note="There was nothing to grade")
    about = rubric.all_metrics[rubric.mean_metric]
    names = {level.value: level.name for level in rubric.scale.levels}
    text = rubric.unit.name == "case" and names.get(value)
    merit = (value - about.worst) / (about.best - about.worst)
    return Cell((text or f"{round(value, 2):g}") + ("?" if lacking else ""), merit, lacking)
