"""Gives findings to the evaluations of releases that stored none."""

import logging
from dataclasses import replace

from relevance_assets.config import Config
from relevance_assets.drift.decide import decide
from relevance_assets.drift.facts import Facts
from relevance_assets.drift.settings import Settings
from relevance_assets.warehouse import evaluations, findings, means
from relevance_assets.warehouse.database import Database

_log = logging.getLogger(__name__)
_SLOW = 20  # evaluations, from which the wait is worth a word


def decide_old_evaluations(db: Database, config: Config) -> None:
    """Under today's config, by which such a release drew their reports. Then they are fixed.

    Each has a transaction of its own, so an upgrade that is stopped goes on where it was.
    """
    undecided = evaluations.undecided(db)
    if len(undecided) >= _SLOW:
        _log.warning("Storing the findings of %s older evaluations, once.", len(undecided))
    for evaluation in undecided:
        settings = Settings.today(config, evaluation)
        try:
            found = decide(Facts.load(db, settings, evaluation))
        except (ArithmeticError, AssertionError, LookupError, TypeError, ValueError) as error:
            # One odd evaluation must not keep the whole warehouse shut.
            _log.warning("Evaluation %s gets no findings: %r", evaluation.title, error)
            found = []
        db.connection.begin()
        means.store(db, evaluation)  # which format 2 lacks as well
        findings.save(db, evaluation.evaluation_id, found)
        evaluations.save(db, replace(evaluation, settings=settings.model_dump_json()))
        db.connection.commit()
