"""`relevance run`, and the running that `drift` and `gate` share with it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relevance_assets import quality
from relevance_assets.cli import run_days
from relevance_assets.cli.shell import (
    DONE,
    INCONCLUSIVE,
    Shell,
    dataset_option,
    printable,
    shell_command,
)
from relevance_assets.cli.system_options import set_option, system_option
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.verdicts import MIN_COVERAGE

if TYPE_CHECKING:
    from relevance_assets.domain.calls import Estimate
    from relevance_assets.evaluation.run import Options
    from relevance_assets.present.summary import Summary
    from relevance_assets.project.folder import Project
    from relevance_assets.project.targets import Target

_EARLIER_FILE = (
    "This is one of the dataset's own files, so its own cases are judged, as a trial. To give each "
    'day its place in the trend, make the dataset daily: path = "logs/{date}.jsonl", and a '
    "start_date."
)


def _pairs(_: click.Context, __: click.Parameter, given: Iterable[str]) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in given]
    if not all(key and equals for key, equals, _ in pairs):
        raise click.BadParameter("write it as KEY=VALUE, such as commit=1f3a9c.")
    return {key: value for key, _, value in pairs}


def run_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option(
            "--details",
            is_flag=True,
            help="Also show intervals, every thing to fix, and what moved each score.",
        ),
        click.option(
            "--meta",
            multiple=True,
            metavar="KEY=VALUE",
            callback=_pairs,
            help="A note for reports, such as the commit or the retriever.",
        ),
        click.option(
            "--limit",
            type=click.IntRange(1, 2**31 - 1),
            metavar="N",
            help="Judge only N cases, always the same ones, as a trial.",
        ),
        click.option("--model", help="Judge with another model, as a trial."),
        click.option(
            "--trial",
            is_flag=True,
            help="Try something out: this run changes no baseline, alert or trend.",
        ),
        click.option(
            "--resume",
            is_flag=True,
            help="After a run that stopped early, ask your system only for the outputs that it "
            "has not given yet. Only if it has not changed since.",
        ),
        click.option("--name", help="A name for the evaluation."),
        set_option,
        system_option,
        dataset_option,
        click.argument("file", type=Path, required=False),
    ):
        function = option(function)
    return function


dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="Say what it would cost, and what for. It sends nothing to the judge or to your system.",
)


def _day(_: click.Context, __: click.Parameter, given: str | None) -> date | None:
    try:
        return None if given is None else date.fromisoformat(given)
    except ValueError:
        raise click.BadParameter("write it as YEAR-MONTH-DAY, such as 2026-12-01.") from None


@click.command("run")
@run_options
@click.option(
    "--from",
    "first",
    metavar="DAY",
    callback=_day,
    help="For a daily dataset: judge each day from this one on. Without it, only yesterday.",
)
@click.option(
    "--to", "last", metavar="DAY", callback=_day, help="The last of them. By default, yesterday."
)
@dry_run_option
@shell_command
def command(shell: Shell, dry_run: bool, details: bool, **asked: Any) -> int:
    """Judge your system's outputs, and say what changed and what to fix.

    It judges every dataset in relevance.toml, or the cases in FILE. With --system, your function is
    asked their queries. With --dataset NAME, FILE holds new outputs for that dataset's questions. A
    dataset's first evaluation becomes its baseline, with which later ones are compared.
    """
    runs = planned(shell, **asked)
    if dry_run:
        return estimate(shell, _with_files(runs))
    evaluate_one = partial(evaluate, shell, reason="relevance run")
    if len(runs) > 1 and asked["first"]:
        summaries, status = run_days.evaluate_each(shell, runs, evaluate_one)
        return status or coverage_status(summaries)
    summaries = [evaluate_one(*each) for each in _with_files(runs)]
    report(shell, summaries, details=details)
    return coverage_status(summaries)


def _with_files(runs: Sequence[tuple["Target", "Options"]]) -> list[tuple["Target", "Options"]]:
    """A day with no file is named, and stops the others only if there are none."""
    from relevance_assets.project.days import NoFile

    found, lacking = [], []
    for target, options in runs:
        try:
            target.project.require_file(target.dataset)
            found.append((target, options))
        except NoFile as error:
            lacking.append(error)
    if not found:
        raise lacking[-1]
    for each in lacking:
        click.echo(printable(str(each)), err=True)
    return found


def planned(
    shell: Shell,
    file: Path | None,
    dataset: str | None,
    system: str | None,
    settings: Mapping[str, Any],
    first: date | None = None,
    last: date | None = None,
    gated: bool = False,
    **options: Any,
) -> list[tuple["Target", "Options"]]:
    from relevance_assets.evaluation.run import Options
    from relevance_assets.project.folder import System
    from relevance_assets.project.targets import targets

    if last and not first:
        raise RelevanceError("--to needs --from. For one day, give it as both.")
    chosen = targets(shell.project, file, dataset)
    if first or gated:  # of several datasets, a range means the daily ones, and a gate the others
        chosen = [one for one in chosen if bool(one.source.start_date) != gated] or chosen
    if chosen[0].is_earlier_file:
        options["trial"] = True
        click.echo(_EARLIER_FILE, err=True)
    return [
        (
            target.asking(System(system, settings)),
            Options(outputs=target.outputs and str(target.outputs), **options),
        )
        for one in chosen
        for target in one.on_days(first, last)
    ]


def evaluate(
    shell: Shell, target: "Target", options: "Options", reason: str, *, gated: bool = False
) -> "Summary":
    with shell.observer() as observer:
        with _preparing(target.project):
            from relevance_assets.defs.execution import execute
        from relevance_assets.evaluation.run import Run
        from relevance_assets.project import last_system
        from relevance_assets.sources.systems.received import has_outputs

        project = target.project.with_budget_left()
        try:
            summary = execute(project, target.dataset, options, observer, reason, gated=gated)
        except (RelevanceError, KeyboardInterrupt):
            run = Run(project, target.dataset, "", options)
            if run.asks_system and has_outputs(run.kept_outputs):
                observer.notify(
                    "Your system's outputs so far are kept. If it stays as it is, add --resume to "
                    "go on with them. Otherwise it is asked again."
                )
            raise
        last_system.remember(target)
        return summary


@contextmanager
def _preparing(project: "Project") -> Iterator[None]:
    """What a first run is sure to need is made on another core meanwhile."""

    def create_warehouse() -> None:
        with project.warehouse.open():
            pass

    with ThreadPoolExecutor(1) as meanwhile:
        if not project.warehouse.path.exists():
            meanwhile.submit(create_warehouse)  # the run meets any fault again, and tells of it
            quality.prepare()
        yield


def report(shell: Shell, summaries: list["Summary"], *, details: bool = False, **top: Any) -> None:
    """In JSON, each dataset is listed under `evaluations`, beside the last one's fields."""
    from relevance_assets.cli import summary

    found = [one.as_json() for one in summaries]
    data = found[-1] | top | {"evaluations": found}
    shell.answer(data, lambda: summary.show(shell.project, summaries, details=details))


