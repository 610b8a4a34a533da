"""`relevance export`: an evaluation's scores, for other tools."""

from contextlib import suppress
from pathlib import Path

import click

from relevance_assets.cli.shell import Shell, dataset_option, evaluation_option, shell_command
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.files import has_content, replacing


@click.command("export")
@click.argument("file", type=Path)
@click.option("--force", is_flag=True, help="Replace FILE if it exists, unless a dataset reads it.")
@click.option("--by-trace", is_flag=True, help="One row for each traced request, with its metrics.")
@evaluation_option
@dataset_option
@shell_command
def command(
    shell: Shell,
    file: Path,
    force: bool,
    by_trace: bool,
    reference: str | None,
    dataset: str | None,
) -> None:
    """Write scores to a .csv or .parquet FILE, or passage grades to a .qrels FILE."""
    from relevance_assets.warehouse import evaluations, exports

    kind = file.suffix.lower().removeprefix(".")
    if kind not in ("csv", "parquet", "qrels"):
        raise RelevanceError(f"{file} names no format. End it in .csv, .parquet or .qrels.")
    if by_trace and kind == "qrels":
        raise RelevanceError(
            "Qrels have a row for each passage. Use --by-trace with CSV or Parquet."
        )
    # An earlier export can't be told by its content: our qrels look like people's.
    if has_content(file):
        if owner := _dataset_that_reads(shell, file):
            raise RelevanceError(
                f"The dataset {owner} reads {file}, so it was left as it is. Give another path."
            )
        if not force:
            raise RelevanceError(
                f"{file} exists, and may hold cases or labels. --force replaces it."
            )
    with shell.project.warehouse.open() as db:
        found = evaluations.find(db, reference, dataset)
        scores = (exports.by_trace if by_trace else exports.by_item)(db, found.evaluation_id)
    with replacing(file) as draft:
        rows = exports.write(scores, draft, kind)
    left_out = int((scores["rubric"] == "passage").sum()) - rows if kind == "qrels" else 0
    text = f"Wrote {rows:,} rows of evaluation {found.title} to {file}."
    if left_out:
        text += f" Left out: {left_out:,} passages whose judgment failed."
    shell.answer({"evaluation_id": found.evaluation_id, "rows": rows, "left_out": left_out}, text)


def _dataset_that_reads(shell: Shell, file: Path) -> str | None:
    from relevance_assets.project import days
    from relevance_assets.sources import sources

    for name, config in shell.project.config.datasets.items():
        with suppress(RelevanceError, FileNotFoundError):  # its files may not be there yet
            if config.start_date and days.of_file(shell.project.root, config, file.resolve()):
                return name
            if any(map(file.samefile, sources(config, shell.project.root))):
                return name
    return None
