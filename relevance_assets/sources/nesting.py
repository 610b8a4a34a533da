"""Objects in rows, also as JSON inside a cell, become flat columns such as `inputs.question`."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from relevance_assets.config.datasets import ColumnsConfig
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import messages, names, printed, values
from relevance_assets.sources.reading import (
    MAX_COLUMNS,
    MAX_NESTING,
    BadValue,
    RawTable,
    brief,
    check_columns,
    some,
)

SAMPLE = 200  # the cells that are looked at to tell what kind of thing a column holds
# Columns that hold a role's text somewhere inside them.
_CONTAINERS = {
    "inputs": "query",
    "vars": "query",
    "request": "query",
    "outputs": "answer",
    "referenceoutput": "gold_answer",
    "referenceoutputs": "gold_answer",
    "expectations": "gold_answer",
}
_TEXT_ROLES = ("query", "answer", "gold_answer")
_TEXT_KEYS = ("messages", "choices", "content", "text", "message", "result", "value")
_ESCAPE = re.compile(r'\\[n"u]')


@dataclass
class Flat:
    """A table with no objects left in its rows, and the dataset's own mapping for it."""

    table: RawTable
    columns: list[str]
    mapping: ColumnsConfig
    outputs: bool
    inner: frozenset[str] = frozenset()  # the columns that were fields of an object

    @property
    def mappable(self) -> bool:
        """A mapping names the columns of the dataset's own file, so it can't mend other inputs."""
        return not (self.outputs or self.table.in_memory)

    def remedy(self, **columns: str | list[str]) -> str:
        """What to do so that these columns get these roles. A mapping can be pasted as it is."""
        if self.mappable:
            lines = (
                f"columns.{r} = {json.dumps(c, ensure_ascii=False)}" for r, c in columns.items()
            )
            return f"give the dataset {' and '.join(lines)} in relevance.toml"
        steps = (
            f"put signals. before the names {some(column)}"
            if isinstance(column, list)
            else f"give {brief(column)} as a column named {role}"
            if column
            else "remove that column"
            for role, column in columns.items()
        )
        return " and ".join(steps)

    def has(self, *columns: str) -> bool:
        return all(column in self.columns for column in columns)

    def under(self, parent: str) -> list[str]:
        return [column for column in self.columns if column.startswith(parent + ".")]

    def fields_of(self, parent: str) -> list[str]:
        """The columns under it, less those of objects inside it."""
        return [column for column in self.under(parent) if "." not in column[len(parent) + 1 :]]

    def filled(self, column: str) -> Iterator[Any]:
        return (row[column] for _, row in self.table.rows if not values.blank(row.get(column)))

    def sample(self, column: str) -> list[Any]:
        return list(islice(self.filled(column), SAMPLE))

    def derive(self, column: str, make: Callable[[dict[str, Any]], Any]) -> str:
        """Fill a column, new or not, from each row's values."""
        for number, row in self.table.rows.edit():
            try:
                row[column] = make(row)
            except BadValue as fault:
                self.table.log.problem(number, str(fault), brief(column))
                row[column] = None
        if column not in self.columns:
            self.columns.append(column)
        return column

    def rewrite(self, column: str, change: Callable[[Any], Any]) -> None:
        self.derive(column, lambda row: change(row.get(column)))

    def holds_text(self, column: str) -> bool:
        cells = self.sample(column)
        return any(isinstance(cell, str) or messages.is_reply(cell) for cell in cells)

    def text_in(self, parent: str, role: str) -> str | None:
        """The field of an object that holds its text, if that is plain from the fields."""
        inner = [column for column in self.under(parent) if self.holds_text(column)]
        ranked = sorted(
            (rank, column)
            for column in inner
            if (rank := _rank(column.removeprefix(parent + "."), role)) is not None
        )
        if ranked:
            return ranked[0][1]
        rest = [c for c in inner if not names.alias(c) and "." not in c.removeprefix(parent + ".")]
        if role != "query":  # an object's only text may be a status, or a model's name
            rest = [c for c in rest if not names.COMMENTARY.search(c)]
            alone = len(self.under(parent)) == 1
            if not (alone and names.fold(parent) in (*_CONTAINERS, "output")):
                rest = [c for c in rest if is_prose(self.sample(c))]
            rest = [c for c in rest if all(guess.role != "passages" for guess in names.guesses(c))]
        return rest[0] if len(rest) == 1 else None


