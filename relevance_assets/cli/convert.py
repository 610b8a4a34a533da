"""`relevance convert`: a file's cases as they are read."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from relevance_assets.cli.shell import Shell, dataset_option, printable, shell_command, to_json
from relevance_assets.domain.cases import Case
from relevance_assets.text.plain import count, one_line
from relevance_assets.text.reasoning import without_reasoning

_SHOWN = 5  # passages, and earlier messages
_LONGEST = 300  # characters of each text


@click.command("convert")
@click.argument("file", type=Path)
@dataset_option
@shell_command
def command(shell: Shell, file: Path, dataset: str | None) -> None:
    """See how a file is read, without judging it.

    It prints the cases as JSON Lines. Standard error shows the layout: the format, which column or
    span was taken for what, and which fields were left out. Then it shows the first case as the
    judge would read it, and what is missing or doubtful.
    With --dataset, or for a dataset's own file, that dataset's column mapping applies.
    """
    from relevance_assets import config, sources
    from relevance_assets.config.datasets import DatasetConfig

    root, file = shell.root.resolve(), file.resolve()
    if dataset:
        source = shell.project.dataset(dataset).model_copy(update={"path": file})
    else:
        own = (
            one
            for one in config.load(root).datasets.values()
            if (root / one.path).resolve() == file
        )
        source = next(own, DatasetConfig(path=file))
    reading = sources.read(source, root)
    layout, first = reading.layout, reading.cases[0]
    notes = reading.notes or (layout.describe() if layout else [])
    for line in (*notes, "", *_preview(first, len(reading.cases)), "", *reading.warnings):
        click.echo(printable(line), err=True)
    records = map(sources.to_record, reading.cases)
    if shell.as_json:
        described = layout and {
            "format": layout.format or None,
            "roles": layout.places or layout.roles,
            "tags": layout.tags,
            "signals": layout.signals,
            "unused": [*layout.unused, *layout.left_out],
        }
        missing = {case.id: case.missing for case in reading.cases if case.missing}
        found = {"cases": list(records), "layout": described, "missing": missing}
        click.echo(to_json(found | {"warnings": reading.warnings}))
    else:
        for record in records:
            click.echo(json.dumps(record, ensure_ascii=False).encode())


def _preview(case: Case, total: int) -> Iterator[str]:
    parts = [(turn.role.capitalize(), turn.content) for turn in case.history[-_SHOWN:]]
    parts += [("Query", case.query), ("Answer", without_reasoning(case.answer or "") or "(none)")]
    parts += [
        ("Gold answer", gold) for gold in case.gold_answers or filter(None, [case.gold_answer])
    ]
    passages = case.passages or ()
    parts += [(f"Passage {rank}", one.text) for rank, one in enumerate(passages[:_SHOWN], 1)]
    if len(passages) > _SHOWN:
        parts.append(("", f"and {len(passages) - _SHOWN:,} more"))
    elif not passages:
        parts.append(("Passages", "(none given)" if case.passages is None else "(none found)"))
    parts += [("Missing", case.missing)] if case.missing else []
    yield f"The first of {count(total, 'case')}, {case.id}" + (
        f", at {case.time:%F %T} UTC:" if case.time else ":"
    )
    for title, text in parts:
        words = one_line(text[: 2 * _LONGEST])
        lines = textwrap.wrap(words[:_LONGEST] + ("..." if len(words) > _LONGEST else ""), 80)
        yield from (f"  {'' if at else title:<12} {line}" for at, line in enumerate(lines))
