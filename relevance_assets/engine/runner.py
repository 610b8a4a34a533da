"""Judges cases: from the ledger where it can, from a judge where it must."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from relevance_assets.config.judge import BudgetConfig, JudgeConfig
from relevance_assets.domain.calls import CacheStats, Estimate, Looks, Order, Probe, Purpose, Usage
from relevance_assets.domain.cases import Case, RubricName
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.keys import digest
from relevance_assets.domain.verdicts import MIN_COVERAGE, Judgment
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.engine import canary
from relevance_assets.engine.attempts import Done, Judge, JudgingContext, Outcome
from relevance_assets.engine.budget import BATCH_RATE, Meter, tokens_in
from relevance_assets.engine.epochs import Epochs
from relevance_assets.engine.grades import Grading, lacking_gold
from relevance_assets.engine.openai.dialect import Dialect
from relevance_assets.engine.openai.endpoint import address
from relevance_assets.engine.openai.responses import Fault
from relevance_assets.engine.openai.throttle import Throttle
from relevance_assets.engine.prompt import Prompt
from relevance_assets.engine.replies import read
from relevance_assets.engine.requests import Requests, Slot
from relevance_assets.engine.transports.batch import BatchTransport
from relevance_assets.engine.transports.live import LiveTransport
from relevance_assets.ledger.ledger import Ledger

if TYPE_CHECKING:
    from relevance_assets.embedded import EmbeddedJudge

# Cases to judge under every rubric, or each rubric's own.
Work = Sequence[Case] | Mapping[str, Sequence[Case]]
WorkLooks = Mapping[RubricName, Sequence[Looks]]  # for each of a rubric's cases in such work
Settled = Callable[[str, Mapping[int, Outcome | None]], None]  # None: a verdict, in the ledger
# Has others send the orders, as `Runner.send` would. It may leave some undone.
Delegate = Callable[[Iterable[Order], Settled, bool], None]


class Runner:
    """One run's judging, on one budget. Its calls may come from different event loops, in turn."""

    def __init__(
        self,
        version: JudgeVersion,
        config: JudgeConfig,
        ledger: Ledger,
        *,
        root: Path,
        evaluation_id: str | None = None,
        budget: BudgetConfig = BudgetConfig(),  # noqa: B008 (frozen)
        unattended: bool = False,
        may_wait_for_batch: bool = False,
        progress: Callable[[int, int], None] = lambda done, total: None,
        notify: Callable[[str], None] = lambda message: None,
    ) -> None:
        """Without `may_wait_for_batch`, `judge.batch` is ignored."""
        self.delegate: Delegate | None = None
        self._may_wait_for_batch, self._batch = (
            may_wait_for_batch,
            may_wait_for_batch and config.batch,
        )
        self.version, self._config, self._ledger, self._root = version, config, ledger, root
        self._progress = progress
        self._warnings: dict[str, None] = {}
        self._prompts = {rubric: Prompt(own) for rubric, own in version.items()}
        # A failure stands for this run. The next one asks again.
        self._failed: dict[tuple[int, ...], dict[Slot, Judgment]] = {}  # by the epochs then
        models = {rubric: own.model for rubric, own in version.items() if not own.embedded}
        shared = {m: (Dialect(), Epochs(m, ledger, self._warn)) for m in models.values()}
        self.context = JudgingContext(
            config,
            ledger,
            {rubric: Judge(self._prompts[rubric], *shared[m]) for rubric, m in models.items()},
            Meter(config, budget, list(shared), unattended),
            Throttle(config, notify),
            evaluation_id,
            self._warn,
            notify,
        )

    @property
    def usage(self) -> Usage:
        return self.context.meter.usage

    @property
    def warnings(self) -> list[str]:
        unmetered = self.context.meter.unmetered
        lacking = f"{unmetered:,} replies gave no token counts: tokens and cost leave them out."
        return [*self._warnings, *([lacking] if unmetered else [])]

    @property
    def epochs(self) -> dict[RubricName, int]:
        """The embedded judge has none, which shows as 0."""
        judges = self.context.judges
        return {r: judges[r].epochs.current if r in judges else 0 for r in self.version}

    async def grade(self, work: Work, purpose: Purpose = "judge") -> Grading:
        """Sends what the ledger lacks. If a reply shows a new model, that one grades it all."""
        while not (grading := await self.grade_in_epoch(work, purpose)):
            pass
        return grading

    async def grade_in_epoch(
        self, work: Work, purpose: Purpose = "judge", looks: WorkLooks | None = None
    ) -> Grading | None:
        """None as soon as a reply shows another model."""
        epochs = self.epochs
        failures = self._failed.setdefault(tuple(epochs.values()), {})
        wanted = self.requests(work, purpose, looks, failures)
        await self._fill(wanted)
        self.recover()
        if epochs != self.epochs:
            return None
        return Grading(self.version, epochs, wanted, self._config, self._root)

    def cache(self, work: Work) -> dict[RubricName, CacheStats]:
        return {rubric: requests.cache for rubric, requests in self.requests(work).items()}

    def estimate(
        self, work: Work, purpose: Purpose = "judge", looks: WorkLooks | None = None
    ) -> Estimate:
        """Sends nothing."""
        wanted = self.requests(work, purpose, looks).values()
        paid = {key for batch in self._ledger.batches() for key in self._ledger.batched_keys(batch)}
        remote = (own for own in wanted if not own.prompt.version.embedded)
        orders = (order for own in remote for order in own.orders() if order[0].key not in paid)
        held = Estimate(sum(own.items for own in wanted), sum(own.cache.cached for own in wanted))
        return held + self._priced(orders, BATCH_RATE if self._batch else 1)

    def estimate_probe(self, rubric: RubricName, *pools: Sequence[Case]) -> Estimate:
        """What `probe` would send."""
        return self._priced(canary.orders(self.context, rubric, pools, keep=False), 1)

    def _priced(self, orders: Iterable[Order], rate: float) -> Estimate:
        purposes, dialect = defaultdict[Purpose, Usage](Usage), Dialect()
        for request, positions in orders:
            prompt = self._prompts[request.rubric]
            body = dialect.body(prompt, prompt.user(request), request.size, 0, 1)
            sent = tokens_in(body.head + body.tail)
            written = prompt.rubric.reader.tokens * len(positions)
            # One by one, since some list prices rise with the length of a request.
            cost = self.context.meter.price(prompt.version.model, sent, written)
            purposes[request.purpose] += Usage(1, sent, written, cost and cost * rate)
        return Estimate(purposes=dict(purposes))

    async def probe(self, rubric: RubricName, *pools: Sequence[Case]) -> Probe | None:
        """Replays the canary. None if nothing is stored, or the judge is embedded."""
        if self.version[rubric].embedded:
            return None
        self.recover()
        probe = await canary.replay(self.context, rubric, *pools)
        if probe and (probe.replays or probe.moved):
            self._ledger.set_note(
                f"probed/{self.version[rubric].raw_id}", datetime.now(UTC).isoformat()
            )
            self._ledger.set_note(*self._address(rubric))
        return probe

    def last_probe(self, rubric: RubricName) -> datetime | None:
        when = self._ledger.note(f"probed/{self.version[rubric].raw_id}")
        return datetime.fromisoformat(when) if when else None

    def address_changed(self, rubric: RubricName) -> bool:
        name, now = self._address(rubric)
        return self._ledger.note(name) not in (None, now)

    def new_epoch(self, rubric: RubricName, reason: str) -> int:
        """Starts one for the rubric's model, and so for the other rubric too if they share it."""
        judge = self.context.judges.get(rubric)
        return judge.epochs.start(reason) if judge else 0

    def _address(self, rubric: RubricName) -> tuple[str, str]:
        return f"address/{rubric}/{self.version[rubric].model}", digest(address(self._config))

    def _warn(self, message: str) -> None:
        self._warnings[message] = None

    def require_gold(self, cases: Sequence[Case]) -> None:
        """For today's cases. Earlier outputs are graded as they were stored."""
        wanted = any(prompt.rubric.without_gold for prompt in self._prompts.values())
        if wanted and self.version.high_risk and (bare := lacking_gold(cases)):
            raise RelevanceError(
                f"High risk needs a gold answer for every case with passages, and {len(bare):,} "
                f"have none: {', '.join(bare[:5])}{', …' if len(bare) > 5 else ''}. "
                "Add gold_answer, or lower judge.risk_level."
            )

    def recover(self) -> None:
        """Reads the replies that a killed process stored but did not live to read."""
        if unread := self._ledger.unread():
            self._ledger.write([], [read(call) for call in unread])

    def requests(
        self,
        work: Work,
        purpose: Purpose = "judge",
        looks: WorkLooks | None = None,
        failures: Mapping[Slot, Judgment] | None = None,
    ) -> dict[RubricName, Requests]:
        self.recover()
        cases = work if isinstance(work, Mapping) else dict.fromkeys(self.version, work)
        return {
            rubric: Requests(
                self._prompts[rubric],
                own,
                self._ledger,
                self.epochs[rubric],
                failures,
                purpose,
                (looks or {}).get(rubric, ()),
            )
            for rubric, own in cases.items()
        }

    async def _fill(self, wanted: dict[RubricName, Requests]) -> None:
        """Gets what the ledger lacks. If an epoch moves, some stays missing."""
        total = sum(requests.slots for requests in wanted.values())
        count = total - sum(requests.missing for requests in wanted.values())
        self._progress(count, total)

        def done(key: str, outcomes: Mapping[int, Outcome | None]) -> None:
            nonlocal count
            count = min(count + len(outcomes), total)
            for position, outcome in outcomes.items():
                if isinstance(outcome, Fault):
                    failure = Judgment(None, datetime.now(UTC), outcome.code, outcome.detail, key)
                    self._failed[start][key, position] = failure
            self._progress(count, total)

        def orders(*, embedded: Sequence[bool] = (False, True)) -> Iterator[Order]:
            for requests in short:
                if requests.prompt.version.embedded in embedded:
                    yield from requests.orders()

        def go_on() -> bool:
            nonlocal count
            for requests in short:
                requests.refresh()
            # A request that several cases share was counted once.
            if count != (settled := total - sum(requests.missing for requests in short)):
                self._progress(count := settled, total)
            return (
                any(requests.missing for requests in short) and tuple(self.epochs.values()) == start
            )

        start, tolerate_outage = tuple(self.epochs.values()), count >= MIN_COVERAGE * total
        short = [requests for requests in wanted.values() if requests.missing]
        remote = any(not requests.prompt.version.embedded for requests in short)
        if remote and self._may_wait_for_batch and self._ledger.batches():
            lacking = {key for requests in short for key in requests.keys(answered=False)}
            await BatchTransport(self.context, done).resume(lacking)
            if not go_on():
                return
        if remote and self._batch:
            transport = BatchTransport(self.context, done)
            await transport.send(orders(embedded=[False]), tolerate_outage=tolerate_outage)
            self._note_address(transport.answered)
            if not go_on():
                return
        if short and self.delegate:
            self.delegate(orders(), done, tolerate_outage)
            if not go_on():
                return
        await self.send(orders(embedded=[False]), orders(embedded=[True]), done, tolerate_outage)
        go_on()

    async def send(
        self, remote: Iterator[Order], local: Iterator[Order], done: Done, tolerate_outage: bool
    ) -> None:
        """Orders for the endpoint, then those for the embedded judge, here and now."""
        if first := next(remote, None):
            transport = LiveTransport(self.context, tolerate_outage=tolerate_outage)
            await transport.send(chain([first], remote), done)
            self._note_address(transport.answered)
        if first := next(local, None):
            from relevance_assets.engine.transports.embedded import grade_locally

            orders, evaluation_id = chain([first], local), self.context.evaluation_id
            await grade_locally(
                self._embedded, self.version, self._ledger, evaluation_id, orders, done
            )

    def _note_address(self, rubrics: Iterable[RubricName]) -> None:
        for rubric in rubrics:
            self._ledger.set_note(*self._address(rubric))

    @cached_property
    def _embedded(self) -> "EmbeddedJudge":
        from relevance_assets.embedded import EmbeddedJudge, weights_version

        for rubric, version in self.version.items():
            weights = version.weights
            if weights and weights != weights_version(self._config.embedded, self._root, rubric):
                raise RelevanceError(
                    "The embedded judge's models are not those of this judge version. "
                    "Start a new run."
                )
        return EmbeddedJudge(self._config.embedded, self._root)
