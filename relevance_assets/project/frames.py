"""Saves an upstream asset's DataFrame as a dataset's file, which every command can then read."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relevance_assets import sources
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.files import has_content, replacing
from relevance_assets.domain.keys import digest
from relevance_assets.project.folder import Project
from relevance_assets.project.watching import file_digest
from relevance_assets.sources import values
from relevance_assets.sources.reading import BadValue, brief


def save_cases(project: Project, dataset: str, frame: Any) -> Path:
    """Only over a file that was saved in this way, and that nobody has edited since."""
    path = project.root / project.dataset(dataset).path.expanduser()
    if path.suffix != ".jsonl" or set("*?[") & set(path.name):
        raise RelevanceError(
            f"Dataset {dataset} takes its cases from an asset, and they are saved at its path. "
            f'Make that one file in JSON Lines, as in path = "cases/{dataset}.jsonl".'
        )
    if has_content(path) and not _receipt(project, path).exists():
        raise RelevanceError(
            f"{path} was not saved from the upstream asset, or has been edited since, so it was "
            "left as it is. Move it away, or give the dataset another path."
        )
    with replacing(path) as draft:
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(_line(*row) for row in enumerate(sources.records_of(frame), 1))
        receipt = _receipt(project, draft)
        receipt.parent.mkdir(exist_ok=True)
        receipt.touch()
    return path


def _line(number: int, record: Mapping[Any, Any]) -> str:
    """A date or a decimal becomes text. What has no form as text, such as bytes, is refused."""
    fields = []
    for column, value in record.items():
        try:
            written = json.dumps(values.plain(value), default=values.text)
        except BadValue as fault:
            where = f"The upstream DataFrame, row {number}, column {brief(column)}"
            raise RelevanceError(f"{where}: {fault}") from None
        fields.append(f"{json.dumps(str(column))}: {written}")
    return "{" + ", ".join(fields) + "}\n"


def _receipt(project: Project, file: Path) -> Path:
    """An empty file, named for the content."""
    return project.state / "saved-cases" / digest(file_digest(file))
