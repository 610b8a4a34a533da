"""`relevance drift`: the scheduled job, by hand."""

from typing import Any

import click

from relevance_assets.cli import run
from relevance_assets.cli.shell import FAILED, Shell, shell_command
from relevance_assets.domain.errors import RelevanceError


@click.command("drift")
@run.run_options
@shell_command
def command(shell: Shell, details: bool, **asked: Any) -> int:
    """Check whether the judge's model has changed, then evaluate.

    Run it daily: a provider may change the model behind a name. It exits with 1 while an alert
    stands.
    """
    from relevance_assets.evaluation import alerts

    summaries, errors = [], {}
    for target, options in run.planned(shell, probe="always", **asked):
        try:
            summaries.append(run.evaluate(shell, target, options, "relevance drift"))
        except RelevanceError as error:
            # Under cron, nobody reads the message.
            if not (options.limit or options.model or options.trial):
                with shell.observer() as observer:
                    alerts.run_failed(target.project, target.dataset, str(error), observer.notify)
            errors[target.dataset] = error  # the other datasets are still to be watched
    if errors:
        first, *others = errors.values()
        raise RelevanceError("\n".join(f"{n}: {e}" for n, e in errors.items())) if others else first
    run.report(shell, summaries, details=details)
    standing = {alert.kind for summary in summaries for alert in summary.alerts}
    return FAILED if standing - {"coverage"} else run.coverage_status(summaries)
