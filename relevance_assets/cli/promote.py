"""`relevance promote`: change the judge only for one that is no worse."""

from dataclasses import asdict
from pathlib import Path

import click

from relevance_assets.cli.shell import DONE, FAILED, Shell, dataset_option, shell_command


@click.command("promote")
@click.option("--model", help="The candidate's model.")
@click.option(
    "--prompt",
    "prompts",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="The candidate's prompt: a rubric file for a rubric of your own, a prompt for passages "
    "if it holds [PASSAGES], or else one for answers.",
)
@click.option("--examples", type=Path, metavar="FILE", help="The candidate's graded passages.")
@click.option(
    "--fit",
    is_flag=True,
    help="Correct a judge that is steadily too kind or too harsh, by fitting its grades to your "
    "labels. Verdicts that are stored are not paid for again.",
)
@click.option("--rubric", metavar="NAME", help="Change this rubric's judge alone.")
@dataset_option
@shell_command
def command(
    shell: Shell,
    model: str | None,
    prompts: tuple[Path, ...],
    examples: Path | None,
    fit: bool,
    rubric: str | None,
    dataset: str | None,
) -> int:
    """Switch to another judge, if it agrees with your reviewers at least as well.

    Both are tested on the holdout: labelled cases that are kept out of all tuning. An accepted
    judge is written to relevance.toml; a refused one exits with 1. Without --dataset, every
    dataset's holdout is used.
    """
    from relevance_assets.cli import display
    from relevance_assets.evaluation.promotion import promote
    from relevance_assets.present import wording
    from relevance_assets.project.targets import targets
    from relevance_assets.trust.candidates import Candidate, as_line

    candidate = Candidate(model, prompts, examples, rubric, fit)
    chosen = targets(shell.project, None, dataset)
    with shell.observer() as observer:
        found = promote(chosen[0].project, [one.dataset for one in chosen], candidate, observer)
    accepted = [name for name, one in found.rubrics.items() if one.accepted]

    def show() -> None:
        if not accepted:
            display.heading("The candidate is refused, and the judge stays as it is.", "red")
        elif len(accepted) < len(found.rubrics):
            display.heading(f"The candidate is accepted for {', '.join(accepted)} alone.", "green")
        else:
            display.heading("The candidate is accepted.", "green")
        for name, one in found.rubrics.items():
            display.say(found.titles[name], "bold", indent=2)
            for line in filter(None, (one.candidate_fit, one.reason)):
                display.say(line, indent=4)
        for warning in found.warnings:
            display.say(warning, "yellow", indent=2)
        if accepted:
            display.say("\nWritten to relevance.toml:")
            for key, value in found.written.items():
                display.say(as_line(key, value), indent=2)
            display.say("To grade your cases with it: relevance run")
        paid = found.usage
        cost = wording.cost(paid.requests, paid.input_tokens + paid.output_tokens, paid.cost)
        display.say(f"\nRecorded in the table promotions as {found.promotion_id}: {cost}.", "dim")

    written = {".".join(key).removeprefix("judge."): value for key, value in found.written.items()}
    answer = {
        "accepted": bool(accepted),
        "promotion_id": found.promotion_id,
        "rubrics": {name: asdict(one) for name, one in found.rubrics.items()},
        "written": written,
        "usage": asdict(found.usage),
        "warnings": found.warnings,
    }
    shell.answer(answer, show)
    return DONE if accepted else FAILED
