"""The cases whose grades are worth another look, since the judge's noise may decide the gate."""

from relevance_assets.domain.cases import RubricName
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.regressions import regression
from relevance_assets.stats.regression import gate_alpha

CLEAR = 0.001  # a loss with a smaller p is no close call


def close_calls(comparison: Comparison) -> dict[RubricName, list[str]]:
    """By rubric, the keys of the cases that have other outputs and other grades."""
    found = {}
    for name in comparison.tested:
        tested = regression(comparison, name, gate_alpha(len(comparison.tested)))
        rubric = comparison.about(name).rubric
        if rubric and tested.outcome != "pass" and (tested.p_value or 0) > CLEAR:
            values = comparison.readings(name).dropna()
            if keys := list(values.index[values["rescored"] != values["current"]]):
                found[rubric] = keys
    return found
