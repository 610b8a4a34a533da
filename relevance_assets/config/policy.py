"""`[answers]`, `[gate]` and `[alerts]`: what is good enough, and what to do when it isn't."""

from typing import Annotated, Literal

from pydantic import Field

from relevance_assets.config.section import Section, Variable

MetricName = str  # checked with the project, since its rubrics bring metrics of their own


class AnswersConfig(Section):
    threshold: int = Field(4, ge=2, le=5)
    """The lowest grade that passes."""
    action: Literal["log", "review", "regenerate"] = "log"
    """What happens to an answer below the threshold: the run names it, queues it for review, or
    asks your system for another."""
    max_regenerations: int = Field(2, ge=1, le=10)
    """How often `regenerate` asks your system again."""
    review_ambiguous: bool = False
    """Whether answers graded 3 are queued for review. At high risk they always are."""


class GateConfig(Section):
    require_calibration: bool = True
    """Whether a judge that is not calibrated makes the gate inconclusive."""
    require_baseline: bool = True
    """With `false`, the thresholds alone decide when there is no earlier baseline."""
    metrics: tuple[MetricName, ...] | None = None
    """The metrics tested for regression. By default, the mean grades that the dataset has."""
    margins: dict[MetricName, Annotated[float, Field(gt=0)]] = {}
    """The loss that is tolerated, for each metric named. By default 0.2 for grades and counts,
    0.1 for `evidence_found` and `evidence_ranking`, and 0.05 for the rest."""
    newly_failing: float = Field(0.05, ge=0, le=1)
    """The share of the cases that may newly fail in any one way, less those that were fixed. It
    grows in step with a rubric's margin."""
    min: dict[MetricName, float] = {}
    """The lowest mean that passes, for each metric named."""
    max: dict[MetricName, float] = {}
    """The highest mean that passes, for each metric named."""

    evidence: bool = True
    """Whether losing relevant passages, or ranking them lower, stops a gate that tests any
    metric of the passages."""
    slices: tuple[str, ...] | None = None
    """The tags for which one value's collapse stops the gate. By default all; `[]` for none."""
    must_pass: tuple[str, ...] = ()
    """Cases that must pass, each as an id or as `TAG=VALUE`. Cases with the tag `must_pass` set
    to `true` must, too."""

    def overridden_by(self, own: "GateConfig") -> "GateConfig":
        """Key by key, also inside the tables. An empty table clears the inherited one."""
        changes = {key: getattr(own, key) for key in own.model_fields_set}
        for key, value in changes.items():
            if isinstance(value, dict) and value:
                changes[key] = getattr(self, key) | value
        return self.model_copy(update=changes)

    def thresholds(self) -> list[tuple[str, float, bool]]:
        """Each as (metric, limit, whether it is a floor)."""
        floors = [(name, limit, True) for name, limit in self.min.items()]
        return floors + [(name, limit, False) for name, limit in self.max.items()]


class AlertsConfig(Section):
    webhook_url_env: Variable | None = None
    """The environment variable that holds a Slack-compatible webhook's address."""
    looks_per_year: int = Field(365, ge=1)
    """How often drift is tested. False alerts are held to 5% a year over all of these looks."""
    lower_is_better: tuple[MetricName, ...] = ()
    """The signals, each as `signal:NAME`, for which a rise is a regression, in alerts and in the
    gate."""
