"""`relevance run --from DAY --to DAY`: an evaluation for each day. One bad file stops no other."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from relevance_assets.cli.shell import BAD_INPUT, INCONCLUSIVE, Shell, printable
from relevance_assets.domain.errors import RelevanceError

if TYPE_CHECKING:
    from relevance_assets.evaluation.run import Options
    from relevance_assets.present.summary import Summary
    from relevance_assets.project.targets import Target


def evaluate_each(
    shell: Shell,
    planned: Sequence[tuple["Target", "Options"]],
    evaluate: Callable[["Target", "Options"], "Summary"],
) -> tuple[list["Summary"], int | None]:
    """Answers with a line for each day. Returns the exit status too, if a day was not judged."""
    from relevance_assets.domain.calls import BudgetSpent
    from relevance_assets.engine.openai.endpoint import EndpointError
    from relevance_assets.project.days import NoFile

    outcomes: list[Summary | RelevanceError] = []
    for target, options in planned:
        click.echo(f"{target.dataset}, {target.project.day}", err=True)
        try:
            outcomes.append(evaluate(target, options))
        except (BudgetSpent, EndpointError):
            raise  # every later day would meet it too
        except RelevanceError as error:
            click.echo(printable(str(error)), err=True)
            outcomes.append(error)
    by_day = list(zip((target for target, _ in planned), outcomes, strict=True))
    summaries = [one for one in outcomes if not isinstance(one, RelevanceError)]
    errors = [(target, one) for target, one in by_day if isinstance(one, RelevanceError)]
    if not summaries:
        raise RelevanceError(f"None of these days could be judged. The last: {outcomes[-1]}")
    found = [one.as_json() for one in summaries]
    left = [{"dataset": t.dataset, "day": t.project.day, "error": str(e)} for t, e in errors]
    shell.answer(found[-1] | {"evaluations": found, "not_judged": left}, lambda: _show(by_day))
    if not errors:
        return summaries, None
    return summaries, INCONCLUSIVE if all(isinstance(e, NoFile) for _, e in errors) else BAD_INPUT


def _show(by_day: Sequence[tuple["Target", "Summary | RelevanceError"]]) -> None:
    from relevance_assets.cli import display
    from relevance_assets.present.headline import headline
    from relevance_assets.present.listing import mean_grades
    from relevance_assets.project.days import NoFile

    for dataset in dict.fromkeys(target.dataset for target, _ in by_day):
        own = [(t.project.day, one) for t, one in by_day if t.dataset == dataset]
        judged = [one for _, one in own if not isinstance(one, RelevanceError)]
        columns, rows = mean_grades([one.evaluation for one in judged]), []
        for day, one in own:
            if isinstance(one, RelevanceError):
                why = "No file." if isinstance(one, NoFile) else "Not judged: see above."
                rows.append([str(day), "", *[""] * len(columns), why])
                continue
            means = (one.means[name].mean if name in one.means else None for name in columns)
            is_baseline = one.evaluation.baseline_id == one.evaluation.evaluation_id
            said = "The baseline." if is_baseline else headline(one).said.lead
            rows.append([str(day), f"{one.evaluation.cases:,}", *map(display.number, means), said])
        display.heading(f"{dataset}: {len(judged):,} of {len(own):,} days judged")
        display.table(["day", "cases", *(c.title.lower() for c in columns.values()), ""], rows)
        for alert in judged[-1].alerts if judged else ():
            display.say(f"Alert: {alert.message}", "red")
    display.say("\nNext, see the trend: relevance report. For one day: add --evaluation DAY")
