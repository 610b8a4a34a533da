"""The manual says what the code does: its references are current, and its examples work."""

import re
import runpy
import tomllib
from pathlib import Path
from urllib.parse import unquote

import pytest

import relevance_assets
from relevance_assets.config import Config
from relevance_assets.domain.suggested import SUGGESTED_MODEL
from relevance_assets.evaluation.run import Options
from relevance_assets.ledger import schema as ledger_schema
from relevance_assets.warehouse import schema
from tests.support.project import case

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
REFERENCE = DOCS / "reference"
GENERATOR = runpy.run_path(str(DOCS / "generate.py"))
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
OTHER_TOML = {"project", "tool", "build-system"}  # the sections of a pyproject.toml

every_page = pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return [code for found, code in FENCE.findall(read(page)) if found == language]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def quoted(text):
    return set(re.findall(r"`([^`\n]+)`", text))


@pytest.mark.wording
@pytest.mark.parametrize("name", GENERATOR["PAGES"])
def test_a_generated_page_is_current(name):
    assert read(REFERENCE / name) == GENERATOR["page"](name), "Run: python docs/generate.py"


@every_page
def test_relative_links_lead_to_files_and_headings_that_exist(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", read(page)))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (
            anchor and target.suffix == ".md" and anchor not in anchors(target)
        ):
            broken.append(link)
    assert broken == []


@every_page
def test_examples_of_the_config_are_valid(page):
    for example in map(tomllib.loads, blocks(page, "toml")):
        if not OTHER_TOML & example.keys():
            for dataset in example.get("datasets", {}).values():
                dataset.setdefault("path", "golden.jsonl")  # a fragment may leave it out
            Config.model_validate(example)


def test_one_current_model_is_suggested_everywhere():
    import genai_prices
    from openai.types.shared import chat_model

    examples = [ROOT / "relevance.toml", *(ROOT / "examples").rglob("*.toml")]
    for page in (ROOT / "README.md", *DOCS.rglob("*.md"), *examples):
        assert set(re.findall(r"gpt-[\w.-]*\w", read(page))) <= {SUGGESTED_MODEL}, page.name
    listed, _, retiring = read(Path(chat_model.__file__)).partition("Deprecated values")
    assert f'"{SUGGESTED_MODEL}"' in listed
    assert f'"{SUGGESTED_MODEL}"' not in retiring
    assert genai_prices.calc_price(genai_prices.Usage(input_tokens=1), SUGGESTED_MODEL).total_price


def test_the_example_queries_find_rows(workspace):
    workspace.evaluate([case("a", 2, 5, 1)])
    queries = blocks(REFERENCE / "tables.md", "sql")
    assert queries
    for query in queries:
        assert workspace.sql(query), query


def test_the_public_names_are_listed(workspace):
    workspace.configure(support={"schedule": "@daily"})
    defs = relevance_assets.build_definitions(workspace.root)
    graph = defs.resolve_asset_graph()
    automation = [one.name for one in (*defs.jobs, *defs.sensors, *defs.schedules)]
    names = {
        *relevance_assets.__all__,
        *Options.model_fields,
        *(key.path[-1] for key in graph.get_all_asset_keys()),
        *(key.name for key in graph.asset_check_keys),
        *(name.replace("support", "NAME") for name in (*automation, *defs.resources)),
    }
    assert names - quoted(read(DOCS / "compatibility.md")) == set()


def test_the_stored_formats_are_listed():
    listed = re.findall(r"^\| the (\w+) \|.+\| (\d+) \|", read(DOCS / "compatibility.md"), re.M)
    assert dict(listed) == {
        "warehouse": str(len(schema.MIGRATIONS)),
        "ledger": str(len(ledger_schema.MIGRATIONS) + 1),
    }
