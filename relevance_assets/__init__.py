"""Judge a RAG system's retrieval and answers. The names below are the whole Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from relevance_assets.domain.errors import RelevanceError

if TYPE_CHECKING:
    from relevance_assets.api import (
        Result,
        Score,
        aevaluate,
        agate,
        ajudge_answer,
        ajudge_case,
        ajudge_passages,
        evaluate,
        gate,
        judge_answer,
        judge_case,
        judge_passages,
        read,
    )
    from relevance_assets.defs.build import build_definitions
    from relevance_assets.defs.component import RelevanceComponent

__all__ = [
    "RelevanceComponent",
    "RelevanceError",
    "Result",
    "Score",
    "aevaluate",
    "agate",
    "ajudge_answer",
    "ajudge_case",
    "ajudge_passages",
    "build_definitions",
    "evaluate",
    "gate",
    "judge_answer",
    "judge_case",
    "judge_passages",
    "read",
]
_OF_DAGSTER = {"build_definitions": "defs.build", "RelevanceComponent": "defs.component"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_OF_DAGSTER.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    """`dg` finds the component among these."""
    return sorted({*globals(), *__all__})
