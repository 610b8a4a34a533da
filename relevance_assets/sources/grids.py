"""CSV, TSV, xlsx and Parquet: rows under a header, wherever the header is."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from relevance_assets.config.datasets import ColumnsConfig, DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import sizes
from relevance_assets.sources.names import CONVERSATIONS, fold, header_strength, is_read, role_of
from relevance_assets.sources.reading import (
    MAX_COLUMNS,
    MAX_ROW,
    Log,
    RawTable,
    brief,
    check_columns,
    some,
)
from relevance_assets.sources.values import blank

_WIDEST = 16_384  # cells in a row, as in Excel: empty ones may follow the last column
_LAST_ROW = 1_048_576  # of a sheet
_HEADER_WITHIN = 30  # rows
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|average|mean):?\s*", re.IGNORECASE)
_EXCEL_CELL = 32_767  # characters


def read_delimited(path: Path, log: Log, mapping: ColumnsConfig) -> RawTable:
    csv.field_size_limit(max(MAX_ROW, csv.field_size_limit()))
    # Line ends inside a cell become \n too: a file saved on Windows gives the same cases.
    with path.open(encoding="utf-8-sig") as file:
        start = file.read(65_536).split("\n")[: 3 * _HEADER_WITHIN]
        file.seek(0)

        def fit(delimiter: str) -> tuple[int, int]:
            top = list(islice(csv.reader(start, delimiter=delimiter), _HEADER_WITHIN))
            position, strength = _header(top, mapping)
            return strength, len(top[position]) if top else 0

        delimiter = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=fit)
        table = _table(_split(file, delimiter, log), log, mapping)
    if delimiter == "\t":  # many writers of TSV quote nothing, so a quote may be the text's own
        for number, row in table.rows:
            if any("\n" in cell and cell.count("\t") >= len(row) - 1 > 0 for cell in row.values()):
                log.warn('a cell that starts with " seems to hold further rows. Check it.', number)
    return table


def _split(file: IO[str], delimiter: str, log: Log) -> Iterator[list[str]]:
    number, room = 1, MAX_ROW

    def lines() -> Iterator[str]:
        """A row past the limit is never read whole, however many lines it has."""
        nonlocal room
        while line := file.readline(room + 1):
            room -= len(line)
            if room < 0:
                raise log.error(
                    f"row {number} is past the limit of {MAX_ROW:,} characters. "
                    "Shorten it, or close its quote."
                )
            yield line

    try:
        for cells in csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=True):
            if len(cells) > _WIDEST:
                raise log.error(
                    f"row {number} has {len(cells):,} cells, past the limit of {_WIDEST:,}. "
                    "Remove the rest, or put quotes around a cell that holds the delimiter."
                )
            yield cells
            number, room = number + 1, MAX_ROW
    except csv.Error:
        raise log.error(
            f"row {number} has a stray or unclosed quote. "
            'Quote the whole cell, and write " inside it as "".'
        ) from None


def _header(top: Sequence[Sequence[Any]], mapping: ColumnsConfig) -> tuple[int, int]:
    """The first row that names the most roles, and how many. Failing that, the widest."""
    strengths = [header_strength(cells, mapping) for cells in top]
    if not any(strengths):
        strengths = [int(any(fold(str(cell)) in CONVERSATIONS for cell in cells)) for cells in top]
    best = max(strengths, default=0)
    widths = [sum(not blank(cell) for cell in cells) for cells in top]
    # One known word, under a row that is as wide, is likelier a value than a column's name.
    if best == 1 and 1 < widths[at := strengths.index(1)] <= max(widths[:at], default=0):
        best = 0
    ranking = strengths if best else widths
    return ranking.index(max(ranking)) if top else 0, best


def _table(grid: Iterator[Sequence[Any]], log: Log, mapping: ColumnsConfig) -> RawTable:
    table = RawTable(Spool(), log, cells=True)
    top = list(islice(grid, _HEADER_WITHIN))
    if not top:
        return table
    position, _ = _header(top, mapping)
    header = top[position]
    names = _names(header, log, mapping)
    check_columns(len(names), log)
    gaps = 0
    if any(not blank(cell) for cells in top[:position] for cell in cells):
        log.notes.append(f"The header is row {position + 1}; what is above it was passed over.")
    last_used = max((i for i, name in enumerate(names) if role_of(name, mapping)), default=0)
    for number, cells in enumerate(chain(top[position + 1 :], grid), position + 2):
        if all(map(blank, cells)) or cells == header or list(cells) == ["```"]:
            continue
        if not all(map(blank, cells[len(names) :])):
            log.problem(
                number,
                f"it has {len(cells)} cells, and the header {len(names)}. Name every column, "
                "and put quotes around a cell that holds the delimiter.",
            )
            continue
        # A workbook stores no empty cells, but a line of text that ends early may be cut off.
        if isinstance(cells, list) and len(cells) <= last_used:
            log.warn("it has fewer cells than the header. The rest were taken as empty.", number)
        gaps += max(len(names) - len(cells), 0)
        sizes.check_empty(gaps, log)
        padded = chain(cells, [None] * (len(names) - len(cells)))
        row = {
            name: "" if cell is None else cell for name, cell in zip(names, padded, strict=False)
        }
        table.rows.append((number, row))
    for number, row in table.rows[-1:]:
        if _TOTAL.fullmatch(str(next(cell for cell in row.values() if not blank(cell)))):
            log.warn("this looks like a row of totals. If it is not a case, remove it.", number)
    return table


def _names(header: Sequence[Any], log: Log, mapping: ColumnsConfig) -> list[str]:
    names = [f"Unnamed: {i}" if blank(cell) else str(cell).strip() for i, cell in enumerate(header)]
    if (
        names and names[0] == "context.span_id" and names[0] in names[1:]
    ):  # Phoenix's index is a column too
        names[0] = "Unnamed: 0"
    counts = Counter(names)
    roles = {name: role_of(name, mapping) for name in counts}
    # promptfoo has a `Score` for each provider. It is a passage's only where a row is a passage.
    idle = (
        (None,)
        if {"passage", "passage_id", "rank"} & {*roles.values()}
        else (None, "passage_score")
    )
    if twice := [name for name in counts if counts[name] > 1 and roles[name] not in idle]:
        raise log.error(f"the header has {some(twice)} more than once. Rename or remove one.")
    return [name if counts[name] == 1 else f"{name} {i + 1}" for i, name in enumerate(names)]


def read_xlsx(path: Path, log: Log, config: DatasetConfig, outputs: bool) -> RawTable:
    import openpyxl

    try:
        sizes.check_workbook(path, log)
        # One view has the formulas, the other their results: neither shows a result that is absent.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, keep_links=False)) as book,
            closing(
                openpyxl.load_workbook(path, read_only=True, keep_links=False, data_only=True)
            ) as results,
        ):
            for sheet in (*book.worksheets, *results.worksheets):
                sheet.reset_dimensions()  # some writers state them wrongly
            name = _sheet(book, log, config, outputs)
            if len(book.worksheets) > 1:
                log.notes.append(f"Sheet: {brief(name)}.")
            faults: list[tuple[int, int, str]] = []
            grid = _unmerged(_cells(book[name], results[name], faults, log), _merges(book[name]))
            table = _table(grid, log, config.columns)
    except (RelevanceError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise log.error(
            f"it can't be read as an xlsx workbook ({brief(error)}). "
            "Save it again as xlsx, with no password."
        ) from None
    numbers = {number for number, _ in table.rows}
    names = list(table.rows[0][1]) if table.rows else []
    for number, position, message in faults:
        if number in numbers and position < len(names) and is_read(names[position], config.columns):
            log.problem(number, message, brief(names[position]))
    return table


def _sheet(book: Any, log: Log, config: DatasetConfig, outputs: bool) -> str:
    names: list[str] = [sheet.title for sheet in book.worksheets]
    if config.sheet in names:
        return str(config.sheet)
    if config.sheet is not None and not outputs:
        raise log.error(f"it has no sheet {brief(config.sheet)}, only {some(names, 20)}. Name one.")
    with_cases = [
        name
        for name in names
        if _header(
            list(book[name].iter_rows(max_row=_HEADER_WITHIN, values_only=True)), config.columns
        )[1]
    ]
    if len(with_cases) > 1:
        raise log.error(
            f"the sheets {some(with_cases)} each hold cases. In relevance.toml give the dataset "
            f'sheet = "{brief(with_cases[0])}", or save that sheet alone.'
        )
    return (with_cases or names)[0]


def _cells(
    sheet: Any, results: Any, faults: list[tuple[int, int, str]], log: Log
) -> Iterator[Sequence[Any]]:
    from openpyxl.cell.read_only import EMPTY_CELL

    computed = enumerate(results.iter_rows(), 1)  # read only as far as the last formula
    gaps = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_ROW or len(cells) > _WIDEST:
            raise log.error(
                f"row {number} reaches past the edge of a sheet. Save it again in Excel."
            )
        gaps += sum(cell is EMPTY_CELL for cell in cells)
        sizes.check_empty(gaps, log)
        shown = cells
        if any(cell.data_type == "f" for cell in cells):
            shown = next(row for at, row in computed if at == number)
        row = []
        # A formatted cell at the sheet's far edge would make every row thousands of cells long.
        width = len(cells)
        while width > MAX_COLUMNS and cells[width - 1].value is None:
            width -= 1
        for position, (written, cell) in enumerate(zip(cells[:width], shown, strict=False)):
            value, fault = cell.value, None
            if written.data_type == "f" and value is None and cell.data_type != "str":
                value = ""
                fault = "a formula with no result. Save the file in Excel, or format it as text."
            elif cell.data_type == "e":
                fault = f"the cell shows the error {brief(value)}. Correct it."
            elif isinstance(value, str) and len(value) == _EXCEL_CELL:
                fault = f"Excel cut this cell off at {_EXCEL_CELL:,} characters. Use JSON Lines."
            elif isinstance(value, str):
                value = value.replace("_x000D_", "").replace("\r\n", "\n")
            elif type(value) is int and re.fullmatch("00+", cell.number_format or ""):
                value = str(value).zfill(len(cell.number_format))  # 7, shown as 007
            if fault:
                faults.append((number, position, fault))
            row.append(value)
        yield tuple(row)


def _merges(sheet: Any) -> dict[int, dict[int, int]]:
    """For each row where merged cells begin, their first column's position and their last row."""
    from openpyxl.utils import range_boundaries

    found: dict[int, dict[int, int]] = {}
    with sheet._get_source() as source:  # a read-only sheet has no public way to them
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                left, top, _, bottom = range_boundaries(element.attrib["ref"])
                found.setdefault(top, {})[left - 1] = bottom
            element.clear()
    return found


def _unmerged(
    grid: Iterable[Sequence[Any]], merges: dict[int, dict[int, int]]
) -> Iterator[Sequence[Any]]:
    above: dict[int, tuple[int, Any]] = {}  # position: the last row that shares it, and its value
    for number, cells in enumerate(grid, 1):
        above = {at: merged for at, merged in above.items() if merged[0] >= number}
        row = dict(enumerate(cells))
        if not all(map(blank, cells)):  # else the merge only made its first row taller
            row |= {at: value for at, (_, value) in above.items()}
        above |= {at: (last, row.get(at)) for at, last in merges.get(number, {}).items()}
        yield tuple(map(row.get, range(max(row, default=-1) + 1)))


def read_parquet(path: Path, log: Log) -> RawTable:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = RawTable(Spool(), log)
    try:
        sizes.check_parquet(path, log)
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_size=1024):
                rows = batch.to_pylist(maps_as_pydicts="strict")
                table.rows.extend(enumerate(rows, len(table.rows) + 1))
    except (pa.ArrowException, KeyError, ValueError) as error:
        raise log.error(f"it can't be read as Parquet ({brief(error)}). Export it again.") from None
    return table
