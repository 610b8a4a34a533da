"""The items to plant faults in, and what each judge caught of them."""

from collections import defaultdict

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.evaluations import Evaluation, now
from relevance_assets.domain.proofs import Catch, Proof
from relevance_assets.rubrics import Item, Rubric
from relevance_assets.warehouse import snapshots
from relevance_assets.warehouse.database import Database


def graded_well(
    db: Database, evaluation_id: str, snapshot_id: str | None, rubric: Rubric, most_cases: int
) -> list[tuple[Item, int]]:
    """Items with their grades, of one case for each query. A grade by rule is not the judge's.

    A text's id is its hash, so the order is fair, and hardly moves as a dataset grows.
    """
    rows = db.rows(
        """SELECT case_id, list(item_id) AS items, list(score) AS grades
        FROM internal.scores JOIN internal.judgments USING (judgment_id)
        JOIN internal.cases USING (snapshot_id, case_id)
        WHERE evaluation_id = $id AND snapshot_id = $snapshot AND rubric = $rubric
            AND score >= $good AND request_key IS NOT NULL
        GROUP BY case_id, query_id
        QUALIFY row_number() OVER (PARTITION BY query_id ORDER BY case_id) = 1
        ORDER BY query_id LIMIT $most""",
        id=evaluation_id,
        snapshot=snapshot_id,
        rubric=rubric.name,
        good=rubric.scale.passing,
        most=most_cases,
    )
    grades = {row["case_id"]: dict(zip(row["items"], row["grades"], strict=True)) for row in rows}
    cases = {case.id: case for case in snapshots.load(db, snapshot_id, grades)}
    return [
        (item, own[item.id])
        for case_id, own in grades.items()
        for item in rubric.items(cases[case_id])
        if item.id in own
    ]


def save(db: Database, evaluation: Evaluation, rubric: RubricName, proof: Proof) -> None:
    """It belongs to the evaluation's judge, and outlives the evaluation."""
    judge = _judge(evaluation, rubric)
    db.execute(
        """DELETE FROM internal.planted_faults
        WHERE (dataset, rubric, version_id, epoch) = ($dataset, $rubric, $version_id, $epoch)""",
        **judge,
    )
    shared = judge | {"planted_in": evaluation.baseline_id, "planted_at": now()}
    rows = ({**shared, "position": at, **vars(one)} for at, one in enumerate(proof.catches))
    db.insert("planted_faults", rows)


def load(db: Database, evaluation: Evaluation) -> dict[RubricName, Proof]:
    """Those of the evaluation's judges, in the order of its rubrics."""
    found = defaultdict(list)
    for row in db.rows(
        """SELECT * EXCLUDE (planted_in, planted_at, position) FROM internal.planted_faults
        WHERE dataset = $dataset ORDER BY position""",
        dataset=evaluation.dataset,
    ):
        judge = tuple(row.pop(key) for key in ("dataset", "rubric", "version_id", "epoch"))
        found[judge].append(Catch(missed_ids=tuple(row.pop("missed_ids")), **row))
    own = {name: found[tuple(_judge(evaluation, name).values())] for name in evaluation.version}
    return {name: Proof(tuple(catches)) for name, catches in own.items() if catches}


def _judge(evaluation: Evaluation, rubric: RubricName) -> dict[str, object]:
    return {
        "dataset": evaluation.dataset,
        "rubric": rubric,
        "version_id": evaluation.version[rubric].id,
        "epoch": evaluation.epochs.get(rubric, 0),
    }
