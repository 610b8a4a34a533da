"""Status 1 says that a release is worse, so no fault may end in it."""

import asyncio
import errno
import os
import resource
import shutil
import subprocess
import sys
import tempfile

import click
import pytest

from relevance_assets.project.folder import Project
from tests.support.project import case, without_suites

# Root may write anywhere, unless it gives up its capabilities.
AS_READER = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
READ = """
import sys
from click.testing import CliRunner
from relevance_assets.cli import main
for line in sys.argv[1:]:
    result = CliRunner().invoke(main, line.split("|"))
    print(result.exit_code, repr(result.output))
"""


def relevance(workspace, *arguments, **options):
    command = [sys.executable, "-c", "from relevance_assets.cli import main; main()", *arguments]
    return subprocess.run(command, cwd=workspace.root, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (KeyError("odd"), 2),
        (MemoryError(), 2),
        (asyncio.CancelledError(), 2),
        (SystemExit(1), 2),
        (SystemExit("a library gave up"), 2),
        (click.ClickException("no"), 2),
        (click.Abort(), 130),
    ],
)
def test_an_unexpected_fault_is_one_message(workspace, monkeypatch, tmp_path, fault, status):
    def load(root):
        raise fault

    monkeypatch.setattr(Project, "load", load)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    message = workspace.cli("sql", "SELECT 1", "--json", status=status)["error"]
    assert "Traceback" not in message
    if status == 2:
        (log,) = tmp_path.glob("relevance-*.log")
        assert str(log) in message
        assert "raise fault" in log.read_text()


@pytest.mark.wording
def test_a_full_disk_is_explained(workspace, monkeypatch):
    def load(root):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Project, "load", load)
    assert "Make room on the disk" in workspace.cli("sql", "SELECT 1", status=2).stderr


def test_a_fault_inside_a_step_ends_the_run(workspace, monkeypatch):
    """Dagster raises it again from its own wrapper, so that each is the cause of the other."""
    workspace.whole = True
    workspace.write([case("a", 5)])
    monkeypatch.setattr(Project, "ledger", lambda project: {}["odd"])
    with without_suites():
        assert "KeyError" in workspace.cli("run", "--json", status=2)["error"]


def test_a_closed_pipe_ends_quietly(workspace):
    reader, writer = os.pipe()
    os.close(reader)
    done = relevance(workspace, "--help", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_a_full_disk_is_one_message_and_loses_nothing(workspace):
    workspace.start_with([case("a", 5, 4, answer_label=5)], name="one")

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = relevance(workspace, "baseline", "pin", preexec_fn=fill)
    assert done.returncode == 2
    assert "warehouse.duckdb" in done.stderr
    assert "Traceback" not in done.stderr
    assert workspace.sql("SELECT count(*) FROM labels") == [(1,)]
    workspace.endpoint.script()
    workspace.up_to("judge_scores")
    assert not workspace.endpoint.stats


def test_reading_commands_work_in_a_read_only_folder(workspace, tmp_path_factory):
    workspace.start_with([case("a", 5, 4, answer_label=5)], name="one")
    workspace.evaluate([case("a", 3, 4, answer_label=3)], name="two")
    elsewhere, unpublished = map(tmp_path_factory.mktemp, ("elsewhere", "unpublished"))
    shutil.copytree(workspace.root, unpublished, symlinks=True, dirs_exist_ok=True)
    Project.load(unpublished).warehouse.published.unlink()
    roots = [workspace.root, unpublished]
    reading = ["sql|FROM labels", "report", "trace|a", "compare|one|two", "baseline", "prune"]
    reading += ["compare|one|two|--metric|answer_score", f"export|--force|{elsewhere}/scores.csv"]
    lines = [f"--project|{root}|{line}" for line in (*reading, "baseline|pin") for root in roots]
    subprocess.run(["chmod", "-R", "a-w", *roots], check=True)
    try:
        printed = subprocess.check_output(
            [*AS_READER, sys.executable, "-c", READ, *lines],
            cwd=workspace.root,
            env=os.environ | {"TMPDIR": str(elsewhere)},
            text=True,
        ).splitlines()
    finally:
        subprocess.run(["chmod", "-R", "u+w", *roots], check=True)
    read, pinned = printed[:-2], printed[-2:]
    assert [line for line in read if not line.startswith("0 ")] == []
    assert all(line.startswith("2 ") and "read-only" in line for line in pinned)
