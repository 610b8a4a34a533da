"""Invitations to the web app. Each names one person, and only a hash of its secret is stored.

They are kept outside the warehouse, so that checking one never waits for a run.
"""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import now
from relevance_assets.domain.files import replacing
from relevance_assets.project.folder import Project

MAX_NAME = 200


class Invitation(BaseModel):
    name: str
    sees_grades: bool
    secret_hash: str
    created_at: datetime


_FILE = TypeAdapter(list[Invitation])


def invite(project: Project, name: str, *, sees_grades: bool | None) -> tuple[Invitation, str]:
    """Also returns the link's secret. The person's earlier link stops working.

    With `sees_grades` None, they keep their role, and someone new is a reviewer.
    """
    name, secret = name.strip(), secrets.token_urlsafe(32)
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise RelevanceError(f"Give the person's name, on one line of up to {MAX_NAME} characters.")
    with _editing(project) as by_name:
        if sees_grades is None:
            earlier = by_name.get(name.lower())
            sees_grades = earlier is not None and earlier.sees_grades
        new = by_name[name.lower()] = Invitation(
            name=name, sees_grades=sees_grades, secret_hash=_hash(secret), created_at=now()
        )
    return new, secret


def revoke(project: Project, name: str) -> None:
    with _editing(project) as by_name:
        if by_name.pop(name.strip().lower(), None) is None:
            known = ", ".join(one.name for one in by_name.values()) or "nobody"
            raise RelevanceError(f"{name} has no invitation. Invited: {known}.")


def find(project: Project, secret: str) -> Invitation | None:
    wanted = _hash(secret)
    matches = (one for one in listed(project) if secrets.compare_digest(one.secret_hash, wanted))
    return next(matches, None)


def listed(project: Project) -> list[Invitation]:
    path = _path(project)
    try:
        return _FILE.validate_json(path.read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError:
        raise RelevanceError(
            f".relevance/{path.name} is damaged. Remove it, and invite people again."
        ) from None


@contextmanager
def _editing(project: Project) -> Iterator[dict[str, Invitation]]:
    with FileLock(project.state / "locks" / "invitations"):
        by_name = {one.name.lower(): one for one in listed(project)}
        yield by_name
        with replacing(_path(project)) as draft:
            draft.write_bytes(_FILE.dump_json(list(by_name.values()), indent=2))


def _hash(secret: str) -> str:
    """A secret is 256 random bits, so it needs no salt or slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _path(project: Project) -> Path:
    return project.state / "invitations.json"
