"""Haystack: the report of an `EvaluationRunResult`, and the answers and documents of a pipeline."""

import re
from typing import Any

from relevance_assets.sources import names
from relevance_assets.sources.layout import Layout
from relevance_assets.sources.profiling.formats.base import objects
from relevance_assets.sources.profiling.nesting import Flat
from relevance_assets.sources.reading import BadValue

# Haystack prints a document in a way of its own, which is not Python.
_DOCUMENT = re.compile(r"(?:^\[|, )Document\(id=([\w-]+), content: '")
_ITS_END = re.compile(r"'(?:, (?:blob|meta|score|embedding|sparse_embedding): |\)\]?\Z)")
_SHOWN = 100  # characters of its text


def recognise(flat: Flat) -> Layout | None:
    documents = [c for c in flat.columns if any(_is_printed(cell) for cell in flat.sample(c)[:1])]
    for column in documents:
        if names.stands_for(column, "passages"):
            flat.rewrite(column, _documents)
    if flat.has("answers") and all(map(_generated, cells := flat.sample("answers"))) and cells:
        answer = flat.derive("answers.data", lambda row: _generated(row.get("answers")))
        return Layout("a Haystack pipeline's results", {"answer": answer})
    predicted = next(filter(flat.has, ("predicted_answers", "predicted_answer")), None)
    query = next(filter(flat.has, ("questions", "question")), None)
    if not (predicted and query) or any(map(flat.has, ("response", "generated_answer"))):
        return Layout("Haystack's documents") if documents else None
    roles = {"query": query, "answer": predicted}
    # Beside a predicted answer, a plain one is the truth.
    golds = ("ground_truth_answers", "true_answers", "answers", "answer")
    known = any(names.known_as(column) == "gold_answer" for column in flat.columns)
    if not known and (gold := next(filter(flat.has, golds), None)):
        roles["gold_answer"] = gold
    return Layout("Haystack's evaluation report", roles)


def _generated(cell: object) -> Any:
    """The text of the first `GeneratedAnswer`."""
    return (
        next((answer.get("data") for answer in objects(cell)), None) if type(cell) is list else None
    )


def _is_printed(cell: object) -> bool:
    return isinstance(cell, str) and bool(_DOCUMENT.match(cell))


def _documents(cell: Any) -> Any:
    if not _is_printed(cell):
        return cell
    _, *parts = _DOCUMENT.split(cell)
    found = []
    for id_, rest in zip(parts[::2], parts[1::2], strict=True):
        text = _ITS_END.split(rest)[0]
        if len(text) > _SHOWN:
            raise BadValue(
                f"Haystack prints only the first {_SHOWN} characters of a document, so the rest "
                "is lost. Export each document's content instead."
            )
        found.append({"id": id_, "text": text})
    return found
