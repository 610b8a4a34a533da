"""What an HTTP response means, in any provider's dialect: a completion, or a kind of fault."""

import json
import re
from dataclasses import dataclass
from typing import Any

from relevance_assets.engine.openai.errors import kind_of, own_words
from relevance_assets.text.plain import storable


class Fault(Exception):
    """Why an attempt gave no verdict. As text it is `code: detail`."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(f"{code}: {detail}")
        self.code, self.detail = code, detail

    @classmethod
    def of(cls, stored: str) -> "Fault":
        """From a call's `error`, as the ledger holds it."""
        return cls(*stored.split(": ", 1))


@dataclass(frozen=True, slots=True)
class Response:
    status: int | None = None  # None: nothing came back
    raw: str | None = None
    fault: Fault | None = None  # None for a completion, whatever its text is worth
    retry_after: float | None = None
    param: str | None = None  # the request parameter that an error blames
    words: str = ""  # of an error: the provider's own, without what it quotes
    text: str = ""
    refusal: str | None = None
    finish_reason: str | None = None
    served_model: str | None = None
    service_tier: str | None = None  # the one that served it, and is billed
    input_tokens: int | None = None
    cached_tokens: int = 0  # of the input tokens: read from the provider's cache
    cache_write_tokens: int = 0  # of the input tokens: written to it
    output_tokens: int | None = None

    @property
    def generated(self) -> bool:
        """Whether the model ran, and so may be billed, even if the reply is an error."""
        if self.fault is None or self.input_tokens is not None:
            return True
        return self.fault.code in ("cut_off", "invalid_reply")


# Other providers' finish reasons, under OpenAI's names.
_FINISH_REASONS = {
    "length": r"length|max_tokens|model_length|model_context_window_exceeded",
    "content_filter": r"content_filter|safety|prohibited_content|blocklist|recitation|spii"
    r"|guardrail",
}


def understand(status: int, raw: str, retry_after: float | None = None) -> Response:
    """Never raises: whatever came back must reach the ledger."""
    try:
        body = json.loads(raw, strict=False)
    except (ValueError, RecursionError):
        body = None
    if isinstance(body, list) and body:  # Gemini wraps its errors in a list
        body = body[0]
    choice = _at(body, "choices", 0)
    finish_reason = _text(_at(choice, "finish_reason"))
    for name, others in _FINISH_REASONS.items():
        if re.match(others, finish_reason or "", re.IGNORECASE):
            finish_reason = name
    if status != 200 or not isinstance(choice, dict) or finish_reason == "error":
        return _failed(status, raw, body, retry_after)
    content = _at(choice, "message", "content")
    if isinstance(content, list):
        parts = (part for part in content if _at(part, "type") == "text")
        content = "".join(_text(part.get("text")) or "" for part in parts)
    usage = _at(body, "usage")
    sent, written = _count(_at(usage, "prompt_tokens")), _count(_at(usage, "completion_tokens"))
    if sent is not None and written is not None:  # some count thinking in the total alone
        written = max(written, (_count(usage.get("total_tokens")) or 0) - sent)
    details = _at(usage, "prompt_tokens_details")
    cached = _count(_at(details, "cached_tokens") or _at(usage, "cache_read_input_tokens")) or 0
    stored = _at(details, "cache_write_tokens") or _at(usage, "cache_creation_input_tokens")
    stored = _count(stored) or 0
    if sent is not None and cached + stored > sent:  # some count the cache apart from the prompt
        sent += cached + stored
    return Response(
        status,
        raw,
        text=_text(content) or "",
        refusal=_text(_at(choice, "message", "refusal")),
        finish_reason=finish_reason,
        served_model=_text(_at(body, "model")),
        service_tier=_text(_at(body, "service_tier") or _at(usage, "service_tier")),
        input_tokens=sent,
        cached_tokens=cached,
        cache_write_tokens=stored,
        output_tokens=written,
    )


def _failed(status: int, raw: str, body: Any, retry_after: float | None) -> Response:
    error = _at(body, "error") or _at(body, "choices", 0, "error") or body
    message = _text(_at(error, "message")) or _text(error) or raw or "an empty body"
    if upstream := _text(_at(error, "metadata", "raw")):  # OpenRouter's own message says little
        message += f": {upstream}"
    is_page = raw.lstrip().startswith("<")  # a web page may hold any words
    words = "" if is_page else own_words(raw if body is None else error)
    if retry_after is None and (delay := re.search(r'"retryDelay":\s*"(\d{1,9}(\.\d+)?)s', raw)):
        retry_after = float(delay[1])  # Gemini sends no header
    meant = _count(_at(error, "code")) or status if status == 200 else status
    code = kind_of(meant, words, _at(error, "failed_generation"), retry_after is not None)
    said = "".join(c for c in " ".join(message[:2000].split()) if c.isprintable())[:400]
    fault = Fault(code, f"HTTP {status}, {said}")
    return Response(status, raw, fault, retry_after, _text(_at(error, "param")), words)


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _text(value: object) -> str | None:
    return storable(value) if isinstance(value, str) and value else None


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**31 else None
