"""A service as the system: each query is a POST, and its outputs are picked from the reply."""

import asyncio
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import jmespath
from pydantic import JsonValue

from relevance_assets.config.systems import HISTORY, PLACEHOLDER, TAG, HttpConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.metrics import LATENCY, SIGNAL
from relevance_assets.domain.spool import Spool
from relevance_assets.sources.reading import Log, RawTable, brief, some
from relevance_assets.sources.systems.received import Received, matched

if TYPE_CHECKING:
    import httpx2

MAX_REPLY = 10_000_000  # bytes
GIVE_UP_AFTER = 20  # queries that fail in a row
FIRST_WAIT = 0.5  # seconds before a retry; doubled each time
LONGEST_WAIT = 30
_CURES = {
    **dict.fromkeys((400, 422), "Check http.body against what it said"),
    **dict.fromkeys((401, 403), "Check http.headers_env, and the variables that it names"),
}
_SECRET = re.compile("AUTH|COOKIE|KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)


class _Failure(Exception):
    """Why a query lacks outputs. `wait` is set if it may succeed when sent again.

    `reason` is in our own words. Whatever comes from the reply belongs in `quote`.
    """

    def __init__(self, reason: str, wait: float | None = None, quote: str | None = None) -> None:
        self.reason, self.wait, self.quote = reason, wait, quote


def body(template: JsonValue, case: Case) -> JsonValue:
    """The template is filled in once, as values: a user's text can't add a key or a placeholder."""
    history: list[JsonValue] = [{"role": t.role, "content": t.content} for t in case.history]

    def text(name: str) -> str | None:
        return {"query": case.query, "id": case.id}.get(name, case.tags.get(name.removeprefix(TAG)))

    def filled(part: JsonValue) -> JsonValue:
        if isinstance(part, dict):
            return {key: filled(inner) for key, inner in part.items()}
        if isinstance(part, list):  # among a list of messages, the history's take its place
            return [one for p in part for one in (history if p == HISTORY else [filled(p)])]
        if not isinstance(part, str):
            return part
        if whole := PLACEHOLDER.fullmatch(part):
            return history if part == HISTORY else text(whole[1])
        return PLACEHOLDER.sub(lambda found: text(found[1]) or "", part)

    return filled(template)


def ask(
    golden: Sequence[Case], config: HttpConfig, received: Received, log: Log, quoting: Log
) -> tuple[dict[str, Case], dict[str, str]]:
    """The outputs that arrived, and why each of the others did not, by the ids of their cases.

    Only `quoting` gets messages that may hold what the service said.
    """
    asking = _Asking(config, received)
    asyncio.run(asking.all(golden))
    found, reasons = asking.found, asking.reasons
    by_reason: dict[str, list[str]] = defaultdict(list)
    for case in golden:
        if case.id in reasons:
            by_reason[reasons[case.id]].append(case.id)
        elif case.id not in found:
            reasons[case.id] = f"it was not sent, since {GIVE_UP_AFTER} queries in a row had failed"
    commonest = sorted(by_reason.items(), key=lambda pair: -len(pair[1]))[:5]
    lines = [f"for {some(ids, 3)}, {reason}." for reason, ids in commonest]
    for case_id, quote in list(asking.quotes.items())[:5]:
        quoting.warn(f"for {brief(case_id)}, {quote}")
    # Where no reply is whole, a path in the config is the likely fault.
    if not asking.has_answered and not received.earlier:
        log.warn("it gave no outputs: " + " And ".join(lines))
        return {}, reasons
    for line in lines:
        log.warn(line)
    if found and all(output.passages == () for output in found.values()):
        log.warn(f"http.passages found no passage in any reply. Check it: {config.passages}")
    return found, reasons


def _headers(config: HttpConfig) -> Iterator[tuple[str, str, str]]:
    """Each header's name, variable and value."""
    for name, variable in config.headers_env.items():
        value = os.environ.get(variable, "").strip()
        if not value or not (value.isascii() and value.isprintable()):
            # The variable is not named: a key that was pasted in its place may look like a name.
            fault = "holds a character that no header may" if value else "is not set"
            shown = f" {variable}" if variable.isupper() else ""
            raise RelevanceError(
                f"The environment variable{shown} for the header {name} {fault}. Set it to the "
                'header\'s whole value, such as "Bearer ...".'
            )
        yield name, variable, value


class _Asking:
    def __init__(self, config: HttpConfig, received: Received) -> None:
        self.config, self.received = config, received
        self.found: dict[str, Case] = {}
        self.reasons: dict[str, str] = {}
        self.quotes: dict[str, str] = {}
        self.has_answered = False  # whether any reply had all that was asked for
        self.failed_in_a_row = 0
        # A compressed reply could unpack to any size before it is counted.
        self.headers = {"accept": "application/json", "accept-encoding": "identity"}
        self.secrets: dict[str, str] = {}
        for name, variable, value in _headers(config):
            self.headers[name.lower()] = value
            if _SECRET.search(name + variable) or len(value) >= 20:
                parts = (value, value.split()[-1])  # also without a word such as Bearer
                self.secrets |= {part: f"${variable}" for part in parts if len(part) >= 6}

    async def all(self, golden: Sequence[Case]) -> None:
        import httpx2

        waiting = iter(golden)

        async def work() -> None:
            while self.failed_in_a_row < GIVE_UP_AFTER and (case := next(waiting, None)):
                await self._one(client, case)

        limits = httpx2.Limits(max_connections=self.config.concurrency)
        async with httpx2.AsyncClient(timeout=None, limits=limits) as client:
            await asyncio.gather(*(work() for _ in range(self.config.concurrency)))

    async def _one(self, client: "httpx2.AsyncClient", case: Case) -> None:
        for attempt in range(self.config.retries + 1):
            try:
                started = time.perf_counter()
                reply = await self._post(client, case)
                self._store(case, reply, time.perf_counter() - started)
                self.failed_in_a_row, self.has_answered = 0, True
                return
            except _Failure as failure:
                if failure.wait is None or attempt == self.config.retries:
                    self.reasons[case.id] = failure.reason
                    if failure.quote:
                        self.quotes[case.id] = failure.quote
                    # Once the service has answered, a query that it refuses is no outage.
                    self.failed_in_a_row += failure.wait is not None or not self.has_answered
                    return
                await asyncio.sleep(min(max(failure.wait, FIRST_WAIT * 2**attempt), LONGEST_WAIT))

    async def _post(self, client: "httpx2.AsyncClient", case: Case) -> bytes:
        import httpx2

        # Built apart from the client, which would carry one reply's cookies into the next query.
        sent = body(self.config.body, case)
        data = bytearray()
        try:
            request = httpx2.Request("POST", self.config.url, headers=self.headers, json=sent)
            async with asyncio.timeout(self.config.timeout):
                response = await client.send(request, stream=True, follow_redirects=False)
                try:
                    async for chunk in response.aiter_raw():
                        data += chunk
                        if len(data) > MAX_REPLY:
                            raise _Failure(f"the reply is past the limit of {MAX_REPLY:,} bytes")
                finally:
                    await response.aclose()
        except TimeoutError:
            raise _Failure(
                f"no reply came in {self.config.timeout:g} s (http.timeout)", 0
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            # The error's own words may quote the address or a header.
            raise _Failure(f"the connection failed ({type(error).__name__})", 0) from None
        self._check(response, data)
        return bytes(data)

    def _check(self, response: "httpx2.Response", data: bytearray) -> None:
        status = response.status_code
        refused = f"the service answered HTTP {status}"
        if status >= 400:
            said = f"it said: {brief(self._hidden(self._decoded(data, or_text=True)), 500)}"
            if status in (408, 429) or status >= 500:
                after = response.headers.get("retry-after", "")
                wait = int(after) if re.fullmatch("[0-9]{1,9}", after) else 0
                raise _Failure(refused, wait, said if data else None)
            cure = _CURES.get(status, "Check http.url, which must take a POST")
            raise _Failure(f"{refused}. {cure}", quote=said if data else None)
        if status >= 300:
            raise _Failure(
                f"{refused}, a redirect, which is not followed. Put its target in http.url"
            )
        if response.headers.get("content-encoding", "identity") != "identity":
            raise _Failure("the reply is compressed, though it was asked not to be")

    def _decoded(self, data: bytes | bytearray, or_text: bool = False) -> Any:
        try:
            return json.loads(data)
        except (ValueError, RecursionError):
            if or_text:
                return data.decode(errors="replace")
            raise _Failure("the reply is not JSON. Turn off streaming, if it is on") from None

    def _hidden(self, value: object) -> str:
        """As JSON, without the secrets that a service may echo."""
        try:
            text = json.dumps(value)
        except RecursionError:
            raise _Failure("the reply is nested too deeply") from None
        for secret, variable in self.secrets.items():
            text = text.replace(json.dumps(secret)[1:-1], variable)
        return text

    def _store(self, case: Case, data: bytes, seconds: float) -> None:
        reply = self._decoded(data)
        picked = {}
        for part, path in (("answer", self.config.answer), ("passages", self.config.passages)):
            try:
                if path is not None:
                    picked[part] = jmespath.search(path, reply)
            except (jmespath.exceptions.JMESPathError, TypeError, RecursionError):
                raise _Failure(f"http.{part}, {path}, does not fit the reply") from None
        lacking = None
        if absent := next((part for part in picked if picked[part] is None), None):
            reason = f"the reply has nothing at http.{absent}, {getattr(self.config, absent)}"
            lacking = _Failure(reason, quote=f"it said: {brief(self._hidden(reply), 500)}")
        record = {k: json.loads(self._hidden(v)) for k, v in picked.items() if v is not None}
        if lacking and not record:
            raise lacking
        record |= {"id": case.id, "signals": {LATENCY.removeprefix(SIGNAL): round(seconds, 3)}}
        line = json.dumps(record) + "\n"
        log = Log("the reply", unit="line")
        found = matched([case], RawTable(Spool([(1, record)]), log), log)
        if not found:
            fault = "it is empty."
            if log.problems:
                _, field, message = log.problems[0]
                fault = f"{field}: {message}" if field else message
            raise _Failure("the reply can't be used", quote=fault)
        if lacking:  # the half that came is judged
            self.found[case.id] = replace(found[case.id], missing=lacking.reason)
            raise lacking
        self.received.write(line.encode())
        self.found |= found
