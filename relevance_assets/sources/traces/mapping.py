"""The dataset's `columns` for traces: each names a place, as SPAN:FIELD or as FIELD in any span."""

from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from relevance_assets.config.datasets import ColumnsConfig
from relevance_assets.sources import payloads, values
from relevance_assets.sources.names import OF_A_PASSAGE
from relevance_assets.sources.payloads import Lost, documents, unwrap
from relevance_assets.sources.traces.requests import TracedRequest


class TraceMapping:
    def __init__(self, columns: ColumnsConfig, mappable: bool) -> None:
        """Unless `mappable`, it was written for another file, and applies where it fits."""
        named = {role: place for role, place in columns if isinstance(place, str)}
        self.mappable, self.tags, self.signals = mappable, columns.tags, columns.signals
        self.off = {role for role, place in named.items() if mappable and not place}
        self.roles = {
            role: place for role, place in named.items() if place and role not in OF_A_PASSAGE
        }
        self.places = [*self.roles.values(), *self.tags, *self.signals]
        self.used: set[str] = set()

    def pick(self, name: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        """What a span of this name has at the places."""
        found = {}
        for place in self.places:
            pattern, _, path = place.rpartition(":")
            is_meant = name == pattern or fnmatchcase(name, pattern or "*")
            if is_meant and (value := _at(fields, path.removeprefix("attributes."))) is not None:
                found[place] = value
        self.used.update(found)
        return found

    def apply(self, request: TracedRequest) -> None:
        """A request that lacks a place keeps what was read without the mapping."""
        found = defaultdict[str, list[Any]](list)
        for span in request.root.walk() if self.used else ():
            for place, value in span.mapped.items():
                found[place].append(value)
        given = {role: found[place] for role, place in self.roles.items() if place in found}
        if asked := given.pop("query", None):
            text, history, _ = payloads.question(unwrap(asked[0]), depth=1)
            request.query, request.history = text, history or request.history
        if answers := given.pop("answer", None):
            value = unwrap(answers[-1])
            request.answer = payloads.answer(value) or values.as_json(value)
        if results := given.pop("passages", None):
            lists = (documents.found_in(unwrap(result), or_unread=True) for result in results)
            request.passages = documents.distinct([one for each in lists for one in each or ()])
            request.searched = True
        if sessions := given.pop("conversation_id", None):
            request.session = str(sessions[0])
        given |= {place: found[place] for place in (*self.tags, *self.signals) if place in found}
        request.fields = {
            key: each[0] for key, each in given.items() if not isinstance(each[0], Lost)
        }


def _at(value: Any, path: str) -> Any:
    """Where a dotted path leads. In a list, it leads to each entry, or with a number to one."""
    if not path or isinstance(value := unwrap(value), Lost):
        return value
    step, _, rest = path.partition(".")
    if isinstance(value, list) and step.removeprefix("-").isdecimal():
        return _at(value[int(step)], rest) if -len(value) <= int(step) < len(value) else None
    if isinstance(value, list):
        found = (_at(entry, path) for entry in value if isinstance(entry, dict))
        return [one for one in found if one is not None] or (None if value else [])
    keys = [k for k in value if f"{path}.".startswith(f"{k}.")] if isinstance(value, dict) else []
    return _at(value[key := max(keys, key=len)], path[len(key) + 1 :]) if keys else None
