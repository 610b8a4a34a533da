"""Arize Phoenix: experiments, datasets, and the tables that its helpers make of spans."""

from collections.abc import Callable
from typing import Any

from relevance_assets.sources import values
from relevance_assets.sources.layout import Layout
from relevance_assets.sources.payloads import printed
from relevance_assets.sources.profiling import nesting
from relevance_assets.sources.profiling.formats.base import expected_outputs, spread_scores
from relevance_assets.sources.profiling.nesting import Flat


def recognise(flat: Flat) -> Layout | None:
    if flat.has("example_id", "repetition_number"):
        return _experiment(flat)
    if flat.has("document_position", "input"):
        roles = (
            {"passage": "reference"} if flat.has("reference") and not flat.has("document") else {}
        )
        return Layout("Phoenix's retrieved documents", roles, own=())
    joined = [column for column in ("context", "reference") if flat.has(column)]
    if flat.has("context.span_id", "input") and joined:
        return _questions_and_answers(flat, joined[0])
    if _is_dataset(flat) and not flat.outputs:
        return expected_outputs("a Phoenix dataset", flat, "input", "output")
    if any(column.endswith("_execution_details") for column in flat.columns):
        results = [c for c in flat.columns if c.endswith("_score")]
        scores = tuple(flat.derive(f"{c}.score", _score_in(c)) for c in results)
        return Layout("Phoenix's evaluation results", derived=scores)
    return None


def _score_in(column: str) -> Callable[[dict[str, Any]], Any]:
    return lambda row: nesting.fields(row.get(column)).get("score")


def _is_dataset(flat: Flat) -> bool:
    parents = {column.partition(".")[0] for column in flat.columns}
    examples = parents <= {"example_id", "id", "node_id", "input", "output", "metadata", "splits"}
    named = flat.has("example_id") or flat.has("node_id")
    return examples and named and bool(flat.under("input") and flat.under("output"))


def _experiment(flat: Flat) -> Layout:
    def case_id(row: dict[str, Any]) -> str | None:
        example, repetition = (
            values.name(row.get("example_id")),
            values.name(row.get("repetition_number")),
        )
        return (
            example if not example or repetition in (None, "1") else f"{example}-run-{repetition}"
        )

    roles, added = {}, spread_scores(flat, "annotations")
    if any(values.name(cell) != "1" for cell in flat.filled("repetition_number")):
        # Runs of one example are no independent cases, just as turns of one conversation aren't.
        roles = {
            "id": flat.derive("example and repetition", case_id),
            "conversation_id": "example_id",
        }
    added = (*added, "example and repetition")
    return Layout("a Phoenix experiment", roles, added, "error", flat.fields_of("input"))


def _questions_and_answers(flat: Flat, column: str) -> Layout:
    """`get_qa_with_reference` joins a request's documents with blank lines."""
    texts = [
        cell for cell in flat.filled(column) if isinstance(cell, str) and not printed.is_list(cell)
    ]
    if (
        flat.mapping.passages is None
        and not flat.mapping.gold_answer
        and any("\n\n" in t for t in texts)
    ):
        flat.rewrite(column, _split)
        flat.table.log.warn(
            f"{column} was split into passages at each blank line, as Phoenix joins them. "
            "A passage with blank lines of its own is cut too: exported spans are exact."
        )
    return Layout("Phoenix's questions and answers", {"passages": column}, own=())


def _split(cell: object) -> object:
    if not isinstance(cell, str) or printed.is_list(cell):
        return cell
    return [{"text": part} for part in cell.split("\n\n") if part.strip()]
