"""`relevance calibrate`: how far the judge can be trusted."""

from typing import TYPE_CHECKING

import click

from relevance_assets.cli.shell import Shell, dataset_option, evaluation_option, shell_command

if TYPE_CHECKING:
    from relevance_assets.present.calibration import Audit
    from relevance_assets.rubrics import Rubric
    from relevance_assets.trust.report import Trust


@click.command("calibrate")
@evaluation_option
@dataset_option
@click.option(
    "--plant",
    is_flag=True,
    help="Pay now to test the judge with planted faults, as the first gate would.",
)
@shell_command
def command(shell: Shell, reference: str | None, dataset: str | None, plant: bool) -> None:
    """Say how well the judge agrees with your reviewers.

    It uses the labels in the dataset's file and those from review. It also says how many are still
    needed, and whether promote --fit would help. Without --plant it sends nothing to the judge.
    """
    from relevance_assets.cli import display
    from relevance_assets.present.calibration import Audit
    from relevance_assets.present.recalibration import refresh
    from relevance_assets.project.targets import targets
    from relevance_assets.rubrics import rubric_of
    from relevance_assets.trust.calibration import trust
    from relevance_assets.trust.fitting import has_cuts
    from relevance_assets.trust.labels import read_labels
    from relevance_assets.warehouse import calibration, evaluations, review_queue

    with shell.project.warehouse.open() as db:
        evaluation = evaluations.find(db, reference, dataset)
    (target,) = targets(shell.project, None, evaluation.dataset)
    project, name = target.project, target.dataset
    # A file that was given once on the command line need not be there any more.
    if name not in project.unlisted or (project.root / project.dataset(name).path).exists():
        read_labels(project, name)
    refresh(project, [evaluation], queue=True)
    if plant:
        from relevance_assets.evaluation.planting import prove_judge
        from relevance_assets.evaluation.run import Run

        with (
            shell.observer() as observer,
            Run(project, name, "", observer=observer).exclusive() as run,
        ):
            prove_judge(run, evaluation, charged=False)
    with project.warehouse.open() as db:
        rows, reports = calibration.reports(db, evaluation.evaluation_id), trust(db, evaluation)
        waiting = review_queue.counts(db, evaluation, review_queue.Asker("", reason="audit"))
        audits = {}
        for key in reports:
            cases = calibration.drawn(db, evaluation, rubric_of(evaluation.version[key]))
            draws = cases.draw[cases["items"] > 0].nunique()
            audits[key] = Audit(draws, waiting.by_rubric.get(key, 0))

    def show() -> None:
        display.say(f"Evaluation {evaluation.title} of {name}.", "dim")
        for key, report in reports.items():
            version = evaluation.version[key]
            rubric, fitted = rubric_of(version), ", with a mapping" if version.mapping else ""
            display.heading(f"{rubric.title}, judged by {version.model}{fitted}")
            _show(rubric, report, has_cuts(version), audits[key])

    planted = {key: one.proof.as_json() for key, one in reports.items() if one.proof}
    data = {"evaluation_id": evaluation.evaluation_id, "rubrics": rows, "planted_faults": planted}
    shell.answer(data, show)


def _show(rubric: "Rubric", report: "Trust", has_cuts: bool, audit: "Audit") -> None:
    from relevance_assets.cli.display import number, say, table
    from relevance_assets.present.calibration import (
        STATISTICS,
        details,
        disagreement,
        interval,
        untitled_verdict,
    )
    from relevance_assets.present.planted import catches

    say(untitled_verdict(rubric, report), "green" if report.calibrated else "yellow", indent=2)
    for sentence in details(rubric, report, has_cuts=has_cuts, audit=audit):
        say(sentence, indent=2)
    if report.proof:
        say(str(catches(rubric, report.proof)), indent=2)
    if report.confusion:
        say()
        names = rubric.scale.names
        counts = zip(names, report.confusion, strict=True)
        table(["judge's grade", *names], ([f"label {name}", *row] for name, row in counts))
        say()
        figures = (
            [STATISTICS[name], number(figure.value), interval(figure.low, figure.high)]
            for name, figure in report.statistics.items()
            if figure.value is not None
        )
        table(["", "value", "95% interval"], figures)
    if report.disagreements:
        say("\nWorst disagreements, outside the holdout", "bold")
    for row in report.disagreements:
        say(disagreement(rubric, row), indent=2)
