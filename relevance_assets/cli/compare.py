"""`relevance compare`: two evaluations side by side, or many on a leaderboard."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

import click

from relevance_assets.cli.shell import Shell, dataset_option, shell_command

if TYPE_CHECKING:
    from relevance_assets.present.drift import Drift
    from relevance_assets.present.leaderboard import Board, NdcgChange


@click.command("compare")
@click.argument("references", metavar="A B [C]...", nargs=-1)
@click.option(
    "--metric",
    metavar="NAME",
    help="Rank on this. By default ndcg_at_10; known_recall if the contexts differ in size and "
    "the cases have evidence_texts; or answer_score if only the answers differ.",
)
@dataset_option
@shell_command
def command(
    shell: Shell, references: tuple[str, ...], metric: str | None, dataset: str | None
) -> None:
    """Say what moved the scores from one evaluation to another.

    Give each by its id or name. More than two, or any with --metric, are ranked on a leaderboard.
    """
    if len(references) < 2:
        raise click.UsageError("Give two or more evaluations, each by its id or name.")
    from relevance_assets.evaluation.compare import compare
    from relevance_assets.present import leaderboard
    from relevance_assets.warehouse import evaluations

    with shell.project.warehouse.open() as db:
        given = [evaluations.find(db, reference, dataset) for reference in references]
    if metric or len(given) > 2:
        board = leaderboard.rank(shell.project, given, metric)
        shell.answer(board.as_json(), lambda: _show_board(board))
        return
    before, after = given
    with shell.observer() as observer:
        found = compare(shell.project, before, after, observer)
    ndcg = leaderboard.ndcg_change(shell.project, before, after)
    data = {"evaluation_id": after.evaluation_id, **found.as_json(), "ndcg": ndcg and asdict(ndcg)}
    notes = leaderboard.cautions(shell.project, given)
    shell.answer(data | {"notes": notes}, lambda: _show_pair(found, ndcg, notes))


def _show_pair(found: "Drift", ndcg: "NdcgChange | None", notes: list[str]) -> None:
    from relevance_assets.cli import display, summary
    from relevance_assets.present.headline import of_drift
    from relevance_assets.present.wording import count, signed

    summary.show_headline(of_drift(found), found)
    summary.show_drift(found)
    if ndcg:
        change, doubt = ndcg.change, ""
        if change.value and change.low is not None and change.high is not None:
            doubt = f" (95% interval {signed(change.low)} to {signed(change.high)})"
        display.heading("How well the passages are ranked (nDCG at 10: 0 to 1, higher is better)")
        display.say(
            f"From {ndcg.before:.3f} to {ndcg.after:.3f} on {count(ndcg.cases, 'case')}, under one "
            f"judge: {signed(change.value or 0)}{doubt}.",
            indent=2,
        )
    for note in notes:
        display.say(note, "yellow")


def _show_board(board: "Board") -> None:
    from relevance_assets.cli import display

    standings = board.ranking.standings
    places = {one.evaluation: place for place, one in enumerate(standings, 1)}
    display.heading(f"{board.headline}\n")
    display.table(
        ["#", "evaluation", "mean", "95% interval", "cases", "tied with #", "beaten by #"],
        (
            [
                places[one.evaluation],
                board.names[one.evaluation],
                display.number(one.mean, 3),
                f"{one.interval[0]:.3f} to {one.interval[1]:.3f}" if one.interval else "",
                f"{one.scored:,}/{one.total:,}",
                _ranges(places[other] for other in one.tied_with),
                _ranges(places[other] for other in one.beaten_by),
            ]
            for one in standings
        ),
    )
    display.say(
        "\nA tie means that these cases can't tell two apart. The tests are paired, and corrected "
        f"for their number ({len(board.ranking.pairs):,}): "
        "the chance of any false win is 5% at most.",
        "dim",
    )
    for note in board.notes:
        display.say(note, "yellow")


def _ranges(places: Iterable[int]) -> str:
    """1, 2, 3 and 7 as "1-3, 7"."""
    runs = groupby(enumerate(sorted(places)), lambda pair: pair[1] - pair[0])
    ends = ([place for _, place in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in ends)
