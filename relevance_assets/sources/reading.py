"""What a reader hands back, what it has to say on the way, and the limits that it keeps."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.spool import Spool

if TYPE_CHECKING:
    from relevance_assets.sources.layout import Layout

MAX_CASES = 200_000  # in a dataset, after any sampling
MAX_TEXT = 1_000_000  # characters in a query, an answer or a passage
MAX_NAME = 1_000  # characters in an id, a tag or a split
MAX_ROW = 20_000_000  # characters in a line, or a row of CSV
MAX_SPANS_ROW = 100_000_000  # the same in a file of traces, and in a JSON document of them
MAX_PASSAGES = 10_000  # in a case
MAX_MESSAGES = 1_000  # in a conversation
MAX_NESTING = 20
MAX_COLUMNS = 2_000
MAX_UNPACKED = 1_000_000_000  # bytes in a workbook or a Parquet file
MAX_CELLS = 50_000_000  # in one of those, with each entry of a list
PROBLEMS_SHOWN = 20
TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep. Flatten it."

Row = tuple[int, dict[str, Any]]  # its number in the file, and its values by column


@dataclass(frozen=True)
class Loaded:
    cases: Sequence[Case]
    path: Path
    notes: list[str] = field(default_factory=list)  # which column was taken for what
    warnings: list[str] = field(default_factory=list)
    layout: "Layout | None" = None


class BadValue(Exception):
    """What is wrong with a value, and what to do. Whoever catches it knows where."""


class Failure(Exception):
    """Why a reply gives no outputs. `wait` is set if the query may succeed when sent again.

    `reason` is in our own words. Whatever comes from the reply belongs in `said`.
    """

    def __init__(self, reason: str, wait: float | None = None, said: object = None) -> None:
        self.reason, self.wait, self.said = reason, wait, said


class Problem(NamedTuple):
    row: int
    column: str | None
    message: str


class CaseKey(NamedTuple):
    row: int
    id: str | None
    query: str | None


class BadRows(RelevanceError):
    """A file is refused for some of its rows."""

    def __init__(self, message: str, log: "Log") -> None:
        super().__init__(message)
        self.log = log


@dataclass
class Log:
    """Gathers what there is to say about one file, so that it is all said at once."""

    source: str
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    problem_count: int = 0
    bad_keys: list[CaseKey] = field(default_factory=list)  # of refused cases, and their twins
    names: Sequence[str] = ()  # what messages call the rows, if not by their numbers
    pages: list[tuple[int | None, int | None]] = field(default_factory=list)  # see files/pages.py
    _doubts: dict[str, list[int]] = field(default_factory=dict)

    def problem(self, row: int, message: str, column: str | None = None) -> None:
        self.problem_count += 1
        # Each stage goes through the rows anew: keep enough to show the earliest of any.
        if len(self.problems) < 50 * PROBLEMS_SHOWN:
            self.problems.append(Problem(row, column, message))

    def warn(self, message: str, row: int | None = None) -> None:
        """A message that many rows draw is given once."""
        rows = self._doubts.setdefault(message, [])
        if row is not None and row not in rows[-1:]:
            rows.append(row)

    def error(self, message: str) -> RelevanceError:
        """For a problem that ends the reading. Those met before it come along."""
        return RelevanceError("\n".join([*self.problem_lines(), f"{self.source}: {message}"]))

    def problem_lines(self, shown: int = PROBLEMS_SHOWN) -> list[str]:
        kind = "column" if self.unit == "row" else "field"
        lines = []
        for row, column, message in sorted(self.problems, key=lambda found: found.row)[:shown]:
            field_name = f", {kind} {column}" if column else ""
            lines.append(f"{self._place([row])}{field_name}: {message}")
        if self.problem_count > shown:
            lines.append(f"{self.source}: and {self.problem_count - shown:,} more problems.")
        return lines

    def check(self) -> None:
        if self.problems:
            raise BadRows("\n".join(self.problem_lines()), self)

    def warnings(self) -> list[str]:
        return [f"{self._place(rows)}: {message}" for message, rows in self._doubts.items()]

    def _place(self, rows: list[int]) -> str:
        if not rows:
            return self.source
        unit = self.unit if len(rows) == 1 else f"{self.unit}s"
        named = some([self.names[row - 1] for row in rows], 3) if self.names else some(rows)
        return f"{self.source}, {unit} {named}"

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Whatever stops the file from being read becomes a message that names it."""
        try:
            yield
        except UnicodeDecodeError:
            raise self.error(
                "it is not text in UTF-8. "
                'Save it again as UTF-8 (in Excel, as "CSV UTF-8" or xlsx).'
            ) from None
        except OSError as error:
            raise self.error(f"it can't be read: {error.strerror or error}.") from None
        except MemoryError:
            raise self.error("there is not enough memory to read it. Split it.") from None
        except BadValue as fault:
            raise self.error(str(fault)) from None


@dataclass
class RawTable:
    rows: Spool[Row]
    log: Log
    cells: bool = False  # a grid, where an empty cell and an empty text look alike
    in_memory: bool = False  # so that no dataset's mapping applies to it
    shown: dict[int, dict[str, str]] = field(default_factory=dict)  # formatted cells, by row


def check_columns(count: int, log: Log) -> None:
    if count > MAX_COLUMNS:
        raise log.error(
            f"it has more than {MAX_COLUMNS:,} columns, which is the limit. Remove some."
        )


def mapping_advice(mappable: bool, **columns: str | list[str]) -> str:
    """What to do so that these columns get these roles. A mapping can be pasted as it is."""
    if mappable:
        lines = (f"columns.{r} = {json.dumps(c, ensure_ascii=False)}" for r, c in columns.items())
        return f"give the dataset {' and '.join(lines)} in relevance.toml"
    return " and ".join(
        f"put signals. before the names {some(column)}"
        if isinstance(column, list)
        else f"give {brief(column)} as a column named {role}"
        if column
        else "remove that column"
        for role, column in columns.items()
    )


def some(names: Iterable[object], shown: int = 5) -> str:
    """The first few, and how many more there are."""
    listed = list(names)
    more = f" and {len(listed) - shown:,} more" if len(listed) > shown else ""
    return ", ".join(brief(name) for name in listed[:shown]) + more


def brief(value: object, limit: int = 60) -> str:
    """A user's value, fit for a message: short, on one line, with no control characters."""
    text = str(value)
    text = text if len(text) <= limit else text[: limit - 3] + "..."
    return text if text.isprintable() else repr(text)[1:-1]
