"""A table's rows become cases: grouped where a row is a passage, named, and checked."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain import keys, marks
from relevance_assets.domain.cases import Case, Turn
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import labels, passages, values
from relevance_assets.sources.drafts import Draft, RowReader
from relevance_assets.sources.layout import Layout
from relevance_assets.sources.payloads import messages
from relevance_assets.sources.reading import BadValue, CaseKey, Log, RawTable, brief

_OF_A_CASE = ("query", "gold_answer", "answer", "answer_label", "split", "history")


def query_key(query: str) -> str:
    """Spacing and the Unicode form don't make it another query."""
    return " ".join(unicodedata.normalize("NFC", query).split())


def query_id(query: str, history: Iterable[Turn] = ()) -> str:
    """The user's earlier messages tell follow-ups apart. The system's change from run to run."""
    earlier = [query_key(turn.content) for turn in history if turn.role == messages.USER]
    return keys.query_id(query_key(query), earlier)


def read(table: RawTable, layout: Layout, config: DatasetConfig, outputs: bool) -> Sequence[Case]:
    """The sound cases; the problems of the rest are in the table's log.

    Among outputs, an id or a query that wasn't given stays empty.
    """
    drafts = RowReader(table, layout, config, outputs).drafts()
    if "passage" in layout.roles:
        drafts = _grouped(drafts, layout, table.log)
    return _finished(drafts, layout, table.log, outputs)


def _grouped(drafts: Iterable[Draft], layout: Layout, log: Log) -> Iterator[Draft]:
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
            _join(case, draft, layout, log)
    for rubric in sorted(disputed):
        log.warn(
            f"the label {brief(rubric)} differs between the rows of a case, so it is not used. "
            f"If it is each passage's, name the column passage_labels.{brief(rubric)}."
        )
    for column, name in list(layout.tags.items()):
        # One that varies describes a passage, and tags are a case's.
        if name in varying and not marks.is_name(name):
            del layout.tags[column]
            layout.unused.append(column)
    if all(len(case.passages or ()) <= 1 for case in groups.values()) and "id" in layout.roles:
        queries = [case.query for case in groups.values() if case.query]
        if len(set(queries)) < len(queries):
            log.warn(
                f"each row has its own {brief(layout.roles['id'])}, so it is a case of one "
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
        elif ranks and case.passages and case.sound:
            message = "only some of this case's passages have a rank. Give all, or none."
            log.problem(case.row, message, layout.roles["rank"])
            case.sound = False
        yield case


def _join(case: Draft, draft: Draft, layout: Layout, log: Log) -> None:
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
            clashes.append(layout.roles.get(role, role))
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
    case.time, case.missing = case.time or draft.time, case.missing or draft.missing
    if case.passages is not None and draft.passages is not None:
        case.passages += draft.passages
    else:
        case.passages = None
    case.ranks += draft.ranks


def _finished(drafts: Iterable[Draft], layout: Layout, log: Log, outputs: bool) -> Sequence[Case]:
    cases = Spool[Case]()
    first_rows: dict[str, int] = {}
    repeats: dict[str, int] = {}
    unsound: set[str | None] = set()
    for draft in drafts:
        before = log.problem_count
        if draft.sound and not draft.query and not (outputs and draft.id):
            wanted = "query or id" if outputs else "query"
            message = f"there is no {wanted}. Add it, or remove this."
            log.problem(draft.row, message, layout.roles.get("query", layout.roles.get("id")))
        if draft.id is None and draft.query and not outputs:
            stem = query_id(draft.query, draft.history or ())
            draft.id = values.numbered(stem, repeats)
            if draft.id != stem:
                log.warn(
                    "the query repeats an earlier one, and has no id, so only their order "
                    "tells them apart from run to run. Give them ids.",
                    draft.row,
                )
        if draft.id and first_rows.setdefault(draft.id, draft.row) != draft.row:
            first = f"{log.unit} {first_rows[draft.id]}"
            message = f"{first} has the id {brief(draft.id)} too. Give each case its own."
            log.problem(draft.row, message, layout.roles.get("id"))
        ids = [passage.id for passage in draft.passages or () if passage.id]
        try:
            case = _case(draft)
        except BadValue as fault:
            column = layout.roles.get("passage_id", layout.roles.get("passages"))
            log.problem(draft.row, str(fault), column)
        if not draft.sound or log.problem_count > before:
            unsound.add(draft.id)
            if draft.sound and not outputs:
                log.bad_keys.append(CaseKey(draft.row, draft.id, draft.query))
            continue
        if len(set(ids)) < len(ids):
            log.warn(
                "a passage is there twice, and counts twice, as your system saw it.", draft.row
            )
        if case.answer is None and case.answer_label and not outputs:
            log.warn("there is an answer_label but no answer, so it is not used.", draft.row)
        cases.append(case)
    if not unsound:
        return cases
    if not outputs:
        log.bad_keys += (CaseKey(first_rows[c.id], c.id, c.query) for c in cases if c.id in unsound)
    return Spool(case for case in cases if case.id not in unsound)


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
        time=draft.time,
        evidence_ids=draft.evidence_ids,
        evidence_texts=draft.evidence_texts,
    )
