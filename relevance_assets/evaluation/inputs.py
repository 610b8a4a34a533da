"""The first two steps: read the dataset, and settle which judge will grade it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from relevance_assets import quality, sources
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.domain.keys import digest
from relevance_assets.domain.spool import Joined, Spool
from relevance_assets.domain.sweeps import written
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.evaluation import handover, validation
from relevance_assets.evaluation.removed import removed_cases
from relevance_assets.evaluation.run import Run
from relevance_assets.project.watching import file_digest, files_digest
from relevance_assets.quality.failures import require
from relevance_assets.rubrics import Rubric
from relevance_assets.sources.reading import some
from relevance_assets.sources.systems import Keep
from relevance_assets.text.plain import count, listed
from relevance_assets.warehouse import digests, evaluations, items, snapshots
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.digests import Inputs

MAX_ITEMS = 2_000_000  # in an evaluation, whose grades are all in memory while it is measured


@dataclass(frozen=True)
class Read(sources.Loaded):
    removed: Sequence[Case] = ()  # from the dataset since its baseline, with today's outputs


def read_cases(run: Run) -> Read:
    """The dataset's cases, with the outputs that this run is to judge."""
    root, source, options = run.project.root, run.source, run.options
    reading = golden = sources.read(source, root)
    removed: Sequence[Case] = ()
    if options.outputs:
        path, is_listed = Path(options.outputs), run.dataset not in run.project.unlisted
        reading = sources.with_outputs(golden.cases, path, source, root, ids_are_fixed=is_listed)
    elif source.has_system:
        own = sample(golden.cases, options.limit)
        asked = Joined([own, removed_cases(run, own)])
        reading = run.ask_system(asked, Keep(run.kept_outputs, options.meta, options.resume))
        if len(asked) > len(own):
            removed = Spool(islice(reading.cases, len(own), None))
            warnings = [*reading.warnings, _asked_too(removed)]
            reading = replace(
                reading, cases=Spool(islice(reading.cases, len(own))), warnings=warnings
            )
    if reading is not golden:
        notes, warnings = golden.notes + reading.notes, golden.warnings + reading.warnings
        reading = replace(reading, notes=notes, warnings=warnings)
    cases = sample(reading.cases, options.limit)
    if all(case.answer is None and case.passages is None for case in cases):
        if any(case.missing for case in cases):
            nothing = f"{reading.path} has no output that can be judged."
            raise RelevanceError("\n".join([nothing, *reading.warnings]))
        raise RelevanceError(
            f"{reading.path} has no answers and no passages, so there is nothing to judge. Name "
            "the function that answers its queries (--system rag:ask), add them to the file, or "
            f"give a file of outputs (FILE --dataset {run.dataset})."
        )
    for note in reading.notes:
        run.observer.notify(note)
    if bare := sum(case.answer is not None and case.passages is None for case in cases):
        warning = (
            f"No passages are recorded for {count(bare, 'answer')}, so nothing shows whether the "
            "context bears them out."
        )
        reading = replace(reading, warnings=[*reading.warnings, warning])
    return Read(cases, reading.path, reading.notes, reading.warnings, removed=removed)


def _asked_too(removed: Sequence[Case]) -> str:
    return (
        f"The dataset lacks {count(len(removed), 'case')} of the baseline, so your system was "
        f"asked those too: {some(case.id for case in removed)}. They count in the comparison and "
        "not in the means, until you pin a new baseline."
    )


def sample(cases: Sequence[Case], size: int | None) -> Sequence[Case]:
    """Drawn by id alone: the same cases every time, and a larger sample holds a smaller one."""
    if size is None:
        return cases
    chosen = set(sorted((case.id for case in cases), key=digest)[:size])
    return Spool(case for case in cases if case.id in chosen)


def new_evaluation(run: Run) -> Evaluation:
    options = run.options
    settings = {name: written(value) for name, value in run.project.system.settings.items()}
    return Evaluation(
        dataset=run.dataset,
        run_id=run.run_id,
        day=run.project.day,
        name=options.name,
        meta=settings | options.meta,
        reason=run.reason,
        experiment=run.is_experiment(),
        gated=run.gated,
        sample_size=options.limit,
        labelled_by=run.source.labelled_by,
    )


class _Stored(NamedTuple):
    """What came of reading the cases."""

    snapshot_id: str
    cases: int
    missing_cases: int
    notes: list[str]
    warnings: list[str]
    asked_snapshot_id: str | None


