"""All that an evaluation's findings are decided from, read from the warehouse in one go."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.graded import Graded
from relevance_assets.drift.loading import load_comparison
from relevance_assets.drift.settings import Settings
from relevance_assets.warehouse import calibration, evaluations, results
from relevance_assets.warehouse.database import Database


@dataclass(frozen=True)
class Facts:
    settings: Settings
    evaluation: Evaluation
    current: Graded
    comparison: Comparison | None  # None without a baseline. A first one is compared with itself
    is_approved: bool = True  # false for a baseline that a gate pinned by itself
    unchecked_models: Sequence[str] = ()  # their canary was due, and could not tell
    changed_models: Sequence[str] = ()  # behind their names, since the baseline
    calibrated: Collection[RubricName] = ()

    @classmethod
    def load(cls, db: Database, settings: Settings, evaluation: Evaluation) -> "Facts":
        own, comparison, is_approved = evaluation.evaluation_id, None, True
        if evaluation.baseline_id:
            baseline = evaluations.get(db, evaluation.baseline_id)
            comparison = load_comparison(db, settings, baseline, evaluation)
            current = comparison.own
            is_approved = not baseline.gated or evaluations.was_pinned_by_hand(db, baseline)
        else:
            current = Graded.load(db, evaluation, evaluation.snapshot_id, settings.answer_threshold)
        return cls(
            settings,
            evaluation,
            current,
            comparison,
            is_approved,
            results.unchecked_models(db, own),
            list(dict.fromkeys(_changed_models(db, evaluation))),
            [name for name, row in calibration.reports(db, own).items() if row["calibrated"]],
        )

    @property
    def with_earlier(self) -> Comparison | None:
        """The comparison, if the baseline is another evaluation."""
        comparison = self.comparison
        is_own = comparison and comparison.baseline.evaluation_id == self.evaluation.evaluation_id
        return None if is_own else comparison


def _changed_models(db: Database, evaluation: Evaluation) -> Iterator[str]:
    """Models in another epoch than at the baseline, or at their first use since."""
    since = evaluations.since_baseline(db, evaluation)
    for rubric, version in evaluation.version.items():
        model, judged = version.model, (one for one in since if rubric in one.version)
        first = next((one for one in judged if one.version[rubric].model == model), evaluation)
        if first.epochs[rubric] != evaluation.epochs[rubric]:
            yield model
