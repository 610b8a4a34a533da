"""What `run [FILE] [--dataset NAME]` may mean: which datasets, which days, and whose outputs."""

import re
import sys
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from relevance_assets import config, sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.project import days
from relevance_assets.project.folder import Project, System
from relevance_assets.warehouse import evaluations


@dataclass(frozen=True)
class Target:
    project: Project  # knows the dataset, even if the config does not
    dataset: str
    outputs: Path | None = None
    is_earlier_file: bool = False  # of the dataset's pattern. With no day, it can only be a trial

    @property
    def source(self) -> DatasetConfig:
        return self.project.source(self.dataset)

    def on_days(self, first: date | None = None, last: date | None = None) -> list["Target"]:
        """One for each day of a daily dataset: those given, or its file's, or else yesterday."""
        project, name = self.project, self.dataset
        daily = project.section(name)
        if first is None:
            if daily.start_date and self.outputs:
                raise RelevanceError(
                    f"Dataset {name} has a file for each day, as {daily.path}, and these cases are "
                    "in none of them. If they are new outputs for one day's questions, name it: "
                    f"relevance run FILE --dataset {name} --from DAY --to DAY"
                )
            return [replace(self, project=project.on(name, project.day))]
        if not daily.start_date:
            raise RelevanceError(
                f"Dataset {name} is not daily, so it takes no --from or --to. A daily one has "
                'path = "logs/{date}.jsonl" and a start_date.'
            )
        chosen = days.between(daily, first, last or days.yesterday(daily))
        if (self.outputs and len(chosen) > 1) or (project.day and chosen != [project.day]):
            raise RelevanceError("A file is for one day. Give that as both --from and --to.")
        return [replace(self, project=project.on(name, day)) for day in chosen]

    def asking(self, system: System, *, needed: bool = False) -> "Target":
        """`needed`: outputs from a file won't do."""
        asking = replace(self, project=replace(self.project, system=system))
        needed = needed or bool(system.function or system.settings)
        if needed and self.outputs:
            raise RelevanceError(
                f"{self.outputs.name} is taken for outputs of dataset {self.dataset}, so no system "
                "would be asked. To ask one that file's queries, leave out --dataset."
            )
        if needed and not asking.source.has_system:
            raise RelevanceError(
                f"Dataset {self.dataset} names no system to take these settings. Name its "
                "function, as in --system rag:ask."
            )
        return asking


def targets(project: Project, file: Path | None, name: str | None) -> list[Target]:
    configured = project.config.datasets
    if file is None and name is None:
        if not configured:
            raise RelevanceError(
                f"There is no dataset to judge in {project.root}. Give a file (relevance run "
                "cases.jsonl), name one in relevance.toml, or try the sample: relevance init DIR"
            )
        return [Target(project, dataset) for dataset in configured]
    file = file and file.resolve()
    if name is None:
        assert file is not None
        return [_file_alone(project, file)]
    if name not in configured:
        with project.warehouse.open() as db:
            earlier = evaluations.last_path(db, name)
        if earlier and file and not (project.root / earlier).exists():
            earlier = str(file)  # the first file is gone, or its cases came from Python
        # With no datasets configured, an unknown name is no typo: the file founds the dataset.
        if path := earlier or (None if configured else file):
            project = project.with_dataset(name, Path(path))
    project.section(name)  # refuses an unknown name
    if file is None:
        return [Target(project, name)]
    return [
        _as_own(project, name, file)
        or _as_earlier(project, name, file)
        or Target(project, name, file)
    ]


def _file_alone(project: Project, file: Path) -> Target:
    for name in project.config.datasets:
        if own := _as_own(project, name, file):
            return own
    # Punycode keeps two names in another script apart; it ends plain ASCII with a hyphen.
    name = re.sub(r"[^\w-]+", "_", file.stem.encode("punycode").decode().removesuffix("-"))[:100]
    if name in project.config.datasets:
        raise RelevanceError(
            f"{file} would be a dataset named {name}, and {config.FILE_NAME} has another of that "
            f"name. If the file holds outputs for it, add --dataset {name}. If not, rename it."
        )
    return Target(project.with_dataset(name, file), name)


def _as_own(project: Project, name: str, file: Path) -> Target | None:
    """If it is the dataset's file, or that of one of its days."""
    source = project.section(name)
    if source.start_date and (day := days.of_file(project.root, source, file)):
        return Target(project.on(name, day), name)
    return Target(project, name) if (project.root / source.path).resolve() == file else None


def _as_earlier(project: Project, name: str, file: Path) -> Target | None:
    """If it fits the dataset's pattern, and has other questions than those that are read now."""
    root, source = project.root, project.section(name).model_copy(update={"sample": None})
    try:
        matches = sources.sources(source.model_copy(update={"files": sys.maxsize}), root)
        if file not in (path.resolve() for path in matches):
            return None
        now, then = (
            {case.query for case in sources.read(one, root).cases}
            for one in (source, source.model_copy(update={"path": file}))
        )
    except RelevanceError:
        return None  # outputs need no queries, and a run says what else is wrong
    if 2 * len(now & then) >= len(now):
        return None
    return Target(project.with_keys(name, path=file), name, is_earlier_file=True)
