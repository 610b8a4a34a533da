"""`relevance baseline`: the evaluation that a dataset's runs are compared with."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from relevance_assets.cli.shell import Shell, dataset_option, shell_command, shell_options

if TYPE_CHECKING:
    from relevance_assets.domain.evaluations import Evaluation


@click.group("baseline", invoke_without_command=True)
@shell_options
@click.pass_context
def command(context: click.Context, project: Path | None, as_json: bool) -> None:
    """Choose the evaluation that new ones are compared with.

    A baseline never moves by itself.
    """
    if context.invoked_subcommand is None:
        context.invoke(show)


@command.command()
@dataset_option
@shell_command
def show(shell: Shell, dataset: str | None) -> None:
    """Each dataset's baseline."""
    _list(shell, dataset, only_current=True)


@command.command()
@dataset_option
@shell_command
def history(shell: Shell, dataset: str | None) -> None:
    """Every baseline that has been pinned, and why."""
    _list(shell, dataset, only_current=False)


@command.command()
@click.argument("evaluation", required=False)
@click.option("--reason", default="pinned by hand", help="Why, for the history.")
@dataset_option
@shell_command
def pin(shell: Shell, evaluation: str | None, reason: str, dataset: str | None) -> None:
    """Make an evaluation, by id or name, its dataset's baseline. By default, the last one."""
    from relevance_assets.evaluation import baselines
    from relevance_assets.warehouse import evaluations

    with shell.project.warehouse.open() as db:
        found = evaluations.find(db, evaluation, dataset)
    baselines.pin(shell.project, found, reason)
    shell.answer(_named(found), f"The baseline of {found.dataset} is now {found.title}.")


@command.command("export")
@click.argument("file", type=Path)
@shell_command
def export(shell: Shell, file: Path) -> None:
    """Write the baselines, labels and paid verdicts to one file, for a CI runner."""
    from relevance_assets.project import archive

    found = archive.export_baselines(shell.project, file)
    names = ", ".join(f"{one.dataset} {one.title}" for one in found)
    text = f"Wrote {file}, with the labels, the paid verdicts and the baselines: {names}."
    shell.answer({"baselines": list(map(_named, found))}, text)


@command.command("import")
@click.argument("file", type=Path)
@shell_command
def import_(shell: Shell, file: Path) -> None:
    """Add what an exported file holds, and pin its baselines."""
    from relevance_assets.project import archive

    found = archive.import_baselines(shell.project, file)
    text = "\n".join(f"The baseline of {one.dataset} is now {one.title}." for one in found)
    shell.answer({"baselines": list(map(_named, found))}, text)


def _named(evaluation: "Evaluation") -> dict[str, str]:
    return {"dataset": evaluation.dataset, "evaluation_id": evaluation.evaluation_id}


def _list(shell: Shell, dataset: str | None, *, only_current: bool) -> None:
    from relevance_assets.cli import display
    from relevance_assets.warehouse import evaluations

    with shell.project.warehouse.open() as db:
        pins = [pin for pin in evaluations.pins(db, dataset) if pin.current or not only_current]
    cells = [
        [pin.dataset, pin.evaluation_id, pin.name or "", f"{pin.pinned_at:%F %R}", pin.reason]
        for pin in pins
    ]
    head = ["dataset", "evaluation", "name", "pinned (UTC)", "why"]
    none = "There is no baseline yet. A dataset's first run with 98% coverage becomes one."
    data = {"baselines": list(map(asdict, pins))}
    shell.answer(data, (lambda: display.table(head, cells)) if pins else none)
