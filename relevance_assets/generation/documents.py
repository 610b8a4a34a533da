"""Finds the documents in a folder, a file or a file of chunks, and reads each once."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from relevance_assets.config.datasets import ColumnsConfig, DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.generation.formats import FORMATS, text_of
from relevance_assets.sources import files, values
from relevance_assets.sources.names import fold, key_among
from relevance_assets.sources.payloads import documents
from relevance_assets.sources.reading import BadValue, some
from relevance_assets.text.plain import one_line, storable

CHUNK_FILES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet", ".pq")
MAX_JSON_BYTES = 200_000_000  # of a .json file, which is read whole
LONGEST_TITLE = 100  # characters
_SOURCE_FIELDS = "source file_path file_name path url doc_id document_id title id chunk_id _id"
# The readers find a table's header and delimiter by the columns that have a role, whichever it is.
_HEADER = ColumnsConfig(query="text", answer="page_content", gold_answer="content")
_FRONT_MATTER = re.compile(r"\A---\n(?=[\w-]+:)(.{0,5000}?)\n---\n", re.DOTALL)

Progress = Callable[[int, int], None]


class Document(NamedTuple):
    source: str  # a relative path, or what a chunk says that it is from
    title: str
    text: str


@dataclass
class LeftOut:
    passed_over: dict[str, str] = field(default_factory=dict)  # by file: why
    unsupported: Counter[str] = field(default_factory=Counter)  # files, by suffix


def read(
    path: Path, is_ours: Callable[[Path], bool], left_out: LeftOut, progress: Progress
) -> Iterator[Document]:
    """`is_ours` tells the project's own files, such as prompts, which are no documents."""
    suffix = path.suffix.lower()
    if path.is_dir():
        found = {one.relative_to(path).as_posix(): one for one in _files_under(path, left_out)}
    elif not path.exists():
        raise RelevanceError(f"{path} does not exist. Check the path.")
    elif suffix in FORMATS:
        found = {path.name: path}
    elif suffix in CHUNK_FILES and path.is_file():
        yield from _chunks(path, progress)
        return
    else:
        raise RelevanceError(
            f"{path} is of no known kind. Give a folder, a document ({', '.join(FORMATS)}) or a "
            f"file of chunks ({', '.join(CHUNK_FILES)})."
        )
    for done, name in enumerate(sorted(found)):
        progress(done, len(found))
        if not is_ours(found[name]):
            try:
                yield _document(storable(name), storable(text_of(found[name])))
            except BadValue as fault:
                left_out.passed_over[storable(name)] = str(fault)
    progress(len(found), len(found))


def _files_under(folder: Path, left_out: LeftOut) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        left_out.passed_over[storable(error.filename)] = f"it can't be read: {error.strerror}"

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            if path.suffix.lower() in FORMATS:
                yield path
            else:
                left_out.unsupported[storable(path.suffix.lower()) or "no suffix"] += 1


def _document(name: str, text: str) -> Document:
    """Its title is that of its front matter, or else its first line, or else its file's name."""
    title = text.lstrip().partition("\n")[0]
    if front := _FRONT_MATTER.match(text):
        named = re.search(r"^title:(.*)", front[1], re.MULTILINE)
        text = text[front.end() :]
        title = named[1] if named else text.lstrip().partition("\n")[0]
    title = one_line(title).strip("#\"' ")
    is_title = 0 < len(title) <= LONGEST_TITLE and not title.endswith((".", "。", "।"))
    return Document(name, title if is_title else Path(name).stem, text)


def _chunks(path: Path, progress: Progress) -> Iterator[Document]:
    if path.suffix.lower() == ".json" and path.stat().st_size > MAX_JSON_BYTES:
        raise RelevanceError(
            f"{path} is past the limit of {MAX_JSON_BYTES // 10**6} MB. Save it as JSON Lines."
        )
    table = files.table(path, DatasetConfig(path=path, columns=_HEADER))
    table.log.check()
    for done, (number, row) in enumerate(table.rows, 1):
        try:
            if not documents.has_text(row) and not key_among(tuple(row), documents.TEXT_KEYS):
                raise BadValue(f'it has no text, only {some(row) or "{}"}. Put it under "text".')
            text = documents.opened(row)[0]
            if not values.blank(text):
                source, title = _named(row, _SOURCE_FIELDS), _named(row, "title")
                text = storable(values.text(text))
                yield Document(source or path.name, title[:LONGEST_TITLE], text)
        except BadValue as fault:
            raise table.log.error(f"{table.log.unit} {number}: {fault}") from None
        progress(done, len(table.rows))


def _named(row: dict[str, Any], names: str) -> str:
    """The first of these fields that a chunk or its metadata has."""
    metadata = row.get("metadata")
    fields = row | metadata if isinstance(metadata, dict) else row
    given = {
        fold(key.removeprefix("metadata.")): one_line(str(value))
        for key, value in fields.items()
        if isinstance(value, str | int)
    }
    return next(filter(None, (given.get(fold(name)) for name in names.split())), "")
