"""Asks the model through the engine, so that its ledger, budget, retries and dialects apply."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from relevance_assets.domain.calls import Usage
from relevance_assets.domain.cases import Case, Passage
from relevance_assets.domain.verdicts import Judgment
from relevance_assets.domain.versions import JudgeVersion, RubricVersion
from relevance_assets.engine.version import TEMPERATURES
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.project.folder import Project
from relevance_assets.project.observer import Observer
from relevance_assets.project.runners import new_runner
from relevance_assets.rubrics.replies import Json
from relevance_assets.rubrics.writing import WRITING

# Failures that are the model's own doing. They are paid for, so they are remembered too.
_UNUSABLE = ("invalid_reply", "refusal", "cut_off", "content_filter")


class Ask(NamedTuple):
    rubric: str
    source: str  # names the call in judge_calls
    query: str
    texts: tuple[str, ...]

    def case(self) -> Case:
        passages = tuple(Passage(str(at), text) for at, text in enumerate(self.texts))
        return Case(self.source, self.query, passages=passages)


class Failure(NamedTuple):
    detail: str
    is_the_models: bool  # or else the endpoint's, and the next run asks again


class Unpaid(Exception):
    """A dry run has come to a request that the ledger lacks."""


class Model:
    def __init__(
        self, project: Project, ledger: Ledger, name: str, observer: Observer, dry_run: bool
    ) -> None:
        judge = project.config.judge
        versions = {
            rubric.name: RubricVersion(
                rubric=rubric.name,
                model=name,
                prompt=rubric.prompt,
                temperatures=TEMPERATURES,
                max_tokens=judge.max_tokens,
                params=judge.params,
            )
            for rubric in WRITING.values()
        }
        # Each wave waits for the last, and as a batch each could take a day.
        config = project.config.model_copy(
            update={"judge": judge.model_copy(update={"batch": False})}
        )
        self.name, self._ledger, self._dry_run = name, ledger, dry_run
        self._progress: Callable[[int], None] = lambda done: None
        observer = replace(observer, progress=lambda done, _: self._progress(done))
        self.runner = new_runner(
            replace(project, config=config), ledger, JudgeVersion(versions), observer
        )

    def ask(
        self, asks: Sequence[Ask], progress: Callable[[int], None] = lambda done: None
    ) -> list[Json | Failure]:
        """The fields of each reply."""
        if self._dry_run and self.estimate(asks).requests:
            raise Unpaid
        self._progress, work = progress, self._work(asks)
        grading = asyncio.run(self.runner.grade(work, "generate"))
        judged = {one.judgment.request_key: one.judgment for one in grading}
        return [self._reply(ask, judged.get(self._key(ask))) for ask in asks]

    def estimate(self, asks: Sequence[Ask]) -> Usage:
        return self.runner.estimate(self._work(asks), "generate").total

    def _work(self, asks: Sequence[Ask]) -> dict[str, list[Case]]:
        work: dict[str, list[Case]] = {}
        for ask in asks:
            if self._ledger.note(self._note(ask)) is None:
                work.setdefault(ask.rubric, []).append(ask.case())
        return work

    def _reply(self, ask: Ask, judgment: Judgment | None) -> Json | Failure:
        if judgment is None:
            return Failure(self._ledger.note(self._note(ask)) or "", True)
        if judgment.verdict:
            fields: Json = json.loads(judgment.verdict.rationale)
            return fields
        failure = Failure(judgment.failure_detail or "", judgment.failure in _UNUSABLE)
        if failure.is_the_models:
            self._ledger.set_note(self._note(ask), failure.detail)
        return failure

    def _key(self, ask: Ask) -> str:
        prompt, case = self.runner.context.judges[ask.rubric].prompt, ask.case()
        return next(prompt.requests(case, list(prompt.rubric.items(case))))[0].key

    def _note(self, ask: Ask) -> str:
        return f"unusable/{self._key(ask)}/{self.runner.epochs[ask.rubric]}"
