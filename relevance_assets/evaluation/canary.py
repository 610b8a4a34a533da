"""The canary's step: when to ask a model old questions again, and what to do if it has changed."""

import asyncio
from collections.abc import Sequence, Set
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from relevance_assets.domain.calls import Probe
from relevance_assets.domain.cases import Case, RubricName
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.domain.marks import is_marked
from relevance_assets.domain.spool import Spool
from relevance_assets.drift.comparison import alpha
from relevance_assets.drift.loading import CANARY_ALPHA
from relevance_assets.drift.pairs import renamed_cases
from relevance_assets.engine.canary import of_repeats
from relevance_assets.engine.runner import Runner
from relevance_assets.evaluation import handover, inputs, reuse
from relevance_assets.evaluation.pairing import (
    NEW,
    OLD,
    Changes,
    Difference,
    Pairing,
    remote_models,
)
from relevance_assets.evaluation.plan import plan, with_baseline
from relevance_assets.evaluation.run import Run
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.project.runners import charged
from relevance_assets.stats.canary import Grades, Shift, judge_moved, leans, model_moved
from relevance_assets.text.plain import count
from relevance_assets.warehouse import calls, snapshots
from relevance_assets.warehouse.calls import Sittings
from relevance_assets.warehouse.database import Database

FRESH = timedelta(hours=1)
FEW_ADDED = 0.1  # of the cases. So few move no result, unless they must meet a limit


@dataclass(frozen=True)
class CanaryResult:
    """A row of `judge_canary`."""

    rubric: RubricName
    model: str
    requests: int
    failed: int
    shift: float | None
    p_value: float | None
    moved: bool
    epoch: int


class Pools(NamedTuple):
    """The cases that a canary is drawn from. Later verdicts may be a changed model's own."""

    earlier: Sequence[Case]
    today: Sequence[Case]


class Scene(NamedTuple):
    """What decides whether a canary is due."""

    pools: Pools
    changes: Changes
    added: Set[str]  # the ids of today's cases that the baseline lacks

    @classmethod
    def load(cls, db: Database, evaluation: Evaluation) -> "Scene":
        before, own = evaluation.baseline_snapshot_id, evaluation.snapshot_id
        added = set[str]()
        if before != own:
            old, new = (snapshots.cases(db, one) for one in (before, own))
            renamed = renamed_cases(db, before, own)
            known = {*old["case_key"], *renamed.loc[renamed["same_gold"].astype(bool), "new_key"]}
            added = set(new.loc[~new["case_key"].isin(known), "case_id"])
        earlier = () if before in (None, own) else snapshots.load(db, before)
        return cls(Pools(earlier, snapshots.load(db, own)), Changes.load(db, evaluation), added)


def check_judge(run: Run, dataset: EvaluationId, judge: EvaluationId) -> Evaluation:
    """Pair the cases with the judge and the baseline, and probe the judge's models if it is due."""
    evaluation = inputs.join(run, dataset, judge)
    results: list[CanaryResult] = []
    with run.judging(evaluation) as (runner, ledger):
        with run.warehouse() as db:
            evaluation = replace(with_baseline(db, run, evaluation), epochs=runner.epochs)
            scene = Scene.load(db, evaluation) if may_be_due(db, run, evaluation, ledger) else None
        if scene:
            runner.require_gold(scene.pools.today)
            for model in sorted(due_models(run, runner, scene)):
                results += _probe(run, runner, model, scene.pools)
        evaluation = charged(evaluation, runner)
    with run.warehouse() as db:
        db.replace("probes", evaluation.evaluation_id, map(asdict, results))
        return handover.advance(db, evaluation, "probed")


def may_be_due(db: Database, run: Run, evaluation: Evaluation, ledger: Ledger) -> bool:
    """Unless the options ask for more, a canary is due only before something is sent."""
    if not remote_models(evaluation.version) or ledger.last_call() is None:
        return False
    compares = evaluation.baseline_snapshot_id not in (None, evaluation.snapshot_id)
    if run.options.probe == "always" or (run.options.probe == "mixed" and compares):
        return True
    return not reuse.find(db, run, evaluation, plan(db, evaluation, evaluation.epochs), ledger)


def due_models(run: Run, runner: Runner, scene: Scene) -> set[str]:
    """Where it costs less than judging both sides together, and for cases that have one side."""
    models = remote_models(runner.version)
    if run.options.probe == "always":
        return set(models.values())
    pairing = Pairing(runner, scene.changes)
    due = pairing.cheaper_by_canary()
    for rubric, model in models.items():
        alone = _unpaired(run, scene, pairing, rubric) if model not in due else ()
        sittings = scene.changes.sittings[rubric]
        if alone and _is_due(run, runner, rubric, Pools(scene.pools.earlier, alone), sittings):
            due.add(model)
    return due


def _unpaired(run: Run, scene: Scene, pairing: Pairing, rubric: RubricName) -> Sequence[Case]:
    """Cases with requests that the baseline has no match for, if a result can rest on them."""
    ids = set(scene.added)
    for one in pairing:
        if one.rubric == rubric and one.sizes[OLD] and one.sizes[NEW]:
            ids.discard(one.case_ids[NEW])
        elif one.rubric == rubric and one.sizes[NEW]:
            ids.add(one.case_ids[NEW])
    if not ids:
        return ()
    today, gate = scene.pools.today, run.project.config.gate_for(run.dataset)
    cases = today if len(ids) == len(today) else Spool(case for case in today if case.id in ids)
    has_limits = gate.min or gate.max or gate.must_pass or any(is_marked(c.tags) for c in cases)
    return cases if has_limits or len(ids) > FEW_ADDED * len(today) else ()


