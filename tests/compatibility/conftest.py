from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from tests.compatibility import internals
from tests.compatibility.support import cli, ledger_rows, sql, stand_in, unpack


@pytest.fixture(autouse=True)
def steps_alone():
    with internals.steps_alone():
        yield


@pytest.fixture
def stores(tmp_path):
    """A fresh copy of all that 237b628 stored. record_237b628.py lists it."""
    return unpack(tmp_path)


@pytest.fixture
def project(stores):
    return stores / "project"


@pytest.fixture
def served(stores):
    with stand_in(stores) as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def used(tmp_path_factory):
    """The old project after `run`, `gate` and `drift`. Tests share it, since a run takes seconds.

    For each command, `printed` has its JSON, `requests` how many the endpoint got, and `sent` the
    key and purpose of each new call in the ledger.
    """
    stores = unpack(tmp_path_factory.mktemp("used"))
    root = stores / "project"
    found = SimpleNamespace(root=root, printed={}, sent={}, requests={})
    found.labels_before = sql(root, "FROM labels ORDER BY ALL")
    with stand_in(stores) as served:
        # The stored outputs are worse than the baseline's, so the gate fails and an alert stands.
        for command, status in (("run", 0), ("gate", 1), ("drift", 1)):
            ((last,),) = ledger_rows(root, "SELECT max(call_id) FROM calls")
            served.stats.clear()
            arguments = command, "--dataset", "support", "--name", command
            with nullcontext() if command == "run" else internals.steps_alone():
                found.printed[command] = cli(root, *arguments, status=status)
            found.requests[command] = served.stats["requests"]
            found.sent[command] = ledger_rows(
                root, f"SELECT request_key, purpose FROM calls WHERE call_id > {last}"
            )
    return found