def store_dataset(run: Run) -> Evaluation:
    run.project.require_file(run.dataset)
    project, before = run.project, _stamps(run)
    # Taken first: if a file changes while it is read, the sensor still sees a change.
    files = files_digest(project, run.dataset)
    rubrics = project.rubrics(run.dataset)  # before the system is asked, since a file may be bad
    inputs = _inputs(run, files, rubrics)
    with run.warehouse() as db:
        earlier = digests.find(db, inputs) if inputs else None
    if not earlier:
        quality.prepare()  # to be ready by the time that the cases are
    read = _Stored(*earlier.note) if earlier else read_cases(run)
    with run.warehouse() as db:
        stored = read if isinstance(read, _Stored) else _store(db, run, read, rubrics)
        to_grade = sum(items.count(db, stored.snapshot_id, rubrics).values())
        if to_grade > MAX_ITEMS:
            raise RelevanceError(
                f"Dataset {run.dataset} has {to_grade:,} items to grade, and the limit is "
                f"{MAX_ITEMS:,}. Split it, or judge fewer cases, passages or rubrics."
            )
        twin = _twin(db, run, stored.snapshot_id)
        warnings = [*stored.warnings, *_warnings(db, run, stored.snapshot_id, twin)]
        evaluation = replace(
            _own_evaluation(db, run),
            snapshot_id=stored.snapshot_id,
            asked_snapshot_id=stored.asked_snapshot_id,
            files_digest=None if run.options.outputs else files,
            dataset_path=run.project.portable(run.source.path),
            outputs_from=run.outputs_from,
            twin_dataset=twin,
            cases=stored.cases,
            missing_cases=stored.missing_cases,
            items=to_grade,
            warnings=warnings,
            dataset_warnings=warnings,
        )
        # A file that changed meanwhile may have given other cases than its digest names.
        if inputs and _stamps(run) == before:
            digests.record(db, evaluation.evaluation_id, inputs, stored)
        else:
            digests.forget(db, evaluation.evaluation_id, "read")
        evaluations.save(db, evaluation)
    if earlier:
        for note in stored.notes:
            run.observer.notify(note)
    return evaluation


def _store(db: Database, run: Run, loaded: Read, rubrics: Sequence[Rubric]) -> _Stored:
    cases = loaded.cases
    snapshot_id = snapshots.save(db, cases)
    try:
        items.save(db, snapshot_id, rubrics, cases)
    except RelevanceError as error:  # a label that fits no level or item
        raise RelevanceError(f"{loaded.path}, {error}") from None
    missing = sum(case.missing is not None for case in cases)
    warnings = [*loaded.warnings, *_idle_rubrics(run, rubrics, cases)]
    asked = snapshots.save(db, Joined([cases, loaded.removed])) if loaded.removed else None
    return _Stored(snapshot_id, len(cases), missing, loaded.notes, warnings, asked)


def _inputs(run: Run, files: str, rubrics: Sequence[Rubric]) -> Inputs | None:
    """None where a system gives the outputs: only asking it can tell what they are."""
    root, source, options = run.project.root, run.source, run.options
    if run.asks_system:
        return None
    try:
        outputs = [file_digest(path) for path in _outputs_files(run)]
    except RelevanceError:
        return None  # reading says what is wrong with them
    # A file's name decides how it is read, and is in the notes and warnings.
    paths = [str(path) for path in (*sources.sources(source, root), *_outputs_files(run))]
    cuts = [(rubric.cut_id, sorted(rubric.needs)) for rubric in rubrics]
    settings = source.model_dump(mode="json"), options.limit
    return Inputs.of("read", files, outputs, paths, settings, cuts)


def _outputs_files(run: Run) -> list[Path]:
    outputs = run.options.outputs
    return [sources.locate(run.project.root, Path(outputs))] if outputs else []


def _stamps(run: Run) -> list[tuple[Path, int, int, int]]:
    """They differ once any of the files has been written to, or replaced."""
    paths = [*sources.sources(run.source, run.project.root), *_outputs_files(run)]
    stats = {path: path.stat() for path in paths}
    return [(path, one.st_ino, one.st_size, one.st_ctime_ns) for path, one in stats.items()]


