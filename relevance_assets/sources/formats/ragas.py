"""ragas: samples and results, of one turn or many. Its names are all among the known ones."""

from relevance_assets.sources.formats.base import ToolFormat
from relevance_assets.sources.nesting import Flat

_LATER = ("retrieved_contexts", "reference_contexts", "response", "reference")


def recognise(flat: Flat) -> ToolFormat | None:
    old = flat.has("question", "contexts") and any(map(flat.has, ("ground_truth", "ground_truths")))
    if old or (flat.has("user_input") and any(map(flat.has, _LATER))):
        return ToolFormat("ragas' samples")
    return None
