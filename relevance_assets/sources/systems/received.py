"""A system's outputs, written down as they arrive, so that a run which stops can go on."""

import contextlib
import datetime
import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.files import replacing
from relevance_assets.domain.keys import digest
from relevance_assets.domain.metrics import LATENCY, SIGNAL
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import cases, outputs, profiling, records
from relevance_assets.sources.files import json_files
from relevance_assets.sources.payloads import stands_in
from relevance_assets.sources.reading import MAX_ROW, BadValue, Log, RawTable


@dataclass(frozen=True)
class Keep:
    """Where to store outputs. Whoever completes the evaluation deletes the file."""

    path: Path
    meta: object = None  # the run's notes. With other notes, it may be of another release
    # Nothing here can see a new release behind the same address, so only the user can say.
    resume: bool = False


def has_outputs(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return bool(file.readline() and file.read(1))
    return False


class Received:
    """A file whose first line says whose outputs it holds. Each further line is an output."""

    def __init__(self, golden: Sequence[Case], system: str, keep: Keep | None) -> None:
        self.since = datetime.datetime.now(datetime.UTC)
        self.earlier: dict[str, Case] = {}
        self._identity = digest(system, keep and keep.meta)
        self._path = keep.path if keep else None
        if keep and keep.resume:
            self._take_up(golden, keep.path)
        self.keep_only({})
        self.file: IO[bytes]
        self.file = keep.path.open("a+b") if keep else tempfile.TemporaryFile()  # noqa: SIM115
        self._start = self.file.tell()

    def keep_only(self, found: Mapping[str, Case]) -> None:
        """Writes the file anew, with these and the earlier outputs and no other word or line."""
        if self._path is None:
            return
        with replacing(self._path) as draft, draft.open("w", encoding="utf-8") as file:
            print(json.dumps({"of": self._identity, "since": self.since.isoformat()}), file=file)
            for id_, output in {**self.earlier, **found}.items():
                if not output.missing:
                    record = records.to_record(replace(output, id=id_, tags={}))
                    print(json.dumps(record), file=file)
        self._path.chmod(0o600)  # while a command runs, the file gets all that it prints

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def write(self, data: bytes) -> None:
        self.file.write(data)
        self.file.flush()

    def take(self, case: Case, output: Mapping[str, Any], seconds: float) -> Case:
        """Reads one case's output and writes it down, with its latency. Raises BadValue."""
        found = read_output(case, output, seconds)
        self.write(json.dumps(records.to_record(found)).encode() + b"\n")
        return found

    def new_lines(self, log: Log) -> RawTable:
        self.file.seek(self._start)
        return _table(self.file, log)

    def _take_up(self, golden: Sequence[Case], path: Path) -> None:
        unusable = (FileNotFoundError, ValueError, LookupError, TypeError, RelevanceError)
        with contextlib.suppress(*unusable), path.open("rb") as file:
            header = json.loads(file.readline())
            since = datetime.datetime.fromisoformat(header["since"])
            if header["of"] != self._identity:
                return
            quiet = Log(str(path))
            found = matched(golden, _table(file, quiet), quiet)
            merged = outputs.merge(golden, found, lambda _: "absent", quiet)
            again = {c.id for c in merged if c.missing}.union(
                outputs.for_other_queries(golden, found)
            )
            self.earlier = {id_: found[id_] for id_ in found if id_ not in again}
            self.since = since if self.earlier else self.since


def read_output(case: Case, output: Mapping[str, Any], seconds: float) -> Case:
    """Raises BadValue, whose message may quote the output."""
    log = Log("the output", unit="line")
    try:
        found = matched([case], RawTable(Spool([(1, {**output, "id": case.id})]), log), log)
    except RelevanceError as error:
        raise BadValue(str(error)) from None
    if log.problems:
        _, field, message = log.problems[0]
        raise BadValue(f"{field}: {message}" if field else message)
    read = found.get(case.id, Case(case.id, case.query))
    # In a file, a column of nothing but blanks means no answers. Here it is an answer.
    if isinstance(text := output.get("answer"), str) and read.answer is None and not read.missing:
        if lost := stands_in(text):
            raise BadValue(f"{lost.cause.format('answer')}.")
        read = replace(read, answer="")
    if read.answer is None and read.passages is None:
        raise BadValue("it is empty.")
    latency = {LATENCY.removeprefix(SIGNAL): round(seconds, 3)}
    return replace(read, id=case.id, signals=latency | dict(read.signals))


def matched(golden: Sequence[Case], table: RawTable, log: Log) -> dict[str, Case]:
    """The valid outputs, by the ids of their cases. What is wrong with the rest is in the log."""
    if not table.rows:
        return {}
    unmapped = DatasetConfig(path=Path())  # the dataset's `columns` describes its own file
    layout = profiling.profile(table, unmapped, outputs=True)
    found = outputs.match(golden, cases.read(table, layout, unmapped, outputs=True), log)
    return {id_: o for id_, o in found.items() if o.answer is not None or o.passages is not None}


def _table(written: IO[bytes], log: Log) -> RawTable:
    """Line by line, so that a bad byte or an endless line costs only the case that it is in."""
    table = RawTable(Spool(), log)
    number = 0
    while line := written.readline(MAX_ROW + 1):
        number += 1
        try:
            if len(line) > MAX_ROW:
                while line and not line.endswith(b"\n"):
                    line = written.readline(MAX_ROW)
                raise BadValue(f"it is past the limit of {MAX_ROW:,} bytes. Shorten it.")
            if not line.isspace():
                table.rows.append((number, json_files.parse_line(line.decode("utf-8-sig"))))
        except UnicodeDecodeError:
            log.problem(number, "not text in UTF-8. Write UTF-8, or JSON's escapes.")
        except BadValue as fault:
            log.problem(number, str(fault))
    return table
