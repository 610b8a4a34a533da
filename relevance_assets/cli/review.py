"""`relevance review`: label queued items, in the web app or a spreadsheet."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import click

from relevance_assets.cli.serve import how_it_ends, port_option, warn_if_sharing_stopped
from relevance_assets.cli.shell import Shell, dataset_option, evaluation_option, shell_command
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.review import REASONS

if TYPE_CHECKING:
    from relevance_assets.domain.evaluations import Evaluation
    from relevance_assets.warehouse.review_queue import Asker


@click.command("review")
@evaluation_option
@dataset_option
@click.option("--rubric", metavar="NAME", help="Only this rubric's items.")
@click.option("--reason", type=click.Choice(REASONS), help="Only items queued for this reason.")
@click.option("--reviewer", metavar="NAME", help="Whose labels they are. By default, your login.")
@port_option
@click.option("--export", type=Path, metavar="FILE", help="Write the queue as .xlsx or .csv.")
@click.option(
    "--items",
    "limit",
    type=click.IntRange(1),
    metavar="N",
    help="With --export and --reviewer: this many, which others don't get for a week.",
)
@click.option("--import", "filled", type=Path, metavar="FILE", help="Store that file's labels.")
@click.option("--release", metavar="NAME", help="Give others the items that NAME's sheets hold.")
@shell_command
def command(
    shell: Shell,
    reference: str | None,
    dataset: str | None,
    rubric: str | None,
    reason: str | None,
    reviewer: str | None,
    port: int | None,
    export: Path | None,
    limit: int | None,
    filled: Path | None,
    release: str | None,
) -> None:
    """Label the review queue in the web app, without seeing the judge's grades first.

    Sends nothing to the judge.
    """
    from relevance_assets.present.recalibration import refresh
    from relevance_assets.trust import review
    from relevance_assets.warehouse import evaluations, review_queue

    project, reviewer = shell.project, (reviewer or "").strip()
    if sum(one is not None for one in (export, filled, release)) > 1:
        raise RelevanceError("Give only one of --export, --import and --release.")
    if limit and not (export and reviewer):
        raise RelevanceError("--items goes with --export FILE and --reviewer NAME.")
    if filled:
        _import(shell, filled, reviewer or review.login())
        return
    if release is not None:
        _release(shell, release.strip(), dataset)
        return
    with project.warehouse.open() as db:
        evaluation = evaluations.find(db, reference, dataset)
    if rubric and rubric not in evaluation.version:
        known = ", ".join(evaluation.version)
        raise RelevanceError(f"This evaluation has no rubric {rubric}. Its rubrics: {known}.")
    refresh(project, [evaluation], queue=True)  # the config may have changed since the run
    if export:
        # A second opinion is asked only by name, or it could come from who gave the first.
        overlap = project.config.calibration.overlap if reviewer else 0
        asker = review_queue.Asker(reviewer, overlap, rubric, reason)
        _export(shell, evaluation, asker, export, limit)
        return
    from relevance_assets.web.app.server import serve

    def ready(address: str, started: bool) -> None:
        chosen = {"dataset": evaluation.dataset, "evaluation": evaluation.evaluation_id}
        chosen |= {"rubric": rubric or "", "reason": reason or "", "reviewer": reviewer}
        url = f"{address}/review/?{urlencode({k: value for k, value in chosen.items() if value})}"
        said = f"Review {evaluation.dataset} at {url} {how_it_ends(started)}"
        shell.answer({"evaluation_id": evaluation.evaluation_id, "url": url}, said)
        warn_if_sharing_stopped(shell)

    serve(project, ready, port)


def _export(
    shell: Shell, evaluation: "Evaluation", asker: "Asker", path: Path, limit: int | None
) -> None:
    from relevance_assets.text.plain import count
    from relevance_assets.trust import review_sheets
    from relevance_assets.warehouse import review_queue, reviews

    with shell.project.warehouse.open() as db:
        held = review_queue.held_in_sheets(db, evaluation.dataset)
        own = held.pop(reviews.person(db, asker.reviewer), 0)
    items = review_sheets.export(shell.project, evaluation, asker, path, limit)
    lines = [
        f"Wrote {count(items, 'item')} of {evaluation.dataset} to {path}. From the top, fill in "
        "the column label with a level from the column scale. Then: "
        f"relevance review --import {path}"
    ]
    if limit and own:
        lines.append(
            f"An earlier sheet of {asker.reviewer}'s has {count(own, 'item')} with no label yet. "
            "Such items come first in a new one."
        )
    if limit and items:
        lines.append(
            "Others don't get these items for a week, or until the sheet is imported. To free them "
            f"sooner: relevance review --release {shlex.quote(asker.reviewer)}"
        )
    if limit and items < limit and held:
        lines.append(f"{_holders(held)} To free them: relevance review --release NAME")
    written = {"evaluation_id": evaluation.evaluation_id, "path": path, "items": items}
    shell.answer(written, "\n".join(lines))


def _release(shell: Shell, person: str, dataset: str | None) -> None:
    from relevance_assets.text.plain import count
    from relevance_assets.warehouse import evaluations, review_queue

    if not person:
        raise RelevanceError("--release takes the name of a reviewer.")
    with shell.project.warehouse.open() as db:
        names = (
            [evaluations.find(db, None, dataset).dataset] if dataset else evaluations.datasets(db)
        )
        freed = sum(review_queue.release_sheets(db, name, person) for name in names)
        held = Counter[str]()
        for name in names:
            held.update(review_queue.held_in_sheets(db, name))
    said = (
        f"Freed {count(freed, 'item')} of {person}'s. Their sheets can still be imported."
        if freed
        else f"No sheet of {person}'s holds an item."
    )
    shell.answer({"released": freed}, f"{said} {_holders(held)}" if held else said)


def _holders(held: dict[str, int]) -> str:
    each = ", ".join(f"{person} {items:,}" for person, items in held.items())
    return f"Items that other people's sheets hold: {each}."


def _import(shell: Shell, path: Path, reviewer: str) -> None:
    from relevance_assets.present.recalibration import refresh
    from relevance_assets.sources.reading import some
    from relevance_assets.text.plain import count
    from relevance_assets.trust.sheet_labels import take_in

    rows = take_in(shell.project, path, reviewer)
    if rows.evaluations:
        refresh(shell.project, rows.evaluations)
    notes = f", with {count(rows.notes, 'note')} for the review page's Notes" if rows.notes else ""
    imported = rows.by_reviewer.total()
    whose = f" by {', '.join(rows.by_reviewer)}" if imported else ""
    lines = [
        f"Stored {count(imported, 'label')}{whose}. Already stored: {rows.unchanged:,}. "
        f"Rows with no label: {rows.blank:,}{notes}."
    ]
    if rows.replaced:
        lines.append(
            f"This changed {count(rows.replaced, 'earlier label')} under the same name. Two "
            "people's labels are kept apart only by the column reviewer, or by --reviewer."
        )
    if rows.outdated:
        lines.append(
            f"Not stored, since their reviewer has given a later label: row {some(rows.outdated)}. "
            "If this is an old copy of the sheet, that is as it should be. Otherwise change the "
            "label under Your labels on the review page."
        )
    lines.append("See what changed with: relevance calibrate")
    counts = {"imported": imported, "unchanged": rows.unchanged, "blank": rows.blank}
    shell.answer(counts | ({"outdated": rows.outdated} if rows.outdated else {}), "\n".join(lines))
