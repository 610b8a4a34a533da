"""How a file is to be read: all that profiling decided, as plain data."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum

from relevance_assets.sources.names import ALSO_TAGS, OWN
from relevance_assets.sources.reading import brief, some


class Unwrap(StrEnum):
    """What stands between a column's values and their texts."""

    TEXT = "as written"  # a text is the text, even if it looks like JSON
    PAYLOAD = "any messages, chunks or JSON"
    QUOTED = "JSON strings"
    JOINED = "texts joined with |"
    UNWRAPPED = "nothing"  # profiling took the texts out of the spans


_WORTH_SAYING = (Unwrap.QUOTED, Unwrap.JOINED)


@dataclass
class Layout:
    format: str = ""  # it ends the sentence "Recognised ..."; empty for a file that no tool claims
    roles: dict[str, str] = field(default_factory=dict)  # role: column; "" where a tool has none
    derived: tuple[str, ...] = ()  # columns that the tool's module made. They are never tags
    error: str | None = None  # the column that says why a request failed
    # In a file that only the tool writes: the columns that are the test's own, and may be tags.
    own: Collection[str] | None = None
    unwrap: dict[str, Unwrap] = field(default_factory=dict)  # by role; otherwise as written
    places: dict[str, str] = field(default_factory=dict)  # in traces, where each role mostly is
    tags: dict[str, str] = field(default_factory=dict)  # column: the tag's name
    signals: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)  # column: the rubric; "" for all
    passage_labels: dict[str, str] = field(default_factory=dict)
    grades_apply: bool = False  # the dataset's `grades` map the passages' labels
    day_first: bool = False  # in a time such as 01/02/2026
    unused: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # could be tags, if they were named

    @property
    def is_our_own(self) -> bool:
        """Then there is nothing to tell."""
        own = (*OWN, *ALSO_TAGS, "history", "evidence_texts", "time", "tags", "signals")
        others = self.format or self._tagged() or self.signals or self.unused
        return not others and all(role == name and role in own for role, name in self.roles.items())

    def _tagged(self) -> list[str]:
        used = {*self.labels, *self.passage_labels, *self.roles.values()}
        return [column for column in self.tags if column not in used]

    def describe(self) -> list[str]:
        def taken(role: str, column: str) -> str:
            how = self.unwrap.get(role)
            return f"{brief(column)} as {role}" + (f" ({how})" if how in _WORTH_SAYING else "")

        roles = ", ".join(taken(*pair) for pair in (self.places or self.roles).items() if pair[1])
        groups = {"Labels": self.labels | self.passage_labels, "Tags": self._tagged()}
        groups |= {"Signals": self.signals, "Not used": self.unused}
        return [
            *([f"Recognised {self.format}."] if self.format else []),
            f"Read {roles}." + (" One row is one passage." if "passage" in self.roles else ""),
            *(f"{title}: {some(found, 12)}." for title, found in groups.items() if found),
        ]
