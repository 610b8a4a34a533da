"""Each row's cells, read by their columns' roles: a case, a passage of one, or several turns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain import marks
from relevance_assets.domain.cases import Label, NamedLabel, Passage, Turn
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.keys import conversation_id
from relevance_assets.sources import (
    conversations,
    labels,
    messages,
    passages,
    printed,
    records,
    values,
)
from relevance_assets.sources.columns import ColumnPlan
from relevance_assets.sources.names import fold
from relevance_assets.sources.nesting import Flat
from relevance_assets.sources.reading import BadValue, brief
from relevance_assets.text.plain import storable

T = TypeVar("T")
_A_FILE = re.compile(r"file://\S+")  # promptfoo loads these when it runs


@dataclass(slots=True)
class Draft:
    """A case as its rows give it. None is a value that no row has given."""

    row: int
    id: str | None
    query: str | None
    gold_answer: tuple[str, ...] | None  # one or more
    answer: str | None
    answer_label: Label | None
    split: str | None
    tags: dict[str, str]
    signals: dict[str, float]
    history: tuple[Turn, ...] | None
    conversation_id: str | None
    trace_id: str | None
    evidence_ids: tuple[str, ...]
    evidence_texts: tuple[str, ...]
    labels: tuple[NamedLabel, ...]
    passages: list[Passage] | None = None
    ranks: list[float | None] = field(default_factory=list)
    missing: str | None = None
    sound: bool = True


def grades_of(config: DatasetConfig) -> dict[str, Label | None]:
    try:
        return {key: values.label(grade) for key, grade in config.grades.items()}
    except BadValue as fault:
        raise RelevanceError(f"relevance.toml, the dataset's grades: {fault}") from None


class RowReader:
    def __init__(
        self, flat: Flat, plan: ColumnPlan, config: DatasetConfig, errors: str | None
    ) -> None:
        """`errors` is the column that says why a request failed."""
        self.flat, self.table, self.log = flat, flat.table, flat.table.log
        self.plan, self.roles, self.outputs, self.errors = plan, plan.roles, flat.outputs, errors
        self.number = 0
        self.row: dict[str, Any] = {}
        self.read_label: Callable[[Any], Label | None] = values.label
        if (
            config.grades
            and not self.outputs
            and not (config.columns.passage_label or config.qrels)
        ):
            self.log.warn("grades is not used: it maps qrels, or what columns.passage_label names.")
        if config.grades and (mapped := config.columns.passage_label):
            grades = grades_of(config)
            if fold(mapped) == fold(self.roles.get("passage_label", "")):
                self.read_label = lambda value: values.mapped_label(value, grades)
        self.piped = fold(self.roles.get("passages", "")) == "retrievalcontext"
        self._drop_empty_columns()
        self._unprint_lists()
        for column in filter(None, [*self.plan.signals, self.roles.get("passage_score")]):
            for number, doubt in values.mixed_marks(
                (n, row.get(column)) for n, row in self.table.rows
            ):
                self.log.problem(number, doubt, brief(column))

    def _drop_empty_columns(self) -> None:
        # In our own format, and from a system, an empty text was written on purpose.
        meant = not self.table.cells and (self.outputs or self.roles.get("query") == "query")
        for role in ("answer", "passages", "passage"):
            column = self.roles.get(role)
            if column and all(values.blank(row.get(column)) for _, row in self.table.rows):
                if meant and any(isinstance(row.get(column), str) for _, row in self.table.rows):
                    continue
                self.log.warn(f"{brief(column)} is empty throughout, so there is no {role} in it.")
                del self.roles[role]

    def _unprint_lists(self) -> None:
        """A column of printed lists holds lists. One cell that looks like a list may be a text."""
        for role in ("answer", "gold_answer"):
            column = self.roles.get(role)
            if not column or (not self.table.cells and column == role):
                continue
            plural = role == "gold_answer" and fold(column).endswith("s")
            cells = self.flat.sample(column)
            if plural or (cells and all(_wraps_text(cell, role) for cell in cells)):
                self.flat.rewrite(column, printed.unprinted)

    def warn(self, message: str) -> None:
        self.log.warn(message, self.number)

    def take(self, column: str | None, read: Callable[[Any], T]) -> T | None:
        value = self.row.get(column) if column is not None else None
        if values.absent(value):
            return None
        try:
            return read(value)
        except BadValue as fault:
            for message in fault.args:
                self.log.problem(self.number, message, brief(column))
            return None

    def _if_sound(self, role: str, read: Callable[[Any], T]) -> T | None:
        """For a role that a case can do without: an odd value is no reason to refuse the file."""
        if (column := self.roles.get(role)) is None:
            return None
        try:
            return read(self.row.get(column))
        except BadValue as fault:
            self.warn(f"{brief(column)} is not used: {fault}")
            return None

    def drafts(self) -> Iterator[Draft]:
        for numbered in self.table.rows:
            self.number, self.row = numbered
            before = self.log.problem_count
            query = self.row.get(self.roles.get("query", ""))
            talk = messages.is_list(query)
            found = self._turns(self._draft(talk)) if talk else [self._draft(talk)]
            for draft in found:
                draft.sound = self.log.problem_count == before
                yield draft

    def _draft(self, talk: bool) -> Draft:
        take, role = self.take, self.roles.get
        draft = Draft(
            self.number,
            id=take(role("id"), values.name),
            query=None if talk else take(role("query"), self._unless_blank),
            gold_answer=take(role("gold_answer"), self._gold_answer),
            answer=take(role("answer"), self._answer),
            answer_label=take(role("answer_label"), values.label),
            split=take(role("split"), records.split),
            tags=take(role("tags"), records.tags) or {},
            signals=take(role("signals"), records.signals) or {},
            history=take(role("history"), self._history) or None,
            conversation_id=self._if_sound("conversation_id", records.link),
            trace_id=self._if_sound("trace_id", records.link),
            evidence_ids=self._if_sound("evidence_ids", records.evidence_ids) or (),
            evidence_texts=self._if_sound("evidence_texts", self._evidence_texts) or (),
            labels=self._labels(self.plan.labels),
        )
        if not draft.answer and not values.blank(self.row.get(self.errors or "")):
            # The error's own words stay in the file: they may quote a key.
            draft.answer, draft.missing = None, "its request failed"
            self.warn("the request failed, so the case counts as one with no outputs.")
        elif (
            "answer" in self.roles
            and not talk
            and "passage" not in self.roles
            and draft.answer is None
        ):
            self._no_answer(self.roles["answer"])
        self._add_tags(draft.tags)
        for column, name in self.plan.signals.items():
            if (signal := take(column, values.number)) is not None:
                draft.signals[storable(name)] = signal
        if draft.missing:
            return draft
        if "passage" in self.roles:
            self._one_passage(draft)
        elif (found := take(role("passages"), self._passages)) is not None:
            draft.passages = found
            take(role("passage_ids"), lambda ids: _beside(found, ids, "id", values.name))
            take(role("passage_labels"), lambda given: _beside(found, given, "label", values.label))
        return draft

    def _add_tags(self, tags: dict[str, str]) -> None:
        for column, name in self.plan.tags.items():
            if tag := (self.take(column, records.tag) or "").strip():
                first = tags.setdefault(storable(name), tag)
                if first != tag and marks.is_marked({name: first}) != marks.is_marked({name: tag}):
                    message = "it differs from the same name in the case's tags. Keep one."
                    self.log.problem(self.number, message, brief(column))
        for name, doubt in marks.doubts(tags):
            column = next((c for c, own in self.plan.tags.items() if own == name), name)
            self.log.problem(self.number, doubt, brief(column))

    def _turns(self, whole: Draft) -> list[Draft]:
        """What the row says of an answer or a retrieval is about the conversation's last turn."""
        column = self.roles["query"]
        note = (
            f"{brief(column)} holds messages: a case is one turn, with those before it as history."
        )
        if note not in self.log.notes:
            self.log.notes.append(note)
        return self.take(column, partial(self._read_turns, whole)) or [whole]

    def _read_turns(self, whole: Draft, value: object) -> list[Draft]:
        turns = conversations.exchanges(value, self.warn)
        answered = whole.answer is not None or whole.missing
        if answered or (turns[-1].answer is None and not conversations.is_log(self.roles["query"])):
            turns = turns[-1:]  # one request, which repeats the earlier messages
        conversation = whole.conversation_id
        if len(turns) > 1:
            conversation = conversation or whole.id or conversation_id([t.query for t in turns])
        earlier = replace(whole, gold_answer=None, answer_label=None, passages=None, signals={})
        earlier = replace(earlier, labels=(), evidence_ids=(), evidence_texts=())
        found = []
        for number, turn in enumerate(turns, 1):
            draft = replace(
                whole if number == len(turns) else earlier, conversation_id=conversation
            )
            if whole.id and len(turns) > 1:
                draft.id = f"{whole.id}-turn-{number}"
            draft.query = self._unless_blank(turn.query)
            draft.history = (*(whole.history or ()), *self._storable(turn.history)) or None
            if not answered and turn.answer is not None:
                draft.answer = self._text(turn.answer)
            elif not answered and any(other.answer for other in turns):
                self.warn("a turn has no answer, so there is none to judge for it.")
            if draft.gold_answer is None and turn.gold_answer is not None:
                draft.gold_answer = self._gold_answer(turn.gold_answer)
            if draft.passages is None and turn.passages is not None:
                draft.passages = passages.parse(turn.passages, self.warn)
            found.append(draft)
        return found

    def _history(self, value: object) -> tuple[Turn, ...]:
        return self._storable(conversations.history(value))

    def _storable(self, history: tuple[Turn, ...]) -> tuple[Turn, ...]:
        # A turn that needs no mending stays one object, shared by all the cases after it.
        return tuple(
            turn if (text := self._text(turn.content)) is turn.content else Turn(turn.role, text)
            for turn in history
        )

    def _labels(self, rubrics: dict[str, str]) -> tuple[NamedLabel, ...]:
        found: list[NamedLabel] = []
        for column, rubric in rubrics.items():
            read = partial(labels.of_rubric, storable(rubric)) if rubric else labels.by_rubric
            found += self.take(column, read) or ()
        return tuple(found)

    def _no_answer(self, column: str) -> None:
        # Among outputs, one that is left out counts against coverage, and is named there.
        if values.absent(self.row.get(column)) and (column in self.row or not self.outputs):
            how = "null" if column in self.row else "left out"
            self.warn(f'the answer is {how}, so it is not judged. An empty one, "", is graded 1.')

    def _one_passage(self, draft: Draft) -> None:
        take, role = self.take, self.roles.get
        text = take(role("passage"), self._unless_blank)
        id_ = take(role("passage_id"), values.name)
        label = take(role("passage_label"), self.read_label)
        score = take(role("passage_score"), values.number)
        draft.passages = []
        if text is not None:
            named = self._labels(self.plan.passage_labels)
            draft.passages.append(Passage(id_ or "", text, label, score, named))
            draft.ranks.append(take(role("rank"), values.number))
        elif (id_ or label) and values.blank(self.row.get(self.roles["passage"])):
            self.log.problem(self.number, "the passage has no text. Add it.", role("passage"))

    def _text(self, value: object) -> str:
        return passages.stored(value, self.warn)

    def _unless_blank(self, value: object) -> str | None:
        return None if values.blank(value) else self._text(value)

    def _answer(self, value: object) -> str:
        return self._text(value if type(value) is str else records.answer(value))

    def _gold_answer(self, value: object) -> tuple[str, ...] | None:
        return tuple(filter(None, map(self._unless_blank, records.gold_answers(value)))) or None

    def _evidence_texts(self, value: object) -> tuple[str, ...]:
        piped = self.table.cells and fold(self.roles["evidence_texts"]) == "context"  # DeepEval's
        return records.evidence_texts(value, self.warn, piped)

    def _passages(self, value: object) -> list[Passage] | None:
        if isinstance(value, str) and _A_FILE.fullmatch(value):
            self.warn(
                "its passages are a reference to a file, which is not opened. Give their texts."
            )
            return None
        if self.table.cells and type(value) in (int, float):  # a workbook makes a number of 1911
            value = values.text(value)
        return passages.parse(value, self.warn, self.piped)


def _wraps_text(cell: object, role: str) -> bool:
    try:
        found = printed.unprinted(cell)
    except BadValue:
        return False
    if messages.is_reply(found):
        return True
    texts = isinstance(found, list) and all(isinstance(part, str) for part in found)
    return texts and (role == "gold_answer" or len(found) == 1)


def _beside(found: list[Passage], value: object, key: str, read: Callable[[Any], Any]) -> None:
    if not values.blank(value):
        passages.beside(found, value, key, read)
