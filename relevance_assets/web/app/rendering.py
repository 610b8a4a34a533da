"""The app's pages, which extend the report's layout and use its parts, styles and scripts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi.responses import HTMLResponse

from relevance_assets.present import wording
from relevance_assets.present.sweep import headline
from relevance_assets.web import report

_FOLDER = Path(__file__).parent / "templates"
_TEMPLATES = report.TEMPLATES.overlay(loader=jinja2.FileSystemLoader([_FOLDER, report.FOLDER]))
_ASSETS = report.Assets(
    style=report.source("report.css", "cases.css") + (_FOLDER / "pages.css").read_text("utf-8"),
    script=report.CASE_SCRIPT,
    forms="'self'",
)
_WITHOUT_CASES = report.Assets(_ASSETS.style, (_FOLDER / "pages.js").read_text("utf-8"), "'self'")


def respond(template: str, status: int = 200, refresh: bool = False, **shown: Any) -> HTMLResponse:
    assets = _ASSETS if "case_data" in shown else _WITHOUT_CASES
    html = _TEMPLATES.get_template(template).render(
        assets=assets, query=_query, scale=wording.scale, sweep_headline=headline, **shown
    )
    headers = {"Content-Security-Policy": f"{assets.policy}; frame-ancestors 'none'"}
    return HTMLResponse(html, status, headers | ({"Refresh": "1"} if refresh else {}))


def _query(asked: Mapping[str, object], **changes: object) -> str:
    return "?" + urlencode({name: value for name, value in {**asked, **changes}.items() if value})
