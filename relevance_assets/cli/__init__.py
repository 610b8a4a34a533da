"""The `relevance` command. A command's module imports what is slow only when it runs."""

import atexit
import gc
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from relevance_assets.cli.shell import reporting_faults, shell_options

# Each is `command` in the module of its name. In the order that a user comes to need them.
TASKS = {
    "Get started": ("init", "generate", "run", "sweep", "doctor"),
    "See the results": ("list", "report", "serve", "compare", "trace", "sql", "export"),
    "Guard releases and production": ("gate", "baseline", "drift", "ui"),
    "Check and improve the judge": ("review", "calibrate", "promote"),
    "Look after your data": ("convert", "add", "prune", "worker"),
}
COMMANDS = [name for names in TASKS.values() for name in names]


def _command(name: str) -> click.Command:
    command: click.Command = import_module(f"{__name__}.{name}").command
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]  # here, `list` is the module of that command once it is loaded

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(width), _command(name).get_short_help_str(200)) for name in names]
                )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with reporting_faults(as_json=False):  # --help imports every command, and prints
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with reporting_faults(as_json=ctx.params["as_json"] or "--json" in ctx.args):
            return super().invoke(ctx)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 done or passed. 1 a bad result: the gate failed, drift has an alert, or "
    "promote refused. 2 a fault, such as bad input. 3 no sure result: the gate can't tell, the "
    "budget is spent, or under 98% was graded.",
)
@click.version_option(package_name="relevance-assets")
@shell_options
def main(project: Path | None, as_json: bool) -> None:
    """Are your RAG system's answers good, can the judge be trusted, and what moved the scores?

    To try it, in an empty folder: relevance init, then relevance run
    """
    # We make many lasting objects and few cycles. Looking for cycles as often as Python does
    # would take a tenth of a run, in pauses that leave the endpoint idle, and a second at exit.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
