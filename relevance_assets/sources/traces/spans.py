"""One step of a traced request, in the same terms whichever tool recorded it."""

import datetime
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from relevance_assets.domain.cases import Passage, Turn
from relevance_assets.sources.reading import BadValue, brief

# `aside` is work that is no part of answering: embeddings, guardrails and evaluators.
Kind = Literal["step", "model", "retriever", "reranker", "aside"]
Record = Mapping[str, Any]


@dataclass(slots=True, kw_only=True, eq=False)
class TraceSpan:
    """Only what a case can be made of is kept, since a day's spans are all in memory at once."""

    trace_id: str
    id: str
    parent_id: str | None
    name: str
    start: int  # in nanoseconds; 0 if the file has no times
    kind: Kind = "step"
    tool: bool = False  # an agent called it
    failed: bool = False
    session: str | None = None
    question: str | None = None
    history: tuple[Turn, ...] = ()
    answer: str | None = None
    prompt: str = ""  # what a model was given, but for its own earlier answers
    documents: list[Passage] | None = None  # those that it returned; a text may be empty
    cut: bool = False  # the tracer dropped some of its attributes
    called_remotely: bool = False  # its parent is another service's span
    children: list["TraceSpan"] = field(default_factory=list)

    def walk(
        self, stop_at: Callable[["TraceSpan"], bool] = lambda span: False
    ) -> Iterator["TraceSpan"]:
        """This span and those inside it, in order, without entering those of `stop_at`."""
        waiting = [self]
        while waiting:
            yield (span := waiting.pop())
            if not stop_at(span):
                waiting += reversed(span.children)


class TraceFormat(NamedTuple):
    """A tool's export. `spans` reads one record: a line, a row or a whole document."""

    title: str
    recognises: Callable[[Record], bool]
    spans: Callable[[Record], Iterator[TraceSpan]]


def nanoseconds(time: object) -> int:
    """From a timestamp or a number. One file has one unit, and only the order matters."""
    if time is None or time == "":
        return 0
    try:
        if isinstance(time, str):
            time = int(time) if time.isdecimal() else datetime.datetime.fromisoformat(time)
        if isinstance(time, datetime.datetime):
            aware = time if time.tzinfo else time.replace(tzinfo=datetime.UTC)
            return round(aware.timestamp() * 1e6) * 1000
        if isinstance(time, int | float):
            return int(time)
    except (ValueError, OverflowError):
        pass
    raise BadValue(f"the start time {brief(time)} can't be read. Export it in ISO 8601.")
