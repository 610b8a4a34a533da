"""One case as a page shows it: its texts and verdicts, now and before."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from relevance_assets.domain.cases import HOLDOUT
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.comparison import new_rubrics
from relevance_assets.present.report.side_view import CLIP, DEPTH, Side, clipped, side
from relevance_assets.text.differences import changed_words
from relevance_assets.warehouse import report_queries
from relevance_assets.warehouse.case_list import CaseList, ListedCase
from relevance_assets.warehouse.database import Database, Row

TURNS = 20  # of a conversation, the latest that are shown
Verdicts = dict[tuple[str, str], list[Row]]  # by case and rubric


class Line(NamedTuple):
    """A passage's place before and now, from 0. None where it has none."""

    old: int | None
    new: int | None
    is_kept: bool = False  # whether both hold one text


@dataclass(frozen=True)
class CaseView:
    listed: ListedCase
    query: str
    history: Sequence[tuple[str, str]]  # role and content
    turns_left_out: int
    tags: dict[str, str]
    facts: Sequence[str]  # for its row
    origin: Sequence[str]  # where and when it was asked
    is_changed: bool  # whether it has other outputs than before
    is_edited: bool  # whether it has a new gold answer
    now: Side
    before: Side | None  # None unless something differs
    lines: Sequence[Line]


def described(every: CaseList, chosen: Sequence[ListedCase], clip: int = CLIP) -> list[CaseView]:
    db, evaluation, earlier = every.db, every.evaluation, every.earlier
    ids = [one.case_id for one in chosen]
    old_ids = [one.old_id for one in chosen if one.old_id]
    own = _verdicts(db, evaluation, every.snapshot_id, ids)
    now = _Stored.load(every, every.snapshot_id, ids, clip, own, {})
    before = None
    if earlier and old_ids:
        baseline, today = earlier.evaluation, Verdicts()
        if earlier.snapshot_id != every.snapshot_id or not evaluation.same_judge(baseline):
            today = _verdicts(db, evaluation, earlier.snapshot_id, old_ids)
        # Grades on another scale would be shown under the wrong names.
        added = new_rubrics(baseline, evaluation)
        then = _verdicts(db, baseline, baseline.snapshot_id, old_ids)
        then = {key: rows for key, rows in then.items() if key[1] not in added}
        then |= {key: today.pop(key) for key in list(today) if key[1] in added}
        before = _Stored.load(every, earlier.snapshot_id, old_ids, clip, then, today)
    return [_case(listed, now, before) for listed in chosen]


@dataclass(frozen=True)
class _Stored:
    """Some cases of one evaluation."""

    every: CaseList
    cases: dict[str, Row]
    passages: dict[str, list[Row]]
    clip: int
    verdicts: Verdicts
    today: Verdicts  # a later evaluation's, of the same outputs

    @classmethod
    def load(
        cls,
        every: CaseList,
        snapshot_id: str | None,
        ids: list[str],
        clip: int,
        verdicts: Verdicts,
        today: Verdicts,
    ) -> "_Stored":
        passages = defaultdict[str, list[Row]](list)
        for row in report_queries.passage_texts(every.db, snapshot_id, ids, clip + 1, DEPTH):
            passages[row["case_id"]].append(row)
        rows = report_queries.case_texts(every.db, snapshot_id, ids, clip + 1)
        return cls(every, {row["case_id"]: row for row in rows}, passages, clip, verdicts, today)

    def side(self, case_id: str, prefix: str = "") -> Side:
        judged = [
            (rubric, rows, self.today.get((case_id, rubric.name), []))
            for rubric in self.every.rubrics
            if (rows := self.verdicts.get((case_id, rubric.name)))
        ]
        return side(self.cases[case_id], self.passages[case_id], judged, self.clip, prefix)


def _verdicts(db: Database, judge: Evaluation, snapshot_id: str | None, ids: list[str]) -> Verdicts:
    found = defaultdict(list)
    for row in report_queries.verdicts(db, judge.evaluation_id, snapshot_id, ids, DEPTH):
        found[row["case_id"], row["rubric"]].append(row)
    return dict(found)


def _case(listed: ListedCase, stored: _Stored, earlier: _Stored | None) -> CaseView:
    case_id, old_id = listed.case_id, listed.old_id
    case, now = stored.cases[case_id], stored.side(case_id)
    before, is_changed, is_edited = None, False, False
    lines = [Line(None, place) for place in range(len(now.passages))]
    if earlier and old_id:
        then = earlier.side(old_id, "before-")
        is_edited = earlier.cases[old_id]["gold_answer_id"] != case["gold_answer_id"]
        is_changed = earlier.cases[old_id]["outputs_key"] != case["outputs_key"]
        if is_edited or is_changed or then.grades != now.grades:
            before, lines = then, line_up(earlier.passages[old_id], stored.passages[case_id])
            _mark_changes(before, now, lines)
    history = case["history"] or []
    facts = (
        old_id not in (None, case_id) and f"was {old_id}",
        history and f"turn {sum(turn['role'] == 'user' for turn in history) + 1}",
        case["split"] == HOLDOUT and "holdout",
        "added" in listed.filters and "new case",
    )
    origin = (
        case["time"] and f"{case['time']:%F %T} UTC",
        case["trace_id"] and f"trace {case['trace_id']}",
        case["conversation_id"] and f"conversation {case['conversation_id']}",
    )
    return CaseView(
        listed=listed,
        query=clipped(case["query"], stored.clip),
        history=[(one["role"], clipped(one["content"], stored.clip)) for one in history[-TURNS:]],
        turns_left_out=max(0, len(history) - TURNS),
        tags=case["tags"] or {},
        facts=[one for one in facts if isinstance(one, str)],
        origin=[one for one in origin if one],
        is_changed=is_changed,
        is_edited=is_edited,
        now=now,
        before=before,
        lines=lines,
    )


def _mark_changes(before: Side, now: Side, lines: Sequence[Line]) -> None:
    for old, new in ((before.answer, now.answer), (before.gold, now.gold)):
        if old and new and old.text != new.text:
            old.changed, new.changed = changed_words(old.text, new.text)
    for line in lines:
        if line.old is not None and line.new is not None and not line.is_kept:
            first, second = before.passages[line.old].text, now.passages[line.new].text
            gone, added = changed_words(first.text, second.text)
            # Where most words differ, it is another passage that took the rank.
            if 2 * sum(end - start for start, end in gone + added) < len(first.text + second.text):
                first.changed, second.changed = gone, added


def line_up(before: Sequence[Row], now: Sequence[Row]) -> list[Line]:
    """In today's order.

    Passages are the same if their texts are. An id says little, since many are only a rank.
    """
    places = defaultdict(list)
    for place, row in enumerate(before):
        places[row["text_id"]].append(place)
    lines = [
        Line(own.pop(0), place, True) if (own := places[row["text_id"]]) else Line(None, place)
        for place, row in enumerate(now)
    ]
    for gone in sorted(place for own in places.values() for place in own):
        if Line(None, gone) in lines:  # a new passage took its rank, and stands beside it
            lines[lines.index(Line(None, gone))] = Line(gone, gone)
        else:
            after = (at + 1 for at, line in enumerate(lines) if line.old == gone - 1)
            lines.insert(next(after, 0), Line(gone, None))
    return lines
