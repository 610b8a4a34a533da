"""DeepEval: goldens and test runs, of single queries or of conversations."""

from typing import Any

from relevance_assets.sources.formats.base import ToolFormat, objects, spread_scores
from relevance_assets.sources.names import fold
from relevance_assets.sources.nesting import Flat


def records_in(document: dict[str, Any]) -> list[Any] | None:
    run = document.get("testRunData", document)
    if not isinstance(run, dict):
        return None
    talks = objects(run.get("conversationalTestCases"))
    if single := objects(run.get("testCases")):
        talks = [{"input": talk.pop("turns", None), **talk} for talk in talks]
    return single + talks


def recognise(flat: Flat) -> ToolFormat | None:
    folded = set(map(fold, flat.columns))
    if "turns" in folded and folded & {"scenario", "expectedoutcome", "chatbotrole", "metricsdata"}:
        return ToolFormat("DeepEval's conversations", added=spread_scores(flat, "metricsData"))
    if "input" in folded and folded & {"actualoutput", "retrievalcontext"}:
        return ToolFormat("DeepEval's test cases", added=spread_scores(flat, "metricsData"))
    return None
