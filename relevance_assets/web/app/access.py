"""Who is asking, and what they may see. Every request passes `guard`, whatever its route."""

import re
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.middleware.base import RequestResponseEndpoint

from relevance_assets import config
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.keys import digest
from relevance_assets.project.folder import Project
from relevance_assets.trust import invitations

REVIEW = "/review/"  # all that a reviewer's link opens
_WITHOUT_DATA = re.compile(r"/join|/static/.*")
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, for an SSH tunnel
_PROXY_HEADERS = {"forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Visitor:
    name: str | None  # from their invitation; None for someone on this machine without one
    sees_grades: bool


class Site:
    """One running app. With a `shared_url`, everyone needs an invitation.

    That includes this machine, since a proxy makes every request seem to come from it.
    """

    def __init__(self, project: Project, shared_url: str | None = None) -> None:
        self.shared_url = shared_url
        self.id = digest(str(project.root))[:8]
        # A browser sends a host's cookies to all of its ports, so each project has its own.
        self.cookie = f"relevance-{self.id}"
        self._project, self._edited = project, 0

    @property
    def project(self) -> Project:
        """With the config as it is now, or as it last was valid."""
        with suppress(RelevanceError, OSError):
            edited = (self._project.root / config.FILE_NAME).stat().st_mtime_ns
            if edited != self._edited:
                self._project, self._edited = Project.load(self._project.root), edited
        return self._project


def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def _project(request: Request) -> Project:
    return _site(request).project


def _visitor(request: Request) -> Visitor:
    visitor: Visitor = request.state.visitor
    return visitor


CurrentSite = Annotated[Site, Depends(_site)]
CurrentProject = Annotated[Project, Depends(_project)]
CurrentVisitor = Annotated[Visitor, Depends(_visitor)]


async def guard(request: Request, forward: RequestResponseEndpoint) -> Response:
    try:
        refused = _check_sender(request) or _check_visitor(request)
    except RelevanceError as error:
        refused = refusal(request, 503, str(error))
    response = refused or await forward(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _check_sender(request: Request) -> Response | None:
    """Refuses whatever another site could make a browser send."""
    shared_url, headers = _site(request).shared_url, request.headers
    host = headers.get("host", "").lower()
    origins = {None, shared_url}
    if _LOOPBACK.fullmatch(host):
        origins.add(f"http://{host}")
    elif not shared_url or host != urlsplit(shared_url).netloc:
        return refusal(request, 403, f"Open this page at {shared_url or '127.0.0.1 or localhost'}.")
    if not shared_url and _PROXY_HEADERS & set(headers):
        return refusal(request, 403, "Behind a proxy, start the app with: relevance serve --url")
    if headers.get("origin") not in origins:
        return refusal(request, 403, "Requests from other origins are refused.")
    # A form on another site can send anything but JSON.
    is_json = headers.get("content-type", "").partition(";")[0] == "application/json"
    if request.method not in ("GET", "HEAD") and not is_json:
        return refusal(request, 415, "Send application/json.")
    return None


def _check_visitor(request: Request) -> Response | None:
    site, path = _site(request), request.scope["path"]
    if _WITHOUT_DATA.fullmatch(path):
        return None
    secret = request.cookies.get(site.cookie)
    if secret and (invitation := invitations.find(site.project, secret)):
        visitor = Visitor(invitation.name, invitation.sees_grades)
    elif secret:
        advice = "Ask for a new one." if site.shared_url else "To go on without it, open /join."
        return refusal(request, 401, f"Your invitation link was revoked or replaced. {advice}")
    elif site.shared_url:
        return refusal(request, 401, "Open your invitation link first. Ask for one if need be.")
    else:
        visitor = Visitor(None, sees_grades=True)
    if not visitor.sees_grades and not path.startswith(REVIEW):
        if path in ("/", REVIEW.rstrip("/")):
            return RedirectResponse(REVIEW)
        return refusal(request, 403, "Your link is for labelling.", leads_to_review=True)
    request.state.visitor = visitor
    return None


def wants_a_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def refusal(request: Request, status: int, message: str, leads_to_review: bool = False) -> Response:
    """A page for a person who followed a link, and JSON for a script."""
    if not wants_a_page(request):
        return JSONResponse({"error": message}, status)
    link = f' <a href="{REVIEW}">Go to the review page</a>' if leads_to_review else ""
    return HTMLResponse(
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Relevance</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<link rel="icon" href="/static/icon.svg"><link rel="stylesheet" href="/static/app.css">'
        f'<p class="message">{escape(message)}{link}</p></html>',
        status,
    )
