"""A runner, a ledger and the scripted endpoint, put together."""

import asyncio
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from relevance_assets.config import Config
from relevance_assets.config.judge import BudgetConfig, JudgeConfig
from relevance_assets.config.rubrics import DEFAULT_RUBRICS
from relevance_assets.domain.cases import Case, Passage
from relevance_assets.engine.openai.endpoint import EndpointError
from relevance_assets.engine.runner import Runner
from relevance_assets.engine.version import judge_version
from tests.support.marked_cases import synthetic


def marked(count):
    """Cases of six items each."""
    return [
        Case(
            *(case[name] for name in ("id", "query", "gold_answer", "answer")),
            passages=tuple(Passage(**passage) for passage in case["passages"]),
        )
        for case in synthetic(count)
    ]


def scripted(cases):
    """The answers' grades, then the passages'."""
    passages = [passage.text for case in cases for passage in case.passages]
    return [int(text[-3]) for text in [*(case.answer for case in cases), *passages]]


def grades(judgments):
    return [found.verdict.score if found.verdict else found.failure for found in judgments]


def judge(runner, cases, rubrics=None):
    work = dict.fromkeys(rubrics, cases) if rubrics else cases
    return [judgment for _, judgment in asyncio.run(runner.grade(work))]


def cautions(runner, cases):
    grading = asyncio.run(runner.grade(cases))
    list(grading)  # they are known once every grade has been read
    return list(grading.cautions())


def version_in(root, **settings):
    """Of the default rubrics, under these keys of [judge]."""
    return judge_version(Config(judge=settings), root, DEFAULT_RUBRICS, weights=False)


@contextmanager
def stops_with(code, match=None):
    """The run must end with this fault of the endpoint."""
    with pytest.raises(EndpointError, match=match) as raised:
        yield raised
    assert raised.value.code == code


@dataclass
class Bench:
    endpoint: Any
    ledger: Any
    root: Path

    def runner(
        self,
        budget=None,
        unattended=False,
        notify=lambda _: None,
        rubrics=DEFAULT_RUBRICS,
        **settings,
    ):
        config = JudgeConfig(**{"model": "m", "base_url": self.endpoint.url, **settings})
        options = {"budget": BudgetConfig(**budget or {}), "unattended": unattended}
        options["may_wait_for_batch"] = True
        version = judge_version(Config(judge=config), self.root, rubrics)
        return Runner(version, config, self.ledger, root=self.root, notify=notify, **options)

    def grades(self, cases, **settings):
        return grades(judge(self.runner(**settings), cases))

    @property
    def sent(self):
        return self.endpoint.stats["requests"]

    @property
    def calls(self):
        return [call for batch in self.ledger.calls_after(0) for call in batch]
