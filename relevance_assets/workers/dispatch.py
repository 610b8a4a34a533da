"""The run's side: hand the requests to workers, and follow what they report."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from importlib.metadata import version as installed

from relevance_assets.config.judge import JudgeConfig
from relevance_assets.domain.calls import Order
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.keys import digest
from relevance_assets.engine.openai.endpoint import address
from relevance_assets.engine.openai.responses import Fault
from relevance_assets.engine.runner import Runner, Settled
from relevance_assets.evaluation.run import Run, Workers
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.text.plain import count
from relevance_assets.workers.rounds import Round
from relevance_assets.workers.terms import TICK, WORKERS_OWN, News, Terms, lock_names

PATIENCE = 60  # seconds with no report, before the run says so

Launch = Callable[[str, Sequence[int]], None]  # runs these shards of a round, and waits for them


def through(run: Run, launch: Launch) -> Workers:
    """For the judging step: has the workers that `launch` starts send its requests."""
    return lambda runner, ledger: partial(_fan_out, run, runner, ledger, launch)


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
    most, counter = config.workers.shards, context.meter.counter
    context.meter.limits  # noqa: B018 (a budget that can't be kept is refused here, not on workers)
    terms = Terms(
        release=installed("relevance-assets"),
        version=runner.version,
        config=JudgeConfig(**context.config.model_dump(exclude=WORKERS_OWN)),
        address=digest(address(context.config)),
        budget=config.budget,
        unattended=run.unattended,
        tolerate_outage=tolerate_outage,
        evaluation_id=context.evaluation_id,
        epochs=runner.epochs,
        left={rubric: judge.epochs.left for rubric, judge in context.judges.items()},
    )
    for name in lock_names(runner.version):
        with ledger.database.holding(name):
            pass  # the shards of a killed run have let their last requests land
    before = counter.spent()
    with Round.open(ledger, terms.model_dump_json(), before) as work:
        # By key, so that an item which cases share falls to one shard.
        shards = work.put((int(order[0].key, 16) % most, order) for order in orders)
        run.observer.notify(f"Handing {count(len(shards), 'shard')} to the workers.")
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
            report, last, heard = News.model_validate_json(text), number, time.monotonic()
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
