"""LangSmith: a dataset's examples, and an experiment's results from its page or `to_pandas`."""

from relevance_assets.sources.formats.base import ToolFormat, expected_outputs
from relevance_assets.sources.nesting import Flat


def recognise(flat: Flat) -> ToolFormat | None:
    if not flat.under("inputs"):
        return None
    if (
        flat.under("reference_outputs")
        or flat.has("example_id", "execution_time")
        or flat.has("run", "status")
    ):
        return ToolFormat("a LangSmith experiment", error="error", own=flat.fields_of("inputs"))
    if (flat.has("metadata.dataset_split") or flat.has("dataset_id")) and not flat.outputs:
        return expected_outputs("a LangSmith dataset", flat, "inputs", "outputs")
    return None
