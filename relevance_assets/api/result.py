"""What `evaluate` and `gate` return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.findings import Outcome
from relevance_assets.project.folder import Project
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.findings import Condition

if TYPE_CHECKING:
    import pandas as pd

    from relevance_assets.present.summary import Summary


@dataclass(frozen=True, kw_only=True)
class Result:
    """A stored evaluation, as `evaluate` and `gate` return it. A notebook shows it as a summary.

    `means` has each metric's mean. Check `coverage`, the share of items that got a grade, before
    relying on one. `cause` says what moved the scores since the baseline: "system", "judge",
    "both", "mix" or "none". `all_scores` has a row for each judged item, of every rubric.

    From `gate`, `outcome` is "pass", "fail" or "inconclusive", and each of `conditions` has a
    `name`, an `outcome` and a `reason`.
    """

    evaluation_id: str
    coverage: float
    means: Mapping[str, float | None]
    cause: str | None
    warnings: Sequence[str]
    scores: "pd.DataFrame" = field(repr=False)  # its rows of validated_scores
    case_metrics: "pd.DataFrame" = field(repr=False)
    all_scores: "pd.DataFrame | None" = field(default=None, repr=False)  # of scores: every rubric
    outcome: Outcome | None = None
    conditions: Sequence[Condition] = field(default=(), repr=False)
    _html: str | None = field(default=None, repr=False, compare=False)
    _why_not: str = field(default="", repr=False, compare=False)

    def assert_passed(self) -> None:
        """Raises AssertionError, with the cases that newly fail, unless the gate passed."""
        __tracebackhide__ = True  # pytest then points at the caller's line
        if self.outcome is None:
            raise RelevanceError("This evaluation was not gated. Call gate in place of evaluate.")
        if self.outcome != "pass":
            raise AssertionError(self._why_not)

    def _repr_html_(self) -> str | None:
        return self._html


def result_of(project: Project, summary: "Summary", warnings: Sequence[str]) -> Result:
    from relevance_assets.present import assertion, notebook
    from relevance_assets.web.report.files import write_report

    evaluation, gate = summary.evaluation, summary.explicit_gate
    evaluation_id, why_not = evaluation.evaluation_id, ""
    if gate and gate.outcome != "pass":
        why_not = assertion.message(summary, warnings, write_report(project, evaluation_id))
    with project.warehouse.open() as db:
        return Result(
            evaluation_id=evaluation_id,
            coverage=evaluation.coverage,
            means={metric: found.mean for metric, found in summary.means.items()},
            cause=evaluation.cause,
            warnings=warnings,
            scores=evaluations.score_table(db, evaluation_id),
            case_metrics=evaluations.metric_table(db, evaluation_id),
            all_scores=evaluations.all_scores(db, evaluation_id),
            outcome=gate.outcome if gate else None,
            conditions=gate.conditions if gate else (),
            _html=notebook.html(summary, warnings),
            _why_not=why_not,
        )
