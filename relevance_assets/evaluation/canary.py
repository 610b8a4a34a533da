"""The canary's step: when to ask a model old questions again, and what to do if it has changed."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from relevance_assets.domain.calls import CacheStats, Probe
from relevance_assets.domain.cases import Case, RubricName
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.drift.comparison import alpha
from relevance_assets.engine.runner import Runner
from relevance_assets.evaluation import handover, inputs, reuse
from relevance_assets.evaluation.plan import plan, with_baseline
from relevance_assets.evaluation.run import Run
from relevance_assets.project.runners import charged
from relevance_assets.stats.canary import Grades, judge_moved, model_moved
from relevance_assets.warehouse import evaluations, snapshots

FRESH = timedelta(hours=1)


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


def check_judge(run: Run, dataset: EvaluationId, judge: EvaluationId) -> Evaluation:
    """Pair the cases with the judge and the baseline, and probe the judge's models if it is due."""
    evaluation = inputs.join(run, dataset, judge)
    results: list[CanaryResult] = []
    with run.judging(evaluation) as (runner, ledger):
        work = None
        with run.warehouse() as db:
            evaluation = with_baseline(db, evaluation)
            baseline = evaluation.baseline_snapshot_id
            compares = baseline not in (None, evaluation.snapshot_id)
            if _remote_models(runner) and ledger.last_call() is not None:
                planned, asked = plan(db, evaluation, runner.epochs), run.options.probe
                # Unless the options ask for more, a canary is due only before something is sent.
                is_asked = asked == "always" or (asked == "mixed" and compares)
                if is_asked or not reuse.find(db, run, evaluation, planned, ledger):
                    work = planned.load(db)
        if work:
            runner.require_gold(work.today)
            other = None if baseline in {part.snapshot_id for part, _ in work.parts} else baseline
            results = probe(run, runner, work.by_rubric, other, compares=compares)
        evaluation = charged(evaluation, runner)
    with run.warehouse() as db:
        db.replace("probes", evaluation.evaluation_id, map(asdict, results))
        return handover.advance(db, evaluation, "probed")


def probe(
    run: Run,
    runner: Runner,
    work: Mapping[str, Sequence[Case]],
    baseline: str | None,
    *,
    compares: bool,
) -> list[CanaryResult]:
    """Probe each model that is due. One that has changed starts a new epoch.

    The verdicts of `work` will meet those of the snapshot `baseline`, which is not judged again.
    `compares`: whether any outputs differ from the baseline's.
    """

    @cache
    def earlier() -> Sequence[Case]:
        if baseline is None:
            return []
        with run.warehouse() as db:
            return snapshots.load(db, baseline)

    models = _remote_models(runner)
    due = models if run.options.probe == "always" else _due(run, runner, work, earlier, compares)
    results = []
    for model in sorted({models[rubric] for rubric in due}):
        rubrics = [rubric for rubric in models if models[rubric] == model]
        # The baseline's first: later verdicts may be a changed model's own.
        results += _probe(run, runner, model, rubrics, earlier(), work)
    return results


def _remote_models(runner: Runner) -> dict[RubricName, str]:
    """The embedded judge can't change behind its name."""
    versions = {rubric: runner.version[rubric] for rubric in runner.epochs}
    return {rubric: version.model for rubric, version in versions.items() if not version.embedded}


def _due(
    run: Run,
    runner: Runner,
    work: Mapping[str, Sequence[Case]],
    earlier: Callable[[], Sequence[Case]],
    compares: bool,
) -> list[RubricName]:
    strict, today = run.options.probe == "mixed", runner.cache(work)
    rubrics = [r for r in _remote_models(runner) if today[r].missing or (strict and compares)]
    before = runner.cache(earlier()) if rubrics else {}
    return [
        rubric for rubric in rubrics if _is_due(run, runner, rubric, today[rubric], before[rubric])
    ]


def _is_due(
    run: Run, runner: Runner, rubric: RubricName, today: CacheStats, before: CacheStats
) -> bool:
    times = [
        time for one in (today, before) for time in (one.oldest_cached, one.newest_cached) if time
    ]
    if not times:
        return False  # every verdict will be fresh
    oldest, newest = min(times), max(times)
    if not today.missing:
        # Nothing will be sent, but the model may have changed between the stored verdicts.
        with run.warehouse() as db:
            version, epoch = runner.version[rubric], runner.epochs[rubric]
            return not evaluations.canary_covers(db, version, epoch, oldest, newest)
    if run.options.probe == "mixed" or runner.address_changed(rubric):
        return True
    return datetime.now(UTC) - max(oldest, runner.last_probe(rubric) or oldest) >= FRESH


def _probe(
    run: Run,
    runner: Runner,
    model: str,
    rubrics: list[RubricName],
    baseline: Sequence[Case],
    work: Mapping[str, Sequence[Case]],
) -> list[CanaryResult]:
    """Rubrics that share a model share its epoch, and so are tested together."""
    probes = list[Probe]()
    for rubric in rubrics:
        if found := asyncio.run(runner.probe(rubric, baseline, work[rubric])):
            probes.append(found)
            if found.moved:  # the endpoint itself named another model
                break
    level = alpha(run.project.config)
    renamed = any(found.moved for found in probes)
    shift = model_moved([_grades(found) for found in probes], level * len(probes))
    if shift.moved and not renamed:
        reason = f"it grades {shift.n} stored items differently, {shift.mean:+.2f} on average"
        runner.new_epoch(rubrics[0], reason)
        run.observer.notify(f"{model} has changed: {reason}. Every item is judged again.")
    results = []
    for found in probes:
        own = judge_moved(*_grades(found), level)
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
