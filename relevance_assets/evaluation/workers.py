"""Judging on workers. They get their orders from the ledger's database, and write only there."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version as installed

from pydantic import BaseModel

from relevance_assets.config.judge import BudgetConfig, JudgeConfig
from relevance_assets.domain.calls import BudgetSpent, Order
from relevance_assets.domain.cases import RubricName, digest
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.engine.attempts import Outcome
from relevance_assets.engine.openai.endpoint import address
from relevance_assets.engine.openai.responses import Fault
from relevance_assets.engine.runner import Runner, Settled
from relevance_assets.evaluation.run import Run, Workers
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.ledger.rounds import Round
from relevance_assets.project.folder import Project
from relevance_assets.text import plain

TICK = 1.0  # seconds between two reports, or two looks at them
PATIENCE = 60  # seconds with no report, before the run says so
# A worker has these from its own config: they may hold a secret, or say where its key goes.
_THE_WORKERS_OWN = {"base_url", "api_key_env", "azure_api_version", "embedded"}

Launch = Callable[[str, Sequence[int]], None]  # runs these shards of a round, and waits for them


class Terms(BaseModel):
    """All that a worker needs in order to judge as the run itself would."""

    release: str
    version: JudgeVersion
    config: JudgeConfig
    address: str  # a digest
    budget: BudgetConfig
    unattended: bool
    tolerate_outage: bool
    evaluation_id: str | None
    epochs: dict[RubricName, int]
    left: dict[RubricName, set[int]]


class Report(BaseModel):
    """What has happened in a shard since its last report."""

    settled: list[tuple[str, int, tuple[str, str] | None]] = []  # key, position, and any fault
    warnings: list[str] = []
    notices: list[str] = []
    unmetered: int = 0
    loss: str | None = None  # why the shard got no reply at all


def through(launch: Launch) -> Workers:
    """For the judging step: has the workers that `launch` starts send its requests."""
    return lambda run, runner, ledger: partial(_fan_out, run, runner, ledger, launch)


def _fan_out(
    run: Run,
    runner: Runner,
    ledger: Ledger,
    launch: Launch,
    orders: Iterable[Order],
    done: Settled,
    tolerate_outage: bool,
) -> None:
    context, config = runner.context, run.project.config
    assert config.workers
    count, counter = config.workers.shards, context.meter.counter
    context.meter.limits  # noqa: B018 (a budget that can't be kept is refused here, not on workers)
    terms = Terms(
        release=installed("relevance-assets"),
        version=runner.version,
        config=JudgeConfig(**context.config.model_dump(exclude=_THE_WORKERS_OWN)),
        address=digest(address(context.config)),
        budget=config.budget,
        unattended=run.unattended,
        tolerate_outage=tolerate_outage,
        evaluation_id=context.evaluation_id,
        epochs=runner.epochs,
        left={rubric: judge.epochs.left for rubric, judge in context.judges.items()},
    )
    for name in _locks(runner.version):
        with ledger.database.holding(name):
            pass  # the shards of a killed run have let their last requests land
    before = counter.spent()
    with Round.open(ledger, terms.model_dump_json(), before) as work:
        # By key, so that an item which cases share falls to one shard.
        shards = work.put((int(order[0].key, 16) % count, order) for order in orders)
        run.observer.notify(f"Handing {plain.count(len(shards), 'shard')} to the workers.")
        _follow(runner, work, _in_background(partial(launch, work.id, shards)), done)
        dollars, requests = work.spent()
    counter.adjust(max(0, dollars - before[0]), max(0, requests - before[1]))
    runner.recover()
    for judge in context.judges.values():
        judge.epochs.catch_up()


def _in_background(act: Callable[[], None]) -> Future[None]:
    """Not in a pool, which would hold up the exit after Ctrl-C."""
    ended = Future[None]()

    def attend() -> None:
        try:
            act()
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=attend, daemon=True).start()
    return ended


def _follow(runner: Runner, work: Round, launched: Future[None], done: Settled) -> None:
    context, last, heard = runner.context, 0, time.monotonic()
    ended, loss, replied = False, None, False
    while not ended:
        ended = bool(wait([launched], TICK).done)
        for number, text in work.reports(last):
            report, last, heard = Report.model_validate_json(text), number, time.monotonic()
            for key, position, fault in report.settled:
                done(key, {position: Fault(*fault) if fault else None})
                replied |= fault is None
            for warning in report.warnings:
                context.warn(warning)
            for notice in report.notices:
                context.notify(notice)
            context.meter.unmetered += report.unmetered
            loss = report.loss or loss
        if time.monotonic() - heard > PATIENCE:
            heard = time.monotonic()
            context.notify("Waiting for a worker. If none is running: relevance worker.")
    launched.result()
    if loss and not replied:
        raise RelevanceError(loss)


def _locks(version: JudgeVersion) -> list[str]:
    return sorted({f"shards of {model}" for model in version.models})


def work_on(project: Project, round_id: str, shard: int) -> None:
    """What a worker does. Done again after a kill, it skips all that was settled."""
    with project.ledger() as ledger, ExitStack() as held:
        work = Round(ledger, round_id)
        if text := work.terms():
            try:
                terms = _accepted(project, text)
                for name in _locks(terms.version):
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
    terms.config = terms.config.model_copy(update={n: getattr(own, n) for n in _THE_WORKERS_OWN})
    return terms


class _Shard:
    def __init__(
        self, project: Project, ledger: Ledger, work: Round, number: int, terms: Terms
    ) -> None:
        self._ledger, self._work, self._number, self._terms = ledger, work, number, terms
        self._news, self._told, self._open = Report(), set[str](), set[str]()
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
        news, self._news, meter = self._news, Report(), self._runner.context.meter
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
        reports = (Report.model_validate_json(text) for _, text in earlier)
        failed = {(key, at) for report in reports for key, at, fault in report.settled if fault}
        for page in self._work.orders(self._number):
            stored = set[tuple[str, int]]()
            for rubric in rubrics:
                keys = [request.key for request, _ in page if request.rubric == rubric]
                stored |= self._ledger.judgments(keys, terms.epochs[rubric]).keys()
            for request, positions in page:
                if not self._on or self._runner.epochs != terms.epochs:
                    return
                slots = ((request.key, at) for at in positions)
                lacking = [s[1] for s in slots if s not in stored and s not in failed]
                if lacking and request.rubric in rubrics:
                    self._open.add(request.key)
                    yield request, lacking
        self._drained = not embedded
