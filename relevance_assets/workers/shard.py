"""A worker's side: send one shard of a round."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.metadata import version as installed

from relevance_assets.domain.calls import BudgetSpent, Order
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.keys import digest
from relevance_assets.engine.attempts import Outcome
from relevance_assets.engine.openai.endpoint import address
from relevance_assets.engine.openai.responses import Fault
from relevance_assets.engine.runner import Runner
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.project.folder import Project
from relevance_assets.workers.rounds import Round
from relevance_assets.workers.terms import TICK, WORKERS_OWN, News, Terms, lock_names


def work_on(project: Project, round_id: str, shard: int) -> None:
    """What a worker does. Done again after a kill, it skips all that was settled."""
    with project.ledger() as ledger, ExitStack() as held:
        work = Round(ledger, round_id)
        if text := work.terms():
            try:
                terms = _accepted(project, text)
                for name in lock_names(terms.version):
                    held.enter_context(ledger.database.holding(name, shared=True))
                asyncio.run(_Shard(project, ledger, work, shard, terms).send())
            except BudgetSpent:
                work.stop()  # the run spends what was only set aside, and says the rest itself
            except BaseException:
                work.stop()
                raise


def _accepted(project: Project, text: str) -> Terms:
    terms, own = Terms.model_validate_json(text), project.config.judge
    if terms.release != (release := installed("relevance-assets")):
        raise RelevanceError(
            f"The run has relevance-assets {terms.release}, and a worker {release}. "
            "Install the same on both."
        )
    if terms.address != digest(address(own)):
        raise RelevanceError(
            "A worker has another endpoint than the run. Give both the same relevance.toml, and "
            "the same OPENAI_BASE_URL if that is used."
        )
    terms.config = terms.config.model_copy(update={n: getattr(own, n) for n in WORKERS_OWN})
    return terms


class _Shard:
    def __init__(
        self, project: Project, ledger: Ledger, work: Round, number: int, terms: Terms
    ) -> None:
        self._ledger, self._work, self._number, self._terms = ledger, work, number, terms
        self._news, self._told, self._open = News(), set[str](), set[str]()
        self._runner = Runner(
            terms.version,
            terms.config,
            ledger,
            root=project.root,
            evaluation_id=terms.evaluation_id,
            budget=terms.budget,
            unattended=terms.unattended,
            notify=lambda message: self._news.notices.append(message),
        )
        self._runner.context.meter.counter = work
        for rubric, judge in self._runner.context.judges.items():
            judge.epochs.left |= terms.left[rubric]
        self._on, self._drained = True, False

    async def send(self) -> None:
        self._runner.recover()
        self._tell()
        watch = asyncio.create_task(self._watch())
        try:
            remote, local = self._orders(embedded=False), self._orders(embedded=True)
            await self._runner.send(remote, local, self._done, self._terms.tolerate_outage)
        except RelevanceError as error:
            if self._open or not self._drained or any(self._orders(embedded=True)):
                raise
            self._news.loss = str(error)  # it ends the run only if no other shard got a reply
        finally:
            watch.cancel()
            self._work.spent()
            self._tell()
        if self._runner.epochs != self._terms.epochs:
            self._work.stop()  # the run must plan anew

    async def _watch(self) -> None:
        try:
            while self._on:
                await asyncio.sleep(TICK)
                self._tell()
        finally:
            self._on = False

    def _tell(self) -> None:
        news, self._news, meter = self._news, News(), self._runner.context.meter
        news.unmetered, meter.unmetered = meter.unmetered, 0
        news.warnings = [new for new in self._runner.warnings if new not in self._told]
        self._told.update(news.warnings)
        self._work.report(self._number, news.model_dump_json())
        self._on = self._work.terms() is not None

    def _done(self, key: str, outcomes: dict[int, Outcome]) -> None:
        self._open.discard(key)
        faults = {at: (o.code, o.detail) for at, o in outcomes.items() if isinstance(o, Fault)}
        self._news.settled += [(key, at, faults.get(at)) for at in outcomes]
        if faults:
            self._tell()  # at once, since the ledger holds only verdicts

    def _orders(self, *, embedded: bool) -> Iterator[Order]:
        terms = self._terms
        rubrics = [name for name, own in terms.version.items() if own.embedded == embedded]
        if not rubrics:
            return
        earlier = self._work.reports(shard=self._number)
        reports = (News.model_validate_json(text) for _, text in earlier)
        failed = {(key, at) for report in reports for key, at, fault in report.settled if fault}
        for page in self._work.orders(self._number):
            stored = set[tuple[str, int]]()
            for rubric in rubrics:
                keys = [request.key for request, _ in page if request.rubric == rubric]
                stored |= self._ledger.judgments(keys, terms.epochs[rubric]).keys()
            settled = stored | failed
            for request, positions in page:
                if not self._on or self._runner.epochs != terms.epochs:
                    return
                lacking = [at for at in positions if (request.key, at) not in settled]
                if lacking and request.rubric in rubrics:
                    self._open.add(request.key)
                    yield request, lacking
        self._drained = not embedded
