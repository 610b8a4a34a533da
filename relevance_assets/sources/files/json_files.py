"""JSON Lines, and JSON in the shapes that pandas, APIs, consoles and evaluation tools write."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from relevance_assets.config.datasets import ColumnsConfig
from relevance_assets.sources.files import pages
from relevance_assets.sources.names import CONVERSATIONS, fold, header_strength, role_of
from relevance_assets.sources.payloads import messages, printed
from relevance_assets.sources.profiling import formats
from relevance_assets.sources.reading import (
    MAX_ROW,
    MAX_SPANS_ROW,
    TOO_DEEP,
    BadValue,
    Log,
    Row,
    brief,
)
from relevance_assets.sources.traces.exports import format_of

MAX_VALUES = 10_000_000  # in a JSON document of traces: each takes many times its bytes in memory
_SPACE = re.compile(r"\s*")
_OPENS = re.compile(r"^\{[ \t]*$", re.MULTILINE)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise BadValue(f"the key {brief(key)} is given twice in one object. Keep one.")
    return found


_STRICT = json.JSONDecoder(object_pairs_hook=_object, strict=False)
_QUICK = json.JSONDecoder(strict=False)  # a tracer gives no key twice


def lines(file: IO[str], log: Log, limit: int = MAX_ROW) -> Iterator[tuple[int, str]]:
    """The lines that aren't blank, numbered. One past the limit is never read whole."""
    for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
        if len(line) > limit:
            raise log.error(f"line {number} is past the limit of {limit:,} characters. Shorten it.")
        if not line.isspace():
            yield number, line.removeprefix("\ufeff")  # files that were joined keep their marks


@contextmanager
def _decoding(text: str, of_spans: bool, is_line: bool) -> Iterator[json.JSONDecoder]:
    if of_spans and len(text) > MAX_VALUES and sum(map(text.count, ",[{")) > MAX_VALUES:
        raise BadValue(f"it is past the limit of {MAX_VALUES:,} values. Export fewer traces.")
    try:
        yield _QUICK if of_spans else _STRICT
    except json.JSONDecodeError as error:
        where = (
            f"character {error.pos + 1}"
            if is_line
            else f"line {error.lineno}, character {error.colno}"
        )
        cure = "Write one JSON object a line." if is_line else "Correct it there."
        raise BadValue(
            f"not valid JSON ({error.msg.removesuffix(' at')} at {where}). {cure}"
        ) from None
    except RecursionError:
        raise BadValue(TOO_DEEP) from None
    except ValueError:
        raise BadValue("a number has too many digits. Write it as text.") from None


def parse_line(line: str, of_spans: bool = False) -> dict[str, Any]:
    with _decoding(line, of_spans, is_line=True) as decoder:
        record = decoder.decode(line)
    if not isinstance(record, dict):
        raise BadValue('not a JSON object. Write one a line, such as {"query": "..."}.')
    return record


def read(
    file: IO[str], is_json: bool, log: Log, mapping: ColumnsConfig, of_spans: bool
) -> Iterator[Row]:
    """By content, since tools write either form under either suffix."""
    limit = MAX_SPANS_ROW if of_spans else MAX_ROW
    start = file.read(65_536).lstrip()
    is_lines = not re.match(r"\[\s*[{\[\]]|\{\s*\n", start) and not (
        of_spans and _OPENS.search(start)
    )
    file.seek(0)
    if is_lines and is_json:  # a collector's file is too large to be read whole
        is_lines = of_spans and file.readline(limit).endswith("}\n") and file.read(1) == "{"
        file.seek(0)
    if is_lines:
        yield from _by_line(file, log, limit, of_spans)
        return
    log.unit, text = "record", file.read(limit + 1 if of_spans else -1)
    if of_spans and len(text) > limit:
        raise BadValue(f"it is past the limit of {limit:,} characters. Save it as JSON Lines.")
    try:
        documents = list(_documents(text, of_spans))
    except BadValue:
        if not of_spans or not (documents := list(_from_a_console(text, log))):
            raise
    log.pages += filter(None, map(pages.page_of, documents))
    if len(documents) == 1:
        documents = [_unwrapped(documents[0], mapping)]
    found = (one for part in documents for one in (part if isinstance(part, list) else [part]))
    if of_spans:  # Zipkin has a list for each trace
        found = (one for part in found for one in (part if isinstance(part, list) else [part]))
    for number, record in enumerate(found, 1):
        if isinstance(record, dict):
            yield number, record
        else:
            log.problem(number, 'not a JSON object. Write each case as {"query": "..."}.')


