"""Labels: every version of each, by the text that it judged, and the grades that they meet.

The view `all_labels` alone decides which label stands. The queries here select from it.
"""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from relevance_assets.domain.evaluations import Evaluation, now
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.warehouse import items, moved_labels
from relevance_assets.warehouse.database import Database

SCORED_ITEMS = """(
    SELECT s.*, i.text_key, i.low, i.high FROM internal.scores s
    JOIN internal.items i USING (snapshot_id, cut_id, case_id, item_id))"""
SCORES = f"""(
    FROM {SCORED_ITEMS} JOIN internal.judgments USING (judgment_id)
    WHERE evaluation_id = $id AND snapshot_id = $snapshot)"""
# A random order of conversations, the same in every evaluation. A case with none is its own.
DRAW = "sha256('audit ' || coalesce(conversation_id, case_id))"
DRAWS = f"(SELECT case_id, {DRAW} AS draw FROM internal.cases WHERE snapshot_id = $snapshot)"
PERSON = "lower(coalesce(reviewer, ''))"

# The standing labels of a dataset: its files', each reviewer's own, and the settlements.
FILE_LABELS = """(
    FROM internal.labels SEMI JOIN (
        FROM all_labels WHERE dataset = $dataset AND standing AND source = 'dataset')
    USING (label_id))"""
# Naming the reviewed texts spares the view the many that only a file labels.
_IS_REVIEWED = "text_key IN (SELECT text_key FROM internal.labels WHERE source <> 'dataset')"
_REVIEWS = f"""
    SELECT text_key, rubric, label_low AS low, label_high AS high, {PERSON} AS person, created_at
    FROM all_labels
    WHERE dataset = $dataset AND standing AND source IN ('audit', 'flagged') AND {_IS_REVIEWED}"""
OPINIONS = f"({_REVIEWS} AND NOT settles)"
SETTLEMENTS = f"({_REVIEWS} AND settles)"

# The one label of each text. `audited`: the random audit asked for it. `picked`: it is there only
# because the item looked hard, which a correction of people's label in the file is not.
# An objection is picked too, and since its author saw the grade, no audit may ever take it over.
CURRENT = f"""(
    SELECT label_id, text_key, rubric, case_id, label_low AS low, label_high AS high, labelled_by,
        source = 'audit' OR (source = 'flagged' AND in_audit) AS audited,
        source = 'objection' AS objection,
        objection OR (source = 'flagged' AND NOT in_audit AND NOT in_file) AS picked
    FROM (FROM all_labels WHERE dataset = $dataset AND current) LEFT JOIN (
        SELECT text_key, bool_or(source = 'audit' AND NOT settles) AS in_audit,
            bool_or(source = 'dataset' AND labelled_by = 'people') AS in_file
        FROM all_labels WHERE dataset = $dataset AND standing AND {_IS_REVIEWED} GROUP BY text_key)
    USING (text_key))"""


def values_of(evaluation: Evaluation) -> dict[str, Any]:
    """The values for `SCORES`."""
    return {"id": evaluation.evaluation_id, "snapshot": evaluation.snapshot_id}


def rubrics_by_people(db: Database, dataset: str) -> set[str]:
    """Those under which a person ever gave a label."""
    sql = "SELECT DISTINCT rubric FROM internal.labels WHERE dataset = $name AND labelled_by = $by"
    return {name for (name,) in db.execute(sql, name=dataset, by="people").fetchall()}


def any_reviewed(db: Database, dataset: str) -> bool:
    sql = "SELECT 1 FROM internal.labels WHERE dataset = $name AND source <> 'dataset' LIMIT 1"
    return bool(db.value(sql, name=dataset))


def any_of(db: Database, dataset: str, rubric: str) -> bool:
    """Whether a label was ever given, even one that no longer stands."""
    sql = "SELECT 1 FROM internal.labels WHERE dataset = $dataset AND rubric = $rubric LIMIT 1"
    return bool(db.value(sql, dataset=dataset, rubric=rubric))


