"""Request bodies for one model, adapted to what its endpoint says it can't take."""

import json
import re
from typing import Any, NamedTuple

from relevance_assets.engine.openai.responses import Response
from relevance_assets.engine.prompt import Prompt, to_json

TOKENS_A_PASSAGE = 150  # of room in a reply, for each passage after the first
MOST_ROOM = 16  # times the configured token limit
RARE = 0.05  # a smaller share of cut-off replies doesn't raise the limit of other requests
_NAMES = {
    "temperature": r"temperature",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "minItems": r"m(in|ax)_?items",
    "response_format": r"response_?format|json_?schema|response_?schema|structured output",
    "system": r"system (role|message|prompt)|'system'|developer instruction",
}
_INSTEAD = {
    "temperature": "its own default is used, and its grades may vary more",
    "max_tokens": "max_completion_tokens is sent in its place",
    "max_completion_tokens": "replies have no token limit",
    "minItems": "the schema leaves the number of passages open",
    "response_format": "the reply's schema goes into the prompt",
    "system": "the rubric goes into the user's message",
}
# A schema grows with its rubric's items, so this says nothing of the other rubrics' schemas.
_TOO_LARGE = (
    r"(schema|grammar).{0,120}(too (large|big|complex|many|deep)|exceed)|failed to parse grammar"
)
_SCHEMA_OF = "the schema of "  # and a rubric's name, in `without`. Ledgers hold this very text


class Body(NamedTuple):
    """`head + tail` is the JSON that is sent. The head is alike in most requests."""

    head: str
    tail: str
    limit: int  # of output tokens
    without: frozenset[str]


class Dialect:
    """What is known of one model at one endpoint. Between runs it is a note in the ledger."""

    def __init__(self) -> None:
        self.without: frozenset[str] = frozenset()
        self.room = 1  # what replies have turned out to need, in token limits
        self.tried: set[str] = set()  # rubrics that got a whole reply: each has its own schema
        self.batch_only = False  # the endpoint takes this model's requests only in batches
        self._proven: frozenset[str] = frozenset()  # of `without`: a reply came without them
        self._replies = self._cut_off = 0
        self._heads: dict[object, str] = {}

    def to_note(self) -> str:
        known = {"without": sorted(self._proven), "tried": sorted(self.tried)}
        return json.dumps(known | {"room": self.room, "batch_only": self.batch_only})

    def add_note(self, note: str) -> None:
        known = json.loads(note)
        self._proven |= {n for n in known["without"] if n in _NAMES or n.startswith(_SCHEMA_OF)}
        self.without |= self._proven
        self.tried.update(known["tried"])
        self.room = max(self.room, known["room"])
        self.batch_only |= known["batch_only"]

    def changes(self) -> list[str]:
        """A phrase for each thing that the endpoint has proved to reject."""
        names = [name for name in _NAMES if name in self._proven]
        return [
            f"rejects {'a system message' if name == 'system' else name}, so {_INSTEAD[name]}"
            for name in names
        ] + [
            f"finds {name} too large, so it goes into the prompt"
            for name in sorted(self._proven - _NAMES.keys())
        ]

    def worked(self, rubric: str, without: frozenset[str], room: float, was_cut_off: bool) -> None:
        """A request got a whole reply. `was_cut_off`: an attempt with less room didn't."""
        self.tried.add(rubric)
        self._proven |= without & {*_NAMES, _SCHEMA_OF + rubric}
        self._replies += 1
        self._cut_off += was_cut_off
        if was_cut_off and self._cut_off > RARE * self._replies:
            self.room = max(self.room, int(room))  # a model that thinks at length

    def body(self, prompt: Prompt, user: str, size: int, temperature: float, room: float) -> Body:
        limit = round((prompt.version.max_tokens + TOKENS_A_PASSAGE * (size - 1)) * room)
        shape = (prompt, size, temperature, limit, self.without)
        if shape not in self._heads:
            self._heads[shape] = self._head(prompt, size, temperature, limit)
        return Body(self._heads[shape], to_json(user)[1:] + "}]}", limit, self.without)

    def _head(self, prompt: Prompt, size: int, temperature: float, limit: int) -> str:
        version, system = prompt.version, prompt.system
        body: dict[str, Any] = {"model": version.model, **version.params}
        if "temperature" not in self.without:
            body["temperature"] = temperature
        if names := [n for n in ("max_tokens", "max_completion_tokens") if n not in self.without]:
            body[names[0]] = limit
        if not _has_schema(version.rubric, self.without):
            shape = prompt.schema(size, counted=False)
            system += f"\n\nThe reply must fit this JSON schema: {to_json(shape)}"
        else:
            shape = prompt.schema(size, counted="minItems" not in self.without)
            schema = {"name": f"{version.rubric}_verdict", "strict": prompt.strict, "schema": shape}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        system = system.strip()
        if system and "system" not in self.without:
            messages = [{"role": "system", "content": system}, {"role": "user", "content": ""}]
        else:
            messages = [{"role": "user", "content": system and f"{system}\n\n"}]
        return to_json({**body, "messages": messages}).removesuffix('"}]}')

    def adapt(self, rubric: str, without: frozenset[str], response: Response) -> bool:
        """If a rejection names something that was sent, do without it from now on."""
        unsent = set(without)
        if "max_tokens" not in unsent:
            unsent.add("max_completion_tokens")
        if not _has_schema(rubric, without):
            unsent |= {"response_format", "minItems"}
        elif re.search(_TOO_LARGE, response.words):
            self.without |= {_SCHEMA_OF + rubric}
            return True
        # A fault inside the schema is blamed on `response_format`, and only its message says more.
        inside = re.search(_NAMES["minItems"], response.words, re.IGNORECASE)
        for blame in (inside and inside[0], response.param, response.words):
            for name, sign in _NAMES.items():
                if name not in unsent and re.search(sign, blame or "", re.IGNORECASE):
                    self.without |= {name}
                    return True
        return False


def _has_schema(rubric: str, without: frozenset[str]) -> bool:
    return without.isdisjoint({"response_format", _SCHEMA_OF + rubric})
