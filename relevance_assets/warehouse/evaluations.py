"""Evaluations and baselines: saving them, and finding them again."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import date, datetime
from typing import Any

import pandas as pd

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, Witness, now
from relevance_assets.rubrics import rubric_of
from relevance_assets.warehouse.database import Database

COMPLETE = "stage = 'complete'"
# What the system really did. An experiment or a gate's candidate may never have been released.
# Of a day that was run again, only the last evaluation counts.
HISTORY = "evaluation_id IN (SELECT evaluation_id FROM evaluations WHERE in_history)"
TIME = "coalesce(day, created_at)"  # as Evaluation.time
_REAL = f"{COMPLETE} AND NOT experiment AND dataset = $dataset"


@dataclass(frozen=True)
class Pin:
    dataset: str
    evaluation_id: str
    name: str | None
    pinned_at: datetime
    reason: str
    current: bool


def save(db: Database, evaluation: Evaluation) -> Evaluation:
    db.replace("evaluations", evaluation.evaluation_id, [asdict(evaluation)])
    return evaluation


def select(
    db: Database, where: str, limit: int | None = None, by: str = "created_at", **values: Any
) -> list[Evaluation]:
    """Newest first. With `by=TIME`, an evaluation of a day is as old as that day."""
    order = f"ORDER BY {by} DESC, created_at DESC"
    sql = f"FROM internal.evaluations WHERE {where} {order} LIMIT $limit"
    return [Evaluation(**row) for row in db.rows(sql, limit=limit, **values)]


def newest(db: Database, where: str, **values: Any) -> Evaluation | None:
    return next(iter(select(db, where, 1, **values)), None)


def get(db: Database, evaluation_id: str | None) -> Evaluation:
    found = stored(db, evaluation_id)
    assert found is not None, evaluation_id
    return found


def stored(db: Database, evaluation_id: str | None) -> Evaluation | None:
    rows = db.rows("FROM internal.evaluations WHERE evaluation_id = $id", id=evaluation_id)
    return Evaluation(**rows[0]) if rows else None


def everything(db: Database) -> list[Evaluation]:
    """Newest first, the unfinished ones too."""
    return select(db, "true", by=TIME)


def undecided(db: Database) -> list[Evaluation]:
    """Those that a release made which stored no findings."""
    return select(db, f"{COMPLETE} AND settings IS NULL")


def started_by(db: Database, dataset: str, run_id: str) -> Evaluation | None:
    where = "dataset = $dataset AND run_id = $run AND stage = 'started'"
    return newest(db, where, dataset=dataset, run=run_id)


def last_path(db: Database, dataset: str) -> str | None:
    """The file of a dataset that relevance.toml does not name."""
    where = "dataset = $dataset AND stage NOT IN ('started', 'probed')"
    found = newest(db, where, dataset=dataset)
    return found.dataset_path if found else None


def latest_of_own_outputs(db: Database, dataset: str) -> Evaluation | None:
    """The last one made, of whichever day, that judged the dataset's own file or system."""
    return newest(db, f"{_REAL} AND outputs_from IS NULL", dataset=dataset)


def latest(db: Database, dataset: str, day: date | None = None) -> Evaluation | None:
    """The last complete evaluation that was no experiment: of this day, or else of the newest."""
    where = f"{_REAL} AND ($day IS NULL OR day = $day)"
    return newest(db, where, by=TIME, dataset=dataset, day=day)


def history_ids(db: Database) -> set[str]:
    sql = "SELECT evaluation_id FROM evaluations WHERE in_history"
    return {evaluation_id for (evaluation_id,) in db.execute(sql).fetchall()}


def find(db: Database, reference: str | None, dataset: str | None = None) -> Evaluation:
    """A complete evaluation by its id, name or day; one used twice means the later.

    With no reference, the last one made.
    """
    found = select(
        db,
        f"""{COMPLETE} AND ($dataset IS NULL OR dataset = $dataset)
        AND ($reference IS NULL OR $reference IN (evaluation_id, name)
            OR $reference = day::VARCHAR AND NOT (experiment OR gated))""",
        1 if reference is None else None,
        dataset=dataset,
        reference=reference,
    )
    of = f" of dataset {dataset}" if dataset else ""
    if not found and reference is None:
        raise RelevanceError(f"There is no evaluation{of} yet. Start with: relevance run")
    if not found:
        raise RelevanceError(
            f"No evaluation{of} has the id or name {reference!r}. List them with: relevance list"
        )
    if len(datasets := sorted({evaluation.dataset for evaluation in found})) > 1:
        raise RelevanceError(
            f"{reference!r} names evaluations of {' and '.join(datasets)}. Add --dataset."
        )
    return found[0]


def datasets(db: Database) -> list[str]:
    rows = db.rows("SELECT DISTINCT dataset FROM evaluations ORDER BY dataset")
    return [row["dataset"] for row in rows]


def baseline(db: Database, dataset: str) -> Evaluation | None:
    pinned = db.value(
        "SELECT evaluation_id FROM baselines WHERE current AND dataset = $d", d=dataset
    )
    return pinned and get(db, pinned)