def _by_line(file: IO[str], log: Log, limit: int, of_spans: bool) -> Iterator[Row]:
    log.unit, are_spans = "line", False
    for number, line in lines(file, log, limit):
        try:
            # Files of traces that were joined may have several documents in a line.
            is_joined = of_spans and '}{"resource' in line
            found = list(_documents(line, of_spans)) if is_joined else [parse_line(line, of_spans)]
        except BadValue as fault:
            if are_spans and not line.endswith("\n"):
                log.warn(
                    "it is cut off, as in a file still being written, and is left out.", number
                )
            else:
                log.problem(number, str(fault))
            continue
        for record in (one for one in found if isinstance(one, dict)):
            are_spans = are_spans or (of_spans and format_of(record) is not None)
            log.pages += filter(None, [pages.page_of(record)] if are_spans else [])
            yield number, record


def _documents(text: str, of_spans: bool) -> Iterator[Any]:
    position = 0
    with _decoding(text, of_spans, is_line=False) as decoder:
        while (space := _SPACE.match(text, position)) and space.end() < len(text):
            document, position = decoder.raw_decode(text, space.end())
            yield document


def _from_a_console(text: str, log: Log) -> Iterator[Any]:
    """The spans that a console exporter printed, among whatever else the application did."""
    blocks = [block.partition("\n}") for block in _OPENS.split(text)[1:]]
    for body, end, _ in blocks if len(blocks) > 1 or "traceId: " in text else ():
        try:
            if format_of(found := printed.parse_javascript("{" + body + end)):
                yield found
        except BadValue:
            log.warn("an object in it is cut off or can't be read, and is left out.")


def _unwrapped(document: Any, mapping: ColumnsConfig) -> list[Any]:
    if (
        isinstance(document, list)
        and messages.is_list(document)
        and not _is_a_case(document[0], mapping, asked=True)
    ):
        return [{"messages": document}]
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    is_by_column = any(type(document.get(k)) is dict for k in ("context.trace_id", "trace_id"))
    if format_of(document) and not is_by_column:
        return [document]
    if known := formats.records_in(document):
        return known
    if _is_a_conversation(document):
        return [document]
    names, data = document.get("columns"), document.get("data")
    if (
        isinstance(names, list)
        and isinstance(data, list)
        and all(isinstance(row, list) and len(row) == len(names) for row in data)
    ):  # pandas, orient="split"
        return [dict(zip(map(str, names), row, strict=True)) for row in data]
    parts = list(document.values())
    if is_by_column or header_strength(document, mapping):
        if all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
            # pandas' default: {column: {index: value}}
            return [{name: part[key] for name, part in document.items()} for key in parts[0]]
        if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
            return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
        if any(role_of(name, mapping) in ("query", "answer", "passages") for name in document):
            return [document]
    if parts and all(_is_a_case(part, mapping) for part in parts):  # by index, or by id
        counted = list(document) == [str(number) for number in range(len(parts))]
        return parts if counted else [{"id": key} | part for key, part in document.items()]
    return _listed(document, mapping) or [document]


def _listed(wrapper: dict[str, Any], mapping: ColumnsConfig, depth: int = 1) -> list[Any]:
    """The cases under a key, as in DeepEval's `testCases` or promptfoo's `results.results`."""
    found: dict[str, list[Any]] = {}
    for key, part in wrapper.items():
        if isinstance(part, list) and part and _is_a_case(part[0], mapping):
            found[key] = part
        elif isinstance(part, dict) and depth and (inner := _listed(part, mapping, depth - 1)):
            found[key] = inner
    if len(found) > 1 and "results" not in found:
        raise BadValue(f"{' and '.join(map(brief, found))} each hold cases. Keep one list a file.")
    return found.get("results") or next(iter(found.values()), [])


def _is_a_case(record: object, mapping: ColumnsConfig, asked: bool = False) -> bool:
    """With `asked`, an id is not enough: a message may have one too."""
    if not isinstance(record, dict):
        return False
    inner = [f"{key}.{name}" for key, part in record.items() if type(part) is dict for name in part]
    found = [name for name in (*record, *inner) if not asked or role_of(name, mapping) != "id"]
    return header_strength(found, mapping) > 0 or _is_a_conversation(record)


def _is_a_conversation(record: dict[str, Any]) -> bool:
    return any(
        fold(key.rpartition(".")[2]) in (*CONVERSATIONS, "userinput", "input", "query")
        and messages.is_list(part.get("messages") if type(part) is dict else part)
        for key, part in record.items()
    )
