"""Spares a test the HTML report, which takes over a third of a small run."""

from contextlib import contextmanager
from unittest.mock import patch

from relevance_assets.evaluation import steps
from relevance_assets.web.report import files


@contextmanager
def without_reports():
    """For a `with`, or as a test's decorator."""
    with patch.object(steps, "write_report"), patch.object(files, "write_report"):
        yield
