"""LlamaIndex: its labelled RAG datasets, retrieval datasets, responses and evaluation results."""

from typing import Any

from relevance_assets.sources.layout import Layout
from relevance_assets.sources.profiling.nesting import Flat


def records_in(document: dict[str, Any]) -> list[Any] | None:
    """What `generate_question_context_pairs` and `QueryResponseDataset` save."""
    queries = document.get("queries")
    for key, role in (("relevant_docs", "evidence_ids"), ("responses", "gold_answer")):
        if isinstance(queries, dict) and isinstance(known := document.get(key), dict):
            rows = [{"id": id_, "query": q, role: known.get(id_)} for id_, q in queries.items()]
            if role == "evidence_ids" and isinstance(corpus := document.get("corpus"), dict):
                return [row | {"evidence_texts": _texts(row[role], corpus)} for row in rows]
            return rows
    return None


def _texts(ids: object, corpus: dict[str, Any]) -> list[Any]:
    """All or none: texts come before ids, so some of them would hide the rest of the evidence."""
    found = [corpus.get(str(id_)) for id_ in ids] if isinstance(ids, list) else []
    return found if all(found) else []


def recognise(flat: Flat) -> Layout | None:
    if flat.has("query", "reference_contexts", "reference_answer"):
        return Layout("a LlamaIndex RAG dataset")
    nodes = [c for c in flat.columns if c in ("source_nodes", "response.source_nodes")]
    if nodes and not flat.has("contexts"):
        return Layout("LlamaIndex's responses", {"passages": nodes[0]})
    if flat.has("query", "response", "passing"):
        return Layout("LlamaIndex's evaluation results", own=())
    return None
