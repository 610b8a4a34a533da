"""Dagster's webserver and daemon as children of one command, which ends them all."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable

import psutil
from filelock import FileLock, Timeout

from relevance_assets.defs.instance import home, open_instance
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.project.address import LOOPBACK as HOST
from relevance_assets.project.folder import Project
from relevance_assets.web.app.server import in_background

GRACE_SECONDS = 5
WORKSPACE = """\
load_from:
  - python_module:
      module_name: relevance_assets.definitions
      location_name: relevance
"""


def serve(project: Project, port: int, ready: Callable[[str, str], None]) -> None:
    """Until Ctrl-C. `ready` gets the URLs of Dagster's UI and of the web app."""
    if not project.config.datasets:
        raise RelevanceError(
            f"There is no dataset to show in {project.root}. Name one under [datasets.NAME] in "
            "relevance.toml, or start a project with a sample (relevance init DIR)."
        )
    if _listening(port):
        raise RelevanceError(f"Port {port} is in use. Choose another with --port.")
    sole = FileLock(project.state / "locks" / "ui")
    try:
        sole.acquire(timeout=0)  # two daemons on one home would each start every run
    except Timeout:
        raise RelevanceError(f"relevance ui is already running for {project.root}.") from None
    with sole, open_instance(project), in_background(project, port + 1) as app_url:
        workspace = home(project) / "workspace.yaml"
        workspace.write_text(WORKSPACE)
        # Set before the child starts, which would otherwise inherit a background job's "ignore".
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.default_int_handler)
        arguments = ["--host", HOST, "--port", str(port), "--workspace", str(workspace)]
        places = {"DAGSTER_HOME": str(home(project)), "RELEVANCE_PROJECT": str(project.root)}
        server = psutil.Popen(
            [
                sys.executable,
                "-W",
                "ignore",
                "-m",
                "dagster",
                "dev",
                *arguments,
                "--log-level=warning",
            ],
            cwd=home(project),
            env=os.environ | places,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
        )
        family, announced = set[psutil.Process](), False
        try:
            while server.poll() is None:
                family = _family(server, family)
                if not project.root.is_dir():
                    raise RelevanceError(f"{project.root} was moved or removed, so the UI stopped.")
                if not announced and (announced := _listening(port)):
                    ready(f"http://{HOST}:{port}", app_url)
                time.sleep(0.5)
            raise RelevanceError(f"Dagster ended with status {server.poll()}. Its log is above.")
        except KeyboardInterrupt:
            pass
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must leave none behind
            _end(server, _family(server, family))


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _family(server: psutil.Process, known: set[psutil.Process]) -> set[psutil.Process]:
    """Remembered from look to look, since a process whose parent has ended is nobody's child."""
    with contextlib.suppress(psutil.NoSuchProcess):
        known = known | {server, *server.children(recursive=True)}
    return {process for process in known if process.is_running()}


def _end(server: psutil.Process, family: set[psutil.Process]) -> None:
    """Dagster first, in its own order. Then the runs in progress, which it would leave going."""
    for ending, processes in (
        (signal.SIGINT, {server}),
        (signal.SIGINT, family),
        (signal.SIGKILL, family),
    ):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(ending)
        psutil.wait_procs(processes, GRACE_SECONDS)
