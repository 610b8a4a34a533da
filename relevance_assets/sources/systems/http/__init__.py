"""A service as the system: each query is a POST, and its outputs are picked from the reply."""

import asyncio
import contextlib
import json
import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import JsonValue

from relevance_assets.config.systems import HttpConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources.payloads import streams
from relevance_assets.sources.payloads.joining import Answer, Manner, settled
from relevance_assets.sources.reading import BadValue, Failure, Log, brief, some
from relevance_assets.sources.systems.http.bodies import NO_SETTINGS, body
from relevance_assets.sources.systems.http.failure import TurnedAway, check
from relevance_assets.sources.systems.http.picking import picked
from relevance_assets.sources.systems.http.sessions import (
    Conversation,
    Session,
    conversations,
    resumable,
)
from relevance_assets.sources.systems.received import Received, read_output

if TYPE_CHECKING:
    import httpx2

__all__ = ["ask", "body", "resumable"]

MAX_REPLY = 10_000_000  # bytes
GIVE_UP_AFTER = 20  # queries that fail in a row
FIRST_WAIT = 0.5  # seconds before a retry; doubled each time
LONGEST_WAIT = 30
_SECRET = re.compile("AUTH|COOKIE|KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)


class _Reply(NamedTuple):
    said: Any
    parts: dict[str, Any]
    seconds: float


def ask(
    golden: Sequence[Case],
    config: HttpConfig,
    received: Received,
    log: Log,
    quoting: Log,
    settings: Mapping[str, JsonValue] = NO_SETTINGS,
) -> tuple[dict[str, Case], dict[str, str]]:
    """The outputs that arrived, and why each of the others did not, by the ids of their cases.

    Only `quoting` gets messages that may hold what the service said.
    """
    asking = _Asking(config, received, settings)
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


async def _read(response: "httpx2.Response") -> bytes:
    data = bytearray()
    async for chunk in response.aiter_raw():
        data += chunk
        if len(data) > MAX_REPLY:
            raise Failure(f"the reply is past the limit of {MAX_REPLY:,} bytes")
        # A stream may stay open after it has said so. The word may span chunks.
        if streams.DONE.search(data, max(0, len(data) - len(chunk) - 32)):
            break
    return bytes(data)


class _Asking:
    def __init__(
        self, config: HttpConfig, received: Received, settings: Mapping[str, JsonValue]
    ) -> None:
        self.config, self.received, self.settings = config, received, settings
        self.found: dict[str, Case] = {}
        self.reasons: dict[str, str] = {}
        self.quotes: dict[str, str] = {}
        self.has_answered = False  # whether any reply had all that was asked for
        self.failed_in_a_row = 0
        self.manners: Counter[Manner | None] = Counter()  # of the streams that were clear
        self.unclear: list[tuple[Case, _Reply]] = []
        self.headers = {
            "accept": "application/json, text/event-stream, application/x-ndjson, */*",
            "accept-encoding": "identity",  # else a reply could unpack to any size, uncounted
            "user-agent": f"relevance-assets/{version('relevance-assets')}",
        }
        self.secrets: dict[str, str] = {}
        for name, variable, value in _headers(config):
            self.headers[name.lower()] = value
            if _SECRET.search(name + variable) or len(value) >= 20:
                parts = (value, value.split()[-1])  # also without a word such as Bearer
                self.secrets |= {part: f"${variable}" for part in parts if len(part) >= 6}

    async def all(self, golden: Sequence[Case]) -> None:
        import httpx2

        waiting = conversations(golden, self.config)

        async def work() -> None:
            while self.failed_in_a_row < GIVE_UP_AFTER and (conversation := next(waiting, None)):
                await self._converse(client, conversation)

        limits = httpx2.Limits(max_connections=self.config.concurrency)
        async with httpx2.AsyncClient(timeout=None, limits=limits) as client:
            await asyncio.gather(*(work() for _ in range(self.config.concurrency)))
        # Last, so that the order in which replies arrive has no part in how one is read.
        answers = settled(self.manners, [reply.parts["answer"] for _, reply in self.unclear])
        for (case, reply), answer in zip(self.unclear, answers, strict=True):
            try:
                self._store(case, reply._replace(parts=reply.parts | {"answer": answer}))
            except Failure as failure:
                self._note(case, failure)

    async def _converse(self, client: "httpx2.AsyncClient", conversation: Conversation) -> None:
        session, is_broken = Session(), False
        for at, case in enumerate(conversation.turns):
            if at in conversation.reminders:
                continue
            if is_broken:
                self.reasons[case.id] = "it was not sent, since an earlier turn had failed"
                continue
            try:
                reply = await self._turn(client, conversation.turns[: at + 1], session)
                self._take(case, reply)
                self.failed_in_a_row = 0
            except Failure as failure:
                self._note(case, failure)
                # Once the service has answered, a query that it refuses is no outage.
                self.failed_in_a_row += failure.wait is not None or not self.has_answered
                is_broken = session.heard <= at

    async def _turn(
        self, client: "httpx2.AsyncClient", turns: list[Case], session: Session
    ) -> _Reply:
        """The reply to the last of the turns, in a session that has heard each other one once."""
        attempt = 0
        while True:
            try:
                for turn in turns[session.heard :]:
                    reply = await self._send(client, turn, session)
                    # Without an answer, there is no telling what the service remembers.
                    if next(iter(reply.parts.values())) is None:
                        if turn is turns[-1]:
                            return reply
                        raise Failure("an earlier turn got no answer", said=reply.said)
                    session.heard += 1
                return reply
            except Failure as failure:
                if failure.wait is None or attempt == self.config.retries:
                    raise
                if not isinstance(failure, TurnedAway):
                    session.begin_again()  # it may remember the attempt that failed
                await asyncio.sleep(min(max(failure.wait, FIRST_WAIT * 2**attempt), LONGEST_WAIT))
                attempt += 1

    async def _send(self, client: "httpx2.AsyncClient", case: Case, session: Session) -> _Reply:
        import httpx2

        sent = body(self.config.body, case, self.settings, session_id=session.id)
        started = time.perf_counter()
        try:
            # Built apart from the client, which would carry a reply's cookies into the next query.
            request = httpx2.Request("POST", self.config.url, headers=self.headers, json=sent)
            async with asyncio.timeout(self.config.timeout):
                response = await client.send(request, stream=True, follow_redirects=False)
                try:
                    data = await _read(response)
                finally:
                    await response.aclose()
        except TimeoutError:
            raise Failure(
                f"no whole reply came in {self.config.timeout:g} s (http.timeout)", 0
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            # The error's own words may quote the address or a header.
            raise Failure(f"the connection failed ({type(error).__name__})", 0) from None
        seconds = time.perf_counter() - started
        check(response, data)
        said = streams.decoded(data, response.headers.get("content-type", ""))
        return _Reply(said, picked(said, self.config), seconds)

    def _note(self, case: Case, failure: Failure) -> None:
        self.reasons[case.id] = failure.reason
        if failure.said:
            with contextlib.suppress(Failure):
                self.quotes[case.id] = f"it said: {brief(self._hidden(failure.said), 500)}"

    def _hidden(self, value: object) -> str:
        """As JSON, without the secrets that a service may echo."""
        try:
            text = json.dumps(value)
        except RecursionError:
            raise Failure("the reply is nested too deeply") from None
        for secret, variable in self.secrets.items():
            text = text.replace(json.dumps(secret)[1:-1], variable)
        return text

    def _take(self, case: Case, reply: _Reply) -> None:
        answer = reply.parts.get("answer")
        if isinstance(answer, Answer):
            if not answer.is_clear:
                self.unclear.append((case, reply))
                return
            self.manners[answer.manner] += 1
        self._store(case, reply)

    def _store(self, case: Case, reply: _Reply) -> None:
        said, parts, seconds = reply
        if isinstance(answer := parts.get("answer"), Answer):
            parts = parts | {"answer": answer.text()}
        lacking = None
        if absent := next((part for part in parts if parts[part] is None), None):
            reason = f"the reply has nothing at http.{absent}, {getattr(self.config, absent)}"
            lacking = Failure(reason, said=said)
        record = {k: json.loads(self._hidden(v)) for k, v in parts.items() if v is not None}
        if lacking and not record:
            raise lacking
        try:
            if lacking:  # the half that came is judged
                half = read_output(case, record, seconds)
                self.found[case.id] = replace(half, missing=lacking.reason)
                raise lacking
            self.found[case.id] = self.received.take(case, record, seconds)
        except BadValue as fault:
            self.quotes[case.id] = str(fault)
            raise Failure("the reply can't be used") from None
        self.has_answered = True
