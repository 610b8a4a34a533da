"""Which of the columns that have no role become signals, labels and tags.

Tags reach the tables and the report, and a tool's export holds keys, headers and error texts
among its fields. No word tells those apart, so a field is left out unless it describes the test.
"""

import difflib
import re
from collections.abc import Collection
from functools import partial
from typing import Any

from relevance_assets.domain import marks
from relevance_assets.sources import labels, names
from relevance_assets.sources.layout import Layout
from relevance_assets.sources.payloads import printed
from relevance_assets.sources.profiling import columns, nesting
from relevance_assets.sources.profiling.nesting import Flat
from relevance_assets.sources.reading import MAX_NAME, brief

_LABEL = re.compile(r"(passage_)?labels[.:]([^.]+)", re.I)
_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_PREFIX = r"tags?|(?:additional_?)?metadata|__metadata"
_NAMED = re.compile(rf"(?:{_PREFIX})[.:](?=.)", re.I)
_OF_THE_TEST = re.compile(rf"(?:{_PREFIX}|(?:passage_)?labels|vars|inputs?)\.[^.]+", re.I)


def assign(flat: Flat, layout: Layout, free: list[str]) -> None:
    """Each free column becomes a signal, a label or a tag, or is listed as not used."""
    named = [found for name in flat.mapping.tags if (found := columns.find(flat, name))]
    named += _mark_columns(flat)
    for column in free:
        cells = list(flat.filled(column))
        if cells and _place(column, cells, layout, flat) and column not in named:
            if _describes_the_test(column, cells, flat, layout):
                named.append(column)
            elif column not in (*layout.roles.values(), *layout.labels, *layout.passage_labels):
                layout.left_out.append(column)
    for column in sorted(set(named), key=flat.columns.index):
        layout.tags[column] = _name_of(column, flat, layout.tags.values())


def _name_of(column: str, flat: Flat, taken: Collection[str]) -> str:
    # People retype headers, and a name that changed its case would be a new slice.
    header = column.lower() if flat.table.cells else column
    name = header[prefix.end() :] if (prefix := _NAMED.match(header)) else header
    return column if name in taken else name.strip()


def _describes_the_test(column: str, cells: list[Any], flat: Flat, layout: Layout) -> bool:
    if any(map(_has_fields, cells)):
        return False
    if marks.resembles_name(column):  # so that it is refused, if it looks like a mark
        return True
    if layout.own is not None:
        return column in layout.own
    # A tool's table may have been saved with its objects already flattened.
    inner = column in flat.inner or bool(layout.format and "." in column)
    return not inner or bool(_OF_THE_TEST.fullmatch(column))


def _has_fields(cell: object) -> bool:
    return printed.is_object(cell) or (printed.is_list(cell) and "{" in str(cell))


def _mark_columns(flat: Flat) -> list[str]:
    """Wherever `must_pass` stands it is a tag, also inside an object that was printed in a cell."""
    for column in flat.columns.copy():
        read_whole = names.known_as(column) in ("tags", "query", "answer", "gold_answer")
        if not read_whole and any(map(printed.is_object, flat.sample(column))):
            keys = {str(key) for cell in flat.filled(column) for key in nesting.fields(cell)}
            for key in sorted(filter(marks.is_name, keys)):
                flat.derive(f"{column}.{key}", partial(_field, column, key))
    return list(filter(marks.is_name, flat.columns))


def _field(column: str, key: str, row: dict[str, Any]) -> Any:
    return nesting.fields(row.get(column)).get(key)


def _place(column: str, found: list[Any], layout: Layout, flat: Flat) -> bool:
    """A column with no role is a signal or a label if it says so. Returns if it could be a tag."""
    # People retype headers, and a name that changed its case would be a new metric.
    header = column.lower() if flat.table.cells else column
    if prefix := names.SIGNAL.match(header):
        layout.signals[column] = header[prefix.end() :]
        return False
    if (named := _LABEL.fullmatch(header)) and all(map(labels.could_be, found)):
        (layout.passage_labels if named[1] else layout.labels)[column] = named[2].strip()
    elif header == "labels" and all(map(printed.is_object, found)):
        layout.labels[column] = ""
    vacant = [role for role in names.OWN if role not in layout.roles and role != column.lower()]
    close = difflib.get_close_matches(column[:40].lower(), vacant, n=1, cutoff=0.8)
    if close and not names.guesses(column):
        flat.table.log.warn(
            f"{brief(column)} was not read as {close[0]}. If it is that, rename it."
        )
    if (
        _INDEX.fullmatch(column)
        or len(column) > MAX_NAME
        or any(isinstance(value, list | dict | bytes) for value in found)
        or any(isinstance(value, str) and len(value) > MAX_NAME for value in found)
    ):
        if column not in (*layout.labels, *layout.roles.values()):
            layout.unused.append(column or "the unnamed column")
        return False
    return True
