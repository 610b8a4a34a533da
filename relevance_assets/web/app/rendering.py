"""The app's pages, which extend the report's layout and use its parts, styles and scripts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.present import wording
from relevance_assets.present.sweep import headline
from relevance_assets.trust.review_items import label_text
from relevance_assets.web import report

_FOLDER = Path(__file__).parent / "templates"
_TEMPLATES = report.TEMPLATES.overlay(loader=jinja2.FileSystemLoader([_FOLDER, report.FOLDER]))
_ASSETS = report.Assets(
    style=report.source("report.css", "cases.css", _FOLDER / "pages.css", _FOLDER / "grid.css"),
    script=report.source("search.js", "evidence.js", _FOLDER / "grid.js", _FOLDER / "actions.js"),
    server="'self'",
)


def respond(template: str, status: int = 200, refresh: bool = False, **shown: Any) -> HTMLResponse:
    html = _TEMPLATES.get_template(template).render(assets=_ASSETS, **shown)
    headers = {"Content-Security-Policy": f"{_ASSETS.policy}; frame-ancestors 'none'"}
    return HTMLResponse(html, status, headers | ({"Refresh": "1"} if refresh else {}))


def _query(asked: Mapping[str, object], **changes: object) -> str:
    given = {name: value for name, value in {**asked, **changes}.items() if value}
    return "?" + urlencode(given, doseq=True)


def _cases_address(evaluation: Evaluation, **chosen: object) -> str:
    return f"/evaluations/{quote(evaluation.evaluation_id)}/cases{_query(chosen)}".rstrip("?")


def _linked(overview: str, evaluation: Evaluation, against: str = "") -> Markup:
    """An overview whose links lead to the grid. In users' text, a quotation mark is escaped."""
    address = _cases_address(evaluation, against=against) + ("&" if against else "?")
    return Markup(overview.replace(f'href="{report.CASES_LINK}', f'href="{escape(address)}'))


_TEMPLATES.globals = _TEMPLATES.globals | {
    "query": _query,
    "cases_address": _cases_address,
    "linked": _linked,
    "scale": wording.scale,
    "sweep_headline": headline,
    "label_text": label_text,
}
