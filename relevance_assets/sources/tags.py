"""Which of the columns that have no role become tags.

Tags reach the tables and the report, and a tool's export holds keys, headers and error texts
among its fields. No word tells those apart, so a field is left out unless it describes the test.
"""

import re
from collections.abc import Collection
from functools import partial
from typing import Any

from relevance_assets.domain import marks
from relevance_assets.sources import names, nesting, printed
from relevance_assets.sources.formats import ToolFormat
from relevance_assets.sources.nesting import Flat
from relevance_assets.sources.reading import some

_PREFIX = r"tags?|(?:additional_?)?metadata|__metadata"
_NAMED = re.compile(rf"(?:{_PREFIX})[.:](?=.)", re.I)
_OF_THE_TEST = re.compile(rf"(?:{_PREFIX}|(?:passage_)?labels|vars|inputs?)\.[^.]+", re.I)


def name_of(column: str, flat: Flat, taken: Collection[str]) -> str:
    # People retype headers, and a name that changed its case would be a new slice.
    header = column.lower() if flat.table.cells else column
    name = header[prefix.end() :] if (prefix := _NAMED.match(header)) else header
    return column if name in taken else name.strip()


def describes_the_test(column: str, cells: list[Any], flat: Flat, form: ToolFormat) -> bool:
    if any(map(_has_fields, cells)):
        return False
    if marks.resembles_name(column):  # so that it is refused, if it looks like a mark
        return True
    if form.own is not None:
        return column in form.own
    # A tool's table may have been saved with its objects already flattened.
    inner = column in flat.inner or bool(form.name and "." in column)
    return not inner or bool(_OF_THE_TEST.fullmatch(column))


def _has_fields(cell: object) -> bool:
    return printed.is_object(cell) or (printed.is_list(cell) and "{" in str(cell))


def mark_columns(flat: Flat) -> list[str]:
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


def left_out_note(columns: Collection[str], flat: Flat) -> str:
    how = "name it in the dataset's columns.tags" if flat.mappable else "put it in the case's tags"
    return (
        f"Left out, since such fields may hold secrets: {some(columns, 60)}. "
        f"To keep one as a tag, {how}."
    )
