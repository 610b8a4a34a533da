"""The review queue: which items await a person, why, and who is at work on each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from relevance_assets.config.policy import AnswersConfig
from relevance_assets.domain.evaluations import Evaluation, now
from relevance_assets.domain.review import ReviewSource
from relevance_assets.domain.verdicts import AMBIGUOUS
from relevance_assets.rubrics import rubrics_of
from relevance_assets.warehouse import audit
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.labels import DRAWS, OPINIONS, SCORES, values_of

NEAR = 0.25  # of a scale's range: one point of 1 to 5. A grade further from its label is off it
FIRM = 3  # the first items on a person's page, which nobody else is ever given
SPREAD = 5  # a case's items are dealt among those of this many cases
SKIPPED_FOR = timedelta(days=7)  # how long the audit does not count on a skipped item

_HAS_THRESHOLD = "list_contains($thresholded::VARCHAR[], rubric)"
_AMBIGUOUS = f"normalized_score BETWEEN {AMBIGUOUS[0]} AND {AMBIGUOUS[1]}"
_BELOW = f"{_HAS_THRESHOLD} AND score < $threshold AND NOT ($high_risk AND {_AMBIGUOUS})"
# One entry for each `Reason` but the audit, null where it does not hold. `low` and `high` are the
# label that the evaluation's own file gave.
_REASONS = f"""[
    if(($high_risk OR $review_ambiguous) AND {_HAS_THRESHOLD} AND {_AMBIGUOUS}, 'ambiguous', NULL),
    if($review_below AND {_BELOW}, 'below_threshold', NULL),
    if(greatest(worth[low] - worth[score], worth[score] - worth[high]) > {NEAR} + 1e-9,
        'off_label', NULL),
    if(text_key IN (SELECT unnest($evidence::VARCHAR[])), 'gold_evidence', NULL),
    if(uncertain, 'uncertain', NULL),
    if(status = 'failed', 'failed', NULL)]"""
# Each text's turn, which must not show why it is queued. The audit's cases keep their order, so
# that any start is a random sample, and the others fall between them by lot. A case's items are
# spread out, or a flagged one would stand alone between whole cases.
_TURNS = f"""(
    WITH texts AS (
        SELECT text_key, bool_or(reason = 'audit') AS audit,
            first(draw ORDER BY reason <> 'audit', draw) AS draw
        FROM internal.review_queue JOIN {DRAWS} USING (case_id)
        WHERE evaluation_id = $id AND ($rubric IS NULL OR rubric = $rubric) GROUP BY text_key),
    audited AS (
        SELECT draw, row_number() OVER (ORDER BY draw) AS place
        FROM texts WHERE audit GROUP BY draw)
    SELECT text_key, ('0x' || right(draw, 6))::INTEGER / 16 ** 6 AS lot,
        coalesce(place, lot * (SELECT count(*) + 1 FROM audited))
            + {SPREAD} * (row_number() OVER (PARTITION BY draw ORDER BY text_key) - 1)
                / count(*) OVER (PARTITION BY draw) AS turn
    FROM texts LEFT JOIN audited USING (draw))"""
# The queue's rows that this person could label. `room` is how many more labels a text needs.
_WANTED = f"""(
    SELECT q.*, 1 + (('0x' || right(text_key, 4))::INTEGER < $overlap * 65536)::INTEGER
        - coalesce(labels, 0) AS room
    FROM internal.review_queue q LEFT JOIN (
        SELECT text_key, count(*) AS labels, bool_or(person = lower($reviewer)) AS own
        FROM {OPINIONS} GROUP BY text_key) USING (text_key)
    WHERE evaluation_id = $id AND room > 0 AND own IS NOT TRUE)"""
# The claims in force. One ends when its holder has labelled the text.
_CLAIMS = f"""(
    FROM internal.review_claims ANTI JOIN {OPINIONS} USING (text_key, person)
    WHERE dataset = $dataset AND expires_at > $now AND person <> '{audit.NOBODY}')"""


@dataclass(frozen=True)
class Asker:
    """Who wants items, and which."""

    reviewer: str
    overlap: float = 0  # the share of texts that two people are to label
    rubric: str | None = None
    reason: str | None = None
    skipped: Sequence[str] = ()  # text keys
    showing: str | None = None  # the text on their screen, which stays while it needs a label


class Queued(NamedTuple):
    text_key: str
    source: ReviewSource


class Counts(NamedTuple):
    """Texts that wait for a person."""

    chosen: int  # of the rubric and reason that they asked for
    by_rubric: dict[str, int]


def store_hard_items(
    db: Database, evaluation: Evaluation, answers: AnswersConfig, evidence: Sequence[str]
) -> None:
    """`evidence` holds the text keys of the low-graded passages that gold answers rest on."""
    scales = {name: rubric.scale for name, rubric in rubrics_of(evaluation.version).items()}
    db.replace("review_queue", evaluation.evaluation_id, [])
    db.execute(
        f"""INSERT INTO internal.review_queue BY NAME
        WITH scales AS (SELECT unnest($rubrics) AS rubric, unnest($worths::DOUBLE[][]) AS worth)
        FROM (
            SELECT evaluation_id, case_id, rubric, item_id, passage_id, rank, text_key,
                unnest({_REASONS}) AS reason
            FROM {SCORES} JOIN scales USING (rubric))
        WHERE reason IS NOT NULL""",
        rubrics=list(scales),
        worths=[[scale.normalized(grade) for grade in scale.grades] for scale in scales.values()],
        review_below=answers.action == "review",
        review_ambiguous=answers.review_ambiguous,
        evidence=list(evidence),
        **_passing(evaluation, answers.threshold),
    )


def below(db: Database, evaluation: Evaluation, threshold: int) -> list[str]:
    """The cases whose answers fail, worst first. At high risk an ambiguous one does not."""
    rows = db.execute(
        f"SELECT case_id FROM {SCORES} WHERE {_BELOW} ORDER BY score, case_id",
        **_passing(evaluation, threshold),
    )
    return [case_id for (case_id,) in rows.fetchall()]


def low_passages(
    db: Database, evaluation: Evaluation, rubric: str, grade: int
) -> Iterator[tuple[Any, ...]]:
    """Those below this grade: text key, id, text, the gold answer, and all the case's ids."""
    found = db.execute(
        f"""WITH ranked AS (
            SELECT case_id, list(passage_id ORDER BY rank) AS ids FROM internal.passages
            WHERE snapshot_id = $snapshot GROUP BY case_id)
        SELECT s.text_key, passage_id, t.text, g.text, ids FROM {SCORES} s
        JOIN internal.passages p USING (snapshot_id, case_id, passage_id)
        JOIN internal.cases USING (snapshot_id, case_id) JOIN ranked USING (case_id)
        JOIN internal.texts t ON t.text_id = p.text_id
        JOIN internal.texts g ON g.text_id = gold_answer_id
        WHERE rubric = $rubric AND score < $grade""",
        rubric=rubric,
        grade=grade,
        **values_of(evaluation),
    )
    return iter(found.fetchone, None)


