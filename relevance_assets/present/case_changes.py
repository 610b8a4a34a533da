"""What got worse or better in one case, with the text that shows it and the judge's reason."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from relevance_assets.domain.cases import RELEVANT, Case, Passage
from relevance_assets.rubrics import Rubric
from relevance_assets.rubrics.builtin.faults import GRADES_PASSAGES, MISLEADS
from relevance_assets.text.citations import cited
from relevance_assets.text.overlap import share_held
from relevance_assets.text.plain import listed, one_line
from relevance_assets.text.sentences import sentence_texts
from relevance_assets.warehouse.database import Row

# A passage is retrieved, or is gone, if other passages hold this much of it, or less than that.
HELD, GONE = 0.9, 0.5
ChangeKind = Literal["grade", "sentence", "passage", "misleading", "citation", "refusal", "outputs"]


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    said: str  # with no text of the case's, and no full stop
    text: str | None = None  # the sentence or the passage, in full
    passage_id: str | None = None
    reason: str | None = None  # the judge's

    def in_a_line(self, length: int) -> str:
        named = f" ({clipped(self.passage_id, 48)})" if self.passage_id else ""
        quoted = f': "{clipped(self.text, length)}"' if self.text else "."
        return f"{one_line(self.said)}{named}{quoted}"


def clipped(text: str, length: int) -> str:
    text = one_line(text)
    return text if len(text) <= length else text[: length - 1] + "…"


@dataclass(frozen=True)
class Item:
    """One with a grade. The judge's failures show nothing."""

    text: str | None  # None for a whole case
    passage_id: str | None
    grade: int
    reason: str | None
    found_in: str | None  # the id of the passage that the judge quoted


@dataclass(frozen=True)
class Side:
    case: Case
    verdicts: Sequence[Row]  # as `report_queries.verdicts` gives them

    @property
    def passages(self) -> dict[str, Passage]:
        return {passage.id: passage for passage in self.case.passages or ()}

    def share_held(self, text: str) -> float:
        texts = [passage.text for passage in self.case.passages or ()]
        return 1 if text in texts else share_held(text, texts)

    def items(self, rubric: Rubric) -> dict[str | None, Item]:
        """By text, since a sentence's place and a passage's id can change."""
        found: dict[str | None, Item] = {}
        field, passages = rubric.unit.field, self.passages
        for row in self.verdicts:
            if row["rubric"] != rubric.name or row["score"] is None:
                continue
            text = passage_id = None
            if field == "passages":
                passage_id, text = row["item_id"], passages[row["item_id"]].text
            elif field:
                text = getattr(self.case, field)[row["start_char"] : row["end_char"]]
            item = Item(
                text, passage_id, row["score"], row["rationale"], row["evidence_passage_id"]
            )
            if text not in found or item.grade < found[text].grade:
                found[text] = item
        return found


