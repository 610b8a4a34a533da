"""CSV, TSV and Parquet, and the rows under any grid's header, wherever the header is."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from relevance_assets.config.datasets import ColumnsConfig
from relevance_assets.sources.files import sizes
from relevance_assets.sources.names import CONVERSATIONS, fold, header_strength, role_of
from relevance_assets.sources.reading import (
    MAX_ROW,
    MAX_SPANS_ROW,
    Log,
    RawTable,
    Row,
    brief,
    check_columns,
    some,
)
from relevance_assets.sources.traces.exports import format_of
from relevance_assets.sources.values import blank

WIDEST = 16_384  # cells in a row, as in Excel: empty ones may follow the last column
HEADER_WITHIN = 30  # rows
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|average|mean):?\s*", re.IGNORECASE)


def read_delimited(
    file: IO[str], suffix: str, table: RawTable, mapping: ColumnsConfig
) -> Iterator[Row]:
    csv.field_size_limit(max(MAX_SPANS_ROW, csv.field_size_limit()))
    start = file.read(65_536).split("\n")[: 3 * HEADER_WITHIN]
    file.seek(0)

    def fit(delimiter: str) -> tuple[int, int]:
        top = list(islice(csv.reader(start, delimiter=delimiter), HEADER_WITHIN))
        position, strength = header(top, mapping)
        return strength, len(top[position]) if top else 0

    delimiter, log = max("\t,;|" if suffix == ".tsv" else ",;\t|", key=fit), table.log
    names = next(csv.reader(start, delimiter=delimiter), [])
    of_spans = format_of(dict.fromkeys(names, "")) is not None
    for number, row in under_header(_split(file, delimiter, log, of_spans), table, mapping):
        # Many writers of TSV quote nothing, so a quote may be the text's own.
        if delimiter == "\t" and any(
            "\n" in cell and cell.count("\t") >= len(row) - 1 > 0 for cell in row.values()
        ):
            log.warn('a cell that starts with " seems to hold further rows. Check it.', number)
        yield number, row


def _split(file: IO[str], delimiter: str, log: Log, of_spans: bool) -> Iterator[list[str]]:
    limit = MAX_SPANS_ROW if of_spans else MAX_ROW
    number, room = 1, limit

    def lines() -> Iterator[str]:
        """A row past the limit is never read whole, however many lines it has."""
        nonlocal room
        while line := file.readline(room + 1):
            room -= len(line)
            if room < 0:
                raise log.error(
                    f"row {number} is past the limit of {limit:,} characters. "
                    "Shorten it, or close its quote."
                )
            yield line

    try:
        # A person types a space after a comma. In a tracer's export, it is the text's own.
        rows = csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=not of_spans)
        for cells in rows:
            if len(cells) > WIDEST:
                raise log.error(
                    f"row {number} has {len(cells):,} cells, past the limit of {WIDEST:,}. "
                    "Remove the rest, or put quotes around a cell that holds the delimiter."
                )
            yield cells
            number, room = number + 1, limit
    except csv.Error:
        raise log.error(
            f"row {number} has a stray or unclosed quote. "
            'Quote the whole cell, and write " inside it as "".'
        ) from None


def header(top: Sequence[Sequence[Any]], mapping: ColumnsConfig) -> tuple[int, int]:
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


def under_header(
    grid: Iterator[Sequence[Any]], table: RawTable, mapping: ColumnsConfig
) -> Iterator[Row]:
    log, table.cells, last = table.log, True, None
    top = list(islice(grid, HEADER_WITHIN))
    if not top:
        return
    position, _ = header(top, mapping)
    names = _names(top[position], log, mapping)
    check_columns(len(names), log)
    gaps = 0
    if any(not blank(cell) for cells in top[:position] for cell in cells):
        log.notes.append(f"The header is row {position + 1}; what is above it was passed over.")
    last_used = max((i for i, name in enumerate(names) if role_of(name, mapping)), default=0)
    for number, cells in enumerate(chain(top[position + 1 :], grid), position + 2):
        if all(map(blank, cells)) or cells == top[position] or list(cells) == ["```"]:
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
        last = number, next(cell for cell in cells if not blank(cell))
        yield number, row
    if last and _TOTAL.fullmatch(str(last[1])):
        log.warn("this looks like a row of totals. If it is not a case, remove it.", last[0])


def _names(cells: Sequence[Any], log: Log, mapping: ColumnsConfig) -> list[str]:
    names = [f"Unnamed: {i}" if blank(cell) else str(cell).strip() for i, cell in enumerate(cells)]
    if names[:1] == ["context.span_id"] and names[0] in names[1:]:  # Phoenix repeats its index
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


def read_parquet(path: Path, log: Log) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        sizes.check_parquet(path, log)
        with pq.ParquetFile(path) as file:
            batches = file.iter_batches(batch_size=1024)
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
            yield from enumerate(rows, 1)
    except (pa.ArrowException, KeyError, ValueError) as error:
        raise log.error(f"it can't be read as Parquet ({brief(error)}). Export it again.") from None
