"""Runs the web app, on the same port each time."""

import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import uvicorn
from filelock import Timeout

from relevance_assets.config import Config
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.project.address import LOOPBACK, Address, app_lock, last_address, remember
from relevance_assets.project.folder import Project
from relevance_assets.web.app.access import Site
from relevance_assets.web.app.routes import application

PORTS_TRIED = 20
MAX_HEADERS = 64_000  # bytes
_URL = re.compile(r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?/?")


def serve(
    project: Project,
    ready: Callable[[str, bool], None],
    port: int | None = None,
    host: str = LOOPBACK,
    url: str | None = None,
) -> None:
    """Until Ctrl-C, unless the app runs already. `ready` gets its URL, and whether it is new."""
    shared = bool(url) or not is_loopback(host)
    url = url and checked_url(url)
    with ExitStack() as held, suppress(KeyboardInterrupt):
        last = last_address(project, shared=shared)
        first = _take_turn(project, held, shared)
        if not first and port in (None, last.port) and url in (None, last.url):
            ready(last.url, False)
            return
        if shared and port is None:
            port = last.port  # invitation links, or a proxy, name it: no other will do
        listener = held.enter_context(
            _listen_near(last.port, host) if port is None else _listen(port, host)
        )
        port = listener.getsockname()[1]
        if shared and not url:
            url = checked_url(_direct_url(host, port))
        address = Address(port=port, shared_url=url, host=host if shared else None)
        if first:
            remember(project, address)
        server = _server(project, address)
        ready(address.url, True)
        server.run([listener])


@contextmanager
def in_background(project: Project, port: int) -> Iterator[str]:
    """For this machine, on this port or a later one, unless it runs already. Gives its URL."""
    with ExitStack() as held:
        if _take_turn(project, held, shared=False):
            listener = held.enter_context(_listen_near(port, LOOPBACK))
            remember(project, address := Address(port=listener.getsockname()[1]))
            server = _server(project, address)
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            held.callback(thread.join)
            held.callback(setattr, server, "should_exit", True)
        yield last_address(project).url


@cache
def stand_by(root: Path) -> None:
    """Serves this machine until the process ends, from the moment that no other process does."""

    def serve_in_turn() -> None:
        with (
            suppress(OSError, RelevanceError, psutil.Error),
            app_lock(project, shared=False).acquire(poll_interval=1),
        ):
            port = last_address(project).port
            # The command that started this process may be about to listen there itself.
            words = " ".join(word for one in psutil.Process().parents() for word in one.cmdline())
            listener = _listen_near(port + (str(port) in re.findall(r"\d+", words)), LOOPBACK)
            remember(project, address := Address(port=listener.getsockname()[1]))
            _server(project, address).run([listener])

    project = Project(root, Config())  # the app reads the config itself
    threading.Thread(target=serve_in_turn, daemon=True).start()


def is_loopback(host: str) -> bool:
    return host in (LOOPBACK, "localhost")


def sharing_options(address: Address) -> list[str]:
    """The options of `relevance serve` that share the app at this address again."""
    host = address.host
    if host is None:  # an address that names the machine itself tells that there was no proxy
        candidates = ("0.0.0.0", urlsplit(address.url).hostname or LOOPBACK)
        direct = (one for one in candidates if _direct_url(one, address.port) == address.url)
        host = next(direct, LOOPBACK)
    options = [] if is_loopback(host) else ["--host", host]
    if is_loopback(host) or _direct_url(host, address.port) != address.url:
        options += ["--url", address.url]
    return [*options, "--port", str(address.port)]


def _direct_url(host: str, port: int) -> str:
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else host
    return f"http://{f'[{name}]' if ':' in name else name}:{port}".lower()


def checked_url(url: str) -> str:
    """As a browser writes it in the header Origin."""
    if not (found := _URL.fullmatch(url.lower())):
        raise RelevanceError(
            f"{url} can't be the app's address. Give --url with a host and no path, such as "
            "https://relevance.example.com."
        )
    scheme, host, port = found.groups("")
    return f"{scheme}://{host}{'' if port == {'http': ':80', 'https': ':443'}[scheme] else port}"


def _take_turn(project: Project, held: ExitStack, shared: bool) -> bool:
    try:
        held.enter_context(app_lock(project, shared=shared).acquire(timeout=0))
    except Timeout:
        return False
    return True


def _listen(port: int, host: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise RelevanceError(
            f"Port {port} of {host} can't be used: {error}. Give another --port."
        ) from None


def _listen_near(port: int, host: str) -> socket.socket:
    for tried in range(port, port + PORTS_TRIED):
        with suppress(RelevanceError):
            return _listen(tried, host)
    return _listen(0, host)


def _server(project: Project, address: Address) -> uvicorn.Server:
    config = uvicorn.Config(
        application(Site(project, address.shared_url)),
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        http="h11",  # the other parser reads headers of any size
        h11_max_incomplete_event_size=MAX_HEADERS,
        ws="none",  # the guard reads HTTP requests alone
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