def _is_due(run: Run, runner: Runner, rubric: RubricName, pools: Pools, sittings: Sittings) -> bool:
    """For verdicts of `pools.today` that will meet stored ones, with no repeat beside them."""
    strict, today = run.options.probe == "mixed", runner.cache({rubric: pools.today})[rubric]
    if not (today.missing or (strict and pools.earlier)):
        return False
    both = today, runner.cache({rubric: pools.earlier})[rubric]
    times = [time for one in both for time in (one.oldest_cached, one.newest_cached) if time]
    if not times:
        return False  # every verdict will be fresh
    oldest, newest = min(times), max(times)
    if not today.missing:
        # Nothing will be sent, but the model may have changed between the stored verdicts.
        return not sittings.cover(oldest.timestamp(), newest.timestamp())
    if strict or runner.address_changed(rubric):
        return True
    return datetime.now(UTC) - max(oldest, runner.last_probe(rubric) or oldest) >= FRESH


def check_before_comparing(run: Run, runner: Runner, pools: Pools) -> None:
    """Before fresh verdicts of `pools.today` are set beside the stored ones of `pools.earlier`."""
    due = set()
    for rubric, model in remote_models(runner.version).items():
        with run.warehouse() as db:
            sittings = calls.sittings(db, runner.version[rubric], runner.epochs[rubric])
        if _is_due(run, runner, rubric, pools, sittings):
            due.add(model)
    for model in sorted(due):
        _probe(run, runner, model, pools)


def probed_models(db: Database, evaluation: Evaluation) -> set[str]:
    """Those whose canary this evaluation has run, in the epochs that it has now."""
    rows = db.rows("FROM internal.probes WHERE evaluation_id = $id", id=evaluation.evaluation_id)
    return {row["model"] for row in rows if row["epoch"] == evaluation.epochs.get(row["rubric"])}


def check_repeats(
    run: Run, runner: Runner, evaluation: Evaluation, pairing: Pairing, sent: Sequence[Difference]
) -> None:
    """The baseline's repeated requests are a canary too. A mere hint calls for the whole one."""
    with run.warehouse() as db:
        probed = probed_models(db, evaluation)
    for model in sorted({runner.version[one.rubric].model for one in sent}):
        probes = []
        for rubric in rubrics_of_model(runner, model):
            # Cases with the same texts share a request, which is one piece of evidence.
            own = {r.fresh_key: r for one in sent if one.rubric == rubric for r in one.repeats()}
            probes += [of_repeats(runner.context, rubric, own.values())] if own else []
        shift = _shift(run, probes)
        if not (shift.moved or shift.p <= CANARY_ALPHA or leans(list(map(_grades, probes)))):
            continue
        results, repeats = [], sum(len(found.replays) for found in probes)
        if shift.moved or (model not in probed and pairing.canary_size(model) <= repeats):
            results = _conclude(run, runner, model, probes)
        elif model not in probed:
            with run.warehouse() as db:
                earlier = snapshots.load(db, evaluation.baseline_snapshot_id)
            results = _probe(run, runner, model, Pools(earlier, ()))
        if results:
            with run.warehouse() as db:
                stale = "DELETE FROM internal.probes WHERE evaluation_id = $id AND model = $model"
                db.execute(stale, id=evaluation.evaluation_id, model=model)
                about = {"evaluation_id": evaluation.evaluation_id}
                db.insert("probes", (asdict(one) | about for one in results))
        if not any(one.moved for one in results):
            runner.context.warn(
                f"{model} may have changed: asked again about {count(shift.n, 'item')} of the "
                f"baseline, its grades moved by {shift.mean:+.2f} on average. That is not counted "
                "for or against your system, since both sides were graded together."
            )


def rubrics_of_model(runner: Runner, model: str) -> list[RubricName]:
    """They share its epoch, and so are tested together."""
    return [rubric for rubric, own in remote_models(runner.version).items() if own == model]


def _probe(run: Run, runner: Runner, model: str, pools: Pools) -> list[CanaryResult]:
    probes = list[Probe]()
    for rubric in rubrics_of_model(runner, model):
        if found := asyncio.run(runner.probe(rubric, *pools)):
            probes.append(found)
            if found.moved:  # the endpoint itself named another model
                break
    return _conclude(run, runner, model, probes)


def _shift(run: Run, probes: Sequence[Probe]) -> Shift:
    level = alpha(run.project.config)
    return model_moved([_grades(found) for found in probes], level * len(probes))


def _conclude(run: Run, runner: Runner, model: str, probes: Sequence[Probe]) -> list[CanaryResult]:
    """A model that has changed starts a new epoch."""
    renamed, shift = any(found.moved for found in probes), _shift(run, probes)
    if shift.moved and not renamed:
        reason = f"its grades of {shift.n} stored items moved by {shift.mean:+.2f} on average"
        runner.new_epoch(probes[0].rubric, reason)
        run.observer.notify(f"{model} has changed: {reason}. Every item is judged again.")
    results = []
    for found in probes:
        own = judge_moved(*_grades(found), alpha(run.project.config))
        results.append(
            CanaryResult(
                rubric=found.rubric,
                model=model,
                requests=len(found.replays),
                failed=found.failures,
                shift=own.mean if own.n else None,
                p_value=own.p if own.n else None,
                moved=renamed or shift.moved,
                epoch=runner.epochs[found.rubric],
            )
        )
    return results


def _grades(found: Probe) -> tuple[Grades, Grades]:
    return [one.stored for one in found.replays], [one.fresh for one in found.replays]
