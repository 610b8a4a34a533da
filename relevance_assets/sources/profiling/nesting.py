"""Objects in rows, also as JSON inside a cell, become flat columns such as `inputs.question`."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from relevance_assets.config.datasets import ColumnsConfig
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import names, payloads, values
from relevance_assets.sources.payloads import answers, documents, messages, printed
from relevance_assets.sources.payloads.unwrapping import is_cut
from relevance_assets.sources.reading import (
    MAX_COLUMNS,
    MAX_NESTING,
    BadValue,
    RawTable,
    brief,
    check_columns,
    mapping_advice,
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
_TEXT_KEYS = ["messages", "choices", "content", "text", "message", "result", "value"]
_TEXT_KEYS += ["candidates", "parts", "contents", "generations", "replies"]
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+["\\]?')  # it may be cut off
_ESCAPE = re.compile(r'\\[n"u]')


@dataclass
class Flat:
    """A table with no objects left in its rows, and the dataset's own mapping for it."""

    table: RawTable
    columns: list[str]
    mapping: ColumnsConfig
    outputs: bool
    inner: frozenset[str] = frozenset()  # the columns that were fields of an object
    opened: frozenset[str] = frozenset()  # those that held objects around their texts
    quoted: frozenset[str] = frozenset()  # those whose texts are JSON strings

    @property
    def mappable(self) -> bool:
        """A mapping names the columns of the dataset's own file, so it can't mend other inputs."""
        return not (self.outputs or self.table.in_memory)

    def remedy(self, **columns: str | list[str]) -> str:
        return mapping_advice(self.mappable, **columns)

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
        return any(isinstance(cell, str) or is_reply(cell) for cell in cells)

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
                rest = [c for c in rest if values.is_prose(self.sample(c))]
            rest = [c for c in rest if all(guess.role != "passages" for guess in names.guesses(c))]
        return rest[0] if len(rest) == 1 else None


def role_around(column: str) -> str | None:
    """The role whose text this column holds, itself or in one of its fields."""
    role = _CONTAINERS.get(names.fold(column)) or names.known_as(column)
    return role if role in _TEXT_ROLES else None


def is_reply(cell: object) -> bool:
    """Whether it is a list that a model's API returns: messages, choices, chunks or parts."""
    listed = isinstance(cell, list) and any(isinstance(part, dict | list) for part in cell[:1])
    return listed and (messages.is_list(cell) or payloads.answer(cell) is not None)


def _are_passages(name: str, value: dict[str, Any], mapping: ColumnsConfig) -> bool:
    """Documents by their ids, or a search's whole reply, under a name for passages."""
    named = names.role_of(name, mapping) == "passages" or names.is_surely(name, "passages")
    return named and (documents.entries(value) is not None or (not value and name.endswith("s")))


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
        flat.quoted = _quoted(flat, [column for column in free if role_around(column)], opened)
    flat.opened = frozenset(opened)
    for column in opened:
        flat.rewrite(column, _unpacked)
    whole = {*names.OWN, "tags", "signals", "evidence_texts"} - set(map(str.lower, opened))

    def leaves(row: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
        if depth > MAX_NESTING:
            raise table.log.error(
                f"{brief(prefix)} is nested more than {MAX_NESTING} levels deep. Flatten it."
            )
        for key, value in row.items():
            name = prefix + key
            if prefix and key == "output" and payloads.answer(fields(value), plain=True):
                value = fields(value)  # what a tool recorded as a text may be a whole reply
            is_object = isinstance(value, dict) and name.lower() not in whole
            is_named = is_object and any(path.startswith(f"{name}.") for path in paths)
            if is_named or (is_object and not _are_passages(name, value, mapping)):
                yield from leaves(value, f"{name}.", depth + 1)
            else:
                yield name, value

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
    if len(path) > 1 and path[0] in (*answers.AROUND, *_TEXT_KEYS, "output"):  # data.reply
        inner = _rank(".".join(path[1:]), role)
        return None if inner is None else 1500 if inner < 2000 else 3000
    return None


def _unpacked(cell: Any) -> Any:
    return fields(cell) or ({} if cell == "{}" else cell)


def fields(cell: object) -> dict[str, Any]:
    """A cell's object, also an encoded one. Anything else has no fields, as has one that is cut."""
    found = payloads.unwrap(cell)
    if not isinstance(found, dict) or is_cut(found) or printed.is_instance(found):
        return {}
    if isinstance(found.get("args"), list) and isinstance(named := found.get("kwargs"), dict):
        # A traced function's arguments, as Langfuse records them.
        text = payloads.question({"args": found["args"]}).text
        return ({"text": text} if isinstance(text, str) else {}) | named | found
    return found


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
    return any(_rank(key, role) is not None for key in keys) or any(
        payloads.answer(fields(cell), plain=True) for cell in cells[:5] if role == "answer"
    )


def _quoted(flat: Flat, candidates: list[str], opened: set[str]) -> frozenset[str]:
    """Langfuse and MLflow write every cell as JSON, so a text has quotes and escapes."""
    encoded = {
        column: [cell for cell in cells if _STRING.fullmatch(str(cell))]
        for column in candidates
        if (cells := flat.sample(column))
        and all(_STRING.fullmatch(str(c)) or is_encoded(c) for c in cells)
    }
    # One column of quotations may be just that. So may several, under our own names.
    among_others = len(encoded.keys() | opened) > 1 and not flat.has("query")
    return frozenset(
        column
        for column, strings in encoded.items()
        if strings and (among_others or any(map(_ESCAPE.search, strings)))
    )


def is_encoded(cell: object) -> bool:
    return cell == "null" or not isinstance(payloads.unwrap(cell), str | int | float)


def _rejoin(flat: Flat, column: str, role: str, mapped: list[str]) -> None:
    """Where some rows have a plain text and others an object around it, they are one column."""
    inner = flat.text_in(column, role)
    if inner and inner not in mapped and flat.sample(column):
        flat.derive(column, lambda row: row.pop(inner, row.get(column)))
        flat.columns.remove(inner)
