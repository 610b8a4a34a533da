"""LangSmith: a dataset's examples, and an experiment's results from its page or `to_pandas`."""

from relevance_assets.sources.layout import Layout
from relevance_assets.sources.profiling.formats.base import expected_outputs
from relevance_assets.sources.profiling.nesting import Flat


def recognise(flat: Flat) -> Layout | None:
    if not flat.under("inputs"):
        return None
    if (
        flat.under("reference_outputs")
        or flat.has("example_id", "execution_time")
        or flat.has("run", "status")
    ):
        return Layout("a LangSmith experiment", error="error", own=flat.fields_of("inputs"))
    if (flat.has("metadata.dataset_split") or flat.has("dataset_id")) and not flat.outputs:
        return expected_outputs("a LangSmith dataset", flat, "inputs", "outputs")
    return None
