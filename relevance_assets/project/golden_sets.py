"""The golden sets that cases can be added to: the project's own datasets, or a file."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.project.folder import Project
from relevance_assets.sources import files, golden

USUAL_FILE = "golden.jsonl"


class GoldenSet(NamedTuple):
    path: Path
    config: DatasetConfig


def named(project: Project, name: str, folder: Path = Path()) -> GoldenSet:
    """`name` is a dataset's, or else a file's in `folder`."""
    listed = project.config.datasets
    if name not in listed:
        path = folder / name
        own = (
            one for one in listed.values() if (project.root / one.path).resolve() == path.resolve()
        )
        return GoldenSet(path, next(own, DatasetConfig(path=path)))
    config = listed[name]
    if config.start_date:
        raise RelevanceError(f"Dataset {name} is daily. Add the cases to a golden dataset.")
    path = files.locate(project.root, config.path) if _is_a_pattern(config) else config.path
    return GoldenSet(project.root / path, config)


def offered(project: Project, origin: str) -> list[str]:
    """For a case of the dataset `origin`: the others that are one file, or else `USUAL_FILE`."""
    listed = project.config.datasets
    names = [
        name
        for name, config in listed.items()
        if name != origin
        and config.path.suffix.lower() in golden.SUFFIXES
        and not (config.start_date or _is_a_pattern(config))
    ]
    is_taken = any(project.root / one.path == project.root / USUAL_FILE for one in listed.values())
    return names or ([] if is_taken else [USUAL_FILE])


def add(
    project: Project, target: GoldenSet, cases: Sequence[Case], tags: Collection[str] = ()
) -> dict[str, Case]:
    """As `golden.add`, one at a time."""
    with FileLock(project.state / "locks" / "add"):
        return golden.add(cases, target.path, target.config, tags)


def _is_a_pattern(config: DatasetConfig) -> bool:
    return bool(set("*?[~") & set(str(config.path)))
