"""A table's rows become cases: grouped where a row is a passage, named, and checked."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain import keys, marks
from relevance_assets.domain.cases import Case, Turn
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import (
    advice,
    columns,
    formats,
    labels,
    messages,
    nesting,
    passages,
    tags,
    values,
)
from relevance_assets.sources.columns import ColumnPlan
from relevance_assets.sources.drafts import Draft, RowReader
from relevance_assets.sources.reading import BadValue, Log, RawTable, brief

_OF_A_CASE = ("query", "gold_answer", "answer", "answer_label", "split", "history")


def query_key(query: str) -> str:
    """Spacing and the Unicode form don't make it another query."""
    return " ".join(unicodedata.normalize("NFC", query).split())


def query_id(query: str, history: Iterable[Turn] = ()) -> str:
    """The user's earlier messages tell follow-ups apart. The system's change from run to run."""
    earlier = [query_key(turn.content) for turn in history if turn.role == messages.USER]
    return keys.query_id(query_key(query), earlier)


def build(
    table: RawTable, config: DatasetConfig, outputs: bool = False, of_spans: bool = False
) -> Sequence[Case]:
    """The sound cases; the problems of the rest are in the table's log.

    Among outputs, an id or a query that wasn't given stays empty. `of_spans` says that a tracer
    wrote the table, so that none of its columns is the user's own.
    """
    if not table.rows:
        table.log.check()
        raise table.log.error("it holds no cases. Each needs at least a query.")
    log = table.log
    flat = nesting.flatten(table, config.columns, outputs)
    form = formats.recognise(flat)
    if of_spans:
        form = replace(form, own=())
    plan = columns.plan(flat, form)
    scores = advice.scores(flat, [*plan.tags, *plan.left_out, *form.added]) if form.name else []
    drafts = RowReader(flat, plan, config, form.error).drafts()
    if "passage" in plan.roles:
        drafts = _grouped(drafts, plan, log)
    cases = _finished(drafts, plan, log, outputs)
    if form.name:
        log.notes.insert(0, f"Recognised {form.name}.")
    log.notes += plan.describe()
    if plan.left_out and not outputs:  # tags are the dataset's
        log.notes.append(tags.left_out_note(plan.left_out, flat))
    scores = [c for c in scores if c not in (*plan.unused, *plan.roles.values())]
    if scores and not config.columns.signals:
        log.notes.append(f"To track its numbers as signals, {flat.remedy(signals=scores[:12])}.")
    return cases


def _grouped(drafts: Iterable[Draft], plan: ColumnPlan, log: Log) -> Iterator[Draft]:
    """With one row a passage, a case is the rows that share an id, or else a query."""
    groups: dict[tuple[object, ...], Draft] = {}
    varying: set[str] = set()
    disputed: set[str] = set()
    case = None
    for draft in drafts:
        if case and draft.sound and draft.id is None and draft.query is None:
            log.warn(
                "with no id or query, as in merged cells, it joined the case above.", draft.row
            )
        elif not (
            case
            and draft.id is None
            and draft.query == case.query
            and draft.history in (None, case.history)
        ):
            key = (draft.id,) if draft.id else (query_key(draft.query or ""), draft.history)
            case = groups.setdefault(key, draft)
        if case is not draft:
            varying |= {k for k, tag in draft.tags.items() if case.tags.setdefault(k, tag) != tag}
            rubrics = {label.rubric for label in case.labels}
            disputed |= {new.rubric for new in draft.labels if new not in case.labels} & rubrics
            _join(case, draft, plan, log)
    for rubric in sorted(disputed):
        log.warn(
            f"the label {brief(rubric)} differs between the rows of a case, so it is not used. "
            f"If it is each passage's, name the column passage_labels.{brief(rubric)}."
        )
    for column, name in list(plan.tags.items()):
        # One that varies describes a passage, and tags are a case's.
        if name in varying and not marks.is_name(name):
            del plan.tags[column]
            plan.unused.append(column)
    if all(len(case.passages or ()) <= 1 for case in groups.values()) and "id" in plan.roles:
        queries = [case.query for case in groups.values() if case.query]
        if len(set(queries)) < len(queries):
            log.warn(
                f"each row has its own {brief(plan.roles['id'])}, so it is a case of one "
                'passage, though queries repeat. To group rows by query, set columns.id = "".'
            )
    for case in groups.values():
        case.tags = {
            name: tag
            for name, tag in case.tags.items()
            if name not in varying or marks.is_marked({name: tag})
        }
        case.labels = tuple(label for label in case.labels if label.rubric not in disputed)
        ranks = [rank for rank in case.ranks if rank is not None]
        if len(set(ranks)) < len(ranks):
            message = "this case's passages share ranks. Give each retriever a file of its own."
            log.warn(message, case.row)
        if case.passages and len(ranks) == len(case.passages):
            order = sorted(range(len(ranks)), key=ranks.__getitem__)
            case.passages = [case.passages[position] for position in order]
        elif ranks and case.sound:
            message = "only some of this case's passages have a rank. Give all, or none."
            log.problem(case.row, message, plan.roles["rank"])
            case.sound = False
        yield case


