"""Evaluating and gating many cases from Python."""

import asyncio
from collections.abc import Sequence

from relevance_assets.api.request import Cases, Folder, Request, SystemUnderTest
from relevance_assets.api.result import Result
from relevance_assets.api.unnamed import UNNAMED
from relevance_assets.api.waiting import wait


def evaluate(
    cases: Cases,
    *,
    dataset: str = UNNAMED,
    system: SystemUnderTest = None,
    trial: bool = False,
    name: str | None = None,
    rubrics: Sequence[str] | None = None,
    project: Folder = ".",
) -> Result:
    """Judge dicts, a DataFrame or a file of cases, and compare them with the dataset's baseline.

    This is `relevance run`. A dataset's first evaluation becomes its baseline, unless it is a
    `trial`. With no `dataset`, only calls with much the same queries, from the same test, share
    one. If relevance.toml names the `dataset`, the cases are its outputs, matched by id or query.

    `system` is a function, plain or async, that is asked each query. It returns a text, or a dict
    with `answer`, `passages` or both. `name` names the evaluation, and `rubrics` takes the place
    of the dataset's own choice.

    >>> def ask(query):
    ...     return {"answer": "It lasts 24 hours.", "passages": ["A day pass lasts 24 hours."]}
    >>> result = evaluate([{"query": "How long is a day pass?"}], dataset="passes", system=ask)
    >>> result.coverage, result.means["answer_score"]
    (1.0, 5.0)
    """
    return wait(Request(cases, dataset, system, name, rubrics, project, trial).perform())


async def aevaluate(
    cases: Cases,
    *,
    dataset: str = UNNAMED,
    system: SystemUnderTest = None,
    trial: bool = False,
    name: str | None = None,
    rubrics: Sequence[str] | None = None,
    project: Folder = ".",
) -> Result:
    """`evaluate`, to await. Cancelling it stops the judging, and keeps the verdicts so far.

    >>> cases = [{"query": "How long is a day pass?", "passages": ["Helmets are optional."]}]
    >>> asyncio.run(aevaluate(cases, dataset="search")).means["noise_ratio"]
    1.0
    """
    request = Request(cases, dataset, system, name, rubrics, project, trial)
    return await request.perform(asyncio.get_running_loop())


def gate(
    cases: Cases = None,
    *,
    dataset: str = UNNAMED,
    system: SystemUnderTest = None,
    name: str | None = None,
    rubrics: Sequence[str] | None = None,
    project: Folder = ".",
) -> Result:
    """Evaluate, then decide whether this release is worse than the baseline: `relevance gate`.

    In a test, end with `.assert_passed()`. The baseline comes from an earlier `evaluate` or
    `relevance run`. Without one, the gate can't tell:

    >>> case = {"query": "How long is a day pass?", "passages": ["A day pass lasts 24 hours."]}
    >>> gate([case], dataset="release").outcome
    'inconclusive'
    """
    return wait(Request(cases, dataset, system, name, rubrics, project, gated=True).perform())


async def agate(
    cases: Cases = None,
    *,
    dataset: str = UNNAMED,
    system: SystemUnderTest = None,
    name: str | None = None,
    rubrics: Sequence[str] | None = None,
    project: Folder = ".",
) -> Result:
    """`gate`, to await.

    >>> case = {"query": "How long is a day pass?", "passages": ["A day pass lasts 24 hours."]}
    >>> asyncio.run(agate([case], dataset="candidate")).outcome
    'inconclusive'
    """
    request = Request(cases, dataset, system, name, rubrics, project, gated=True)
    return await request.perform(asyncio.get_running_loop())
