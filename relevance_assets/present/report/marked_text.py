"""A text in pieces, so that a page can mark its changed words and its evidence as plain text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from relevance_assets.text.differences import Spans


class Piece(NamedTuple):
    text: str
    is_changed: bool = False
    evidence_for: Sequence[str] = ()  # the keys of the sentences whose verdicts quote it


@dataclass
class MarkedText:
    text: str
    changed: Spans = field(default_factory=list)
    evidence: list[tuple[int, int, str]] = field(default_factory=list)  # a span and its sentence

    def pieces(self, start: int = 0, end: int | None = None) -> list[Piece]:
        end = len(self.text) if end is None else end
        changed = [span for span in self.changed if span[0] < end and span[1] > start]
        spans = [*changed, *(one[:2] for one in self.evidence)]
        edges = {at for span in spans for at in span if start < at < end}
        begin, finish = ({span[side] for span in changed} for side in (0, 1))
        found, is_changed = [], bool(changed) and changed[0][0] <= start
        for left, right in pairwise([start, *sorted(edges), end]):
            is_changed = left in begin or (is_changed and left not in finish)
            keys = [key for first, last, key in self.evidence if first <= left < last]
            found.append(Piece(self.text[left:right], is_changed, keys))
        return found
