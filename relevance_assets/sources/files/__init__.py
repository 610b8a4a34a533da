"""Finding a dataset's files, and opening each with the reader of its format."""

import glob
import gzip
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.spool import Spool
from relevance_assets.sources.files import grids, json_files, protobuf, sizes, workbooks
from relevance_assets.sources.reading import Log, RawTable, Row

# A file with one of these near its start may hold traces, which have limits of their own.
_OF_SPANS = re.compile(
    rb"(?i:span_?id|(resource|scope)_?spans|parent_?observation)|traceI[dD]|htmlPath|run_type"
    rb'|"(spans|observations|bookmarked)"'
)


def locate(root: Path, path: Path) -> Path:
    """The file, or the match of a pattern that was modified last."""
    return newest(root, path, 1)[0]


def newest(root: Path, path: Path, count: int) -> list[Path]:
    """The file, or the `count` matches of a pattern that were modified last, oldest first."""
    whole = root / (path := Path(os.path.expanduser(path)))  # noqa: PTH111 (Path's raises)
    with Log(str(whole)).opening():
        if whole.is_file() or whole.is_dir():
            return [whole]
        if whole.exists():
            raise RelevanceError(f"{whole} is a pipe or a device. Save the cases to a file.")
        if re.fullmatch(r"[\w.]+:[\w.]+", path.name):
            raise RelevanceError(
                f"{whole} does not exist. If it is your function, give a file of questions, and "
                f"name the function with --system {path.name}"
            )
        if not any(mark in str(path) for mark in "*?["):
            raise RelevanceError(f"{whole} does not exist. Check the path.")
        # Unlike Path.glob, this takes an absolute pattern and passes over hidden files.
        names = glob.glob(str(path), root_dir=root, recursive=True)  # noqa: PTH207
        # Excel keeps a lock file, ~$NAME, beside a workbook that is open.
        matches = [root / name for name in names if not Path(name).name.startswith("~$")]
        dated = [(match.stat().st_mtime_ns, match) for match in matches if match.is_file()]
    if not dated:
        raise RelevanceError(f"No file matches {whole}. Check the pattern.")
    return [match for _, match in sorted(dated)[-count:]]


def table(path: Path, config: DatasetConfig) -> RawTable:
    found = RawTable(Spool(), Log(str(path)))
    found.rows.extend(rows(path, config, found))
    return found


def rows(path: Path, config: DatasetConfig, into: RawTable, outputs: bool = False) -> Iterator[Row]:
    """One at a time, since a day's traces need not fit in memory. `into` gets all else."""
    log, is_packed = into.log, path.suffix.lower() == ".gz"
    suffix = (Path(path.stem) if is_packed else path).suffix.lower()
    with log.opening():
        if suffix in (".xlsx", ".xlsm"):
            yield from workbooks.read(path, into, config, outputs)
            return
        if suffix in (".parquet", ".pq"):
            yield from grids.read_parquet(path, log)
            return
        if is_packed:
            sizes.check_gzip(path, log)
        file: IO[bytes]
        with gzip.open(path) if is_packed else path.open("rb") as file:  # type: ignore[assignment]
            start = file.read(1_000_000)
            file.seek(0)
            of_spans = bool(_OF_SPANS.search(start))
            if suffix in protobuf.SUFFIXES and not start.startswith((b"{", b"[")):
                log.unit = "span"
                yield from enumerate(protobuf.read(file), 1)
                return
            # Line ends inside a cell become \n too: a file saved on Windows gives the same cases.
            text = io.TextIOWrapper(file, encoding="utf-8-sig")
            is_printed = of_spans and re.search(
                rb'(?m)^\W{0,3}?\{\s*["\w]', start
            )  # under any name
            if suffix in (".jsonl", ".ndjson", ".json") or (is_printed and "sv" not in suffix):
                yield from json_files.read(text, suffix == ".json", log, config.columns, of_spans)
            elif suffix in (".csv", ".tsv", ".txt"):
                yield from grids.read_delimited(text, suffix, into, config.columns)
            else:
                raise log.error(
                    f"{suffix or 'a name with no suffix'} is not a known format. "
                    "Save it as .jsonl, .json, .csv, .tsv, .xlsx or .parquet, or traces as .pb."
                )
