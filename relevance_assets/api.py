"""The Python API. It reads the project's config and shares its ledger with the command line."""

import asyncio
import json
import tempfile
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from anyio.from_thread import start_blocking_portal

from relevance_assets import sources
from relevance_assets.domain.cases import Case, RubricName
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.runner import Runner
from relevance_assets.engine.version import judge_version
from relevance_assets.project.folder import Project
from relevance_assets.project.locks import lock_call
from relevance_assets.project.names import check_choice
from relevance_assets.project.observer import Observer

if TYPE_CHECKING:
    import pandas as pd

Cases: TypeAlias = "Iterable[Mapping[str, Any]] | pd.DataFrame"
Passages = Sequence[str | Mapping[str, Any]]
Folder = Path | str
T = TypeVar("T")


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


@dataclass(frozen=True, kw_only=True)
class Result:
    """A stored evaluation, as `evaluate` returns it. A notebook shows it as a summary.

    `means` has each metric's mean. Check `coverage`, the share of items that got a grade, before
    relying on one. `cause` says what moved the scores since the baseline: "system", "judge",
    "both", "mix" or "none". `all_scores` has a row for each judged item, of every rubric.
    """

    evaluation_id: str
    coverage: float
    means: Mapping[str, float | None]
    cause: str | None
    warnings: Sequence[str]
    scores: "pd.DataFrame" = field(repr=False)  # its rows of validated_scores
    case_metrics: "pd.DataFrame" = field(repr=False)
    all_scores: "pd.DataFrame | None" = field(default=None, repr=False)  # of scores: every rubric
    _html: str | None = field(default=None, repr=False, compare=False)

    def _repr_html_(self) -> str | None:
        return self._html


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


async def aevaluate(
    cases: Cases,
    *,
    dataset: str = "python",
    name: str | None = None,
    rubrics: Sequence[str] | None = None,
    project: Folder = ".",
) -> Result:
    """`evaluate`, to await. Cancelling it stops the judging, and keeps the verdicts so far.

    >>> cases = [{"query": "How long is a day pass?", "passages": ["Helmets are optional."]}]
    >>> asyncio.run(aevaluate(cases, dataset="search")).means["noise_ratio"]
    1.0
    """
    cancelled = threading.Event()

    def progress(done: int, total: int) -> None:
        if cancelled.is_set():  # a thread can't be cancelled, and must not go on paying
            raise RelevanceError("The evaluation was cancelled.")

    try:
        return await asyncio.to_thread(_evaluate, cases, dataset, name, rubrics, project, progress)
    finally:
        cancelled.set()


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
    return _wait(ajudge_answer(query, answer, passages, project=project))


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
    return _wait(ajudge_passages(query, passages, gold_answer, project=project))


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
    return _wait(ajudge_case(case, rubric, project=project))


def evaluate(
    cases: Cases,
    *,
    dataset: str = "python",
    name: str | None = None,
    rubrics: Sequence[str] | None = None,
    project: Folder = ".",
) -> Result:
    """Judge dicts or a DataFrame of cases, store the evaluation, and compare it with the baseline.

    This is `relevance run` for cases in memory. A dataset's first evaluation becomes its baseline.
    If relevance.toml names the `dataset`, the cases are its outputs, matched by id or query.
    `name` names the evaluation, and `rubrics` takes the place of the dataset's own choice.

    >>> case = {
    ...     "query": "How long is a day pass?",
    ...     "answer": "It lasts 24 hours.",
    ...     "passages": ["A day pass lasts 24 hours."],
    ... }
    >>> result = evaluate([case], dataset="passes", name="v1")
    >>> result.coverage, result.means["answer_score"]
    (1.0, 5.0)
    """
    return _wait(aevaluate(cases, dataset=dataset, name=name, rubrics=rubrics, project=project))


def _wait(work: Coroutine[Any, Any, T]) -> T:
    """On a loop of its own, in a thread: the caller's may be running, as in a notebook."""

    async def awaited() -> T:
        return await work

    with start_blocking_portal() as portal:
        return portal.call(awaited)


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


def _records(cases: Any) -> Any:
    """A DataFrame's named index, as after `set_index("id")`, is a column too."""
    if not hasattr(cases, "to_dict"):
        return cases
    named = [name for name in cases.index.names if name is not None and name not in cases.columns]
    return (cases.reset_index(named) if named else cases).to_dict("records")


def _evaluate(
    cases: Cases,
    dataset: str,
    name: str | None,
    rubrics: Sequence[str] | None,
    folder: Folder,
    progress: Callable[[int, int], None],
) -> Result:
    from relevance_assets.defs.execution import execute
    from relevance_assets.evaluation.run import Options
    from relevance_assets.present import notebook
    from relevance_assets.present.summary import summarize
    from relevance_assets.warehouse import evaluations

    project = Project.load(folder)
    listed = project.config.datasets.get(dataset)
    reading = sources.from_records(_records(cases), "The cases", listed)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "cases.jsonl")
        with path.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(sources.to_record(case)) + "\n" for case in reading.cases)
        options = Options(name=name, outputs=str(path) if listed else None)
        project = project if listed else project.with_dataset(dataset, path)
        project = project if rubrics is None else project.with_rubrics(dataset, rubrics)
        try:
            made = execute(project, dataset, options, Observer(progress=progress), "evaluate()")
        except RelevanceError as error:
            error.args = (str(error).replace(str(path), "The cases"),)
            raise
    summary = summarize(project, made)
    evaluation = summary.evaluation
    warnings = [
        w.replace(str(path), "The cases") for w in (*reading.warnings, *evaluation.warnings)
    ]
    with project.warehouse.open() as db:
        return Result(
            evaluation_id=made,
            coverage=evaluation.coverage,
            means={metric: found.mean for metric, found in summary.means.items()},
            cause=evaluation.cause,
            warnings=warnings,
            scores=evaluations.score_table(db, made),
            case_metrics=evaluations.metric_table(db, made),
            all_scores=evaluations.all_scores(db, made),
            _html=notebook.html(summary, warnings),
        )
