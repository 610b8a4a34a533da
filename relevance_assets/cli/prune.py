"""`relevance prune`: old evaluations make room."""

import click

from relevance_assets.cli.shell import Shell, shell_command


@click.command("prune")
@click.option(
    "--keep",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    metavar="N",
    help="How many of each dataset's last evaluations stay.",
)
@click.option(
    "--calls",
    is_flag=True,
    help="Also delete the rows of judge_calls that no remaining evaluation made or rests on.",
)
@click.option("--yes", is_flag=True, help="Delete. Without it, only say what would go.")
@shell_command
def command(shell: Shell, keep: int, calls: bool, yes: bool) -> None:
    """Delete old evaluations. Baselines, labels and every paid verdict stay."""
    from relevance_assets.project import archive
    from relevance_assets.text.plain import count

    with shell.observer() as observer:
        gone, rows = archive.prune(shell.project, keep, observer, delete=yes, with_calls=calls)
    lines = [f"{one.dataset}  {one.evaluation_id}  {one.name or ''}".rstrip() for one in gone]
    many = count(len(gone), "evaluation")
    if calls:
        many += f" and {count(rows, 'row')} of judge_calls"
    last = f"Deleted {many}." if yes else f"This would delete {many}. Add --yes to do it."
    data = {"evaluation_ids": [one.evaluation_id for one in gone], "calls": rows, "deleted": yes}
    shell.answer(data, "\n".join([*lines, last]) if gone or rows else "There is nothing to prune.")
