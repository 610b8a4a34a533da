"""`relevance ui`: Dagster's webserver and daemon, for this project."""

import click

from relevance_assets.cli.serve import warn_if_sharing_stopped
from relevance_assets.cli.shell import Shell, shell_command


@click.command("ui")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=3000,
    metavar="N",
    show_default=True,
    help="The UI's port. The web app takes the next.",
)
@shell_command
def command(shell: Shell, port: int) -> None:
    """Start Dagster, to rerun on changes and on a schedule, and to see lineage.

    It starts the web app too. Ctrl-C ends them all.
    """
    from relevance_assets.defs.server import serve

    def ready(url: str, app_url: str) -> None:
        shell.answer(
            {"url": url, "app_url": f"{app_url}/"},
            f"Dagster is at {url}, and its sensors are on. The web app is at {app_url}/. "
            "Ctrl-C ends both.",
        )
        warn_if_sharing_stopped(shell)

    serve(shell.project, port, ready)
