"""The audit: which cases are drawn for people to label, and which labels are a fair sample.

Cases are drawn in one random order, a conversation as a whole. The audit takes the first
`audit_cases`, and then more for as long as a use of the labels would lack some. Where only the
holdout lacks labels, or only the rest, it passes over the cases on the other side.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from relevance_assets.config.review import CalibrationConfig
from relevance_assets.domain.evaluations import Evaluation, now
from relevance_assets.domain.review import CASES_FOR_MEAN, FOR_FIT, FOR_TEST, MOST_SKIPPED
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.warehouse import calibration, digests
from relevance_assets.warehouse.calibration import SIDES
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.labels import CURRENT, DRAWS, FILE_LABELS, SCORES, values_of

NOBODY = ""  # a claim in this name marks a skipped item: it is offered still, but not counted on

# `low` is the label that the evaluation's own file gave. The audit doesn't ask for that again,
# though it moved to a later text.
_IS_ASKED = f"""status <> 'abstained' AND NOT ($by_people AND low IS NOT NULL)
    AND text_key NOT IN (SELECT text_key FROM {FILE_LABELS} WHERE labelled_by = 'people')"""


def draw(
    db: Database,
    evaluation: Evaluation,
    config: CalibrationConfig,
    further: Container[str] | None = None,
) -> None:
    """Store the audit's part of the queue. `further` limits which rubrics may draw more."""
    own = evaluation.evaluation_id
    db.execute(
        "DELETE FROM internal.review_queue WHERE evaluation_id = $id AND reason = 'audit'", id=own
    )
    first = _first_draws(db, evaluation, config.audit_cases)
    _queue(db, evaluation, list(product(evaluation.version, first)))
    names = [name for name in evaluation.version if further is None or name in further]
    _draw_further(db, evaluation, config, names)
    settings = config.model_dump()
    digests.record(db, own, digests.Inputs.of("audit", settings), settings)


def make_up_for_skips(db: Database, evaluation: Evaluation, rubrics: Iterable[str]) -> None:
    """Draw what these rubrics now lack, under the settings of the last `draw`."""
    if settings := digests.note(db, evaluation.evaluation_id, "audit"):
        _draw_further(db, evaluation, CalibrationConfig(**settings), rubrics)


def sample(db: Database, evaluation: Evaluation, rubric: Rubric, audit_cases: int) -> pd.DataFrame:
    """The rows of `calibration.drawn`, with two more columns.

    `random`: the case is in the sample for the corrected mean. `reached`: the audit has come to
    it, and so would have asked for its hard items too.
    """
    cases = calibration.drawn(db, evaluation, rubric)
    draws = _draws(cases)
    place = pd.Series(np.arange(len(draws)), draws.index)
    # The unbroken run from the start, since whatever left a case unlabelled may have to do with
    # its quality. The run forgives a case or two that a reviewer had to skip.
    random = draws.labelled & ((~draws.labelled).cumsum() <= MOST_SKIPPED)
    counted = place[random & draws.has_items]
    # How far the audit has come on each case's own side: in the holdout, or outside it.
    furthest = place.where(draws.audited, -1).groupby(draws.holdout).transform("max")
    last_unlabelled = place.where(~draws.labelled, -1).groupby(draws.holdout).transform("max")
    reached = (place <= furthest) | (last_unlabelled <= furthest)
    if len(counted) >= CASES_FOR_MEAN:
        # Cases that were drawn for one side alone would give that side too much weight.
        end = max(audit_cases - 1, counted.iloc[CASES_FOR_MEAN - 1], furthest.min())
        is_behind = (furthest < furthest.max()) & (last_unlabelled > end)
        if furthest.max() > end and is_behind.any():
            random &= place <= end
        reached |= random
    return cases.join(pd.DataFrame({"random": random, "reached": reached}), on="draw")


def reached_texts(cases: pd.DataFrame) -> set[str]:
    """Of a `sample`: the texts that were labelled for being hard, and count all the same."""
    return set(cases.picked[cases.reached].explode().dropna())


def unlabelled(db: Database, evaluation: Evaluation, rubric: str) -> pd.DataFrame:
    """The graded texts that the audit could still ask for, with their `unit` and `holdout`."""
    items = _items(db, evaluation, rubric)
    return items[items.graded & ~items.labelled].drop_duplicates("text_key")


def _first_draws(db: Database, evaluation: Evaluation, count: int) -> set[str]:
    """The first `count` of each rubric.

    A case that would add nothing to calibration, since the judge failed on it or it repeats a
    text, stays among them, but another is drawn as well.
    """
    found = db.execute(
        f"""WITH draws AS (SELECT *, dense_rank() OVER (ORDER BY draw) AS place FROM {DRAWS}),
        scored AS (
            SELECT rubric, hash(text_key) AS text, score IS NOT NULL AS graded, place
            FROM {SCORES} JOIN draws USING (case_id)),
        adding AS (
            SELECT DISTINCT rubric, min(place) AS place FROM scored WHERE graded
            GROUP BY rubric, text)
        SELECT draw FROM draws SEMI JOIN (
            SELECT place FROM (SELECT DISTINCT rubric, place FROM scored) drawn
            LEFT JOIN adding USING (rubric, place)
            QUALIFY count(adding.place) OVER (PARTITION BY drawn.rubric ORDER BY drawn.place
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) < $count) USING (place)""",
        count=count,
        **values_of(evaluation),
    )
    return {draw for (draw,) in found.fetchall()}


