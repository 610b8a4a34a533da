"""Grading one item from Python. It stores no evaluation, and imports no Dagster."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from relevance_assets import sources
from relevance_assets.api.waiting import wait
from relevance_assets.domain.cases import Case, RubricName
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.runner import Runner
from relevance_assets.engine.version import judge_version
from relevance_assets.project.folder import Project
from relevance_assets.project.locks import lock_call
from relevance_assets.project.names import check_choice

Passages = Sequence[str | Mapping[str, Any]]
Folder = Path | str


@dataclass(frozen=True, kw_only=True)
class Score:
    """One item's verdict. A failed judgment has a `failure`, and no `score`, `level` or `value`.

    `score` is the level's place on its rubric's scale, from 1 for the worst, and `rationale` is
    the judge's reason. A field that the rubric lacks, or the judge did not assess, is `None`.
    """

    score: int | None
    normalized_score: float | None
    rationale: str | None
    failure: str | None
    failure_detail: str | None
    passage_id: str | None
    is_distractor: bool | None
    duplicate_of: str | None
    uncertain: bool | None
    distracted: bool | None
    off_topic: bool | None
    context_misuse: bool | None
    partial_relevance: tuple[tuple[str, int], ...] | None
    item_id: str | None = None
    level: str | None = None
    value: float | None = None
    start_char: int | None = None
    end_char: int | None = None
    evidence_passage_id: str | None = None
    evidence_quote: str | None = None


async def ajudge_answer(
    query: str, answer: str, passages: Passages | None = None, *, project: Folder = "."
) -> Score:
    """`judge_answer`, to await. Calls may be gathered, and equal ones are sent once.

    >>> passages = ["A day pass lasts 24 hours."]
    >>> asyncio.run(ajudge_answer("How long is a day pass?", "It lasts 24 hours.", passages)).score
    5
    """
    if not isinstance(answer, str):
        raise RelevanceError('The answer is not text. For an empty answer, give "".')
    case = _case({"query": query, "answer": answer, "passages": passages})
    # In a file, a column of nothing but blanks means no answers. Here it is an answer.
    (score,) = await _judge(replace(case, answer=case.answer or ""), "answer", project)
    return score


async def ajudge_passages(
    query: str, passages: Passages, gold_answer: str | None = None, *, project: Folder = "."
) -> list[Score]:
    """`judge_passages`, to await.

    >>> found = asyncio.run(ajudge_passages("How long is a day pass?", ["Helmets are optional."]))
    >>> found[0].score
    2
    """
    case = _case({"query": query, "gold_answer": gold_answer, "passages": passages})
    return await _judge(case, "passage", project)


async def ajudge_case(
    case: Mapping[str, Any], rubric: str, *, project: Folder = "."
) -> list[Score]:
    """`judge_case`, to await.

    >>> case = {"query": "Is it free?", "answer": "It costs $9.", "passages": ["It costs $9."]}
    >>> asyncio.run(ajudge_case(case, "faithfulness"))[0].level
    'supported'
    """
    return await _judge(_case(case), rubric, project)


def judge_answer(
    query: str, answer: str, passages: Passages | None = None, *, project: Folder = "."
) -> Score:
    """Grade from 1 to 5 how well an answer meets its query, given the passages that it was shown.

    A passage is a text, or a dict with `text` and `id`. The judge is the one in relevance.toml, in
    the folder `project`. A failed judgment raises nothing: its `score` is `None`. Bad input, a bad
    endpoint or a spent budget raises `RelevanceError`.

    >>> passages = ["A day pass lasts 24 hours."]
    >>> judge_answer("How long is a day pass?", "It lasts 24 hours.", passages).score
    5
    """
    return wait(ajudge_answer(query, answer, passages, project=project))


def judge_passages(
    query: str, passages: Passages, gold_answer: str | None = None, *, project: Folder = "."
) -> list[Score]:
    """Grade each passage, in order: 5 answers the query, 2 is noise, and 1 misleads.

    Give the gold answer if you have one: without it, misleading passages are seldom found.

    >>> passages = ["A day pass lasts 24 hours.", "Helmets are optional."]
    >>> found = judge_passages("How long is a day pass?", passages, gold_answer="24 hours.")
    >>> [one.score for one in found]
    [5, 2]
    """
    return wait(ajudge_passages(query, passages, gold_answer, project=project))


def judge_case(case: Mapping[str, Any], rubric: str, *, project: Folder = ".") -> list[Score]:
    """Grade one case under any rubric, built in or your own.

    The result has a score for each item of the rubric: the case, each passage, or each sentence.

    >>> case = {
    ...     "query": "How long is a day pass?",
    ...     "answer": "A day pass lasts 24 hours. It costs $9.",
    ...     "passages": ["A day pass lasts 24 hours."],
    ... }
    >>> [one.level for one in judge_case(case, "faithfulness")]
    ['supported', 'unsupported']
    """
    return wait(ajudge_case(case, rubric, project=project))


def _case(record: Mapping[str, Any]) -> Case:
    if isinstance(given := record.get("passages"), list | tuple):  # a text that is JSON stays whole
        record = {**record, "passages": [{"text": p} if isinstance(p, str) else p for p in given]}
    return sources.from_records([record], "The arguments").cases[0]


async def _judge(case: Case, rubric: RubricName, folder: Folder) -> list[Score]:
    project = Project.load(folder)
    config = project.config
    check_choice(config, [rubric], "rubric")
    version = await asyncio.to_thread(judge_version, config, project.root, [rubric])
    async with lock_call(project, case.query, case.answer):
        with project.ledger() as ledger:
            # Not `runners.judging`: these calls run side by side, and need no warehouse.
            runner = Runner(version, config.judge, ledger, root=project.root, budget=config.budget)
            runner.require_gold([case])
            rows = list((await runner.grade([case])).rows())
    return [Score(**{part.name: row[part.name] for part in fields(Score)}) for row in rows]
