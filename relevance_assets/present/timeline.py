"""One case through a dataset's evaluations, and the requests and replies behind its grades."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import Metric
from relevance_assets.present import listing
from relevance_assets.rubrics import rubrics_of
from relevance_assets.warehouse import calls, evaluations, report_queries, results
from relevance_assets.warehouse.database import Database, Row

WINDOW = 10  # evaluations shown at once, around the chosen one


@dataclass(frozen=True)
class Appearance:
    evaluation: Evaluation
    values: Mapping[str, float]  # by metric
    notes: Sequence[str]  # what differs from the step before it


@dataclass(frozen=True)
class ShownAttempt:
    number: int
    sent_at: datetime
    error: str | None
    settings: str  # the request but for its messages, as JSON
    messages: Sequence[tuple[str, str]]  # role and content
    reply: str | None


@dataclass(frozen=True)
class Exchange:
    """One request, the items that it graded, and each attempt at it."""

    title: str
    attempts: Sequence[ShownAttempt]


@dataclass(frozen=True)
class Timeline:
    columns: Mapping[str, Metric]
    ids: Mapping[str, str]  # the case's, by evaluation
    steps: Sequence[Appearance]  # the newest first
    newer: Evaluation | None  # the nearest ones beyond those steps that have the case
    older: Evaluation | None
    exchanges: Sequence[Exchange]


def timeline(db: Database, evaluation: Evaluation, case_id: str) -> Timeline | None:
    """None if the evaluation has no such case."""
    every = report_queries.of_dataset(db, evaluation.dataset)
    snapshot_ids = [one.snapshot_id for one in every]
    keys = report_queries.keys_of_case(db, snapshot_ids, evaluation.snapshot_id, case_id)
    if evaluation.snapshot_id not in keys:
        return None
    having = [one for one in every if one.snapshot_id in keys]
    place = [one.evaluation_id for one in having].index(evaluation.evaluation_id)
    start = max(0, min(place - WINDOW // 2, len(having) - WINDOW))
    shown, columns = having[start : start + WINDOW], listing.mean_grades(having)
    ids = {one.evaluation_id: keys[one.snapshot_id]["case_id"] for one in having}
    values = report_queries.values_of_case(db, shown, list(columns), ids)
    doubted = {doubt.evaluation_id for doubt in results.doubts(db, evaluation.dataset)}
    history = evaluations.history_ids(db)

    def before(at: int) -> Evaluation | None:
        return next((one for one in having[at + 1 :] if one.evaluation_id in history), None)

    steps = []
    for at, one in enumerate(shown, start):
        earlier = before(at)
        notes = _changes(keys[one.snapshot_id], keys[earlier.snapshot_id] if earlier else None)
        notes += listing.notes(one, earlier, history, doubted)
        steps.append(Appearance(one, values.get(one.evaluation_id, {}), notes))
    return Timeline(
        columns={n: c for n, c in columns.items() if any(n in step.values for step in steps)},
        ids=ids,
        steps=steps,
        newer=having[start - 1] if start else None,
        older=next(iter(having[start + WINDOW :]), None),
        exchanges=_exchanges(evaluation, calls.behind(db, evaluation.evaluation_id, case_id)),
    )


def _changes(now: Row, before: Row | None) -> list[str]:
    found = ["missing outputs"] if now["missing"] else []
    if before is None:
        return found
    names = {
        "case_id": "new id",
        "question": "another question",
        "gold_answer_id": "new gold answer",
        "outputs_key": "outputs changed",
    }
    return found + [note for key, note in names.items() if now[key] != before[key]]


def _exchanges(evaluation: Evaluation, scores: Sequence[Row]) -> list[Exchange]:
    rubrics, found = rubrics_of(evaluation.version), []
    for (name, _), group in groupby(scores, lambda score: (score["rubric"], score["request_key"])):
        own = list(group)
        passages = [score["passage_id"] for score in own if score["passage_id"] is not None]
        title = rubrics[name].title + (f": {', '.join(passages)}" if passages else "")
        found.append(Exchange(title, [_attempt(call) for call in own[0]["calls"]]))
    return found


def _attempt(call: Row) -> ShownAttempt:
    request = json.loads(call["request"])
    messages = [(one["role"], str(one["content"])) for one in request.pop("messages", [])]
    settings = json.dumps(request, ensure_ascii=False)
    return ShownAttempt(
        call["attempt"], call["created_at"], call["error"], settings, messages, call["raw_reply"]
    )
