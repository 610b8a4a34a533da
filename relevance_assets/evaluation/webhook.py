"""Posts lines of text to a Slack-compatible webhook, or a workflow of Microsoft Teams."""

import html
import json
import urllib.request
from collections.abc import Iterable
from http import HTTPStatus
from http.client import HTTPException
from typing import Any, Literal
from urllib.error import HTTPError
from urllib.parse import urlsplit

from relevance_assets.text.plain import one_line

TIMEOUT_SECONDS = 10
_TEAMS_HOSTS = (".logic.azure.com", ".api.powerplatform.com")


class NotDelivered(Exception):
    """Says what went wrong, never with the address: that is the webhook's secret."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Slack sends a mistyped address on to its home page, whose 200 would pass for delivery."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def message(url: str, lines: Iterable[str]) -> dict[str, Any]:
    plain = [one_line(line) for line in lines]
    # Slack reads <...> as a link or a mention, and asks for <, > and & to be escaped.
    body = {"text": html.escape("\n".join(plain), quote=False), "mrkdwn": False}
    if not (urlsplit(url).hostname or "").endswith(_TEAMS_HOSTS):
        return body
    # Teams' workflow posts cards alone. Unlike a TextBlock, a TextRun is not read as Markdown.
    blocks = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": t}]} for t in plain]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return body | {"type": "message", "attachments": [attachment]}


def post(url: str, lines: Iterable[str]) -> Literal["sent", "accepted"]:
    """`accepted`: the service has only queued the message, and won't say if it then fails."""
    if not url.startswith(("https://", "http://")):
        raise NotDelivered("is not set to an http(s) address")
    try:
        body = json.dumps(message(url, lines)).encode()
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        opener = urllib.request.build_opener(_NoRedirects)
        with opener.open(request, timeout=TIMEOUT_SECONDS) as reply:
            return "accepted" if reply.status == HTTPStatus.ACCEPTED else "sent"
    except HTTPError as error:
        error.close()
        problem = f"failed ({error.code})"
        if error.code < 400:
            problem = f"answered with a redirect ({error.code}), so its address is probably wrong"
    except (OSError, ValueError, HTTPException) as error:
        problem = f"failed ({type(error).__name__})"
    raise NotDelivered(problem)
