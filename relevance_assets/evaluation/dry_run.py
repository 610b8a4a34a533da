"""What a run would cost. It is planned as a run is, but nothing is stored, sent or asked."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

from relevance_assets import sources
from relevance_assets.domain.calls import Estimate
from relevance_assets.domain.cases import Case, Passage
from relevance_assets.domain.spool import Joined
from relevance_assets.evaluation import canary, inputs, labels, reuse
from relevance_assets.evaluation.pairing import Pairing
from relevance_assets.evaluation.plan import plan, with_baseline
from relevance_assets.evaluation.planting import planted_work
from relevance_assets.evaluation.removed import removed_cases
from relevance_assets.evaluation.run import Run
from relevance_assets.project.runners import new_runner
from relevance_assets.rubrics import rubrics_of
from relevance_assets.sources import outputs
from relevance_assets.sources.reading import Log
from relevance_assets.warehouse import evaluations, snapshots

UNUSED_EPOCH = -1
# What a system is taken to give, where nothing shows its outputs.
SENTENCES, PASSAGES, PASSAGE_LENGTH = 3, 5, 800
_USUAL = Case(
    "",
    "",
    answer=" ".join(["This stands in for one sentence of the system's answer."] * SENTENCES),
    passages=tuple(Passage(str(n), str(n) * PASSAGE_LENGTH) for n in range(PASSAGES)),
)


class DryRun(NamedTuple):
    rubrics: dict[str, Estimate]
    if_all_new: Estimate  # if the system gives no output that has been judged
    rests_on: str | None = None  # what stood in for the system's outputs
    may_look_again: bool = False  # at close calls, which only the grades will show


def estimate(run: Run, *, judge_again: bool = False, follows: bool = False) -> DryRun:
    """With `judge_again`, as if each model had just begun a new epoch.

    `follows`: another run of the dataset comes first, and pays for the baseline and the labels.
    """
    if follows:
        run = replace(run, options=run.options.model_copy(update={"compare": False}))
    if not run.asks_system:
        return _estimate(run, inputs.read_cases(run).cases, judge_again, follows)
    golden = inputs.sample(sources.read(run.source, run.project.root).cases, run.options.limit)
    golden = Joined([golden, removed_cases(run, golden)])
    known, rests_on = _known_outputs(run, golden)
    others = cycle(known.values() or [_USUAL])
    likely = {case.id: known.get(case.id) or _as_new(next(others)) for case in golden}
    all_new = {case_id: _as_new(output) for case_id, output in likely.items()}
    found, most = (
        _estimate(run, outputs.merge(golden, given, str, Log("")), judge_again, follows)
        for given in (likely, all_new)
    )
    return most._replace(rubrics=found.rubrics, rests_on=rests_on)


def _known_outputs(run: Run, golden: Sequence[Case]) -> tuple[dict[str, Case], str]:
    """By the ids of their cases, and where they are from."""
    with run.warehouse() as db:
        last = evaluations.latest_of_own_outputs(db, run.dataset)
        cases = snapshots.load(db, last.snapshot_beside(last.baseline_id)) if last else golden
    known = {
        case.id: case
        for case in cases
        if not case.missing and (case.answer is not None or case.passages is not None)
    }
    if not known:
        return {}, (
            f"a guess at its outputs: answers of {SENTENCES} sentences, each with {PASSAGES} "
            f"passages of {PASSAGE_LENGTH} characters"
        )
    return known, f"the outputs in {f'evaluation {last.title}' if last else run.source.path}"


def _as_new(output: Case) -> Case:
    """As long as it is, but with other texts than the ledger has."""
    passages = output.passages and tuple(Passage(p.id, f"{p.text} ") for p in output.passages)
    answer = output.answer and f"{output.answer} "
    return Case(output.id, output.query, answer=answer, passages=passages)


def _estimate(run: Run, cases: Sequence[Case], judge_again: bool, follows: bool) -> DryRun:
    version = run.judge_version()
    with run.project.ledger() as ledger:
        runner = new_runner(run.with_options(), ledger, version, run.observer)
        runner.require_gold(cases)
        if judge_again:
            for judge in runner.context.judges.values():
                judge.epochs.current = UNUSED_EPOCH
        with run.warehouse() as db, db.rolled_back():
            evaluation = replace(
                inputs.new_evaluation(run),
                snapshot_id=snapshots.save(db, cases),
                outputs_from=run.outputs_from,
                judge=version.model_dump_json(),
                epochs=runner.epochs,
            )
            labels.take_labels(db, evaluation, rubrics_of(version).values())
            evaluation = with_baseline(db, run, evaluation)
            scene, planned = canary.Scene.load(db, evaluation), plan(db, evaluation, runner.epochs)
            if follows:
                planned = replace(planned, parts=planned.parts[:1])
            is_repeat = reuse.find(db, run, evaluation, planned, ledger) is not None
            may_probe = canary.may_be_due(db, run, evaluation, ledger)
            probed = canary.due_models(run, runner, scene) if may_probe else set()
            pairing = Pairing(runner, scene.changes)
            pairing.rely_on_canary(probed)
            work = planned.load(db, evaluation, pairing)
            planted = planted_work(db, run, evaluation) if run.gated else {}
        looks = work.looks
        found = {n: runner.estimate({n: own}, looks=looks) for n, own in work.by_rubric.items()}
        if len(work.parts) > len(planned.parts):  # the baseline's items are not the evaluation's
            own = replace(work, parts=work.parts[:-1])
            for name, wanted in runner.requests(own.by_rubric, looks=own.looks).items():
                found[name] = replace(found[name], items=wanted.items, cached=wanted.cache.cached)
        for model in probed:
            for rubric in canary.rubrics_of_model(runner, model):
                found[rubric] += runner.estimate_probe(rubric, *scene.pools)
        for name, damaged in planted.items():  # they are no items of the evaluation
            found[name] += Estimate(purposes=runner.estimate({name: damaged}, "planted").purposes)
    may_look_again = bool(pairing.differences) and not is_repeat
    return DryRun(found, sum(found.values(), Estimate()), may_look_again=may_look_again)
