"""A sweep: one system, tried with each combination of some settings. It is decided once."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from relevance_assets.domain.findings import Outcome

Choice = Mapping[str, Any]  # a value for each of the settings that are swept


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A row of the table `sweep_trials`, which describes each field."""

    settings: Choice
    evaluation_id: str | None = None
    outcome: Outcome | None = None
    reason: str = ""
    best: bool = False
    recommended: bool = False
    quality: float | None = None
    gap_low: float | None = None
    gap_high: float | None = None
    context_size: float | None = None
    means: Mapping[str, float | None] = field(default_factory=dict)
    quality_metrics: Sequence[str] = ()
    cases: int = 0
    failing_cases: int | None = None
    coverage: float = 0.0
    outputs_key: str | None = None
    warnings: Sequence[str] = ()

    @property
    def name(self) -> str:
        return name_of(self.settings)


@dataclass(frozen=True)
class Sweep:
    sweep_id: str
    dataset: str
    created_at: datetime
    trials: Sequence[Trial]  # in the order of the grid

    @property
    def best(self) -> Trial | None:
        return next((one for one in self.trials if one.best), None)

    @property
    def recommended(self) -> Trial | None:
        return next((one for one in self.trials if one.recommended), None)


def name_of(settings: Choice) -> str:
    return " ".join(f"{name}={written(value)}" for name, value in settings.items())


def written(value: Any) -> str:
    """As it can be typed after `--set NAME=`: a text needs quotes only to stay one text."""
    if isinstance(value, str) and value == value.strip() != "" and "," not in value:
        try:
            json.loads(value)
        except (ValueError, RecursionError):
            return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
