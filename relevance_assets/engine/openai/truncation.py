"""Tells when a server has truncated a prompt to fit its context, as Ollama does silently.

The only sign is a reply that counts fewer prompt tokens than the prompt can have had.
"""

import json
import re
from dataclasses import replace

from relevance_assets.engine.openai.responses import Fault, Response

SLACK = 500  # tokens; some servers leave the cached start of a prompt out of their count
LEAST_COUNT = 200  # a server that reports fewer tokens than this isn't counting them
# A context's size, or the half of it and two more that Ollama keeps.
_CONTEXT_SIZES = {2**power + more for power in range(10, 21) for more in (-1, 0, 2)}
_CJK = "\u3040-\u9fff\uac00-\ud7af"
# Tokenizers split a text at least this finely: words, groups of digits, runs of punctuation.
_PIECE = re.compile(rf"[{_CJK}]{{1,2}}|\d{{1,3}}|[!-/:-@\[-`{{-~]*[^\s!-@\[-`{{-~{_CJK}]{{1,16}}")


def fail_if_truncated(request: str, response: Response) -> Response:
    """`request` is the JSON that was sent."""
    counted = response.input_tokens or 0
    if response.fault or counted < LEAST_COUNT:
        return response
    if counted not in _CONTEXT_SIZES and counted + SLACK > len(request) / 5:
        return response
    text = " ".join(message["content"] for message in json.loads(request)["messages"])
    pieces = len(_PIECE.findall(text))
    if counted in _CONTEXT_SIZES:
        truncated = counted < max(pieces, len(text) / 5)
    else:
        truncated = counted + SLACK < min(0.9 * pieces, len(text) / 5)
    if not truncated:
        return response
    detail = (
        f"the server cut the prompt: it read {counted:,} tokens of about "
        f"{max(pieces, len(text) // 4):,}. Raise its context length (in Ollama, "
        "OLLAMA_CONTEXT_LENGTH)"
    )
    return replace(response, fault=Fault("too_long", detail))
