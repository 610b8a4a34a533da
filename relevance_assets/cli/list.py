"""`relevance list`: each dataset's evaluations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from relevance_assets.cli.shell import Shell, dataset_option, shell_command
from relevance_assets.domain.errors import RelevanceError

if TYPE_CHECKING:
    from relevance_assets.present.listing import Listing


@click.command("list")
@dataset_option
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=20,
    metavar="N",
    show_default=True,
    help="How many of each dataset's to list.",
)
@shell_command
def command(shell: Shell, dataset: str | None, limit: int) -> None:
    """List the evaluations, the newest first, with their names and mean grades."""
    from relevance_assets.present.listing import listing
    from relevance_assets.warehouse import evaluations

    with shell.project.warehouse.open_published() as db:
        names = evaluations.datasets(db)
        if dataset and dataset not in (known := sorted({*names, *shell.project.config.datasets})):
            raise RelevanceError(
                f"There is no dataset {dataset}. The datasets: {', '.join(known) or 'none'}."
            )
        found = [listing(db, name, limit) for name in names if dataset in (None, name)]
    rows = [entry.as_json() for one in found for entry in one.entries]
    nothing = "There is no evaluation yet. Start with: relevance run"
    shell.answer({"evaluations": rows}, (lambda: _show(found)) if found else nothing)


def _show(found: Sequence["Listing"]) -> None:
    from relevance_assets.cli import display
    from relevance_assets.text.plain import count

    for one in found:
        shown = "" if one.total == len(one.entries) else f"the last {len(one.entries):,} of "
        display.heading(f"{one.dataset}: {shown}{count(one.total, 'evaluation')}")
        rows = []
        for entry in one.entries:
            notes = ["baseline"] if entry.is_baseline else []
            if entry.gate:
                notes.append(f"gate: {entry.gate}")
            rows.append(
                [
                    entry.evaluation.evaluation_id,
                    entry.evaluation.label,
                    f"{entry.evaluation.cases:,}",
                    *(display.number(entry.means.get(name)) for name in one.columns),
                    ", ".join([*notes, *entry.notes]),
                ]
            )
        titles = [about.title.lower() for about in one.columns.values()]
        display.table(["id", "name", "cases", *titles, ""], rows)
    display.say("\nTo see what moved the scores between two: relevance compare A B", "dim")
