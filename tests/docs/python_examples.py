"""Runs the Python in the manual and in the public docstrings, in a new project."""

import contextlib
import doctest
import inspect
import io
import json
import sys
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from click.testing import CliRunner

import relevance_assets
from relevance_assets.cli import main
from tests.docs.transcript import BLOCK, EVERY_PAGE, shortened

ANSWERS = {
    "How long is a day pass?": "A day pass lasts 24 hours.",
    "Can I park outside a dock?": "You can park outside a dock for a fee.",
    "When does the shop open?": "The shop opens at 9.",
    "How long do refunds take?": "Refunds take 5 days.",
    "Do you ship to Norway?": "Yes, we ship to Norway.",
    "Do gift cards expire?": "Gift cards never expire.",
    "What colour are the bikes?": "The bikes are green.",
    "How much is a helmet?": "A helmet costs 20 euros.",
}


def run_python_examples(folder):
    with contextlib.chdir(folder), _readers_app(), shortened():
        CliRunner().invoke(main, ["init"], catch_exceptions=False)
        _set_the_readers_baseline()
        for page in EVERY_PAGE:
            _run_page(page)
        for name in relevance_assets.__all__:
            if inspect.isfunction(function := getattr(relevance_assets, name)):
                _run_docstring(function)


def _set_the_readers_baseline():
    Path("golden.jsonl").write_text("".join(json.dumps({"query": one}) + "\n" for one in ANSWERS))
    relevance_assets.evaluate("golden.jsonl", dataset="support", system=sys.modules["my_app"].rag)


@contextlib.contextmanager
def _readers_app():
    """The module `my_app`, and a query on standard input."""
    sys.modules["my_app"] = app = ModuleType("my_app")
    app.rag = lambda query: {"answer": ANSWERS[query], "passages": [ANSWERS[query]]}
    asked = io.StringIO('{"id": "q1", "query": "How long is a day pass?"}\n')
    try:
        with patch("sys.stdin", asked):
            yield
    finally:
        del sys.modules["my_app"]


def _run_page(page):
    """Its blocks share their names, as a notebook's cells do."""
    names = {"__name__": "example"}
    for language, file, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python" and not file:  # tests/support/host.py saves those that are files
            exec(compile(code, f"an example in {page.name}", "exec"), names)
    for name, test in names.items():
        if name.startswith("test_"):
            test()


def _run_docstring(function):
    (example,) = doctest.DocTestFinder().find(function)
    assert example.examples, f"{function.__name__} has no example"
    report = io.StringIO()
    assert not doctest.DocTestRunner().run(example, out=report.write).failed, report.getvalue()
