"""A project: a folder with its config and its state."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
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
from relevance_assets.project import days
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
    day: date | None = None  # at which a daily dataset is read; by default, its newest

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

    def section(self, name: str) -> DatasetConfig:
        """The dataset as the config has it. A daily one's path still holds `{date}`."""
        if name not in self.config.datasets:
            known = ", ".join(self.config.datasets) or "none"
            raise RelevanceError(
                f"{config.FILE_NAME} has no dataset {name}. Its datasets: {known}."
            )
        return self.config.datasets[name]

    def dataset(self, name: str) -> DatasetConfig:
        """As it is to be read: a daily one at its day."""
        source = self.section(name)
        return source.on(self.day or self.newest_day(name)) if source.start_date else source

    def newest_day(self, dataset: str) -> date:
        """Of a daily dataset: the last that has a file, or else yesterday."""
        daily = self.section(dataset)
        return next(days.with_files(self.root, daily), days.yesterday(daily))

    def on(self, dataset: str, day: date | None) -> "Project":
        """For a run of a daily dataset: at this day, or else at yesterday."""
        source = self.section(dataset)
        return replace(self, day=day or days.yesterday(source)) if source.start_date else self

    def require_file(self, dataset: str) -> None:
        """Of the day, if there is one."""
        if self.day:
            days.require_file(self.root, dataset, self.section(dataset), self.day)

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
        check_choice(self.config, names, "rubrics")
        return self.with_keys(dataset, rubrics=list(names))

    def with_keys(self, dataset: str, **keys: object) -> "Project":
        """The project as if the dataset's section had these."""
        source = self.section(dataset).model_copy(update=keys)
        datasets = {**self.config.datasets, dataset: source}
        return replace(self, config=self.config.model_copy(update={"datasets": datasets}))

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
