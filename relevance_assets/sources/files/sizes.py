"""What a file would unpack to, found out before it fills the memory."""

import gzip
import zipfile
import zlib
from pathlib import Path
from typing import Any

from relevance_assets.sources.reading import MAX_CELLS, MAX_UNPACKED, Log

MAX_EMPTY = 10_000_000  # cells. They take next to no room in a file, but do in memory
MAX_GUNZIPPED = 2_000_000_000  # bytes
MAX_LINES = 10_000_000  # in a gzip file
_PIECE = 1 << 18  # bytes
_MAX_TAGS_IN_A_ROW = 500_000  # far more than a row of Excel's 16,384 cells has
_NEVER_READ = ("calcChain", "pivotCache", "drawings/", "media/", "embeddings/", "externalLinks/")


def check_workbook(path: Path, log: Log) -> None:
    """openpyxl holds a row's XML whole, at a hundred times its size, so its tags are counted."""
    with zipfile.ZipFile(path) as archive:
        _check(sum(part.file_size for part in archive.infolist()), 0, log)
        tags = empty = 0
        for part in archive.infolist():
            if any(name in part.filename for name in _NEVER_READ):
                continue
            since_a_row = 0
            with archive.open(part) as file:
                while piece := file.read(_PIECE):
                    tags += piece.count(b"<")
                    empty += piece.count(b"/>")
                    check_empty(empty, log)
                    # `si` is a shared text, which is let go once it is read, as a row is.
                    end = max(piece.rfind(b"row>"), piece.rfind(b"si>"))
                    since_a_row = piece.count(b"<", max(end, 0)) + (since_a_row if end < 0 else 0)
                    if since_a_row > _MAX_TAGS_IN_A_ROW:
                        raise log.error(
                            "it has a row with far more cells than a sheet can hold. "
                            "Copy the cases to a new workbook, or save them as CSV."
                        )
                    _check(0, tags // 4, log)  # a cell with a value has four tags


def check_gzip(path: Path, log: Log) -> None:
    size = lines = 0
    try:
        with gzip.open(path) as file:
            while piece := file.read(_PIECE):
                size, lines = size + len(piece), lines + piece.count(b"\n")
                if size > MAX_GUNZIPPED or lines > MAX_LINES:
                    raise log.error(
                        f"unpacked, it is past the limit of {MAX_GUNZIPPED:,} bytes or "
                        f"{MAX_LINES:,} lines. Split it."
                    )
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise log.error("it is not a whole gzip file. Export it again.") from None


def check_empty(cells: int, log: Log) -> None:
    if cells > MAX_EMPTY:
        raise log.error(
            f"it is past the limit of {MAX_EMPTY:,} empty cells. "
            "Remove the empty columns and rows, or copy the cases to a new file."
        )


def check_parquet(path: Path, log: Log) -> None:
    """A text that repeats is stored once, so the sizes that the file states say too little."""
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    parts = [group.column(number) for group in groups for number in range(group.num_columns)]
    stated = sum(group.total_byte_size for group in groups)
    _check(stated, max(metadata.num_rows, sum(part.num_values for part in parts)), log)
    texts = [part for part in parts if part.physical_type.endswith("BYTE_ARRAY")]
    if sum(part.num_values * part.total_uncompressed_size for part in texts) <= MAX_UNPACKED:
        return  # even if each value were as long as all of its column
    # Texts that share their beginnings can't be read as a dictionary: few are unpacked at a time.
    shared = {p.path_in_schema for p in texts if any(e.startswith("DELTA") for e in p.encodings)}
    packed = {part.path_in_schema for part in texts if part.has_dictionary_page} - shared
    size = 0
    with pq.ParquetFile(path, read_dictionary=sorted(packed)) as file:
        for batch in file.iter_batches(batch_size=16 if shared else 65_536, use_threads=False):
            size += sum(map(_unpacked, batch.columns))
            _check(size, 0, log)


def _unpacked(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, pa.DictionaryArray) and _is_text(array.dictionary.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return sum(map(_unpacked, array.flatten()))
    if pa.types.is_nested(array.type):
        return _unpacked(array.values)
    return int(array.nbytes)


def _is_text(kind: Any) -> bool:
    return str(kind).endswith(("string", "binary"))


def _check(size: int, cells: int, log: Log) -> None:
    if size > MAX_UNPACKED:
        raise log.error(f"unpacked, it is past the limit of {MAX_UNPACKED:,} bytes. Split it.")
    if cells > MAX_CELLS:
        raise log.error(f"it is past the limit of {MAX_CELLS:,} cells. Split it.")
