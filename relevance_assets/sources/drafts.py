"""Each row's cells, read by their columns' roles: a case, a passage of one, or several turns."""

import datetime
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
from relevance_assets.sources import conversations, labels, passages, records, values
from relevance_assets.sources.layout import Layout, Unwrap
from relevance_assets.sources.payloads import Lost, documents, messages, stands_in, tools, unwrap
from relevance_assets.sources.payloads.unwrapping import CUT, is_cut
from relevance_assets.sources.reading import BadValue, RawTable, brief
from relevance_assets.text.plain import storable

T = TypeVar("T")
_AS_SHOWN = ("query", "gold_answer", "answer", "passages", "passage", "evidence_texts")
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
    time: datetime.datetime | None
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
    """It decides nothing about a column: the layout says what each holds, and how."""

    def __init__(
        self, table: RawTable, layout: Layout, config: DatasetConfig, outputs: bool
    ) -> None:
        self.table, self.log, self.outputs = table, table.log, outputs
        self.layout, self.roles = layout, layout.roles
        self.number = 0
        self.row: dict[str, Any] = {}
        self.read_label: Callable[[Any], Label | None] = values.label
        if layout.grades_apply:
            self.read_label = partial(values.mapped_label, grades=grades_of(config))

    def how(self, role: str) -> Unwrap:
        return self.layout.unwrap.get(role, Unwrap.TEXT)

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
        texts = {self.roles.get(role) for role in _AS_SHOWN}
        for numbered in self.table.rows:
            self.number, self.row = numbered
            if shown := self.table.shown.get(self.number):
                self.row = self.row | {
                    column: shown[column] for column in texts & shown.keys() if column
                }
            before = self.log.problem_count
            for draft in self._of_the_row():
                draft.sound = self.log.problem_count == before
                yield draft

    def _of_the_row(self) -> list[Draft]:
        column, how = self.roles.get("query"), self.how("query")
        draft, given = self._draft(), self.row.get(column or "")
        query = records.opened(given, how)
        if how is not Unwrap.UNWRAPPED and messages.is_list(
            talk := query if type(query) is list else given
        ):
            return self.take(column, lambda _: self._turns(draft, talk)) or []
        if "answer" in self.roles and "passage" not in self.roles and how is not Unwrap.UNWRAPPED:
            self._check_answered(draft, self.roles["answer"])
        text = CUT if is_cut(query) else query if isinstance(query, str | Lost | None) else given
        return [draft] if self._ask(draft, text) else []

    def _draft(self) -> Draft:
        take, role = self.take, self.roles.get
        draft = Draft(
            self.number,
            id=take(role("id"), values.name),
            query=None,
            gold_answer=take(role("gold_answer"), self._gold_answer),
            answer=None,
            answer_label=take(role("answer_label"), values.label),
            split=take(role("split"), records.split),
            tags=take(role("tags"), records.tags) or {},
            signals=take(role("signals"), records.signals) or {},
            history=take(role("history"), self._history) or None,
            conversation_id=self._if_sound("conversation_id", records.link),
            trace_id=self._if_sound("trace_id", records.link),
            time=self._if_sound("time", lambda value: values.time(value, self.layout.day_first)),
            evidence_ids=self._if_sound("evidence_ids", records.evidence_ids) or (),
            evidence_texts=self._if_sound("evidence_texts", self._evidence_texts) or (),
            labels=self._labels(self.layout.labels),
        )
        self._answer(draft, take(role("answer"), lambda v: records.answer(v, self.how("answer"))))
        self._add_tags(draft.tags)
        for column, name in self.layout.signals.items():
            if (signal := take(column, values.number)) is not None:
                draft.signals[storable(name)] = signal
        if not draft.answer and not values.blank(self.row.get(self.layout.error or "")):
            # The error's own words stay in the file: they may quote a key.
            draft.answer, draft.missing = None, "its request failed"
            self.warn("the request failed, so the case counts as one with no outputs.")
        elif "passage" in self.roles:
            self._one_passage(draft)
        else:
            self._listed_passages(draft)
        return draft

    def _ask(self, draft: Draft, query: object) -> bool:
        """Returns whether there is a case."""
        if not isinstance(query, Lost):
            draft.query = self.take(self.roles.get("query"), lambda _: self._unless_blank(query))
        elif not (self.outputs and draft.id):
            self.warn(f"{query.cause.format('question')}, so there is no case.")
            return False
        return True

    def _answer(self, draft: Draft, found: str | Lost | None) -> None:
        if isinstance(found, Lost):
            self._lose(draft, found, "answer")
        elif found is not None:
            draft.answer = self._text(found)

    def _lose(self, draft: Draft, lost: Lost, part: str) -> None:
        draft.missing = draft.missing or lost.cause.format(part)
        what = "the answer is" if part == "answer" else "the passages are"
        self.warn(
            f"{lost.cause.format(part)}. So {what} not judged, and the case counts as missing."
        )

    def _listed_passages(self, draft: Draft) -> None:
        take, role = self.take, self.roles.get
        take(role("passages"), partial(self._passages, draft))
        if (found := draft.passages) is not None:
            take(role("passage_ids"), lambda ids: passages.beside(found, ids, "id", values.name))
            take(role("passage_labels"), lambda v: passages.beside(found, v, "label", values.label))
        elif self._has_ids_alone(draft):
            self._lose(draft, documents.NO_TEXT, "context")
        elif self.how("answer") is Unwrap.PAYLOAD and not draft.missing:
            take(role("answer"), partial(self._passages_in_reply, draft))

    def _has_ids_alone(self, draft: Draft) -> bool:
        """Without an answer, `context_ids` are likelier those that a question was written from."""
        column = self.roles.get("passage_ids", "")
        are_outputs = draft.answer is not None or "retriev" in column.lower()
        return are_outputs and bool(self.take(column or None, records.evidence_ids))

    def _passages_in_reply(self, draft: Draft, value: object) -> None:
        """A provider's own search is in its reply, and a cut may have taken the passages too."""
        reply, around = unwrap(value), self.roles["answer"].partition(".")[0] + "."
        beside = {c.rpartition(".")[2]: v for c, v in self.row.items() if c.startswith(around)}
        if is_cut(reply) and "passages" in self.roles:
            self._lose(draft, CUT, "context")
        elif (found := tools.behind(reply, beside)) is not None:
            self._passages(draft, documents.as_passages(found))

    def _add_tags(self, tags: dict[str, str]) -> None:
        for column, name in self.layout.tags.items():
            if tag := (self.take(column, records.tag) or "").strip():
                first = tags.setdefault(storable(name), tag)
                if first != tag and marks.is_marked({name: first}) != marks.is_marked({name: tag}):
                    message = "it differs from the same name in the case's tags. Keep one."
                    self.log.problem(self.number, message, brief(column))
        for name, doubt in marks.doubts(tags):
            column = next((c for c, own in self.layout.tags.items() if own == name), name)
            self.log.problem(self.number, doubt, brief(column))

    def _turns(self, whole: Draft, value: object) -> list[Draft]:
        """What the row says of an answer or a retrieval is about the conversation's last turn."""
        turns = conversations.exchanges(value, self.warn)
        answered = whole.answer is not None or whole.missing
        if answered or (turns[-1].answer is None and not conversations.is_log(self.roles["query"])):
            turns = turns[-1:]  # one request, which repeats the earlier messages
        conversation = whole.conversation_id
        if len(turns) > 1:
            conversation = (
                conversation or whole.id or conversation_id([str(t.query) for t in turns])
            )
        earlier = replace(whole, gold_answer=None, answer_label=None, passages=None, signals={})
        earlier = replace(earlier, labels=(), evidence_ids=(), evidence_texts=(), missing=None)
        found = []
        for number, turn in enumerate(turns, 1):
            draft = replace(
                whole if number == len(turns) else earlier, conversation_id=conversation
            )
            if whole.id and len(turns) > 1:
                draft.id = f"{whole.id}-turn-{number}"
            draft.history = (*(whole.history or ()), *self._storable(turn.history)) or None
            if not answered and turn.answer is not None:
                self._answer(draft, turn.answer)
            elif not answered and any(other.answer for other in turns):
                self.warn("a turn has no answer, so there is none to judge for it.")
            if draft.gold_answer is None and turn.gold_answer is not None:
                draft.gold_answer = self._gold_answer(turn.gold_answer)
            if draft.passages is None and turn.passages is not None:
                self._passages(draft, turn.passages)
            found += [draft] if self._ask(draft, turn.query) else []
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

    def _check_answered(self, draft: Draft, column: str) -> None:
        # Among outputs, one that is left out counts against coverage, and is named there.
        is_absent = values.absent(self.row.get(column)) and not draft.missing
        if is_absent and (column in self.row or not self.outputs):
            how = "null" if column in self.row else "left out"
            self.warn(f'the answer is {how}, so it is not judged. An empty one, "", is graded 1.')

    def _one_passage(self, draft: Draft) -> None:
        take, role = self.take, self.roles.get
        text = take(role("passage"), self._unless_blank)
        id_ = take(role("passage_id"), values.name)
        label = take(role("passage_label"), self.read_label)
        score = take(role("passage_score"), values.number)
        draft.passages = []
        if text and text.strip("* \n") and (lost := stands_in(text)):
            self._lose(draft, lost, "context")
            draft.passages = None
        elif text is not None:
            named = self._labels(self.layout.passage_labels)
            draft.passages.append(Passage(id_ or "", text, label, score, named))
            draft.ranks.append(take(role("rank"), values.number))
        elif (id_ or label) and values.blank(self.row.get(self.roles["passage"])):
            self.log.problem(self.number, "the passage has no text. Add it.", role("passage"))

    def _text(self, value: object) -> str:
        return passages.stored(value, self.warn)

    def _unless_blank(self, value: object) -> str | None:
        return None if values.blank(value) else self._text(value)

    def _gold_answer(self, value: object) -> tuple[str, ...] | None:
        found = records.gold_answers(value, self.how("gold_answer"))
        if isinstance(found, Lost):
            self.warn(f"{found.cause.format('gold answer')}, so it is not used.")
            return None
        return tuple(filter(None, map(self._unless_blank, found))) or None

    def _evidence_texts(self, value: object) -> tuple[str, ...]:
        return records.evidence_texts(value, self.warn, self.how("evidence_texts") is Unwrap.JOINED)

    def _passages(self, draft: Draft, value: object) -> None:
        if isinstance(value, str) and _A_FILE.fullmatch(value):
            self.warn(
                "its passages are a reference to a file, which is not opened. Give their texts."
            )
            return
        if self.table.cells and type(value) in (int, float):  # a workbook makes a number of 1911
            value = values.text(value)
        found = passages.read(value, self.how("passages"), self.warn)
        if isinstance(found, Lost):
            self._lose(draft, found, "context")
        else:
            draft.passages = found
