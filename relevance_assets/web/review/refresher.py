"""Keeps the stored calibration and the published tables up to date while people label."""

import logging
import threading
import time

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.present.recalibration import refresh
from relevance_assets.project.folder import Project

PAUSE = 1.0  # seconds without a new label, after which calibration is brought up to date


class Refresher:
    """Brings calibration up to date when people pause, so that a keypress only stores one row."""

    def __init__(self) -> None:
        self._changed: dict[str, tuple[Project, Evaluation]] = {}
        self._pause = PAUSE
        self._noting, self._working = threading.Lock(), threading.Lock()
        self._timer = threading.Timer(0, self.catch_up)

    @property
    def is_behind(self) -> bool:
        return bool(self._changed) or self._working.locked()

    def changed(self, project: Project, evaluation: Evaluation) -> None:
        with self._noting:
            self._changed[evaluation.evaluation_id] = project, evaluation
            self._timer.cancel()
            self._timer = threading.Timer(self._pause, self.catch_up)
            self._timer.start()

    def catch_up(self) -> None:
        with self._working:
            with self._noting:
                self._timer.cancel()
                changed, self._changed = self._changed, {}
            started = time.monotonic()
            for project, evaluation in changed.values():
                try:
                    refresh(project, [evaluation])
                except (RelevanceError, OSError) as error:
                    logging.warning("Labels are saved, but calibration is out of date: %s", error)
            self._pause = max(PAUSE, 3 * (time.monotonic() - started))  # leave saving its turn
