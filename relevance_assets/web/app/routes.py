"""The web app's routes, put together behind one guard."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.trust import invitations
from relevance_assets.web import review
from relevance_assets.web.app import actions, case_pages, pages, sweep_page
from relevance_assets.web.app.access import (
    REVIEW,
    CurrentSite,
    Site,
    guard,
    refusal,
    wants_a_page,
)
from relevance_assets.web.app.background import Background, NotYetError
from relevance_assets.web.app.reading import Reader
from relevance_assets.web.review.refresher import Refresher

MAX_BODY = 100_000  # bytes
COOKIE_SECONDS = 365 * 24 * 3600
_STATIC = Path(__file__).parent / "static"

router = APIRouter()


def application(site: Site) -> FastAPI:
    app = FastAPI(
        openapi_url=None,  # and so no docs pages, which load scripts from outside
        redirect_slashes=False,  # behind a proxy, such a redirect would name the wrong address
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site, app.state.background = site, Background()
    app.state.refresher = Refresher()
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY)
    app.add_middleware(BaseHTTPMiddleware, dispatch=guard)
    for kind in (RelevanceError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    app.add_exception_handler(NotYetError, _waiting_page)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for part in (review, pages, case_pages, sweep_page, actions):
        app.include_router(part.router)
    app.include_router(router)
    return app


def _explain(request: Request, error: Exception) -> Response:
    status, message = 409, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        status, message = 400, ": ".join(map(str, (*problem["loc"][1:], problem["msg"])))
    visitor = getattr(request.state, "visitor", None)
    if visitor and visitor.sees_grades and wants_a_page(request):
        return Reader(request).respond("problem.html", status=status, message=message)
    return refusal(request, status, message)


def _waiting_page(request: Request, error: Exception) -> Response:
    return Reader(request).respond("waiting.html", status=202, refresh=True)


@router.get(REVIEW.rstrip("/"))
def to_review() -> Response:
    return RedirectResponse(REVIEW)


@router.get("/join")
def join_page() -> Response:
    """An invitation's secret follows a `#`, so that no proxy's log or link preview gets it."""
    return FileResponse(_STATIC / "join.html")


@router.post("/join")
def join(request: Request, site: CurrentSite, secret: Annotated[str, Body(embed=True)]) -> Response:
    """With no secret, the browser forgets the one that it had."""
    response = JSONResponse({})
    if not secret:
        response.delete_cookie(site.cookie)
    elif invitations.find(site.project, secret):
        over_tls = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(site.cookie, secret, COOKIE_SECONDS, secure=over_tls, httponly=True)
    else:
        raise HTTPException(401, "This link is incomplete, revoked or replaced. Ask for a new one.")
    return response
