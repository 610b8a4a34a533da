"""One case as the page's script reads it: its texts and verdicts, now and before, as JSON.

A span is a start and an end, counted in code points.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from relevance_assets.domain.cases import HOLDOUT
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.comparison import new_rubrics
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.warehouse import report_queries
from relevance_assets.warehouse.case_list import ComparedWith, ListedCase, label_slack
from relevance_assets.warehouse.database import Database, Row

DEPTH, CLIP = 100, 4_000  # the passages or sentences of one case, and the characters of one text
TURNS = 20  # of a conversation, the latest that are shown
_FLAGS = {
    "is_distractor": "misleading",
    "uncertain": "judge unsure",
    "distracted": "distracted",
    "off_topic": "off topic",
    "context_misuse": "misuses context",
}
Json = dict[str, Any]
Verdicts = dict[tuple[str, str], list[Row]]  # by case and rubric


def described_rubric(rubric: Rubric) -> Json:
    scale = rubric.scale
    return {
        "name": rubric.name,
        "title": rubric.title,
        "unit": rubric.unit.name,
        "levels": [
            {"name": level.name, "meaning": level.meaning, "merit": scale.normalized(grade)}
            for grade, level in enumerate(scale.levels, 1)
        ],
    }


def described(
    db: Database,
    evaluation: Evaluation,
    earlier: ComparedWith | None,
    chosen: Sequence[ListedCase],
    clip: int = CLIP,
) -> list[Json]:
    rubrics = rubrics_of(evaluation.version)
    ids = [one.case_id for one in chosen]
    old_ids = [one.old_id for one in chosen if one.old_id]
    own = _verdicts(db, evaluation, evaluation.snapshot_id, ids)
    now = _Side.load(db, evaluation.snapshot_id, ids, clip, rubrics, own, {})
    before = None
    if earlier and old_ids:
        baseline = earlier.evaluation
        today = Verdicts()
        if not evaluation.same_judge(baseline):
            today = _verdicts(db, evaluation, earlier.snapshot_id, old_ids)
        # Grades on another scale would be shown under the wrong names.
        added = new_rubrics(baseline, evaluation)
        then = _verdicts(db, baseline, baseline.snapshot_id, old_ids)
        then = {key: rows for key, rows in then.items() if key[1] not in added}
        then |= {key: today.pop(key) for key in list(today) if key[1] in added}
        before = _Side.load(db, earlier.snapshot_id, old_ids, clip, rubrics, then, today)
    return [_case(listed, now, before) for listed in chosen]


@dataclass(frozen=True)
class _Side:
    """Some cases of one evaluation."""

    cases: dict[str, Row]
    passages: dict[str, list[Row]]
    clip: int
    rubrics: dict[str, Rubric]
    verdicts: Verdicts
    today: Verdicts  # a later judge's, of the same outputs

    @classmethod
    def load(
        cls,
        db: Database,
        snapshot_id: str | None,
        ids: list[str],
        clip: int,
        rubrics: dict[str, Rubric],
        verdicts: Verdicts,
        today: Verdicts,
    ) -> "_Side":
        passages = defaultdict[str, list[Row]](list)
        for row in report_queries.passage_texts(db, snapshot_id, ids, clip + 1, DEPTH):
            passages[row["case_id"]].append(row)
        rows = report_queries.case_texts(db, snapshot_id, ids, clip + 1)
        return cls({row["case_id"]: row for row in rows}, passages, clip, rubrics, verdicts, today)

    def clipped(self, text: str | None) -> str | None:
        return f"{text[: self.clip]} […]" if text and len(text) > self.clip else text

    def of(self, case_id: str) -> Json:
        case = self.cases[case_id]
        passages = [
            _given(
                id=row["passage_id"], text=self.clipped(row["text"]), score=row["retriever_score"]
            )
            for row in self.passages[case_id]
        ]
        return _given(
            missing=self.clipped(case["missing"]),
            answer=self.clipped(case["answer"]),
            gold=self.clipped(case["gold"]),
            passages=None if case["passage_count"] is None else passages,
            more=(case["passage_count"] or 0) - len(passages) or None,
            verdicts={
                name: self._judged(rubric, rows, self.today.get((case_id, name), []))
                for name, rubric in self.rubrics.items()
                if (rows := self.verdicts.get((case_id, name)))
            },
        )

    def _judged(self, rubric: Rubric, rows: list[Row], today: list[Row]) -> list[Json]:
        def item(row: Row) -> tuple[object, ...]:
            return row["item_id"], row["start_char"], row["end_char"]

        later = {item(row): row["score"] for row in today}
        return [self._verdict(rubric, row, later.get(item(row))) for row in rows]

    def _verdict(self, rubric: Rubric, row: Row, today: int | None) -> Json:
        reasons = [row["rationale"] or row["failure_detail"] or row["failure"] or ""]
        if row["distracted"] and row["distraction_rationale"] not in (None, row["rationale"]):
            reasons.append(row["distraction_rationale"])
        grade, low, high = row["score"], row["low"], row["high"]
        flags = [flag for column, flag in _FLAGS.items() if row[column]]
        if grade and low and max(low - grade, grade - high) > label_slack(rubric):
            flags.append("far from its label")
        evidence = row["evidence_quote"] and _given(
            passage=row["evidence_passage_id"],
            span=[row["evidence_start_char"], row["evidence_end_char"]],
            quote=self.clipped(row["evidence_quote"]),
        )
        return _given(
            grade=grade,
            abstained=row["status"] == "abstained" or None,
            why=self.clipped(" ".join(reasons)),
            flags=flags or None,
            label=low and sorted({low, high}),
            today=None if today == grade else today,
            twin=row["duplicate_of"],
            parts=row["partial_relevance"] or None,
            span=None if row["start_char"] is None else [row["start_char"], row["end_char"]],
            evidence=evidence,
            unfound=self.clipped(row["unfound_quote"]),
        )


def _verdicts(db: Database, judge: Evaluation, snapshot_id: str | None, ids: list[str]) -> Verdicts:
    found = defaultdict(list)
    for row in report_queries.verdicts(db, judge.evaluation_id, snapshot_id, ids, DEPTH):
        found[row["case_id"], row["rubric"]].append(row)
    return dict(found)


def _case(listed: ListedCase, now: _Side, before: _Side | None) -> Json:
    case_id, old_id = listed.case_id, listed.old_id
    case, outputs = now.cases[case_id], now.of(case_id)
    earlier, lines, edited = None, None, False
    if before and old_id:
        earlier = before.of(old_id)
        edited = before.cases[old_id]["gold_answer_id"] != case["gold_answer_id"]
        if edited or "changed" in listed.filters or _grades(earlier) != _grades(outputs):
            lines = line_up(before.passages[old_id], now.passages[case_id])
        else:
            earlier = None
    history = case["history"] or []
    turns = [turn | {"content": now.clipped(turn["content"])} for turn in history[-TURNS:]]
    return _given(
        id=case_id,
        old_id=None if old_id == case_id else old_id,
        query=now.clipped(case["query"]),
        history=turns or None,
        turns_left_out=max(0, len(history) - TURNS) or None,
        turn=sum(turn["role"] == "user" for turn in history) + 1 if history else None,
        conversation=case["conversation_id"],
        trace=case["trace_id"],
        time=case["time"] and f"{case['time']:%F %T} UTC",
        tags=case["tags"] or None,
        holdout=case["split"] == HOLDOUT or None,
        edited=edited or None,
        filters=listed.filters,
        orders=listed.orders,
        values=listed.values,
        was=listed.earlier_values,
        now=outputs,
        before=earlier,
        lines=lines,
    )


def line_up(before: Sequence[Row], now: Sequence[Row]) -> list[tuple[int | None, int | None]]:
    """Each passage's place before and now, from 0, in today's order. None where it has none.

    Passages are the same if their texts are. An id says little, since many are only a rank.
    """
    places = defaultdict(list)
    for place, row in enumerate(before):
        places[row["text_id"]].append(place)
    lines: list[tuple[int | None, int | None]] = [
        (own.pop(0) if (own := places[row["text_id"]]) else None, place)
        for place, row in enumerate(now)
    ]
    for gone in sorted(place for own in places.values() for place in own):
        if (None, gone) in lines:  # a new passage took its rank, and stands beside it
            lines[lines.index((None, gone))] = (gone, gone)
        else:
            after = (at + 1 for at, (old, _) in enumerate(lines) if old == gone - 1)
            lines.insert(next(after, 0), (gone, None))
    return lines


def _grades(outputs: Json) -> dict[str, list[int | None]]:
    return {name: [one.get("grade") for one in own] for name, own in outputs["verdicts"].items()}


def _given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
