"""Fits a judge to people's labels outside the holdout: a mapping of its grades, or its cuts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from relevance_assets.domain.versions import RubricVersion
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import Item, Rubric, rubric_of
from relevance_assets.rubrics.units import PASSAGE
from relevance_assets.stats import mapping
from relevance_assets.trust.candidates import Keys
from relevance_assets.trust.promotion_test import LabelledGrade, pairs_of

MOST_FOR_CUTS = 1000  # passages that the embedded judge reads again for their scores


class Fit(NamedTuple):
    """Of a mapping or of cuts, never of both."""

    keys: Keys
    labels: int  # how many it was fitted to
    moves: Mapping[str, str]  # the levels that count as others
    cuts: Sequence[float] = ()
    earlier_cuts: Sequence[float] = ()


def fit(
    project: Project, version: RubricVersion, rows: Sequence[tuple[Item, LabelledGrade]]
) -> Fit:
    """`rows` have the judge's own grades, before any mapping."""
    rubric = rubric_of(version)
    rows = [(item, graded) for item, graded in rows if graded.grade and not graded.by_rule]
    if has_cuts(version) and (cuts := _cuts(project, rubric, rows)):
        return cuts
    moves = rubric.scale.moves(fit_mapping(rubric, [graded for _, graded in rows]))
    if not moves:
        return Fit(without_mapping(project, rubric.name), len(rows), moves)
    named: JsonValue = {given: _plain(counted) for given, counted in moves.items()}
    keys: Keys = {("rubrics", rubric.name, "mapping"): named}
    keys["rubrics", rubric.name, "fitted_to"] = version.signature
    return Fit(keys, len(rows), moves)


def has_cuts(version: RubricVersion) -> bool:
    return version.embedded and rubric_of(version).unit is PASSAGE


def fit_mapping(rubric: Rubric, graded: Sequence[LabelledGrade]) -> tuple[int, ...]:
    return mapping.fit(pairs_of(graded, rubric.scale), rubric.lowest_movable)


def without_mapping(project: Project, rubric: str) -> Keys:
    own = project.config.rubrics.get(rubric)
    present = own.model_fields_set if own else set()
    return {("rubrics", rubric, key): None for key in ("mapping", "fitted_to") if key in present}


def _plain(level: str) -> str | int:
    return int(level) if level.isascii() and level.isdigit() else level


def _cuts(
    project: Project, rubric: Rubric, rows: Sequence[tuple[Item, LabelledGrade]]
) -> Fit | None:
    """The embedded judge grades a passage by a score, which is finer than any mapping of grades.

    None if its cuts decide too few of these passages.
    """
    from relevance_assets.embedded import EmbeddedJudge

    config, lowest = project.config.judge.embedded, rubric.lowest_movable
    rows = [(item, graded) for item, graded in rows if (graded.grade or 0) >= lowest]
    rows = rows[:: len(rows) // MOST_FOR_CUTS + 1]
    judge = EmbeddedJudge(config, project.root)
    scores, floors, decided = [], [], []
    for item, graded in rows:
        case, text = item.case, item.passage.text if item.passage else ""
        if read := judge.passage_score(case.query, text, case.gold_answer, history=case.history):
            scores.append(read[0])
            floors.append(read[1])
            decided.append(graded)
    if len(decided) < max(mapping.FEWEST_ITEMS, len(rows) / 2):
        return None
    labels = pairs_of(decided, rubric.scale).nearest
    cuts = mapping.fit_cuts(scores, floors, labels, config.passage_cuts, lowest)
    keys = without_mapping(project, rubric.name)
    keys["judge", "embedded", "passage_cuts"] = list(cuts)
    if config.answerable_cut is None:  # or answers, which are not being tested, would follow them
        keys["judge", "embedded", "answerable_cut"] = config.passage_cuts[1]
    return Fit(keys, len(decided), {}, cuts, config.passage_cuts)
