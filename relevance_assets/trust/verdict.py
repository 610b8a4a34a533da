"""Whether a judge is calibrated, and if not, why. `present/calibration.py` words it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from relevance_assets.config.review import CalibrationConfig
from relevance_assets.rubrics import Rubric
from relevance_assets.stats.agreement import FEWEST_CASES, Pairs
from relevance_assets.trust.report import Trust

WORTH_FITTING = 0.05  # a smaller gain in alpha is seldom confirmed by the holdout


@dataclass(frozen=True)
class OneGrade:
    """The judge gave every labelled item this grade."""

    grade: int


@dataclass(frozen=True)
class FaultsPassedOver:
    """Abstentions are in no statistic, so a judge could look good by avoiding every fault."""

    abstained: int
    faults: int  # the items that people failed, graded or not


@dataclass(frozen=True)
class TooFewLabels:
    needed: int
    unlabelled: int  # the graded items that people could still label
    audit_is_off: bool


@dataclass(frozen=True)
class LabelsAlike:
    """The labels don't tell good items from bad."""


@dataclass(frozen=True)
class LowAlpha:
    alpha: float


Problem = OneGrade | FaultsPassedOver | TooFewLabels | LabelsAlike | LowAlpha


@dataclass(frozen=True)
class Calibration:
    """What was found of one rubric's judge. It is calibrated if it has no problem."""

    rubric: Rubric
    figures: Trust  # as yet without its sentences
    problems: tuple[Problem, ...]
    min_alpha: float
    # The conversation or case of each holdout item: those labelled, and those that could be.
    holdout: Sequence[str] = ()
    holdout_left: Sequence[str] = ()

    @property
    def is_worth_fitting(self) -> bool:
        return self.figures.alpha is not None and (self.figures.fit_gain or 0) >= WORTH_FITTING


def decide(
    found: Trust,
    rubric: Rubric,
    config: CalibrationConfig,
    used: Pairs,
    unlabelled: int,
) -> Calibration:
    """`used`: the labels behind the statistics. `unlabelled`: graded items that have none."""
    found = replace(found, labels_needed=max(config.min_items - found.by_people, 0))
    problems = tuple(_problems(found, config, used, unlabelled))
    # Labels that are all alike can't show a judge right, and show it wrong only if it mostly is.
    is_open = (
        any(isinstance(one, LabelsAlike) for one in problems) and (found.agreement or 0) >= 0.5
    )
    disagrees = bool(problems) and not found.labels_needed and not is_open
    found = replace(found, calibrated=not problems, disagrees=disagrees)
    return Calibration(rubric, found, problems, config.min_alpha)


def _problems(
    found: Trust, config: CalibrationConfig, used: Pairs, unlabelled: int
) -> Iterator[Problem]:
    grades = np.unique(np.asarray(used.grades))
    labels = np.column_stack([np.asarray(used.low, int), np.asarray(used.high, int)])
    if found.n >= FEWEST_CASES and len(grades) == 1:
        yield OneGrade(int(grades[0]))
    graded_faults = int((labels[:, 1] < used.scale.passing).sum())
    if found.abstained_failing >= max(FEWEST_CASES, graded_faults):
        yield FaultsPassedOver(found.abstained_failing, found.abstained_failing + graded_faults)
    if found.labels_needed:
        yield TooFewLabels(found.labels_needed, unlabelled, audit_is_off=not config.audit_cases)
    elif len(np.unique(labels, axis=0)) == 1 or found.alpha is None:
        yield LabelsAlike()
    elif found.alpha < config.min_alpha:
        yield LowAlpha(found.alpha)
