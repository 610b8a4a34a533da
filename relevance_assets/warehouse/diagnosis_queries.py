"""Stored diagnoses, read back for the list of things to fix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.diagnoses import diagnosed, words

MOST_GROUPS = 2_000  # the largest ones are looked at
_CASES = "(FROM internal.cases WHERE snapshot_id = $snapshot)"
_OWN = "(FROM internal.diagnoses WHERE evaluation_id = $id)"
# The thing to fix that a diagnosis is listed under, unless another fault caused it.
_KIND = """CASE WHEN never_found THEN 'never_found' WHEN found_by NOT NULL THEN 'lost_evidence'
    WHEN rubric IS NULL THEN 'no_output' ELSE coalesce(fault, 'rubric') END"""
_TAGS = f"""SELECT case_id, position, unnest(map_keys(tags)) AS tag,
    unnest(map_values(tags)) AS value FROM {_CASES}"""
_WORDS = f"""SELECT case_id, position, NULL::VARCHAR AS tag,
    unnest({words("left(text, 500)")}) AS value
    FROM {_CASES} JOIN internal.texts ON text_id = query_id"""


@dataclass(frozen=True)
class Group:
    """The cases with one value of a tag, or whose queries have one word."""

    tag: str | None
    value: str
    cases: int
    failing: int
    examples: list[str]  # the first that fail


def rows(db: Database, evaluation: Evaluation) -> pd.DataFrame:
    """In the dataset's order, with each case's key, which pairs it across evaluations."""
    return db.frame(
        f"""SELECT d.* EXCLUDE (evaluation_id), case_key, {_KIND} AS kind
        FROM {_OWN} d JOIN {_CASES} USING (case_id) ORDER BY position, fault, rubric""",
        id=evaluation.evaluation_id,
        snapshot=evaluation.snapshot_id,
    )


def cases_of_kind(db: Database, evaluation: Evaluation, kind: str, rubric: str | None) -> list[str]:
    found = db.execute(
        f"""SELECT case_id FROM {_OWN}
        WHERE caused_by IS NULL AND {_KIND} = $kind AND ($rubric IS NULL OR rubric = $rubric)""",
        id=evaluation.evaluation_id,
        kind=kind,
        rubric=rubric,
    )
    return [case_id for (case_id,) in found.fetchall()]


def failing_in_group(
    db: Database, evaluation: Evaluation, tag: str | None, value: str
) -> list[str]:
    found = db.execute(
        f"""SELECT case_id FROM ({_WORDS if tag is None else _TAGS})
        SEMI JOIN {_OWN} USING (case_id) WHERE tag IS NOT DISTINCT FROM $tag AND value = $value""",
        id=evaluation.evaluation_id,
        snapshot=evaluation.snapshot_id,
        tag=tag,
        value=value,
    )
    return [case_id for (case_id,) in found.fetchall()]


def read_again(db: Database, evaluation: Evaluation, snapshot_id: str) -> pd.DataFrame:
    """As `rows`, from its own scores of earlier outputs, for the cases that fail now and differ."""
    assert evaluation.threshold is not None
    found = db.execute(
        f"""SELECT case_id, case_key FROM (FROM internal.cases WHERE snapshot_id = $earlier)
        ANTI JOIN {_CASES} USING (case_key, outputs_key)
        SEMI JOIN (FROM {_OWN} JOIN {_CASES} USING (case_id)) USING (query_id)""",
        id=evaluation.evaluation_id,
        snapshot=evaluation.snapshot_id,
        earlier=snapshot_id,
    )
    keys, reading = dict(found.fetchall()), replace(evaluation, snapshot_id=snapshot_id)
    again = diagnosed(db, reading, evaluation.threshold, list(keys)) if keys else ()
    return pd.DataFrame(
        [(keys[case_id], one.fault, one.rubric, one.caused_by) for case_id, one in again],
        columns=["case_key", "fault", "rubric", "caused_by"],
    )


def shared_keys(db: Database, evaluation: Evaluation, baseline: Evaluation) -> pd.Series:
    """The cases that both have."""
    return db.frame(
        f"""SELECT case_key FROM {_CASES}
        INTERSECT SELECT case_key FROM internal.cases WHERE snapshot_id = $other""",
        snapshot=evaluation.snapshot_id,
        other=baseline.snapshot_id,
    )["case_key"]


def groups(db: Database, evaluation: Evaluation, fewest: int, *, by_words: bool) -> list[Group]:
    """Those with at least `fewest` cases."""
    found = db.rows(
        f"""SELECT tag, value, count(*) AS cases, count(fails) AS failing,
            coalesce(min_by(case_id, position, 5) FILTER (fails), []) AS examples
        FROM ({_WORDS if by_words else _TAGS})
        LEFT JOIN (SELECT DISTINCT case_id, true AS fails FROM {_OWN}) USING (case_id)
        WHERE coalesce(tag, '') NOT IN ('conversation_id', 'trace_id')
        GROUP BY tag, value HAVING cases >= $fewest
        ORDER BY cases DESC, tag, length(value) DESC, value LIMIT {MOST_GROUPS}""",
        id=evaluation.evaluation_id,
        snapshot=evaluation.snapshot_id,
        fewest=fewest,
    )
    return [Group(**row) for row in found]


def openings(db: Database, text_ids: Sequence[str], length: int) -> dict[str, str]:
    found = db.execute(
        """SELECT text_id, left(text, $length) FROM internal.texts
        WHERE text_id IN (SELECT unnest($ids::VARCHAR[]))""",
        ids=list(text_ids),
        length=length,
    )
    return dict(found.fetchall())
