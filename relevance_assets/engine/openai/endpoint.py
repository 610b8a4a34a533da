"""The connection to an OpenAI-compatible endpoint. It sends once, and never retries."""

import asyncio
import os
import re
from typing import Any
from urllib.parse import quote, urlsplit

from relevance_assets.config.judge import JudgeConfig, is_address
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.retry_after import retry_after
from relevance_assets.engine.openai.responses import Fault, Response, understand
from relevance_assets.text.plain import storable

OPENAI = "https://api.openai.com/v1"
CONNECT_SECONDS = 10
_ACCESS = "Check what this account, key and network are allowed to use."
_SHORTEST_SECRET = 8  # shorter keys are stand-ins such as "none", which a reply may well hold


class EndpointError(RelevanceError):
    """A fault that ends the run."""

    def __init__(self, problem: str, code: str = "", consequence: str = "") -> None:
        super().__init__(f"{problem} {consequence}".rstrip())
        self.problem, self.code = problem, code


def address(config: JudgeConfig) -> str:
    return (config.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI).rstrip("/")


def import_client() -> None:
    """It takes a second, which a caller can spend while it waits for something else."""
    import aiohttp  # noqa: F401
    import openai  # noqa: F401


class Endpoint:
    """Belongs to the event loop that it is made in."""

    def __init__(self, config: JudgeConfig) -> None:
        self._config, url = config, address(config)
        if not is_address(url):
            raise RelevanceError("OPENAI_BASE_URL is not an address like http://127.0.0.1:8000/v1.")
        self.host = urlsplit(url).netloc.rpartition("@")[2]  # the rest may hold a secret
        self._key = os.environ.get(config.api_key_env, "").strip()
        if not self._key and url == OPENAI:
            raise RelevanceError(
                f"{self.host} needs a key, and {self._variable} is not set. Set it, or name "
                "another endpoint in judge.base_url."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise RelevanceError(f"{self._variable} holds characters that no key has. Set it anew.")

        import httpx2
        import openai

        most = config.concurrency
        options: dict[str, Any] = {
            "api_key": self._key or "none",
            "max_retries": 0,
            # A wave of many connections takes longer to open.
            "timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS + most / 50),
            "http_client": openai.DefaultAioHttpClient(
                limits=httpx2.Limits(max_connections=most, max_keepalive_connections=most)
            ),
        }
        self.client: openai.AsyncOpenAI
        if config.azure_api_version:
            options |= {"azure_endpoint": url, "api_version": config.azure_api_version}
            self.client = openai.AsyncAzureOpenAI(**options)
        else:
            self.client = openai.AsyncOpenAI(base_url=url, **options)

    @property
    def _variable(self) -> str:
        """Its name, unless that looks like a key pasted in its place."""
        name = self._config.api_key_env
        return name if name.isupper() else "the variable that judge.api_key_env names"

    async def close(self) -> None:
        await self.client.close()

    async def send(self, model: str, body: str) -> Response:
        import httpx2

        path = "/chat/completions"
        if self._config.azure_api_version:
            path = f"/deployments/{quote(model, safe='')}{path}"
        try:
            # The client's own timeout is for each read, so it would not bound a slow reply.
            async with asyncio.timeout(self._config.timeout):
                reply = await self.client.post(path, cast_to=httpx2.Response, content=body.encode())
        except TimeoutError:
            return Response(fault=Fault("timeout", f"no reply in {self._config.timeout:g} s"))
        except Exception as error:  # the client wraps only some of what its transport raises
            return self.failure(error)
        return self._understand(reply)

    def failure(self, error: Exception) -> Response:
        """What an error of the client's means."""
        import openai

        if isinstance(error, openai.APIStatusError):
            return self._understand(error.response)
        cause = error.__cause__ or error
        detail = self.redact(str(cause) or type(cause).__name__)[:200]
        code = "unreachable" if _never_connected(error) else "endpoint_error"
        return Response(fault=Fault(code, detail))

    def _understand(self, reply: Any) -> Response:
        return understand(reply.status_code, self.redact(reply.text), retry_after(reply.headers))

    def redact(self, text: str) -> str:
        if len(self._key) >= _SHORTEST_SECRET:
            text = text.replace(self._key, "[key]")
        return storable(text)

    def explain(self, fault: Fault, model: str) -> EndpointError:
        """The message for a fault that ends the run."""
        key = f"Check {self._variable}." if self._key else f"Set {self._variable}."
        what, advice = {
            "bad_key": ("refused the key", key),
            "no_quota": (
                "says that the account has no quota left",
                "Add credit or raise the spending limit, and run again.",
            ),
            "no_access": ("denies access", _ACCESS),
            "blocked": ("blocks the requests", _ACCESS),
            "batch_only": (
                f"takes no direct requests for {model}",
                "If it is a batch deployment, set judge.batch = true, and use another for "
                "judge_answer and judge_passages. Otherwise check that it is a chat model.",
            ),
            "queue_full": ("has no room in its queue of batches", "Run again when others end."),
            "unknown_model": (f"doesn't know {model}", "Check judge.model and judge.base_url."),
            "unreachable": ("can't be reached", "Check judge.base_url, and that it is running."),
            "timeout": ("doesn't answer", "Raise judge.timeout, or lower judge.concurrency."),
            "rate_limit": ("keeps asking us to wait", "Run again later."),
            "rejected": ("rejects the requests", "Check judge.model and judge.params."),
        }.get(fault.code, ("keeps failing", "Check judge.base_url, or run again later."))
        return EndpointError(
            f"The endpoint at {self.host} {what} ({self.without_key(fault.detail)}). {advice}",
            fault.code,
            "All verdicts so far are kept.",
        )

    def without_key(self, text: str) -> str:
        """Providers quote the start and the end of a key that they refuse."""
        signs = [r"\*\*\*"]
        if len(self._key) >= _SHORTEST_SECRET:
            signs += [re.escape(self._key[:6]), re.escape(self._key[-4:])]
        return re.sub(rf"\S*({'|'.join(signs)})\S*", "[key]", text)


def _never_connected(error: BaseException | None) -> bool:
    """The client calls a dropped connection a ConnectError too, though its request was sent."""
    import aiohttp

    while error is not None:
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return True
        error = error.__cause__
    return False