def pins(db: Database, dataset: str | None = None) -> list[Pin]:
    """Every baseline that has been pinned, the newest first."""
    rows = db.rows(
        """SELECT b.dataset, evaluation_id, name, pinned_at, b.reason, current
        FROM baselines b JOIN internal.evaluations USING (evaluation_id)
        WHERE $dataset IS NULL OR b.dataset = $dataset ORDER BY b.dataset, pinned_at DESC""",
        dataset=dataset,
    )
    return [Pin(**row) for row in rows]


def pin(db: Database, evaluation: Evaluation, reason: str, *, by_hand: bool = True) -> None:
    row = {"dataset": evaluation.dataset, "evaluation_id": evaluation.evaluation_id}
    db.insert("baselines", [{**row, "pinned_at": now(), "reason": reason, "by_hand": by_hand}])


def was_pinned_by_hand(db: Database, evaluation: Evaluation) -> bool:
    """An import brings evaluations without their pins, and then these count as chosen."""
    sql = "SELECT bool_or(by_hand) FROM internal.baselines WHERE evaluation_id = $id"
    return db.value(sql, id=evaluation.evaluation_id) is not False


def since_baseline(db: Database, evaluation: Evaluation) -> list[Evaluation]:
    """The evaluation's baseline, and the real evaluations between the two. Oldest first."""
    return select(
        db,
        f"""{COMPLETE} AND dataset = $dataset AND (evaluation_id = $baseline
            OR NOT experiment AND created_at < $until AND created_at > (
                SELECT created_at FROM internal.evaluations WHERE evaluation_id = $baseline))""",
        dataset=evaluation.dataset,
        baseline=evaluation.baseline_id,
        until=evaluation.created_at,
    )[::-1]


def save_judges(db: Database, evaluation: Evaluation) -> None:
    """The judge's version as rows, since reading JSON in SQL takes an extension."""
    versions = dict(evaluation.version.items())
    rows = [
        {
            "rubric": rubric,
            "version_id": version.id,
            "raw_version_id": version.raw_id,
            "mapping": rubric_of(version).scale.moves(version.mapping) if version.mapping else None,
            "epoch": evaluation.epochs.get(rubric, 0),
            "model": version.model,
            "model_version": version.model_version,
            "prompt_version": version.prompt_version,
            "prompt": None if version.embedded else version.prompt,
        }
        for rubric, version in versions.items()
    ]
    db.replace("judges", evaluation.evaluation_id, rows)


def last_epochs(db: Database) -> dict[str, int]:
    """For each model at an endpoint, the highest epoch that an evaluation has had."""
    sql = "SELECT model, max(epoch) FROM internal.judges WHERE epoch > 0 GROUP BY model"
    return dict(db.execute(sql).fetchall())


def witnesses(db: Database) -> list[Witness]:
    """Verdicts that a ledger must hold if its epochs are those of these evaluations.

    They are the newest of each baseline in force, or in an epoch without one, of its first
    evaluation. So a backup of the ledger serves as long as it is no older than the baselines.
    """
    rows = db.execute(
        """WITH judged AS (
            SELECT evaluation_id, rubric, model, epoch, created_at,
                evaluation_id IN (SELECT evaluation_id FROM baselines WHERE current) AS pinned
            FROM internal.judges JOIN internal.evaluations USING (evaluation_id)
            WHERE epoch > 0 AND scored > 0 AND stage IN ('validated', 'measured', 'complete')),
        chosen AS (
            FROM judged QUALIFY pinned
                OR rank() OVER (PARTITION BY model, epoch ORDER BY pinned DESC, created_at) = 1)
        SELECT model, epoch, arg_max(request_key, judged_at), max(judged_at)
        FROM chosen JOIN internal.scores USING (evaluation_id, rubric)
        JOIN internal.judgments USING (judgment_id)
        WHERE request_key IS NOT NULL AND status <> 'failed'
        GROUP BY evaluation_id, model, epoch"""
    )
    return [Witness(*row) for row in rows.fetchall()]


def holders(
    db: Database, dataset: str, judgment_ids: Collection[str], preferred: Collection[str]
) -> set[str]:
    """For each judgment, one evaluation that holds it: a preferred one, or else the newest."""
    rows = db.rows(
        """SELECT DISTINCT
            arg_max(evaluation_id, (list_contains($preferred, evaluation_id), created_at))
            AS evaluation_id
        FROM internal.scores JOIN internal.evaluations USING (evaluation_id)
        WHERE dataset = $dataset AND judgment_id IN (SELECT unnest($ids::VARCHAR[]))
        GROUP BY judgment_id""",
        preferred=sorted(preferred),
        dataset=dataset,
        ids=list(judgment_ids),
    )
    return {row["evaluation_id"] for row in rows}


def score_table(db: Database, evaluation_id: str) -> pd.DataFrame:
    return db.frame(
        "FROM validated_scores WHERE evaluation_id = $id ORDER BY case_id, rank NULLS FIRST",
        id=evaluation_id,
    )


def all_scores(db: Database, evaluation_id: str) -> pd.DataFrame:
    return db.frame(
        "FROM scores WHERE evaluation_id = $id ORDER BY case_id, rubric, rank", id=evaluation_id
    )


def metric_table(db: Database, evaluation_id: str) -> pd.DataFrame:
    return db.frame("FROM case_metrics WHERE evaluation_id = $id", id=evaluation_id)
