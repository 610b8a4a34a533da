"""Azure AI Evaluation: its conversations, and the rows that `evaluate` returns."""

from relevance_assets.sources import names
from relevance_assets.sources.layout import Layout
from relevance_assets.sources.profiling.nesting import Flat


def recognise(flat: Flat) -> Layout | None:
    if flat.has("conversation.messages"):
        return Layout("Azure AI Evaluation's conversations", {"query": "conversation.messages"})
    if not (flat.has("line_number") and flat.under("inputs")):
        return None
    # `outputs.NAME` is from the system under test, and counts before a column of the input file.
    # `outputs.EVALUATOR.NAME` is from a judge.
    roles = {
        role: column
        for column in flat.under("outputs")
        if column.count(".") == 1
        and (role := names.known_as(column)) in ("answer", "passages")
        and role
    }
    if flat.has("inputs.conversation.messages"):
        roles["query"] = "inputs.conversation.messages"
    return Layout("Azure AI Evaluation's results", roles, own=flat.fields_of("inputs"))
