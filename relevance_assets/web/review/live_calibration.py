"""Calibration from the labels as they are now. The stored report follows only in a pause."""

from dataclasses import replace

from relevance_assets.config.review import CalibrationConfig
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.present.calibration import worded
from relevance_assets.trust.calibration import Trust, calibrations
from relevance_assets.warehouse import evaluations, reviews
from relevance_assets.warehouse.database import Database


class LiveCalibration:
    """Works a rubric's report out again only when something that it rests on has changed."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], tuple[object, Trust | None]] = {}

    def report(
        self, db: Database, evaluation: Evaluation, rubric: str, config: CalibrationConfig
    ) -> Trust | None:
        """None if the evaluation has no items of this rubric."""
        key, dataset = (evaluation.evaluation_id, rubric), evaluation.dataset
        # A later evaluation may have graded texts that were labelled before.
        basis = reviews.version_count(db, dataset, rubric), evaluations.latest(db, dataset), config
        if key not in self._kept or self._kept[key][0] != basis:
            one_rubric = JudgeVersion({rubric: evaluation.version[rubric]}).model_dump_json()
            found = calibrations(db, replace(evaluation, judge=one_rubric), config)
            self._kept[key] = basis, worded(found[0]) if found else None
        return self._kept[key][1]
