"""Where a project's web app listens. It is remembered, so that links and open pages keep working.

A project may have two apps at once: one for this machine, and one that is shared by invitation.
"""

from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from relevance_assets.domain.files import replacing
from relevance_assets.project.folder import Project
from relevance_assets.project.locks import is_held

LOOPBACK = "127.0.0.1"
USUAL_PORT = 3001  # the one after Dagster's


class Address(BaseModel):
    port: int = USUAL_PORT
    shared_url: str | None = None
    host: str | None = None  # where a shared app listens. Earlier releases did not note it

    @property
    def url(self) -> str:
        return self.shared_url or f"http://{LOOPBACK}:{self.port}"


def last_address(project: Project, *, shared: bool = False) -> Address:
    """Where the app last listened, or else will."""
    try:
        return Address.model_validate_json(_note(project, shared).read_bytes())
    except (FileNotFoundError, ValidationError):
        return Address()


def remember(project: Project, address: Address) -> None:
    with replacing(_note(project, bool(address.shared_url))) as draft:
        draft.write_text(address.model_dump_json())


def app_lock(project: Project, *, shared: bool) -> FileLock:
    """Held by the app that listens at the remembered address."""
    return FileLock(project.state / "locks" / _note(project, shared).stem)


def is_served(project: Project, *, shared: bool) -> bool:
    return is_held(app_lock(project, shared=shared))


def _note(project: Project, shared: bool) -> Path:
    return project.state / ("shared-app.json" if shared else "app.json")
