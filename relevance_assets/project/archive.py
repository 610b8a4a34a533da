"""Looking after what is stored: carrying the baselines elsewhere, and pruning the rest."""

import json
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.files import FileKind, refuse_other_file, replacing
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.project.epochs import require_same_epochs
from relevance_assets.project.folder import Project
from relevance_assets.project.locks import lock_dataset
from relevance_assets.project.observer import Observer
from relevance_assets.project.reports import overview_path, report_path
from relevance_assets.warehouse import calibration, calls, evaluations, transfer
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.warehouse import Warehouse

_MANIFEST, _LEDGER = "baselines.json", "ledger.sqlite"
# A zip file's first entry has its name at byte 30.
_EXPORT = FileKind("a baseline export", rb"PK\x03\x04.{26}baselines\.json")


def export_baselines(project: Project, path: Path) -> list[Evaluation]:
    """One zip file with each dataset's baseline, the labels, and the whole ledger."""
    refuse_other_file(path, _EXPORT)
    with tempfile.TemporaryDirectory(dir=project.state) as scratch:
        bundle = Warehouse(Path(scratch))
        with project.warehouse.open() as db:
            found = [evaluations.baseline(db, dataset) for dataset in evaluations.datasets(db)]
            baselines = list(filter(None, found))
            kept = _with_what_they_need(db, baselines)
        if not baselines:
            raise RelevanceError("There is no baseline yet. Start with: relevance run")
        project.warehouse.extract(bundle, kept)
        with project.ledger() as ledger:
            ledger.copy_to(bundle.folder / _LEDGER)
        with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_MANIFEST, json.dumps([one.evaluation_id for one in baselines]))
            for part in (bundle.path, bundle.folder / _LEDGER):
                archive.write(part, part.name)
    return baselines


def import_baselines(project: Project, path: Path) -> list[Evaluation]:
    """Adds to what the project has, and pins the file's baselines."""
    with tempfile.TemporaryDirectory(dir=project.state) as scratch:
        bundle = Warehouse(Path(scratch))
        try:
            with zipfile.ZipFile(path) as archive:
                pinned = json.loads(archive.read(_MANIFEST))
                archive.extractall(scratch, [bundle.path.name, _LEDGER])
        except (zipfile.BadZipFile, KeyError, ValueError, zlib.error):
            raise RelevanceError(
                f"{path} is damaged, or was not written by relevance baseline export."
            ) from None
        with bundle.open() as db:
            everything = [one.evaluation_id for one in evaluations.everything(db)]
            baselines = [evaluations.get(db, evaluation_id) for evaluation_id in pinned]
            witnesses = evaluations.witnesses(db)
        with project.ledger() as ledger, project.warehouse.open() as db:
            with Ledger(bundle.folder / _LEDGER) as other:
                require_same_epochs(db, [ledger, other], witnesses, str(path))
            ledger.merge(bundle.folder / _LEDGER)  # first: it refuses epochs that conflict
            transfer.copy(db, bundle.path, everything, history=False)
            calls.copy_new(db, ledger)
            for baseline in baselines:
                current = evaluations.baseline(db, baseline.dataset)
                if not current or current.evaluation_id != baseline.evaluation_id:
                    evaluations.pin(db, baseline, f"imported from {path.name}")
    project.warehouse.publish()
    return baselines


class Pruned(NamedTuple):
    evaluations: list[Evaluation]
    calls: int  # rows of judge_calls


def prune(
    project: Project, keep: int, observer: Observer, *, delete: bool, with_calls: bool = False
) -> Pruned:
    """The evaluations beyond each dataset's last `keep`. Labels and the ledger are never pruned."""
    with project.warehouse.open() as db:
        datasets = sorted({one.dataset for one in evaluations.everything(db)})
    with ExitStack() as held:
        for dataset in datasets if delete else ():
            held.enter_context(lock_dataset(project, dataset, observer))
        with project.warehouse.open() as db:
            stored, recent, history = evaluations.everything(db), [], evaluations.history_ids(db)
            for dataset in datasets:
                own = [one for one in stored if one.dataset == dataset and one.stage == "complete"]
                # Counted apart too: a day of trials or of gates must not cost the history.
                recent += own[:keep] + [one for one in own if one.evaluation_id in history][:keep]
            kept = _with_what_they_need(db, recent)
            kept |= {one.evaluation_id for one in stored if one.dataset not in datasets}
            unneeded = transfer.unneeded_calls(db, kept) if with_calls else 0
        gone = [one for one in stored if one.evaluation_id not in kept]
        if delete and (gone or unneeded):
            project.warehouse.drop({one.evaluation_id for one in gone}, calls=with_calls)
            project.warehouse.publish()
            for one in gone:
                report_path(project, one).unlink(missing_ok=True)
                overview_path(project, one).unlink(missing_ok=True)
    # The other evaluations are of runs that broke off.
    return Pruned([one for one in gone if one.stage == "complete"], unneeded)


def _with_what_they_need(db: Database, chosen: Iterable[Evaluation]) -> set[str]:
    """Also every baseline, and the evaluations whose grades calibrate the chosen ones' judges."""
    kept = {pin.evaluation_id for pin in evaluations.pins(db)}
    judges: dict[tuple[str, RubricName, str, int], Evaluation] = {}
    for one in chosen:
        kept.add(one.evaluation_id)
        judges |= {(one.dataset, r, one.version[r].id, one.epochs[r]): one for r in one.epochs}
    for (dataset, rubric, *_), one in judges.items():
        judgment_ids = calibration.graded(db, one, rubric)["judgment_id"].dropna().tolist()
        kept |= evaluations.holders(db, dataset, judgment_ids, kept)
    # An imported evaluation's baseline may never have been pinned here.
    earlier = {one.evaluation_id: one.baseline_id for one in evaluations.everything(db)}
    while more := {earlier[own] or own for own in kept} - kept:
        kept |= more
    return kept
