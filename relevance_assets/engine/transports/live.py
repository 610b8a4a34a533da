"""Sends requests directly to an endpoint: retries, and when to stop."""

import asyncio
import itertools
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from relevance_assets.domain.calls import Call, Order
from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.attempts import (
    FATAL,
    TRIES,
    Attempt,
    Done,
    Judge,
    JudgingContext,
    Outcome,
    answered,
)
from relevance_assets.engine.budget import tokens_in
from relevance_assets.engine.journal import Journal
from relevance_assets.engine.openai.dialect import Body, Dialect
from relevance_assets.engine.openai.endpoint import Endpoint
from relevance_assets.engine.openai.responses import Fault, Response
from relevance_assets.engine.openai.truncation import fail_if_truncated
from relevance_assets.engine.replies import read

FIRST_PAUSE = 0.25  # seconds, doubled at each try
GRACE = 5  # seconds that requests in flight get after a fatal fault
LOST_IN_A_ROW = 3  # requests, with no reply between, that show the endpoint to be at fault
MOST_ALONE = 3  # requests of a rubric that are sent alone, to learn what the endpoint takes


class _Stopped(Exception):
    """Nothing more may be sent in this round."""


class LiveTransport:
    """Sends one set of requests, in one event loop. It ends early if a model's epoch changes."""

    def __init__(self, context: JudgingContext, *, tolerate_outage: bool = False) -> None:
        """`tolerate_outage`: so little is missing that a failing endpoint need not end the run."""
        self._context, self._tolerate_outage = context, tolerate_outage
        self.endpoint = Endpoint(context.config)
        self._journal = Journal(context.ledger)
        self._turn = asyncio.Lock()  # held by the request that goes next
        self._changed = asyncio.Event()
        self._stopped = asyncio.Event()
        self._grace = asyncio.timeout(None)
        self._error: RelevanceError | None = None
        self._in_flight = self._lost = self._replies = 0
        self._last_loss: RelevanceError | None = None
        self._learning = defaultdict[Dialect, asyncio.Lock](asyncio.Lock)
        self._alone_left = defaultdict[RubricName, int](lambda: MOST_ALONE)
        self.answered: set[RubricName] = set()

    async def send(self, orders: Iterable[Order], done: Done) -> None:
        queue = iter(orders)

        async def work() -> None:
            with suppress(_Stopped):
                for order in queue:
                    done(order[0].key, await self._judge(order))

        workers = [asyncio.create_task(work()) for _ in range(self._context.config.concurrency)]
        try:
            with suppress(TimeoutError):
                async with self._grace:
                    await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            try:
                self._journal.close()
            finally:
                await asyncio.gather(*workers, return_exceptions=True)
                await self.endpoint.close()
        if error := self._error or (None if self._replies else self._last_loss):
            raise error

    def _stop(self, error: RelevanceError | None = None, *, hurry: bool = False) -> _Stopped:
        self._error = self._error or error
        self._stopped.set()
        self._changed.set()
        if hurry and self._grace.when() is None:
            self._grace.reschedule(asyncio.get_running_loop().time() + GRACE)
        return _Stopped()

    async def _judge(self, order: Order) -> dict[int, Outcome]:
        """Until a rubric has had a whole reply, its requests go one at a time.

        Otherwise a whole wave would be rejected or cut off for each thing there is to learn.
        """
        rubric = order[0].rubric
        judge = self._context.judges[rubric]

        def unknown() -> bool:
            return rubric not in judge.dialect.tried and self._alone_left[rubric] > 0

        if unknown():
            async with self._learning[judge.dialect]:
                if unknown():
                    self._context.recall(judge)
                if unknown():
                    self._alone_left[rubric] -= 1
                    return await self._settle(Attempt.first(judge, *order), itertools.count(1))
        return await self._settle(Attempt.first(judge, *order), itertools.count(1))

    async def _settle(self, attempt: Attempt, counts: Iterator[int]) -> dict[int, Outcome]:
        attempt, call, response, body = await self._deliver(attempt, counts)
        if not (fault := response.fault):
            reply = read(call, response)
            self._journal.file(reply)
            if response.finish_reason != "length":
                attempt.got_whole_reply(body.without)
                self._context.remember(attempt.judge)
            if reply.error is None:
                return dict(zip(attempt.positions, reply.verdicts, strict=True))
            fault = Fault.of(reply.error)
        outcomes: dict[int, Outcome] = dict.fromkeys(attempt.positions, fault)
        for following in attempt.after(fault):
            outcomes |= await self._settle(following, counts)
        return outcomes

    async def _deliver(
        self, attempt: Attempt, counts: Iterator[int]
    ) -> tuple[Attempt, Call, Response, Body]:
        """Sent until the model has answered, or sending again is of no use."""
        tries, replies = dict.fromkeys(TRIES, 0), None
        while True:
            body, reserved = await self._admit(attempt)
            call, response = await self._send_once(attempt, next(counts), body, reserved)
            if not (fault := response.fault) or response.generated:
                return attempt, call, response, body
            replies = self._replies if replies is None else replies
            if fault.code in FATAL:
                raise _Stopped
            if adapted := attempt.adapted(response, body.limit, body.without):
                attempt = adapted
                continue
            if fault.code in TRIES:
                tries[fault.code] += 1
                if tries[fault.code] < TRIES[fault.code]:
                    if fault.code != "rate_limit":
                        pause = FIRST_PAUSE * 2 ** (tries[fault.code] - 1) * random.uniform(0.7, 1)
                        await _wait(self._stopped, pause)
                    continue
                self._alone_left[attempt.request.rubric] = 0  # an outage teaches nothing
            if fault.code not in ("too_long", "content_filter") and replies == self._replies:
                self._count_loss(fault, attempt.model)
            return attempt, call, response, body

    def _count_loss(self, fault: Fault, model: str) -> None:
        error = self.endpoint.explain(fault, model)
        if fault.code == "unreachable":
            raise self._stop(error, hurry=True)
        if not self._tolerate_outage:
            self._lost, self._last_loss = self._lost + 1, error
            # A rejection comes at once, before slower replies can show that others are served.
            wave = 0 if fault.code in TRIES else self._context.config.concurrency
            if self._lost >= LOST_IN_A_ROW + wave:
                raise self._stop(error, hurry=True)

    async def _admit(self, attempt: Attempt) -> tuple[Body, float]:
        """Waits for the throttle and the budget. The body is made last, in the latest dialect."""
        throttle, meter = self._context.throttle, self._context.meter
        async with self._turn:
            while not self._stopped.is_set():
                if (delay := throttle.delay()) > 0:
                    await _wait(self._stopped, delay)
                    continue
                if self._in_flight < throttle.limit:
                    body = attempt.body()
                    tokens = tokens_in(body.head + body.tail)
                    reserved = meter.worst_case(attempt.model, tokens, body.limit)
                    if not (spent := meter.reserve(reserved)):
                        throttle.sent(tokens + body.limit)
                        self._in_flight += 1
                        return body, reserved
                    if not self._in_flight:  # those in flight may cost less than was set aside
                        raise self._stop(spent)
                self._changed.clear()
                await self._changed.wait()
        raise _Stopped

    async def _send_once(
        self, attempt: Attempt, count: int, body: Body, reserved: float
    ) -> tuple[Call, Response]:
        """A request counts as in flight until its reply is durable."""
        context, model, epochs = self._context, attempt.model, attempt.judge.epochs
        sent_in = epochs.current
        request = body.head + body.tail
        response = fail_if_truncated(request, await self.endpoint.send(model, request))
        cost = context.settle(model, reserved, response)
        before, epoch = epochs.current, epochs.of(response.served_model, sent_in)
        if epochs.current != before:
            self._stop()
        self._heed(response, attempt.judge)
        call = attempt.call(self._journal.uid(), count, body, context.evaluation_id)
        call = answered(call, response, epoch, cost)
        await self._journal.store(call)
        self._in_flight -= 1
        self._changed.set()
        return call, response

    def _heed(self, response: Response, judge: Judge) -> None:
        """What a response says of the endpoint, acted on before another request can go."""
        version, fault, throttle = judge.prompt.version, response.fault, self._context.throttle
        if fault is None or response.generated:
            throttle.answered()
            self._replies, self._lost = self._replies + 1, 0
            self.answered.add(version.rubric)
            if fault and fault.code == "too_long":
                self._context.warn(
                    f"The server of {version.model} cuts long prompts, so those items have no "
                    "grade. Raise its context length."
                )
        elif fault.code in FATAL or (
            fault.code == "rate_limit" and not throttle.refused(response.retry_after)
        ):
            self._stop(self.endpoint.explain(fault, version.model), hurry=True)
            if fault.code == "batch_only" and self._context.config.batch:
                judge.dialect.batch_only = True
                self._context.remember(judge)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
