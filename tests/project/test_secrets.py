"""What a failing system prints reaches the terminal or a private log, and nothing else."""

import stat
import sys

import dagster as dg
import pytest

from relevance_assets.defs.build import standalone
from relevance_assets.defs.resources import UNATTENDED
from tests.support.project import without_suites
from tests.support.secrets import leaks
from tests.support.service import serving

SYSTEM = """import json, os, sys
said = " ".join(os.environ[name] for name in ("DATABASE_URL", "HOOK", "JUDGE", "OTHER_NAME"))
said += " " + os.environ["RAG_TOKEN"].split()[1]
for line in list(sys.stdin)[: int(sys.argv[1])]:
    print(json.dumps({"id": json.loads(line)["id"], "answer": "[[answer 5]]", "debug": said}))
print(said)
print(json.dumps({"id": said, "answer": "?"}))
sys.exit(said)
"""
OURS = ["hook-path", "judge-key"]  # the values of variables that the config names
SECRETS = ["db-password", "rag-token", "other-key", *OURS]


@pytest.fixture
def hook(workspace, monkeypatch):
    workspace.whole = True  # Dagster's run history is among the places that are searched
    with serving(lambda body: (200, {})) as server, without_suites():
        for name, value in {
            "DATABASE_URL": "postgres://me:db-password@db/x",
            "RAG_TOKEN": "Bearer rag-token",
            "HOOK": f"{server.url}/hook-path",
            "JUDGE": "sk-judge-key",
            "OTHER_NAME": "sk-other-key",
        }.items():
            monkeypatch.setenv(name, value)
        workspace.configure(judge={"api_key_env": "JUDGE"}, alerts={"webhook_url_env": "HOOK"})
        workspace.write({"id": f"q{n}", "query": f"About {n}?"} for n in range(4))
        (workspace.root / "system.py").write_text(SYSTEM)
        yield server


def answering(workspace, queries):
    workspace.configure(support={"command": [sys.executable, "system.py", str(queries)]})


def assert_only_in_the_private_log(workspace, hook):
    log = workspace.root / ".relevance" / "logs" / "support.log"
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert set(leaks(SECRETS, log)) == set(SECRETS) - set(OURS)
    assert leaks(SECRETS, workspace.root, skip=[log]) == {}
    assert not any(secret in repr(body) for _, _, body in hook.seen for secret in SECRETS)


def test_commands_show_it_in_the_terminal(workspace, hook):
    answering(workspace, 2)
    gated = workspace.cli("gate", status=3)
    assert "db-password" in gated.stderr
    assert not any(secret in gated.stdout for secret in SECRETS)
    assert not any(secret in gated.stderr for secret in OURS)
    assert leaks(SECRETS, workspace.root) == {}

    workspace.cli("drift", status=3)  # an alert about coverage
    workspace.cli("report", "--summary", "--output", workspace.root / "summary.html")
    answering(workspace, 0)
    workspace.cli("drift", status=2)  # an alert that the run failed
    assert len(hook.seen) == 2
    assert_only_in_the_private_log(workspace, hook)


@pytest.mark.parametrize("queries", [2, 0])
def test_a_run_that_dagster_starts_writes_it_to_a_private_log(workspace, hook, queries):
    answering(workspace, queries)
    (home := workspace.root / "home").mkdir()
    job = standalone(workspace.root).resolve_job_def("support_evaluate")
    with dg.DagsterInstance.local_temp(str(home), {"telemetry": {"enabled": False}}) as instance:
        tags = {UNATTENDED: "true"}
        result = job.execute_in_process(instance=instance, tags=tags, raise_on_error=False)
    assert result.success == bool(queries)
    assert leaks([".relevance/logs/support.log"], workspace.root)  # it says where to look
    assert_only_in_the_private_log(workspace, hook)
