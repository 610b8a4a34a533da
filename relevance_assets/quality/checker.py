"""The process that runs Great Expectations. It checks each frame that `process.py` sends it."""

import gc
import importlib.util
import os
import pickle
import sys
from typing import Any

import pandas as pd
import scipy

from relevance_assets.quality.checks import NAMED_ROWS, NO_ID, Check


def serve() -> None:
    """Until its input ends."""
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among them
    gc.disable()  # an import makes many objects, and no garbage
    _defer_scipy_stats()
    import great_expectations  # noqa: F401

    gc.freeze()
    gc.enable()
    while requests.peek(1):
        pickle.dump(_validate(*pickle.load(requests)), replies)
        replies.flush()


def _defer_scipy_stats() -> None:
    """A third of the import, for expectations that our suites don't use. It loads if one does."""
    if (spec := importlib.util.find_spec("scipy.stats")) and spec.loader:
        spec.loader = importlib.util.LazyLoader(spec.loader)
        sys.modules[spec.name] = scipy.stats = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(scipy.stats)


def _validate(name: str, stored: Any, frame: pd.DataFrame) -> list[Check]:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas(name).add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe(name).get_batch({"dataframe": frame})
    outcome: Any = batch.validate(
        gx.ExpectationSuite(**stored),
        result_format={"result_format": "SUMMARY", "partial_unexpected_count": NAMED_ROWS},
    )
    results = {result.expectation_config.description: result for result in outcome.results}
    return [
        _check(name, expectation["description"], results[expectation["description"]], frame)
        for expectation in stored["expectations"]
    ]


def _check(suite: str, description: str, outcome: Any, frame: pd.DataFrame) -> Check:
    # One record if the expectation raised, or one for each of its metrics that did.
    records = [outcome.exception_info, *outcome.exception_info.values()]
    for record in records:
        if hasattr(record, "get") and record.get("raised_exception"):
            detail = f"It could not be checked: {record['exception_message']}"
            return Check(suite, description, False, detail=detail)
    if outcome.success:
        return Check(suite, description, True)
    result = outcome.result
    rows = frame.loc[result.get("partial_unexpected_index_list", [])[:NAMED_ROWS]]
    absent = result.get("details", {}).get("mismatched", {}).get("missing")
    return Check(
        suite,
        description,
        False,
        int(result.get("unexpected_count", 0)),
        tuple(_name(suite, row) for row in rows.to_dict("records")),
        f"Missing: {', '.join(absent)}" if absent else None,
    )


def _name(suite: str, row: dict[str, Any]) -> str:
    case, passage = row.get("case_id"), row.get("passage_id")
    if not isinstance(case, str) or not case.strip():
        case = NO_ID
    if suite == "cases":
        return str(row.get("place", case))
    item = row.get("item_id", passage)
    named = isinstance(item, str) and (item != "case" or isinstance(passage, str))
    return f"{case} {row.get('rubric', 'passage')}" + (f" {item}" if named else "")
