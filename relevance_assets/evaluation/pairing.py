"""Both sides of a changed case are judged together, so a changed model moves both alike.

Only the requests that differ between the sides are repeated. A repeat's key names that difference,
so the same two outputs always meet the same verdicts.
"""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from relevance_assets.domain import keys
from relevance_assets.domain.calls import Look, Looks, Purpose
from relevance_assets.domain.cases import Case, RubricName
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.spool import Spool, batched
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.drift.pairs import Pair, changed_cases
from relevance_assets.engine import canary
from relevance_assets.engine.requests import Slot
from relevance_assets.engine.runner import Runner, Work, WorkLooks
from relevance_assets.warehouse import calls, looks, snapshots
from relevance_assets.warehouse.calls import Sittings
from relevance_assets.warehouse.database import Database, Row

OLD, NEW = 0, 1
# Repeats' numbers. The baseline's request goes beside a new one; both go anew; further looks.
BESIDE, ANEW, FURTHER = 1, 2, 3
Sides = tuple[Looks, Looks]


class Changes(NamedTuple):
    """What the warehouse has to say about an evaluation's pairs."""

    pairs: Sequence[Pair]
    opening: Sequence[Case]  # the baseline's first cases, which show how large a canary would be
    inherited: Mapping[RubricName, Looks]  # the looks that the baseline's grades rest on
    sittings: Mapping[RubricName, Sittings]

    @classmethod
    def load(cls, db: Database, evaluation: Evaluation) -> "Changes":
        """In the evaluation's epochs."""
        before, remote = evaluation.baseline_snapshot_id, remote_models(evaluation.version)
        after = evaluation.snapshot_beside(evaluation.baseline_id)
        pairs = changed_cases(db, before, after) if before and remote else ()
        first = snapshots.cases(db, before)["case_id"][: 2 * canary.SIZE] if pairs else ()
        return cls(
            pairs,
            snapshots.load(db, before, list(first)) if pairs else (),
            {
                rubric: {key: list(map(Look, own)) for key, own in found.items()}
                for rubric, found in looks.of_baseline(db, evaluation).items()
            },
            {r: calls.sittings(db, evaluation.version[r], evaluation.epochs[r]) for r in remote},
        )


def remote_models(version: JudgeVersion) -> dict[RubricName, str]:
    """The embedded judge can't change behind its name, and gives the same grade every time."""
    return {name: own.model for name, own in version.items() if not own.embedded}


@dataclass(frozen=True, slots=True)
class Difference:
    """Under one rubric, the requests that only one side of a changed case has."""

    rubric: RubricName
    key: str  # the pair's
    case_ids: tuple[str, str]
    sizes: tuple[Mapping[str, int], Mapping[str, int]]  # by a request's key, its number of items
    inherited: Looks
    repeated: Sides = ({}, {})  # the requests that get other looks than those
    together: bool = False
    due: int = 0  # repeats that the ledger lacks
    looks: int = 1

    def looks_of(self, side: int) -> Looks:
        return {
            key: self.repeated[side].get(key) or self.inherited.get(key) or [Look(key)]
            for key in self.sizes[side]
        }

    def slots(self, side: int) -> Iterator[Slot]:
        for key, own in self.looks_of(side).items():
            yield from ((look.key, at) for look in own for at in range(self.sizes[side][key]))

    def beside(self) -> "Difference":
        """The baseline's requests again, beside the first asking of the new ones."""
        return replace(self, repeated=(self._repeat(OLD, BESIDE, "baseline"), {}), together=True)

    def anew(self) -> "Difference":
        """Both sides again, for a new output that has verdicts from another time."""
        both = self._repeat(OLD, ANEW, "baseline"), self._repeat(NEW, ANEW, "judge")
        return replace(self, repeated=both, together=True)

    def looked_at_again(self) -> "Difference":
        """With two more looks on both sides. They outvote any verdict from another time."""
        first = FURTHER + self.looks - 1

        def longer(side: int) -> Looks:
            one, other = (self._repeat(side, n, "second_look") for n in (first, first + 1))
            return {key: [*own, *one[key], *other[key]] for key, own in self.looks_of(side).items()}

        both = longer(OLD), longer(NEW)
        return replace(self, repeated=both, together=True, looks=self.looks + 2)

    def repeats(self) -> Iterator[canary.Repeat]:
        """Each of the baseline's requests that is asked again, with the look that it had."""
        stored = replace(self, repeated=({}, {})).looks_of(OLD)
        for key, own in self.repeated[OLD].items():
            size = self.sizes[OLD][key]
            yield canary.Repeat(self.case_ids[OLD], stored[key][0].key, own[0].key, size)

    def _repeat(self, side: int, number: int, purpose: Purpose) -> Looks:
        return {
            key: [Look(keys.repeat_key(key, *self.sizes, number), purpose)]
            for key in self.sizes[side]
        }


