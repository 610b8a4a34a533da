"""`relevance sweep`: try each combination of settings, and recommend one."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relevance_assets.cli import run, system_options
from relevance_assets.cli.shell import (
    DONE,
    INCONCLUSIVE,
    Shell,
    dataset_option,
    printable,
    shell_command,
)
from relevance_assets.domain.calls import Usage
from relevance_assets.domain.errors import RelevanceError

if TYPE_CHECKING:
    from relevance_assets.domain.sweeps import Sweep
    from relevance_assets.evaluation.run import Options
    from relevance_assets.evaluation.sweep import Cost, Grid
    from relevance_assets.project.folder import Project
    from relevance_assets.project.targets import Target

MOST_TRIALS = 32
_REASONS = 5


@click.command("sweep")
@click.argument("file", type=Path, required=False)
@click.option(
    "--set",
    "values",
    multiple=True,
    required=True,
    metavar="NAME=A,B",
    callback=system_options.grid,
    help="A setting of your system, and the values to try. Each is read as JSON, or else as text.",
)
@dataset_option
@system_options.system_option
@click.option(
    "--limit",
    type=click.IntRange(1, 2**31 - 1),
    metavar="N",
    help="Judge only N cases, the same ones in each trial.",
)
@click.option("--model", help="Judge with another model.")
@click.option(
    "--max-trials",
    type=click.IntRange(1),
    default=MOST_TRIALS,
    show_default=True,
    metavar="N",
    help="A larger grid is refused, with its cost.",
)
@run.dry_run_option
@shell_command
def command(
    shell: Shell,
    file: Path | None,
    values: Mapping[str, Sequence[Any]],
    dataset: str | None,
    system: str | None,
    max_trials: int,
    dry_run: bool,
    **options: Any,
) -> int:
    """Try each combination of settings, and recommend one.

    It recommends the one with the least context, of those that the gate would pass against the
    best. Each is a trial, which moves no baseline. The cases and the system are those of
    relevance.toml, or of the last run with --system.
    """
    from relevance_assets.evaluation.run import Options
    from relevance_assets.evaluation.sweep import Grid, run_sweep
    from relevance_assets.present import sweep as words
    from relevance_assets.project import last_system

    (target,) = _target(shell.project, file, dataset, system).on_days()
    grid = Grid(target.project, target.dataset, values, Options(**options))
    if dry_run:
        cost = grid.cost()
        data = {"evaluation_id": None, **cost._asdict(), "of_a_trial": asdict(cost.of_a_trial)}
        shell.answer(data, f"This grid has {_described(cost)}")
        return DONE
    if grid.size > max_trials:
        raise RelevanceError(
            f"This grid is too large. It has {_described(grid.cost())}\nThe limit is "
            f"{max_trials:,} trials. Try fewer values, or raise --max-trials."
        )

    def evaluate(project: "Project", trial: "Options") -> str:
        from relevance_assets.defs.execution import execute

        with shell.observer() as observer:
            made = execute(project, target.dataset, trial, observer, "relevance sweep")
        return made.evaluation.evaluation_id

    sweep, usage = run_sweep(grid, evaluate, lambda text: click.echo(printable(text), err=True))
    last_system.remember(target)
    shell.answer(words.as_json(sweep) | {"usage": asdict(usage)}, lambda: _show(grid, sweep, usage))
    return DONE if sweep.recommended else INCONCLUSIVE


def _target(
    project: "Project", file: Path | None, dataset: str | None, function: str | None
) -> "Target":
    from relevance_assets.project import last_system
    from relevance_assets.project.folder import System
    from relevance_assets.project.targets import targets

    last = last_system.recall(project)
    if last and last.dataset not in project.config.datasets and not file:
        # A file that has since joined the config is that dataset now.
        is_listed = any(one.path == last.path for one in project.config.datasets.values())
        if dataset == last.dataset or not (dataset or is_listed):
            project = project.with_dataset(last.dataset, last.path)
    chosen = targets(project, file, dataset) if file or dataset or project.config.datasets else []
    if function is None:
        chosen = [
            replace(one, project=replace(one.project, system=System(last.function, last.settings)))
            if last and last.dataset == one.dataset and not one.source.has_system
            else one
            for one in chosen
        ]
        chosen = [one for one in chosen if one.source.has_system]
    if not chosen:
        raise RelevanceError(
            "A sweep needs questions, and a system to ask them. Name both, as in: relevance sweep "
            "golden.jsonl --system rag:ask --set k=3,5"
        )
    if len(chosen) > 1:
        names = ", ".join(one.dataset for one in chosen)
        raise RelevanceError(f"A sweep is of one dataset. Choose it with --dataset: {names}.")
    (target,) = chosen
    return target.asking(System(function) if function else target.project.system, needed=True)


def _described(cost: "Cost") -> str:
    from relevance_assets.present import wording

    trials, one = cost.trials, cost.of_a_trial
    said = (
        f"{wording.count(trials, 'trial')} of {wording.count(cost.cases, 'case')}, which ask your "
        f"system {trials * cost.cases:,} times."
    )
    if not one.requests:
        return f"{said} Judging them takes time, but no request and no cost."
    tokens = trials * (one.input_tokens + one.output_tokens)
    return (
        f"{said} If they share no output, judging takes about "
        f"{wording.cost(trials * one.requests, tokens, one.cost and trials * one.cost)}. That "
        f"rests on {cost.rests_on}."
    )


def _show(grid: "Grid", sweep: "Sweep", usage: Usage) -> None:
    from relevance_assets.cli.display import heading, say, wide_table
    from relevance_assets.domain.sweeps import written
    from relevance_assets.present import sweep as words
    from relevance_assets.present import wording

    chosen, shown = sweep.recommended, words.table(sweep)
    heading(f"{sweep.dataset}: {wording.count(len(sweep.trials), 'trial')}")
    say(str(words.headline(sweep)), "bold green" if chosen else "bold yellow")
    for line in words.how_sure(sweep):
        say(line)
    say()
    wide_table(shown.head, [cells for _, cells in shown.rows], repeated=len(grid.values))
    say(shown.legend, "dim")
    if others := words.not_chosen(sweep):
        heading("Why not these" + (f" (the last {_REASONS})" if others[_REASONS:] else ""))
    for one in others[-_REASONS:]:
        say(f"{one.name}: {one.reason}", indent=2)
    say()
    for note in words.notes(sweep):
        say(note, "yellow")
    paid = wording.cost(usage.requests, usage.input_tokens + usage.output_tokens, usage.cost)
    say(f"Sweep {sweep.sweep_id}: {paid}.\n", "dim")
    if chosen:
        project = grid.project
        path, names = project.dataset(sweep.dataset).path, ["--dataset", sweep.dataset]
        if sweep.dataset in project.unlisted and path.stem == sweep.dataset:
            names = [os.path.relpath(project.root / path)]
        names += ["--system", project.system.function] if project.system.function else []
        for name, value in {**project.system.settings, **chosen.settings}.items():
            names += ["--set", f"{name}={written(value)}"]
        say(f"Next, compare it with your baseline: relevance run {shlex.join(names)}")
    say("For the plot and each trial's cases: relevance serve")
