"""ragas: samples and results, of one turn or many."""

from relevance_assets.sources.layout import Layout
from relevance_assets.sources.names import known_as
from relevance_assets.sources.profiling.formats.base import ideal_context
from relevance_assets.sources.profiling.nesting import Flat

_LATER = ("retrieved_contexts", "reference_contexts", "response", "reference")


def recognise(flat: Flat) -> Layout | None:
    old = flat.has("question", "contexts") and any(map(flat.has, ("ground_truth", "ground_truths")))
    # Until a system has answered, `contexts` are those that version 0.1 wrote the questions from.
    if old and flat.has("evolution_type") and "answer" not in map(known_as, flat.columns):
        return Layout("a ragas test set", ideal_context(flat, "contexts"))
    if old or (flat.has("user_input") and any(map(flat.has, _LATER))):
        return Layout("ragas' samples")
    return None
