"""The Python API. It reads the project's config and shares its ledger with the command line."""

from relevance_assets.api.evaluations import aevaluate, agate, evaluate, gate
from relevance_assets.api.items import (
    Score,
    ajudge_answer,
    ajudge_case,
    ajudge_passages,
    judge_answer,
    judge_case,
    judge_passages,
)
from relevance_assets.api.result import Result
from relevance_assets.api.tables import read

__all__ = [
    "Result",
    "Score",
    "aevaluate",
    "agate",
    "ajudge_answer",
    "ajudge_case",
    "ajudge_passages",
    "evaluate",
    "gate",
    "judge_answer",
    "judge_case",
    "judge_passages",
    "read",
]