def _queue(db: Database, evaluation: Evaluation, chosen: Sequence[tuple[str, str]]) -> None:
    """Each is a rubric's name and a draw."""
    db.execute(
        f"""INSERT INTO internal.review_queue BY NAME
        SELECT evaluation_id, case_id, rubric, item_id, passage_id, rank, text_key,
            'audit' AS reason
        FROM {SCORES} JOIN {DRAWS} USING (case_id) SEMI JOIN (
            SELECT unnest($rubrics::VARCHAR[]) AS rubric, unnest($draws::VARCHAR[]) AS draw
        ) USING (rubric, draw) WHERE {_IS_ASKED}""",
        rubrics=[rubric for rubric, _ in chosen],
        draws=[draw for _, draw in chosen],
        **_asking(evaluation),
    )


def _draw_further(
    db: Database, evaluation: Evaluation, config: CalibrationConfig, names: Iterable[str]
) -> None:
    if not config.audit_cases:
        return
    rubrics = rubrics_of(evaluation.version)
    more = [(name, key) for name in names for key in _needed(db, evaluation, rubrics[name], config)]
    if more:
        _queue(db, evaluation, more)


def _needed(
    db: Database, evaluation: Evaluation, rubric: Rubric, config: CalibrationConfig
) -> Iterator[str]:
    """The draws that are needed even if all that is queued, and was not skipped, gets a label."""
    items = _items(db, evaluation, rubric.name)
    if items.queued.all():
        return
    cases = sample(db, evaluation, rubric, config.audit_cases)
    given = calibration.graded(db, evaluation, rubric.name)
    is_hard = given.picked & ~given.text_key.isin(reached_texts(cases))
    # A case that was begun is finished, and its labelled items stay, so that undo finds them.
    begun = set(items.draw[items.audited & ~items.queued])
    yield from begun
    queued = set(items.draw[items.queued]) | begun
    waiting = items[~items.labelled]
    usable = waiting[waiting.graded & ~waiting.skipped]
    expected = _Expected()
    expected.add(given[given.by_people & given.score.notna() & ~is_hard])
    expected.add(usable[usable.draw.isin(queued)])
    asked, skipped = set(waiting.draw), set(waiting.draw[waiting.skipped])
    rows_of, whole, gaps = usable.groupby("draw").indices, 0, 0
    for key, labelled, has_items, _, holdout in _draws(cases).itertuples():
        for_mean = whole < CASES_FOR_MEAN and gaps <= MOST_SKIPPED
        for_all = for_mean or len(expected.texts) < config.min_items
        if key in asked and key not in queued and (for_all or expected.lacks[holdout]):
            expected.add(usable.iloc[rows_of.get(key, [])])
            yield key
        is_whole = labelled or (key in asked and key not in skipped)
        whole += is_whole and has_items
        gaps += not is_whole


class _Expected:
    """The labels that will count."""

    def __init__(self) -> None:
        self.texts = set[str]()
        self._units = defaultdict[bool, list[str]](list)  # of each, by whether it is held out
        self.lacks = {True: True, False: True}  # likewise

    def add(self, rows: pd.DataFrame) -> None:
        for row in rows.itertuples():
            # A grade that a rule gave is not the judge's, so there is nothing to fit in it.
            if row.text_key not in self.texts and (row.holdout or not row.by_rule):
                self._units[row.holdout].append(row.unit)
            self.texts.add(row.text_key)
        for holdout, enough in ((True, FOR_TEST), (False, FOR_FIT)):
            self.lacks[holdout] = enough.missing(self._units[holdout]) > 0


def _draws(cases: pd.DataFrame) -> pd.DataFrame:
    """A conversation is labelled only once all of its turns are."""
    has_items = cases["items"] > 0
    turns = cases.assign(labelled=cases.label.notna() | ~has_items, has_items=has_items)
    rules = {"labelled": "all", "has_items": "any", "audited": "any", "holdout": "any"}
    return turns.groupby("draw").agg(rules)


def _items(db: Database, evaluation: Evaluation, rubric: str) -> pd.DataFrame:
    """All that the audit could ask for. A repeated text was `audited` in its first draw."""
    return db.frame(
        f"""SELECT draw, text_key, unit, holdout, score IS NOT NULL AS graded,
            request_key IS NULL AS by_rule, l.audited IS NOT NULL AS labelled,
            l.audited IS TRUE AND draw = min(draw) OVER (PARTITION BY text_key) AS audited,
            case_id IN (
                SELECT case_id FROM internal.review_queue
                WHERE evaluation_id = $id AND rubric = $rubric AND reason = 'audit') AS queued,
            text_key IN (
                SELECT text_key FROM internal.review_claims
                WHERE dataset = $dataset AND person = $nobody AND expires_at > $now) AS skipped
        FROM {SCORES} JOIN {DRAWS} USING (case_id) JOIN {SIDES} USING (case_id) LEFT JOIN (
            SELECT text_key, audited FROM {CURRENT}
            WHERE rubric = $rubric AND labelled_by = 'people' AND NOT objection) l USING (text_key)
        WHERE rubric = $rubric AND {_IS_ASKED} ORDER BY draw, case_id, text_key""",
        rubric=rubric,
        nobody=NOBODY,
        now=now(),
        **_asking(evaluation),
    )


def _asking(evaluation: Evaluation) -> dict[str, Any]:
    by_people = evaluation.labelled_by == "people"
    return values_of(evaluation) | {"dataset": evaluation.dataset, "by_people": by_people}
