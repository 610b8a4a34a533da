"""DeepEval: goldens and test runs, of single queries or of conversations."""

from typing import Any

from relevance_assets.sources.layout import Layout
from relevance_assets.sources.names import fold, known_as
from relevance_assets.sources.profiling.formats.base import ideal_context, objects, spread_scores
from relevance_assets.sources.profiling.nesting import Flat


def records_in(document: dict[str, Any]) -> list[Any] | None:
    run = document.get("testRunData", document)
    if not isinstance(run, dict):
        return None
    talks = objects(run.get("conversationalTestCases"))
    if single := objects(run.get("testCases")):
        talks = [{"input": talk.pop("turns", None), **talk} for talk in talks]
    return single + talks


def recognise(flat: Flat) -> Layout | None:
    folded = set(map(fold, flat.columns))
    if "turns" in folded and folded & {"scenario", "expectedoutcome", "chatbotrole", "metricsdata"}:
        return Layout("DeepEval's conversations", derived=spread_scores(flat, "metricsData"))
    # Other tools have `expected_output` too, beside an `output` and the context that it was given.
    is_golden = {"expectedoutput", "context"} <= folded and "answer" not in map(
        known_as, flat.columns
    )
    if "input" not in folded or not (is_golden or folded & {"actualoutput", "retrievalcontext"}):
        return None
    context = next((column for column in flat.columns if fold(column) == "context"), None)
    roles = ideal_context(flat, context) if context else {}
    return Layout("DeepEval's test cases", roles, spread_scores(flat, "metricsData"))
