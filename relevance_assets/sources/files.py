"""Finding a dataset's files, and opening each with the reader of its format."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources import grids, json_files
from relevance_assets.sources.reading import BadValue, Log, RawTable


def locate(root: Path, path: Path) -> Path:
    """The file, or the match of a pattern that was modified last."""
    return newest(root, path, 1)[0]


def newest(root: Path, path: Path, count: int) -> list[Path]:
    """The file, or the `count` matches of a pattern that were modified last, oldest first."""
    whole = root / (path := Path(os.path.expanduser(path)))  # noqa: PTH111 (Path's raises)
    with opening(Log(str(whole))):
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


@contextmanager
def opening(log: Log) -> Iterator[None]:
    """Whatever stops a file from being read becomes a message that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise log.error(
            'it is not text in UTF-8. Save it again as UTF-8 (in Excel, as "CSV UTF-8" or xlsx).'
        ) from None
    except OSError as error:
        raise log.error(f"it can't be read: {error.strerror or error}.") from None
    except MemoryError:
        raise log.error("there is not enough memory to read it. Split it.") from None
    except BadValue as fault:
        raise log.error(str(fault)) from None


def table(path: Path, config: DatasetConfig, outputs: bool = False) -> RawTable:
    log, suffix = Log(str(path)), path.suffix.lower()
    with opening(log):
        if suffix in (".jsonl", ".ndjson", ".json"):
            return json_files.read(path, log, config.columns)
        if suffix in (".csv", ".tsv", ".txt"):
            return grids.read_delimited(path, log, config.columns)
        if suffix in (".xlsx", ".xlsm"):
            return grids.read_xlsx(path, log, config, outputs)
        if suffix in (".parquet", ".pq"):
            return grids.read_parquet(path, log)
    raise log.error(
        f"{suffix or 'a name with no suffix'} is not a known format. "
        "Save it as .jsonl, .json, .csv, .tsv, .xlsx or .parquet, or traces as .pb."
    )
