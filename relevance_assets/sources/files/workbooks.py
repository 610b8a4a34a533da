"""An xlsx workbook: its sheet of cases, with what Excel does to cells found or undone."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.spool import Spool
from relevance_assets.sources.files import grids, sizes
from relevance_assets.sources.files.cell_formats import shown
from relevance_assets.sources.names import is_read
from relevance_assets.sources.reading import MAX_COLUMNS, Log, RawTable, Row, brief, some
from relevance_assets.sources.values import blank

_LAST_ROW = 1_048_576  # of a sheet
_EXCEL_CELL = 32_767  # characters


class _Cell(NamedTuple):
    """One that is not just its value."""

    value: Any
    shown: str | None = None
    fault: str | None = None

    def __str__(self) -> str:
        return str(self.value)  # as a column's name


def read(path: Path, table: RawTable, config: DatasetConfig, outputs: bool) -> Iterator[Row]:
    import openpyxl

    log, found = table.log, Spool[Row]()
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
            grid = _unmerged(_cells(book[name], results[name], log), _merges(book[name]))
            found.extend(grids.under_header(grid, table, config.columns))
    except (RelevanceError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise log.error(
            f"it can't be read as an xlsx workbook ({brief(error)}). "
            "Save it again as xlsx, with no password."
        ) from None
    for number, row in found:
        special = {column: cell for column, cell in row.items() if isinstance(cell, _Cell)}
        row |= {column: cell.value for column, cell in special.items()}
        if all(map(blank, row.values())):  # formulas that were filled down past the last case
            continue
        for column, cell in special.items():
            if cell.fault and is_read(column, config.columns):
                log.problem(number, cell.fault, brief(column))
            elif cell.shown:
                table.shown.setdefault(number, {})[column] = cell.shown
        yield number, row


def _sheet(book: Any, log: Log, config: DatasetConfig, outputs: bool) -> str:
    names: list[str] = [sheet.title for sheet in book.worksheets]
    if config.sheet in names:
        return str(config.sheet)
    if config.sheet is not None and not outputs:
        raise log.error(f"it has no sheet {brief(config.sheet)}, only {some(names, 20)}. Name one.")
    with_cases = [
        name
        for name in names
        if grids.header(
            list(book[name].iter_rows(max_row=grids.HEADER_WITHIN, values_only=True)),
            config.columns,
        )[1]
    ]
    if len(with_cases) > 1:
        raise log.error(
            f"the sheets {some(with_cases)} each hold cases. In relevance.toml give the dataset "
            f'sheet = "{brief(with_cases[0])}", or save that sheet alone.'
        )
    return (with_cases or names)[0]


def _cells(sheet: Any, results: Any, log: Log) -> Iterator[Sequence[Any]]:
    from openpyxl.cell.read_only import EMPTY_CELL

    computed = enumerate(results.iter_rows(), 1)  # read only as far as the last formula
    gaps = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_ROW or len(cells) > grids.WIDEST:
            raise log.error(
                f"row {number} reaches past the edge of a sheet. Save it again in Excel."
            )
        gaps += sum(cell is EMPTY_CELL for cell in cells)
        sizes.check_empty(gaps, log)
        results_here = cells
        if any(cell.data_type == "f" for cell in cells):
            results_here = next(row for at, row in computed if at == number)
        row = []
        # A formatted cell at the sheet's far edge would make every row thousands of cells long.
        width = len(cells)
        while width > MAX_COLUMNS and cells[width - 1].value is None:
            width -= 1
        for written, cell in zip(cells[:width], results_here, strict=False):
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
            text = None if value is None else shown(value, cell.number_format)
            row.append(_Cell(value, text, fault) if text or fault else value)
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
