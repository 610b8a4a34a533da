"""What the ledger records, and what judging costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple, Protocol, get_args

from relevance_assets.domain.cases import RubricName, Turn
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.verdicts import Verdict

# In the order to show them. "baseline": its output again, beside a changed one.
Purpose = Literal["judge", "baseline", "second_look", "canary", "planted", "generate"]


class BudgetSpent(RelevanceError):
    """The run stopped at its budget. Every verdict that it got is in the ledger."""


@dataclass(frozen=True, slots=True)
class Call:
    """One attempt: what was sent, and what came back."""

    uid: str  # unique across ledgers, so that they can be merged
    request_key: str
    epoch: int
    attempt: int
    evaluation_id: str | None
    rubric: RubricName
    case_id: str
    passage_ids: Sequence[str]
    positions: Sequence[int]  # which of the request's items; fewer than all after a split
    high_risk: bool  # whether the reply owes `uncertain`
    purpose: Purpose
    request_head: str  # the body up to the user's message: parameters, schema, system message
    request_tail: str
    created_at: datetime
    http_status: int | None = None
    raw_reply: str | None = None
    error: str | None = None  # a call without one is unread until its ParsedReply is written
    served_model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    rubric_version: str | None = None  # as JSON: how to read the reply


class ParsedReply(NamedTuple):
    """What a call's reply said: a verdict for each of its positions, or an error."""

    call: Call
    verdicts: Sequence[Verdict]
    error: str | None = None


class Request(NamedTuple):
    """The texts that one request asks about. It is stored as a list: add fields only at the end."""

    key: str
    rubric: RubricName
    case_id: str
    query: str
    gold_answer: str | None
    answer: str | None
    texts: Sequence[str]  # the passages to grade, or else the context
    passage_ids: Sequence[str]  # of the passages to grade
    history: Sequence[Sequence[str]] = ()
    spans: Sequence[Sequence[int]] = ()  # of the sentences to grade
    gold_answers: Sequence[str] = ()  # where there are several
    context_recorded: bool = True  # if not, no `texts` does not mean that nothing was retrieved
    purpose: Purpose = "judge"  # why it is sent, which has no part in its key

    @property
    def size(self) -> int:
        return len(self.passage_ids) or len(self.spans) or 1

    @property
    def turns(self) -> list[Turn]:
        return [Turn(*turn) for turn in self.history]

    def only(self, positions: Sequence[int]) -> "Request":
        """About the items at these positions alone."""
        if self.passage_ids:
            ids = [self.passage_ids[at] for at in positions]
            return self._replace(texts=[self.texts[at] for at in positions], passage_ids=ids)
        return self._replace(spans=[self.spans[at] for at in positions if self.spans])


Order = tuple[Request, Sequence[int]]  # a request, and the positions that lack a verdict


class Look(NamedTuple):
    """One asking of a request: under its own key, or under that of a repeat."""

    key: str
    purpose: Purpose = "judge"


# For one case and rubric, by a request's own key. Any other request has one look, under that key.
Looks = Mapping[str, Sequence[Look]]


class Batch(NamedTuple):
    """Calls handed to a Batch API, whose replies are not all in the ledger yet."""

    uid: str
    model: str
    file_id: str  # stored before the batch is made, so that it can be found without its id
    created_at: float  # seconds since 1970
    batch_id: str | None = None


class BudgetCounter(Protocol):
    """What has been charged to a budget. Workers share one."""

    def take(self, dollars: float, most_dollars: float | None, most_requests: int | None) -> bool:
        """Charges one request, unless that would pass a limit."""

    def adjust(self, dollars: float, requests: int = 0) -> None: ...
    def spent(self) -> tuple[float, int]: ...


@dataclass
class Spending:
    """What counts against a budget. A request of unknown cost counts at its worst case."""

    dollars: float = 0.0
    requests: int = 0


@dataclass
class Usage:
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # dollars; None where unknown

    def __add__(self, other: "Usage") -> "Usage":
        """If either cost is unknown, so is their sum."""
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


@dataclass(frozen=True)
class CacheStats:
    """What the ledger holds of one rubric's items."""

    missing: int
    cached: int
    oldest_cached: datetime | None
    newest_cached: datetime | None


@dataclass(frozen=True)
class Estimate:
    """What is still to pay, if every first attempt is valid."""

    items: int = 0  # blank answers too, which are neither cached nor missing
    cached: int = 0
    purposes: Mapping[Purpose, Usage] = field(default_factory=dict)  # those that take a request

    @property
    def total(self) -> Usage:
        return sum(self.purposes.values(), Usage())

    @property
    def requests(self) -> int:
        return self.total.requests

    @property
    def cost(self) -> float | None:
        return self.total.cost

    def __add__(self, other: "Estimate") -> "Estimate":
        purposes = {
            name: self.purposes.get(name, Usage()) + other.purposes.get(name, Usage())
            for name in get_args(Purpose)
            if name in self.purposes or name in other.purposes
        }
        return Estimate(self.items + other.items, self.cached + other.cached, purposes)


class Replay(NamedTuple):
    """One request of the canary: a stored and a fresh value for each of its items."""

    request_key: str
    case_id: str
    stored: tuple[float, ...]
    fresh: tuple[float, ...]


@dataclass(frozen=True)
class Probe:
    rubric: RubricName
    epoch: int  # of the stored grades
    moved: bool  # a served name moved the epoch, and the probe stopped there
    replays: list[Replay] = field(default_factory=list)
    failures: int = 0  # requests that got no fresh verdict