def role_around(column: str) -> str | None:
    """The role whose text this column holds, itself or in one of its fields."""
    role = _CONTAINERS.get(names.fold(column)) or names.known_as(column)
    return role if role in _TEXT_ROLES else None


def is_prose(cells: list[Any], words: int = 2) -> bool:
    """Texts that were written for each case, unlike ids, numbers and categories."""
    texts = [str(cell) for cell in cells if isinstance(cell, str | list)]
    # Chinese, Japanese and Thai have no spaces: two such letters count as a word.
    worded = [
        t for t in texts if len(re.findall(r"[\u0e00-\ud7ff]{2}|[^\W\d_]\S*", t[:500])) >= words
    ]
    return 3 * len(worded) > len(cells) and 2 * len(set(texts)) > len(texts)


def flatten(table: RawTable, mapping: ColumnsConfig, outputs: bool) -> Flat:
    columns = _columns(table)
    flat = Flat(table, columns, mapping, outputs)
    paths = [name for _, name in mapping if isinstance(name, str)] + mapping.signals
    inside = [path for path in (*paths, *mapping.tags) if path not in columns]
    asked = {c for c in columns for path in inside if path.startswith(c + ".")}
    # In our own JSON a text is the text, whatever it looks like.
    own = not table.cells and ("query" in columns or set(columns) <= {*names.OWN, "signals"})
    free = [c for c in columns if not any(names.same(c, path) for path in paths)]
    opened = asked | {c for c in free if _is_envelope(flat, c, printed_too=not own)}
    if not own:
        _decode_strings(flat, [column for column in free if role_around(column)], opened)
    for column in opened:
        flat.rewrite(column, _unpacked)
    whole = {*names.OWN, "tags", "signals", "evidence_texts"} - set(map(str.lower, opened))

    def leaves(row: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
        if depth > MAX_NESTING:
            raise table.log.error(
                f"{brief(prefix)} is nested more than {MAX_NESTING} levels deep. Flatten it."
            )
        for key, value in row.items():
            if isinstance(value, dict) and (prefix or key.lower() not in whole):
                yield from leaves(value, f"{prefix}{key}.", depth + 1)
            else:
                yield prefix + key, value

    def is_nested(row: dict[str, Any]) -> bool:
        return any(type(value) is dict and key not in whole for key, value in row.items())

    if any(is_nested(row) for _, row in table.rows):
        table.rows = Spool(
            (number, dict(leaves(row, "", 1)) if is_nested(row) else row)
            for number, row in table.rows
        )
        flat.columns = _columns(table)
        flat.inner = frozenset(flat.columns).difference(columns)
    for column in free:
        if column in flat.columns and (role := role_around(column)):
            _rejoin(flat, column, role, paths)
    return flat


def _columns(table: RawTable) -> list[str]:
    columns: dict[str, Any] = {}
    for _, row in table.rows:
        columns.update(row)
        if len(columns) > MAX_COLUMNS:
            check_columns(len(columns), table.log)
    return list(columns)


def _rank(field: str, role: str) -> int | None:
    """How plainly a field's name says that it is the text: lowest is best."""
    roles = ("gold_answer", "answer") if role == "gold_answer" else (role,)
    if (known := names.alias(field)) and known[0] in roles:
        return known[1] + 200 * roles.index(known[0])
    if any(guess.sure and guess.role in roles for guess in names.guesses(field)):
        return 1000
    path = field.split(".")
    if all(key in _TEXT_KEYS or names.known_as(key) in roles for key in path):
        return 2000 + (_TEXT_KEYS.index(path[-1]) if path[-1] in _TEXT_KEYS else 0)
    return None


def _unpacked(cell: Any) -> Any:
    found = printed.parse(cell) if isinstance(cell, str) and printed.is_object(cell) else cell
    match found:  # a traced function's arguments, as Langfuse records them
        case {"args": [str(first), *_], "kwargs": dict(named)}:
            return {"text": first, **named, **found}
        case {"args": [], "kwargs": dict(named)}:
            return {**named, **found}
    return found


def fields(cell: object) -> dict[str, Any]:
    """A cell's object, also a printed one. Anything else has no fields."""
    try:
        found = _unpacked(cell)
    except BadValue:
        return {}
    return found if isinstance(found, dict) else {}


def longest_text(found: dict[str, Any]) -> str | None:
    """The dotted path to an object's longest text, which is the likeliest to be what is wanted."""
    lengths = {}
    waiting = [("", found)]
    while waiting:
        prefix, inner = waiting.pop()
        for key, value in inner.items():
            if isinstance(value, dict):
                waiting.append((f"{prefix}{key}.", value))
            elif isinstance(value, str):
                lengths[prefix + key] = len(value)
    return max(lengths, key=lengths.__getitem__, default=None)


def _is_envelope(flat: Flat, column: str, printed_too: bool) -> bool:
    """Whether its objects wrap a text. An answer may also be JSON itself, and then stays whole."""
    role = role_around(column)
    if not role and names.fold(column) not in names.CONVERSATIONS:
        return False
    rank = (names.alias(column) or (role, math.inf))[1]
    if any(
        (known := names.alias(c)) and known[0] == role and known[1] < rank and flat.sample(c)
        for c in flat.columns
    ):
        printed_too = False  # a better column has the role, so this one stays whole
    cells = [cell for cell in flat.sample(column) if printed_too or isinstance(cell, dict)]
    keys = {key for cell in cells for key in fields(cell)}
    if names.fold(column) in _CONTAINERS:
        return bool(keys)
    if role is None:
        return "messages" in keys
    # Phoenix and LangSmith wrap each of an example's texts in an object, under any name.
    wrapped = flat.has("example_id") and column == "output"
    if len(keys) == 1 and (role == "query" or wrapped):
        return True
    return any(_rank(key, role) is not None for key in keys)


def _string(cell: object) -> str | None:
    if not (isinstance(cell, str) and cell.startswith('"') and cell.endswith('"')):
        return None
    try:
        return str(json.loads(cell))
    except ValueError:
        return None


def _decode_strings(flat: Flat, candidates: list[str], opened: set[str]) -> None:
    """Langfuse and MLflow write every cell as JSON, so a text has quotes and escapes."""
    encoded = {
        column: [cell for cell in cells if _string(cell) is not None]
        for column in candidates
        if (cells := flat.sample(column))
        and all(
            _string(cell) is not None or printed.is_object(cell) or cell == "null" for cell in cells
        )
    }
    for column, strings in encoded.items():
        # One column of quotations may be just that. So may several, under our own names.
        among_others = len(encoded.keys() | opened) > 1 and not flat.has("query")
        if strings and (among_others or any(map(_ESCAPE.search, strings))):
            for _, row in flat.table.rows.edit():
                if (cell := row.get(column)) == "null":
                    row[column] = None
                elif (text := _string(cell)) is not None:
                    row[column] = text
            flat.table.log.notes.append(f"{brief(column)} holds JSON strings, which were decoded.")


def _rejoin(flat: Flat, column: str, role: str, mapped: list[str]) -> None:
    """Where some rows have a plain text and others an object around it, they are one column."""
    inner = flat.text_in(column, role)
    if inner and inner not in mapped and flat.sample(column):
        flat.derive(column, lambda row: row.pop(inner, row.get(column)))
        flat.columns.remove(inner)