class Pairing:
    """Which looks each of an evaluation's requests gets. It goes by the ledger as it is now."""

    def __init__(self, runner: Runner, changes: Changes) -> None:
        self._runner, self.changes = runner, changes
        self.differences: dict[tuple[RubricName, str], Difference] = {}
        for batch in batched(changes.pairs):
            for rubric in changes.sittings:
                self.take(self._arranged(rubric, batch))

    def __iter__(self) -> Iterator[Difference]:
        return iter(self.differences.values())

    def take(self, differences: Iterable[Difference]) -> None:
        self.differences.update({(one.rubric, one.key): one for one in differences})

    def cheaper_by_canary(self) -> set[str]:
        """The models whose canary takes fewer requests than the repeats that are due."""
        due = Counter[str]()
        for one in self:
            due[self._model(one.rubric)] += one.due
        return {model for model, count in (+due).items() if 0 < self.canary_size(model) < count}

    def canary_size(self, model: str) -> int:
        rubrics = [name for name in self.changes.sittings if self._model(name) == model]
        stored = self._runner.requests(dict.fromkeys(rubrics, self.changes.opening)).values()
        return sum(min(canary.SIZE, len(set(own.keys(answered=True)))) for own in stored)

    def rely_on_canary(self, probed: Collection[str]) -> None:
        """Gives up the repeats that are due, where the canary of a `probed` model was cheaper."""
        models = self.cheaper_by_canary().intersection(probed) if probed else ()
        spared = [one for one in self if one.due and self._model(one.rubric) in models]
        self.take(replace(one, repeated=({}, {}), together=False, due=0) for one in spared)

    @property
    def regrades_baseline(self) -> bool:
        return any(one.repeated[OLD] for one in self)

    def side_by_side(self, chosen: Iterable[Difference]) -> tuple[Work, WorkLooks]:
        """Each case's two sides in turn, so that a run which stops early parts few of them."""
        by_key = defaultdict(list)
        for one in chosen:
            by_key[one.key].append(one)
        work, looks = defaultdict[str, Spool[Case]](Spool), defaultdict[str, list[Looks]](list)
        for pair in self.changes.pairs:
            for one in by_key.get(pair.key, ()):
                work[one.rubric].extend((pair.before, pair.after))
                looks[one.rubric] += (_over(own, one.inherited) for own in one.repeated)
        return work, looks

    def looks(self, rubric: RubricName, cases: Sequence[Case], side: int | None) -> list[Looks]:
        """For each case of one side, or of neither."""
        inherited, own = self.changes.inherited.get(rubric, {}), {}
        if side is not None:
            own = {one.case_ids[side]: one.repeated[side] for one in self if one.rubric == rubric}
        if not any(own.values()):
            return [inherited] * len(cases)
        return [_over(own.get(case.id, {}), inherited) for case in cases]

    def rows(self) -> tuple[list[Row], list[Row]]:
        """Its pairs, and the looks that it hands on if it becomes the baseline."""
        kept = {rubric: dict(own) for rubric, own in self.changes.inherited.items()}
        pairs: list[Row] = []
        for one in self:
            kept.setdefault(one.rubric, {}).update(one.repeated[NEW])
            about = {"rubric": one.rubric, "case_id": one.case_ids[NEW]}
            pairs.append(about | {"together": one.together, "looks": one.looks})
        looks: list[Row] = []
        for rubric, own in kept.items():
            held = {key for key, _ in self._held(rubric, (o.key for o in chain(*own.values())))}
            for key, its in own.items():
                # A repeat that failed had no say, and must not get one later.
                if answered := [look.key for look in its if look.key in held]:
                    looks.append({"rubric": rubric, "request_key": key, "look_keys": answered})
        return pairs, looks

    def _arranged(self, rubric: RubricName, pairs: Sequence[Pair]) -> Iterator[Difference]:
        cases = [case for pair in pairs for case in (pair.before, pair.after)]
        sizes = self._runner.requests({rubric: cases})[rubric].sizes()
        inherited, ways = self.changes.inherited.get(rubric, {}), []
        for pair in pairs:
            old, new = next(sizes), next(sizes)
            only = _without(old, new), _without(new, old)
            stored = Difference(rubric, pair.key, (pair.before.id, pair.after.id), only, inherited)
            if all(only):
                ways.append((stored, stored.beside(), stored.anew()))
            elif any(only):
                yield stored
        slots = (slot for one in chain(*ways) for side in (OLD, NEW) for slot in one.slots(side))
        held = self._held(rubric, (key for key, _ in slots))
        for stored, beside, anew in ways:
            yield _chosen(stored, beside, anew, held, self.changes.sittings[rubric])

    def _held(self, rubric: RubricName, keys: Iterable[str]) -> Mapping[Slot, float]:
        return self._runner.context.ledger.judged_at(set(keys), self._runner.epochs[rubric])

    def _model(self, rubric: RubricName) -> str:
        return self._runner.version[rubric].model


def _chosen(
    stored: Difference,
    beside: Difference,
    anew: Difference,
    held: Mapping[Slot, float],
    sittings: Sittings,
) -> Difference:
    """The way that was taken before, or else the cheapest whose verdicts can be compared."""

    def times(way: Difference) -> list[float]:
        """0 for each verdict that the ledger lacks."""
        return [held.get(slot, 0) for side in (OLD, NEW) for slot in way.slots(side)]

    def to_send(way: Difference) -> Difference:
        sides = (side for side in (OLD, NEW) if way.repeated[side])
        lacking = {slot[0] for side in sides for slot in way.slots(side) if slot not in held}
        return replace(way, due=len(lacking))

    if any(times(anew)):
        return to_send(anew)
    if all(times(beside)):
        return beside
    first = times(stored)
    if not any(first):  # as under a new judge
        return replace(stored, together=True)
    if all(first) and sittings.cover(min(first), max(first)):
        return replace(stored, together=sittings.are_one(min(first), max(first)))
    return to_send(anew if any(times(beside)) else beside)


def _without(own: Mapping[str, int], other: Mapping[str, int]) -> dict[str, int]:
    return {key: size for key, size in own.items() if key not in other}


def _over(own: Looks, inherited: Looks) -> Looks:
    return ChainMap(own, inherited) if own else inherited  # type: ignore[arg-type]
