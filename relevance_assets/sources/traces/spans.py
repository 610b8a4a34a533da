"""One step of a traced request, in the same terms whichever tool recorded it."""

import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from relevance_assets.domain.cases import Turn
from relevance_assets.sources.payloads import Lost
from relevance_assets.sources.payloads.documents import Document

# `aside` is work that is no part of answering: embeddings, guardrails and evaluators.
Kind = Literal["step", "model", "retriever", "reranker", "aside"]
UNREAD_START = 200  # characters that are kept of a text that was not read
NO_TIME = datetime.datetime.fromtimestamp(0, datetime.UTC)


@dataclass(slots=True, kw_only=True, eq=False)
class TraceSpan:
    """Only what a case can be made of is kept, since a day's spans are all in memory at once."""

    trace_id: str
    id: str = ""
    parent_id: str | None = None
    name: str = ""
    start: datetime.datetime = NO_TIME
    kind: Kind = "step"
    tool: bool = False  # an agent called it
    guessed: bool = False  # only its name or its result says that it retrieves
    is_one_text: bool = False  # its result is no list
    failed: bool = False
    dropped: bool = False  # the tracer left some of its attributes out
    is_outermost: bool = False  # of the application, even if it names a parent
    session: str | None = None
    question: str | Lost | None = None
    arguments: tuple[str, ...] = ()  # further texts that it was given
    history: tuple[Turn, ...] = ()
    answer: str | Lost | None = None
    prompt: str = ""  # what a model was given, but for its own earlier answers
    prompt_is_whole: bool = True
    documents: list[Document] | None = None  # those that it returned, or that tools gave a model
    lengths: tuple[int, ...] = ()  # of the prompt's texts, to be compared with a length limit
    unread: tuple[tuple[str, str, str], ...] = ()  # a role, a field that may hold it, and its start
    mapped: dict[str, Any] = field(default_factory=dict)  # by the dataset's name for the field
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

    @property
    def finds_documents(self) -> bool:
        return self.kind in ("retriever", "reranker")
