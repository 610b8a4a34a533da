"""Runs the suites in `suites/`. Great Expectations and pandas are imported on first use."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from relevance_assets.quality import library

if TYPE_CHECKING:
    import pandas as pd

    from relevance_assets.domain.versions import RubricSpec

NAMED_ROWS = 20
NO_ID = "(no id)"
DATASET_SUITES, SCORES_SUITES = ("cases", "passages"), ("scores", "items")


@dataclass(frozen=True)
class Check:
    """The outcome of one expectation."""

    suite: str
    description: str
    passed: bool
    failing: int = 0  # rows; 0 where the table as a whole is at fault
    failing_rows: tuple[str, ...] = ()  # the first few, such as "q7 passage d3"
    detail: str | None = None  # what is wrong, where no row can be named


def validate_dataset(cases: pd.DataFrame, passages: pd.DataFrame) -> list[Check]:
    from relevance_assets.quality import columns

    return [
        *_run("cases", cases, lambda: columns.of_cases(cases, passages)),
        *_run("passages", passages, lambda: columns.of_passages(passages, cases)),
    ]


def validate_keys(cases: pd.DataFrame) -> list[Check]:
    """The expectations that these fail. Each has a case_id, a query, and its `place` in a file."""
    from relevance_assets.quality import columns

    return [one for one in _run("cases", cases, lambda: columns.of_keys(cases)) if not one.passed]


def validate_scores(
    scores: pd.DataFrame, expected: pd.DataFrame, rubrics: Sequence[RubricSpec]
) -> list[Check]:
    """`expected` has the case_id, rubric and item_id of every item sent."""
    from relevance_assets.quality import columns

    return [
        *_run("scores", scores, lambda: columns.of_scores(scores, rubrics)),
        *_run("items", scores, lambda: columns.of_items(scores, expected)),
    ]


def passed(suites: Sequence[str]) -> list[Check]:
    """The outcome for rows that these suites have passed before."""
    return [
        Check(name, expectation["description"], True)
        for name in suites
        for expectation in _suite(name)["expectations"]
    ]


def combined(batches: Iterable[Sequence[Check]]) -> list[Check]:
    """One outcome for each expectation, from its outcomes on the batches of a table."""
    found: dict[tuple[str, str], Check] = {}
    for check in (check for batch in batches for check in batch):
        key = check.suite, check.description
        so_far = found.get(key, Check(*key, True))
        found[key] = replace(
            check,
            passed=so_far.passed and check.passed,
            failing=so_far.failing + check.failing,
            failing_rows=(so_far.failing_rows + check.failing_rows)[:NAMED_ROWS],
            detail=so_far.detail or check.detail,
        )
    return list(found.values())


def _suite(name: str) -> Any:
    return json.loads((files(__package__) / "suites" / f"{name}.json").read_text("utf-8"))


def _run(name: str, table: pd.DataFrame, prepare: Callable[[], pd.DataFrame]) -> list[Check]:
    library.load()
    import great_expectations as gx
    from great_expectations.data_context.types import base

    try:
        frame = prepare()
    except KeyError:
        # A column is missing. The suite says which, and fails whatever it can't work out.
        frame = table.reset_index(drop=True)
    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas(name).add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe(name).get_batch({"dataframe": frame})
    stored = _suite(name)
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