def coverage_status(summaries: Iterable["Summary"]) -> int:
    short = any(summary.evaluation.coverage < MIN_COVERAGE for summary in summaries)
    return INCONCLUSIVE if short else DONE


def estimate(
    shell: Shell,
    runs: Sequence[tuple["Target", "Options"]],
    *,
    gated: bool = False,
    judge_again: bool = False,
) -> int:
    from relevance_assets.cli import display
    from relevance_assets.domain.calls import Estimate
    from relevance_assets.evaluation import dry_run
    from relevance_assets.evaluation.run import Run

    rubrics: dict[str, Estimate] = {}
    rests_on, if_all_new, may_look_again = dict[str, str](), Estimate(), False
    estimated: set[str] = set()
    for target, options in runs:
        with shell.observer() as observer:
            run = Run(target.project, target.dataset, "", options, observer, gated=gated)
            follows = target.dataset in estimated
            try:
                found = dry_run.estimate(run, judge_again=judge_again, follows=follows)
            except RelevanceError as error:
                leaves_nothing = not estimated and target is runs[-1][0]
                if leaves_nothing or not target.project.day:
                    raise
                observer.notify(f"{target.project.day} is left out. {error}")
                continue
        estimated.add(target.dataset)
        for name, own in found.rubrics.items():
            rubrics[name] = rubrics.get(name, Estimate()) + own
        if_all_new += found.if_all_new
        may_look_again |= found.may_look_again
        if found.rests_on:
            rests_on[target.dataset] = found.rests_on
    data = {
        "evaluation_id": None,
        **_as_json(sum(rubrics.values(), Estimate())),
        "rubrics": {name: _as_json(own) for name, own in rubrics.items()},
        "rests_on": rests_on,
        "if_all_new": _as_json(if_all_new),
        "may_look_again": may_look_again,
    }
    shell.answer(data, lambda: display.estimate(rubrics, rests_on, if_all_new, may_look_again))
    return DONE


def _as_json(estimate: "Estimate") -> dict[str, Any]:
    return asdict(estimate) | asdict(estimate.total)
