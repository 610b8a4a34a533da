"""What the ledger already holds of some cases' items, and which requests are still to be sent."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import repeat
from typing import NamedTuple

import numpy as np

from relevance_assets.domain.calls import CacheStats, Look, Looks, Order, Purpose, Request
from relevance_assets.domain.cases import Case
from relevance_assets.domain.keys import repeated_key
from relevance_assets.domain.spool import Spool, batched
from relevance_assets.domain.verdicts import Judgment, Verdict
from relevance_assets.engine.prompt import Prompt
from relevance_assets.engine.unrecorded_context import as_already_graded
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.rubrics import Item
from relevance_assets.rubrics.gold_answers import best_only

Slot = tuple[str, int]  # a request's key, and an item's position in it
CaseSlots = list[list[Slot]]  # for each of a case's items. They have none if rules grade them all


class Judged(NamedTuple):
    item: Item
    judgment: Judgment


class Requests:
    """Those of one rubric and epoch. It holds one batch of cases, and asks the ledger anew."""

    def __init__(
        self,
        prompt: Prompt,
        cases: Sequence[Case],
        ledger: Ledger,
        epoch: int,
        failures: Mapping[Slot, Judgment] | None = None,
        purpose: Purpose = "judge",
        looks: Sequence[Looks] = (),
    ) -> None:
        """`failures`, which may grow, are not asked for again. A verdict stands above a failure.

        `looks`, if given, has an entry for each case.
        """
        cases = as_already_graded(prompt, cases, ledger, epoch)
        self.prompt, self.epoch, self.cases, self._ledger = prompt, epoch, cases, ledger
        self._failures = {} if failures is None else failures
        self._purpose, self._looks = purpose, looks
        self._slots = Spool(self._slots_of(*asked) for asked in self._asked())
        self.grades = Counter[int]()  # the judge's own, of what `by_case` has given so far
        self.refresh()

    def refresh(self) -> None:
        """Counts the items and slots, and what the ledger lacks of them."""
        self.items = self.slots = self.missing = 0
        incomplete = complete = 0  # of the items that take a request
        times: list[float] = []
        for batch in batched(self._slots):
            held = self._ledger.judged_at(_keys(batch), self.epoch)
            if held:
                times += min(held.values()), max(held.values())
            for slots in (slots for case in batch for slots in case):
                lacking = sum(slot not in held and slot not in self._failures for slot in slots)
                self.items += 1
                self.slots += len(slots)
                self.missing += lacking
                if lacking:
                    incomplete += 1
                elif slots:
                    complete += 1
        dates = [datetime.fromtimestamp(time, UTC) for time in times]
        oldest, newest = min(dates, default=None), max(dates, default=None)
        self.cache = CacheStats(incomplete, complete, oldest, newest)

    def keys(self, *, answered: bool) -> Iterator[str]:
        """Of the requests that have all of their verdicts, or of the others. A key may repeat."""
        for batch in batched(self._slots):
            lacking = {key for key, _ in self._lacking(batch)}
            yield from _keys(batch) - lacking if answered else lacking

    def sizes(self) -> Iterator[Counter[str]]:
        """For each case, the keys of its requests, and how many items each asks about."""
        for case in self._slots:
            yield Counter(key for key, _ in dict.fromkeys(slot for own in case for slot in own))

    def with_keys(self, keys: set[str]) -> Iterator[Request]:
        """Those with these keys, once each."""
        return self._requests_among(zip(self._asked(), self._slots, strict=True), keys)

    def orders(self) -> Iterator[Order]:
        """Each request that lacks a verdict, once."""
        if not self.missing:
            return
        shared, ordered = self._shared_by_batches(), set[str]()
        for batch in batched(zip(self._asked(), self._slots, strict=True)):
            lacking = self._lacking([slots for _, slots in batch])
            keys = {key for key, _ in lacking} - ordered
            ordered |= {key for key in keys if hash(key) in shared}
            for request in self._requests_among(batch, keys):
                yield request, [at for at in range(request.size) if (request.key, at) in lacking]

    def by_case(self) -> Iterator[list[Judged]]:
        """Each case's items with their outcomes, once nothing is missing."""
        now = datetime.now(UTC)
        self.grades.clear()
        for batch in batched(zip(self.cases, self._slots, strict=True)):
            known = self._ledger.judgments(_keys(slots for _, slots in batch), self.epoch)
            for case, case_slots in batch:
                items, judgments = self._items(case), []
                for item, slots in zip(items, case_slots, strict=True):
                    looks: dict[str, list[Judgment]] = {}
                    for slot in slots:
                        outcome = known.get(slot) or self._failures[slot]
                        looks.setdefault(repeated_key(slot[0]), []).append(outcome)
                    parts = list(map(median, looks.values()))
                    for part in parts:
                        if part.verdict and part.verdict.score:
                            self.grades[part.verdict.score] += 1
                    judgments.append(self._outcome(item, parts, now))
                yield list(map(Judged, items, best_only(self.prompt.rubric, items, judgments)))

    def _outcome(self, item: Item, parts: list[Judgment], now: datetime) -> Judgment:
        """A rule comes before the judge, but where they agree, the judge's reason is kept."""
        ruled = self._by_rule(item)
        best = self._mapped(self._best(parts)) if parts else None
        if best and (ruled is None or (best.verdict and best.verdict.score == ruled.score)):
            return best
        return Judgment(ruled, best.judged_at if best else now)

    def _items(self, case: Case) -> list[Item]:
        return list({item.id: item for item in self.prompt.rubric.items(case)}.values())

    def _asked(self) -> Iterator[tuple[Case, Looks]]:
        return zip(self.cases, self._looks or repeat({}), strict=False)

    def _slots_of(self, case: Case, looks: Looks) -> CaseSlots:
        items = self._items(case)
        own: dict[str, list[Slot]] = {item.id: [] for item in items}
        for request, asked in self._requests(case, items, looks):
            for position, item in enumerate(asked):
                own[item.id].append((request.key, position))
        return list(own.values())

    def _lacking(self, batch: Sequence[CaseSlots]) -> set[Slot]:
        held = self._ledger.judged_at(_keys(batch), self.epoch)
        wanted = (slot for case in batch for slots in case for slot in slots)
        return {slot for slot in wanted if slot not in held and slot not in self._failures}

    def _shared_by_batches(self) -> set[int]:
        """Hashes of the keys that several batches have. Only those need remembering once sent."""
        hashes = array("q", (hash(key) for batch in batched(self._slots) for key in _keys(batch)))
        ordered = np.sort(hashes)
        return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())

    def _requests_among(
        self, cases: Iterable[tuple[tuple[Case, Looks], CaseSlots]], keys: set[str]
    ) -> Iterator[Request]:
        wanted = set(keys)
        for (case, looks), slots in cases:
            if not wanted:
                return
            if wanted.isdisjoint(_keys([slots])):
                continue
            for request, _ in self._requests(case, self._items(case), looks):
                if request.key in wanted:
                    wanted.remove(request.key)
                    yield request

    def _mapped(self, judgment: Judgment) -> Judgment:
        """Here alone: the ledger, and so the canary, keep the judge's own grades."""
        verdict, version = judgment.verdict, self.prompt.version
        if not (verdict and verdict.score) or version.mapped(verdict.score) == verdict.score:
            return judgment
        mapped = replace(verdict, score=version.mapped(verdict.score))
        return replace(judgment, verdict=mapped, raw_score=verdict.score)

    def _by_rule(self, item: Item) -> Verdict | None:
        rule = self.prompt.rubric.rule
        return rule(item) if rule else None

    def _requests(
        self, case: Case, items: list[Item], looks: Looks
    ) -> Iterator[tuple[Request, Sequence[Item]]]:
        """All items or none: a sentence is read with the others, and its request keeps its key."""
        asked = [] if all(map(self._by_rule, items)) else items
        for request, own in self.prompt.requests(case, asked):
            for key, purpose in looks.get(request.key) or [Look(request.key, self._purpose)]:
                yield request._replace(key=key, purpose=purpose), own

    def _best(self, parts: list[Judgment]) -> Judgment:
        """Of one sentence's outcomes against each part of its evidence, the one that counts.

        Support anywhere counts. Among equals, so does the verdict that has evidence to quote.
        """
        if len(parts) == 1:
            return parts[0]
        scale = self.prompt.rubric.scale

        def weight(part: Judgment) -> tuple[float, bool, int]:
            if part.verdict is None:
                return 1, False, -len(scale.levels) - 1  # the part that failed may hold the support
            if (grade := part.verdict.score) is None:
                return -1, False, 0
            return scale.normalized(grade), part.verdict.quote is not None, -grade

        return max(parts, key=weight)


def median(looks: Sequence[Judgment]) -> Judgment:
    """The earliest look that gave the middle grade, or one of the middle two.

    A failed look has no say. The judge abstains if most looks do.
    """
    if len(looks) == 1:
        return looks[0]
    given = [(one.verdict.score, one) for one in looks if one.verdict]
    grades = sorted(grade for grade, _ in given if grade)
    middle: list[int | None] = []
    if 2 * len(grades) <= len(given):
        middle.append(None)
    if grades and 2 * len(grades) >= len(given):
        middle += grades[(len(grades) - 1) // 2], grades[len(grades) // 2]
    return next((one for grade, one in given if grade in middle), looks[0])


def _keys(cases: Iterable[CaseSlots]) -> set[str]:
    return {key for case in cases for slots in case for key, _ in slots}