@dataclass(frozen=True)
class Sides:
    """A fix is a fault read backwards: `worse` is then the baseline's side."""

    better: Side
    worse: Side
    rubrics: Mapping[str, Rubric]
    threshold: int
    is_fix: bool = False

    def _either(self, fault: str, fix: str) -> str:
        return fix if self.is_fix else fault

    def _went(self, better: object, worse: object) -> str:
        return self._either(f"went from {better} to {worse}", f"went from {worse} to {better}")

    def graded(self, name: str, *, also_old: bool = False) -> list[Change]:
        """The items that crossed the rubric's pass mark, or else that moved at all.

        With `also_old`, an item that fails on both sides counts too.
        """
        rubric = self.rubrics[name]
        if name == GRADES_PASSAGES and (lost := self.evidence()):
            return lost
        passing = self.threshold if rubric.threshold_key else rubric.scale.passing
        others, moved = self.better.items(rubric), []
        for item in sorted(self.worse.items(rubric).values(), key=lambda item: item.grade):
            other, fails = others.get(item.text), item.grade < passing
            if (item.grade < other.grade if other else fails) or (also_old and fails):
                moved.append((item, other))
        failing = [pair for pair in moved if pair[0].grade < passing]
        return [change for pair in failing or moved for change in self._moved(rubric, *pair)]

    def _moved(self, rubric: Rubric, item: Item, other: Item | None) -> Iterator[Change]:
        level = rubric.scale.level(item.grade).name
        if other and other.grade != item.grade:
            did = self._went(rubric.scale.level(other.grade).name, level)
        else:
            did = self._either(f"is graded {level}", f"was graded {level}, and no longer is")
        reason = (other.reason if other else None) if self.is_fix else item.reason
        if item.text is None:
            yield Change("grade", f"{rubric.title} {did}", reason=reason)
            return
        kind: ChangeKind = "passage" if item.passage_id else "sentence"
        noun = "gold sentence" if rubric.unit.field == "gold_answer" else kind
        yield Change(kind, f"{rubric.title}: this {noun} {did}", item.text, item.passage_id, reason)
        if other and (source := self.better.passages.get(other.found_in or "")):
            yield from self._lost([(source, None)])

    def evidence(self) -> list[Change]:
        """The relevant passages that one side lacks, or else ranks lower."""
        passages, relevant = self.better.passages, []
        if rubric := self.rubrics.get(GRADES_PASSAGES):
            items = sorted(self.better.items(rubric).values(), key=lambda item: -item.grade)
            relevant = [
                (passages[i.passage_id or ""], i.reason) for i in items if i.grade >= RELEVANT
            ]
        return list(self._lost(relevant)) or list(self._ranked_lower(relevant))

    def known_evidence(self) -> list[Change]:
        """As `evidence`, of what the dataset itself names."""
        case, passages = self.better.case, self.better.passages
        if not (texts := case.evidence_texts or self.worse.case.evidence_texts):
            gone = set(case.evidence_ids) - set(self.worse.passages)
            return list(self._lost([(one, None) for name, one in passages.items() if name in gone]))
        changes = []
        for text in texts:
            if (held := self.worse.share_held(text)) < self.better.share_held(text):
                lost = "Lost evidence" if held < GONE else "Partly lost evidence"
                changes.append(Change("passage", self._either(lost, "Evidence now found"), text))
        return changes

    def _lost(self, relevant: Sequence[tuple[Passage, str | None]]) -> Iterator[Change]:
        for passage, reason in relevant:
            if (held := self.worse.share_held(passage.text)) < HELD:
                lost = "Lost passage" if held < GONE else "Partly lost passage"
                said = self._either(lost, "Passage now retrieved")
                yield Change("passage", said, passage.text, passage.id, reason)

    def _ranked_lower(self, relevant: Sequence[tuple[Passage, str | None]]) -> Iterator[Change]:
        higher, lower = (
            {one.text: rank for rank, one in reversed(list(enumerate(side.passages.values(), 1)))}
            for side in (self.better, self.worse)
        )
        for passage, reason in relevant:
            if (rank := lower.get(passage.text, 0)) > higher[passage.text]:
                said = f"The rank of a relevant passage {self._went(higher[passage.text], rank)}"
                yield Change("passage", said, passage.text, passage.id, reason)

    def misleading(self) -> list[Change]:
        rubric = self.rubrics[GRADES_PASSAGES]
        others = self.better.items(rubric)
        said = self._either("Misleading passage", "This passage no longer misleads")
        return [
            Change("misleading", said, item.text, item.passage_id, item.reason)
            for text, item in self.worse.items(rubric).items()
            if item.grade == MISLEADS and (text not in others or others[text].grade != MISLEADS)
        ]

    def citations(self) -> list[Change]:
        case = self.worse.case
        found = cited(case.answer or "", case.passages or ())
        said = self._either("It cites", "It no longer cites") + " a passage that was not retrieved"
        sentences = sentence_texts(case.answer or "")
        quotes = (
            next((text for text in sentences if one.marker in text), one.marker)
            for one in found
            if one.passage_id is None
        )
        return [Change("citation", said, text) for text in dict.fromkeys(quotes)]

    def refusal(self) -> list[Change]:
        said = self._either("It now declines to answer", "It no longer declines to answer")
        return [Change("refusal", said)]

    def outputs(self) -> list[Change]:
        lost = [
            field
            for field in ("answer", "passages")
            if getattr(self.worse.case, field) is None
            and getattr(self.better.case, field) is not None
        ]
        return [Change("outputs", f"Your system left out its {listed(lost)}")] if lost else []
