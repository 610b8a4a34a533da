"""promptfoo: its results as JSON, JSON Lines or CSV, and its CSV of tests."""

import re
from functools import partial
from typing import Any

from relevance_assets.domain.spool import Spool
from relevance_assets.sources import names, values
from relevance_assets.sources.layout import Layout
from relevance_assets.sources.profiling.formats.base import objects
from relevance_assets.sources.profiling.nesting import Flat
from relevance_assets.sources.reading import some

# The assertions whose value is the expected answer itself.
_EXPECTS = r"(?:factuality|equals|similar(?:\([\d.]+\))?)"
_ASSERTION = re.compile(rf"{_EXPECTS}:\s*(.+)", re.DOTALL)
_PROVIDER = re.compile(r"\[.+\] ")
# Older releases put the verdict and the scores before the output, and the grader's reason after.
_VERDICT = re.compile(r"\[(PASS|FAIL|ERROR)\](?: \(-?\d+\.\d\d(?:, .*)?\)(?=\s|$))?\s*")
_REASON = re.compile(r"(?:^|\n)(?:Pass|Fail) Reason: ")
_FAILURES = re.compile(r"(?<!\n)\n---\n")
_FAILED_ASSERTION = 1  # failureReason
_ASSERTED = "testCase.assert.value"
_ERROR = "its error"


def records_in(document: dict[str, Any]) -> list[Any] | None:
    inner = document.get("results")
    found = objects(inner.get("results") if isinstance(inner, dict) else inner)
    return found if found and {"vars", "success"} <= found[0].keys() else None


def recognise(flat: Flat) -> Layout | None:
    if flat.has("success") and flat.under("vars") and (flat.under("prompt") or flat.has("testIdx")):
        return _results(flat)
    if outputs := [column for column in flat.columns if _holds_outputs(flat, column)]:
        return _table_of_results(flat, outputs)
    if expected := [column for column in flat.columns if re.fullmatch(r"__expected\d*", column)]:
        return _tests(flat, expected)
    return None


def _results(flat: Flat) -> Layout:
    rows = flat.table.rows
    if all(type(row.get(key)) is int for _, row in rows for key in ("testIdx", "promptIdx")):
        # They are written in the order in which they ended.
        ordered = sorted(rows, key=lambda row: (row[1]["testIdx"], row[1]["promptIdx"]))
        flat.table.rows = Spool(ordered)
    keys = ("promptIdx", "provider.id", "provider.label", "prompt.label")
    if (systems := len({tuple(str(row.get(key)) for key in keys) for _, row in rows})) > 1:
        flat.table.log.warn(
            f"it holds the outputs of {systems} prompts or providers, whose scores are averaged "
            "together. To compare them, export each alone (promptfoo eval --filter-providers)."
        )
    roles = {"id": ""}  # a result's id is new in each export
    if not _has(flat, "gold_answer") and flat.sample(flat.derive(_ASSERTED, _asserted)):
        roles["gold_answer"] = _ASSERTED
    contexts = [c for c in ("response.metadata.context", "metadata.context") if flat.has(c)]
    if contexts and not _has(flat, "passages"):
        roles["passages"] = contexts[0]
    flat.derive(
        _ERROR,
        lambda row: None if row.get("failureReason") == _FAILED_ASSERTION else row.get("error"),
    )
    # A result's `metadata` is the test's, mixed with the provider's, which has the HTTP headers.
    metadata = flat.fields_of("testCase.metadata")
    own = [*flat.fields_of("vars"), *(column.removeprefix("testCase.") for column in metadata)]
    own = [c if flat.has(c) else f"testCase.{c}" for c in own]
    return Layout("promptfoo's results", roles, ("id", _ASSERTED, _ERROR), _ERROR, own)


def _has(flat: Flat, role: str) -> bool:
    return any(names.known_as(column) == role for column in flat.columns)


def _asserted(row: dict[str, Any]) -> Any:
    for assertion in objects(row.get("testCase.assert")):
        value = assertion.get("value")
        if re.fullmatch(_EXPECTS, str(assertion.get("type"))) and isinstance(value, str):
            # A value such as {{reference}} stands for that variable of the test.
            return re.sub(
                r"\{\{\s*(\w+)\s*\}\}", lambda m: str(row.get(f"vars.{m[1]}", m[0])), value
            )
    return None


def _status_of(flat: Flat, column: str) -> str | None:
    following = flat.columns[flat.columns.index(column) + 1 :][:2]
    return next((name for name in following if re.fullmatch(r"Status( \d+)?", name)), None)


def _holds_outputs(flat: Flat, column: str) -> bool:
    if not _PROVIDER.match(column):
        return False
    marked = any(_VERDICT.match(str(cell)) for cell in flat.sample(column))
    return marked or _status_of(flat, column) is not None


def _table_of_results(flat: Flat, outputs: list[str]) -> Layout:
    chosen = [column for column in outputs if names.same(column, flat.mapping.answer or "")]
    if len(outputs) > 1 and not chosen and flat.mapping.answer != "":
        how = flat.remedy(answer=outputs[0]) if flat.mappable else "remove the others' columns"
        raise flat.table.log.error(
            f"it holds promptfoo's results for several prompts or providers: {some(outputs)}. "
            f"To judge the first, {how}."
        )
    answer = (chosen or outputs)[0]
    status = _status_of(flat, answer)

    def error(row: dict[str, Any]) -> str | None:
        marked = str(row.get(answer)).startswith("[ERROR]")
        return "ERROR" if marked or (status and row.get(status) == "ERROR") else None

    flat.derive(_ERROR, error)
    flat.derive(answer, lambda row: None if row[_ERROR] else _output(row.get(answer)))
    variables = flat.columns[: flat.columns.index(outputs[0])]
    return Layout("promptfoo's results", {"answer": answer}, (_ERROR, *outputs), _ERROR, variables)


def _output(cell: Any) -> Any:
    if not isinstance(cell, str) or not (verdict := _VERDICT.match(cell)):
        return cell
    text = _REASON.split(cell[verdict.end() :])[0]
    return (_FAILURES.split(text, 1)[-1] if verdict[1] == "FAIL" else text).strip()


def _tests(flat: Flat, expected: list[str]) -> Layout:
    if _has(flat, "gold_answer") or flat.mapping.gold_answer:
        return Layout("promptfoo's tests")
    gold = flat.derive("the value in __expected", partial(_take_expected, expected))
    return Layout("promptfoo's tests", {"gold_answer": gold}, (gold,))


def _take_expected(columns: list[str], row: dict[str, Any]) -> str | None:
    for column in columns:
        if not values.blank(cell := row.get(column)) and (
            match := _ASSERTION.fullmatch(str(cell).strip())
        ):
            row[column] = None  # other assertions stay tags
            return match[1]
    return None
