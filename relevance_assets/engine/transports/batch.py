"""Sends requests in batches, round after round. The ledger knows of a batch before it exists."""

import asyncio
import tempfile
import time
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Iterable, Set
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from relevance_assets.domain.calls import Batch, BudgetSpent, Order
from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.attempts import FATAL, TRIES, Attempt, Done, JudgingContext, answered
from relevance_assets.engine.budget import BATCH_RATE, tokens_in
from relevance_assets.engine.openai import batch_api
from relevance_assets.engine.openai.responses import Fault, Response
from relevance_assets.engine.openai.truncation import fail_if_truncated
from relevance_assets.engine.replies import read
from relevance_assets.engine.transports.learning import learn_directly

if TYPE_CHECKING:
    from openai.types import Batch as State

SENDS = 3  # of one attempt that gets no reply; each may take a day
APPEARS_WITHIN = 60.0  # seconds in which a batch that was being made may still show up
ABANDONED_AFTER = 2 * 86_400  # seconds, by when no run can still be waiting for a batch
QUIET = 300  # seconds between two notices
KEPT = "All verdicts so far are kept."


class _Sent(NamedTuple):
    attempt: Attempt
    reserved: float
    limit: int
    without: frozenset[str]


@dataclass
class _Open:
    batch: Batch
    sent: dict[str, _Sent] = field(default_factory=dict)  # by uid; empty if an earlier run's
    size: int = 0  # in bytes
    alone: bool = False  # no other batch of its model was sent with it


