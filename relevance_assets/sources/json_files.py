"""JSON Lines, and JSON in the shapes that pandas and evaluation tools write."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from relevance_assets.config.datasets import ColumnsConfig
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import formats, messages
from relevance_assets.sources.names import CONVERSATIONS, fold, header_strength, role_of
from relevance_assets.sources.reading import (
    MAX_ROW,
    TOO_DEEP,
    BadValue,
    Log,
    RawTable,
    Row,
    brief,
)

_SPACE = re.compile(r"\s*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise BadValue(f"the key {brief(key)} is given twice in one object. Keep one.")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)


def lines(file: IO[str], log: Log) -> Iterator[tuple[int, str]]:
    """The lines that aren't blank, numbered. One past the limit is never read whole."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW + 1), ""), 1):
        if len(line) > MAX_ROW:
            raise log.error(
                f"line {number} is past the limit of {MAX_ROW:,} characters. Shorten it."
            )
        if not line.isspace():
            yield number, line.removeprefix("\ufeff")  # files that were joined keep their marks


def parse_line(line: str) -> dict[str, Any]:
    try:
        record = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise BadValue(
            f"not valid JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1}). "
            "Write one JSON object a line."
        ) from None
    except RecursionError:
        raise BadValue(TOO_DEEP) from None
    except ValueError:
        raise BadValue("a number has too many digits. Write it as text.") from None
    if not isinstance(record, dict):
        raise BadValue('not a JSON object. Write one a line, such as {"query": "..."}.')
    return record


def records(file: IO[str], log: Log) -> Iterator[Row]:
    for number, line in lines(file, log):
        try:
            yield number, parse_line(line)
        except BadValue as fault:
            log.problem(number, str(fault))


def read(path: Path, log: Log, mapping: ColumnsConfig) -> RawTable:
    """By content, since tools write either form under either suffix."""
    with path.open(encoding="utf-8-sig") as file:
        start = file.read(4096).lstrip()
        file.seek(0)
        if path.suffix.lower() != ".json" and not re.match(r"\[\s*[{\]]|\{\s*\n", start):
            log.unit = "line"
            return RawTable(Spool(records(file, log)), log)
        documents = list(_documents(file.read(), log))
    log.unit = "record"
    found = _unwrapped(documents[0], mapping) if len(documents) == 1 else documents
    rows = Spool[Row]()
    for number, record in enumerate(found, 1):
        if isinstance(record, dict):
            rows.append((number, record))
        else:
            log.problem(number, 'not a JSON object. Write each case as {"query": "..."}.')
    return RawTable(rows, log)


def _documents(text: str, log: Log) -> Iterator[Any]:
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            document, position = _DECODER.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            where = f"at line {error.lineno}, character {error.colno}"
            raise log.error(
                f"not valid JSON ({error.msg.removesuffix(' at')} {where}). Correct it there."
            ) from None
        except RecursionError:
            raise log.error(TOO_DEEP) from None
        except BadValue as fault:
            raise log.error(str(fault)) from None
        except ValueError:
            raise log.error("a number has too many digits. Write it as text.") from None
        yield document


def _unwrapped(document: Any, mapping: ColumnsConfig) -> list[Any]:
    if (
        isinstance(document, list)
        and messages.is_list(document)
        and not _is_a_case(document[0], mapping, asked=True)
    ):
        return [{"messages": document}]
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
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
    if header_strength(document, mapping):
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
