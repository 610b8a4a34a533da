"""Great Expectations runs in a process of its own. No fault of that process passes for a check."""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.quality import process
from tests.support.project import case


def test_rows_are_not_accepted_if_the_checker_dies(workspace, monkeypatch):
    workspace.whole = True
    dump = pickle.dump

    def killing(request, pipe):
        if request[0] == "scores":
            os.kill(process.start().process.pid, signal.SIGKILL)
        dump(request, pipe)

    with monkeypatch.context() as patch, pytest.raises(RelevanceError, match="Great Expectations"):
        patch.setattr(pickle, "dump", killing)
        workspace.evaluate([case("a", 5)])
    assert workspace.sql("FROM scores") == []

    paid = workspace.endpoint.endpoint.stats["requests"]
    assert workspace.evaluate().evaluation.coverage == 1
    assert workspace.endpoint.endpoint.stats["requests"] == paid


def test_an_interrupted_check_leaves_no_reply_for_the_next(monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    first = process.start().process
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pickle, "load", interrupted)
        process.ask("rows")
    assert first.poll() is not None


def test_the_checker_ends_with_a_run_that_is_killed():
    code = """from relevance_assets.quality import process
import os
print(process.start().process.pid, flush=True)
os.kill(os.getpid(), 9)"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).stdout
    with suppress(psutil.NoSuchProcess):
        checker = psutil.Process(int(printed))
        psutil.wait_procs([checker], timeout=60)
        assert checker.status() == psutil.STATUS_ZOMBIE