class BatchTransport:
    """Make a new one for each `send` or `resume`: its connection closes at the end."""

    def __init__(self, context: JudgingContext, done: Done) -> None:
        self._context, self._ledger, self._done = context, context.ledger, done
        self._api = batch_api.BatchApi(context.config)
        self._epochs = {j.prompt.version.model: j.epochs for j in context.judges.values()}
        self._queues = defaultdict[str, deque[Attempt]](deque)  # a batch has one model
        self._counts, self._unanswered = Counter[str](), Counter[object]()
        self._most_bytes, self._singly = batch_api.MOST_BYTES, False
        self._error: RelevanceError | None = None
        self._loss: RelevanceError | None = None
        self.answered: set[RubricName] = set()

    async def resume(self, wanted: Set[str]) -> None:
        """Collects what earlier runs left. It waits only for batches that hold a wanted key."""
        async with self._explained():
            needed = []
            for batch in (b for b in self._ledger.batches() if b.model in self._epochs):
                if self._ledger.batched_keys(batch) & wanted:
                    needed.append(_Open(batch))
                elif time.time() - batch.created_at > ABANDONED_AFTER:
                    with suppress(Fault, RelevanceError):
                        await self._look(_Open(batch))
            if needed:
                self._context.notify("Collecting the batches that an earlier run sent.")
                await self._wait(needed)

    async def send(self, orders: Iterable[Order], *, tolerate_outage: bool) -> None:
        """It ends early if an epoch moves."""
        start = [epochs.current for epochs in self._epochs.values()]
        async with self._explained():
            rest, self.answered = await learn_directly(self._context, orders, self._done)
            for request, positions in rest:
                attempt = Attempt.first(self._context.judges[request.rubric], request, positions)
                self._queues[attempt.model].append(attempt)
            while any(self._queues.values()):
                if start != [epochs.current for epochs in self._epochs.values()]:
                    return
                await self._wait(await self._submit_all())
        if self._loss and not (self.answered or tolerate_outage):
            raise self._loss

    @asynccontextmanager
    async def _explained(self) -> AsyncIterator[None]:
        endpoint = self._api.endpoint
        try:
            yield
        except Fault as fault:
            if fault.code == "missing":
                raise RelevanceError(
                    f"The endpoint at {endpoint.host} has no Batch API ({fault.detail}). "
                    "Check judge.base_url, or turn judge.batch off."
                ) from None
            raise endpoint.explain(fault, " or ".join(self._epochs)) from None
        finally:
            await endpoint.close()

    async def _submit_all(self) -> list[_Open]:
        sent: list[_Open] = []
        try:
            for model, queue in list(self._queues.items()):
                while queue:
                    if one := await self._submit(model, queue, alone=not sent):
                        sent.append(one)
                    if self._singly:
                        break
        except BudgetSpent:
            if not sent:  # those sent may cost less than was set aside, and leave room
                raise
        return sent

    async def _submit(self, model: str, queue: deque[Attempt], *, alone: bool) -> _Open | None:
        """None if the batch was too big for the endpoint's queue."""
        meter, uid, calls = self._context.meter, uuid.uuid4().hex[:16], []
        sent, size = dict[str, _Sent](), 0
        with tempfile.TemporaryFile() as lines:
            while queue and len(sent) < batch_api.MOST_REQUESTS:
                attempt, own = queue[0], f"{uid}{len(sent):08x}"
                body = attempt.body()
                line = self._api.line(own, body)
                if sent and size + len(line) > self._most_bytes:
                    break
                tokens = tokens_in(body.head + body.tail)
                reserved = meter.worst_case(model, tokens, body.limit) * BATCH_RATE
                if spent := meter.reserve(reserved):
                    if sent:
                        break
                    raise spent
                size += lines.write(line)
                sent[own] = _Sent(queue.popleft(), reserved, body.limit, body.without)
                self._counts[key := attempt.request.key] += 1
                calls.append(attempt.call(own, self._counts[key], body, None))
            batch = Batch(uid, model, await self._api.upload(lines), time.time())
        self._ledger.save_batch(batch, calls)
        # Timed anew after the long write, since a batch is sought for a while from this moment.
        self._ledger.save_batch(batch := batch._replace(created_at=time.time()))
        try:
            self._ledger.save_batch(batch := batch._replace(batch_id=await self._api.create(batch)))
        except Fault as fault:
            if fault.code not in TRIES:  # else it may exist all the same, and will be sought
                self._ledger.close_batch(batch)
                for one in sent.values():
                    meter.release(one.reserved)
                if fault.code != "queue_full" or (alone and len(sent) == 1):
                    raise
                self._send_less(_Open(batch, sent, size, alone))
                return None
        return _Open(batch, sent, size, self._singly)

    def _send_less(self, one: _Open) -> None:
        """After a batch overfilled the queue: one batch at a time, halved until it fits."""
        if one.alone:
            self._most_bytes = one.size // 2
        self._singly = True
        self._context.notify("The endpoint's queue of batches is full. Sending less at a time.")
        attempts = [sent.attempt for sent in one.sent.values()]
        self._queues[one.batch.model].extendleft(reversed(attempts))

    async def _wait(self, pending: list[_Open]) -> None:
        pauses, next_notice = batch_api.pauses(), 0.0
        while True:
            looks = [(one, await self._look(one)) for one in pending]
            if self._error:
                raise self._error
            if not (pending := [one for one, waiting in looks if waiting]):
                return
            if time.monotonic() >= next_notice:
                next_notice = time.monotonic() + QUIET
                self._context.notify(
                    f"Waiting for {'; '.join(waiting for _, waiting in looks if waiting)}. It may "
                    "take 24 hours. Stopping loses nothing: the next run collects the replies."
                )
            await asyncio.sleep(next(pauses))

    async def _look(self, one: _Open) -> str | None:
        """Collects a batch that has ended. Of any other, says how far it has come."""
        try:
            state = await self._api.state(one.batch)
            if state is None:
                if one.batch.batch_id:
                    raise Fault("missing", "its reply describes no batch")
                if time.time() - one.batch.created_at < APPEARS_WITHIN:
                    return "a batch that may not have been made"
            elif state.status not in batch_api.ENDED:
                if not one.batch.batch_id:
                    one.batch = one.batch._replace(batch_id=state.id)
                    self._ledger.save_batch(one.batch)
                at = state.request_counts
                share = f", {at.completed:,} of {at.total:,} answered" if at and at.total else ""
                return f"{state.id} ({state.status.replace('_', ' ')}{share})"
            else:
                for file_id in filter(None, (state.output_file_id, state.error_file_id)):
                    await self._collect(one, file_id)
        except Fault as fault:
            if fault.code != "missing":
                raise
            state = None
            if not self._ledger.note(note := f"missing/{one.batch.uid}"):
                self._ledger.set_note(note, fault.detail)
                raise RelevanceError(
                    f"The endpoint at {self._api.endpoint.host} doesn't know the batch "
                    f"{one.batch.batch_id or one.batch.file_id}, or its replies ({fault.detail}). "
                    "If the key or judge.base_url has changed, put it back to collect them. "
                    "Otherwise run again, which sends them again."
                ) from None
        self._ledger.close_batch(one.batch)
        if one.sent:
            self._left_over(one, state)
        return None

    async def _collect(self, one: _Open, file_id: str) -> None:
        """Safe to repeat after a kill, since the ledger takes a call only once."""
        context, model, own = self._context, one.batch.model, bool(one.size)
        with tempfile.TemporaryFile() as lines:
            await self._api.download(file_id, lines)
            responses = self._api.responses(lines)
            while group := dict(islice(responses, 1000)):
                calls = []
                for call in self._ledger.batched_calls(list(group)):
                    if own and call.uid not in one.sent:
                        continue  # a line that came twice
                    request = call.request_head + call.request_tail
                    response = group[call.uid] = fail_if_truncated(request, group[call.uid])
                    reserved = one.sent[call.uid].reserved if own else None
                    cost = context.settle(model, reserved, response, BATCH_RATE)
                    epoch = self._epochs[model].of_batched(response.served_model, call.epoch)
                    call = replace(call, evaluation_id=context.evaluation_id)
                    calls.append(answered(call, response, epoch, cost))
                self._ledger.write(calls, [])
                replies = {c.uid: read(c, group[c.uid]) for c in calls if c.error is None}
                self._ledger.write([], list(replies.values()))
                for call in calls:
                    reply, sent = replies.get(call.uid), one.sent.pop(call.uid, None)
                    if group[call.uid].generated:
                        self.answered.add(call.rubric)
                    if sent and reply and group[call.uid].finish_reason != "length":
                        sent.attempt.got_whole_reply(sent.without)
                        context.remember(sent.attempt.judge)
                    if reply and not reply.error:
                        verdicts = zip(call.positions, reply.verdicts, strict=True)
                        self._done(call.request_key, dict(verdicts))
                    elif sent:  # an earlier run's failure is still missing, so it is sent again
                        error = (reply.error if reply else call.error) or ""
                        self._failed(sent, Fault.of(error), group[call.uid])

    def _failed(self, sent: _Sent, fault: Fault, response: Response) -> None:
        attempt, model = sent.attempt, sent.attempt.model
        queue = self._queues[model]
        same = attempt.request.key, attempt.number, *attempt.positions
        self._unanswered[same] += fault.code in TRIES
        if fault.code in FATAL:
            self._error = self._api.endpoint.explain(fault, model)
        elif adapted := attempt.adapted(response, sent.limit, sent.without):
            queue.append(adapted)
        elif fault.code in TRIES and self._unanswered[same] < SENDS:
            queue.append(attempt)
        elif following := attempt.after(fault):
            queue.extend(following)
        else:
            if fault.code in ("rejected", "blocked", *TRIES):
                self._loss = self._api.endpoint.explain(fault, model)
            self._done(attempt.request.key, dict.fromkeys(attempt.positions, fault))

    def _left_over(self, one: _Open, state: "State | None") -> None:
        """This run's requests that a batch has ended without answering."""
        status, model = state.status if state else "lost", one.batch.model
        name = f"The batch {one.batch.batch_id or one.batch.file_id}"
        problems = state.errors.data or [] if state and state.errors else []
        said = " ".join(f"{problem.code}: {problem.message}" for problem in problems[:3])
        said = " ".join(self._api.endpoint.redact(said).split())[:600]
        if status != "completed":  # of a completed one, even a missing reply may have been billed
            for sent in one.sent.values():
                self._context.meter.release(sent.reserved)
        if status == "failed" and batch_api.overfills_queue(said) and len(one.sent) > 1:
            self._send_less(one)
        elif status == "failed":
            self._error = RelevanceError(
                f"{name} failed ({said or 'no reason given'}). Put that right and run again, or "
                f"turn judge.batch off. {KEPT}"
            )
        elif status == "cancelled":
            self._error = RelevanceError(f"{name} was cancelled. Run again for the rest. {KEPT}")
        else:
            ended = "expired" if status == "expired" else "ended"
            self._context.notify(f"{name} {ended} with {len(one.sent):,} requests unanswered.")
            code = "timeout" if status == "expired" else "endpoint_error"
            fault = Fault(code, f"{SENDS} batches {ended} with no reply")
            keys = [sent.attempt.request.key for sent in one.sent.values()]
            stored = self._ledger.judgments(keys, self._epochs[model].current)
            for sent in one.sent.values():  # another run may have collected it first
                if (sent.attempt.request.key, sent.attempt.positions[0]) not in stored:
                    self._failed(sent, fault, Response())
