"""The manual's examples work, and print what it shows."""

import re

import click
import pytest

from relevance_assets.cli import main
from relevance_assets.rubrics.files import EXAMPLE
from tests.docs.python_examples import run_python_examples
from tests.docs.recorded_models import recorded_models
from tests.docs.transcript import BLOCK, EVERY_PAGE, ROOT, current_pages


@pytest.mark.wording
def test_the_tutorial_prints_what_it_shows(tmp_path):
    with recorded_models():
        for page, today in current_pages(tmp_path).items():
            assert page.read_text(encoding="utf-8") == today, "Run: python -m tests.docs"


def test_the_python_examples_run(tmp_path):
    with recorded_models():
        run_python_examples(tmp_path)


def test_the_rubric_that_the_guide_shows_is_the_one_that_init_writes():
    assert EXAMPLE in (ROOT / "docs" / "rubrics.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", EVERY_PAGE, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_and_flag_that_a_page_names_exists(page):
    text = page.read_text(encoding="utf-8")
    code = "".join(block for kind, _, block in BLOCK.findall(text) if kind in ("sh", "yaml"))
    typed = re.findall(r"(?:^ *|run: )relevance (.+)", code, re.MULTILINE)
    for line in [*typed, *re.findall(r"`relevance ([^`]+)`", text)]:
        command, flags = main, {"--help"}
        for word in ["", *line.partition(" #")[0].split()]:
            if isinstance(command, click.Group) and word.isalpha() and word.islower():
                command = command.get_command(click.Context(command), word)
                assert command, line
            flags.update(flag for option in command.params for flag in option.opts)
            assert not word.startswith("--") or word.partition("=")[0] in flags, line
