"""Why a service gave no outputs for a query."""

import json
from typing import TYPE_CHECKING

from relevance_assets.domain.retry_after import retry_after
from relevance_assets.sources.reading import Failure

if TYPE_CHECKING:
    import httpx2

_CURES = {
    **dict.fromkeys((400, 422), "Check http.body against what it said"),
    **dict.fromkeys((401, 403), "Check http.headers_env, and the variables that it names"),
}


class TurnedAway(Failure):
    """The service did not take the query up, so it remembers nothing of it."""


def check(response: "httpx2.Response", data: bytes) -> None:
    """Raises what the status and the headers show."""
    status = response.status_code
    refused = f"the service answered HTTP {status}"
    if status >= 400:
        try:
            said = json.loads(data)
        except (ValueError, RecursionError):
            said = data.decode(errors="replace")
        if status in (408, 429) or status >= 500:
            failure = TurnedAway if status == 429 else Failure
            raise failure(refused, retry_after(response.headers) or 0, said)
        cure = _CURES.get(status, "Check http.url, which must take a POST")
        raise Failure(f"{refused}. {cure}", said=said)
    if status >= 300:
        raise Failure(f"{refused}, a redirect, which is not followed. Put its target in http.url")
    if response.headers.get("content-encoding", "identity") != "identity":
        raise Failure("the reply is compressed, though it was asked not to be")
