"""`relevance review`: label queued items, in the web app or a spreadsheet."""

from pathlib import Path
from urllib.parse import urlencode

import click

from relevance_assets.cli.serve import how_it_ends, port_option
from relevance_assets.cli.shell import Shell, dataset_option, evaluation_option, shell_command
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.review import REASONS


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
) -> None:
    """Label the review queue in the web app, without seeing the judge's grades first.

    Sends nothing to the judge.
    """
    from relevance_assets.present.recalibration import refresh
    from relevance_assets.text.plain import count
    from relevance_assets.trust import review, review_sheets
    from relevance_assets.warehouse import evaluations
    from relevance_assets.warehouse.review_queue import Asker

    project, reviewer = shell.project, (reviewer or "").strip()
    if export and filled:
        raise RelevanceError("Give either --export or --import.")
    if limit and not (export and reviewer):
        raise RelevanceError("--items goes with --export FILE and --reviewer NAME.")
    if filled:
        _import(shell, filled, reviewer or review.login())
        return
    with project.warehouse.open() as db:
        evaluation = evaluations.find(db, reference, dataset)
    if rubric and rubric not in evaluation.version:
        known = ", ".join(evaluation.version)
        raise RelevanceError(f"This evaluation has no rubric {rubric}. Its rubrics: {known}.")
    refresh(project, [evaluation], queue=True)  # the config may have changed since the run
    own = {"evaluation_id": evaluation.evaluation_id}
    if export:
        # A second opinion is asked only by name, or it could come from who gave the first.
        overlap = project.config.calibration.overlap if reviewer else 0
        asker = Asker(reviewer, overlap, rubric, reason)
        items = review_sheets.export(project, evaluation, asker, export, limit)
        shell.answer(
            own | {"path": export, "items": items},
            f"Wrote {count(items, 'item')} of {evaluation.dataset} to {export}. From the top, fill "
            "in the column label with a level from the column scale. Then: "
            f"relevance review --import {export}",
        )
        return
    from relevance_assets.web.app.server import serve

    def ready(address: str, started: bool) -> None:
        chosen = {"dataset": evaluation.dataset, "evaluation": evaluation.evaluation_id}
        chosen |= {"rubric": rubric or "", "reason": reason or "", "reviewer": reviewer}
        url = f"{address}/review/?{urlencode({k: value for k, value in chosen.items() if value})}"
        said = f"Review {evaluation.dataset} at {url} {how_it_ends(started)}"
        shell.answer(own | {"url": url}, said)

    serve(project, ready, port)


def _import(shell: Shell, path: Path, reviewer: str) -> None:
    from relevance_assets.present.recalibration import refresh
    from relevance_assets.sources.reading import some
    from relevance_assets.text.plain import count
    from relevance_assets.trust.sheet_labels import take_in

    rows = take_in(shell.project, path, reviewer)
    if rows.evaluations:
        refresh(shell.project, rows.evaluations)
    notes = f", whose {count(rows.notes, 'note')} you find in all_labels" if rows.notes else ""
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
