"""Deciding how a table is to be read: which column holds what, and how each is unwrapped."""

import re
from typing import Any

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.sources import values
from relevance_assets.sources.layout import Layout, Unwrap
from relevance_assets.sources.names import fold
from relevance_assets.sources.payloads import messages, printed
from relevance_assets.sources.profiling import advice, columns, formats, nesting, tags
from relevance_assets.sources.profiling.nesting import Flat
from relevance_assets.sources.reading import RawTable, brief, some

# A pipe right after a word, in a line that is no table's row.
_A_JOINT = re.compile(r"^(?!\s*\|).*[^\s|:-]\|", re.MULTILINE)
_A_FIELD = re.compile(r"""\w\\*["']?[:=]""")


def profile(
    table: RawTable, config: DatasetConfig, outputs: bool, of_spans: bool = False
) -> Layout:
    """The table's objects become columns on the way. With `of_spans`, a tracer wrote it."""
    if not table.rows:
        table.log.check()
    flat = nesting.flatten(table, config.columns, outputs)
    layout = formats.recognise(flat)
    layout.own = () if of_spans else layout.own
    tags.assign(flat, layout, columns.assign(flat, layout))
    _drop_empty_roles(flat, layout.roles)
    layout.unwrap = {role: _unwrap(flat, role, column) for role, column in layout.roles.items()}
    if column := layout.roles.get("time"):
        layout.day_first = values.day_orders(flat.filled(column)) == {True}
    labelled = config.columns.passage_label or ""
    is_read = fold(labelled) == fold(layout.roles.get("passage_label", ""))
    layout.grades_apply = bool(config.grades and labelled and is_read)
    if config.grades and not (outputs or labelled or config.qrels):
        table.log.warn("grades is not used: it maps qrels, or what columns.passage_label names.")
    for column in filter(None, [*layout.signals, layout.roles.get("passage_score")]):
        for number, doubt in values.mixed_marks((n, row.get(column)) for n, row in table.rows):
            table.log.problem(number, doubt, brief(column))
    _add_notes(flat, layout)
    return layout


def _drop_empty_roles(flat: Flat, roles: dict[str, str]) -> None:
    # In our own format, and from a system, an empty text was written on purpose.
    meant = not flat.table.cells and (flat.outputs or roles.get("query") == "query")
    for role in ("answer", "passages", "passage"):
        if not (column := roles.get(role)) or next(flat.filled(column), None) is not None:
            continue
        if not (meant and any(isinstance(row.get(column), str) for _, row in flat.table.rows)):
            flat.table.log.warn(
                f"{brief(column)} is empty throughout, so it is not read as {role}."
            )
            del roles[role]


def _unwrap(flat: Flat, role: str, column: str) -> Unwrap:
    if role not in ("query", "answer", "gold_answer", "passages", "evidence_texts"):
        return Unwrap.TEXT
    cells = flat.sample(column)
    if column in flat.quoted:
        return Unwrap.QUOTED
    if fold(column) == "retrievalcontext" and role == "passages":
        joints = any(isinstance(cell, str) and _A_JOINT.search(cell[:9999]) for cell in cells)
        if flat.has("source_file") or joints:  # DeepEval's own export has that column
            return Unwrap.JOINED
    if role == "evidence_texts":
        return Unwrap.JOINED if flat.table.cells and fold(column) == "context" else Unwrap.TEXT
    if column == role and _is_plain_text(flat, role, cells):
        return Unwrap.TEXT
    if role == "query" and column not in flat.opened and not all(map(nesting.is_encoded, cells)):
        return Unwrap.TEXT  # a user may paste broken JSON, and ask what is wrong with it
    if role == "gold_answer":  # one cell that looks like a list may be a text
        lists = fold(column).endswith("s") or all(map(nesting.is_encoded, cells))
        return Unwrap.PAYLOAD if lists else Unwrap.TEXT
    # An object in a column that the dataset names is read whole.
    is_named = (
        role != "passages" and getattr(flat.mapping, role) and any(map(nesting.fields, cells))
    )
    return Unwrap.TEXT if is_named else Unwrap.PAYLOAD


def _is_plain_text(flat: Flat, role: str, cells: list[Any]) -> bool:
    """For a column under our own name. In our own JSON, a text is the text."""
    if not flat.table.cells and (role != "answer" or flat.has("query") or flat.outputs):
        return True
    # A bracket or a quote alone may be the text's own. A field's name or a whole list is not.
    wrapped = (_A_FIELD.search(str(cell)[:99]) or printed.if_whole(cell) for cell in cells)
    return role != "passages" and not any(wrapped)


def _add_notes(flat: Flat, layout: Layout) -> None:
    notes, query = flat.table.log.notes, layout.roles.get("query", "")
    if any(map(messages.is_list, flat.sample(query))):
        notes.append(
            f"{brief(query)} holds messages: a case is one turn, with those before it as history."
        )
    if layout.left_out and not flat.outputs:  # tags are the dataset's
        how = (
            "name it in the dataset's columns.tags"
            if flat.mappable
            else "put it in the case's tags"
        )
        notes.append(
            f"Left out, since such fields may hold secrets: {some(layout.left_out, 60)}. "
            f"To keep one as a tag, {how}."
        )
    spare = [
        c
        for c in (*layout.tags, *layout.left_out, *layout.derived)
        if c not in layout.roles.values()
    ]
    if layout.format and not flat.mapping.signals and (scores := advice.scores(flat, spare)):
        notes.append(f"To track its numbers as signals, {flat.remedy(signals=scores[:12])}.")