def _join(case: Draft, draft: Draft, plan: ColumnPlan, log: Log) -> None:
    clashes = [
        k for k, value in draft.signals.items() if case.signals.setdefault(k, value) != value
    ]
    clashes += [
        name
        for name, tag in draft.tags.items()
        if marks.is_marked({name: tag}) != marks.is_marked({name: case.tags[name]})
    ]
    for role in _OF_A_CASE:
        first, again = getattr(case, role), getattr(draft, role)
        if values.blank(first) and again is not None:
            setattr(case, role, again)
        elif not values.blank(again) and again != first:
            clashes.append(plan.roles.get(role, role))
    for column in clashes:
        message = (
            f"it differs from {log.unit} {case.row}, of the same case. "
            "Make them agree, or give each case an id of its own."
        )
        log.problem(draft.row, message, brief(column))
    case.sound &= draft.sound and not clashes
    case.conversation_id = case.conversation_id or draft.conversation_id
    case.trace_id = case.trace_id or draft.trace_id
    case.evidence_ids = tuple(dict.fromkeys(case.evidence_ids + draft.evidence_ids))
    case.evidence_texts = tuple(dict.fromkeys(case.evidence_texts + draft.evidence_texts))
    case.labels = labels.added(case.labels, draft.labels)
    case.passages = case.passages or []
    case.passages += draft.passages or []
    case.ranks += draft.ranks


def _finished(drafts: Iterable[Draft], plan: ColumnPlan, log: Log, outputs: bool) -> Sequence[Case]:
    cases = Spool[Case]()
    first_rows: dict[str, int] = {}
    repeats: dict[str, int] = {}
    unsound: set[str | None] = set()
    for draft in drafts:
        before = log.problem_count
        if draft.sound and not draft.query and not (outputs and draft.id):
            wanted = "query or id" if outputs else "query"
            message = f"there is no {wanted}. Add it, or remove this."
            log.problem(draft.row, message, plan.roles.get("query", plan.roles.get("id")))
        if draft.id is None and draft.query and not outputs:
            stem = query_id(draft.query, draft.history or ())
            draft.id = passages.numbered(stem, repeats)
            if draft.id != stem:
                log.warn(
                    "the query repeats an earlier one, and has no id, so only their order "
                    "tells them apart from run to run. Give them ids.",
                    draft.row,
                )
        if draft.id and first_rows.setdefault(draft.id, draft.row) != draft.row:
            first = f"{log.unit} {first_rows[draft.id]}"
            message = f"{first} has the id {brief(draft.id)} too. Give each case its own."
            log.problem(draft.row, message, plan.roles.get("id"))
        ids = [passage.id for passage in draft.passages or () if passage.id]
        try:
            case = _case(draft)
        except BadValue as fault:
            column = plan.roles.get("passage_id", plan.roles.get("passages"))
            log.problem(draft.row, str(fault), column)
        if not draft.sound or log.problem_count > before:
            unsound.add(draft.id)
            continue
        if len(set(ids)) < len(ids):
            log.warn(
                "a passage is there twice, and counts twice, as your system saw it.", draft.row
            )
        if case.answer is None and case.answer_label and not outputs:
            log.warn("there is an answer_label but no answer, so it is not used.", draft.row)
        cases.append(case)
    return Spool(case for case in cases if case.id not in unsound) if unsound else cases


def _case(draft: Draft) -> Case:
    passages.check_count(len(draft.passages or ()))
    golds = draft.gold_answer or ()
    return Case(
        id=draft.id or "",
        query=draft.query or "",
        gold_answer="\n".join(golds) or None,
        gold_answers=golds if len(golds) > 1 else (),
        answer=draft.answer,
        answer_label=draft.answer_label,
        passages=None if draft.passages is None else passages.identified(draft.passages),
        tags=draft.tags,
        signals=draft.signals,
        split=draft.split,
        missing=draft.missing,
        labels=draft.labels,
        history=draft.history or (),
        conversation_id=draft.conversation_id,
        trace_id=draft.trace_id,
        evidence_ids=draft.evidence_ids,
        evidence_texts=draft.evidence_texts,
    )
