"""Decides which cases an evaluation has graded. A dry run asks it too."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

from relevance_assets.domain.calls import Looks
from relevance_assets.domain.cases import Case
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.spool import Joined, Spool
from relevance_assets.engine.requests import Judged
from relevance_assets.engine.runner import WorkLooks
from relevance_assets.evaluation import inputs
from relevance_assets.evaluation.pairing import NEW, OLD, Pairing
from relevance_assets.evaluation.run import Run
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.trust.labels import labelled_cases
from relevance_assets.warehouse import calibration, evaluations, items, snapshots
from relevance_assets.warehouse import labels as stored_labels
from relevance_assets.warehouse.database import Database


class Part(NamedTuple):
    snapshot_id: str
    rubrics: Sequence[Rubric]


@dataclass(frozen=True)
class Plan:
    """What to judge. Of its items, the engine sends those that the ledger lacks."""

    epochs: Mapping[str, int]  # a plan holds only while the models stay in these
    parts: Sequence[Part]  # today's outputs first, then any earlier ones

    def load(self, db: Database, evaluation: Evaluation, pairing: Pairing) -> "Workload":
        """With the baseline's outputs too, if `pairing` has any of them graded again."""
        parts, earlier = list(self.parts), evaluation.baseline_snapshot_id or ""
        if pairing.regrades_baseline and earlier not in {part.snapshot_id for part in parts}:
            parts.append(Part(earlier, parts[0].rubrics))
            items.save(db, earlier, parts[0].rubrics)
        loaded = [(part, snapshots.load(db, part.snapshot_id)) for part in parts]
        later = filter(None, (evaluation.snapshot_id, evaluation.asked_snapshot_id))
        return Workload(loaded, {earlier: OLD, **dict.fromkeys(later, NEW)}, pairing)


@dataclass(frozen=True)
class Workload:
    """A plan's parts, each with its cases."""

    parts: Sequence[tuple[Part, Sequence[Case]]]
    sides: Mapping[str, int]  # by snapshot
    pairing: Pairing

    @property
    def looks(self) -> WorkLooks:
        """For the cases of `by_rubric`."""
        found = defaultdict[str, list[Looks]](list)
        for part, cases in self.parts:
            side = self.sides.get(part.snapshot_id)
            for rubric in part.rubrics:
                found[rubric.name] += self.pairing.looks(rubric.name, cases, side)
        return found

    @property
    def by_rubric(self) -> dict[str, Sequence[Case]]:
        work = defaultdict(list)
        for part, cases in self.parts:
            for rubric in part.rubrics:
                work[rubric.name].append(cases)
        return {name: Joined(parts) for name, parts in work.items()}

    def by_snapshot(
        self, judged: Mapping[str, Iterator[list[Judged]]]
    ) -> Iterator[tuple[str, Iterator[Judged]]]:
        """`judged` has `by_rubric`, case by case. Read a snapshot's before the next."""
        for part, cases in self.parts:
            own = [islice(judged[rubric.name], len(cases)) for rubric in part.rubrics]
            yield part.snapshot_id, chain.from_iterable(chain(*own))


def plan(db: Database, evaluation: Evaluation, epochs: Mapping[str, int]) -> Plan:
    """Today's outputs. A new judge or rubric also grades the baseline's, and all labelled text."""
    evaluation = replace(evaluation, epochs=dict(epochs))
    rubrics = list(rubrics_of(evaluation.version).values())
    ids = [evaluation.snapshot_id or "", *filter(None, [evaluation.asked_snapshot_id])]
    baseline = evaluations.get(db, evaluation.baseline_id) if evaluation.baseline_id else None
    if baseline and not evaluation.same_judge(baseline):
        ids.append(evaluation.baseline_snapshot_id or "")
    parts = [Part(one, rubrics) for one in dict.fromkeys(ids)]
    for part in parts:
        items.save(db, part.snapshot_id, part.rubrics)
    if not evaluation.sample_size:
        parts += _labelled(db, evaluation, rubrics, ids)
    return Plan(evaluation.epochs, parts)


def with_baseline(db: Database, run: Run, evaluation: Evaluation) -> Evaluation:
    """The evaluation with the baseline that is pinned now, if there is one."""
    baseline = evaluations.baseline(db, evaluation.dataset)
    if baseline is None or not run.options.compare:
        return evaluation
    snapshot_id = baseline.snapshot_id
    if evaluation.sample_size:  # trying a judge on ten cases must not pay for the whole baseline
        cases = inputs.sample(snapshots.load(db, snapshot_id), evaluation.sample_size)
        snapshot_id = snapshots.save(db, cases)
    # Under the first rules, several gold answers were stored as one, which no answer could meet.
    is_older = any(own.rules == 1 for own in baseline.version.values() if own.spec)
    if is_older and (several := snapshots.gold_answers(db, evaluation.snapshot_id)):
        stored = snapshots.load(db, snapshot_id)
        cases = Spool(replace(c, gold_answers=several.get(c.gold_answer, ())) for c in stored)
        snapshot_id = snapshots.save(db, cases)
    return replace(evaluation, baseline_id=baseline.evaluation_id, baseline_snapshot_id=snapshot_id)


def _labelled(
    db: Database, evaluation: Evaluation, rubrics: Sequence[Rubric], known: Sequence[str]
) -> Iterator[Part]:
    """Labelled text outside the `known` snapshots, if it meets a new judge or lacks its grade."""
    if not stored_labels.any_outside(db, evaluation.dataset, known):
        return
    outside = stored_labels.current(db, evaluation.dataset, known)
    for rubric in rubrics:
        own = outside[outside["rubric"] == rubric.name]
        if own.empty:
            continue
        graded = calibration.graded(db, evaluation, rubric.name)
        if not (graded["judgment_id"].isna() & graded["label_id"].isin(own["label_id"])).any():
            continue
        # One case may have been labelled with several outputs, and a snapshot's ids must differ.
        numbered = enumerate(labelled_cases(db, rubric, own))
        cases = [replace(case, id=f"{case.id}@{rubric.name}{number}") for number, case in numbered]
        if cases:
            items.save(db, snapshot_id := snapshots.save(db, cases), [rubric], cases)
            yield Part(snapshot_id, [rubric])
