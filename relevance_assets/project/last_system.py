"""The function that `--system` last named, so that a sweep needs neither that flag nor a config.

It names code to run, so it stays out of the warehouse, which an import can add to.
"""

from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from relevance_assets.domain.files import replacing
from relevance_assets.project.folder import Project
from relevance_assets.project.targets import Target

_FILE = "last_system.json"


class LastSystem(BaseModel):
    dataset: str
    path: Path
    function: str
    settings: dict[str, JsonValue]


def remember(target: Target) -> None:
    project, system = target.project, target.project.system
    if system.function:
        last = LastSystem(
            dataset=target.dataset,
            path=Path(project.portable(project.section(target.dataset).path)),
            function=system.function,
            settings=dict(system.settings),
        )
        with replacing(project.state / _FILE) as draft:
            draft.write_text(last.model_dump_json(), encoding="utf-8")


def recall(project: Project) -> LastSystem | None:
    try:
        return LastSystem.model_validate_json((project.state / _FILE).read_bytes())
    except (OSError, ValidationError):
        return None
