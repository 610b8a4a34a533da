"""`[datasets.NAME.http]`: a system under test that sits behind a URL."""

import re
from collections.abc import Iterator
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from relevance_assets.config.section import Section, Variable

PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*(?:\.[^{}]+)?)\}")
HISTORY = "{history}"
SESSION = "session_id"
TAG = "tags."
SETTING = "settings."
PACING = {"concurrency", "timeout", "retries"}  # the keys that change nothing of what is asked


def _texts(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


class HttpConfig(Section):
    url: str
    """Where each query is sent, by POST."""
    body: dict[str, JsonValue] = {"query": "{query}"}
    """Sent as JSON. Its texts may hold `{query}`, `{id}`, `{history}`, `{session_id}`,
    `{tags.NAME}` and `{settings.NAME}`."""
    answer: str | None = None
    """Where the reply has the answer, in JMESPath: `result.text`."""
    passages: str | None = None
    """Where the reply has the passages, in JMESPath: `sources[].content`."""
    headers_env: dict[str, Variable] = {}
    """For each header, the environment variable that holds its whole value."""
    concurrency: int = Field(default=4, ge=1, le=256)
    """How many queries are sent at once."""
    timeout: float = Field(default=60, gt=0)
    """Seconds that one reply may take, to its last byte."""
    retries: int = Field(default=2, ge=0, le=10)
    """How often a query is sent again after a time-out, a broken reply, 408, 429 or 5xx."""

    @property
    def placeholders(self) -> set[str]:
        return {name for text in _texts(self.body) for name in PLACEHOLDER.findall(text)}

    @property
    def address(self) -> str:
        """For messages. The rest of the URL may hold a key."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}"

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not url.isprintable() or " " in url:
            raise ValueError("write an address such as http://127.0.0.1:8000/ask.")
        if "@" in parts.netloc:
            raise ValueError("it holds a user or a password. Send those with headers_env.")
        if PLACEHOLDER.search(url):
            raise ValueError("placeholders are not filled in the address. Put them in body.")
        return url

    @field_validator("body")
    @classmethod
    def _has_known_placeholders(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for text in _texts(body):
            for name in PLACEHOLDER.findall(text):
                is_known = name in ("query", "id", "history", SESSION)
                if not is_known and not name.startswith((TAG, SETTING)):
                    raise ValueError(
                        f"{{{name}}} can't be sent. Use {{query}}, {{id}}, {{history}}, "
                        "{session_id}, {tags.NAME} or {settings.NAME}; gold answers and labels "
                        "are never sent."
                    )
            if HISTORY in text and text != HISTORY:
                raise ValueError(f'{HISTORY} is a list, so write it alone: history = "{HISTORY}".')
        if not any("{query}" in text or "{id}" in text for text in _texts(body)):
            raise ValueError('it has no {query}. Write it as { question = "{query}" }.')
        return body

    @field_validator("answer", "passages")
    @classmethod
    def _is_jmespath(cls, expression: str | None) -> str | None:
        import jmespath

        try:
            return expression if expression is None else jmespath.compile(expression).expression
        except (jmespath.exceptions.JMESPathError, RecursionError):
            raise ValueError(
                "not valid JMESPath. Write a path such as result.text or sources[].content."
            ) from None

    @field_validator("headers_env")
    @classmethod
    def _names_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        if not all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in headers):
            raise ValueError("a header's name holds only letters, digits, _ and -.")
        return headers

    @model_validator(mode="after")
    def _reads_something(self) -> Self:
        if self.answer is None and self.passages is None:
            raise ValueError('say where the reply has its outputs, as in answer = "result.text".')
        return self