def counts(db: Database, evaluation: Evaluation, asker: Asker) -> Counts:
    rows = db.execute(
        f"""SELECT rubric, count(DISTINCT text_key) FROM {_WANTED}
        WHERE $reason IS NULL OR reason = $reason GROUP BY ROLLUP (rubric) ORDER BY ALL""",
        reason=asker.reason,
        **_asking(evaluation, asker),
    )
    found = dict(rows.fetchall())
    return Counts(found.get(asker.rubric, 0), {name: n for name, n in found.items() if name})


def waiting(db: Database, evaluation: Evaluation, asker: Asker) -> list[Queued]:
    """All that this person could label, whoever else has it in hand."""
    return _waiting(db, evaluation, asker, None, respecting="none")


def claim_for_sheet(
    db: Database, evaluation: Evaluation, asker: Asker, limit: int, until: datetime
) -> list[Queued]:
    """What their earlier sheets hold comes first, and is this sheet's from now on."""
    found = _waiting(db, evaluation, asker, limit, respecting="all", for_sheet=True)
    keys = [one.text_key for one in found]
    db.execute(
        """DELETE FROM internal.review_claims WHERE dataset = $dataset AND place IS NULL
            AND person = lower($reviewer) AND list_contains($keys::VARCHAR[], text_key)""",
        dataset=evaluation.dataset,
        reviewer=asker.reviewer,
        keys=keys,
    )
    _claim(db, evaluation.dataset, asker.reviewer, keys, until, on_page=False)
    return found


def claim_for_page(
    db: Database, evaluation: Evaluation, asker: Asker, limit: int, period: timedelta
) -> list[Queued]:
    """In place of what their page held. With nothing free, they get some of another's reserve."""
    skip(db, evaluation, asker.skipped)
    found = _waiting(db, evaluation, asker, limit, respecting="all")
    taken: list[Queued] = []
    if not found:
        found = taken = _waiting(db, evaluation, asker, FIRM, respecting="firm")
    db.execute(
        f"""DELETE FROM internal.review_claims WHERE expires_at < $now OR (dataset = $dataset AND (
            (person = lower($reviewer) AND place IS NOT NULL)
            OR (place > {FIRM} AND list_contains($taken::VARCHAR[], text_key))))""",
        now=now(),
        taken=[one.text_key for one in taken] + [asker.showing],
        dataset=evaluation.dataset,
        reviewer=asker.reviewer,
    )
    keys = [one.text_key for one in found]
    _claim(db, evaluation.dataset, asker.reviewer, keys, now() + period, on_page=True)
    return found


def release_page(db: Database, reviewer: str) -> None:
    db.execute(
        "DELETE FROM internal.review_claims WHERE person = lower($reviewer) AND place IS NOT NULL",
        reviewer=reviewer,
    )


def held_in_sheets(db: Database, dataset: str) -> dict[str, int]:
    """By person, in lower case: how many items their sheets hold that they have yet to label."""
    rows = db.execute(
        f"""SELECT person, count(DISTINCT text_key) FROM {_CLAIMS} WHERE place IS NULL
        GROUP BY person ORDER BY person""",
        dataset=dataset,
        now=now(),
    )
    return dict(rows.fetchall())


