"""What an evaluation's findings refer to, and do not repeat."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from relevance_assets.domain.changes import MetricChange
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.trust.report import Trust


@dataclass(frozen=True)
class Context:
    evaluation: Evaluation
    baseline: Evaluation | None = None
    changes: Mapping[str, MetricChange] = field(default_factory=dict)  # by metric
    calibration: Mapping[str, Trust] = field(default_factory=dict)  # by rubric

    def title(self, found: Finding) -> str:
        """That of its metric."""
        return self._metrics[found.metric or ""].title

    def tested_title(self, found: Finding) -> str:
        """For a figure of the gate's, which may differ from the change in the plain mean."""
        by_depth = self._metrics[found.metric or ""].by_depth
        return self.title(found) + (" at equal depth" if by_depth else "")

    @cached_property
    def _metrics(self) -> Metrics:
        return Metrics.of(self.evaluation.version)
