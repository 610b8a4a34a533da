"""A project: a folder with its config and its state, and the datasets that a command may mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import JsonValue

from relevance_assets import config
from relevance_assets.calling.calls import open_to
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.calls import Spending
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.engine.version import judge_version
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.project.names import check_choice, check_names
from relevance_assets.rubrics import Rubric
from relevance_assets.rubrics.files import load_rubric
from relevance_assets.sources.systems.hosts import InMemory
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.warehouse import Warehouse


@dataclass(frozen=True)
class System:
    """What a command or a program puts in place of the system that the config names."""

    function: str | None = None
    settings: Mapping[str, JsonValue] = field(default_factory=dict)  # over the config's
    in_memory: InMemory | None = None

    def applied_to(self, source: DatasetConfig) -> DatasetConfig:
        settings = {**source.settings, **self.settings}
        if self.in_memory:  # a program's function may have settings of its own built in
            settings = open_to(self.in_memory.function, settings)
        changes: dict[str, object] = {"settings": settings}
        if self.function:
            changes |= {"function": self.function, "command": None, "http": None}
        return source.model_copy(update=changes)


@dataclass(frozen=True)
class Project:
    root: Path
    config: config.Config
    unlisted: tuple[str, ...] = ()  # datasets that the command line added to the config's
    spending: Spending = field(default_factory=Spending, compare=False)  # since it was loaded
    # Kept apart from the config, so that a sensor does not take it for a change there.
    system: System = field(default_factory=System)

    @classmethod
    def load(cls, root: Path | str) -> "Project":
        folder = Path(root).resolve()
        if not folder.is_dir():
            raise RelevanceError(f"The project folder {folder} does not exist.")
        loaded = config.load(folder)
        check_names(loaded, folder / config.FILE_NAME)
        return cls(folder, loaded)

    @property
    def state(self) -> Path:
        folder = self.root / ".relevance"
        if not folder.is_dir():
            folder.mkdir(exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
        return folder

    @property
    def warehouse(self) -> Warehouse:
        return Warehouse(self.state, self._decide_old_evaluations)

    def _decide_old_evaluations(self, db: Database) -> None:
        if evaluations.undecided(db):
            from relevance_assets.drift.upgrade import decide_old_evaluations  # slow to import

            decide_old_evaluations(db, self.config)

    def ledger(self) -> Ledger:
        if self.config.workers is None:
            return Ledger(self.state / "ledger.sqlite")
        shared = Ledger(self.config.workers.postgres_url())
        # What was judged before there were workers is kept. A worker's folder may be read-only.
        if (own := self.root / ".relevance" / "ledger.sqlite").exists():
            try:
                shared.adopt(own)
            except RelevanceError as error:
                shared.close()
                raise RelevanceError(f"{error} Or move {own} away, to do without it.") from None
        return shared

    def dataset(self, name: str) -> DatasetConfig:
        if name not in self.config.datasets:
            known = ", ".join(self.config.datasets) or "none"
            raise RelevanceError(
                f"{config.FILE_NAME} has no dataset {name}. Its datasets: {known}."
            )
        return self.config.datasets[name]

    def source(self, dataset: str) -> DatasetConfig:
        """The dataset's section, with the system that is to be asked."""
        return self.system.applied_to(self.dataset(dataset))

    def judge_version(self, dataset: str, *, weights: bool = True) -> JudgeVersion:
        """The judge of each of the dataset's rubrics, from the files as they are now."""
        names = self.config.rubrics_of(dataset)
        return judge_version(self.config, self.root, names, weights=weights)

    def rubrics(self, dataset: str) -> list[Rubric]:
        return [
            load_rubric(name, own, self.root)
            for name, own in self.config.rubrics_of(dataset).items()
        ]

    def with_rubrics(self, dataset: str, names: Sequence[str]) -> "Project":
        """The project as if its config chose these rubrics for the dataset."""
        source = self.dataset(dataset).model_copy(update={"rubrics": list(names)})
        changed = self.config.model_copy(
            update={"datasets": {**self.config.datasets, dataset: source}}
        )
        check_choice(changed, names, "rubrics")
        return replace(self, config=changed)

    def with_dataset(self, name: str, path: Path) -> "Project":
        """The project as if its config named one more dataset."""
        if not re.fullmatch(config.DATASET_NAME, name):
            raise RelevanceError(f"{name!r} can't name a dataset: use letters, digits, _ and -.")
        datasets = {**self.config.datasets, name: DatasetConfig(path=path)}
        extended = self.config.model_copy(update={"datasets": datasets})
        return replace(self, config=extended, unlisted=(*self.unlisted, name))

    def with_budget_left(self) -> "Project":
        """For a command's next dataset, where `budget.per` has its datasets share one budget."""
        return self if self.config.budget.per == "dataset" else self.after_spending()

    def after_spending(self) -> "Project":
        """With a budget that is less by all that was spent since the project was loaded."""
        left = self.config.budget.after(self.spending.dollars, self.spending.requests)
        left = left.model_copy(update={"per": "command"})
        return replace(self, config=self.config.model_copy(update={"budget": left}))

    def portable(self, path: Path) -> str:
        """A path to store or show: relative if it is inside the project, which may move."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


@dataclass(frozen=True)
class Target:
    """What `run [FILE] [--dataset NAME]` asks for."""

    project: Project  # knows the dataset, even if the config does not
    dataset: str
    outputs: Path | None = None

    @property
    def source(self) -> DatasetConfig:
        return self.project.source(self.dataset)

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
    own = _is_own(project, project.dataset(name), file)
    return [Target(project, name, None if own else file)]


def _file_alone(project: Project, file: Path) -> Target:
    for name, dataset in project.config.datasets.items():
        if _is_own(project, dataset, file):
            return Target(project, name)
    # Punycode keeps two names in another script apart; it ends plain ASCII with a hyphen.
    name = re.sub(r"[^\w-]+", "_", file.stem.encode("punycode").decode().removesuffix("-"))[:100]
    if name in project.config.datasets:
        raise RelevanceError(
            f"{file} would be a dataset named {name}, and {config.FILE_NAME} has another of that "
            f"name. If the file holds outputs for it, add --dataset {name}. If not, rename it."
        )
    return Target(project.with_dataset(name, file), name)


def _is_own(project: Project, dataset: DatasetConfig, file: Path | None) -> bool:
    return (project.root / dataset.path).resolve() == file
