import gc
import os
import shutil
import signal
import socket
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.endpoint import ScriptedEndpoint

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and so would the servers that the tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

MEMORY_DISK = Path("/dev/shm")


def is_quick_suite(config):
    """System tests keep a user's disk and settings."""
    return "not system" in config.option.markexpr


def has_memory_disk():
    if not os.access(MEMORY_DISK, os.W_OK):
        return False
    runs_programs = not os.statvfs(MEMORY_DISK).f_flag & os.ST_NOEXEC
    return runs_programs and shutil.disk_usage(MEMORY_DISK).free > 4 * 2**30


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """A run syncs its stores to disk hundreds of times. To keep its files, give --basetemp."""
    if is_quick_suite(config) and not config.option.basetemp and has_memory_disk():
        folder = config.option.basetemp = tempfile.mkdtemp(prefix="pytest-", dir=MEMORY_DISK)
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


def pytest_collection_finish(session):
    """What the imports made is no garbage, and the collector would search it each time."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture(autouse=True)
def no_real_endpoint(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "DAGSTER_HOME", "RELEVANCE_PROJECT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def listener():
    """One address for all of a process's tests: a copied project would notice another."""
    with socket.create_server(("127.0.0.1", 0)) as held:
        yield held


@pytest.fixture
def endpoint(listener):
    with ScriptedEndpoint(listener) as served:
        yield served


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    """A folder for what is made once, and copied for each test."""
    return tmp_path_factory.mktemp("originals")


@pytest.fixture(scope="session")
def quick_stores(originals, pytestconfig):
    import httpcore2

    from tests.support import templates

    with pytest.MonkeyPatch.context() as patch:
        if is_quick_suite(pytestconfig):
            templates.tune_duckdb_for_few_rows(patch)
            # Each client would load the CA certificates anew, even for a plain-HTTP endpoint.
            patch.setattr(httpcore2, "default_ssl_context", cache(httpcore2.default_ssl_context))
        templates.copy_empty_stores(patch, originals)
        templates.keep_dagsters_engines(patch)
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_stores_for_shared_scenes(request):
    """For fixtures that make their own Workspace. Other tests are spared the imports."""
    if "tests.support.project" in sys.modules:
        request.getfixturevalue("quick_stores")


@pytest.fixture
def workspace(tmp_path, endpoint, originals, quick_stores):
    from tests.support.project import Workspace

    return Workspace(tmp_path, endpoint, originals)


@pytest.fixture(scope="module")
def shared_workspace(tmp_path_factory, quick_stores):
    """For a history that a module makes once, and that its tests only read."""
    from tests.support.project import Workspace

    with ScriptedEndpoint() as served:
        yield Workspace(tmp_path_factory.mktemp("shared"), served)


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing them takes most of a report's time."""
    monkeypatch.setattr("relevance_assets.web.report.charts._draw", lambda *_: "")