def store_judge(run: Run) -> Evaluation:
    version = run.judge_version()
    with run.warehouse() as db:
        evaluation = evaluations.save(db, _with_judge(run, _own_evaluation(db, run), version))
        evaluations.save_judges(db, evaluation)
    return evaluation


def join(run: Run, dataset: EvaluationId, judge: EvaluationId) -> Evaluation:
    """The evaluation of the cases that `dataset` holds, by the judge that `judge` holds.

    In a whole run the two are one. A partial run takes one or both from earlier runs.
    """
    with run.warehouse() as db:
        with_cases = handover.to_read(db, dataset, "started")
        with_judge = handover.to_read(db, judge, "started")
    if dataset == judge and with_cases.run_id == run.run_id:
        return with_cases
    if with_judge.run_id != run.run_id:
        handover.require_same_judge(run, with_judge)
    if with_cases.run_id != run.run_id:
        with_cases = _with_earlier_cases(run, with_cases)
    return _with_judge(run, with_cases, with_judge.version)


def _with_earlier_cases(run: Run, earlier: Evaluation) -> Evaluation:
    handover.require_same_dataset(run, earlier)
    # Dagster's blocking check stops only its own run, so a later one must be stopped here.
    require(validation.check_dataset(run, earlier))
    if earlier.stage == "started":
        return handover.adopted(run, earlier)
    if run.options.outputs or run.source.has_system:
        problem = f"Your system's outputs may have changed since {handover.DATASET} read them."
        raise handover.Refusal(problem, handover.DATASET)
    with run.warehouse() as db:
        return replace(
            _own_evaluation(db, run),
            snapshot_id=earlier.snapshot_id,
            files_digest=earlier.files_digest,
            dataset_path=earlier.dataset_path,
            twin_dataset=_twin(db, run, earlier.snapshot_id),
            cases=earlier.cases,
            missing_cases=earlier.missing_cases,
            items=earlier.items,
            warnings=earlier.dataset_warnings or (),
            dataset_warnings=earlier.dataset_warnings,
        )


def _own_evaluation(db: Database, run: Run) -> Evaluation:
    """The cases and the judge are stored in either order, and the first starts the evaluation."""
    return evaluations.started_by(db, run.dataset, run.run_id) or new_evaluation(run)


def _idle_rubrics(run: Run, rubrics: Sequence[Rubric], cases: Sequence[Case]) -> list[str]:
    """A warning for each rubric that the config chose and no case has the fields for."""
    idle = [
        f"The rubric {rubric.name} graded nothing: no case has {listed(sorted(rubric.needs))}."
        for rubric in rubrics
        if not any(map(rubric.applies_to, cases))
    ]
    if len(idle) == len(rubrics):
        raise RelevanceError(f"{' '.join(idle)} Add those fields, or choose other rubrics.")
    return idle if run.source.rubrics else []


def _twin(db: Database, run: Run, snapshot_id: str | None) -> str | None:
    """A file of new outputs, given without --dataset, founds a dataset and is its own baseline."""
    baseline = evaluations.baseline(db, run.dataset)
    if baseline and evaluations.was_pinned_by_hand(db, baseline):
        return None
    if run.dataset not in run.project.unlisted and not (baseline and baseline.twin_dataset):
        return None
    return snapshots.older_twin(db, run.dataset, baseline.snapshot_id if baseline else snapshot_id)


def _warnings(db: Database, run: Run, snapshot_id: str, twin: str | None) -> Iterator[str]:
    previous = evaluations.latest_of_own_outputs(db, run.dataset)
    is_same_file = previous is not None and previous.day == run.project.day
    if (
        previous
        and is_same_file
        and (stale := items.kept_labels(db, previous.snapshot_id, snapshot_id))
    ):
        yield f"Labels stayed the same while the text that they judged changed, in {some(stale)}."
    if twin and not run.gated:  # a gate says so among its conditions
        yield (
            f"Dataset {twin} asks these questions too. If these are new outputs for it, name it "
            f"(--dataset {twin}) to compare them with its baseline."
        )


def _with_judge(run: Run, evaluation: Evaluation, version: JudgeVersion) -> Evaluation:
    configured = run.judge_version(weights=False, as_configured=True)
    return replace(
        evaluation,
        judge=version.model_dump_json(),
        judge_as_configured=configured.model_dump_json(),
        experiment=evaluation.experiment or run.is_experiment(),
    )
