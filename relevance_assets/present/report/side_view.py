"""One side of a case, now or before: its texts, each with its verdicts and their evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from relevance_assets.domain.scales import Level
from relevance_assets.present.report.marked_text import MarkedText, Piece
from relevance_assets.rubrics import Rubric
from relevance_assets.warehouse.case_tables import label_slack
from relevance_assets.warehouse.database import Row

DEPTH, CLIP = 100, 4_000  # the passages or sentences of one case, and the characters of one text
AROUND = 120  # characters shown on each side of a piece of evidence
_FLAGS = {
    "is_distractor": "misleading",
    "uncertain": "judge unsure",
    "distracted": "distracted",
    "off_topic": "off topic",
    "context_misuse": "misuses context",
    "unfound_quote": "quote not found",
}


class Evidence(NamedTuple):
    source: str  # such as "passage #2"
    ahead: str
    quote: str
    behind: str


@dataclass
class Verdict:
    rubric: Rubric
    text_key: str | None
    grade: int | None
    abstained: bool
    reasons: Sequence[str]
    notes: Sequence[str]  # the dataset's label, and a later evaluation's grade
    flags: Sequence[str]
    unfound: str | None  # a quote that is not in the text
    evidence: Evidence | None = None

    @property
    def level(self) -> Level | None:
        return self.rubric.scale.level(self.grade) if self.grade else None

    @property
    def merit(self) -> float | None:
        """From 0 for the worst level to 1 for the best."""
        return self.rubric.scale.normalized(self.grade) if self.grade else None

    @property
    def needs_a_look(self) -> bool:
        passes = (self.grade or 0) >= self.rubric.scale.passing
        return bool(self.unfound) or not (passes or self.abstained)


class Stretch(NamedTuple):
    """A judged sentence, or the text between two."""

    pieces: Sequence[Piece]
    key: str = ""  # names the sentence in an address
    verdicts: Sequence[Verdict] = ()


@dataclass
class Prose(MarkedText):
    """An answer or a gold answer."""

    sentences: dict[tuple[int, int], tuple[str, list[Verdict]]] = field(default_factory=dict)

    def stretches(self) -> Iterator[Stretch]:
        done = 0
        for span, (key, verdicts) in sorted(self.sentences.items()):
            start, end = (max(done, min(at, len(self.text))) for at in span)
            if self.text[done:start].strip():
                yield Stretch(self.pieces(done, start))
            if start < end:
                yield Stretch(self.pieces(start, end), key, verdicts)
            done = end
        if self.text[done:].strip():
            yield Stretch(self.pieces(done))


@dataclass(frozen=True)
class ShownPassage:
    id: str
    score: float | None
    text: MarkedText
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def grades(self) -> list[int | None]:
        return [one.grade for one in self.verdicts]


@dataclass(frozen=True)
class Side:
    missing: str | None
    answer: Prose | None
    gold: Prose | None
    passages: Sequence[ShownPassage]
    retrieved: int | None  # passages, with those that are left out
    verdicts: dict[str, list[Verdict]] = field(default_factory=dict)  # all, by rubric

    @property
    def grades(self) -> dict[str, list[int | None]]:
        return {name: [one.grade for one in own] for name, own in self.verdicts.items()}

    @property
    def of_the_whole(self) -> list[Verdict]:
        return [own[0] for own in self.verdicts.values() if own[0].rubric.unit.name == "case"]


def clipped(text: str, clip: int) -> str:
    return f"{text[:clip]} […]" if len(text) > clip else text


def side(
    case: Row,
    passages: Sequence[Row],
    judged: Sequence[tuple[Rubric, Sequence[Row], Sequence[Row]]],
    clip: int,
    prefix: str,
) -> Side:
    """`judged` has each rubric's verdicts, and a later evaluation's of the same outputs.

    `prefix` begins the keys of its sentences.
    """
    answer, gold = (
        None if case[name] is None else Prose(clipped(case[name], clip))
        for name in ("answer", "gold")
    )
    shown = [
        ShownPassage(
            one["passage_id"], one["retriever_score"], MarkedText(clipped(one["text"], clip))
        )
        for one in passages
    ]
    missing = case["missing"] and clipped(case["missing"], clip)
    found = Side(missing, answer, gold, shown, case["passage_count"])
    ranks = {one.id: rank for rank, one in enumerate(shown, 1)}
    for rubric, rows, today in judged:
        later = {_item(row): row["score"] for row in today}
        is_gold = rubric.unit.field == "gold_answer"
        for number, row in enumerate(rows, 1):
            verdict, key = _verdict(rubric, row, later.get(_item(row)), ranks, clip), ""
            found.verdicts.setdefault(rubric.name, []).append(verdict)
            if rubric.unit.field == "passages":
                shown[ranks[row["item_id"]] - 1].verdicts.append(verdict)
            elif rubric.unit.is_sentence and (whole := gold if is_gold else answer):
                name = f"{prefix}{'gold' if is_gold else 'answer'}-{number}"
                span = row["start_char"], row["end_char"]
                key, together = whole.sentences.setdefault(span, (name, []))
                together.append(verdict)
            if row["evidence_quote"]:
                verdict.evidence = _evidence(found, row, key, ranks, clip, is_gold=is_gold)
    return found


def _item(row: Row) -> tuple[object, ...]:
    return row["item_id"], row["start_char"], row["end_char"]


def _verdict(
    rubric: Rubric, row: Row, today: int | None, ranks: dict[str, int], clip: int
) -> Verdict:
    reasons = [row["rationale"] or row["failure_detail"] or row["failure"]]
    if row["distracted"] and row["distraction_rationale"] != row["rationale"]:
        reasons.append(row["distraction_rationale"])
    reasons += [f"{one['part']}: {one['score']}" for one in row["partial_relevance"] or ()]
    grade, low, high, scale = row["score"], row["low"], row["high"], rubric.scale
    flags, notes = [flag for column, flag in _FLAGS.items() if row[column]], []
    if twin := row["duplicate_of"]:
        flags.append(f"duplicate of {f'#{ranks[twin]}' if twin in ranks else twin}")
    if low:
        notes.append(
            "dataset's label " + "–".join(scale.level(at).name for at in sorted({low, high}))
        )
        if grade and max(low - grade, grade - high) > label_slack(rubric):
            flags.append("far from its label")
    if today and today != grade:
        notes.append(f"graded again: {scale.level(today).name}")
    return Verdict(
        rubric=rubric,
        text_key=row["text_key"],
        grade=grade,
        abstained=row["status"] == "abstained",
        reasons=[clipped(one, clip) for one in reasons if one],
        notes=notes,
        flags=flags,
        unfound=row["unfound_quote"] and clipped(row["unfound_quote"], clip),
    )


def _evidence(
    own: Side, row: Row, key: str, ranks: dict[str, int], clip: int, *, is_gold: bool
) -> Evidence:
    """Also marks it in the text that holds it."""
    passage_id = row["evidence_passage_id"]
    start, end = row["evidence_start_char"], row["evidence_end_char"]
    holder: MarkedText | None
    if passage_id is None:
        source, holder = ("the answer", own.answer) if is_gold else ("the gold answer", own.gold)
    elif rank := ranks.get(passage_id):
        source, holder = f"passage #{rank}", own.passages[rank - 1].text
    else:
        source, holder = f"passage {passage_id}", None
    quote = clipped(row["evidence_quote"], clip)
    if holder is None or end > clip:
        return Evidence(source, "", quote, "")
    holder.evidence.append((start, end, key))
    text, first, last = holder.text, max(0, start - AROUND), end + AROUND
    ahead = ("…" if first else "") + text[first:start]
    return Evidence(source, ahead, quote, text[end:last] + ("…" if last < len(text) else ""))
