"""Calibration: how well the judge agrees with labels, and the mean corrected by them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from relevance_assets.config.review import CalibrationConfig
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.review import CASES_FOR_MEAN
from relevance_assets.domain.scales import Scale
from relevance_assets.rubrics import Rubric, rubric_of
from relevance_assets.stats import agreement, mapping, ppi
from relevance_assets.stats.agreement import Pairs
from relevance_assets.stats.paired import among, conversations
from relevance_assets.trust.report import Disagreement, Trust
from relevance_assets.trust.verdict import Calibration, decide
from relevance_assets.warehouse import audit, calibration, labels, proofs
from relevance_assets.warehouse.database import Database

__all__ = ["Trust", "calibrations", "trust"]

DISAGREEMENTS = 10


def calibrations(
    db: Database, evaluation: Evaluation, config: CalibrationConfig
) -> list[Calibration]:
    """From the labels as they are now, for each rubric that the evaluation has items of."""
    return [_calibration(db, evaluation, rubric, config) for rubric in _rubrics(db, evaluation)]


def trust(db: Database, evaluation: Evaluation) -> dict[str, Trust]:
    """As last stored, for each rubric that the evaluation has items of, in their order."""
    if stored := calibration.reports(db, evaluation.evaluation_id):
        found = {name: Trust.of(stored[name]) for name in evaluation.version if name in stored}
    else:
        unchecked = "the judge is not calibrated yet. Run relevance calibrate."
        rubrics = _rubrics(db, evaluation)
        found = {one.name: Trust(False, f"{one.title}: {unchecked}") for one in rubrics}
    proved = proofs.load(db, evaluation)
    return {name: replace(own, proof=proved.get(name)) for name, own in found.items()}


def _rubrics(db: Database, evaluation: Evaluation) -> list[Rubric]:
    return [rubric_of(evaluation.version[name]) for name in labels.rubrics(db, evaluation)]


def _calibration(
    db: Database, evaluation: Evaluation, rubric: Rubric, config: CalibrationConfig
) -> Calibration:
    scale = rubric.scale
    if not labels.any_of(db, evaluation.dataset, rubric.name):
        texts = calibration.graded_texts(db, evaluation, rubric.name)
        return decide(Trust(False, ""), rubric, config, Pairs([], [], [], [], scale), texts)
    rows = calibration.graded(db, evaluation, rubric.name)
    # A judge's errors go together within a case, and within a conversation.
    rows["group"] = rows.unit.factorize()[0]
    found, reached = Trust(False, ""), set[str]()
    if rows.by_people.any():
        cases = audit.sample(db, evaluation, rubric, config.audit_cases)
        found, reached = _corrected(found, cases, rubric), audit.reached_texts(cases)
    rows["hard"] = rows.picked & ~rows.text_key.isin(reached)
    judged = rows[rows.judgment_id.notna()]
    graded, abstained = judged[judged.score.notna()], judged[judged.score.isna()]
    people = graded[graded.by_people & ~graded.hard]
    flagged, model = graded[graded.hard], graded[~graded.by_people]
    used = people if len(people) else model
    missed = abstained.by_people & ~abstained.hard & (abstained.high < scale.passing)
    missed &= abstained.raw_score.isna()  # or it was graded, and another gold answer counted
    worst = calibration.described(db, _worst(judged[~judged.holdout], scale), rubric)
    found = replace(
        _measured(found, used, rubric) if len(used) else found,
        labelled_by="people" if len(people) else "model" if len(model) else None,
        ungraded=len(rows) - len(judged),
        abstained=len(abstained),
        abstained_failing=int(missed.sum()),
        flagged_n=len(flagged),
        flagged_alpha=agreement.alpha(_pairs(flagged, scale)),
        model_n=len(model),
        model_alpha=agreement.alpha(_pairs(model, scale)),
        fit_gain=_fit_gain(people[~people.holdout & ~people.by_rule], rubric),
        disagreements=[Disagreement(**row) for row in worst],
    )
    if labels.any_reviewed(db, evaluation.dataset):
        twice = labels.pairs_of_people(db, evaluation.dataset, rubric.name)
        found = _between_people(found, twice[~twice.text_key.isin(rows.text_key[rows.hard])], scale)
    if not rows.by_people.any():
        texts = calibration.graded_texts(db, evaluation, rubric.name)
        return decide(found, rubric, config, _pairs(used, scale), texts)
    left = audit.unlabelled(db, evaluation, rubric.name)
    return replace(
        decide(found, rubric, config, _pairs(used, scale), len(left)),
        holdout=people.unit[people.holdout].tolist(),
        holdout_left=left.unit[left.holdout].tolist(),
    )


def _pairs(rows: pd.DataFrame, scale: Scale) -> Pairs:
    return Pairs(rows.group, rows.low, rows.high, rows.score, scale)


def _measured(found: Trust, used: pd.DataFrame, rubric: Rubric) -> Trust:
    pairs = _pairs(used, rubric.scale)
    confusion, statistics = agreement.confusion(pairs), agreement.agreement(pairs)
    if not rubric.misleads:
        del statistics["distractor_precision"], statistics["distractor_recall"]
    best = agreement.best_threshold(_pairs(used[~used.holdout], rubric.scale))
    return replace(
        found,
        n=len(used),
        cases=used.case_id.nunique(),
        ranges=int((used.low != used.high).sum()),
        confusion=confusion,
        agreement=agreement.share_agreed(confusion, rubric.scale),
        alpha=statistics["alpha"].value,
        statistics=statistics,
        best_threshold=best[0] if best else None,
        best_threshold_kappa=best[1] if best else None,
    )


def _between_people(found: Trust, twice: pd.DataFrame, scale: Scale) -> Trust:
    """The second person stands in for the judge, so that the two figures can be compared."""
    second = twice.first_low.clip(twice.second_low, twice.second_high)
    pairs = Pairs(twice.case_id, twice.first_low, twice.first_high, second, scale)
    return replace(
        found,
        people_n=twice.text_key.nunique(),
        people_agreement=agreement.share_agreed(agreement.confusion(pairs), scale),
        people_alpha=agreement.alpha(pairs),
    )


def _fit_gain(rows: pd.DataFrame, rubric: Rubric) -> float | None:
    raw = _pairs(rows, rubric.scale)._replace(grades=rows.raw_score)
    return mapping.expected_gain(raw, rows.score, rubric.lowest_movable)


def _worst(judged: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """To abstain on a sentence is to let it pass."""
    low, high = judged.low.astype(int), judged.high.astype(int)
    grades = judged.score.astype("Int64").fillna(low.clip(lower=scale.passing)).astype(int)
    off = (grades - grades.clip(low, high)).abs()
    return judged.loc[
        off[off > 0].sort_values(ascending=False, kind="stable").index[:DISAGREEMENTS]
    ]


def _corrected(found: Trust, cases: pd.DataFrame, rubric: Rubric) -> Trust:
    empty, said, grades = cases["items"] == 0, cases.label, cases.grade
    if rubric.empty_grade:
        value = rubric.scale.level(rubric.empty_grade).value
        said, grades = said.mask(empty, value), grades.mask(empty, value)
    # Any guess will do for a case that the judge failed on: the labels correct it like the rest.
    grades = grades.fillna(grades.mean()).fillna(0)
    groups, random = conversations(cases.conversation_id), cases.random.to_numpy(bool)
    counted = cases.draw[random & ~empty]
    found = replace(found, random_cases=len(counted), random_conversations=counted.nunique())
    if found.random_conversations >= CASES_FOR_MEAN:
        order = np.argsort(~random, kind="stable")
        mean = ppi.corrected_mean(
            said[random], grades[random], grades[~random], rubric.scale.bounds, among(groups, order)
        )
        found = replace(
            found, corrected_mean=mean.value, corrected_low=mean.low, corrected_high=mean.high
        )
    return found
