import shutil
from functools import cache

import pytest

from tests.compatibility import internals
from tests.compatibility.support import sql, stand_in, unpack


@pytest.fixture(autouse=True)
def steps_alone():
    with internals.steps_alone():
        yield


@pytest.fixture(scope="session")
def upgraded(tmp_path_factory):
    """Gives a copy of all that a release stored, with its project's warehouse upgraded.

    That takes seconds, so a process does it once. The ledger stays as the release left it.
    """

    @cache
    def original(release):
        stores = unpack(tmp_path_factory.mktemp(release), release)
        sql(stores / "project", "SELECT 1")
        return stores

    def copy(release, folder):
        return shutil.copytree(original(release), folder / "stores", symlinks=True)

    return copy


@pytest.fixture
def release():
    return "237b628"


@pytest.fixture
def stores(upgraded, release, tmp_path):
    """The release's record_COMMIT.py lists what is in it."""
    yield (folder := upgraded(release, tmp_path))
    shutil.rmtree(folder)  # some 40 MB, which may be in memory


@pytest.fixture
def project(stores):
    return stores / "project"


@pytest.fixture
def served(stores, release):
    with stand_in(stores if release == "237b628" else None) as endpoint:
        yield endpoint
