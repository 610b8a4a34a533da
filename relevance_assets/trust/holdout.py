"""The holdout: the cases that a candidate judge is tested on, and must not have been shown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Self

import pandas as pd

from relevance_assets.domain.cases import HOLDOUT, Case, Label
from relevance_assets.domain.versions import RubricVersion
from relevance_assets.engine.requests import Judged
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import Item, Rubric, rubrics_of
from relevance_assets.trust.labels import labelled_cases, read_labels
from relevance_assets.trust.promotion_test import LabelledGrade
from relevance_assets.trust.review_queue import words
from relevance_assets.warehouse import audit, evaluations, labels, snapshots
from relevance_assets.warehouse.database import Database

QUOTE = 12  # words in a row that make a quotation of a longer text
SHORTEST = 3  # a text of fewer words may be in a prompt by chance


@dataclass(eq=False)
class Labelled:
    """People's labels under one rubric, of today's outputs or earlier ones."""

    cases: list[Case] = field(default_factory=list)  # one may be here with several outputs
    labels: dict[str, tuple[str, Label]] = field(default_factory=dict)  # by text, with its group
    left: list[str] = field(default_factory=list)  # the group of each item that review could offer

    @property
    def groups(self) -> list[str]:
        """For each labelled item, its conversation, or else its case."""
        return [group for group, _ in self.labels.values()]

    def add(self, rubric: Rubric, cases: Iterable[Case], rows: pd.DataFrame, prefix: str) -> None:
        given = {row.text_key: Label(int(row.low), int(row.high)) for row in rows.itertuples()}
        for case in cases:
            self.cases.append(replace(case, id=prefix + case.id))
            group = prefix + (f" {case.conversation_id}" if case.conversation_id else case.id)
            for key in rubric.text_keys(list(rubric.items(case))):
                if key in given:
                    self.labels.setdefault(key, (group, given[key]))

    def graded(self, rubric: Rubric, judged: Iterable[Judged]) -> list[tuple[Item, LabelledGrade]]:
        """Each labelled text once, from the judgments of `cases`."""
        found: dict[str, tuple[Item, LabelledGrade]] = {}
        for _, together in groupby(judged, lambda one: one.item.case.id):
            own = list(together)
            keys = rubric.text_keys([item for item, _ in own])
            for (item, judgment), key in zip(own, keys, strict=True):
                if key in self.labels:
                    verdict, by_rule = judgment.verdict, judgment.request_key is None
                    grade = verdict.score if verdict else None
                    graded = LabelledGrade(*self.labels[key], grade, verdict is None, by_rule)
                    found.setdefault(key, (item, graded))
        return list(found.values())


@dataclass
class Holdout:
    cases: list[Case] = field(default_factory=list)
    others: list[Case] = field(default_factory=list)
    # By rubric: the holdout's labels, and the rest, which a judge may be fitted to.
    held: dict[str, Labelled] = field(default_factory=lambda: defaultdict(Labelled))
    rest: dict[str, Labelled] = field(default_factory=lambda: defaultdict(Labelled))
    in_use: set[str] = field(default_factory=set)  # rubrics that have something to grade

    @classmethod
    def read(cls, project: Project, datasets: Sequence[str]) -> Self:
        """The splits are those of the datasets' files as they are now."""
        found, config = cls(), project.config
        for dataset in datasets:
            found._add(project, dataset, f"{dataset}/" if len(datasets) > 1 else "")
        for dataset in config.datasets.keys() - set(datasets):
            found.in_use.update(config.rubrics_of(dataset))
        for rubric, rest in found.rest.items():  # two datasets may share a text
            for key in found.held[rubric].labels:
                rest.labels.pop(key, None)
        return found

    def _add(self, project: Project, dataset: str, prefix: str) -> None:
        cases, rubrics = read_labels(project, dataset), project.rubrics(dataset)
        held = held_out(cases)
        for case in cases:
            own = self.cases if case.id in held else self.others
            own.append(replace(case, id=prefix + case.id))
        whole = project.config.judge.passages_per_request > 1
        with project.warehouse.open() as db:
            given, judged = labels.current(db, dataset), labels.judged_rubrics(db)
            reached = self._add_audit(db, dataset, project.config.calibration.audit_cases, prefix)
            is_hard = given.picked & ~given.text_key.isin(reached)
            fair = given[(given.labelled_by == "people") & ~is_hard]
            for rubric in rubrics:
                if rubric.name in judged or any(any(rubric.items(case)) for case in cases):
                    self.in_use.add(rubric.name)
                rows = fair[fair.rubric == rubric.name]
                inside = rows.case_id.isin(held)
                for side, part in ((self.held, rows[inside]), (self.rest, rows[~inside])):
                    chosen = _whole_cases(db, part) if whole else labelled_cases(db, rubric, part)
                    side[rubric.name].add(rubric, chosen, part, prefix)

    def _add_audit(self, db: Database, dataset: str, audit_cases: int, prefix: str) -> set[str]:
        """Notes what is left to label. Returns the hard items that the audit has reached."""
        reached = set[str]()
        if evaluation := evaluations.latest(db, dataset):
            for name, rubric in rubrics_of(evaluation.version).items():
                reached |= audit.reached_texts(audit.sample(db, evaluation, rubric, audit_cases))
                for item in audit.unlabelled(db, evaluation, name).itertuples():
                    (self.held if item.holdout else self.rest)[name].left.append(prefix + item.unit)
        return reached

    def leak(self, version: RubricVersion) -> str | None:
        """A holdout case that the prompt or its examples quote, in words that no other case has."""
        if version.embedded:
            return None
        # Examples are JSON, where a line break is written \n.
        levels = version.spec.scale.describe() if version.spec else ""
        shown = words(f"{version.prompt} {version.examples or ''} {levels}".replace("\\n", " "))
        runs = {run for size in range(SHORTEST, QUOTE + 1) for run in _runs(shown, size)}

        def quoted(cases: Iterable[Case]) -> Iterator[tuple[tuple[str, ...], str]]:
            for case in cases:
                passages = (passage.text for passage in case.passages or ())
                for text in (case.query, case.gold_answer, case.answer, *passages):
                    own = words(text or "")
                    found = runs.intersection(_runs(own, min(len(own), QUOTE)))
                    yield from ((run, case.id) for run in sorted(found))

        leaks = dict(quoted([*self.cases, *self.held[version.rubric].cases]))
        for run, _ in quoted(self.others if leaks else ()):
            leaks.pop(run, None)
        return next(iter(leaks.values()), None)


def held_out(cases: Sequence[Case]) -> set[str]:
    """A conversation is held out as a whole, since each turn shows those before it."""
    marked = [case for case in cases if case.split == HOLDOUT]
    conversations = {case.conversation_id for case in marked if case.conversation_id}
    turns = [case for case in cases if case.conversation_id in conversations]
    return {case.id for case in marked + turns}


def _whole_cases(db: Database, rows: pd.DataFrame) -> Iterator[Case]:
    """Passages that share a request sway each other, and are in the ledger only together."""
    for snapshot_id, own in rows.groupby("snapshot_id"):
        yield from snapshots.load(db, snapshot_id, set(own["case_id"]))


def _runs(text: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(text[start:] for start in range(size)), strict=False)