def take_from(
    db: Database,
    dataset: str,
    snapshot_id: str,
    rubrics: Collection[Rubric],
    labelled_by: str,
    outputs_from: str | None = None,
) -> None:
    """Store what is new in a snapshot's labels. One that left its file is withdrawn.

    `outputs_from` names that file, unless it is the dataset's only one.
    """
    values = {"dataset": dataset, "now": now()}
    items.save(db, snapshot_id, rubrics)
    for rubric in rubrics:
        if rubric.unit.is_sentence:
            moved_labels.move(db, dataset, rubric)
    chosen = items.choice(snapshot_id, rubrics)
    # A label that stayed in its place while the text changed is still one label, not two.
    db.execute(
        f"""INSERT INTO internal.labels
        WITH new AS (FROM internal.items WHERE {items.CHOSEN})
        SELECT * REPLACE (uuid() AS label_id, NULL AS low, NULL AS high, NULL AS level,
            $now AS created_at)
        FROM {FILE_LABELS} old ANTI JOIN new USING (text_key)
        SEMI JOIN new kept ON (kept.rubric, kept.case_id, kept.item_id, kept.low, kept.high)
            = (old.rubric, old.case_id, old.item_id, old.low, old.high)
        WHERE outputs_from IS NOT DISTINCT FROM $outputs""",
        **chosen,
        outputs=outputs_from,
        **values,
    )
    db.execute(
        f"""INSERT INTO internal.labels BY NAME
        SELECT uuid() AS label_id, $dataset AS dataset, text_key, new.rubric, new.snapshot_id,
            new.case_id, new.item_id, new.passage_id, new.start_char, new.end_char, new.low,
            new.high, new.level,
            'dataset' AS source, $outputs AS outputs_from, $by AS labelled_by, $now AS created_at
        FROM (
            FROM internal.items WHERE {items.CHOSEN} QUALIFY row_number() OVER (
                PARTITION BY text_key ORDER BY low IS NULL, case_id, item_id) = 1) new
        LEFT JOIN {FILE_LABELS} old USING (text_key)
        WHERE CASE WHEN new.low IS NULL
            THEN old.low IS NOT NULL AND old.outputs_from IS NOT DISTINCT FROM $outputs
            ELSE (new.low, new.high, $by, new.case_id)
                IS DISTINCT FROM (old.low, old.high, old.labelled_by, old.case_id) END""",
        **chosen,
        by=labelled_by,
        outputs=outputs_from,
        **values,
    )
    if labelled_by == "model":  # said late, it holds for the labels of earlier outputs too
        db.execute(
            f"""INSERT INTO internal.labels
            SELECT * REPLACE (uuid() AS label_id, 'model' AS labelled_by, $now AS created_at)
            FROM {FILE_LABELS} WHERE labelled_by = 'people'""",
            **values,
        )


def pairs_of_people(db: Database, dataset: str, rubric: str) -> pd.DataFrame:
    """A row for each two people who labelled one text. Which of them is first means nothing."""
    return db.frame(
        f"""WITH said AS (FROM {OPINIONS} WHERE rubric = $rubric)
        SELECT text_key, c.case_id, a.low AS first_low, a.high AS first_high,
            b.low AS second_low, b.high AS second_high
        FROM said a JOIN said b USING (text_key) JOIN {CURRENT} c USING (text_key)
        WHERE a.person < b.person ORDER BY c.case_id, text_key, a.person, b.person""",
        dataset=dataset,
        rubric=rubric,
    )


def any_outside(db: Database, dataset: str, snapshot_ids: Sequence[str]) -> bool:
    """Whether a text that these snapshots lack was ever labelled. Far quicker than `current`."""
    sql = """SELECT 1 FROM internal.labels WHERE dataset = $dataset AND text_key NOT IN (
        SELECT text_key FROM internal.items WHERE list_contains($ids::VARCHAR[], snapshot_id))"""
    return bool(db.value(f"{sql} LIMIT 1", dataset=dataset, ids=list(snapshot_ids)))


def current(db: Database, dataset: str, outside: Sequence[str] = ()) -> pd.DataFrame:
    """The labels in force, and where each text is stored; but for texts in snapshots `outside`."""
    return db.frame(
        f"""SELECT c.*, snapshot_id, item_id, passage_id FROM {CURRENT} c
        JOIN internal.labels USING (label_id) WHERE c.text_key NOT IN (
            SELECT text_key FROM internal.items
            WHERE list_contains($outside::VARCHAR[], snapshot_id))
        ORDER BY c.case_id, c.text_key""",
        dataset=dataset,
        outside=list(outside),
    )


def rubrics(db: Database, evaluation: Evaluation) -> list[str]:
    """Those of an evaluation's rubrics that it has items of."""
    counts = items.count(db, evaluation.snapshot_id, rubrics_of(evaluation.version).values())
    return [name for name in evaluation.version if name in counts]


def judged_rubrics(db: Database) -> list[str]:
    """Those that any of the project's evaluations has scores of."""
    return [row["rubric"] for row in db.rows("SELECT DISTINCT rubric FROM internal.scores")]
