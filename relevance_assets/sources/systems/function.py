"""A Python function as the system. A call that fails, hangs or crashes costs its own case alone."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from relevance_assets.calling.calls import Event, Job
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources.reading import BadValue, Log, brief, some
from relevance_assets.sources.systems.hosts import Events, InMemory, in_a_process, in_threads
from relevance_assets.sources.systems.received import Received

GIVE_UP_AFTER = 20  # calls in a row that hang or crash


@dataclass(frozen=True)
class Caller:
    config: DatasetConfig
    root: Path
    in_memory: InMemory | None
    tell_owner: Callable[[str], str]

    def call(self, cases: Iterable[Case], concurrency: int) -> Events:
        queries = [(c.id, c.query, [turn._asdict() for turn in c.history]) for c in cases]
        job = Job(queries, self.config.settings, concurrency, self.config.function_timeout)
        if self.in_memory:
            return in_threads(self.in_memory, job)
        return in_a_process(self.config.function or "", self.root, job)


def ask(
    golden: Sequence[Case], system: Caller, received: Received, log: Log, quoting: Log
) -> tuple[dict[str, Case], dict[str, str]]:
    """The outputs that arrived, and why each of the others did not, by the ids of their cases.

    Only `quoting` gets messages that may hold what the function said.
    """
    asking = _Asking({case.id: case for case in golden}, system, received, log, quoting)
    suspects: list[str] = []
    while asking.waiting and asking.goes_on:
        # Any of the calls that were under way at a crash may have caused it, so each goes alone.
        alone = [id_ for id_ in suspects if id_ in asking.waiting]
        concurrency = 1 if alone else system.config.function_concurrency
        suspects = [*asking.run(alone or list(asking.waiting), concurrency), *alone]
    by_reason = defaultdict(list)
    for id_, reason in asking.reasons.items():
        by_reason[reason].append(id_)
    for reason, ids in sorted(by_reason.items(), key=lambda pair: -len(pair[1]))[:5]:
        log.warn(f"for {some(sorted(ids), 3)}, it {_ended(reason)}")
    reasons = {id_: f"the function {reason}" for id_, reason in asking.reasons.items()}
    unasked = f"it was not asked, since {GIVE_UP_AFTER} calls in a row had hung or crashed"
    return asking.found, reasons | dict.fromkeys(asking.waiting, unasked)


@dataclass
class _Asking:
    waiting: dict[str, Case]
    system: Caller
    received: Received
    log: Log
    quoting: Log
    found: dict[str, Case] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    lost_in_a_row: int = 0
    was_ready: bool = False

    @property
    def goes_on(self) -> bool:
        return self.lost_in_a_row < GIVE_UP_AFTER

    def run(self, ids: list[str], concurrency: int) -> list[str]:
        """Returns the cases that were under way together, if the function crashed or blocked."""
        cases = [self.waiting[id_] for id_ in ids]
        under_way: list[str] = []
        with contextlib.closing(self.system.call(cases, concurrency)) as events:
            for event in events:
                match event.kind:
                    case "refused":
                        self._refuse(event)
                    case "ready":
                        self.was_ready = True
                        if not event.takes_history and any(case.history for case in cases):
                            self.log.warn(
                                "some cases have a history, which it does not get. To get it, "
                                "give it a parameter named history."
                            )
                    case "started":
                        under_way.append(event.case_id)
                    case "lost" if len(under_way) == 1:
                        self._settle(event._replace(case_id=under_way.pop()))
                    case "lost":
                        self.lost_in_a_row += 1
                    case "output" | "failed" | "timed_out":
                        under_way.remove(event.case_id)
                        self._settle(event)
                if not self.goes_on:
                    break
        return under_way

    def _refuse(self, event: Event) -> None:
        if not self.was_ready:
            message = f"The {self.log.source} {_ended(event.reason)}"
            if event.details:
                remark = self.system.tell_owner(event.details)
                message += f" {remark[0].upper()}{remark[1:]}"
            raise RelevanceError(message)
        for id_ in list(self.waiting):  # what it has given so far is still judged
            self._settle(event._replace(kind="failed", case_id=id_))

    def _settle(self, event: Event) -> None:
        case, reason, details = self.waiting.pop(event.case_id), event.reason, event.details
        self.lost_in_a_row = self.lost_in_a_row + 1 if event.kind in ("lost", "timed_out") else 0
        if event.output is not None:
            try:
                self.found[case.id] = self.received.take(case, event.output, event.seconds)
                return
            except BadValue as fault:
                reason, details = "returned an output that can't be used", str(fault)
        if details and reason not in self.reasons.values() and len(self.quoting.warnings()) < 5:
            self.quoting.warn(f"for {brief(case.id)}:\n{details}")
        self.reasons[case.id] = reason


def _ended(sentence: str) -> str:
    return sentence if sentence.endswith("?") else f"{sentence}."
