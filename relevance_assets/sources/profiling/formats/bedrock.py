"""Amazon Bedrock's evaluation jobs: their datasets and results, for RAG and for a model."""

from typing import Any

from relevance_assets.sources.layout import Layout
from relevance_assets.sources.profiling.formats.base import objects
from relevance_assets.sources.profiling.nesting import Flat
from relevance_assets.sources.values import value_at

_TURNS = "conversationTurns"


def recognise(flat: Flat) -> Layout | None:
    if flat.has(_TURNS):
        flat.derive(
            _TURNS, lambda row: [m for turn in objects(row.get(_TURNS)) for m in _messages(turn)]
        )
        return Layout("Amazon Bedrock's RAG evaluation", {"query": _TURNS})
    if not flat.has("modelResponses"):
        return None
    prefix = "inputRecord." if flat.under("inputRecord") else ""
    answer = flat.derive(
        "modelResponses.response", lambda row: value_at(row, "modelResponses", "response")
    )
    roles = {
        "query": f"{prefix}prompt",
        "gold_answer": f"{prefix}referenceResponse",
        "answer": answer,
    }
    return Layout(
        "Amazon Bedrock's model evaluation",
        {r: c for r, c in roles.items() if flat.has(c)},
        own=flat.fields_of("inputRecord") if prefix else None,
    )


def _messages(turn: dict[str, Any]) -> list[dict[str, Any]]:
    asked = turn.get("inputRecord", turn)  # a job's results repeat what it was given
    found = value_at(turn, "output", "retrievedPassages") or value_at(
        turn, "output", "retrievedResults"
    )
    # A job that only retrieves has no answer, so the user's message carries the passages.
    user = {
        "role": "user",
        "content": value_at(asked, "prompt", "content"),
        "gold_answer": value_at(asked, "referenceResponses", "content", "text"),
        "passages": value_at(found, "retrievalResults"),
    }
    return [user, {"role": "assistant", "content": value_at(turn, "output", "text")}]
