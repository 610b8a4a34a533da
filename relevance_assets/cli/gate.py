"""`relevance gate`: a run, then pass, fail or inconclusive."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relevance_assets.cli import run
from relevance_assets.cli.shell import DONE, FAILED, INCONCLUSIVE, Shell, printable, shell_command
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.files import FileKind, refuse_other_file

if TYPE_CHECKING:
    from relevance_assets.evaluation.run import Options
    from relevance_assets.present.gate import Gate
    from relevance_assets.present.summary import Summary
    from relevance_assets.project.folder import Project
    from relevance_assets.project.targets import Target

STATUS = {"pass": DONE, "fail": FAILED, "inconclusive": INCONCLUSIVE}
JUNIT = FileKind("a gate's JUnit XML", rb'<\?xml [^>]*>\s*<testsuites name="relevance gate"')
MARKDOWN = FileKind("a gate's summary", rb"## Relevance gate, ")
STDOUT = "/dev/stdout"


@click.command("gate")
@run.run_options
@run.dry_run_option
@click.option(
    "--junit",
    type=Path,
    metavar="FILE",
    help="Where to write the JUnit XML. By default, .relevance/gate.xml.",
)
@click.option(
    "--markdown",
    type=Path,
    metavar="FILE",
    help="Where to write the summary. By default, .relevance/gate.md.",
)
@click.option(
    "--judge-again",
    is_flag=True,
    help="Pay to judge the baseline's outputs and today's again. The gate says when it helps.",
)
@shell_command
def command(
    shell: Shell,
    junit: Path | None,
    markdown: Path | None,
    judge_again: bool,
    dry_run: bool,
    details: bool,
    **asked: Any,
) -> int:
    """Stop a release that is worse than the baseline.

    It judges as run does, then exits with 0 (pass), 1 (fail) or 3 (inconclusive: it can't tell,
    and says why). It writes JUnit XML, and a Markdown summary for a pull request.
    """
    if dry_run:
        runs = run.planned(shell, gated=True, probe="mixed", **asked)
        return run.estimate(shell, runs, gated=True, judge_again=judge_again)
    # Before all else, even the config: a run that breaks off must not leave the last one's pass.
    state = shell.root / ".relevance"
    defaults = state / "gate.xml", state / "gate.md"
    junit, markdown = junit or defaults[0], markdown or defaults[1]
    files = [(junit, JUNIT), (markdown, MARKDOWN)]
    files = [(path, kind) for path, kind in files if not _is_shared(path)]
    for path, kind in files:
        if kind.is_at(path) or (path in defaults and path.is_file()):
            path.write_text("")
    for path, kind in files:
        refuse_other_file(path, kind)

    from relevance_assets.domain.findings import worst
    from relevance_assets.present import gate_files

    planned = run.planned(shell, gated=True, probe="mixed", **asked)
    for path in (junit, markdown):
        path.parent.mkdir(parents=True, exist_ok=True)
    if judge_again:
        _start_epochs(shell.project, planned)
    seconds: dict[str, float] = {}
    gated: list[tuple[Summary, Gate]] = []
    for target, options in planned:
        started = time.monotonic()
        try:
            summary = run.evaluate(shell, target, options, "relevance gate", gated=True)
        except RelevanceError as error:
            if all(each.outcome != "fail" for _, each in gated):
                raise
            # Nothing that this dataset could show would undo the failure.
            click.echo(printable(f"{target.dataset} was not gated. {error}"), err=True)
            break
        assert summary.gate
        gated.append((summary, summary.gate))
        seconds[target.dataset] = time.monotonic() - started
    _write(junit, gate_files.junit(gated, seconds))
    _write(markdown, gate_files.markdown(gated).encode())
    outcome = worst(gate.outcome for _, gate in gated)
    run.report(shell, [summary for summary, _ in gated], details=details, outcome=outcome)
    return STATUS[outcome]


def _is_same(path: Path, other: str | None) -> bool:
    return bool(other and path.exists() and Path(other).exists() and path.samefile(other))


def _is_shared(path: Path) -> bool:
    """Other programs write there too, and what they wrote stays."""
    return _is_same(path, STDOUT) or _is_same(path, os.environ.get("GITHUB_STEP_SUMMARY"))


def _write(path: Path, data: bytes) -> None:
    if _is_same(path, STDOUT):  # opened again, it would have a position of its own in a log file
        click.echo(data)
    elif _is_shared(path):
        with path.open("ab") as file:
            file.write(b"\n" + data)
    else:
        path.write_bytes(data)


def _start_epochs(project: "Project", planned: Sequence[tuple["Target", "Options"]]) -> None:
    """In a new epoch no stored verdict is used, so the run judges both sides again."""
    from relevance_assets.evaluation.run import Run

    runs = (Run(target.project, target.dataset, "", options) for target, options in planned)
    models = [model for one in runs for model in one.judge_version(weights=False).models]
    with project.ledger() as ledger:
        for name in sorted(set(models)):
            ledger.new_epoch(name, "asked for with relevance gate --judge-again")
