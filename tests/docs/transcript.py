"""Follows the guide as a reader would: saves the files that it shows, and types its commands.

A `console` block holds commands after `$ `, each with its output. Output that ends in a line of
`...` is only the start. A block with `title="FILE"` is added to that file.

After a change to what the commands print, rewrite the pages with: python -m tests.docs
"""

import contextlib
import os
import re
import shlex
import textwrap
from pathlib import Path

from click.testing import CliRunner

from relevance_assets.cli import main
from tests.support.project import without_dagster, without_suites

ROOT = Path(__file__).parents[2]
# In the order of reading: each page goes on in the project that the tutorial made.
PAGES = [ROOT / "docs" / f"{name}.md" for name in ("tutorial", "your-data", "trusting-the-judge")]
README = ROOT / "README.md"
EVERY_PAGE = [README, *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# An evaluation's id, and a latency: in a row of its own, or at the end of a sweep's.
VARYING = re.compile(
    r"\d{8}-\d{6}-[0-9a-f]{4}|Latency in seconds +[\d.]+|  \d+\.\d\d$", re.MULTILINE
)
PROGRESS = re.compile(r"^Judged [\d,]+ of [\d,]+.*\n", re.MULTILINE)
WIDTH = 96


@contextlib.contextmanager
def shortened():
    """Dagster, the suites and the report take most of a run's time, and print nothing."""
    with without_dagster(), without_suites():
        yield


class Reader:
    """The first run is whole, and the later ones are shortened."""

    def __init__(self):
        self.status = 0
        self.printed = {}  # by command
        self._has_run = False

    def follow(self, page):
        """The page, with what its commands print today."""
        return BLOCK.sub(self._block, page.read_text(encoding="utf-8"))

    def _block(self, block):
        language, file, text = block.groups()
        if file:
            with Path(file).open("a", encoding="utf-8") as saved:
                saved.write(text)
        elif language == "console":
            return f"```console\n{COMMAND.sub(self._command, text)}```"
        return block[0]

    def _command(self, found):
        command, shown = found.groups()
        self.printed[command] = self._type(command)
        return f"$ {command}\n{_as_shown(self.printed[command], shown)}"

    def _type(self, command):
        match shlex.split(command, comments=True):
            case ["relevance", *arguments]:
                is_whole = not self._has_run or arguments[0] == "report"
                with contextlib.nullcontext() if is_whole else shortened():
                    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
                self._has_run |= arguments[0] == "run" and "--dry-run" not in arguments
                self.status = result.exit_code
                assert self.status != 2, result.output
                return PROGRESS.sub("", result.output).replace(f"{Path.cwd()}/", "")
            case ["cd", folder]:
                os.chdir(folder)
                return ""
            case ["echo", "$?"]:
                return str(self.status)
        raise AssertionError(f"The test can't type: {command}")

    def quote(self, page):
        """For a page that repeats the guide's commands, which need not run again."""

        def command(found):
            return f"$ {found[1]}\n{_as_shown(self.printed[found[1]], found[2])}"

        def block(found):
            return found[0].replace(found[3], COMMAND.sub(command, found[3]))

        return BLOCK.sub(block, page.read_text(encoding="utf-8"))


def _as_shown(printed, shown):
    lines = []
    for line in printed.strip("\n").splitlines():
        indent = re.match(" *", line)[0]
        wrapped = textwrap.wrap(line, WIDTH, subsequent_indent=indent, break_on_hyphens=False)
        is_row = "  " in line.strip()
        lines += [line.rstrip()] if is_row else wrapped or [""]
    if shown.endswith("...\n"):
        lines = [*lines[: shown.count("\n") - 1], "..."]
    now = "".join(f"{line}\n" for line in lines)
    is_same = VARYING.sub("", now) == VARYING.sub("", shown)
    return shown if is_same else now


def current_pages(folder):
    with contextlib.chdir(folder):
        reader = Reader()
        return {page: reader.follow(page) for page in PAGES} | {README: reader.quote(README)}
