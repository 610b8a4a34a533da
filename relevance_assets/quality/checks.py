"""Runs the suites in `suites/`. pandas is imported on first use."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from relevance_assets.quality import process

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
    process.start()
    try:
        frame = prepare()
    except KeyError:
        # A column is missing. The suite says which, and fails whatever it can't work out.
        frame = table.reset_index(drop=True)
    checks: list[Check] = process.ask((name, _suite(name), frame))
    return checks
