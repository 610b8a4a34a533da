"""`relevance doctor`: does each judge model work?"""

import asyncio
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from relevance_assets.cli.shell import (
    BAD_INPUT,
    DONE,
    INCONCLUSIVE,
    Shell,
    printable,
    shell_command,
)

if TYPE_CHECKING:
    from relevance_assets.domain.versions import RubricVersion
    from relevance_assets.engine.checkup import Checkup
    from relevance_assets.project.folder import Project

NO_ENDPOINT = (
    "The judge is the embedded one. It runs on this machine, so there is no endpoint to check."
)


@click.command("doctor")
@shell_command
def command(shell: Shell) -> int:
    """Check each judge model with one small, real request.

    Shows the address, the settings that it accepts, the model that answered, the price and the
    verdict, or else the provider's own reason. What the endpoint rejects is learned afresh.
    """
    from relevance_assets.engine.checkup import check

    def notify(message: str) -> None:
        click.echo(printable(message), err=True)

    config, found = shell.project.config, []
    for version in _one_rubric_for_each_model(shell.project):
        notify(f"Asking {version.model}…")
        with shell.project.ledger() as ledger:
            found.append(asyncio.run(check(version, config.judge, config.budget, ledger, notify)))
    text = "\n\n".join(map(_describe, found)) or NO_ENDPOINT
    shell.answer({"models": [asdict(one) for one in found]}, text)
    if any(one.problem and not one.batch_only for one in found):
        return BAD_INPUT
    return INCONCLUSIVE if any(one.problem for one in found) else DONE


def _one_rubric_for_each_model(project: "Project") -> list["RubricVersion"]:
    from relevance_assets.engine.version import judge_version

    config, by_model = project.config, dict[str, "RubricVersion"]()
    for dataset in config.datasets or [""]:  # with no dataset, the default rubrics
        judge = judge_version(config, project.root, config.rubrics_of(dataset), weights=False)
        for _, version in judge.items():
            if not version.embedded:
                by_model.setdefault(version.model, version)
    return list(by_model.values())


def _describe(one: "Checkup") -> str:
    if one.batch_only:
        finding = f"{one.model} takes only batches, so a single request can't check it."
    elif one.problem:
        finding = f"{one.model} can't judge yet. {one.problem}"
    else:
        finding = f"{one.model} works."
    lines = [("Address", one.address)]
    if one.accepted:
        lines.append(("Served as", one.served_model or "the reply names no model"))
        lines.append(("Accepted", ", ".join(f"{k} = {v}" for k, v in one.accepted.items())))
        lines += [("Adapted", f"it {change}") for change in one.rejected]
        lines.append(("Price", _price(one)))
    if one.grade:
        lines.append(("Verdict", f"{one.grade}, on the rubric {one.rubric}: {one.rationale}"))
    cost = f", for ${one.cost:.5f}" if one.cost else ""
    lines.append(("Requests", f"{one.requests}{cost}"))
    return "\n".join([finding, *(f"  {name:<11}{' '.join(text.split())}" for name, text in lines)])


def _price(one: "Checkup") -> str:
    if one.input_price is None:
        return f'unknown. To see costs, set input and output under [judge.prices."{one.model}"]'
    return f"${one.input_price:g} for a million input tokens, ${one.output_price:g} for output"
