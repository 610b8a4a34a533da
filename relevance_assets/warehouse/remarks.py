"""What people last said of some texts: their labels, settlements, objections and notes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.rubrics import rubrics_of
from relevance_assets.warehouse.database import Database


@dataclass(frozen=True)
class Remark:
    reviewer: str | None
    low: int | None  # None for a note alone
    high: int | None
    note: str | None
    settles: bool
    is_objection: bool


def of_texts(db: Database, dataset: str, text_keys: Sequence[str]) -> dict[str, list[Remark]]:
    """The oldest first. Any key may be looked up in the result."""
    found = defaultdict(list)
    for row in db.rows(
        """SELECT text_key, reviewer, if(standing, label_low, NULL) AS low,
            if(standing, label_high, NULL) AS high, note, settles,
            source = 'objection' AS is_objection
        FROM (
            FROM all_labels
            WHERE dataset = $dataset AND source <> 'dataset' AND text_key IN $keys::VARCHAR[]
            QUALIFY row_number() OVER (
                PARTITION BY text_key, source = 'objection', settles, lower(reviewer)
                ORDER BY standing DESC, created_at DESC, label_id) = 1)
        WHERE standing OR note NOT NULL ORDER BY created_at""",
        dataset=dataset,
        keys=list(text_keys),
    ):
        found[row.pop("text_key")].append(Remark(**row))
    return found


def objected_cases(db: Database, evaluation: Evaluation) -> list[str]:
    """Those with a text whose grade somebody has objected to, in this or another evaluation."""
    texts = db.execute("SELECT text_key FROM internal.labels WHERE source = 'objection'").fetchall()
    if not texts:
        return []  # the usual case, and the view is slow to plan
    found = db.execute(
        """SELECT DISTINCT case_id FROM internal.items WHERE snapshot_id = $snapshot
        AND cut_id IN $cuts::VARCHAR[] AND text_key IN (
            SELECT text_key FROM all_labels WHERE dataset = $dataset AND standing
                AND source = 'objection' AND text_key IN $keys::VARCHAR[])""",
        snapshot=evaluation.snapshot_id,
        cuts=[rubric.cut_id for rubric in rubrics_of(evaluation.version).values()],
        dataset=evaluation.dataset,
        keys=[key for (key,) in texts],
    )
    return [case_id for (case_id,) in found.fetchall()]
