"""One attempt at a verdict, and what follows if it fails. How it is sent makes no difference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import NamedTuple

from relevance_assets.config.judge import JudgeConfig
from relevance_assets.domain import keys
from relevance_assets.domain.calls import Call, Request
from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.engine.budget import Meter
from relevance_assets.engine.epochs import Epochs
from relevance_assets.engine.openai.dialect import MOST_ROOM, Body, Dialect
from relevance_assets.engine.openai.endpoint import address
from relevance_assets.engine.openai.errors import lower_limit
from relevance_assets.engine.openai.responses import Fault, Response
from relevance_assets.engine.openai.throttle import Throttle
from relevance_assets.engine.prompt import Prompt
from relevance_assets.ledger.ledger import Ledger

FATAL = ("bad_key", "no_quota", "unknown_model", "no_access", "batch_only")
LEAST_LIMIT = 32  # tokens; no verdict fits in fewer
# Sends of one attempt. These faults say nothing of the model, so they use up no attempt.
TRIES = {"endpoint_error": 6, "unreachable": 5, "timeout": 3, "rate_limit": 100}
_UNUSABLE = ("invalid_reply", "refusal", "cut_off")  # replies that another attempt may better

Outcome = Verdict | Fault
Done = Callable[[str, dict[int, Outcome]], None]  # a request's key, and outcomes by position


class Judge(NamedTuple):
    """A rubric at an endpoint. Rubrics that share a model share its dialect and epochs."""

    prompt: Prompt
    dialect: Dialect
    epochs: Epochs


@dataclass
class JudgingContext:
    """What all of a run's requests share: settings, ledger, budget and rate limits."""

    config: JudgeConfig
    ledger: Ledger
    judges: dict[RubricName, Judge]
    meter: Meter
    throttle: Throttle
    evaluation_id: str | None
    warn: Callable[[str], None]  # kept with the evaluation
    notify: Callable[[str], None]  # said at once
    _notes: dict[str, str] = field(default_factory=dict)  # by model: as last read or written

    def recall(self, judge: Judge) -> None:
        """Takes up what earlier runs and other processes have learned of the judge's model."""
        if note := self.ledger.note(self.note_name(judge)):
            judge.dialect.add_note(note)
            self._notes[judge.prompt.version.model] = note

    def remember(self, judge: Judge) -> None:
        """Stores what is known of the judge's model, and warns of what it rejects."""
        model, note = judge.prompt.version.model, judge.dialect.to_note()
        for change in judge.dialect.changes():
            self.warn(f"{model} {change}.")
        if note != self._notes.get(model):
            self.ledger.set_note(self.note_name(judge), note)
            self._notes[model] = note

    def settle(
        self, model: str, reserved: float | None, response: Response, rate: float = 1
    ) -> float | None:
        """Charges a response to the budget, and warns of a price that it turns out to need."""
        cost = self.meter.settle(model, reserved, response, rate)
        for advice in self.meter.missing_prices:
            self.warn(advice)
        return cost

    def note_name(self, judge: Judge) -> str:
        config = self.config
        return keys.dialect_note(judge.prompt.version, address(config), config.azure_api_version)


@dataclass(frozen=True, slots=True)
class Attempt:
    judge: Judge
    request: Request
    positions: Sequence[int]
    room: float  # for the reply, in token limits
    number: int = 0
    note: str = ""  # what was wrong with the last reply
    was_cut_off: bool = False  # an earlier attempt's reply was
    squeezed: bool = False  # the endpoint has refused more room than this

    @classmethod
    def first(cls, judge: Judge, request: Request, positions: Sequence[int]) -> "Attempt":
        return cls(judge, request, positions, judge.dialect.room)

    @property
    def model(self) -> str:
        return self.judge.prompt.version.model

    def body(self) -> Body:
        """In the latest dialect."""
        prompt, dialect, _ = self.judge
        user = prompt.user(self.request, self.positions)
        temperature = prompt.version.temperatures[self.number]
        return dialect.body(prompt, user + self.note, len(self.positions), temperature, self.room)

    def call(self, uid: str, count: int, body: Body, evaluation_id: str | None) -> Call:
        """As it is sent, with no reply yet."""
        request = self.request
        return Call(
            uid=uid,
            request_key=request.key,
            epoch=self.judge.epochs.current,
            attempt=count,
            evaluation_id=evaluation_id,
            rubric=request.rubric,
            case_id=request.case_id,
            passage_ids=[request.passage_ids[at] for at in self.positions if request.passage_ids],
            positions=self.positions,
            high_risk=self.judge.prompt.demands_uncertainty,
            rubric_version=self.judge.prompt.stored,
            purpose=request.purpose,
            request_head=body.head,
            request_tail=body.tail,
            created_at=datetime.now(UTC),
        )

    def got_whole_reply(self, without: frozenset[str]) -> None:
        self.judge.dialect.worked(self.request.rubric, without, self.room, self.was_cut_off)

    def adapted(self, response: Response, limit: int, without: frozenset[str]) -> "Attempt | None":
        """The same attempt in a form that the endpoint may take, if its error suggests one."""
        code, dialect = response.fault and response.fault.code, self.judge.dialect
        if code == "rejected" and dialect.adapt(self.request.rubric, without, response):
            return self
        if code != "too_long" or response.generated or "max_completion_tokens" in without:
            return None
        # Some servers want the prompt and the whole token limit to fit in their context.
        lower = lower_limit(response.words, limit)
        if lower is None:
            lower = round(limit / self.room)  # as configured
        if not LEAST_LIMIT <= lower < limit:
            return None
        room = self.room * lower / limit
        dialect.room = max(1, min(dialect.room, int(room)))
        return replace(self, room=room, squeezed=True)

    def after(self, fault: Fault) -> list["Attempt"]:
        """The next attempt, or else one for each item of a group. If none, it has failed."""
        attempts = len(self.judge.prompt.version.temperatures)
        hopeless = fault.code == "cut_off" and self.squeezed
        if fault.code in _UNUSABLE and self.number + 1 < attempts and not hopeless:
            wrong = "you gave no verdict" if fault.code == "refusal" else fault.detail
            note = f"\n\nYour last reply was unusable: {wrong}. Reply with the JSON object alone."
            again = replace(self, number=self.number + 1, note=note)
            if fault.code == "cut_off":
                again = replace(again, room=min(MOST_ROOM, self.room * 4), was_cut_off=True)
            return [again]
        if len(self.positions) == 1 or fault.code in TRIES:
            return []
        return [Attempt.first(self.judge, self.request, [at]) for at in self.positions]


def answered(call: Call, response: Response, epoch: int, cost: float | None) -> Call:
    return replace(
        call,
        epoch=epoch,
        http_status=response.status,
        raw_reply=response.raw,
        error=str(response.fault) if response.fault else None,
        served_model=response.served_model,
        input_tokens=response.input_tokens,
        output_tokens=response.output_tokens,
        cost=cost,
    )
