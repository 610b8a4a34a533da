"""The report: one HTML file that holds all it needs, and may load nothing else."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from relevance_assets.present.page import Cases, Page
from relevance_assets.present.report.cases import FLAGS, tag_key
from relevance_assets.text.plain import count
from relevance_assets.web.report import charts

CASE_BYTES = 8_000_000  # the rest of the page is far under 2 MB
CASES_LINK = "#cases?"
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
    "short": lambda value: "none" if value is None else f"{round(value, 2):g}",
    "count": count,
}


def source(*names: str | Path) -> str:
    return "\n".join((FOLDER / name).read_text("utf-8") for name in names)


@dataclass(frozen=True)
class Assets:
    """A page's own style and script, which are all that its policy allows."""

    style: str
    script: str
    server: str = "'none'"  # where a form or a script may send something

    @property
    def policy(self) -> str:
        return (
            f"default-src 'none'; style-src {_hash(self.style)}; script-src {_hash(self.script)}; "
            f"img-src data:; base-uri 'none'; form-action {self.server}; "
            f"connect-src {self.server}; require-trusted-types-for 'script'"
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


def render(page: Page) -> str:
    script = source("search.js", "evidence.js", "list.js") if page.cases else ""
    return TEMPLATES.get_template("report.html").render(
        **vars(page),
        assets=Assets(source("report.css", "cases.css"), script),
        overview=Markup(overview_html(page)),
        sections=sections(page),
        rows=list(_fitting(page.cases)) if page.cases else [],
    )


def _link_to_cases(**chosen: str) -> str:
    """The report's script reads what follows `CASES_LINK`. The app puts its own address there."""
    return CASES_LINK + urlencode(chosen)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _fitting(cases: Cases) -> Iterator[Markup]:
    """The rows of as many cases as there is room for."""
    draw, room = vars(TEMPLATES.get_template("case_row.html").module)["row"], CASE_BYTES
    graded = {
        name for one in cases.rows for name in (*one.now.verdicts, *one.listed.earlier_values)
    }
    rubrics = [rubric for rubric in cases.rubrics if rubric.name in graded]
    for case in cases.rows:
        row = draw(case, rubrics)
        if (size := len(row.encode())) <= room:
            room -= size
            yield row
        elif room < CASE_BYTES / 100:
            return


TEMPLATES.globals |= {"link_to_cases": _link_to_cases, "tag_key": tag_key, "FLAGS": FLAGS}
