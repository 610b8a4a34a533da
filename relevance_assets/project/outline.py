"""The datasets that Dagster shows. A mistake in the config must not keep them from loading.

That would take a team's own assets down with ours, and a run that can't load its definitions says
only that it failed. This way our assets load, and their run names the mistake.
"""

import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from relevance_assets import config
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.files import replacing
from relevance_assets.project.folder import Project

_OF_A_DATASET = {"path", "start_date", "schedule", "timezone"}
# All that the definitions are built from. Everything else is read afresh by each run.
_OUTLINE: Any = {"datasets": {"__all__": _OF_A_DATASET}, "alerts": True, "workers": True}
_HEADER = re.compile(r"""^\s*\[\s*datasets\s*\.\s*["']?([A-Za-z0-9_-]{1,100})""", re.MULTILINE)
_FILE = "definitions.json"


def load(root: Path, expected: Collection[str]) -> tuple[Project, str | None]:
    """The project; or else its outline, with the `expected` datasets too, and the mistake."""
    last = _last_loaded(root)
    try:
        project = Project.load(root)
        for name in (name for name in expected if name in last.datasets):
            project.section(name)  # it was there, so the mistake is the config's
    except RelevanceError as error:
        if not root.is_dir():
            raise
        return Project(root, _despite_a_mistake(root, last, expected)), str(error)
    if project.config.datasets:
        with suppress(OSError), replacing(project.state / _FILE) as draft:
            draft.write_text(project.config.model_dump_json(include=_OUTLINE), encoding="utf-8")
    return project, None


def _last_loaded(root: Path) -> config.Config:
    try:
        return config.Config.model_validate_json((root / ".relevance" / _FILE).read_bytes())
    except (OSError, ValueError):
        return config.Config()


def _despite_a_mistake(root: Path, last: config.Config, expected: Collection[str]) -> config.Config:
    """As it was last loaded, or else as far as the file can be made out."""
    datasets = dict(last.datasets or _legible(root))
    for name in expected if datasets else [*expected] or ["relevance"]:
        datasets.setdefault(name, DatasetConfig(path=Path()))
    distinct = {name.replace("-", "_"): name for name in datasets}.values()
    return last.model_copy(update={"datasets": {name: datasets[name] for name in distinct}})


def _legible(root: Path) -> Iterator[tuple[str, DatasetConfig]]:
    text, sections = "", {}
    with suppress(OSError, ValueError, TypeError, RecursionError):
        text = (root / config.FILE_NAME).read_text(encoding="utf-8-sig", errors="replace")
        sections = dict(tomllib.loads(text).get("datasets", {}))
    for name in sections or _HEADER.findall(text):
        found = DatasetConfig(path=Path())
        with suppress(KeyError, ValueError, AttributeError):
            own = {key: value for key, value in sections[name].items() if key in _OF_A_DATASET}
            found = DatasetConfig(**own)
        if re.fullmatch(config.DATASET_NAME, name):
            yield name, found