def release_sheets(db: Database, dataset: str, person: str) -> int:
    """Returns how many items this person's sheets held. The sheets can still be imported."""
    person = db.value("SELECT lower($name)", name=person)
    held = held_in_sheets(db, dataset).get(person, 0)
    db.execute(
        """DELETE FROM internal.review_claims
        WHERE dataset = $dataset AND person = $person AND place IS NULL""",
        dataset=dataset,
        person=person,
    )
    return held


def release_sheet(db: Database, dataset: str, until: datetime) -> None:
    """One sheet's claims, known by when they end: its rows may come back under another name."""
    sql = "DELETE FROM internal.review_claims WHERE dataset = $dataset AND expires_at = $until"
    db.execute(sql, dataset=dataset, until=until)


def skip(db: Database, evaluation: Evaluation, text_keys: Sequence[str]) -> None:
    """These stay in the queue, but where the audit needed them it draws others as well."""
    if not text_keys:
        return
    new = db.execute(
        """SELECT DISTINCT text_key, rubric FROM internal.review_queue ANTI JOIN (
            FROM internal.review_claims
            WHERE dataset = $dataset AND person = $nobody AND expires_at > $now) USING (text_key)
        WHERE evaluation_id = $id AND list_contains($keys::VARCHAR[], text_key)""",
        dataset=evaluation.dataset,
        id=evaluation.evaluation_id,
        nobody=audit.NOBODY,
        now=now(),
        keys=list(text_keys),
    )
    if rubrics := dict(new.fetchall()):
        _claim(db, evaluation.dataset, audit.NOBODY, [*rubrics], now() + SKIPPED_FOR, on_page=False)
        audit.make_up_for_skips(db, evaluation, set(rubrics.values()))


def _waiting(
    db: Database,
    evaluation: Evaluation,
    asker: Asker,
    limit: int | None,
    *,
    respecting: Literal["none", "all", "firm"],
    for_sheet: bool = False,
) -> list[Queued]:
    """Each text once, in its turn, after what is on this person's page or else in their sheets.

    `respecting` says which of other people's claims keep a text from them: `firm` is all but the
    pages' reserves.
    """
    rows = db.execute(
        f"""WITH claims AS (
            SELECT *, person = lower($reviewer) AS own,
                NOT own AND CASE $respecting WHEN 'none' THEN false WHEN 'all' THEN true
                    WHEN 'firm' THEN coalesce(place, 0) <= {FIRM}
                END AS respected
            FROM {_CLAIMS}),
        held AS (
            SELECT text_key, count(DISTINCT person) FILTER (respected) AS holders,
                min(coalesce(place, 0)) FILTER (
                    own AND (place IS NULL) = $for_sheet AND $limit IS NOT NULL) AS own_place
            FROM claims GROUP BY text_key)
        SELECT text_key, if(reason = 'audit', 'audit', 'flagged') AS source
        FROM {_WANTED} JOIN {_TURNS} USING (text_key) LEFT JOIN held USING (text_key)
        WHERE (text_key = $showing OR coalesce(holders, 0) < room)
            AND ($reason IS NULL OR reason = $reason) AND ($rubric IS NULL OR rubric = $rubric)
            AND NOT list_contains($skipped::VARCHAR[], text_key)
        QUALIFY row_number() OVER (PARTITION BY text_key ORDER BY reason <> 'audit') = 1
        ORDER BY text_key = $showing DESC, own_place NULLS LAST, turn, text_key
        LIMIT $limit""",
        snapshot=evaluation.snapshot_id,
        rubric=asker.rubric,
        reason=asker.reason,
        skipped=list(asker.skipped),
        showing=asker.showing or "",
        limit=limit,
        respecting=respecting,
        for_sheet=for_sheet,
        now=now(),
        **_asking(evaluation, asker),
    )
    return [Queued(*row) for row in rows.fetchall()]


def _claim(
    db: Database,
    dataset: str,
    reviewer: str,
    text_keys: Sequence[str],
    until: datetime,
    *,
    on_page: bool,
) -> None:
    db.execute(
        """INSERT INTO internal.review_claims
        SELECT $dataset, text_key, lower($reviewer), if($on_page, place, NULL), $until
        FROM unnest($keys::VARCHAR[]) WITH ORDINALITY listed(text_key, place)""",
        dataset=dataset,
        reviewer=reviewer,
        keys=list(text_keys),
        on_page=on_page,
        until=until,
    )


def _passing(evaluation: Evaluation, threshold: int) -> dict[str, Any]:
    rubrics = rubrics_of(evaluation.version).values()
    return values_of(evaluation) | {
        "thresholded": [rubric.name for rubric in rubrics if rubric.threshold_key],
        "threshold": threshold,
        "high_risk": evaluation.version.high_risk,
    }


def _asking(evaluation: Evaluation, asker: Asker) -> dict[str, Any]:
    return {
        "id": evaluation.evaluation_id,
        "dataset": evaluation.dataset,
        "reviewer": asker.reviewer,
        "overlap": asker.overlap,
    }
