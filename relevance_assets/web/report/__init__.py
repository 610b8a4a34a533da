"""The report: one HTML file that holds all it needs, and may load nothing else."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from relevance_assets.present.page import Cases, Page
from relevance_assets.web.report import charts

CASE_BYTES = 8_000_000  # the rest of the page is far under 2 MB
FOLDER = Path(__file__).parent
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "number": lambda value: "–" if value is None else f"{value:.2f}",
    "signed": lambda value: "–" if value is None else charts.signed(value),
    "share": lambda value: "–" if value is None else f"{value:.1%}",
    "whole": "{:,}".format,
}


def source(*names: str) -> str:
    return "\n".join((FOLDER / name).read_text("utf-8") for name in names)


CASE_SCRIPT = source("case.js", "search.js", "list.js")


@dataclass(frozen=True)
class Assets:
    """A page's own style and script, which are all that its policy allows."""

    style: str
    script: str
    forms: str = "'none'"  # where a form may be sent

    @property
    def policy(self) -> str:
        return (
            f"default-src 'none'; style-src {_hash(self.style)}; script-src {_hash(self.script)}; "
            f"img-src data:; base-uri 'none'; form-action {self.forms}; "
            "require-trusted-types-for 'script'"
        )


def sections(page: Page) -> dict[str, str]:
    """The id and title of each part of the overview that the page has, below its first screen."""
    parts = (
        ("changed", "Changed cases", page.changed),
        ("change", "Change", page.baseline),
        ("gate", "Gate", page.gate),
        ("trends", "Trends", page.history and page.history.trends),
        ("grades", "Grades", page.spreads),
        ("tags", "Tags", page.tags),
        ("retrieval", "Retrieval", page.ranks),
        ("trust", "Judge", True),
    )
    return {name: title for name, title, shown in parts if shown}


def overview_html(page: Page) -> str:
    """All but the cases."""
    return TEMPLATES.get_template("overview.html").render(**vars(page), charts=charts)


def render(page: Page, overview: str | None = None) -> str:
    """`overview` is the page's `overview_html`, where the caller has it already."""
    rows = _fitting(page.cases.rows) if page.cases else []
    return TEMPLATES.get_template("report.html").render(
        **vars(page),
        assets=Assets(source("report.css", "cases.css"), CASE_SCRIPT if page.cases else ""),
        overview=Markup(overview or overview_html(page)),
        sections=sections(page),
        shown=len(rows),
        case_data=page.cases and case_data(page.cases, rows),
    )


def case_data(cases: Cases, rows: Iterable[Mapping[str, Any]]) -> Markup:
    flagged = {one.key: one.title for one in cases.filters if one.flagged}
    about = {"rubrics": cases.rubrics, "flagged": flagged, "clip": cases.text_limit}
    return Markup(_json(about | {"cases": list(rows)}))


def _json(value: object) -> str:
    """JSON in which no text can end the script element."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _fitting(rows: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """As many cases as there is room for."""
    kept, room = [], CASE_BYTES
    for row in rows:
        if (size := len(_json(row).encode()) + 1) <= room:
            kept.append(row)
            room -= size
    return kept
