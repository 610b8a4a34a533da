"""LlamaIndex: its labelled RAG datasets, retrieval datasets, responses and evaluation results."""

from typing import Any

from relevance_assets.sources.formats.base import ToolFormat
from relevance_assets.sources.nesting import Flat


def records_in(document: dict[str, Any]) -> list[Any] | None:
    """What `generate_question_context_pairs` and `QueryResponseDataset` save."""
    queries = document.get("queries")
    for key, role in (("relevant_docs", "evidence_ids"), ("responses", "gold_answer")):
        if isinstance(queries, dict) and isinstance(known := document.get(key), dict):
            return [
                {"id": id_, "query": text, role: known.get(id_)} for id_, text in queries.items()
            ]
    return None


def recognise(flat: Flat) -> ToolFormat | None:
    if flat.has("query", "reference_contexts", "reference_answer"):
        return ToolFormat("a LlamaIndex RAG dataset")
    nodes = [c for c in flat.columns if c in ("source_nodes", "response.source_nodes")]
    if nodes and not flat.has("contexts"):
        return ToolFormat("LlamaIndex's responses", {"passages": nodes[0]})
    if flat.has("query", "response", "passing"):
        return ToolFormat("LlamaIndex's evaluation results", own=())
    return None
