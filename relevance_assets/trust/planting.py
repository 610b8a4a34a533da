"""Plants faults in items that a judge graded well, and counts how many of them it catches."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice
from random import Random
from typing import NamedTuple

from relevance_assets.domain.cases import Case
from relevance_assets.domain.proofs import FEWEST_PLANTED, Catch, Damage, Proof
from relevance_assets.domain.versions import RubricVersion
from relevance_assets.engine.requests import Judged
from relevance_assets.rubrics import Item, Rubric
from relevance_assets.rubrics.damage import Damager, Pool, harmless
from relevance_assets.stats.planted import chance_of_falls

EACH = 20  # items of a kind
POOL = 200  # cases to choose them from, since few have a number to alter
RELIABLY = 0.75  # the share to catch
CHANCE = 0.002  # at most this often, a judge that sees nothing is taken to see


class Planted(NamedTuple):
    damage: Damage | None  # None for the control
    case_id: str
    before: int  # the grade of the item as it was
    item: Item

    @property
    def case(self) -> Case:
        """Named so that its calls can be told in `judge_calls`."""
        return replace(self.item.case, id=f"{self.case_id}@{self.damage or 'harmless'}")


def plant(rubric: Rubric, good: Sequence[tuple[Item, int]]) -> list[Planted]:
    """`good`: items with their grades, case by case. The same items give the same faults."""
    assert rubric.damages
    pool = Pool([item for item, _ in good])
    by_case = [list(own) for _, own in groupby(good, lambda one: one[0].case.id)]

    def of_kind(name: Damage | None, damage: Damager) -> Iterator[Planted]:
        # One in each case, since a judge's errors go together within a case.
        for items in by_case:
            random = Random(f"{name} {items[0][0].case.query}")
            for item, grade in random.sample(items, len(items)):
                damaged = damage(item, pool, random)
                if damaged and any(one.id == damaged.id for one in rubric.items(damaged.case)):
                    yield Planted(name, item.case.id, grade, damaged)
                    break

    faults = [one for kind in rubric.damages.items() for one in islice(of_kind(*kind), EACH)]
    if sum(one.damage == _gross(rubric) for one in faults) < FEWEST_PLANTED:
        return []  # they could prove nothing
    return [*faults, *islice(of_kind(None, harmless), EACH)]


def tally(rubric: Rubric, planted: Sequence[Planted], falls: Sequence[int | None]) -> Proof:
    """`falls`: how many grades each lost, or None where the judge failed on it."""
    by_kind: dict[Damage | None, dict[str, int | None]] = defaultdict(dict)
    for one, fall in zip(planted, falls, strict=True):
        by_kind[one.damage][one.case_id] = fall
    controls = [fall for fall in by_kind[None].values() if fall is not None]
    return Proof(
        tuple(
            _catch(name, name == _gross(rubric), by_kind[name], controls)
            for name in rubric.damages or ()
        )
    )


def fall(planted: Planted, judged: Sequence[Judged], version: RubricVersion) -> int | None:
    """`judged`: the items of its case. To abstain on an item is to let it pass."""
    judgment = next(one.judgment for one in judged if one.item.id == planted.item.id)
    if judgment.verdict is None:
        return None
    # Of several gold answers, those that don't count keep only the judge's own grade.
    uncounted = judgment.raw_score and version.mapped(judgment.raw_score)
    return planted.before - (judgment.verdict.score or uncounted or planted.before)


def _gross(rubric: Rubric) -> Damage:
    return next(iter(rubric.damages or ()))


def _catch(
    damage: Damage, gross: bool, falls: Mapping[str, int | None], controls: Sequence[int]
) -> Catch:
    graded = {case_id: fall for case_id, fall in falls.items() if fall is not None}
    caught = sum(fall > 0 for fall in graded.values())
    chance = chance_of_falls(list(graded.values()), controls)
    return Catch(
        damage,
        gross,
        planted=len(falls),
        caught=caught,
        failed=len(falls) - len(graded),
        missed_ids=tuple(case_id for case_id, fall in graded.items() if fall <= 0),
        controls=len(controls),
        controls_fell=sum(fall > 0 for fall in controls),
        p_value=chance,
        seen=len(falls) >= FEWEST_PLANTED and caught >= RELIABLY * len(falls) and chance <= CHANCE,
    )
